package leastsq

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/resume"
)

// An Iterate is the whole state of an iteration on Ax = b.
type Iterate struct {
	// Residual is b − AX. After its first step, CGLS does without one that is set to nil.
	X, Residual []float64
	// Direction is that of the next step of CGLS, and Slope is ‖Aᵀ·Residual‖².
	Direction []float64
	Slope     float64
	// Left and Right are the last vectors of Golub and Kahan's bidiagonal form, of the lengths Below and 1,
	// and On is its last diagonal entry. Rotations have turned that into Pivot. Size is ‖Residual‖.
	Left, Right            []float64
	Below, On, Pivot, Size float64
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
//
// The recurrences are those of Paige and Saunders's LSQR, in which a step reads A only once.
func Conjugate(a operator.Linear, tolerance float64) func(*Iterate, float64) (solved bool) {
	_, n := a.Dims()
	back := make([]float64, n)
	// turn takes Right from back, which is Aᵀ·Left.
	turn := func(it *Iterate) {
		if it.Below, it.On = norm(it.Left), 0; it.Below > 0 {
			floats.Scale(1/it.Below, back)
			it.On = norm(floats.AddScaledTo(it.Right, back, -it.Below, it.Right))
		}
		if it.On > 0 {
			floats.Scale(1/it.On, it.Right)
		}
	}
	return func(it *Iterate, whole float64) bool {
		if it.Direction == nil {
			it.Left, it.Right = slices.Clone(it.Residual), make([]float64, n)
			a.Adjoint(back, it.Left)
			turn(it)
			it.Direction, it.Pivot, it.Size = slices.Clone(it.Right), it.On, it.Below
		}
		if math.Abs(it.Pivot) <= tolerance*it.Stretch || it.Size <= tolerance*whole {
			return true
		}
		operator.RoundTrip(a, it.Right, -it.On/it.Below, it.Left, back)
		turn(it)
		pivot := math.Hypot(it.Pivot, it.Below)
		cos, sin := it.Pivot/pivot, it.Below/pivot
		it.Stretch = max(it.Stretch, pivot/norm(it.Direction))
		kernels.Axpy(cos*it.Size/pivot, it.Direction, it.X)
		floats.AddScaledTo(it.Direction, it.Right, -sin*it.On/pivot, it.Direction)
		if it.Residual != nil {
			floats.Scale(sin*sin, it.Residual)
			kernels.Axpy(-cos*it.Size/pivot, it.Left, it.Residual)
		}
		it.Pivot, it.Size = -cos*it.On, sin*it.Size
		it.Slope = it.Pivot * it.Size * it.Pivot * it.Size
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
	// Watch, if set, is shown each iterate, with the share of the digits asked for that it has.
	Watch func(x []float64, done float64)
}

// An Approximation is the outcome of a matrix-free solve.
type Approximation struct {
	X     []float64
	Steps int
	// Converged is false if the budget ran out first.
	Converged bool
}

// Solve runs CGLS. It tends to the solution nearest to start, which may be nil for zero. Where the
// columns of a tall matrix differ in length by over 10⁴, each unknown counts in that by its column's length.
func (o Iterative) Solve(a operator.Linear, b, start []float64) (Approximation, error) {
	units := Balance(a, 1e4)
	if units != nil {
		if a = operator.Multiply(a, units); start != nil {
			start = floats.DivTo(make([]float64, len(start)), start, units)
		}
	}
	s := struct {
		Iterate   Iterate
		Steps     int
		Converged bool
	}{Iterate: Begin(a, b, start)}
	step, whole := Conjugate(a, o.Tolerance), norm(b)
	solution := func() []float64 {
		if units == nil {
			return s.Iterate.X
		}
		return floats.MulTo(make([]float64, len(units)), s.Iterate.X, units)
	}
	err := resume.Loop(o.Trail, &s, func() (bool, error) {
		if s.Converged = step(&s.Iterate, whole); !s.Converged {
			s.Steps, s.Iterate.Residual = s.Steps+1, nil
		}
		if it := s.Iterate; o.Watch != nil {
			o.Watch(solution(), math.Log(math.Sqrt(it.Slope)/it.Stretch/whole)/math.Log(o.Tolerance))
		}
		done := s.Converged || s.Steps >= o.Budget
		if done {
			s.Iterate = Iterate{X: s.Iterate.X}
		}
		return done, nil
	})
	return Approximation{slices.Clone(solution()), s.Steps, s.Converged}, err
}

// Balance returns the inverse lengths of the columns of a tall matrix, roughly, if they differ by more
// than a ratio. An iteration loses the short ones among the long. Otherwise it returns nil.
func Balance(a operator.Linear, mostRatio float64) operator.Diagonal {
	const first, all = 3, 16
	m, n := a.Dims()
	if m < n {
		return nil
	}
	rng, probe, image, squares := rand.New(rand.NewPCG(1, 1)), make([]float64, m), make([]float64, n), make([]float64, n)
	for k := 1; k <= all; k++ {
		for i := range probe {
			probe[i] = rng.Float64() - 0.5
		}
		a.Adjoint(image, probe)
		least, most := math.Inf(1), 0.0
		for j, v := range image {
			if squares[j] += v * v; squares[j] > 0 {
				least, most = min(least, squares[j]), max(most, squares[j])
			}
		}
		if k >= first && most < mostRatio*mostRatio*least {
			return nil
		}
	}
	for j, square := range squares {
		if squares[j] = 1; square > 0 {
			squares[j] /= math.Sqrt(square)
		}
	}
	return squares
}
