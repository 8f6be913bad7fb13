package sample

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/mcmc"
)

// mostRepeats limits how often a chain that is still climbing warms up again.
const mostRepeats = 6

// Options tell one chain from another.
type Options struct {
	Seed  uint64
	Index int
	// Start is a point of the study's unknowns. Without one, or where its density is zero, it is drawn.
	Start []float64
	// Acceptance is what NUTS aims at; 0 means 0.8. A higher one takes shorter steps, and diverges less.
	Acceptance float64
	// Brief asks for a short warm-up.
	Brief bool
	// Reversible runs the stages of each step forwards or backwards at random, so that a step can serve as a proposal.
	Reversible bool
}

// Stats describe a chain's draws so far.
type Stats struct {
	// Divergences counts the draws whose trajectory ran away, and Saturated those whose trajectory was cut short.
	Draws, Divergences, Saturated int
	// Acceptance is a mean over the draws, and StepSize that of NUTS, Metropolis or pCN.
	Acceptance, StepSize float64
}

// A Chain is a Markov chain whose draws follow the posterior. It keeps only the
// latest. It is for one goroutine.
type Chain struct {
	*Sampler
	options Options
	space   *Space
	field   fieldDrawer
	// mixture is set if the field is one, and has something to save.
	mixture *scaleMixture
	source  *rand.PCG
	rng     *rand.Rand
	// rounds has the length of each round of the warm-up. The links learn from all but the last.
	rounds []int
	stages []stage
	state  chainState
	// x is nil until it is asked for.
	x []float64
}

func newSource(seed uint64, index int) *rand.PCG {
	const golden = 0x9e3779b97f4a7c15 // spreads neighbouring numbers over the generator's state
	return rand.NewPCG((seed+1)*golden, (uint64(index)+1)*golden)
}

// Chain returns a chain that has yet to find its start. The method must not be [SMC].
func (s *Sampler) Chain(o Options) *Chain {
	c := &Chain{Sampler: s, options: o, source: newSource(o.Seed, o.Index)}
	c.rng = rand.New(c.source)
	c.reset()
	c.rounds = c.planRounds()
	c.stages = c.planStages()
	return c
}

func (c *Chain) reset() {
	c.space, c.state, c.x = c.chart.space(c.joint), chainState{Version: stateVersion}, nil
	if c.Sampler.field != nil {
		c.field = c.Sampler.field.drawer(c)
	}
}

// Warmup returns the number of steps before the first draw. A chain from a far start may take more.
func (c *Chain) Warmup() int {
	steps := 1
	for _, round := range c.rounds {
		steps += round
	}
	return steps
}

func (c *Chain) warming() bool { return c.state.Round < len(c.rounds) }

// Step makes one transition, and reports whether the warm-up was over, so that it
// gave a draw. After an error the chain can go on only from a saved state.
func (c *Chain) Step(ctx context.Context) (drawn bool, err error) {
	s, state := c.space, &c.state
	s.ctx, s.refusal, c.x = ctx, nil, nil
	defer func() { s.ctx = context.Background() }()
	if state.Z == nil {
		return false, c.begin()
	}
	drawn = !c.warming()
	turns := len(c.stages)
	if c.field != nil && c.chart.integrated == nil {
		turns++
	}
	backwards := c.options.Reversible && c.rng.IntN(2) == 0
	for i := 0; i < turns && err == nil; i++ {
		turn := i
		if backwards {
			turn = turns - 1 - i
		}
		if turn < len(c.stages) {
			c.move(turn, drawn)
		} else {
			err = c.drawField()
		}
	}
	if drawn && s.refusal != nil && err == nil {
		err = c.checkRefusal()
	}
	if drawn && c.chart.integrated != nil && err == nil {
		err = c.drawField()
	}
	if err != nil {
		return false, err
	}
	if drawn {
		state.Totals.Draws++
	} else {
		c.warm()
	}
	return drawn, s.Err()
}

// move runs one stage, and counts it in the totals if asked to.
func (c *Chain) move(turn int, counted bool) {
	stage, state := c.stages[turn], &c.state
	var acceptance float64
	var step mcmc.Transition
	for range stage.repeats {
		step = stage.kernel.Step(target{c.space}, state.Z, state.LogDensity, c.rng)
		state.LogDensity, acceptance = step.LogDensity, acceptance+step.Acceptance/float64(stage.repeats)
	}
	if c.x = nil; counted {
		state.Totals.add(step, acceptance, turn == 0)
	}
}

func (t *Stats) add(step mcmc.Transition, acceptance float64, main bool) {
	if main {
		t.Acceptance += acceptance
	}
	if step.Divergent {
		t.Divergences++
	}
	if step.Saturated {
		t.Saturated++
	}
}

// keepsOffAtoms reports whether the first round keeps off the point masses, to see where the unknowns
// lie otherwise. A start that is given then serves the second.
func (c *Chain) keepsOffAtoms() bool {
	return len(c.rounds) > 1 && slices.ContainsFunc(c.chart.unknowns, (*unknown).spiked)
}

// begin finds the start.
func (c *Chain) begin() error {
	if c.options.Start != nil && !c.keepsOffAtoms() && c.MoveTo(c.options.Start) == nil {
		return nil
	}
	s := c.space
	if c.scatter != c.chart {
		s = c.scatter.space(c.joint)
		s.ctx = c.space.ctx
		defer func() { c.space.evaluations += s.evaluations }()
	}
	z, x := make([]float64, s.Dim()), make([]float64, c.joint.Dim)
	if err := s.Start(c.rng, z); err != nil {
		return err
	}
	s.ToX(x, z)
	if err := c.MoveTo(x); err != nil || c.field == nil || c.chart.integrated != nil {
		return err
	}
	return c.drawField() // A field of zeros would drag its own spread down to nothing.
}

// MoveTo puts the chain at a point of the study's unknowns, and keeps its tuning.
// A field that is integrated out is drawn anew.
func (c *Chain) MoveTo(x []float64) error {
	s, z := c.space, slices.Clone(c.state.Z)
	if z == nil {
		z = make([]float64, s.Dim())
	}
	s.Carry(x)
	s.ToZ(z, x)
	logDensity := s.density(s.posterior, z, nil)
	if err := s.Err(); err != nil {
		return err
	} else if !numeric.Finite(logDensity) {
		return ErrNoStart
	}
	c.state.Z, c.state.LogDensity, c.x = z, logDensity, nil
	if c.chart.integrated != nil && !c.warming() {
		return c.drawField()
	}
	return nil
}

func (c *Chain) drawField() error {
	s := c.space
	s.forward(c.state.Z)
	if err := c.field.Draw(s.ctx, s.x, c.rng); err != nil {
		return err
	}
	if c.x = s.x; c.chart.integrated == nil {
		c.state.LogDensity = s.density(s.posterior, c.state.Z, nil)
	}
	return nil
}

// warm counts a step of the warm-up. The links watch the second half of a round, and learn at its end.
func (c *Chain) warm() {
	s, state := c.space, &c.state
	length, last := c.rounds[state.Round], state.Round == len(c.rounds)-1
	state.Steps++
	if !last && 2*state.Steps > length && state.Steps%max(1, length/64) == 0 {
		for _, l := range s.links {
			if l, ok := l.(learner); ok {
				l.observe(state.Z, c.rng)
			}
		}
	}
	if quarter := length / 4; state.Steps > 3*quarter && state.Steps <= 4*quarter {
		state.Climb += state.LogDensity / float64(quarter)
	} else if state.Steps > quarter && state.Steps <= 2*quarter {
		state.Climb -= state.LogDensity / float64(quarter)
	}
	if state.Steps < length {
		return
	}
	switch {
	case !last:
		state.Round++
		c.relearn()
		c.stages = c.planStages()
	case state.Climb > 1+math.Sqrt(float64(c.joint.Dim)) && state.Repeats < mostRepeats:
		state.Repeats++
		c.stages = c.planStages()
	default:
		state.Round++
	}
	state.Steps, state.Climb = 0, 0
}

// relearn has the links learn, and finds the chain's point in their new coordinates.
// If rounding loses it, they go back to what they knew.
func (c *Chain) relearn() {
	s, x := c.space, slices.Clone(c.X())
	before, _ := encodeAll(s.links)
	for _, l := range s.links {
		if l, ok := l.(learner); ok {
			l.learn()
		}
	}
	if c.options.Start != nil && c.state.Round == 1 && c.keepsOffAtoms() {
		x = c.options.Start
	}
	if c.MoveTo(x) != nil {
		s.relink()
		s.fail(decodeAll(before, s.links))
	}
}

// X returns the latest draw. It is valid until the next call of any other method.
func (c *Chain) X() []float64 {
	if c.x == nil {
		c.space.forward(c.state.Z)
		c.x = c.space.x
	}
	return c.x
}

// LogDensity returns the log-likelihood plus the log-prior at [Chain.X].
func (c *Chain) LogDensity() float64 {
	s := c.space
	if c.chart.integrated != nil {
		return s.eval.Log(c.Sampler.field.posterior, c.X(), nil)
	}
	logJacobian, _ := s.forward(c.state.Z)
	return c.state.LogDensity - logJacobian
}

// Evaluations counts those of the likelihood, from the first step on.
func (c *Chain) Evaluations() int64 { return c.space.evaluations }

// Stats describes the draws so far.
func (c *Chain) Stats() Stats {
	stats := c.state.Totals
	stats.Acceptance /= float64(max(1, stats.Draws))
	if len(c.stages) == 0 {
		stats.Acceptance = 1
		return stats
	}
	switch k := c.stages[0].inner().(type) {
	case *mcmc.NUTS:
		stats.StepSize = k.StepSize
	case *mcmc.Metropolis:
		stats.StepSize = k.Scale
	case *mcmc.PCN:
		stats.StepSize = k.Size
	}
	return stats
}
