package averaged

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// bumps returns points on the features of a formula that are too narrow for scattered points to
// meet, with the kept variables held as they are in slice. It cuts the box whose Taylor model has
// the greatest remainder, which a hidden spike keeps high. A formula that is a logarithm has
// absolute errors.
func bumps(from *formula.Graph, f formula.Node, logarithm bool, kept []int, slice []float64) (points [][]float64) {
	const cutsForEach, mostCuts, resolution, narrowest = 100, 400, 0.01, 1e-9
	g, to := formula.NewGraph(from.Domain()), identity(len(slice))
	for _, i := range kept {
		to[i] = g.Const(slice[i])
	}
	f = g.Copy(from, to, f)[0]
	tape := g.Tape(f)
	models, values, whole := tape.Modeller(), tape.Evaluator(), tape.Whole()
	var free []int
	for i, side := range whole.Sides {
		if !g.Variables(f).Has(i) {
			whole.Sides[i] = interval.Point(slice[i])
			continue
		}
		if free = append(free, i); math.IsInf(side.Width(), 1) {
			whole.Sides[i] = side.Intersect(within(distant).Shift(side.Clamp(0)))
		}
	}
	type box struct {
		formula.Box
		centre           []float64
		value, remainder float64
		across           int
	}
	seen := interval.Empty()
	examine := func(b formula.Box) box {
		found := box{Box: b}
		for i, side := range b.Sides {
			if found.centre = append(found.centre, side.Mid()); g.Domain()[i].Integer {
				found.centre[i] = math.Floor(side.Mid())
			}
		}
		if found.value = values.At(found.centre)[0]; numeric.Finite(found.value) {
			seen = seen.Hull(interval.Point(found.value))
		}
		if free == nil || !models.Model(b.Clone()) {
			return found
		}
		m := models.Output(0)
		merit := func(i int) float64 {
			return (m.Blame[i] + 1e-3*min(m.Rem, 1e100) + 1e-300) * b.Sides[i].Width() / whole.Sides[i].Width()
		}
		found.across = slices.MaxFunc(free, func(i, j int) int { return cmp.Compare(merit(i), merit(j)) })
		if b.Sides[found.across].Width() > narrowest*whole.Sides[found.across].Width() {
			found.remainder = m.Rem
		}
		return found
	}
	noticeable := func() float64 {
		if logarithm {
			return resolution
		}
		return resolution*seen.Width() + 1e-12*seen.Mag()
	}
	boxes := []box{examine(whole)}
	for range min(mostCuts, cutsForEach*len(free)) {
		worst := 0
		for k, b := range boxes {
			if b.remainder > boxes[worst].remainder {
				worst = k
			}
		}
		if boxes[worst].remainder <= noticeable() {
			break
		}
		low, high, ok := tape.Bisect(boxes[worst].Box, boxes[worst].across)
		if boxes[worst].remainder = 0; ok {
			boxes = append(boxes, examine(high))
			boxes[worst] = examine(low)
		}
	}
	// A centre is on a bump if the formula falls, or rises, on both sides of it.
	for _, b := range boxes {
		if slices.ContainsFunc(free, func(i int) bool {
			step := spacing(g.Domain()[i], b.centre[i])
			rise := func(by float64) float64 {
				x := slices.Clone(b.centre)
				x[i] = whole.Sides[i].Clamp(x[i] + by)
				return values.At(x)[0] - b.value
			}
			if b.Sides[i].Width() > step {
				return false
			}
			before, after := rise(-step), rise(step)
			return min(before, after) > noticeable() || max(before, after) < -noticeable()
		}) {
			points = append(points, b.centre)
		}
	}
	return points
}

// spacing returns about how far apart a survey's points are near x.
func spacing(v formula.Variable, x float64) float64 {
	step := v.Range.Width() / 128
	if math.IsInf(step, 1) {
		step = (1 + math.Abs(x)) / 8
	}
	if v.Integer {
		return math.Ceil(step)
	}
	return step
}
