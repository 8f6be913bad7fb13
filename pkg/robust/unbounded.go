package robust

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// runsAway reports whether a side without a proof has no finite bound: its value
// keeps growing as endless sides are searched further, or as an atom nears a pole
// of the quantity.
func (s *Search) runsAway(d *side) bool {
	if !math.IsNaN(d.Outer) || s.ownLimit(d) < math.Inf(1) || !d.Best.found() {
		return false
	}
	value := d.value()
	if n := len(d.Stages); n >= 2 && s.Stage == lastStage && s.keepsGrowing(d.Stages[n-2], d.Stages[n-1], value) {
		// A gain that needs no atom of the last stage is only a late find.
		before := s.reached(lastStage - 1)
		if slices.ContainsFunc(d.Best.Atoms, func(a Atom) bool { return !s.admits(a.At, before) }) {
			return true
		}
	}
	p := s.restore(d.Best.Atoms)
	for k, m := range p {
		if s.endless && d.Sign*m.out[outQuantity] > 1e250 && value > astronomical {
			return true // it has reached the end of floating point
		}
		for i := range m.at {
			if s.growsAtPole(d, p, k, i) {
				return true
			}
		}
	}
	return false
}

const astronomical = 1e30

// keepsGrowing reports whether three values rise by steps that do not shrink.
func (s *Search) keepsGrowing(first, second, third float64) bool {
	gain := third - second
	least := 1e-9 // less may be the last step of a value that sinks to 0
	if s.sources != nil {
		least = 1e-6 // or an integral's error
	}
	if gain < least*s.typical[outQuantity] {
		return false
	}
	return gain > 1e-3*math.Abs(third) && gain >= 0.9*(second-first)
}

// growsAtPole reports whether atom k has run up to a pole along variable i, and the
// value rises without slowing on the way there. It need not: the likelihood or a
// moment may cancel the pole.
func (s *Search) growsAtPole(d *side, p prior, k, i int) bool {
	x := p[k].at[i]
	reach := 64 * s.resolution(i, x, 1e-30)
	near := formula.PointBox(p[k].at)
	near.Sides[i] = interval.Interval{Lo: x - reach, Hi: x + reach}.Intersect(s.sides[i])
	if reach == 0 || !s.boxes.Enclose(near) || s.boxes.Range(outQuantity).Scale(d.Sign).Hi < math.Inf(1) {
		return false
	}
	if d.value() > astronomical {
		return true
	}
	for _, direction := range [2]float64{-1, 1} {
		var values []float64
		for _, distance := range [3]float64{0x1p24, 0x1p16, 0x1p8} {
			moved, at := slices.Clone(p), slices.Clone(p[k].at)
			if at[i] += direction * distance * reach; !s.sides[i].Contains(at[i]) {
				break
			}
			if moved[k].out = s.evaluate(at); moved[k].out == nil || !moved.meets(s.rows, rounding{1e-4, 1e9}) {
				break
			}
			values = append(values, d.Sign*s.summarise(moved).Mean)
		}
		if len(values) == 3 && s.keepsGrowing(values[0], values[1], values[2]) {
			return true
		}
	}
	return false
}
