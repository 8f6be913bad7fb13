package blackbox

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/solver/scatter"
)

// border returns a smooth function that is 0 at a break's crossings, and about the distance from
// them nearby: positive on the upper side. Solvers follow it as they would a formula's own event.
func (s *site) border(b breakLine) *scatter.Fit {
	const mostAnchors = 100
	var zeros, anchors []sample
	for _, c := range b.Crossings {
		zeros = append(zeros, sample{X: between(c[0].X, c[1].X), Y: []float64{0}})
	}
	for _, known := range slices.Concat(s.Survey, s.Local) {
		if d, _ := nearest(zeros, known.X); d > 10*s.gap() {
			anchors = append(anchors, sample{X: known.X, Y: []float64{d * float64(2*b.side(known)-1)}})
		}
	}
	slices.SortStableFunc(anchors, func(a, b sample) int { return cmp.Compare(math.Abs(b.Y[0]), math.Abs(a.Y[0])) })
	zeros = thinned(zeros, 10*s.gap())
	trend := algebraic(zeros, anchors)
	// The anchors' distances are rough, so it passes through only as many as it takes to put all on their sides.
	for through := zeros; ; {
		fit := trend.Through(through, 0)
		wrong := misplaced(fit, anchors, 0)
		if wrong < 0 || len(through) == len(zeros)+mostAnchors {
			return fit
		}
		// A sample may be far nearer to the break than to any crossing, and then it is only just wrong.
		a := anchors[wrong]
		if miss := math.Abs(fit.Value(a.X, 0)); wrong > 0 && miss > 0 {
			a.Y = []float64{math.Copysign(min(math.Abs(a.Y[0]), miss), a.Y[0])}
		}
		through = append(slices.Clip(through), a)
	}
}

// misplaced returns the index of the first anchor that a border has on the wrong side by some distance, or -1.
func misplaced(border *scatter.Fit, anchors []sample, by float64) int {
	return slices.IndexFunc(anchors, func(a sample) bool { return !(border.Value(a.X, 0)*math.Copysign(1, a.Y[0]) > -by) })
}

// algebraic returns the polynomial of least degree whose zeros follow a break. It is 0 if there is none, or
// if a spline needs no help. Alone, that would need crossings as close together as the two faces of a window are.
func algebraic(zeros, anchors []sample) *scatter.Polynomial {
	const mostDegree, near = 6, 1e-3
	none := scatter.Zero(len(zeros[0].X), 1)
	if len(anchors) == 0 || misplaced(none.Through(append(slices.Clip(zeros), anchors[0]), 0), anchors, near/100) < 0 {
		return none
	}
	for degree := 2; degree <= mostDegree; degree++ {
		p := scatter.Vanishing(zeros, degree)
		if p == nil {
			break
		}
		fit, slope := p.Alone(), 0.0
		for _, zero := range zeros {
			_, slopes := fit.Gradient(zero.X, 0)
			slope += floats.Norm(slopes, 2) / float64(len(zeros))
		}
		if p.Scale(math.Copysign(1/slope, fit.Value(anchors[0].X, 0)*anchors[0].Y[0])); misplaced(p.Alone(), anchors, near) < 0 {
			return p
		}
	}
	return none
}
