package sample

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/smc"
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

// excess is 0 within the event, and outside it the greatest margin, whose gradient it sets unless grad is nil.
func (r *Rare) excess(x, grad []float64) float64 {
	if clear(grad); floats.Min(r.Evaluator.Value(r.Event.Event, x)) > 0 {
		return 0
	}
	excess := math.SmallestNonzeroFloat64 // on the border of a strict inequality
	for _, m := range r.Event.Margins {
		margins := r.Evaluator.Value(m.G, x)
		if i := floats.MaxIdx(margins); margins[i] > excess {
			if excess = margins[i]; grad != nil {
				weights := make([]float64, len(margins))
				weights[i] = 1
				r.Evaluator.Pull(m.G, x, weights, grad)
			}
		} else if math.IsNaN(margins[i]) {
			return math.Inf(1)
		}
	}
	return excess
}

// A subset is the posterior where the excess of an event is at most a level, as an [smc.Model].
type subset struct {
	tempering
	event *Rare
	level float64
}

func (s *subset) indicator(x, grad []float64) float64 {
	if clear(grad); s.event.excess(x, nil) > s.level {
		return math.Inf(-1)
	}
	return 0
}

func (s *subset) Wall(z, normal []float64) bool {
	if s.tempering.Wall(z, normal) {
		return true
	}
	if !s.inside || s.event.excess(s.x, s.adjoint) <= s.level {
		return false
	}
	s.backward(normal, false)
	length := kernels.Dot(normal, normal)
	return length > 0 && numeric.Finite(length)
}

// lower moves the level to keep about a third of some points, and returns those. There are none if all lie at the level.
func (s *subset) lower(points [][]float64) (kept [][]float64) {
	excesses := make([]float64, len(points))
	for i, x := range points {
		excesses[i] = s.event.excess(x, nil)
	}
	sorted := slices.Sorted(slices.Values(excesses))
	// A level just below the first point that is left out makes the share that is kept unbiased.
	if s.level = sorted[len(sorted)/3]; s.level > sorted[0] {
		s.level = math.Nextafter(s.level, 0)
	} else if s.level > 0 && s.level == sorted[len(sorted)-1] {
		return nil
	}
	for i, x := range points {
		if excesses[i] <= s.level {
			kept = append(kept, x)
		}
	}
	return kept
}

// LogProbability drives one block of particles from the posterior into an event by subset simulation: through
// nested sets, each of which holds about a third of the last. A penalty that grew instead would leave the particles
// behind in a heavy tail. [smc.Evidence] pools such blocks. If it stops short, it returns an upper bound.
// The space must have a coordinate for every unknown.
func (s *Space) LogProbability(ctx context.Context, r *Rare, seed uint64, block int) (log float64, reached bool, err error) {
	const particles, firstSweeps = 300, 8
	s.ctx = ctx
	rng, limit := rand.New(newSource(seed, -1-block)), s.evaluations+r.Budget
	points := make([][]float64, particles)
	for i := range points {
		points[i] = make([]float64, s.joint.Dim)
		if err := r.Draw(rng, points[i]); err != nil {
			return 0, false, err
		}
	}
	set := &subset{tempering: tempering{Space: s, base: s.posterior}, event: r}
	var sizes [2]float64
	sweeps, slid := firstSweeps, false
	for set.likelihood = set.indicator; ; {
		kept, next := set.lower(points), 0
		if kept == nil {
			return log, false, nil
		}
		if log += math.Log(float64(len(kept)) / particles); set.level == 0 || log <= r.Least {
			return log, log > r.Least, nil
		}
		set.draw = func(_ *rand.Rand, x []float64) error {
			copy(x, kept[next%particles*len(kept)/particles])
			next++
			return nil
		}
		p := smc.New(set, set.options(particles))
		if sizes[0] > 0 && !p.Moves.Sliding {
			p.Moves.Sizes = sizes
		}
		// The sweeps are counted out beforehand. To stop once the particles had mixed would be to stop
		// just as the outliers have come in, and those are the ones that the next level needs.
		mixed := false
		for p.Moves.Sweep < sweeps {
			if err := cmp.Or(p.Step(rng), s.Err()); err != nil || s.evaluations > limit {
				return log, false, err
			}
			mixed, p.Done = mixed || p.Done, false
			if p.Moves.Sliding && !slid { // The count has grown for leaps that failed, and NUTS costs far more.
				sweeps, slid = min(sweeps, firstSweeps), true
			}
		}
		if mixed {
			sweeps = max(sweeps-1, 2)
		} else {
			sweeps += 1 + sweeps/2
		}
		for i := range points {
			points[i] = make([]float64, s.joint.Dim)
			s.ToX(points[i], p.Particle(i))
		}
		sizes = p.Moves.Sizes
	}
}

// Evaluations counts those of the likelihood.
func (s *Space) Evaluations() int64 { return s.evaluations }
