package averaged

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// An average over the kept variables has no enclosure, so scattered points take the place of a
// proof, and they would miss a narrow feature. Before averaging, the formulas do have
// enclosures, and searches that use them find it.

// scout searches the formulas of a problem before they are averaged.
type scout struct {
	Problem
	seed uint64
}

func (s scout) onKept(n formula.Node) bool {
	return slices.ContainsFunc(s.Kept, s.Graph.Variables(n).Has)
}

// extremes returns the points where f is least and greatest, given an event.
func (s scout) extremes(f, event formula.Node, only robust.Sides) (points [][]float64, greatest float64) {
	const budget = 1000
	g := s.Graph
	within := constraints.NewSupport("", g.And(event, g.All(s.Class.Support)))
	problem := robust.Problem{Graph: g, LogLikelihood: g.Const(0), Quantity: f, Constraints: []constraints.Constraint{within}}
	// The search proper reports whatever is wrong with the problem.
	r, _ := robust.Bounds(problem, robust.Options{Tolerance: 1e-2, Budget: budget, Seed: s.seed, Only: only})
	if only == robust.UpperSide {
		r.Lower.Witness = nil
	}
	for _, a := range slices.Concat(r.Lower.Witness, r.Upper.Witness) {
		points = append(points, a.At)
	}
	return points, r.Upper.Value
}

func (s scout) likeliest(density, event formula.Node) (points [][]float64, height float64) {
	g := s.Graph
	return s.extremes(density, g.And(event, g.Compare(formula.Greater, density, g.Const(nothing))), robust.UpperSide)
}

// typical returns the event that the kept variables' prior is near its peak, and a point within it.
func (s scout) typical() (event formula.Node, point []float64) {
	g := s.Graph
	event, point = g.Const(1), make([]float64, len(g.Domain()))
	if peak, height := s.likeliest(s.KeptLogPrior, event); peak != nil {
		event = g.Compare(formula.GreaterOrEqual, s.KeptLogPrior, g.Const(height-1))
	}
	for i, v := range g.Domain() {
		if point[i] = formula.Middle(v.Range); slices.Contains(s.Kept, i) {
			if ends, _ := s.extremes(g.Var(i), event, robust.BothSides); len(ends) == 2 {
				point[i] = 0.4*ends[0][i] + 0.6*ends[1][i] // off centre, where a product may vanish
			}
		}
		if v.Integer {
			point[i] = math.Round(point[i])
		}
	}
	return event, point
}

// landmarks returns points that the search must try.
func (s scout) landmarks() (points [][]float64) {
	const mostFormulas = 8
	g := s.Graph
	add := func(found [][]float64, _ float64) { points = append(points, found...) }
	nearPeak, slice := s.typical()
	posterior := g.Add(s.KeptLogPrior, s.LogLikelihood)
	if slices.ContainsFunc(g.Switches(s.LogLikelihood), func(edge formula.Switch) bool { return s.onKept(edge.Pivot) }) {
		add(s.likeliest(posterior, g.Const(1)))
	}
	points = append(points, bumps(g, posterior, true, s.Kept, slice)...)
	formulas := []formula.Node{s.Quantity}
	for _, m := range s.Class.Moments {
		formulas = append(formulas, m.F)
	}
	formulas = slices.DeleteFunc(formulas, func(f formula.Node) bool { return int(f) < len(g.Domain()) })
	for _, f := range slices.Concat(formulas, s.Class.Support) {
		points = append(points, bumps(g, f, false, s.Kept, slice)...)
	}
	formulas = slices.DeleteFunc(formulas, func(f formula.Node) bool { return !s.onKept(f) })
	for _, f := range formulas[:min(len(formulas), mostFormulas)] {
		if own := g.Range(f); own.Mag() < math.Inf(1) {
			add(s.likeliest(posterior, g.Compare(formula.Greater, f, g.Const(own.Mid()))))
			add(s.likeliest(posterior, g.Compare(formula.Less, f, g.Const(own.Mid()))))
		}
		if !g.IsEvent(f) {
			add(s.extremes(f, nearPeak, robust.BothSides))
		}
	}
	return points
}

// withImages adds each point's mirror images, since a search has only one side of each centre.
func withImages(points [][]float64, mirrors []*reflection) [][]float64 {
	for _, m := range mirrors {
		for _, x := range points {
			image := slices.Clone(x)
			image[m.Variable] = 2*m.Centre - x[m.Variable]
			points = append(points, image)
		}
	}
	return points
}
