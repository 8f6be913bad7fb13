package sample

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/model"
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
// Blocks are independent; [smc.Evidence] pools them. It is for one goroutine.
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
	b.tempering = &tempering{Space: s, base: s.prior, draw: s.eval.DrawPrior, likelihood: s.eval.LogLikelihood}
	b.population = smc.New(b.tempering, b.tempering.options(b.particles))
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
