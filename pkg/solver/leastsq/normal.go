package leastsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
)

// The normal equations take half the work of reflections, all of it in fast products, but they
// square the condition number. So they serve only where their own factor shows that to be harmless.

// mostLoss is the factor by which they may magnify rounding, which leaves 11 digits.
const mostLoss = 1e5

// mostCorrectedLoss is the same for [ReduceNormal], which leaves 7 digits in R and corrects the solution.
const mostCorrectedLoss = 1e9

// Past manyColumns, that correction costs next to nothing and is always made.
const manyColumns = 200

// ReduceNormal is [Reduce] by Cholesky's factor of AᵀA, which it forms from the structure of a. It
// returns nil unless a is well enough conditioned for that.
func ReduceNormal(a operator.Linear, b []float64) *System {
	return reduceOperator(a, b, mostCorrectedLoss)
}

// ReduceSparse is [ReduceNormal] where reflections are affordable too, and so it asks for 11 digits in R.
func ReduceSparse(a operator.Linear, b []float64) *System { return reduceOperator(a, b, mostLoss) }

func reduceOperator(a operator.Linear, b []float64, most float64) *System {
	m, n := a.Dims()
	s := newSystem(m, n)
	if m < n || !s.reduceNormal(a, operator.Gram(a, nil), b, most) {
		return nil
	}
	return s
}

// reduceDenseNormal is reduceNormal for a matrix that is stored whole.
func (s *System) reduceDenseNormal(a mat.Matrix, b []float64) bool {
	_, n := a.Dims()
	t, transposed := a.(mat.Transpose)
	if transposed {
		a = t.Matrix
	}
	dense, ok := a.(*mat.Dense)
	if !ok {
		return false
	}
	normal, back, linear := mat.NewSymDense(n, nil), blas.Trans, operator.Linear(operator.Dense{Matrix: dense})
	if transposed {
		back, linear = blas.NoTrans, operator.Transpose{Of: linear}
	}
	blas64.Syrk(back, 1, dense.RawMatrix(), 0, normal.RawSymmetric())
	return s.reduceNormal(linear, normal, b, mostLoss)
}

// reduceNormal factors normal, which is AᵀA. It reports false if that would magnify rounding too much.
func (s *System) reduceNormal(a operator.Linear, normal *mat.SymDense, b []float64, most float64) bool {
	m, n := a.Dims()
	norms, ok := diagonalRoots(normal, b)
	if !ok {
		return false
	}
	r, length := mat.NewDense(n, n, slices.Clone(normal.RawSymmetric().Data)), norm(b)
	if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: r.RawMatrix().Data}); !ok {
		return false
	}
	inverse := invert(r)
	loss := magnification(inverse, norms)
	if !(loss < most) {
		return false
	}
	// project returns Qᵀy, where A = QR.
	project := func(y []float64) []float64 {
		c := make([]float64, n)
		a.Adjoint(c, y)
		blas64.Trsv(blas.Trans, upper(r, n), vector(c))
		return c
	}
	s.R, s.C, s.normal, s.inverse, s.norms = r, project(b), normal, inverse, norms
	// Where the fit is close or digits were lost, reflections would do better. One correction matches them.
	if s.Rest = length*length - kernels.Dot(s.C, s.C); s.Rest < 1e-2*length*length || loss > mostLoss || n > manyColumns {
		x, residual := slices.Clone(s.C), make([]float64, m)
		blas64.Trsv(blas.NoTrans, upper(r, n), vector(x))
		a.Apply(residual, x)
		change := project(floats.SubTo(residual, b, residual))
		floats.Add(s.C, change)
		s.Rest = max(kernels.Dot(residual, residual)-kernels.Dot(change, change), 0)
	}
	return true
}

// diagonalRoots returns the lengths of A's columns, and whether they and that of b are safe to square.
func diagonalRoots(normal *mat.SymDense, b []float64) (norms []float64, ok bool) {
	length, inRange := norm(b), func(x float64) bool { return 1e-100 < x && x < 1e100 }
	norms = make([]float64, normal.SymmetricDim())
	for j := range norms {
		if norms[j] = math.Sqrt(normal.At(j, j)); !inRange(norms[j]) {
			return nil, false
		}
	}
	return norms, length == 0 || inRange(length)
}

// exchange is [System.Bounded] on the normal equations. It returns nil if that does not soon end.
func (s *System) exchange(guess, low, high []float64) []float64 {
	normal, whole := s.normal.RawSymmetric(), s.Pull()
	e := exchanging{normal: normal, low: low, high: high, findPull: func(pull, x []float64) {
		copy(pull, whole)
		blas64.Symv(-1, normal, vector(x), 1, vector(pull))
	}}
	if !e.settle(guess) {
		return nil
	}
	return e.x
}
