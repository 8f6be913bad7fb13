// Package diagnose summarises the draws of Markov chains, and says how far they can be trusted.
//
// R-hat, the effective sample sizes (ESS) and the Monte Carlo errors are those of
// Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), as ArviZ computes them,
// except that draws which never moved have an ESS of 0.
package diagnose

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
)

// Series holds the draws of one number in several chains of one length. It keeps
// its memory from one [Series.Load] to the next, and is not safe for concurrent use.
type Series struct {
	chains, length int
	values, sorted []float64
	// order holds the index in values of each of sorted.
	order []uint32
	// scores holds the normal score of each rank and half rank.
	scores  []float64
	work    []float64
	sorter  sorter
	lagged  covariances
	folding folding
}

// NewSeries returns a series for so many chains, of so many draws each.
func NewSeries(chains, length int) *Series {
	n := chains * length
	return &Series{chains: chains, length: length, sorted: make([]float64, n), order: make([]uint32, n), work: make([]float64, n)}
}

// Of returns the series of some chains, which have one length.
func Of(chains ...[]float64) *Series {
	s := NewSeries(len(chains), len(chains[0]))
	s.Load(slices.Concat(chains...))
	return s
}

// Load takes the draws of one chain after another, none of them NaN. They must
// not change while the series is in use.
func (s *Series) Load(values []float64) {
	s.values, s.folding.done = values, false
	s.sorter.sort(s.order, s.sorted, values)
}

// Constant reports whether all the draws are equal.
func (s *Series) Constant() bool { return s.sorted[0] == s.sorted[len(s.sorted)-1] }

// Mean returns the mean and its Monte Carlo error.
func (s *Series) Mean() (mean, doubt float64) {
	mean, n := s.centre(), float64(len(s.values))
	return mean, s.doubt(kernels.Dot(s.work, s.work) / (n - 1))
}

// Variance returns the variance and its Monte Carlo error.
func (s *Series) Variance() (variance, doubt float64) {
	s.centre()
	floats.Mul(s.work, s.work)
	n := float64(len(s.values))
	square := floats.Sum(s.work) / n
	floats.AddConst(-square, s.work)
	return square * n / (n - 1), s.doubt(kernels.Dot(s.work, s.work) / n)
}

// SD returns the standard deviation and its Monte Carlo error.
func (s *Series) SD() (sd, doubt float64) {
	variance, doubt := s.Variance()
	if sd = math.Sqrt(variance); sd > 0 {
		doubt /= 2 * sd
	}
	return sd, doubt
}

// centre returns the mean, and leaves the draws less that in work.
func (s *Series) centre() float64 {
	middle := s.sorted[len(s.sorted)/2]
	copy(s.work, s.values)
	floats.AddConst(-middle, s.work)
	shift := floats.Sum(s.work) / float64(len(s.work))
	floats.AddConst(-shift, s.work)
	return middle + shift
}

// doubt returns the standard error of the mean of work, which has the given variance.
func (s *Series) doubt(variance float64) float64 {
	if variance == 0 {
		return 0
	}
	return math.Sqrt(variance / s.effective())
}

// Quantile returns a quantile, interpolated between draws, and its Monte Carlo error.
func (s *Series) Quantile(level float64) (quantile, doubt float64) {
	quantile = interpolate(s.sorted, level)
	// The share of the posterior below it is about beta distributed.
	ess := s.effectiveBelow(quantile)
	centre := (ess*level + 1) / (ess + 2)
	spread := math.Sqrt(centre * (1 - centre) / (ess + 3))
	return quantile, (interpolate(s.sorted, centre+spread) - interpolate(s.sorted, centre-spread)) / 2
}

// Draw returns the least draw at or below which a share of them lie.
func (s *Series) Draw(share float64) float64 {
	return s.sorted[max(int(math.Ceil(share*float64(len(s.sorted))))-1, 0)]
}

// MAD returns the median distance of the draws from their median.
func (s *Series) MAD() float64 { return interpolate(s.fold().distances, 0.5) }

func interpolate(sorted []float64, level float64) float64 {
	whole, fraction := math.Modf(min(max(level, 0), 1) * float64(len(sorted)-1))
	i := int(whole)
	if fraction == 0 || sorted[i] == sorted[i+1] {
		return sorted[i]
	}
	return sorted[i] + fraction*(sorted[i+1]-sorted[i])
}

// folding is the draws in order of their distance from the median.
type folding struct {
	done      bool
	distances []float64
	order     []uint32
}

// fold merges the draws below the median with those above it.
func (s *Series) fold() *folding {
	f := &s.folding
	if f.done {
		return f
	}
	f.done, f.distances, f.order = true, f.distances[:0], f.order[:0]
	median := interpolate(s.sorted, 0.5)
	for above, below := len(s.sorted)/2, len(s.sorted)/2-1; below >= 0 || above < len(s.sorted); {
		next := above
		if above == len(s.sorted) || below >= 0 && median-s.sorted[below] < s.sorted[above]-median {
			next = below
			below--
		} else {
			above++
		}
		f.distances, f.order = append(f.distances, math.Abs(s.sorted[next]-median)), append(f.order, s.order[next])
	}
	return f
}

// TailIndex estimates k, where the chance of lying further than r from the median
// falls like r^(-1/k), from the furthest share of the draws. A mean exists if k < 1, and
// a variance if k < 1/2. Light tails give a small positive number, and too few draws give 0.
func (s *Series) TailIndex(share float64) float64 {
	const fewest = 40
	distances := s.fold().distances
	hill := func(count int) (index float64) {
		tail := distances[len(distances)-count-1:]
		if tail[0] == 0 {
			return 0
		}
		for _, distance := range tail[1:] {
			index += math.Log(distance / tail[0])
		}
		return index / float64(count)
	}
	count := max(int(share*float64(len(distances))), fewest)
	if 8*count > len(distances) {
		return 0
	}
	// A small, far mode looks like a heavy tail, but not among its own draws. Those
	// are few and often repeated, so their estimate is given room.
	return min(hill(count), 4*hill(count/4))
}
