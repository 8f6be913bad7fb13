package robust

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

// runsAway reports whether a side without a proof has no finite bound: its value
// keeps growing as endless sides are searched further, or as an atom nears a pole
// of the quantity.
func (s *Search) runsAway(d *side) bool {
	if !math.IsNaN(d.Outer) || s.ownLimit(d) < math.Inf(1) || !d.Best.found() {
		return false
	}
	value := d.value()
	if n := len(d.Stages); n >= 2 && s.Stage == endless.LastStage && s.keepsGrowing(d.Stages[n-2], d.Stages[n-1], value) {
		// A gain that needs no atom of the last stage is only a late find.
		before := s.reached(endless.LastStage - 1)
		if slices.ContainsFunc(d.Best.Atoms, func(a Atom) bool { return !s.admits(a.At, before) }) {
			return true
		}
	}
	if s.outgrowsDigits(d) {
		return true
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

// outgrowsDigits reports whether the value grew with each widening until an atom came
// to where the formulas lose their digits, so that the later stages had nothing to search.
func (s *Search) outgrowsDigits(d *side) bool {
	values := slices.Compact(append(slices.Clone(d.Stages), d.value()))
	for len(values) > 3 && values[len(values)-1] < 2*values[len(values)-2] { // these only crept up to that place
		values = values[:len(values)-1]
	}
	n := len(values)
	if n < 3 || !s.keepsGrowing(values[n-3], values[n-2], values[n-1]) {
		return false
	}
	near := s.reached(1)
	return slices.ContainsFunc(d.Best.Atoms, func(a Atom) bool {
		further := slices.Clone(a.At)
		for i, x := range further {
			if !near[i].Contains(x) {
				further[i] *= 16
			}
		}
		out := s.evaluate(further)
		return !s.admits(a.At, near) && out != nil && !s.accurate(further, out)
	})
}

// keepsGrowing reports whether three values rise by steps that do not shrink.
func (s *Search) keepsGrowing(first, second, third float64) bool {
	least := 1e-9 // less may be the last step of a value that sinks to 0
	if s.sources != nil {
		least = 1e-6 // or an integral's error
	}
	return endless.Growing(first, second, third, least*s.gauge.typical[outQuantity])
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
