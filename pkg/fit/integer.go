package fit

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/solver/minimise"
	"github.com/bip/bip/pkg/solver/resume"
)

// mostCombinations limits the values of the integer unknowns, each of which is tried.
const mostCombinations = 100_000

// integers returns the indices of the integer unknowns.
func (f *fitter) integers() (indices []int) {
	for _, b := range f.blocks {
		for i := 0; b.Integer && i < b.Len; i++ {
			indices = append(indices, b.Offset+i)
		}
	}
	return indices
}

func (f *fitter) checkIntegers() error {
	combinations := 1.0
	for _, b := range f.blocks {
		if !b.Integer || f.Start != nil {
			continue
		}
		if f.Method.Parameter() != "" {
			return b.Place.Errorf("the method %s cannot estimate the integer %s", f.Method, b.Name).Fix("use least_squares or map")
		}
		if combinations *= math.Pow(b.High-b.Low+1, float64(b.Len)); combinations > mostCombinations {
			return b.Place.Errorf("fit tries every value of the integer unknowns, and with %s there are more than 100,000", b.Name).
				Fix("narrow its range, or drop integer: true")
		}
	}
	return nil
}

// fixIntegers holds the integer unknowns at their values in x, until undo is called.
func (f *fitter) fixIntegers(x []float64) (undo func()) {
	low, high := f.problem.Low, f.problem.High
	if indices := f.integers(); indices != nil {
		f.problem.Low, f.problem.High = slices.Clone(low), slices.Clone(high)
		for _, i := range indices {
			f.problem.Low[i], f.problem.High[i] = x[i], x[i]
		}
	}
	return func() { f.problem.Low, f.problem.High = low, high }
}

// searchIntegers fits the other unknowns at every value of the integer ones, and then searches in
// full at the best. If that does better, other values of the integers may now do better still.
func (f *fitter) searchIntegers(guide *squares) (outcome, error) {
	const mostRounds = 5
	indices := f.integers()
	if indices == nil {
		return f.scout(guide)
	}
	var best scouting
	for range mostRounds {
		better, err := f.tryIntegers(guide, indices, &best)
		if best.Best.X == nil || err != nil {
			return outcome{}, cmp.Or(err, best.failure())
		}
		if len(indices) == f.dim || !better {
			break
		}
		undo := f.fixIntegers(best.Best.X)
		found, err := f.scout(guide)
		if undo(); err != nil && !isBadStart(err) {
			return found, err
		}
		if err != nil || !f.record(&best, found) {
			break
		}
	}
	best.Best.Solver += " at each value of the integers"
	return best.Best, nil //nolint:nilerr // a start that fails leaves the best as it is
}

// tryIntegers searches at every value of the integers, from the start and from the best so far. It reports
// whether it bettered that.
func (f *fitter) tryIntegers(guide *squares, indices []int, best *scouting) (better bool, err error) {
	s := struct {
		Scouting scouting
		Next     int
		Better   bool
	}{Scouting: *best}
	err = resume.Loop(f.Trail, &s, func() (bool, error) {
		var starts [][]float64
		if best.Best.X == nil {
			starts = append(starts, f.firstStart())
		}
		if x := s.Scouting.Best.X; x != nil && len(indices) < len(x) {
			starts = append(starts, slices.Clone(x))
		}
		var ends []outcome
		last, impossible := true, false
		for _, x := range starts {
			rest := s.Next
			for _, i := range indices {
				low := math.Ceil(f.problem.Low[i])
				count := max(int(f.problem.High[i]-low)+1, 1)
				x[i], rest, last = low+float64(rest%count), rest/count, last && rest%count == count-1
			}
			undo := f.fixIntegers(x)
			found, err := f.descend(guide, x, f.Budget)
			if undo(); err == nil {
				ends = append(ends, found)
			} else if !isBadStart(err) {
				return false, err
			}
			impossible = impossible || errors.Is(err, minimise.ErrInfeasible)
		}
		for _, found := range ends {
			s.Better = f.record(&s.Scouting, found) || s.Better
		}
		s.Next, s.Scouting.Ends, s.Scouting.Impossible = s.Next+1, nil, s.Scouting.Impossible || impossible
		return last, nil
	})
	*best = s.Scouting
	return s.Better, err
}
