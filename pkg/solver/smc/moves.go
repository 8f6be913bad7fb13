package smc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/bip/bip/pkg/solver/mcmc"
)

// Moves is the state of the sweeps that mix the particles at one temperature.
//
// Even sweeps leap within an ellipse while that fits, and from then on use NUTS if they can.
// Odd ones add the difference of two other particles, which has the right size
// within a mode and can jump between modes. Each half of the population moves with
// what the other half knows, so that no proposal is fitted to its own particle.
type Moves struct {
	// Next is the particle to move, in the sweep with this number.
	Sweep, Next int
	// Z and LogLikelihood are as before the first sweep. Memory is how much of them is left.
	Z, LogLikelihood []float64
	Memory           float64
	Sliding          bool
	Shapes           [2]mcmc.Ellipse
	Metrics          [2]mcmc.Metric
	// Sizes are the steps of the even and the odd sweeps. Accepted sums this sweep's acceptances.
	Sizes    [2]float64
	Accepted float64
}

const (
	// slideDepth keeps trajectories short, for a population has other ways to cross long distances.
	slideDepth = 5
	// Leaps that must be shorter than shortestLeap to be accepted mix more slowly than NUTS.
	shortestLeap = 0.6
)

// kind is 1 for a sweep that adds differences. Those gain least where leaps forget the start altogether.
func (m *Moves) kind() int {
	if !m.Sliding && m.Sizes[0] == 1 && m.Sweep%4 == 1 {
		return 0
	}
	return m.Sweep % 2
}

type mover struct {
	proposals   [][]float64
	corrections []float64
	nuts        *mcmc.NUTS
	reals       *mcmc.Part
	lattice     *mcmc.Lattice
}

func (p *Population) prepareMoves() {
	dim := p.dim()
	p.corrections, p.lattice = make([]float64, max(1, p.Batch)), mcmc.NewLattice(dim, 0, p.Integers)
	for range p.corrections {
		p.proposals = append(p.proposals, make([]float64, dim))
	}
	p.Moves.Sizes = [2]float64{1, 1.7 / math.Sqrt(float64(dim))}
	if p.Gradients {
		p.nuts, p.reals = mcmc.NewNUTS(p.Reals, 0, 0), mcmc.NewPart(dim, mcmc.Range(0, p.Reals))
		p.reals.Kernel, p.nuts.Depth = p.nuts, slideDepth
		for side := range p.Moves.Metrics { // A saved state is decoded into these, so they must not share memory.
			p.Moves.Metrics[side].Scale = slices.Clone(p.nuts.Metric.Scale)
		}
	}
	if p.Gradients && p.Reals*p.Reals > p.Particles { // too few to fit an ellipse closely
		p.beginSliding()
	} else {
		p.Moves.Shapes = [2]mcmc.Ellipse{mcmc.NewEllipse(p.Reals), mcmc.NewEllipse(p.Reals)}
	}
}

func (p *Population) beginSliding() {
	p.Moves.Sliding, p.Moves.Sizes[0] = true, math.Pow(float64(p.dim()), -0.25)
}

// half returns the first particle of a half, and how many it has.
func (p *Population) half(side int) (first, count int) {
	return side * (p.Particles / 2), (p.Particles + side) / 2
}

// beginMoves fits the proposals to the particles.
func (p *Population) beginMoves() {
	m := &p.Moves
	if p.Gradients && !m.Sliding && m.Sizes[0] < shortestLeap {
		p.beginSliding()
	}
	m.Sweep, m.Memory, m.Z, m.LogLikelihood = 0, 1, slices.Clone(p.Z), slices.Clone(p.LogLikelihood)
	for side := range 2 {
		first, count := p.half(side)
		switch {
		case p.Reals == 0:
		case m.Sliding:
			var window mcmc.Window
			for i := first; i < first+count; i += 1 + count/200 {
				p.model.Gradient(p.Particle(i), p.proposals[0], p.Temperature)
				window.Add(p.Particle(i)[:p.Reals], p.proposals[0][:p.Reals])
			}
			m.Metrics[side] = window.Fit(m.Metrics[side])
		default:
			shape := &m.Shapes[side]
			for i := range count {
				shape.Add(p.Particle(first + i)[:p.Reals], 1/float64(i+1))
			}
			if count < 10*p.Reals { // Most correlations would be noise.
				for i := range p.Reals {
					shape.Covariance[i*p.Reals+i] *= 1 + float64(p.Reals)/float64(count)
				}
			}
			shape.Factor()
		}
	}
}

// tempered is the model at the population's temperature, as a [mcmc.Target].
type tempered struct{ *Population }

func (t tempered) LogDensity(z, grad []float64) float64 {
	if grad != nil {
		return t.model.Gradient(z, grad, t.Temperature)
	}
	return t.temper(t.model.Terms(z))
}

func (t tempered) Wall(z, normal []float64) bool {
	walls, ok := t.model.(mcmc.Walled)
	return ok && walls.Wall(z, normal)
}

func (p *Population) temper(logPrior, logLikelihood float64) float64 {
	if p.Temperature == 0 {
		return logPrior
	}
	return logPrior + p.Temperature*logLikelihood
}

// move moves the next particles, and reports whether all have now been mixed enough.
func (p *Population) move(rng *rand.Rand) bool {
	m := &p.Moves
	kind, other, end := m.kind(), 0, p.Particles
	if m.Next < p.Particles/2 {
		other, end = 1, p.Particles/2
	}
	proposals := p.proposals[:min(len(p.proposals), end-m.Next)]
	if kind == 0 && m.Sliding {
		proposals = proposals[:1]
		p.slide(m.Next, other, rng)
	} else if kind == 1 || p.Reals > 0 {
		for k, proposal := range proposals {
			p.corrections[k] = p.propose(proposal, p.Particle(m.Next+k), other, rng)
		}
		p.prefetch(proposals)
		for k, proposal := range proposals {
			p.offer(m.Next+k, proposal, p.corrections[k], rng)
		}
	}
	for i := m.Next; i < m.Next+len(proposals) && kind == 0 && len(p.Integers) > 0; i++ {
		p.lattice.Step(tempered{p}, p.Particle(i), p.temper(p.LogPrior[i], p.LogLikelihood[i]), rng)
		p.LogPrior[i], p.LogLikelihood[i] = p.model.Terms(p.Particle(i))
	}
	if m.Next += len(proposals); m.Next < p.Particles {
		return false
	}
	goal := 0.25
	if kind == 0 && m.Sliding {
		goal = 0.8
	}
	m.Sizes[kind] = min(1, m.Sizes[kind]*math.Exp(2*(m.Accepted/float64(p.Particles)-goal)))
	m.Sweep, m.Next, m.Accepted = m.Sweep+1, 0, 0
	return p.mixed()
}

// slide moves a particle by NUTS.
func (p *Population) slide(i, other int, rng *rand.Rand) {
	p.nuts.Metric, p.nuts.StepSize = p.Moves.Metrics[other], p.Moves.Sizes[0]*(0.7+0.6*rng.Float64())
	p.Moves.Accepted += p.reals.Step(tempered{p}, p.Particle(i), math.NaN(), rng).Acceptance
	p.LogPrior[i], p.LogLikelihood[i] = p.model.Terms(p.Particle(i))
}

// propose sets a proposal for z, and returns the log of the reverse move's density over the forward one's.
func (p *Population) propose(proposal, z []float64, other int, rng *rand.Rand) float64 {
	if p.Moves.kind() == 0 {
		copy(proposal, z)
		return p.Moves.Shapes[other].Leap(proposal[:p.Reals], z[:p.Reals], p.Moves.Sizes[0], rng)
	}
	first, count := p.half(other)
	a, b := p.Particle(first+rng.IntN(count)), p.Particle(first+rng.IntN(count))
	size := 1.0 // from a's mode to b's
	if rng.IntN(4) > 0 {
		size = p.Moves.Sizes[1] * (0.5 + rng.Float64())
	}
	for j := range z {
		step := size * (b[j] - a[j])
		if j >= p.Reals {
			step = math.Round(step)
		}
		proposal[j] = z[j] + step
	}
	return 0
}

// offer moves particle i to the proposal by the Metropolis rule.
func (p *Population) offer(i int, proposal []float64, correction float64, rng *rand.Rand) {
	logPrior, logLikelihood := p.model.Terms(proposal)
	acceptance := mcmc.Acceptance(p.temper(logPrior, logLikelihood) - p.temper(p.LogPrior[i], p.LogLikelihood[i]) + correction)
	if rng.Float64() < acceptance {
		copy(p.Particle(i), proposal)
		p.LogPrior[i], p.LogLikelihood[i] = logPrior, logLikelihood
	}
	p.Moves.Accepted += acceptance
}

// mixed reports whether the particles have forgotten where they began, as far as they can.
// Between separate modes they never do, so it is enough that the forgetting has stalled.
func (p *Population) mixed() bool {
	m, dim := &p.Moves, p.dim()
	// A period is about the sweeps in which a particle should move by its spread.
	enough, period := 0.3, min(4+dim, 50)
	if p.Temperature == 1 || p.Temperature == 0 {
		enough = 0.1
	}
	if m.Sliding {
		period = 2
	}
	enough += math.Sqrt(2 * math.Log(float64(dim+1)) / float64(p.Particles)) // the most that chance gives
	memory, before, after := 0.0, make([]float64, p.Particles), make([]float64, p.Particles)
	for j := range dim {
		for i := range p.Particles {
			before[i], after[i] = m.Z[i*dim+j], p.Z[i*dim+j]
		}
		if correlation := stat.Correlation(before, after, nil); correlation > memory {
			memory = correlation
		}
	}
	if level := stat.Correlation(m.LogLikelihood, p.LogLikelihood, nil); level > memory {
		memory = level
	}
	stalled := false
	if m.Sweep%period == 0 {
		stalled, m.Memory = m.Sweep > period && memory > m.Memory-0.03, memory
	}
	return memory < enough || stalled || m.Sweep >= 10*period
}
