package product

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

// runsAway reports whether a run that has ended shows its side to have no bound: its
// value grows without slowing as endless ranges are searched further, or it has
// reached a pole of the quantity.
func (s *search) runsAway(r *run) bool {
	score := s.score(r.Best)
	if s.ownRange.Scale(s.sign()).Hi < math.Inf(1) {
		return false
	}
	if n := len(r.Stages); n == lastStage && endless.Growing(r.Stages[n-2], r.Stages[n-1], score, 1e-9*s.typical) {
		return true
	}
	if score < 1e9*s.typical && !s.hasSunk(r.Best) {
		return false
	}
	if s.endless && s.overflowed && score > 1e100 {
		return true
	}
	pole := false
	for _, b := range s.blocks {
		c := s.combine(b, r.Best.Marginals)
		for number := range c.count {
			c.choose(number)
			box := formula.PointBox(c.x)
			for i, side := range box.Sides {
				if a := &s.axes[b.variables[i]]; !a.integer {
					reach := 1e-9 * max(side.Mag(), min(1, a.unit))
					box.Sides[i] = interval.Interval{Lo: side.Lo - reach, Hi: side.Hi + reach}
				}
			}
			b.boxes.Enclose(box)
			pole = pole || b.boxes.Singular(outQuantity)
			for out := outLogLikelihood; out < len(b.nodes); out++ {
				if b.boxes.Singular(out) { // the likelihood or a moment may cancel the pole
					return false
				}
			}
		}
	}
	return pole
}

// hasSunk reports whether the search has driven an atom almost to 0.
func (s *search) hasSunk(p *prior) bool {
	for f, m := range p.Marginals {
		for _, a := range m {
			for j, i := range s.factors[f].variables {
				if x := math.Abs(a.At[j]); x > 0 && x < 1e-200*s.axes[i].unit {
					return true
				}
			}
		}
	}
	return false
}
