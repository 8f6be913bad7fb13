package minimise

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/resume"
)

const (
	// memory is the number of steps that L-BFGS remembers.
	memory = 6
	// reweighEvery is how many steps pass before groups are weighed against each other again.
	reweighEvery = 100
)

// quasi is the state of L-BFGS on the unknowns that no bound holds.
type quasi struct {
	Result
	Grad []float64
	// Past holds the latest steps, oldest first.
	Past []secant
	// Inverse holds the inverse curvature of each group, up to one factor.
	Inverse []float64
	// Calm counts the steps in a row that were within the tolerance.
	Calm int
}

// A secant is a step, the change of the gradient over it, and their inner product.
type secant struct {
	Step, Change []float64
	Product      float64
}

func (o *objective) quasiNewton(trail *resume.Trail, x []float64, budget int) (Result, error) {
	n := len(x)
	q := &quasi{Result: Result{X: slices.Clone(x)}, Grad: make([]float64, n)}
	if q.Value = o.value(x, q.Grad); !numeric.Finite(q.Value) {
		return Result{}, ErrUndefined
	}
	l, direction, first := newLine(o, n), make([]float64, n), q.Value
	err := resume.Loop(trail, q, func() (bool, error) {
		before := q.Value
		if q.Status = q.step(l, direction); q.Status == "" && q.Steps >= budget {
			q.Status = Stopped
		}
		if o.show(q.X, before-q.Value, first); q.Status != "" {
			q.Grad, q.Past = nil, nil
		}
		return q.Status != "", nil
	})
	r := q.Result
	r.X = slices.Clone(r.X)
	return r, err
}

// eachGroup calls do with the index and the span of each group of unknowns.
func (p *Problem) eachGroup(do func(g, from, to int)) {
	if p.Groups == nil {
		do(0, 0, len(p.Low))
	}
	from := 0
	for g, size := range p.Groups {
		do(g, from, from+size)
		from += size
	}
}

// bend returns the size of the objective's curvature along a direction, or 0.
func (o *objective) bend(x, grad, direction []float64, length float64) float64 {
	there, change := floats.AddScaledTo(make([]float64, len(x)), x, length, direction), make([]float64, len(x))
	leastsq.Clamp(there, o.Low, o.High)
	value := o.value(there, change)
	floats.Sub(there, x)
	floats.Sub(change, grad)
	if c := math.Abs(kernels.Dot(there, change)) / kernels.Dot(there, there); numeric.Finite(c + value) {
		return c
	}
	return 0
}

// nudge is a length that is small beside x.
func nudge(x []float64) float64 {
	if size := floats.Norm(x, math.Inf(1)); size > 0 {
		return 1e-5 * size
	}
	return 1e-5
}

func signs(dst []float64, seed uint64) []float64 {
	rng := rand.New(rand.NewPCG(seed, 0))
	for i := range dst {
		dst[i] = float64(2*rng.IntN(2) - 1)
	}
	return dst
}

func (q *quasi) reweigh(o *objective) {
	q.Inverse = nil
	o.eachGroup(func(_, from, to int) {
		direction := make([]float64, len(q.X))
		signs(direction[from:to], 1)
		c := o.bend(q.X, q.Grad, direction, nudge(q.X[from:to]))
		if c == 0 {
			c = 1
		}
		q.Inverse = append(q.Inverse, 1/c)
	})
}

// direct sets direction by the two-loop recursion, and returns the slope along it.
func (q *quasi) direct(o *objective, direction []float64) float64 {
	for i, g := range q.Grad {
		if direction[i] = -g; o.held(q.X, i, g) {
			direction[i] = 0
		}
	}
	var weights [memory]float64
	for k, s := range slices.Backward(q.Past) {
		weights[k] = kernels.Dot(s.Step, direction) / s.Product
		kernels.Axpy(-weights[k], s.Change, direction)
	}
	factor := 1.0
	if len(q.Past) > 0 {
		var size float64
		last := q.Past[len(q.Past)-1]
		o.eachGroup(func(g, from, to int) { size += q.Inverse[g] * kernels.Dot(last.Change[from:to], last.Change[from:to]) })
		factor = last.Product / size
	}
	o.eachGroup(func(g, from, to int) { floats.Scale(factor*q.Inverse[g], direction[from:to]) })
	for k, s := range q.Past {
		kernels.Axpy(weights[k]-kernels.Dot(s.Change, direction)/s.Product, s.Step, direction)
	}
	var slope float64
	for i, x := range q.X {
		if (x == o.Low[i] || x == o.High[i]) && (o.held(q.X, i, q.Grad[i]) || o.held(q.X, i, -direction[i])) {
			direction[i] = 0
		} else {
			slope += direction[i] * q.Grad[i]
		}
	}
	return slope
}

// step returns a status once the search has ended.
func (q *quasi) step(l *line, direction []float64) Status {
	if q.Steps == 0 || len(l.Groups) > 1 && q.Steps%reweighEvery == 0 {
		q.reweigh(l.objective)
	}
	q.Steps++
	slope, unit := q.direct(l.objective, direction), l.Unit(q.Value)
	noise := 1e3 * eps * (math.Abs(q.Value) + unit)
	if -slope <= 1e-24*unit || l.search(q.X, direction, q.Value, slope, 0.9, 1e12, noise) == 0 {
		switch {
		case len(q.Past) > 0:
			q.Past = nil
			return ""
		case -slope <= max(noise, l.Accuracy*unit):
			return Converged
		}
		return Stalled
	}
	var s secant
	if len(q.Past) == memory {
		s, q.Past = q.Past[0], q.Past[1:]
	} else {
		s = secant{Step: make([]float64, len(q.X)), Change: make([]float64, len(q.X))}
	}
	floats.SubTo(s.Step, l.x, q.X)
	for i, step := range s.Step {
		if s.Change[i] = l.grad[i] - q.Grad[i]; step == 0 {
			s.Change[i] = 0
		}
	}
	if s.Product = kernels.Dot(s.Step, s.Change); s.Product > 0 {
		q.Past = append(q.Past, s)
	}
	q.X, l.x, q.Grad, l.grad, q.Value = l.x, q.X, l.grad, q.Grad, l.value
	q.Calm++
	l.eachGroup(func(_, from, to int) {
		if kernels.Dot(direction[from:to], direction[from:to]) > l.tolerance*l.tolerance*kernels.Dot(q.X[from:to], q.X[from:to]) {
			q.Calm = 0
		}
	})
	if q.Calm >= 5 {
		return Converged
	}
	return ""
}
