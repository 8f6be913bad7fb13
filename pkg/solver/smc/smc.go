// Package smc carries a population of particles from a prior to a posterior by
// tempering the likelihood, which also gives the evidence. It finds separate modes
// and weighs them, as a single chain cannot.
//
// Populations are independent, so they can run apart and be pooled by [Evidence].
package smc

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bip/bip/pkg/solver/mcmc"
)

const (
	// MinParticles is the smallest population.
	MinParticles = 8
	// kept is the effective share of the particles that a rise in temperature leaves.
	kept = 0.6
	// mostTries limits the draws from the prior, for each particle.
	mostTries = 1000
	// settlingRounds is how often particles are mixed under the prior if they were not drawn from it.
	settlingRounds = 6
)

// ErrImpossible is the error of a prior whose draws nearly all make the data impossible.
var ErrImpossible = errors.New("the data are impossible at nearly every draw from the prior; narrow the prior to where they can arise, or use another method")

// A Prefetcher is a [Model] that gains from knowing a batch of points before it is asked for their Terms.
type Prefetcher interface{ Prefetch(points [][]float64) }

// A Model is a proper prior and a likelihood. If it is also [mcmc.Walled], trajectories bounce.
type Model interface {
	// Draw sets z to a draw from the prior or, if exact is false, to some point of its support.
	Draw(z []float64, rng *rand.Rand) (exact bool, err error)
	// Terms returns the log-prior, up to a constant, and the log-likelihood. Either may be -Inf.
	Terms(z []float64) (logPrior, logLikelihood float64)
	// Gradient returns log-prior + temperature × log-likelihood, and sets its gradient.
	Gradient(z, grad []float64, temperature float64) float64
}

// Options describe a population.
type Options struct {
	Particles int
	// A particle is so many Reals and then the Integers.
	Reals    int
	Integers []mcmc.Integers
	// Gradients allows moves by NUTS, which can pay beyond a few dimensions.
	Gradients bool
	// Batch is how many particles a step draws or moves, if more than one.
	Batch int
}

// options keeps the options out of a population's exported fields.
type options = Options

// A Population is equally weighted particles. Its exported fields are its whole state.
type Population struct {
	// Z has the particles end to end. The copies of one ancestor are neighbours.
	Z, LogPrior, LogLikelihood []float64
	// LogEvidence is of the likelihood to the power Temperature.
	Temperature, LogEvidence float64
	// Tries counts the draws from the prior, and Unsettled the rounds of moves that they still need.
	Tries, Unsettled int
	Done             bool
	Moves            Moves

	model Model
	options
	mover
}

// New returns a population that is yet to be drawn.
func New(m Model, o Options) *Population {
	p := &Population{model: m, options: o}
	p.prepareMoves()
	return p
}

// Particle returns the coordinates of one particle.
func (p *Population) Particle(i int) []float64 {
	return p.Z[i*p.dim():][:p.dim()]
}

func (p *Population) dim() int { return p.Reals + len(p.Integers) }

// Step draws or moves a batch of particles.
func (p *Population) Step(rng *rand.Rand) error {
	switch {
	case p.Done:
	case len(p.LogPrior) < p.Particles:
		return p.draw(rng)
	case !p.move(rng):
	case p.Temperature == 1:
		p.Done = true
	case p.Unsettled > 1:
		p.Unsettled--
		p.beginMoves()
	default:
		return p.heat(rng)
	}
	return nil
}

func (p *Population) prefetch(points [][]float64) {
	if m, ok := p.model.(Prefetcher); ok && len(points) > 1 {
		m.Prefetch(points)
	}
}

// draw adds particles, but for exact draws that the data rule out.
func (p *Population) draw(rng *rand.Rand) error {
	points := p.proposals[:min(len(p.proposals), p.Particles-len(p.LogPrior))]
	for _, z := range points {
		if exact, err := p.model.Draw(z, rng); err != nil {
			return err
		} else if !exact {
			p.Unsettled = settlingRounds
		}
	}
	p.prefetch(points)
	for _, z := range points {
		p.Tries++
		if logPrior, logLikelihood := p.model.Terms(z); logPrior > math.Inf(-1) && (logLikelihood > math.Inf(-1) || p.Unsettled > 0) {
			p.Z, p.LogPrior, p.LogLikelihood = append(p.Z, z...), append(p.LogPrior, logPrior), append(p.LogLikelihood, logLikelihood)
		} else if p.Tries > mostTries*(len(p.LogPrior)+10) {
			return ErrImpossible
		}
	}
	switch {
	case len(p.LogPrior) < p.Particles:
	case p.Unsettled > 0:
		p.beginMoves()
	default:
		p.LogEvidence = math.Log(float64(p.Particles-1) / float64(p.Tries-1)) // unbiased, for draws until so many succeed
		return p.heat(rng)
	}
	return nil
}

// heat raises the temperature as far as keeps enough of the particles, and resamples them.
func (p *Population) heat(rng *rand.Rand) error {
	weights, top := make([]float64, p.Particles), floats.Max(p.LogLikelihood)
	if math.IsInf(top, -1) {
		return ErrImpossible
	}
	effective := func(rise float64) float64 {
		for i, logLikelihood := range p.LogLikelihood {
			weights[i] = math.Exp(rise * (logLikelihood - top))
		}
		sum := floats.Sum(weights)
		return sum * sum / floats.Dot(weights, weights)
	}
	// The rise may be of any magnitude, so its logarithm is bisected.
	low, high := 1e-307, 1-p.Temperature
	wanted, rise := kept*effective(low), high
	if effective(high) < wanted {
		for range 24 {
			if rise = math.Sqrt(low) * math.Sqrt(high); effective(rise) < wanted {
				high = rise
			} else {
				low = rise
			}
		}
	}
	p.LogEvidence += rise*top + math.Log(stat.Mean(weights, nil))
	if p.Temperature += rise; p.Temperature > 1-1e-12 {
		p.Temperature = 1
	}
	p.resample(weights, rng)
	p.beginMoves()
	return nil
}

// resample replaces the particles by systematic sampling, which keeps their order.
func (p *Population) resample(weights []float64, rng *rand.Rand) {
	z, logPrior, logLikelihood := slices.Clone(p.Z), slices.Clone(p.LogPrior), slices.Clone(p.LogLikelihood)
	floats.CumSum(weights, weights)
	total, offset, ancestor := weights[p.Particles-1], 1-rng.Float64(), 0
	for i := range p.Particles {
		for weights[ancestor] < (float64(i)+offset)/float64(p.Particles)*total {
			ancestor++
		}
		copy(p.Particle(i), z[ancestor*p.dim():])
		p.LogPrior[i], p.LogLikelihood[i] = logPrior[ancestor], logLikelihood[ancestor]
	}
}

// Evidence pools the LogEvidence of equally large populations. Its standard error
// comes from their spread, so it is NaN for one.
func Evidence(logEvidences []float64) (logEvidence, stdError float64) {
	top, n := floats.Max(logEvidences), float64(len(logEvidences))
	evidences := make([]float64, len(logEvidences))
	for i, logEvidence := range logEvidences {
		evidences[i] = math.Exp(logEvidence - top)
	}
	mean, sd := stat.MeanStdDev(evidences, nil)
	return top + math.Log(mean), sd / mean / math.Sqrt(n)
}
