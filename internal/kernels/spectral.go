package kernels

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/machine"
)

// smallOrder is the largest order that is left to QR iterations.
const smallOrder = 24

var errNoConvergence = errors.New("the QR iteration did not converge")

// Eigen factors a as V diag(values) Vᵀ, with values rising and the eigenvectors in V's columns.
// The values are exact for a matrix within a few roundings of a's norm.
// It refuses what does not fit in memory.
func Eigen(a *mat.SymDense) (values []float64, v *mat.Dense, err error) {
	values, q, rows, err := EigenFactors(a)
	if err != nil {
		return nil, nil, err
	}
	q.ApplyToRows(blas.NoTrans, rows)
	return values, asGrid(rows).asColumns(), nil
}

// EigenFactors is [Eigen] without its last product, which is a third of the work. Each eigenvector is Q times one of the rows.
func EigenFactors(a *mat.SymDense) (values []float64, q *Orthogonal, rows *mat.Dense, err error) {
	n := a.SymmetricDim()
	if err := machine.Need(8*5*n*n, fmt.Sprintf("the eigendecomposition of a %d x %d matrix", n, n)); err != nil {
		return nil, nil, nil, err
	}
	q, diagonal, off := Tridiagonalise(a)
	values, vectors, err := tridiagonalEigen(diagonal, off)
	if err != nil {
		return nil, nil, nil, err
	}
	rows = new(mat.Dense)
	rows.SetRawMatrix(vectors.general())
	return values, q, rows, nil
}

// tridiagonalEigen returns the eigenvalues of T, rising, and its eigenvectors as rows. They are
// the right singular vectors of the Cholesky factor of T plus a multiple of the identity.
func tridiagonalEigen(diagonal, off []float64) (values []float64, vectors grid, err error) {
	n := len(diagonal)
	unit, err := largest(diagonal, off)
	if err != nil {
		return nil, grid{}, err
	}
	if n <= smallOrder || unit == 0 {
		columns := newGrid(n, n)
		if !portable.Dsteqr(lapack.EVTridiag, n, diagonal, off, columns.data, columns.stride, make([]float64, 2*n)) {
			return nil, grid{}, errNoConvergence
		}
		return diagonal, asGrid(columns.asColumns()), nil
	}
	d, e := make([]float64, n), make([]float64, n)
	shift, above := math.Inf(-1), 0.0 // the least shift that makes the diagonal dominant
	for i := range n {
		if d[i] = diagonal[i] / unit; i < n-1 {
			e[i] = off[i] / unit
		}
		shift, above = max(shift, above+math.Abs(e[i])-d[i]), math.Abs(e[i])
	}
	above = 0
	for i := range n {
		d[i] = math.Sqrt(d[i] + (shift + 0x1p-10) - above*above)
		e[i] /= d[i]
		above = e[i]
	}
	_, vectors = divideAndConquer(d, e[:n-1], false)
	// Rayleigh quotients keep the digits that taking the shift from a squared value would lose.
	for k := range n {
		x, sum := vectors.row(k), 0.0
		for i, t := range off {
			sum += x[i] * (diagonal[i]*x[i] + 2*t*x[i+1])
		}
		d[k] = sum + diagonal[n-1]*x[n-1]*x[n-1]
	}
	sortRows(d, cmp.Compare, vectors)
	return d, vectors, nil
}

// SVD factors an m x n matrix as U diag(values) Vᵀ, with min(m, n) values, falling, and as many
// orthonormal columns in U and in V. The values are exact for a matrix within a few roundings of
// a's norm. It refuses what does not fit in memory.
func SVD(a mat.Matrix) (u *mat.Dense, values []float64, v *mat.Dense, err error) {
	m, n := a.Dims()
	if m < n {
		v, values, u, err = SVD(a.T())
		return u, values, v, err
	}
	if err := needSVD(m, n); err != nil {
		return nil, nil, nil, err
	}
	q, values, off, p := Bidiagonalise(a)
	left, right, err := bidiagonalSVD(values, off, nil)
	if err != nil {
		return nil, nil, nil, err
	}
	if m > n {
		short := left
		left = newGrid(n, m)
		for i := range n {
			copy(left.row(i), short.row(i))
		}
	}
	q.apply(blas.NoTrans, left)
	p.apply(blas.NoTrans, right)
	return left.asColumns(), values, right.asColumns(), nil
}

func needSVD(m, n int) error {
	if bytes := 8 * (3*m + 6*n) * n; bytes > 1<<20 {
		return machine.Need(bytes, fmt.Sprintf("the singular value decomposition of a %d x %d matrix", m, n))
	}
	return nil
}

// SVDAlong is [SVD] with Uᵀb in place of U, which is quicker.
func SVDAlong(a mat.Matrix, b []float64) (along, values []float64, v *mat.Dense, err error) {
	m, n := a.Dims()
	if m < n {
		along = make([]float64, m)
		u, values, v, err := SVD(a)
		if err == nil {
			asGrid(u).addRows(along, 1, vector(b))
		}
		return along, values, v, err
	}
	if err := needSVD(m, n); err != nil {
		return nil, nil, nil, err
	}
	q, values, off, p := Bidiagonalise(a)
	b = slices.Clone(b)
	q.apply(blas.Trans, grid{1, m, m, b})
	left, right, err := bidiagonalSVD(values, off, b[:n])
	if err != nil {
		return nil, nil, nil, err
	}
	p.apply(blas.NoTrans, right)
	return left.data, values, right.asColumns(), nil
}

// bidiagonalSVD overwrites d with the singular values, falling, and returns the vectors as rows. Given
// a vector b, which it may overwrite, left has only their products with that.
func bidiagonalSVD(d, e, b []float64) (left, right grid, err error) {
	n := len(d)
	unit, err := largest(d, e)
	if err != nil {
		return grid{}, grid{}, err
	}
	if n <= smallOrder {
		if left, right = (grid{n, 1, 1, b}), identity(n, n); b == nil {
			left = identity(n, n)
		}
		if !chase(d, e, unit, left, right) {
			return grid{}, grid{}, errNoConvergence
		}
	} else if left, right = divideAndConquer(d, e, true); b != nil {
		along := make([]float64, n)
		left.dots(along, 1, b)
		left = grid{n, 1, 1, along}
	}
	sortRows(d, func(a, b float64) int { return cmp.Compare(b, a) }, left, right)
	return left, right, nil
}

// sortRows sorts the keys, and with them the rows of each grid.
func sortRows(keys []float64, compare func(a, b float64) int, grids ...grid) {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return compare(keys[i], keys[j]) })
	for i, j := range order {
		for j < i { // the row that was wanted has been swapped away
			j = order[j]
		}
		order[i], keys[i], keys[j] = j, keys[j], keys[i]
		for _, g := range grids {
			blas64.Swap(vector(g.row(i)), vector(g.row(j)))
		}
	}
}
