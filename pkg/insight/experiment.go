package insight

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/robust"
)

// A Prospect is what a candidate experiment may leave of a quantity's range.
type Prospect struct {
	// Possible is the range of its outcomes.
	Possible Range `cbor:"1,keyasint"`
	// Outcomes holds those that were tried and are feasible, in rising order.
	Outcomes []Outcome `cbor:"2,keyasint,omitempty"`
	// Caveat says why some outcome might leave a wider range than any of these.
	Caveat string `cbor:"3,keyasint,omitempty"`
	// Pending reports that the scan is not finished.
	Pending bool `cbor:"4,keyasint,omitempty"`
	// Draws is set if the outcomes are the indices of so many draws.
	Draws int `cbor:"5,keyasint,omitempty"`
}

// An Outcome is one result of an experiment, with the range that it would leave.
type Outcome struct {
	Value float64 `cbor:"1,keyasint"`
	Range Range   `cbor:"2,keyasint"`
}

// Widest returns the outcome that leaves the widest range. Its numbers are NaN if there is none.
func (p Prospect) Widest() Outcome {
	if len(p.Outcomes) == 0 {
		return Outcome{math.NaN(), Pending()}
	}
	return slices.MaxFunc(p.Outcomes, func(a, b Outcome) int { return cmp.Compare(a.Range.Width(), b.Range.Width()) })
}

// Ranking returns the indices of the prospects, from the one whose widest range is
// narrowest. Those without a width come last.
func Ranking(prospects []Prospect) []int {
	order, keys := make([]int, len(prospects)), make([]float64, len(prospects))
	for i, p := range prospects {
		order[i], keys[i] = i, -p.Widest().Range.Width()
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[b], keys[a]) })
	return order
}

// Experiment scans a candidate's outcomes, and then closes in on each local
// maximum of the width that might be the greatest. A peak that is narrower than the
// first scan's steps can be missed, though not for prior information on a mean
// without data, where the width is concave.
func Experiment(now Range, candidate int, solve Solver) Prospect {
	const mostRounds = 16
	p := Prospect{Possible: solve(Change{Kind: Outcomes, Index: candidate})}
	if p.Pending = p.Possible.Has(robust.Searching); p.Pending {
		return p
	}
	if math.IsNaN(p.Possible.Width()) {
		p.Caveat = cmp.Or(p.Possible.Reason, "no outcome was found")
		return p
	}
	s := scan{whole: p.Possible.Whole, ceiling: math.Inf(1)}
	if !p.Possible.Observed && !now.Has(robust.Stopped) {
		s.ceiling = now.Width() // prior information only removes priors
	}
	outcome, places := lay(p.Possible)
	for round := 0; len(places) > 0 && round < mostRounds && !p.Pending; round++ {
		for _, t := range places {
			r := solve(Change{Kind: Learned, Index: candidate, Value: outcome(t)})
			s.samples, p.Pending = append(s.samples, sample{t, Outcome{outcome(t), r}}), p.Pending || r.Has(robust.Searching)
		}
		slices.SortFunc(s.samples, func(a, b sample) int { return cmp.Compare(a.place, b.place) })
		places = s.next()
	}
	for _, at := range s.samples {
		if !math.IsNaN(at.Range.Width()) {
			p.Outcomes = append(p.Outcomes, at.Outcome)
		}
	}
	if !p.Pending {
		p.Caveat = s.caveat(p, len(places) > 0)
	}
	return p
}

// lay returns the places of the first scan, and the outcome at any place.
func lay(possible Range) (outcome func(place float64) float64, places []float64) {
	const steps, mostWhole = 20, 40
	low, high := possible.Ends[0].Value, possible.Ends[1].Value
	even := func(from, to float64, steps int) (places []float64) {
		for i := range steps + 1 {
			places = append(places, from+(to-from)*float64(i)/float64(steps))
		}
		return places
	}
	between := func(t float64) float64 { return min(max(low*(1-t)+high*t, low), high) }
	switch {
	case possible.Width() <= possible.Doubt():
		return between, []float64{0.5}
	case possible.Whole:
		places = even(low, high, int(min(high-low, mostWhole)))
		for i := range places {
			places[i] = math.Round(places[i])
		}
		return math.Round, places
	case possible.Observed:
		return between, even(0, 1, steps)
	case numeric.Finite(possible.Width()):
		// The class shrinks fastest towards the ends.
		for _, angle := range even(0, math.Pi, steps) {
			places = append(places, (1-math.Cos(angle))/2)
		}
		return between, append(places, 1e-4, 1-1e-4)
	}
	// Steps grow from a thousandth to a million times the size of the finite end, or of 1.
	start := 0.0
	switch {
	case numeric.Finite(low):
		start, places = low, even(0, 1, steps)
	case numeric.Finite(high):
		start, places = high, even(-1, 0, steps)
	default:
		places = even(-1, 1, 2*steps)
	}
	return func(t float64) float64 {
		return start + 1e-3*cmp.Or(math.Abs(start), 1)*math.Sinh(t*math.Asinh(1e9))
	}, places
}

type sample struct {
	place float64
	Outcome
}

// A scan holds the samples of the width, in order.
type scan struct {
	samples []sample
	whole   bool
	ceiling float64
}

// width is NaN beyond the samples, and where there is no range.
func (s *scan) width(i int) float64 {
	if i < 0 || i >= len(s.samples) {
		return math.NaN()
	}
	return s.samples[i].Range.Width()
}

// next returns the places that cut in three each gap where the width may pass the greatest so far.
func (s *scan) next() (places []float64) {
	const finest, rounding = 1e-7, 1e-12
	best := 0.0
	for i, at := range s.samples {
		if s.width(i) >= best {
			best = s.width(i)*(1+aim) + at.Range.Doubt()
			if middle := at.Range.Middle(); numeric.Finite(middle) {
				best += rounding * math.Abs(middle)
			}
		}
	}
	peak := func(i int) bool {
		return numeric.Finite(s.width(i)) && !(s.width(i-1) > s.width(i)) && !(s.width(i+1) > s.width(i))
	}
	for i := range len(s.samples) - 1 {
		from, to := s.samples[i].place, s.samples[i+1].place
		if !peak(i) && !peak(i+1) || to-from < finest || min(s.reach(i), s.ceiling) <= best {
			continue
		}
		for _, t := range []float64{from + (to-from)/3, to - (to-from)/3} {
			if s.whole {
				t = math.Round(t)
			}
			if from < t && t < to && !slices.Contains(places, t) {
				places = append(places, t)
			}
		}
	}
	return places
}

// reach returns how high the width may rise between samples i and i+1, if it is not
// much steeper there than nearby.
func (s *scan) reach(i int) float64 {
	const margin = 1.5
	steepest := math.Inf(-1)
	for j := i - 1; j <= i+1; j++ {
		if rise := math.Abs(s.width(j+1) - s.width(j)); numeric.Finite(rise) {
			steepest = max(steepest, margin*rise/(s.samples[j+1].place-s.samples[j].place))
		}
	}
	left, right := s.width(i), s.width(i+1)
	rise := math.Abs(steepest) * (s.samples[i+1].place - s.samples[i].place)
	switch {
	case math.IsNaN(left):
		return right + rise
	case math.IsNaN(right):
		return left + rise
	}
	return (left + right + rise) / 2
}

func (s *scan) caveat(p Prospect, unsettled bool) string {
	widest, last := p.Widest(), len(s.samples)-1
	if widest.Range.Width()*(1+aim) >= s.ceiling {
		return ""
	}
	if failure := s.failure(p); failure != "" {
		return failure
	}
	for side, i := range []int{0, last} {
		if !numeric.Finite(p.Possible.Ends[side].Value) && widest.Value == s.samples[i].Value && s.width(i) > (1+aim)*s.width(i+1-2*side) {
			return fmt.Sprintf("the outcomes have no limit, and the width is still growing at %.7g", widest.Value)
		}
	}
	switch {
	case len(p.Outcomes) == 0:
		return noneFeasible
	case p.Possible.Has(robust.Stopped):
		return "the budget ran out in the search for its outcomes"
	case unsettled:
		return "the scan did not settle"
	}
	return ""
}

const noneFeasible = "no outcome that was tried is feasible"

// failure describes the first outcome that could not be solved, if any.
func (s *scan) failure(p Prospect) string {
	last := len(s.samples) - 1
	for i, at := range s.samples {
		// The ends of prior information are on the edge of what is feasible, where
		// rounding may leave no prior. The samples beside them stand in.
		edge := !p.Possible.Observed && last > 0 && (i == 0 || i == last)
		switch {
		case edge || at.Range.Empty:
		case at.Range.Reason != "":
			return fmt.Sprintf("the outcome %.7g cannot be solved: %s", at.Value, at.Range.Reason)
		case at.Range.Has(robust.Stopped):
			return fmt.Sprintf("the budget ran out for the outcome %.7g", at.Value)
		}
	}
	return ""
}
