package sample

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/mcmc"
	"github.com/bip/bip/pkg/solver/smc"
)

const (
	// mostWalked is the most coordinates that particles move in without gradients, where they have them.
	mostWalked = 6
	// stepEffort is about how many numbers of x a block's step evaluates.
	stepEffort = 20_000
	// batch is how many calls of an external model are asked for at once.
	batch = 64
)

func checkSMC(j *model.Joint, c *chart) error {
	for _, u := range c.unknowns {
		if !u.Prior.Proper {
			return u.Place.Errorf("smc starts from the prior, and %s has none and an endless range", u.Name).Fix("give it a prior or two finite ends, or use nuts")
		}
	}
	if !slides(j, c) && c.reals > mostDense {
		return fmt.Errorf("without gradients smc learns a covariance of at most %d unknowns, and there are %d; use pcn", mostDense, c.reals)
	}
	return nil
}

// slides reports whether particles may move by NUTS.
func slides(j *model.Joint, c *chart) bool {
	return c.reals > mostWalked && j.ExactGradients() && len(c.rough) == 0
}

// A Block is a population of particles, tempered from the prior to the posterior.
// Blocks are independent; [Evidence] pools them. It is for one goroutine.
type Block struct {
	*Sampler
	particles  int
	tempering  *tempering
	source     *rand.PCG
	rng        *rand.Rand
	population *smc.Population
}

type blockState struct {
	Version     int
	Evaluations int64
	Inexact     bool
	Random      []byte
	Population  *smc.Population
}

// Block returns a block that has yet to be drawn. The method must be [SMC].
func (s *Sampler) Block(seed uint64, index, particles int) *Block {
	b := &Block{Sampler: s, particles: max(particles, smc.MinParticles), source: newSource(seed, index)}
	b.rng = rand.New(b.source)
	b.reset()
	return b
}

func (b *Block) reset() {
	s := b.chart.space(b.joint)
	b.tempering = &tempering{Space: s, draw: make([]float64, b.joint.Dim)}
	options := smc.Options{Particles: b.particles, Reals: s.reals, Integers: s.integers, Gradients: slides(b.joint, b.chart)}
	if len(b.joint.Externals) > 0 {
		options.Batch = batch
	}
	b.population = smc.New(b.tempering, options)
}

// Step draws or moves some particles, and reports whether they have reached the
// posterior. After an error the block can go on only from a saved state.
func (b *Block) Step(ctx context.Context) (done bool, err error) {
	s := b.tempering.Space
	s.ctx = ctx
	limit := s.evaluations + 1
	if len(b.joint.Externals) == 0 {
		limit += int64(stepEffort / (b.joint.Dim + 20))
	}
	for work := s.evaluations; !b.population.Done && max(work, s.evaluations) < limit && err == nil; work++ {
		err = b.population.Step(b.rng)
	}
	if failure := s.Err(); failure != nil {
		return false, failure
	}
	return b.population.Done, err
}

// Progress estimates the share of the work that is done.
func (b *Block) Progress() float64 { return 0.9 * math.Pow(b.population.Temperature, 0.25) }

// Evaluations counts those of the likelihood.
func (b *Block) Evaluations() int64 { return b.tempering.evaluations }

// LogEvidence estimates the log of the mean of the likelihood under the prior, on the support.
func (b *Block) LogEvidence() float64 { return b.population.LogEvidence }

// Draw returns a particle of a finished block, which is valid until the next call,
// and its log-likelihood plus log-prior. The particles have equal weights. Relatives are neighbours.
func (b *Block) Draw(i int) (x []float64, logDensity float64) {
	p := b.population
	logJacobian, _ := b.tempering.forward(p.Particle(i))
	return b.tempering.x, p.LogLikelihood[i] + p.LogPrior[i] - logJacobian
}

// Evidence pools the LogEvidence of equally large blocks. Its standard error comes from their spread.
func Evidence(logEvidences []float64) (logEvidence, stdError float64) {
	return smc.Evidence(logEvidences)
}

// MarshalBinary returns the block's whole state.
func (b *Block) MarshalBinary() ([]byte, error) {
	random, err := b.source.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return cbor.Marshal(blockState{stateVersion, b.Evaluations(), b.tempering.inexact, random, b.population})
}

// UnmarshalBinary restores the state of a block that was made with the same arguments.
func (b *Block) UnmarshalBinary(data []byte) error {
	b.reset()
	state := blockState{Population: b.population}
	if err := decoder.Unmarshal(data, &state); err != nil {
		return fmt.Errorf("unreadable state of a block of particles: %w", err)
	}
	if state.Version != stateVersion || len(b.population.Z) != len(b.population.LogPrior)*b.tempering.Dim() {
		return errOtherState
	}
	b.tempering.evaluations, b.tempering.inexact = state.Evaluations, state.Inexact
	return b.source.UnmarshalBinary(state.Random)
}

// tempering is a space as an [smc.Model].
type tempering struct {
	*Space
	// inexact says that the prior cannot be drawn from, as when the support is thin.
	inexact bool
	draw    []float64
}

func (t *tempering) Draw(z []float64, rng *rand.Rand) (exact bool, err error) {
	if !t.inexact {
		err := t.eval.DrawPrior(rng, t.draw)
		if t.inexact = err != nil; !t.inexact {
			mcmc.Normals(z[:t.reals], rng) // for the idle coordinates
			t.ToZ(z, t.draw)
			return true, nil
		}
	}
	return false, t.search(t.prior, 1, rng, z)
}

func (t *tempering) Prefetch(points [][]float64) {
	var xs [][]float64
	for _, z := range points {
		if numeric.Finite(t.density(t.prior, z, nil)) {
			xs = append(xs, slices.Clone(t.x))
		}
	}
	t.eval.Prefetch(t.joint.LogLikelihood, xs)
}

func (t *tempering) Terms(z []float64) (logPrior, logLikelihood float64) {
	if logPrior = t.density(t.prior, z, nil); !numeric.Finite(logPrior) {
		return logPrior, logPrior
	}
	t.evaluations++
	if logLikelihood = t.eval.Log(t.joint.LogLikelihood, t.x, nil); !numeric.Finite(logLikelihood) {
		logLikelihood = math.Inf(-1)
	}
	return logPrior, logLikelihood
}

func (t *tempering) Gradient(z, grad []float64, temperature float64) float64 {
	logJacobian, logPrior := t.forward(z)
	if !t.inside || !t.supported() || t.ctx.Err() != nil {
		return math.Inf(-1)
	}
	logDensity := logJacobian + logPrior + t.eval.Log(t.prior, t.x, t.adjoint)
	if t.evaluations++; temperature > 0 && numeric.Finite(logDensity) {
		logDensity += temperature * t.eval.Log(t.joint.LogLikelihood, t.x, t.spare)
		kernels.Axpy(temperature, t.spare, t.adjoint)
	}
	if !numeric.Finite(logDensity) {
		return math.Inf(-1)
	}
	t.backward(grad, true)
	return logDensity
}

func (t *tempering) Wall(_, normal []float64) bool { return t.breach(normal) > 0 }
