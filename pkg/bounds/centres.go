package bounds

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/product"
)

// Var[g] <= v holds exactly if E[(g - c)²] <= v for some c that is independent of g, and if E[c] = E[g]
// then Var[g] is E[(g - k)(g - c)] for any number k. A search over products can therefore take each free
// mean as one more independent variable, and move it together with the atoms.

// centred is a spread, and the range of its mean.
type centred struct {
	constraints.Spread
	means interval.Interval
}

// withCentres returns p with a variable and its moments for each spread.
func withCentres(p product.Problem, spreads []centred) product.Problem {
	domain, groups := slices.Clone(p.Graph.Domain()), slices.Clone(p.Class.Independence[0].Groups)
	own := make([]formula.Node, len(domain))
	for i := range own {
		own[i] = p.Graph.Var(i)
	}
	for _, s := range spreads {
		groups = append(groups, []int{len(domain)})
		domain = append(domain, formula.Variable{Name: "a free mean", Range: s.means})
	}
	g := formula.NewGraph(domain)
	copied := func(n formula.Node) formula.Node { return g.Copy(p.Graph, own, n)[0] }
	class := constraints.Class{Shapes: p.Class.Shapes, Independence: []constraints.Independence{{Groups: groups}}}
	for _, event := range p.Class.Support {
		class.Support = append(class.Support, copied(event))
	}
	for _, m := range p.Class.Moments {
		class.Moments = append(class.Moments, constraints.Moment{F: copied(m.F), Low: m.Low, High: m.High})
	}
	for i, s := range spreads {
		f := copied(s.F)
		deviation := g.Sub(f, g.Var(len(own)+i))
		if s.Low <= 0 {
			class.Moments = append(class.Moments, constraints.Moment{F: g.Pow(deviation, g.Const(2)), Low: math.Inf(-1), High: s.High})
			continue
		}
		variance := g.Mul(g.Sub(f, g.Const(formula.Middle(s.means))), deviation)
		class.Moments = append(class.Moments, constraints.Moment{F: deviation}, constraints.Moment{F: variance, Low: s.Low, High: s.High})
	}
	return product.Problem{Graph: g, LogLikelihood: copied(p.LogLikelihood), Quantity: copied(p.Quantity), Class: class}
}

// canCentre reports whether a search over products can move the free means of a class. An unknown that no
// group lists could follow its centre.
func (q Question) canCentre(class constraints.Class, free []constraints.Spread) bool {
	if q.family(class) != products || len(class.Independence) > 1 {
		return false
	}
	var listed formula.VariableSet
	for _, v := range slices.Concat(class.Independence[0].Groups...) {
		listed |= 1 << v
	}
	return !slices.ContainsFunc(free, func(s constraints.Spread) bool { return q.Graph.Variables(s.F)&^listed != 0 })
}

// moveCentres seeks a witness in one search over products, given the ranges of the means. It reports whether
// that search settles the side, with a witness or by finding that there is no prior.
func (m *meanSearch) moveCentres(means []interval.Interval) (settled bool, err error) {
	g, t := m.question.Graph, m.task
	// A side may be unbounded along an endless range of means, which only the boxes can tell.
	endless := slices.ContainsFunc(means, func(r interval.Interval) bool { return math.IsInf(r.Mag(), 1) })
	if !m.question.canCentre(t.class, m.free) || endless && math.IsInf(g.Range(t.quantity).Scale(float64(m.side)).Hi, 1) {
		return false, nil
	}
	for i, spread := range m.free {
		t.centred = append(t.centred, centred{spread, means[i]})
	}
	t.start, t.budget = nil, 0
	if fits := product.Check(withCentres(m.question.problem(t), t.centred)) == nil; !fits {
		return false, nil
	}
	bound, empty, err := m.extreme(t)
	if err != nil || bound.Witness == nil {
		return empty != nil, err
	}
	bound.Witness = marginal(bound.Witness, len(g.Domain()))
	m.offer(bound)
	return bound.Status != robust.Stopped, nil
}

// marginal returns the distribution of the atoms' first coordinates.
func marginal(atoms []robust.Atom, count int) (merged []robust.Atom) {
	for _, a := range atoms {
		if i := slices.IndexFunc(merged, func(b robust.Atom) bool { return slices.Equal(b.At, a.At[:count]) }); i >= 0 {
			merged[i].Weight += a.Weight
		} else {
			merged = append(merged, robust.Atom{Weight: a.Weight, At: a.At[:count:count]})
		}
	}
	return merged
}
