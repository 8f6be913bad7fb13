package diagnose

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/fft"
)

// Convergence says whether chains agree, and how many independent draws they are worth.
type Convergence struct {
	// RHat is the greater of the rank-normalised split R-hats of the draws and of their
	// distances from the median. It is near 1 if the chains agree, +Inf if no
	// half of a chain moved, and NaN if the chains are too short to tell.
	RHat float64
	// BulkESS bears on the centre of the distribution, and TailESS on its 5% and 95% quantiles.
	BulkESS, TailESS float64
	// Stuck counts the chains that never moved.
	Stuck int
}

// shortest is the least length of a chain that can be split and still have a variance.
const shortest = 4

// Convergence diagnoses the chains.
func (s *Series) Convergence() Convergence {
	var c Convergence
	for chain := range s.chains {
		if draws := s.values[chain*s.length:][:s.length]; floats.Min(draws) == floats.Max(draws) {
			c.Stuck++
		}
	}
	if s.length < shortest {
		return Convergence{RHat: math.NaN(), BulkESS: s.effective(), TailESS: s.effective()}
	}
	if c.Stuck == s.chains {
		c.RHat = math.Inf(1)
		return c
	}
	s.score(s.sorted, s.order)
	c.BulkESS = s.effective()
	c.RHat = s.lagged.rhat()
	// Two values that are equally common all lie at one distance from the median.
	if f := s.fold(); f.distances[0] < f.distances[len(f.distances)-1] {
		s.score(f.distances, f.order)
		c.RHat = max(c.RHat, s.split().rhat())
	}
	c.TailESS = min(s.effectiveBelow(interpolate(s.sorted, 0.05)), s.effectiveBelow(interpolate(s.sorted, 0.95)))
	return c
}

// score fills work with the normal score of each draw's rank. Ties share their mean rank.
func (s *Series) score(sorted []float64, order []uint32) {
	n := len(sorted)
	if s.scores == nil {
		s.scores = make([]float64, 2*n-1)
		for i := range s.scores {
			s.scores[i] = math.Sqrt2 * math.Erfinv(2*(float64(i)/2+0.625)/(float64(n)+0.25)-1)
		}
	}
	for first, end := 0, 1; first < n; first, end = end, end+1 {
		for end < n && sorted[end] == sorted[first] {
			end++
		}
		for _, i := range order[first:end] {
			s.work[i] = s.scores[first+end-1]
		}
	}
}

// effectiveBelow returns the ESS of the event that a draw is at most x.
func (s *Series) effectiveBelow(x float64) float64 {
	count := sort.Search(len(s.sorted), func(i int) bool { return s.sorted[i] > x })
	if count == len(s.sorted) {
		return float64(len(s.sorted))
	}
	marked := s.order[:count]
	if 2*count > len(s.order) {
		marked = s.order[count:]
	}
	clear(s.work)
	for _, i := range marked {
		s.work[i] = 1
	}
	return s.effective()
}

// effective returns the ESS of the mean of work, by Geyer's initial monotone sequence.
func (s *Series) effective() float64 {
	if s.length < shortest {
		return float64(s.chains)
	}
	c := s.split()
	total := float64(len(c.halves) * c.length)
	if c.pooled == 0 {
		return total
	}
	var sum float64
	even, pair, least := 1.0, 1+c.correlation(1), math.Inf(1)
	for lag := 2; lag < c.length-2 && pair > 0; lag += 2 {
		least = min(least, pair)
		sum += least
		even = c.correlation(lag)
		pair = even + c.correlation(lag+1)
	}
	if pair < 0 {
		even = max(even, 0)
	}
	return total / max(2*sum-1+even, 1/math.Log10(total))
}

// covariances holds the halves of the chains, each less its own mean.
type covariances struct {
	halves [][]float64
	length int
	means  []float64
	// within is the mean variance of a half, and pooled counts their differences too.
	within, pooled float64

	// sums holds the sum of the lagged products at every lag, once transformed is set.
	transformed     bool
	sums            []float64
	plan            *fft.Real
	spectrum, power fft.Spectrum
}

// split centres each half of each chain in work.
func (s *Series) split() *covariances {
	c := &s.lagged
	c.length, c.halves, c.means, c.transformed = s.length/2, c.halves[:0], c.means[:0], false
	n, squares := float64(c.length), 0.0
	for chain := range s.chains {
		for _, first := range [2]int{chain * s.length, (chain+1)*s.length - c.length} {
			half := s.work[first:][:c.length]
			mean := floats.Sum(half) / n
			floats.AddConst(-mean, half)
			c.halves, c.means, squares = append(c.halves, half), append(c.means, mean), squares+kernels.Dot(half, half)
		}
	}
	c.within = squares / (n - 1) / float64(len(c.halves))
	c.pooled = c.within*(n-1)/n + stat.Variance(c.means, nil)
	return c
}

func (c *covariances) rhat() float64 { return math.Sqrt(c.pooled / c.within) }

// correlation returns the autocorrelation at a lag. Most chains need only a few
// lags, which cost less one by one than by a transform.
func (c *covariances) correlation(lag int) float64 {
	const mostDirect = 96
	var sum float64
	if lag <= mostDirect {
		for _, half := range c.halves {
			sum += kernels.Dot(half[lag:], half[:c.length-lag])
		}
	} else {
		sum = c.transform()[lag]
	}
	return 1 - (c.within-sum/float64(len(c.halves)*c.length))/c.pooled
}

func (c *covariances) transform() []float64 {
	if c.transformed {
		return c.sums
	}
	if c.transformed = true; c.plan == nil {
		c.sums = make([]float64, fft.GoodSize(2*c.length))
		c.plan = fft.NewReal(1, len(c.sums))
		c.spectrum, c.power = c.plan.NewSpectrum(1), c.plan.NewSpectrum(1)
	}
	clear(c.power.Re)
	clear(c.power.Im)
	for _, half := range c.halves {
		clear(c.sums[copy(c.sums, half):])
		c.plan.Forward(c.spectrum, c.sums)
		for k, re := range c.spectrum.Re {
			c.power.Re[k] += re*re + c.spectrum.Im[k]*c.spectrum.Im[k]
		}
	}
	c.plan.Inverse(c.sums, c.power)
	return c.sums
}
