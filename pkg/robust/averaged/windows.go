package averaged

import (
	"math"
	"slices"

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
		search, err := robust.NewSearch(problem, robust.Options{Tolerance: 1e-2, Budget: budget, Seed: seed, Only: only})
		if err != nil { // the search proper reports whatever is wrong with the problem
			return robust.Range{Upper: robust.Bound{Value: math.NaN()}}
		}
		for done := false; !done; {
			done, _ = search.Step()
		}
		r := search.Result()
		for _, a := range slices.Concat(r.Lower.Witness, r.Upper.Witness) {
			points = append(points, a.At)
		}
		return r
	}
	likeliest := func(density, event formula.Node) float64 {
		return seek(density, g.And(event, g.Compare(formula.Greater, density, g.Const(nothing))), robust.UpperSide).Upper.Value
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
	for _, f := range formulas[:min(len(formulas), mostFormulas)] {
		if own := g.Range(f); own.Mag() < math.Inf(1) {
			likeliest(posterior, g.Compare(formula.Greater, f, g.Const(own.Mid())))
			likeliest(posterior, g.Compare(formula.Less, f, g.Const(own.Mid())))
		}
		if g.IsEvent(f) {
			continue
		}
		if peak := likeliest(p.KeptLogPrior, always); !math.IsNaN(peak) {
			seek(f, g.Compare(formula.GreaterOrEqual, p.KeptLogPrior, g.Const(peak-1)), robust.BothSides)
		}
	}
	return points
}
