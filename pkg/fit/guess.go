package fit

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/pkg/model"
)

// An axis is a column of data, along which an unknown may be a position, a width, a rate or a frequency.
type axis struct {
	values []float64
	// gap is the least distance between neighbours that differ.
	low, span, gap float64
	// frequencies holds the strongest of the residuals along it, once they have been asked for.
	frequencies []float64
}

// axesOf returns the columns of a study that are not observations, and those that are.
func axesOf(j *model.Joint) (predictors, observed []*axis) {
	add := func(axes []*axis, values []float64) []*axis {
		if len(values) == 0 {
			return axes
		}
		a := &axis{values: values, low: floats.Min(values), gap: math.Inf(1)}
		for i, v := range values[1:] {
			if gap := math.Abs(v - values[i]); gap > 0 && gap < a.gap {
				a.gap = gap
			}
		}
		if a.span = floats.Max(values) - a.low; a.span == 0 {
			a.span, a.gap = math.Abs(a.low), math.Abs(a.low)
		}
		return append(axes, a)
	}
	for _, line := range j.Lines {
		observed = add(observed, line.Observed)
	}
	for _, d := range j.Study.Data {
		if d.Scalar {
			observed = add(observed, d.Values)
		} else if !slices.ContainsFunc(j.Lines, func(l model.Line) bool { return l.Name == d.Name }) {
			predictors = add(predictors, d.Values)
		}
	}
	return predictors, observed
}

// width returns a distance between that of neighbours and the whole span, evenly in its logarithm.
func (a *axis) width(rng *rand.Rand) float64 {
	return 2 * a.span * math.Pow(2*float64(len(a.values)), -rng.Float64())
}

// strongestFrequencies returns the peaks of the periodogram of some residuals, in cycles for each unit
// and strongest first. It stops at Nyquist's frequency, on a grid of up to so many cells for each row.
func (a *axis) strongestFrequencies(residuals []float64, fineness int) []float64 {
	const kept, padding, mostCells = 6, 4, 1 << 17
	n := min(len(a.values), len(residuals))
	cell := max(a.gap, a.span/float64(max(n, min(fineness*n, mostCells))))
	if n < 4 || !(cell > 0 && a.span/cell >= 2) {
		return []float64{}
	}
	size := 1 << bits.Len(uint(padding*a.span/cell))
	binned, mean := make([]float64, size), floats.Sum(residuals[:n])/float64(n)
	for i, r := range residuals[:n] {
		binned[int((a.values[i]-a.low)/cell+0.5)] += r - mean
	}
	plan := fft.NewReal(1, size)
	spectrum, power := plan.NewSpectrum(1), binned[:size/2+1]
	plan.Forward(spectrum, binned)
	for k, re := range spectrum.Re {
		_, at := plan.Frequency(k)
		power[min(at, size-at)] = re*re + spectrum.Im[k]*spectrum.Im[k]
	}
	var peaks []int
	for k := 1; k < size/2; k++ {
		if power[k] > power[k-1] && power[k] >= power[k+1] && (len(peaks) < kept || power[k] > power[peaks[kept-1]]) {
			rank, _ := slices.BinarySearchFunc(peaks, power[k], func(peak int, p float64) int { return int(math.Copysign(1, p-power[peak])) })
			peaks = slices.Insert(peaks, rank, k)[:min(len(peaks)+1, kept)]
		}
	}
	frequencies := make([]float64, len(peaks))
	for i, k := range peaks {
		frequencies[i] = float64(k) / float64(size) / cell
	}
	return frequencies
}

// A guesser draws values of an unknown whose meaning it does not know, from what the data suggest.
type guesser struct {
	rng                  *rand.Rand
	predictors, observed []*axis
	// residuals are those of the best point so far, if the model has any.
	residuals []float64
	// row is where the next guesses look, so that the coordinates of a position agree.
	row int
	// fineness is that of the periodograms.
	fineness int
}

// look moves to a row, and prefers those with large residuals.
func (g *guesser) look() {
	n := len(g.residuals)
	if n == 0 {
		g.row = g.rng.Int()
		return
	}
	g.row = g.rng.IntN(n)
	for range int(math.Pow(float64(n), g.rng.Float64())) - 1 {
		if other := g.rng.IntN(n); math.Abs(g.residuals[other]) > math.Abs(g.residuals[g.row]) {
			g.row = other
		}
	}
}

// axis returns some column, or nil if there are no data.
func (g *guesser) axis() *axis {
	from := g.predictors
	if len(from) == 0 || len(g.observed) > 0 && g.rng.IntN(6) == 0 {
		from = g.observed
	}
	if len(from) == 0 {
		return nil
	}
	return from[g.rng.IntN(len(from))]
}

// fresh returns a value that owes nothing to the unknown's own. It may be like one of the others.
func (g *guesser) fresh(others []float64) float64 {
	rng, a := g.rng, g.axis()
	sign := 1.0
	if rng.IntN(8) == 0 {
		sign = -1
	}
	switch kind := rng.IntN(14); {
	case kind == 0: // a share or a phase
		return []float64{rng.Float64(), math.Pi * (2*rng.Float64() - 1)}[rng.IntN(2)]
	case kind <= 2:
		return g.near(others[rng.IntN(len(others))])
	case kind == 3 || a == nil:
	case kind <= 7:
		return a.values[g.row%len(a.values)]
	case kind <= 10:
		return sign * math.Pow(a.width(rng), []float64{1, 1, 1, 1, -1, -1, -1, 2}[rng.IntN(8)])
	case g.residuals != nil && slices.Contains(g.predictors, a):
		if a.frequencies == nil {
			a.frequencies = a.strongestFrequencies(g.residuals, g.fineness)
		}
		if rank := int(rng.ExpFloat64()); rank < len(a.frequencies) {
			f := a.frequencies[rank]
			return []float64{f, f, 2 * math.Pi * f, 2 * math.Pi * f, 1 / f, 1 / f, 1 / (2 * math.Pi * f), math.Pi * f}[rng.IntN(8)]
		}
	}
	return sign * math.Pow(10, 1.5*rng.NormFloat64())
}

// near returns a value close to another, or a few times as large or small.
func (g *guesser) near(value float64) float64 {
	if a := g.axis(); a != nil && g.rng.IntN(3) == 0 {
		return value + a.width(g.rng)*g.rng.NormFloat64()/4
	}
	return value * math.Exp(g.rng.NormFloat64()*[]float64{0.03, 0.3, 1, 2}[g.rng.IntN(4)])
}

// within returns one of draw's values that lies in a range or, now and then, any other that does.
func (g *guesser) within(low, high float64, draw func() float64) float64 {
	bounded := !math.IsInf(high-low, 0)
	for range 8 {
		if bounded && g.rng.IntN(6) == 0 {
			break
		}
		if value := draw(); low < value && value < high {
			return value
		}
	}
	switch {
	case bounded:
		return low + (high-low)*g.rng.Float64()
	case math.IsInf(low, 0):
		return min(high, 0) - g.rng.ExpFloat64()
	}
	return low + g.rng.ExpFloat64()*max(1, math.Abs(low))
}
