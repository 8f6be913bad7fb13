package leastsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/resume"
)

// An Iterate is the whole state of an iteration on Ax = b.
type Iterate struct {
	// Residual is b − AX.
	X, Residual []float64
	// Direction is that of the last step of CGLS, and Slope is ‖Aᵀ·Residual‖² before it.
	Direction []float64
	Slope     float64
	// Stretch is the most that A has lengthened a direction, a lower bound on ‖A‖.
	Stretch float64
}

// Begin returns the iterate at start, or at zero if that is nil.
func Begin(a operator.Linear, b, start []float64) Iterate {
	_, n := a.Dims()
	it := Iterate{X: make([]float64, n), Residual: slices.Clone(b)}
	if start != nil {
		copy(it.X, start)
		it.Update(a, b)
	}
	return it
}

// Update computes the residual anew.
func (it *Iterate) Update(a operator.Linear, b []float64) {
	a.Apply(it.Residual, it.X)
	floats.SubTo(it.Residual, b, it.Residual)
}

// Conjugate returns one step of CGLS: conjugate gradients on the normal equations, which
// are never formed. A step reports true, and does nothing, once ‖Aᵀr‖ ≤ tolerance·‖A‖‖r‖
// or ‖r‖ ≤ tolerance·‖b‖. It takes ‖b‖ as its second argument.
func Conjugate(a operator.Linear, tolerance float64) func(*Iterate, float64) (solved bool) {
	m, n := a.Dims()
	image, pull := make([]float64, m), make([]float64, n)
	return func(it *Iterate, whole float64) bool {
		a.Adjoint(pull, it.Residual)
		slope, size := kernels.Dot(pull, pull), norm(it.Residual)
		if math.Sqrt(slope) <= tolerance*it.Stretch*size || size <= tolerance*whole {
			return true
		}
		if it.Direction == nil {
			it.Direction = slices.Clone(pull)
		} else {
			floats.AddScaledTo(it.Direction, pull, slope/it.Slope, it.Direction)
		}
		a.Apply(image, it.Direction)
		curvature := kernels.Dot(image, image)
		kernels.Axpy(slope/curvature, it.Direction, it.X)
		kernels.Axpy(-slope/curvature, image, it.Residual)
		it.Slope, it.Stretch = slope, max(it.Stretch, math.Sqrt(curvature/kernels.Dot(it.Direction, it.Direction)))
		return false
	}
}

// Iterative holds the limits of a matrix-free solve.
type Iterative struct {
	// Tolerance is the relative change of A and b for which the answer is exact.
	Tolerance float64
	// Budget is the most steps.
	Budget int
	Trail  *resume.Trail
}

// An Approximation is the outcome of a matrix-free solve.
type Approximation struct {
	X     []float64
	Steps int
	// Converged is false if the budget ran out first.
	Converged bool
}

// Solve runs CGLS. It tends to the solution nearest to start, which may be nil for zero.
func (o Iterative) Solve(a operator.Linear, b, start []float64) (Approximation, error) {
	a, b = byRowLength(a, b)
	s := struct {
		Iterate   Iterate
		Steps     int
		Converged bool
	}{Iterate: Begin(a, b, start)}
	step, whole := Conjugate(a, o.Tolerance), norm(b)
	err := resume.Loop(o.Trail, &s, func() (bool, error) {
		if s.Converged = step(&s.Iterate, whole); !s.Converged {
			s.Steps++
		}
		done := s.Converged || s.Steps >= o.Budget
		if done {
			s.Iterate = Iterate{X: s.Iterate.X}
		}
		return done, nil
	})
	return Approximation{slices.Clone(s.Iterate.X), s.Steps, s.Converged}, err
}

// byRowLength returns the same problem with the rows of a sparse matrix in order of their
// length. The processor can then foresee where each row ends, which much speeds short ones.
func byRowLength(a operator.Linear, b []float64) (operator.Linear, []float64) {
	switch a := a.(type) {
	case operator.Scaled:
		a.Of, b = byRowLength(a.Of, b)
		return a, b
	case *operator.Sparse:
		if len(a.Value) > 30*len(b) {
			break
		}
		var rows [64][]int
		for i := range b {
			length := min(a.Start[i+1]-a.Start[i], len(rows)-1)
			rows[length] = append(rows[length], i)
		}
		sorted := &operator.Sparse{Cols: a.Cols, Start: make([]int, 1, len(b)+1), Index: make([]int32, 0, len(a.Index)), Value: make([]float64, 0, len(a.Value))}
		side := make([]float64, 0, len(b))
		for _, i := range slices.Concat(rows[:]...) {
			index, values := a.Row(i)
			sorted.Index, sorted.Value = append(sorted.Index, index...), append(sorted.Value, values...)
			sorted.Start, side = append(sorted.Start, len(sorted.Index)), append(side, b[i])
		}
		return sorted, side
	}
	return a, b
}
