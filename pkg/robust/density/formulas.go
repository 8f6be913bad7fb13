package density

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// formulas are a problem's nodes, with their graph.
type formulas struct {
	*formula.Graph
	logPrior, logLikelihood, quantity formula.Node
	moments, tracked, support         []formula.Node
}

// fresh copies f to a graph of its own. The order of a graph's nodes affects
// rounding, so each integral starts from a copy, whatever came before it.
func (f formulas) fresh() formulas {
	g := formula.NewGraph(f.Domain())
	variables := make([]formula.Node, len(f.Domain()))
	for i := range variables {
		variables[i] = g.Var(i)
	}
	n := g.Copy(f.Graph, variables, slices.Concat([]formula.Node{f.logPrior, f.logLikelihood, f.quantity}, f.moments, f.tracked, f.support)...)
	tracked := 3 + len(f.moments)
	support := tracked + len(f.tracked)
	return formulas{g, n[0], n[1], n[2], n[3:tracked:tracked], n[tracked:support:support], n[support:]}
}

// given returns f with its support cut to an event.
func (f formulas) given(event formula.Node) formulas {
	f.support = append(slices.Clip(f.support), event)
	return f
}

func (f formulas) minus(n formula.Node, k float64) formula.Node { return f.Sub(n, f.Const(k)) }
func (f formulas) times(k float64, n formula.Node) formula.Node { return f.Mul(f.Const(k), n) }

// prices define the pricing function
//
//	(Sign·(quantity - centre) - Level)·exp(logLikelihood - Shift) - Σ Duals[r]·row r
//
// where a row is sign·(moment - limit), or just its sign for the total mass.
type prices struct {
	Sign, Level, Shift float64
	Duals              []float64
	// Threshold is what the function must exceed for the density to be raised. It is
	// slightly above 0, so that rounding does not decide a tie.
	Threshold float64
}

// free reports whether no row has a price. The likelihood then has no bearing on
// the pricing function's sign.
func (p prices) free() bool {
	return !slices.ContainsFunc(p.Duals, func(y float64) bool { return y != 0 })
}

// gain returns the factor of the likelihood in the pricing function.
func (s *search) gain(f formulas, p prices) formula.Node {
	if p.Sign == 0 {
		return f.Const(-p.Level)
	}
	return f.minus(f.times(p.Sign, f.minus(f.quantity, s.Centre)), p.Level)
}

// pricing returns the pricing function, and the price of the total mass within it.
func (s *search) pricing(f formulas, p prices) (pricing, massPrice formula.Node) {
	var terms []formula.Node
	if p.Sign != 0 || p.Level != 0 {
		gain := f.Mul(s.gain(f, p), f.Apply(formula.Exp, f.minus(f.logLikelihood, p.Shift)))
		if !f.Total(gain) { // an infinite quantity counts for nothing where the data are impossible
			gain = f.Where(f.Compare(formula.Greater, f.logLikelihood, f.Const(math.Inf(-1))), gain, f.Const(0))
		}
		terms = append(terms, gain)
	}
	massPrice = f.Const(0)
	for i, r := range s.rows {
		switch y := p.Duals[i] * r.sign; {
		case y == 0:
		case r.moment == totalMass:
			massPrice = f.Add(massPrice, f.Const(y))
		default:
			terms = append(terms, f.times(-y, f.minus(f.moments[r.moment], r.limit)))
		}
	}
	return f.Sum(append(terms, f.Neg(massPrice))), massPrice
}

// raised returns the event on which the prices put the density at its upper limit.
func (s *search) raised(f formulas, p prices) formula.Node {
	// A jump within a comparison has edges that are hard to find, so events are taken case by case.
	const mostEvents = 3
	f.moments = slices.Clone(f.moments)
	var events []*formula.Node
	if f.IsEvent(f.quantity) {
		events = append(events, &f.quantity)
	}
	for j := range f.moments {
		if f.IsEvent(f.moments[j]) && len(f.Domain()) > 1 && len(events) < mostEvents {
			events = append(events, &f.moments[j])
		}
	}
	var byCases func(events []*formula.Node) formula.Node
	byCases = func(events []*formula.Node) formula.Node {
		if len(events) == 0 {
			return s.positive(f, p)
		}
		event := *events[0]
		*events[0] = f.Const(1)
		within := byCases(events[1:])
		*events[0] = f.Const(0)
		without := byCases(events[1:])
		if *events[0] = event; within == without {
			return within
		}
		return f.Or(f.And(event, within), f.And(f.Not(event), without))
	}
	return byCases(events)
}

// positive returns the event that the pricing function passes its threshold.
func (s *search) positive(f formulas, p prices) formula.Node {
	if p.free() {
		// The edges of an exponential's event are better found in its exponent.
		exponent, ok := f.Argument(formula.Exp, f.quantity)
		if level := s.Centre + p.Sign*p.Level; ok && p.Sign != 0 && level > 0 {
			return f.Compare(formula.Greater, f.times(p.Sign, exponent), f.Const(p.Sign*math.Log(level)))
		}
		return f.Compare(formula.Greater, s.gain(f, p), f.Const(0))
	}
	pricing, _ := s.pricing(f, p)
	return f.Compare(formula.Greater, pricing, f.Const(p.Threshold))
}
