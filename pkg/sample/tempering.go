package sample

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/mcmc"
	"github.com/bip/bip/pkg/solver/smc"
)

// tempering is a space as an [smc.Model].
type tempering struct {
	*Space
	// Particles start from base, which is one of the chart's sums, and which draw draws from.
	base *model.Expr
	draw func(rng *rand.Rand, x []float64) error
	// likelihood is the log of what is raised to a power. It sets grad, unless that is nil.
	likelihood func(x, grad []float64) float64
	// inexact says that draw has failed, as when the support is thin.
	inexact bool
}

func (t *tempering) options(particles int) smc.Options {
	options := smc.Options{Particles: particles, Reals: t.reals, Integers: t.integers, Gradients: slides(t.joint, t.chart)}
	if len(t.joint.Externals) > 0 {
		options.Batch = batch
	}
	return options
}

func (t *tempering) Draw(z []float64, rng *rand.Rand) (exact bool, err error) {
	if !t.inexact {
		err := t.draw(rng, t.spare)
		if t.inexact = err != nil; !t.inexact {
			mcmc.Normals(z[:t.reals], rng) // for the idle coordinates
			t.ToZ(z, t.spare)
			return true, nil
		}
	}
	return false, t.search(t.base, 1, rng, z)
}

func (t *tempering) Prefetch(points [][]float64) {
	var xs [][]float64
	for _, z := range points {
		if numeric.Finite(t.density(t.base, z, nil)) {
			xs = append(xs, slices.Clone(t.x))
		}
	}
	t.eval.Prefetch(t.joint.LogLikelihood, xs)
}

func (t *tempering) Terms(z []float64) (logPrior, logLikelihood float64) {
	if logPrior = t.density(t.base, z, nil); !numeric.Finite(logPrior) {
		return logPrior, logPrior
	}
	t.evaluations++
	if logLikelihood = t.likelihood(t.x, nil); !numeric.Finite(logLikelihood) {
		logLikelihood = math.Inf(-1)
	}
	return logPrior, logLikelihood
}

func (t *tempering) Gradient(z, grad []float64, temperature float64) float64 {
	logJacobian, logPrior := t.forward(z)
	if !t.inside || !t.supported() || t.ctx.Err() != nil {
		return math.Inf(-1)
	}
	logDensity := logJacobian + logPrior + t.eval.Log(t.base, t.x, t.adjoint)
	if t.evaluations++; temperature > 0 && numeric.Finite(logDensity) {
		logDensity += temperature * t.likelihood(t.x, t.spare)
		kernels.Axpy(temperature, t.spare, t.adjoint)
	}
	if !numeric.Finite(logDensity) {
		return math.Inf(-1)
	}
	t.backward(grad, true)
	return logDensity
}

func (t *tempering) Wall(_, normal []float64) bool { return t.breach(normal) > 0 }
