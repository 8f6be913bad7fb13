package mcmc

import (
	"math"
	"math/rand/v2"
)

// scoutingSweeps is how often the warm-up first moves each coordinate alone, to find its scale.
const scoutingSweeps = 40

// Metropolis is adaptive Metropolis: a random walk with the covariance that the
// warm-up found, mixed with independent draws from a Student distribution of that
// shape as far as those are accepted.
type Metropolis struct {
	Steps, Warmup int
	Shape         Ellipse
	// Scale multiplies the walk's steps.
	Scale float64
	// Leaps is the share of the proposals that are independent. It is set from the
	// acceptance that the Tried ones of the warm-up have Gained.
	Leaps, Tried, Gained float64

	proposal []float64
}

// MetropolisWarmup returns a warm-up that is long enough to learn a covariance.
func MetropolisWarmup(dim int) int { return 1000 + 200*dim + min(40*dim*dim, 4000*dim) }

// NewMetropolis returns a kernel.
func NewMetropolis(dim, warmup int) *Metropolis {
	return &Metropolis{Warmup: warmup, Shape: NewEllipse(dim), Scale: 2.38 / math.Sqrt(float64(dim)), proposal: make([]float64, dim)}
}

// Step makes one transition.
func (k *Metropolis) Step(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	switch {
	case k.Steps < min(scoutingSweeps*len(z), k.Warmup/2):
		return k.scout(t, z, logDensity, rng)
	case k.Steps < k.Warmup:
		return k.tune(t, z, logDensity, rng)
	case rng.Float64() < k.Leaps:
		return k.leap(t, z, logDensity, rng)
	}
	return k.walk(t, z, logDensity, rng)
}

func (k *Metropolis) walk(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	k.Shape.Walk(k.proposal, z, k.Scale, rng)
	return settle(t, z, k.proposal, logDensity, 0, rng)
}

func (k *Metropolis) leap(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	return settle(t, z, k.proposal, logDensity, k.Shape.Leap(k.proposal, z, 1, rng), rng)
}

// scout moves one coordinate, and grows or shrinks its scale, by less as the sweeps go on.
func (k *Metropolis) scout(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	i := k.Steps % len(z)
	diagonal := i*len(z) + i
	k.Steps++
	copy(k.proposal, z)
	k.proposal[i] += 2 * k.Shape.Root[diagonal] * rng.NormFloat64()
	step := settle(t, z, k.proposal, logDensity, 0, rng)
	boldness := 3 * (1 - float64(k.Steps)/float64((scoutingSweeps+8)*len(z)))
	k.Shape.Root[diagonal] *= math.Exp2(boldness * (2*step.Acceptance - 1))
	k.Shape.Covariance[diagonal], k.Shape.Mean[i] = k.Shape.Root[diagonal]*k.Shape.Root[diagonal], z[i]
	return step
}

func (k *Metropolis) tune(t Target, z []float64, logDensity float64, rng *rand.Rand) (step Transition) {
	n := len(z)
	age := tuningAge(k.Steps, k.Warmup, n)
	k.Steps++
	if 4*k.Steps > 3*k.Warmup && k.Steps%4 == 0 {
		step = k.leap(t, z, logDensity, rng)
		k.Tried++
		k.Gained += step.Acceptance
		k.Leaps = min(0.8, 2*k.Gained/k.Tried)
	} else {
		step = k.walk(t, z, logDensity, rng)
		k.Scale *= math.Exp((step.Acceptance - 0.234 - 0.2/float64(n)) / math.Sqrt(age/4+1))
	}
	stride := 1 + n/8 // Nearer draws are much alike.
	if k.Steps%stride == 0 {
		k.Shape.Add(z, float64(stride)*forgetting(age, n))
	}
	if k.Steps%(stride*n) == 0 {
		k.Shape.Factor()
	}
	return step
}

// tuningAge is how many steps a kernel's tuning remembers. It stays low for the first
// third of the warm-up, so that the way in from a poor start is forgotten entirely.
func tuningAge(steps, warmup, dim int) float64 {
	return float64(min(steps, 30*dim*dim, warmup/3) + max(0, steps-warmup/3))
}

// forgetting is a new draw's share of running moments.
func forgetting(age float64, dim int) float64 { return 4 / (age + 40*float64(dim)) }
