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

// likely returns how far out a bound seems to be: its limit if that is close, or if its
// search was cut short.
func (d side) likely(b robust.Bound) float64 {
	if b.Status == robust.Certified || b.Status == robust.Stopped || math.IsNaN(b.Value) {
		return d.limit(b)
	}
	return d.reach(b)
}

var unbounded = robust.Bound{Value: math.NaN(), Outer: math.NaN(), LogEvidence: math.NaN(), Status: robust.Unbounded}

// allowedGap returns the widest gap that certifies the value of a solver's bound. It
// is relative, unless the solver has certified a value of 0 with a wider one.
func allowedGap(b robust.Bound, tolerance float64) float64 {
	relative := tolerance * math.Abs(b.Value)
	if gap := math.Abs(b.Outer - b.Value); b.Status == robust.Certified && gap > relative {
		return 2 * gap
	}
	return relative
}

// judged returns b with a proven limit, which may be infinite, and the status that
// the gap allowed and the state of the search give it.
func (d side) judged(b robust.Bound, limit, allowed float64, settled bool) robust.Bound {
	if b.Status == robust.Unbounded {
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

// emptyError means that a class holds no prior.
type emptyError struct{ *robust.Conflict }

func (emptyError) Error() string { return "the class is empty" }

// isThin reports whether err says that floating point has no member of a class. That
// is no fault of the study if the class is one that a reduction has narrowed.
func isThin(err error) bool {
	return errors.Is(err, robust.ErrNoPoint) || errors.Is(err, robust.ErrImprecise)
}

// Combine joins the bounds that the parts of a search found on one side, whose
// direction is -1 or 1. It also returns which part has the witness.
func Combine(parts []robust.Bound, direction int, tolerance float64) (joined robust.Bound, best int) {
	d, limit, searching := side(direction), math.Inf(1), false
	for i, part := range parts {
		if limit, searching = min(limit, d.limit(part)), searching || part.Status == robust.Searching; d.reach(part) > d.reach(parts[best]) {
			best = i
		}
	}
	joined = parts[best]
	if joined.Status != robust.Certified {
		joined = d.judged(joined, limit, tolerance*math.Abs(joined.Value), joined.Status != robust.Stopped)
	}
	if searching {
		joined.Status = robust.Searching
	}
	return joined, best
}
