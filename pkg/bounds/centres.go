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

// Var[g] <= v holds exactly if E[(g - c)²] <= v for some c that is independent of g.
// A search over products can therefore take each free mean as one more independent
// variable, and move it together with the atoms.

// centred is a spread with only an upper limit, and the range of its mean.
type centred struct {
	constraints.Spread
	means interval.Interval
}

// withCentres returns p with a variable and a moment for each spread.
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
		square := g.Pow(g.Sub(copied(s.F), g.Var(len(own)+i)), g.Const(2))
		class.Moments = append(class.Moments, constraints.Moment{F: square, Low: math.Inf(-1), High: s.High})
	}
	return product.Problem{Graph: g, LogLikelihood: copied(p.LogLikelihood), Quantity: copied(p.Quantity), Class: class}
}

// moveCentres seeks a witness in one search over products, given the ranges of the means.
// It reports whether the class allows that and the search converged.
func (m *meanSearch) moveCentres(means []interval.Interval) (converged bool, err error) {
	g, t := m.question.Graph, m.task
	if m.question.family(t.class) != products || len(t.class.Independence) > 1 {
		return false, nil
	}
	listed := slices.Concat(t.class.Independence[0].Groups...)
	for i, spread := range m.free {
		if spread.Low > 0 || math.IsInf(means[i].Mag(), 1) {
			return false, nil
		}
		for v := range g.Domain() {
			if g.Variables(spread.F).Has(v) && !slices.Contains(listed, v) { // it could follow the centre
				return false, nil
			}
		}
		t.centred = append(t.centred, centred{spread, means[i]})
	}
	t.start = nil
	if fits := product.Check(withCentres(m.question.productProblem(t), t.centred)) == nil; !fits {
		return false, nil
	}
	bound, _, err := m.extreme(t)
	if err != nil || bound.Witness == nil {
		return false, err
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
