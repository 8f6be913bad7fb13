package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
)

const (
	// MaxDepth is the greatest [NUTS.Depth].
	MaxDepth = 10
	// divergence is the error in energy at which a trajectory is abandoned.
	divergence = 1000
)

// Walled is a [Target] whose support has walls, from which [NUTS] bounces.
type Walled interface {
	// Wall sets the normal of the wall that z is beyond, if it knows one. It is
	// called just after LogDensity has returned -Inf at z.
	Wall(z, normal []float64) bool
}

// NUTS is the no-U-turn sampler, with multinomial sampling of the trajectory.
type NUTS struct {
	Metric   Metric
	StepSize float64
	// Depth limits a trajectory after the warm-up to 2^Depth steps.
	Depth int
	// MostDirections limits those of the metric. Each adds to the cost of a step.
	MostDirections int
	Tuner          Tuner
	// Grad is the gradient at At, where the last step ended with LogDensity.
	At, Grad   []float64
	LogDensity float64

	trajectory
}

// trajectory is the working state of one transition. Momenta are in the metric's
// whitened coordinates.
type trajectory struct {
	target Target
	rng    *rand.Rand
	ends   [2]end
	// end is the one that is growing, by steps of dt.
	end *end
	dt  float64
	// spans[d] is the second half of a subtree of depth d.
	spans      [MaxDepth + 1]span
	sum        []float64
	grad, work []float64
	// The candidate is drawn from the growing subtree, whose weight is relative to exp(-energy).
	candidate, candidateGrad []float64
	candidateDensity         float64
	weight, energy           float64

	accepted          float64
	leaves            int
	divergent, walled bool
}

// An end has a position, its momentum, and the momentum half a step further out.
type end struct{ z, momentum, ahead []float64 }

// A span is a run of states: the sum of their momenta, the first momentum, and the one before it.
type span struct{ sum, first, before []float64 }

// NewNUTS returns a kernel whose step size is tuned to a mean acceptance, such as 0.8.
func NewNUTS(dim, warmup int, acceptance float64) *NUTS {
	vector := func() []float64 { return make([]float64, dim) }
	k := &NUTS{Metric: Metric{Scale: slices.Repeat([]float64{1}, dim)}, StepSize: 1, Depth: MaxDepth, MostDirections: dim, Tuner: Tuner{Warmup: warmup, Goal: acceptance}}
	k.At, k.Grad, k.LogDensity = vector(), vector(), math.NaN()
	k.sum, k.grad, k.work, k.candidate, k.candidateGrad = vector(), vector(), vector(), vector(), vector()
	for i := range k.ends {
		k.ends[i] = end{vector(), vector(), vector()}
	}
	for i := range k.spans {
		k.spans[i] = span{vector(), vector(), vector()}
	}
	return k
}

// Step makes one transition.
func (k *NUTS) Step(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	k.target, k.rng = t, rng
	if logDensity != k.LogDensity || !slices.Equal(z, k.At) {
		copy(k.At, z)
		k.LogDensity = t.LogDensity(z, k.Grad)
	}
	var step Transition
	if k.Tuner.Steps < k.Tuner.Warmup {
		step = k.tune()
	} else {
		step = k.transition(k.Depth)
	}
	copy(z, k.At)
	return step
}

// transition moves At along a trajectory of at most 2^limit steps.
func (k *NUTS) transition(limit int) Transition {
	Normals(k.sum, k.rng)
	k.energy = kernels.Dot(k.sum, k.sum)/2 - k.LogDensity
	k.accepted, k.leaves, k.divergent, k.walled = 0, 0, false, false
	k.Metric.pull(k.work, k.Grad)
	for side, e := range k.ends {
		copy(e.z, k.At)
		copy(e.momentum, k.sum)
		floats.AddScaledTo(e.ahead, k.sum, (float64(side)-0.5)*k.StepSize, k.work)
	}
	depth, weight, open := 0, 1.0, true
	for open && depth < limit {
		side := k.rng.IntN(2)
		k.end, k.dt, k.weight = &k.ends[side], float64(2*side-1)*k.StepSize, 0
		top := &k.spans[MaxDepth]
		copy(top.before, k.end.momentum)
		before := k.energy
		if open = k.grow(depth, top.sum, top.first); !open {
			break
		}
		depth++
		weight *= math.Exp(k.energy - before)
		if k.rng.Float64()*weight < k.weight {
			copy(k.At, k.candidate)
			copy(k.Grad, k.candidateGrad)
			k.LogDensity = k.candidateDensity
		}
		weight += k.weight
		open = join(k.sum, k.ends[1-side].momentum, top, k.end.momentum)
	}
	return Transition{LogDensity: k.LogDensity, Acceptance: k.accepted / float64(k.leaves), Depth: depth, Saturated: open, Divergent: k.divergent}
}

// grow adds 2^depth states, and sets the sum of their momenta and the first. It
// reports whether they neither turned nor diverged.
func (k *NUTS) grow(depth int, sum, first []float64) bool {
	if depth == 0 {
		ok := k.leap()
		copy(sum, k.end.momentum)
		copy(first, k.end.momentum)
		return ok
	}
	if !k.grow(depth-1, sum, first) {
		return false
	}
	second := &k.spans[depth]
	copy(second.before, k.end.momentum)
	return k.grow(depth-1, second.sum, second.first) && join(sum, first, second, k.end.momentum)
}

// join adds a second span to sum. It reports whether there is no U-turn in the
// whole, nor in either span with the nearest state of the other.
func join(sum, first []float64, second *span, last []float64) bool {
	var wholeFirst, wholeLast, leftFirst, leftLast, rightFirst, rightLast float64
	for i, s := range sum {
		whole, left, right := s+second.sum[i], s+second.first[i], second.sum[i]+second.before[i]
		wholeFirst += whole * first[i]
		wholeLast += whole * last[i]
		leftFirst += left * first[i]
		leftLast += left * second.first[i]
		rightFirst += right * second.before[i]
		rightLast += right * last[i]
		sum[i] = whole
	}
	return min(wholeFirst, wholeLast, leftFirst, leftLast, rightFirst, rightLast) > 0
}

// leap makes one leapfrog step, and offers the new state as the candidate.
func (k *NUTS) leap() bool {
	e := k.end
	k.leaves++
	k.Metric.push(k.work, e.ahead)
	kernels.Axpy(k.dt, k.work, e.z)
	logDensity := k.target.LogDensity(e.z, k.grad)
	if math.IsInf(logDensity, -1) {
		return k.bounce()
	}
	k.Metric.pull(k.work, k.grad)
	energy := k.kick(k.dt/2) - logDensity
	if !(energy-k.energy < divergence) || math.IsInf(energy, -1) {
		k.divergent = true
		return false
	}
	weight := math.Exp(k.energy - energy)
	k.accepted += min(1, weight)
	if weight > 1e100 { // Far from equilibrium: count weights from here, or they would overflow.
		k.weight, k.energy, weight = k.weight/weight, energy, 1
	}
	if k.weight += weight; k.rng.Float64()*k.weight < weight {
		copy(k.candidate, e.z)
		copy(k.candidateGrad, k.grad)
		k.candidateDensity = logDensity
	}
	return true
}

// bounce reflects the momentum at a state outside the support, which has no
// weight. Like the kick that it replaces, that is reversible and keeps volume.
func (k *NUTS) bounce() bool {
	k.walled = true
	walls, ok := k.target.(Walled)
	if !ok || !walls.Wall(k.end.z, k.grad) {
		return false
	}
	k.Metric.pull(k.work, k.grad)
	return !math.IsNaN(k.kick(-kernels.Dot(k.work, k.end.ahead) / kernels.Dot(k.work, k.work)))
}

// kick adds size × work to the momentum on arrival and again on leaving, and returns the kinetic energy between.
func (k *NUTS) kick(size float64) (kinetic float64) {
	e := k.end
	for i, force := range k.work {
		p := e.ahead[i] + size*force
		e.momentum[i], e.ahead[i] = p, p+size*force
		kinetic += p * p
	}
	return kinetic / 2
}
