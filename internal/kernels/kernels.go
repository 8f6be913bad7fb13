// Package kernels is dense linear algebra.
//
// Importing it installs tuned routines behind gonum's blas64 and lapack64, so products, triangular
// solves and inverses, and dense and banded Cholesky factorisations are called through gonum as
// usual. The orthogonal factorisations are functions of this package. They never change their
// arguments, and they panic on a wrong shape, as gonum does.
package kernels

import (
	"errors"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"
)

var portable gonum.Implementation

// ErrNotFinite is the error of a decomposition whose matrix holds a NaN or an infinity.
var ErrNotFinite = errors.New("the matrix has an entry that is not a finite number")

// Dot returns the inner product of two vectors of the same length.
func Dot(x, y []float64) float64 { return floats.Dot(x, y) }

// Axpy adds alpha x to y, which has the same length.
func Axpy(alpha float64, x, y []float64) { floats.AddScaled(y, alpha, x) }

// Orthogonal is a square orthogonal matrix Q, kept as a product of Householder reflectors.
// It is safe for concurrent use.
type Orthogonal struct {
	v     blas64.General
	tau   []float64
	shift int
}

// Apply overwrites b with Q b. A vector x is mat.NewDense(len(x), 1, x).
func (q *Orthogonal) Apply(b *mat.Dense) { q.apply(blas.Trans, b.RawMatrix()) }

// ApplyTransposed overwrites b with Qᵀ b.
func (q *Orthogonal) ApplyTransposed(b *mat.Dense) { q.apply(blas.NoTrans, b.RawMatrix()) }

// Columns returns the first k columns of Q.
func (q *Orthogonal) Columns(k int) *mat.Dense {
	b := mat.NewDense(q.v.Cols, k, nil)
	for i := range k {
		b.Set(i, i, 1)
	}
	q.Apply(b)
	return b
}

func (q *Orthogonal) apply(t blas.Transpose, b blas64.General) {
	if len(q.tau) > 0 {
		work := make([]float64, 64*(b.Cols+65))
		portable.Dormlq(blas.Left, t, b.Rows-q.shift, b.Cols, len(q.tau), q.v.Data[q.shift:], q.v.Stride, q.tau, b.Data[q.shift*b.Stride:], b.Stride, work, len(work))
	}
}

func split(a *mat.Dense, tau []float64) (*Orthogonal, *mat.Dense) {
	_, n := a.Dims()
	r := mat.NewDense(len(tau), n, nil)
	for i := range tau {
		copy(r.RawRowView(i)[i:], a.RawRowView(i)[i:])
	}
	return &Orthogonal{v: mat.DenseCopyOf(a.T()).RawMatrix(), tau: tau}, r
}

// QR factors an m x n matrix as Q [R; 0], where R is min(m, n) x n and zero below its diagonal.
func QR(a mat.Matrix) (q *Orthogonal, r *mat.Dense) {
	m, n := a.Dims()
	f, tau, work := mat.DenseCopyOf(a), make([]float64, min(m, n)), make([]float64, 64*(n+1))
	portable.Dgeqrf(m, n, f.RawMatrix().Data, n, tau, work, len(work))
	return split(f, tau)
}

// PivotedQR is QR of the matrix whose column j is column pivots[j] of a. The pivots are chosen so
// that the diagonal of R does not grow in magnitude.
func PivotedQR(a mat.Matrix) (q *Orthogonal, r *mat.Dense, pivots []int) {
	m, n := a.Dims()
	f, tau, work := mat.DenseCopyOf(a), make([]float64, min(m, n)), make([]float64, 64*(n+1))
	pivots = make([]int, n)
	for j := range pivots {
		pivots[j] = -1
	}
	portable.Dgeqp3(m, n, f.RawMatrix().Data, n, pivots, tau, work, len(work))
	q, r = split(f, tau)
	return q, r, pivots
}

// Tridiagonalise factors a as Q T Qᵀ, and returns the n diagonal and n-1 other entries of T.
func Tridiagonalise(a *mat.SymDense) (q *Orthogonal, diagonal, off []float64) {
	n := a.SymmetricDim()
	f, work := mat.DenseCopyOf(a), make([]float64, 64*n)
	diagonal, off, tau := make([]float64, n), make([]float64, n-1), make([]float64, n-1)
	portable.Dsytrd(blas.Lower, n, f.RawMatrix().Data, n, diagonal, off, tau, work, len(work))
	return &Orthogonal{mat.DenseCopyOf(f.T()).RawMatrix(), tau, 1}, diagonal, off
}

// Bidiagonalise factors an m x n matrix with m >= n as Q [B; 0] Pᵀ, and returns the n diagonal
// and n-1 superdiagonal entries of B.
func Bidiagonalise(a mat.Matrix) (q *Orthogonal, diagonal, off []float64, p *Orthogonal) {
	m, n := a.Dims()
	f, work := mat.DenseCopyOf(a), make([]float64, 64*(m+n))
	diagonal, off, tauQ, tauP := make([]float64, n), make([]float64, n-1), make([]float64, n), make([]float64, n)
	portable.Dgebrd(m, n, f.RawMatrix().Data, n, diagonal, off, tauQ, tauP, work, len(work))
	return &Orthogonal{mat.DenseCopyOf(f.T()).RawMatrix(), tauQ, 0}, diagonal, off, &Orthogonal{f.RawMatrix(), tauP[:n-1], 1}
}

// Eigen factors a as V diag(values) Vᵀ, with values rising and the eigenvectors in V's columns.
func Eigen(a *mat.SymDense) (values []float64, v *mat.Dense, err error) {
	var e mat.EigenSym
	if !e.Factorize(a, true) {
		return nil, nil, ErrNotFinite
	}
	v = new(mat.Dense)
	e.VectorsTo(v)
	return e.Values(nil), v, nil
}

// SVD factors an m x n matrix as U diag(values) Vᵀ, with min(m, n) values, falling, and as many
// orthonormal columns in U and in V.
func SVD(a mat.Matrix) (u *mat.Dense, values []float64, v *mat.Dense, err error) {
	var s mat.SVD
	if !s.Factorize(a, mat.SVDThin) {
		return nil, nil, nil, ErrNotFinite
	}
	u, v = new(mat.Dense), new(mat.Dense)
	s.UTo(u)
	s.VTo(v)
	return u, s.Values(nil), v, nil
}

// SingularValues returns the values of SVD alone, in less than half the time.
func SingularValues(a mat.Matrix) ([]float64, error) {
	var s mat.SVD
	if !s.Factorize(a, mat.SVDNone) {
		return nil, ErrNotFinite
	}
	return s.Values(nil), nil
}

var _ lapack.Float64 = portable
