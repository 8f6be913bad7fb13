package bounds

import (
	"errors"
	"math"

	"github.com/bip/bip/pkg/robust"
)

// side is an end of a range, as the sign that makes greater mean further out.
type side float64

const (
	lower side = -1
	upper side = 1
)

func sidesOf(only robust.Sides) []side {
	switch only {
	case robust.LowerSide:
		return []side{lower}
	case robust.UpperSide:
		return []side{upper}
	}
	return []side{lower, upper}
}

func (d side) only() robust.Sides {
	if d == lower {
		return robust.LowerSide
	}
	return robust.UpperSide
}

func (d side) of(r *robust.Range) *robust.Bound {
	if d == lower {
		return &r.Lower
	}
	return &r.Upper
}

// reach returns how far out a bound's value is: -Inf if it has none yet.
func (d side) reach(b robust.Bound) float64 {
	switch {
	case b.Status == robust.Unbounded:
		return math.Inf(1)
	case math.IsNaN(b.Value):
		return math.Inf(-1)
	}
	return float64(d) * b.Value
}

// limit returns how far out a bound is proven not to go: +Inf if there is no proof.
func (d side) limit(b robust.Bound) float64 {
	if math.IsNaN(b.Outer) {
		return math.Inf(1)
	}
	return float64(d) * b.Outer
}

// likely returns how far out a bound seems to be: its limit if that is close.
func (d side) likely(b robust.Bound) float64 {
	if b.Status == robust.Certified || math.IsNaN(b.Value) {
		return d.limit(b)
	}
	return d.reach(b)
}

// astronomical is a value beyond which a search that is still gaining is unbounded.
const astronomical = 1e60

var unbounded = robust.Bound{Value: math.NaN(), Outer: math.NaN(), LogEvidence: math.NaN(), Status: robust.Unbounded}

// judged returns b with a proven limit, which may be infinite, and the status that
// the gap allowed and the state of the search give it.
func (d side) judged(b robust.Bound, limit, allowed float64, settled bool) robust.Bound {
	if b.Status == robust.Unbounded || d.reach(b) > astronomical && math.IsInf(limit, 1) && !settled {
		return unbounded
	}
	if b.Outer = float64(d)*max(limit, d.reach(b)) + 0; math.IsInf(b.Outer, 0) {
		b.Outer = math.NaN()
	}
	switch {
	case math.Abs(b.Outer-b.Value) <= allowed:
		b.Status = robust.Certified
	case settled && !math.IsNaN(b.Value):
		b.Status = robust.Converged
	default:
		b.Status = robust.Stopped
	}
	return b
}

// errEmpty means that a class holds no prior that gives the data a chance.
var errEmpty = errors.New("the class is empty")

// Combine joins the answers that the parts of one search gave.
func Combine(parts []Answer, tolerance float64) Answer {
	all := parts[0]
	for _, part := range parts[1:] {
		all.Evaluations += part.Evaluations
		if part.Conflict == nil && all.Conflict != nil && !all.Conflict.Proven {
			all.Conflict = nil
		}
		if !(all.BestLogEvidence >= part.BestLogEvidence) && !math.IsNaN(part.BestLogEvidence) {
			all.BestLogEvidence = part.BestLogEvidence
		}
		for _, d := range []side{lower, upper} {
			best, other := d.of(&all.Range), *d.of(&part.Range)
			searching := best.Status == robust.Searching && parts[0].Conflict == nil || other.Status == robust.Searching && part.Conflict == nil
			limit := min(d.limit(*best), d.limit(other))
			if d.reach(other) > d.reach(*best) {
				*best = other
			}
			if best.Status != robust.Certified && !math.IsNaN(best.Value) {
				if *best = d.judged(*best, limit, tolerance*math.Abs(best.Value), best.Status != robust.Stopped); searching && best.Status != robust.Certified {
					best.Status = robust.Searching
				}
			}
		}
	}
	return all
}
