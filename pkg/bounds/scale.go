package bounds

import (
	"math"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

const (
	// leastAstronomical is astronomical in a study whose own numbers are at most usualSize.
	leastAstronomical = 1e60
	usualSize         = 1e20
)

// astronomical reports whether a value is so far beyond the study's own numbers that a search which
// is still gaining there is unbounded.
func (s *Search) astronomical(value float64) bool {
	return value > leastAstronomical && (math.IsInf(value, 1) || value/leastAstronomical > s.question.magnitudes().Hi/usualSize)
}

// magnitudes spans 1 and the finite magnitudes, other than 0, in the formulas, their limits and the ranges.
func (q Question) magnitudes() interval.Interval {
	class, nodes, limits := constraints.Of(q.Constraints), []formula.Node{q.LogLikelihood, q.Quantity.Node}, []float64{}
	for _, m := range class.Moments {
		nodes, limits = append(nodes, m.F), append(limits, m.Low, m.High)
	}
	for _, s := range class.Spreads {
		nodes, limits = append(nodes, s.F), append(limits, s.Low, s.High)
	}
	for _, v := range q.Graph.Domain() {
		limits = append(limits, v.Range.Lo, v.Range.Hi)
	}
	all := q.Graph.Tape(append(nodes, class.Support...)...).Magnitudes()
	for _, x := range limits {
		if x != 0 && !math.IsInf(x, 0) {
			all = all.Hull(interval.Point(math.Abs(x)))
		}
	}
	return all
}

// unitWithin returns what a quantile near 0 is small beside. That is 1, unless its range is narrower or
// the study has a tiny length, as a number or as the inverse of one.
func unitWithin(own, magnitudes interval.Interval) float64 {
	const tiny, least = 1e-9, 1e-200
	return min(1, own.Width(), max(least, min(magnitudes.Lo, 1/magnitudes.Hi)/tiny))
}

// judged is [side.judged] for a search that may have run away.
func (s *Search) judged(d side, b robust.Bound, limit, allowed float64, settled bool) robust.Bound {
	if !settled && math.IsInf(limit, 1) && s.astronomical(d.reach(b)) {
		return unbounded
	}
	return d.judged(b, limit, allowed, settled)
}
