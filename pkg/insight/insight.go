// Package insight tells which constraints decide the range of a posterior
// quantity, and which experiment would narrow it most.
//
// [Binding] and [Experiment] solve nothing themselves. They put each [Change] of
// the study to a [Solver], which may answer at once, as [Direct] does, or later.
// In that case they ask for all that they can, and return what is known so far;
// called again with more answers, they go further. So the changes of one round can
// be solved in parallel, and nothing but their answers needs to be kept.
package insight

import (
	"math"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/robust"
)

// The numbers in the cbor tags of this package are a stored format: never
// renumber or reuse one.

// A Solver gives the range that a change leads to. Until it knows, that is [Pending].
type Solver func(Change) Range

// A Change is one question about a study and one of its quantities.
// Constraints are counted among those that are on.
type Change struct {
	Kind ChangeKind `cbor:"1,keyasint"`
	// Off has a character for each constraint, which is '1' if it is left out.
	Off string `cbor:"2,keyasint,omitempty"`
	// Index is that of a constraint or of a candidate.
	Index int `cbor:"3,keyasint,omitempty"`
	// Term is the [Limit.Term] to move.
	Term int `cbor:"4,keyasint,omitempty"`
	// Value is what to add to the limit, or the candidate's outcome.
	Value float64 `cbor:"5,keyasint,omitempty"`
	// Only names the end that is wanted.
	Only robust.Sides `cbor:"6,keyasint,omitempty"`
}

// ChangeKind says what a Change asks for.
type ChangeKind uint8

// The kinds.
const (
	// Without asks for the quantity's range with some constraints left out.
	Without ChangeKind = iota
	// Moved asks for it to [TightTolerance], with a limit moved.
	Moved
	// Learned asks for it once a candidate's outcome is known.
	Learned
	// Outcomes asks for the range of a candidate's outcomes.
	Outcomes
)

// A Range is the answer to a [Change].
type Range struct {
	// Ends holds the lower end and the upper.
	Ends [2]End `cbor:"1,keyasint"`
	// Empty reports that no prior is admissible.
	Empty bool `cbor:"2,keyasint,omitempty"`
	// Reason says why the range cannot be had.
	Reason string `cbor:"3,keyasint,omitempty"`
	// Observed marks the outcomes of an observation, and Whole those that are whole numbers.
	Observed bool `cbor:"4,keyasint,omitempty"`
	Whole    bool `cbor:"5,keyasint,omitempty"`
	// Rates may hold prices, in the answer to a [Moved] change that moves nothing.
	Rates []Rate `cbor:"6,keyasint,omitempty"`
	// Slack may hold the result of [Slack] for the present range, which saves [Binding] work.
	Slack string `cbor:"-"`
}

// An End is one end of a range.
type End struct {
	// Value is infinite if the end is unbounded, and NaN if there is none.
	Value float64 `cbor:"1,keyasint"`
	// Doubt is how much further out the true end may lie.
	Doubt  float64       `cbor:"2,keyasint"`
	Status robust.Status `cbor:"3,keyasint"`
}

// Pending returns the range of a change that is not solved yet.
func Pending() Range { return blank(robust.Searching) }

// Unsolved returns the range of a change that cannot be solved.
func Unsolved(reason string) Range {
	r := blank(robust.Stopped)
	r.Reason = reason
	return r
}

// Infeasible returns the range of a change that leaves no admissible prior.
func Infeasible() Range {
	r := blank(robust.Stopped)
	r.Empty = true
	return r
}

func blank(status robust.Status) Range {
	none := End{Value: math.NaN(), Status: status}
	return Range{Ends: [2]End{none, none}}
}

// NewRange returns the range between two bounds that were sought to a tolerance.
func NewRange(lower, upper robust.Bound, tolerance float64) Range {
	var r Range
	bounds := [2]robust.Bound{lower, upper}
	for side, b := range bounds {
		if r.Ends[side] = (End{Value: b.Value, Status: b.Status}); b.Status == robust.Unbounded {
			r.Ends[side].Value = math.Inf(2*side - 1)
		}
	}
	for side, b := range bounds {
		switch {
		case b.Status == robust.Certified:
			r.Ends[side].Doubt = math.Abs(b.Outer - b.Value)
			r.Ends[side].Doubt += r.precision(side, TightTolerance)
		case numeric.Finite(r.Ends[side].Value):
			r.Ends[side].Doubt = r.precision(side, tolerance)
		}
	}
	return r
}

// precision returns what a relative tolerance amounts to at one end. It is finer
// where the range is narrow beside its values. An end near 0 may be so by
// cancellation, unless a proof shows that it has its digits.
func (r Range) precision(side int, tolerance float64) float64 {
	size := math.Abs(r.Ends[side].Value)
	scale := size
	if width := r.Width(); numeric.Finite(width) {
		least := width / 100
		if end := r.Ends[side]; end.Status == robust.Certified {
			least = min(least, end.Doubt/robust.DefaultTolerance)
		}
		scale = max(min(size, width), least)
	}
	return tolerance*scale + 1e-14*size
}

// Width returns the distance between the ends.
func (r Range) Width() float64 { return max(0, r.Ends[1].Value-r.Ends[0].Value) }

// Middle returns the point halfway between the ends.
func (r Range) Middle() float64 { return r.Ends[0].Value/2 + r.Ends[1].Value/2 }

// Doubt returns how much wider the true range may be.
func (r Range) Doubt() float64 { return r.Ends[0].Doubt + r.Ends[1].Doubt }

// Has reports whether either end has the status.
func (r Range) Has(status robust.Status) bool {
	return r.Ends[0].Status == status || r.Ends[1].Status == status
}

// outward returns the sign of a step out of the range at one side.
func outward(side int) float64 { return float64(2*side - 1) }

func only(side int) robust.Sides { return [2]robust.Sides{robust.LowerSide, robust.UpperSide}[side] }
