package risk

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/posterior/summary"
)

// A Tally sums up one estimator's replicates. The zero value has none.
type Tally struct {
	Count int `cbor:"1,keyasint"`
	// Errors and Squares hold the sums of each scalar's errors, and of their squares.
	Errors  summary.Numbers `cbor:"2,keyasint,omitempty"`
	Squares summary.Numbers `cbor:"3,keyasint,omitempty"`
	// LossSquares sums the square of each replicate's whole squared error.
	LossSquares float64 `cbor:"4,keyasint"`
	// Of a replicate's n intervals, h hold the truth. These are the sums of h, n, h², hn and n².
	Intervals [5]float64 `cbor:"5,keyasint"`
	Failed    int        `cbor:"6,keyasint,omitempty"`
	Failure   string     `cbor:"7,keyasint,omitempty"`
	Doubtful  int        `cbor:"8,keyasint,omitempty"`
}

// An estimate is what an estimator makes of one replicate.
type estimate struct {
	// values is nil if it failed.
	values []float64
	// covers reports whether an element's interval holds the truth, and whether it has one.
	covers   func(i int) (holds, exists bool)
	failure  string
	doubtful bool
}

// inside returns the [estimate.covers] of some intervals.
func inside(truth []float64, interval func(i int) (low, high float64)) func(int) (holds, exists bool) {
	return func(i int) (holds, exists bool) {
		low, high := interval(i)
		return low <= truth[i] && truth[i] <= high, low <= high
	}
}

func (e estimate) tally(truth []float64) Tally {
	if e.values == nil {
		return Tally{Failed: 1, Failure: e.failure}
	}
	t := Tally{Count: 1, Errors: floats.SubTo(make([]float64, len(truth)), e.values, truth)}
	t.Squares = floats.MulTo(make([]float64, len(truth)), t.Errors, t.Errors)
	t.LossSquares = math.Pow(loss(t.Squares), 2)
	var held, all float64
	for i := range truth {
		if holds, exists := e.covers(i); exists {
			if all++; holds {
				held++
			}
		}
	}
	if t.Intervals = [5]float64{held, all, held * held, held * all, all * all}; e.doubtful {
		t.Doubtful = 1
	}
	return t
}

// loss sums over the unknowns that have an estimate. Least squares gives none for
// those that only a prior mentions.
func loss(squares []float64) float64 {
	known := slices.DeleteFunc(slices.Clone(squares), math.IsNaN)
	if len(known) == 0 {
		return math.NaN()
	}
	return floats.Sum(known)
}

// Merge adds later replicates to t.
func (t *Tally) Merge(later Tally) {
	if later.Count > 0 {
		if t.Count == 0 {
			t.Errors, t.Squares = make([]float64, len(later.Errors)), make([]float64, len(later.Errors))
		}
		floats.Add(t.Errors, later.Errors)
		floats.Add(t.Squares, later.Squares)
	}
	floats.Add(t.Intervals[:], later.Intervals[:])
	t.Count, t.Failed, t.Doubtful = t.Count+later.Count, t.Failed+later.Failed, t.Doubtful+later.Doubtful
	t.LossSquares, t.Failure = t.LossSquares+later.LossSquares, cmp.Or(t.Failure, later.Failure)
}

// Risk returns the means over the replicates, with their Monte Carlo errors.
func (t Tally) Risk() Risk {
	n := float64(t.Count)
	meanOf := func(sum, squares float64) (mean, doubt float64) {
		return sum / n, math.Sqrt(max(squares-sum*sum/n, 0) / (n - 1) / n)
	}
	r := Risk{Failed: t.Failed, Failure: t.Failure, Doubtful: t.Doubtful}
	r.MSE, r.MSEError = meanOf(loss(t.Squares), t.LossSquares)
	for i, sum := range t.Errors {
		bias, doubt := meanOf(sum, t.Squares[i])
		r.Bias, r.BiasError = append(r.Bias, bias), append(r.BiasError, doubt)
	}
	// The intervals of one replicate are not independent, so this is the error of a ratio of means.
	sums := t.Intervals
	r.Coverage = sums[0] / sums[1]
	_, doubt := meanOf(0, sums[2]-2*r.Coverage*sums[3]+r.Coverage*r.Coverage*sums[4])
	r.CoverageError = doubt * n / sums[1]
	return r
}
