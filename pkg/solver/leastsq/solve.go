package leastsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
)

// A Solution is the least-squares solution of least norm.
type Solution struct {
	X []float64
	// Rank is that of A with its columns scaled to one length, so it does not depend on
	// the units of x.
	Rank int
	// Root has Rank columns, and Root·Rootᵀ is the pseudo-inverse of AᵀA. It is nil at rank 0.
	Root *mat.Dense
	// Sensitivity is at least the condition number of the scaled A, at full rank, and else 0.
	Sensitivity float64

	// rowSpace spans the row space of A, once its columns are divided by norms. It is nil at full rank.
	rowSpace *mat.Dense
	norms    []float64
}

// Solve finds the solution of least norm. It fails only on entries that are not finite.
func (s *System) Solve() (*Solution, error) {
	norms := s.Norms()
	if solution := s.solveRegular(norms); solution != nil {
		return solution, nil
	}
	n := len(norms)
	for j := range norms {
		if norms[j] == 0 {
			norms[j] = 1
		}
	}
	var scaled mat.Dense
	scaled.Apply(func(_, j int, v float64) float64 { return v / norms[j] }, s.R)
	u, values, v, err := kernels.SVD(&scaled)
	if err != nil {
		return nil, err
	}
	rank := 0
	for rank < len(values) && values[rank] > s.Tolerance*values[0] {
		rank++
	}
	solution := &Solution{X: make([]float64, n), Rank: rank, norms: norms}
	if rank == 0 {
		return solution, nil
	}
	// A is UΣWᵀ with W = diag(norms)·V = QT, and so its pseudo-inverse is Q·T⁻ᵀΣ⁻¹Uᵀ.
	solution.rowSpace = v.Slice(0, n, 0, rank).(*mat.Dense)
	var w mat.Dense
	w.Apply(func(i, _ int, v float64) float64 { return v * norms[i] }, solution.rowSpace)
	q, t := kernels.QR(&w)
	solution.Root = mat.NewDense(n, rank, nil)
	for i := range rank {
		solution.Root.Set(i, i, 1/values[i])
	}
	blas64.Trsm(blas.Left, blas.Trans, 1, upper(t, rank), solution.Root.Slice(0, rank, 0, rank).(*mat.Dense).RawMatrix())
	q.Apply(solution.Root)
	coefficients := make([]float64, len(values))
	blas64.Gemv(blas.Trans, 1, u.RawMatrix(), vector(s.C), 0, vector(coefficients))
	blas64.Gemv(blas.NoTrans, 1, solution.Root.RawMatrix(), vector(coefficients[:rank]), 0, vector(solution.X))
	return solution, nil
}

// solveRegular substitutes back, or returns nil unless the rank is plainly full.
func (s *System) solveRegular(norms []float64) *Solution {
	k, n := s.R.Dims()
	if k < n {
		return nil
	}
	root := s.inverse
	if root == nil {
		root = invert(s.R)
	}
	sensitivity := math.Sqrt(magnification(root, norms) * float64(n))
	if !(sensitivity*s.Tolerance < 1) {
		return nil
	}
	x := slices.Clone(s.C)
	blas64.Trsv(blas.NoTrans, upper(s.R, n), vector(x))
	return &Solution{X: x, Rank: n, Root: root, Sensitivity: sensitivity, norms: norms}
}

// invert returns the inverse of a square triangle, or nil if it has none.
func invert(r *mat.Dense) *mat.Dense {
	inverse := mat.DenseCopyOf(r)
	if !lapack64.Trtri(upper(inverse, inverse.RawMatrix().Cols)) {
		return nil
	}
	return inverse
}

// magnification returns the squared Frobenius norm of R⁻¹, once R's columns are divided by their norms.
func magnification(inverse *mat.Dense, norms []float64) (size float64) {
	if inverse == nil {
		return math.Inf(1)
	}
	for i, length := range norms {
		row := length * norm(inverse.RawRowView(i)[i:])
		size += row * row
	}
	return size
}

// Determines reports whether weights·x is the same for every least-squares solution.
func (s *Solution) Determines(weights []float64) bool {
	if s.Rank == len(s.X) {
		return true
	}
	var whole float64
	inside := make([]float64, s.Rank)
	for i, w := range weights {
		if w /= s.norms[i]; w != 0 && s.Rank > 0 {
			kernels.Axpy(w, s.rowSpace.RawRowView(i), inside)
		}
		whole += w * w
	}
	return kernels.Dot(inside, inside) >= whole*(1-1e-11)
}

// Refine improves a solution of full rank with residuals in twice the precision. It wins
// back the digits that an ill-conditioned a loses to a large residual.
func (s *Solution) Refine(a mat.Matrix, b []float64) {
	m, n := a.Dims()
	if s.Rank < n {
		return
	}
	half := make([]float64, n)
	for range 2 {
		sums := make([]exactSum, n)
		for i := range m {
			residual := exactSum{high: b[i]}
			for j, x := range s.X {
				residual.add(-a.At(i, j), x)
			}
			for j := range sums {
				sums[j].add(a.At(i, j), residual.value())
			}
		}
		clear(half)
		for j, sum := range sums {
			kernels.Axpy(sum.value(), s.Root.RawRowView(j), half)
		}
		blas64.Gemv(blas.NoTrans, 1, s.Root.RawMatrix(), vector(half), 1, vector(s.X))
	}
}

// exactSum adds products, and keeps their rounding errors in low.
type exactSum struct{ high, low float64 }

func (s *exactSum) add(a, b float64) {
	product := float64(a * b) // the conversion forbids fusing it with the sum
	sum := s.high + product
	added := sum - s.high
	s.low += math.FMA(a, b, -product) + ((s.high - (sum - added)) + (product - added))
	s.high = sum
}

func (s exactSum) value() float64 { return s.high + s.low }
