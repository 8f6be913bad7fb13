package leastsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/operator"
)

// An Inverted problem has its solution, and the inverse of AᵀA in the unknowns that no bound holds.
type Inverted struct {
	X       []float64
	Free    []int
	Inverse *mat.Dense
}

// Invert minimises ‖Ax − b‖ with low ≤ x ≤ high by the normal equations. It factors only those of the free
// unknowns, which are first taken to be those of guess. It returns nil if they would keep fewer than 7 digits,
// if the bounds that hold are not soon found, or if there may be other solutions.
func Invert(a operator.Linear, b, guess, low, high []float64) *Inverted {
	normal, residual := operator.Gram(a, nil), make([]float64, len(b))
	norms, ok := diagonalRoots(normal, b)
	if !ok {
		return nil
	}
	findPull := func(pull, x []float64) {
		copy(residual, b)
		operator.RoundTrip(a, x, -1, residual, pull)
		floats.Scale(-1, pull)
	}
	e := exchanging{normal: normal.RawSymmetric(), low: low, high: high, findPull: findPull}
	if !slices.ContainsFunc(low, numeric.Finite) && !slices.ContainsFunc(high, numeric.Finite) {
		e.part.Data = e.normal.Data // One round is all, so the factor may take its place.
	}
	if !e.settle(guess) || len(e.free) != e.part.N || len(e.free) == 0 {
		return nil
	}
	e.step() // which restores the digits that squaring has lost
	length := norm(b)
	for i, x := range e.x {
		_, free := slices.BinarySearch(e.free, i)
		if free != (low[i] < x && x < high[i]) || !free && low[i] < high[i] && math.Abs(e.pull[i]) <= 1e-10*norms[i]*length {
			return nil
		}
	}
	inverse, loss := e.part.invert(), 0.0
	for p, i := range e.free {
		loss += norms[i] * norms[i] * inverse.At(p, p)
	}
	if !(loss < mostCorrectedLoss) {
		return nil
	}
	return &Inverted{e.x, e.free, inverse}
}

// banded is an upper triangle of order N, stored whole, of which only width diagonals beside the main one count.
// Those of a blur or of differences are few.
type banded struct {
	N, width int
	Data     []float64
}

// strip is the number of rows of a band that are taken at a time.
const strip = 96

func (r *banded) block(i, j, rows, cols int) blas64.General {
	return blas64.General{Rows: rows, Cols: cols, Stride: r.N, Data: r.Data[i*r.N+j:]}
}

func (r *banded) triangle(i, order int) blas64.Triangular {
	return blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: order, Stride: r.N, Data: r.Data[i*r.N+i:]}
}

func (r *banded) symmetric(i, order int) blas64.Symmetric {
	return blas64.Symmetric{Uplo: blas.Upper, N: order, Stride: r.N, Data: r.Data[i*r.N+i:]}
}

// factor finds the width of a symmetric matrix, and overwrites it with Cholesky's factor if it has one.
func (r *banded) factor() bool {
	n := r.N
	r.width = 1
	for i := 0; i+r.width < n; i++ {
		last := n - 1
		for last > i+r.width && r.Data[i*n+last] == 0 {
			last--
		}
		r.width = last - i
	}
	for top := 0; top < n; top += strip {
		if top+strip+r.width >= n { // What is left has no zeros to spare.
			_, ok := lapack64.Potrf(r.symmetric(top, n-top))
			return ok
		}
		corner, ok := lapack64.Potrf(r.symmetric(top, strip))
		if !ok {
			return false
		}
		beside := r.block(top, top+strip, strip, r.width)
		blas64.Trsm(blas.Left, blas.Trans, 1, corner, beside)
		blas64.Syrk(blas.Trans, -1, beside, 1, r.symmetric(top+strip, r.width))
	}
	return true
}

// invert overwrites the factor R with the whole of Z = (RᵀR)⁻¹. RZ is a lower triangle, so each strip of Z
// follows from the rows below it that the band reaches.
func (r *banded) invert() *mat.Dense {
	n := r.N
	work := make([]float64, strip*(strip+r.width))
	for top := (n - 1) / strip * strip; top >= 0; top -= strip {
		rows := min(strip, n-top)
		next := top + rows
		width := min(r.width, n-next)
		// Of the strip's [T B], this is T⁻¹·[I B].
		solved := blas64.General{Rows: rows, Cols: rows + width, Stride: rows + width, Data: work}
		for i := range rows {
			row := work[i*solved.Stride:][:solved.Cols]
			clear(row[:rows])
			row[i] = 1
			copy(row[rows:], r.Data[(top+i)*n+next:])
		}
		blas64.Trsm(blas.Left, blas.NoTrans, 1, r.triangle(top, rows), solved)
		root, weights := solved, solved
		root.Cols, weights.Cols, weights.Data = rows, width, work[rows:]
		corner := r.block(top, top, rows, rows)
		blas64.Gemm(blas.NoTrans, blas.Trans, 1, root, root, 0, corner)
		if width > 0 {
			blas64.Gemm(blas.NoTrans, blas.NoTrans, -1, weights, r.block(next, next, width, n-next), 0, r.block(top, next, rows, n-next))
			blas64.Gemm(blas.NoTrans, blas.Trans, -1, r.block(top, next, rows, width), weights, 1, corner)
			simd.Transpose(r.Data[next*n+top:], n, r.Data[top*n+next:], n, rows, n-next)
		}
		for i := top; i < next; i++ {
			for j := top; j < i; j++ {
				r.Data[i*n+j] = r.Data[j*n+i]
			}
		}
	}
	return mat.NewDense(n, n, r.Data[:n*n])
}
