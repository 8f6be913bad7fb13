package sample

import (
	"cmp"
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/model"
)

// A Rare is an event that draws of a posterior seldom or never meet.
type Rare struct {
	// Event has margins, none of them an equality. Evaluator computes it, at the same unknowns as the posterior's.
	Event     model.Support
	Evaluator *model.Evaluator
	// Draw sets x to a draw of the posterior.
	Draw func(rng *rand.Rand, x []float64) error
	// Least is the log of a probability too small to be worth finding, and Budget limits the evaluations of a block.
	Least  float64
	Budget int64
}

// The penalty is so steep that at full strength it is the event's indicator, even on its border.
const steepness, border = 1e100, 1e-50

// penalty is 0 within the event, and falls with the margins outside it.
func (r *Rare) penalty(x, grad []float64) float64 {
	if clear(grad); floats.Min(r.Evaluator.Value(r.Event.Event, x)) > 0 {
		return 0
	}
	excess := border
	for _, m := range r.Event.Margins {
		margins := r.Evaluator.Value(m.G, x)
		if i := floats.MaxIdx(margins); margins[i] > excess {
			if excess = margins[i]; grad != nil {
				weights := make([]float64, len(margins))
				weights[i] = -steepness
				r.Evaluator.Pull(m.G, x, weights, grad)
			}
		}
	}
	return -steepness * excess
}

// LogProbability drives one block of particles from the posterior into an event, by a penalty
// that grows. [smc.Evidence] pools such blocks. If it stops short, it returns an upper bound.
// The space must have a coordinate for every unknown.
func (s *Space) LogProbability(ctx context.Context, r *Rare, seed uint64, block int) (log float64, reached bool, err error) {
	const particles = 300
	s.ctx = ctx
	p := (&tempering{Space: s, base: s.posterior, draw: r.Draw, likelihood: r.penalty}).populate(particles)
	rng, limit := rand.New(newSource(seed, -1-block)), s.evaluations+r.Budget
	for p.Temperature < 1 && p.LogEvidence > r.Least && s.evaluations < limit && err == nil {
		err = cmp.Or(p.Step(rng), s.Err())
	}
	return p.LogEvidence, p.Temperature == 1 && p.LogEvidence > r.Least, err
}

// Evaluations counts those of the likelihood.
func (s *Space) Evaluations() int64 { return s.evaluations }
