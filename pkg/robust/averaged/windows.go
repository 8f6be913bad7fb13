package averaged

import (
	"math"
	"slices"
	"sync"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// windows returns starts for the search. An average over the kept variables may be
// flat but for a narrow window, which scattered points would miss. Before averaging,
// the formulas have enclosures, and a search that uses them finds it.
func windows(p Problem, seed uint64) (points [][]float64) {
	const mostFormulas, budget = 8, 1000
	g := p.Graph
	seek := func(f, event formula.Node, only robust.Sides) robust.Range {
		within := constraints.NewSupport("", g.And(event, g.All(p.Class.Support)))
		problem := robust.Problem{Graph: g, LogLikelihood: g.Const(0), Quantity: f, Constraints: []constraints.Constraint{within}}
		// The search proper reports whatever is wrong with the problem.
		r, _ := robust.Bounds(problem, robust.Options{Tolerance: 1e-2, Budget: budget, Seed: seed, Only: only})
		for _, a := range slices.Concat(r.Lower.Witness, r.Upper.Witness) {
			points = append(points, a.At)
		}
		return r
	}
	likeliest := func(density, event formula.Node) robust.Bound {
		return seek(density, g.And(event, g.Compare(formula.Greater, density, g.Const(nothing))), robust.UpperSide).Upper
	}
	onKept := func(n formula.Node) bool { return slices.ContainsFunc(p.Kept, g.Variables(n).Has) }
	posterior, always := g.Add(p.KeptLogPrior, p.LogLikelihood), g.Const(1)
	if slices.ContainsFunc(g.Switches(p.LogLikelihood), func(edge formula.Switch) bool { return onKept(edge.Pivot) }) {
		likeliest(posterior, always)
	}
	formulas := []formula.Node{p.Quantity}
	for _, m := range p.Class.Moments {
		formulas = append(formulas, m.F)
	}
	formulas = slices.DeleteFunc(formulas, func(f formula.Node) bool { return !onKept(f) || int(f) < len(g.Domain()) })
	peak := sync.OnceValue(func() robust.Bound { return likeliest(p.KeptLogPrior, always) })
	for _, f := range formulas[:min(len(formulas), mostFormulas)] {
		if own := g.Range(f); own.Mag() < math.Inf(1) {
			likeliest(posterior, g.Compare(formula.Greater, f, g.Const(own.Mid())))
			likeliest(posterior, g.Compare(formula.Less, f, g.Const(own.Mid())))
		}
		if !g.IsEvent(f) && peak().Witness != nil {
			seek(f, g.Compare(formula.GreaterOrEqual, p.KeptLogPrior, g.Const(peak().Value-1)), robust.BothSides)
		}
	}
	return points
}
