package mcmc

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
)

// Integers is a run of whole numbers. Its ends may be infinite.
type Integers struct{ Low, High float64 }

// Propose returns another of the numbers, by a symmetric rule whose steps are
// spread evenly over all scales up to a million.
func (r Integers) Propose(from float64, rng *rand.Rand) float64 {
	count := r.High - r.Low + 1
	step := math.Floor(math.Pow(min(count, 1<<20), rng.Float64()))
	if rng.IntN(2) == 0 {
		step = -step
	}
	to := from + step
	switch {
	case to > r.High && count <= 1<<20:
		return to - count
	case to < r.Low && count <= 1<<20:
		return to + count
	}
	return to
}

// mostDragged limits the pairs of an integer and a real coordinate whose covariance is learned.
const mostDragged = 1 << 16

// Lattice updates the last coordinates, which are whole numbers, one at a time.
// Half of its proposals drag the real coordinates along their regression on the
// integer, which the warm-up learns, so that a count and a rate can move together.
type Lattice struct {
	Steps, Warmup int
	// Covariance has, for each integer, a row of its covariance with every coordinate.
	Mean, Covariance []float64

	ranges   []Integers
	proposal []float64
}

// NewLattice returns a kernel for dim coordinates, of which the last have these ranges.
func NewLattice(dim, warmup int, ranges []Integers) *Lattice {
	k := &Lattice{Warmup: warmup, ranges: ranges, proposal: make([]float64, dim)}
	if dim*len(ranges) <= mostDragged {
		k.Mean, k.Covariance = make([]float64, dim), make([]float64, dim*len(ranges))
	}
	return k
}

// Step makes one sweep, in a random direction so that it is reversible.
func (k *Lattice) Step(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	n, reals := len(z), len(z)-len(k.ranges)
	var accepted, tried float64
	backwards := rng.IntN(2) == 0
	for i := range k.ranges {
		if backwards {
			i = len(k.ranges) - 1 - i
		}
		r, at := k.ranges[i], reals+i
		// A random count of tries keeps a fair coin from alternating for ever.
		for range rng.IntN(2) + int(min(8, math.Log2(r.High-r.Low+1))) {
			copy(k.proposal, z)
			k.proposal[at] = r.Propose(z[at], rng)
			if k.Covariance != nil && k.Covariance[i*n+at] > 0 && rng.IntN(2) == 0 {
				kernels.Axpy((k.proposal[at]-z[at])/k.Covariance[i*n+at], k.Covariance[i*n:][:reals], k.proposal[:reals])
			}
			step := settle(t, z, k.proposal, logDensity, 0, rng)
			logDensity, accepted, tried = step.LogDensity, accepted+step.Acceptance, tried+1
		}
	}
	if k.Steps < k.Warmup && k.Covariance != nil {
		share := 4 / float64(k.Steps+4)
		k.Steps++
		offset := floats.SubTo(k.proposal, z, k.Mean)
		kernels.Axpy(share, offset, k.Mean)
		for i := range k.ranges {
			kernels.Axpy(share*offset[reals+i], offset, k.Covariance[i*n:][:n])
		}
		floats.Scale(1-share, k.Covariance)
	}
	return Transition{LogDensity: logDensity, Acceptance: accepted / max(1, tried)}
}
