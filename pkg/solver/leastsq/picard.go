package leastsq

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
)

// Picard returns the singular values of A, falling, and the size of b along each left
// singular vector. It forms no singular vectors.
func (s *System) Picard() (values, coefficients []float64, err error) {
	k, n := s.R.Dims()
	if k == n && n > manyColumns {
		if values, coefficients = s.picardBySquares(); values != nil {
			return values, coefficients, nil
		}
	}
	coefficients = slices.Clone(s.C)
	var left *kernels.Orthogonal
	var off []float64
	side := blas.Upper
	if k == n {
		left, values, off, _ = kernels.Bidiagonalise(s.R)
	} else {
		_, values, off, left = kernels.Bidiagonalise(s.R.T())
		side = blas.Lower
	}
	left.ApplyTransposed(mat.NewDense(k, 1, coefficients))
	if !(gonum.Implementation{}).Dbdsqr(side, k, 0, 0, 1, values, off, nil, 1, nil, 1, coefficients, 1, make([]float64, 4*k)) {
		return nil, nil, errors.New("the singular values did not converge")
	}
	for i, c := range coefficients {
		coefficients[i] = math.Abs(c)
	}
	return values, coefficients, nil
}

// picardBySquares is Picard from the eigenvalues of RRᵀ, in a third of the time. It returns nil unless
// R is so well-conditioned that the least of them keeps 11 digits.
func (s *System) picardBySquares() (values, coefficients []float64) {
	n, unit := len(s.C), floats.Max(s.Norms())
	probe := slices.Repeat([]float64{1 / math.Sqrt(float64(n))}, n)
	for range 3 { // Inverse iteration soon shows most of those that are not.
		s.SolveNormal(probe)
		length := norm(probe)
		if floats.Scale(1/length, probe); !(unit > 1e-100 && length*unit*unit < mostLoss) {
			return nil, nil
		}
	}
	q, squares, off := kernels.Tridiagonalise(operator.Gram(operator.Scaled{Factor: 1 / unit, Of: operator.Transpose{Of: operator.Dense{Matrix: s.R}}}, nil))
	along := slices.Clone(s.C)
	q.ApplyTransposed(mat.NewDense(n, 1, along))
	if !diagonalise(squares, off, along) || !(slices.Max(squares) < mostLoss*slices.Min(squares)) {
		return nil, nil
	}
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(squares[j], squares[i]) })
	for _, i := range order {
		values, coefficients = append(values, unit*math.Sqrt(squares[i])), append(coefficients, math.Abs(along[i]))
	}
	return values, coefficients
}

// diagonalise overwrites the diagonal of a tridiagonal matrix with its eigenvalues, and x with its parts
// along the eigenvectors, by QR steps with Wilkinson's shift. It reports whether they converged.
func diagonalise(d, off, x []float64) bool {
	for last, steps := len(d)-1, 0; last > 0; {
		first := last
		for first > 0 && math.Abs(off[first-1]) > eps*(math.Abs(d[first-1])+math.Abs(d[first]))/2 {
			first--
		}
		if first == last {
			last--
			continue
		}
		if steps++; steps > 30*len(d) {
			return false
		}
		half, corner := (d[last-1]-d[last])/2, off[last-1]
		shift := d[last] - corner*corner/(half+math.Copysign(math.Hypot(half, corner), half))
		// Each rotation folds the bulge into the entry above it, and makes the next.
		above, bulge := d[first]-shift, off[first]
		for k := first; k < last; k++ {
			length := math.Sqrt(above*above + bulge*bulge)
			if k > first {
				off[k-1] = length
			}
			c, s := above/length, bulge/length
			t := s*(d[k+1]-d[k]) + 2*c*off[k]
			d[k], d[k+1], off[k] = d[k]+s*t, d[k+1]-s*t, c*t-off[k]
			x[k], x[k+1] = c*x[k]+s*x[k+1], c*x[k+1]-s*x[k]
			if above = off[k]; k+1 < last {
				bulge, off[k+1] = s*off[k+1], c*off[k+1]
			}
		}
	}
	return true
}
