// Package mcmc has Markov chain kernels for a density that is known up to a
// constant: [NUTS], adaptive [Metropolis], [PCN], [RTO] and [Lattice].
//
// A kernel tunes itself during its first Warmup steps, and leaves the density
// invariant from then on. Its exported fields are its whole state: a kernel made
// with the same arguments and given those fields continues with the same bits.
// Steps after the warm-up do not allocate.
package mcmc

import (
	"math"
	"math/rand/v2"
)

// A Target is a density on vectors.
type Target interface {
	// LogDensity returns the log of the density at z, up to a constant, and -Inf
	// outside its support. If grad is not nil, it is set to the gradient.
	LogDensity(z, grad []float64) float64
}

// TargetFunc makes a function a [Target].
type TargetFunc func(z, grad []float64) float64

// LogDensity calls f.
func (f TargetFunc) LogDensity(z, grad []float64) float64 { return f(z, grad) }

// A Kernel makes the transitions of one chain.
type Kernel interface {
	// Step moves z in place, given the finite log-density there.
	Step(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition
}

// A Transition describes one step.
type Transition struct {
	// LogDensity is at the new point.
	LogDensity float64
	// Acceptance is the mean probability of accepting the step's proposals.
	Acceptance float64
	// Depth counts the doublings of a NUTS trajectory. It is Saturated if it met
	// the limit before it turned, and Divergent if its energy ran away.
	Depth                int
	Saturated, Divergent bool
}

// Acceptance returns the Metropolis probability for a log-ratio; 0 for NaN.
func Acceptance(logRatio float64) float64 {
	switch {
	case logRatio >= 0 && logRatio < math.Inf(1):
		return 1
	case logRatio < 0:
		return math.Exp(logRatio)
	}
	return 0
}

// settle accepts a proposal into z or rejects it. The correction is the log of
// the reverse move's density over the forward one's.
func settle(t Target, z, proposal []float64, logDensity, correction float64, rng *rand.Rand) Transition {
	proposed := t.LogDensity(proposal, nil)
	step := Transition{LogDensity: logDensity, Acceptance: Acceptance(proposed - logDensity + correction)}
	if rng.Float64() < step.Acceptance {
		copy(z, proposal)
		step.LogDensity = proposed
	}
	return step
}

// Normals fills z with standard normal draws.
func Normals(z []float64, rng *rand.Rand) {
	for i := range z {
		z[i] = rng.NormFloat64()
	}
}
