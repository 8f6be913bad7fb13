package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
)

// mostInformed is how many leading coordinates get steps of their own.
const mostInformed = 24

// PCN is preconditioned Crank-Nicolson, for coordinates whose prior is standard
// normal, with those that the data may inform first. Its proposals keep the prior,
// so more coordinates do not shorten its step. Among the leading coordinates the
// warm-up finds where the posterior lies and in which directions it is narrow:
// proposals are centred there, and shortened along those alone.
type PCN struct {
	Steps, Warmup int
	// Size is the share of fresh noise in a proposal, where Widths has 1.
	Size float64
	// Directions has one orthonormal row for each of Widths.
	Centre, Directions, Widths []float64
	Shape                      Ellipse

	from, proposal []float64
}

// PCNWarmup returns a warm-up that is long enough to learn the narrow directions.
func PCNWarmup(dim int) int { return MetropolisWarmup(min(dim, mostInformed)) }

// NewPCN returns a kernel.
func NewPCN(dim, warmup int) *PCN {
	return &PCN{Warmup: warmup, Size: 0.5, Shape: NewEllipse(min(dim, mostInformed)), from: make([]float64, dim), proposal: make([]float64, dim)}
}

// Step makes one transition. The target's density includes the prior's.
func (k *PCN) Step(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	size := min(1, k.Size)
	memory := math.Sqrt(1 - size*size)
	copy(k.from, z)
	floats.Sub(k.from[:len(k.Centre)], k.Centre)
	for i, from := range k.from {
		k.proposal[i] = memory*from + size*rng.NormFloat64()
	}
	n := len(k.Shape.Mean)
	for i, width := range k.Widths {
		direction, size := k.Directions[i*n:][:n], min(1, k.Size*width)
		along := math.Sqrt(1-size*size)*kernels.Dot(direction, k.from[:n]) + size*rng.NormFloat64()
		kernels.Axpy(along-kernels.Dot(direction, k.proposal[:n]), direction, k.proposal[:n])
	}
	correction := (kernels.Dot(k.proposal, k.proposal) - kernels.Dot(k.from, k.from)) / 2
	floats.Add(k.proposal[:len(k.Centre)], k.Centre)
	step := settle(t, z, k.proposal, logDensity, correction, rng)
	if k.Steps < k.Warmup {
		k.tune(z[:n], step.Acceptance)
	}
	return step
}

func (k *PCN) tune(leading []float64, acceptance float64) {
	n := len(leading)
	age := tuningAge(k.Steps, k.Warmup, n)
	k.Steps++
	k.Size = min(3, k.Size*math.Exp((acceptance-0.25)/math.Sqrt(age/4+1)))
	k.Shape.Add(leading, forgetting(age, n))
	if k.Steps%(10*n) != 0 || 10*k.Steps > 9*k.Warmup {
		return
	}
	covariance := mat.NewSymDense(n, mat.DenseCopyOf(mat.NewDense(n, n, k.Shape.Covariance).T()).RawMatrix().Data)
	variances, directions, err := kernels.Eigen(covariance)
	if err != nil {
		return
	}
	k.Centre, k.Directions, k.Widths = slices.Clone(k.Shape.Mean), nil, nil
	for i, variance := range variances {
		if variance > 0 && variance < 0.25 {
			k.Directions, k.Widths = append(k.Directions, mat.Col(nil, i, directions)...), append(k.Widths, math.Sqrt(variance))
		}
	}
}
