package kernels

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

// deferred is an update that a matrix still owes: minus the sum, over the first count rows l of
// left and r of right, of the outer products l rᵀ.
type deferred struct {
	left, right grid
	count       int
	overlaps    []float64
}

func newDeferred(rows, cols int) deferred {
	most := 2 * min(panelSteps, rows)
	return deferred{left: newGrid(most, rows), right: newGrid(most, cols), overlaps: make([]float64, most)}
}

func (u deferred) transposed() deferred {
	u.left, u.right = u.right, u.left
	return u
}

// corner returns the factors of the update to the rows from i, in the columns from j.
func (u deferred) corner(i, j int) (left, right grid) {
	return u.left.slice(0, u.count, i, u.left.cols), u.right.slice(0, u.count, j, u.right.cols)
}

// updateRow brings up to date a copy of row i, from column j.
func (u deferred) updateRow(row []float64, i, j int) {
	left, right := u.corner(i, j)
	right.addRows(row, -1, left.column(0))
}

// updateProduct brings up to date y = alpha F x, where F is the matrix from row i and column j.
func (u deferred) updateProduct(y []float64, alpha float64, x []float64, i, j int) {
	left, right := u.corner(i, j)
	right.dots(u.overlaps[:u.count], 1, x)
	left.addRows(y, -alpha, vector(u.overlaps[:u.count]))
}

// add defers l rᵀ, which falls on the last rows and columns, and reports whether there is room for more.
func (u *deferred) add(l, r []float64) bool {
	copy(u.left.row(u.count)[u.left.cols-len(l):], l)
	copy(u.right.row(u.count)[u.right.cols-len(r):], r)
	u.count++
	return u.count < u.left.rows
}

// Tridiagonalise factors a as Q T Qᵀ, and returns the n diagonal and n-1 other entries of T.
func Tridiagonalise(a *mat.SymDense) (q *Orthogonal, diagonal, off []float64) {
	n, raw := a.SymmetricDim(), a.RawSymmetric()
	f, owed := newGrid(n, n), newDeferred(n, n)
	for i := range n {
		copy(f.row(i)[i:], raw.Data[i*raw.Stride+i:])
	}
	diagonal, off = make([]float64, n), make([]float64, n-1)
	tau, work := make([]float64, n-1), make([]float64, n)
	for i := range n {
		row := f.row(i)[i:]
		owed.updateRow(row, i, i)
		if diagonal[i] = row[0]; i == n-1 {
			break
		}
		// Reflecting both sides of the rest subtracts v wᵀ + w vᵀ from it.
		v, w := row[1:], work[i+1:]
		rest := blas64.Symmetric{Uplo: blas.Upper, N: len(v), Stride: f.stride, Data: f.from(i+1, i+1).data}
		off[i], tau[i] = newReflector(v)
		blas64.Symv(tau[i], rest, vector(v), 0, vector(w))
		owed.updateProduct(w, tau[i], v, i+1, i+1)
		Axpy(-tau[i]/2*Dot(w, v), v, w)
		if owed.add(v, w); !owed.add(w, v) {
			vs, ws := owed.corner(i+1, i+1)
			blas64.Syr2k(blas.Trans, -1, vs.evenRows().general(), ws.evenRows().general(), 1, rest)
			owed.count = 0
		}
	}
	return (&Orthogonal{order: n}).extend(1, f.from(0, 1), tau), diagonal, off
}

func (g grid) evenRows() grid { return grid{g.rows / 2, g.cols, 2 * g.stride, g.data} }

// Bidiagonalise factors an m x n matrix with m >= n as Q [B; 0] Pᵀ, and returns the n diagonal
// and n-1 superdiagonal entries of B.
func Bidiagonalise(a mat.Matrix) (q *Orthogonal, diagonal, off []float64, p *Orthogonal) {
	if m, n := a.Dims(); m < n {
		panic(mat.ErrShape)
	}
	q, f := shorten(columnsOf(a))
	n, m := f.rows, f.cols
	owed, across := newDeferred(n, m), newGrid(n-1, n-1)
	diagonal, off = make([]float64, n), make([]float64, n-1)
	tauQ, tauP, work := make([]float64, n), make([]float64, n-1), make([]float64, m)
	for i := range n {
		v := f.row(i)[i:]
		owed.updateRow(v, i, i)
		if diagonal[i], tauQ[i] = newReflector(v); i == n-1 {
			break
		}
		y := work[i+1 : n]
		f.from(i+1, i).dots(y, tauQ[i], v)
		owed.updateProduct(y, tauQ[i], v, i+1, i)
		owed.add(y, v)

		u, x, rest := across.row(i)[i:], work[i+1:], f.from(i+1, i+1)
		blas64.Copy(f.from(i+1, 0).column(i), vector(u))
		owed.transposed().updateRow(u, i, i+1)
		off[i], tauP[i] = newReflector(u)
		clear(x)
		rest.addRows(x, tauP[i], vector(u))
		owed.transposed().updateProduct(x, tauP[i], u, i+1, i+1)
		if !owed.add(u, x) {
			left, right := owed.corner(i+1, i+1)
			blas64.Gemm(blas.Trans, blas.NoTrans, -1, left.general(), right.general(), 1, rest.general())
			owed.count = 0
		}
	}
	return q.extend(0, f, tauQ), diagonal, off, (&Orthogonal{order: n}).extend(1, across, tauP)
}
