package kernels

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels/simd"
)

// grid is a row-major matrix that, unlike a mat.Dense, may be empty and is sliced at no cost.
// The factorisations keep each vector that they work on as a row.
type grid struct {
	rows, cols, stride int
	data               []float64
}

// newGrid returns zeros. Long rows lie an odd number of cache lines apart, so that a column does
// not crowd into a few sets of the cache.
func newGrid(rows, cols int) grid {
	stride := max(cols, 1)
	if cols >= 64 {
		stride = (cols+7)&^15 + 8
	}
	return grid{rows, cols, stride, make([]float64, rows*stride)}
}

func identity(rows, cols int) grid {
	g := newGrid(rows, cols)
	for i := range min(rows, cols) {
		g.row(i)[i] = 1
	}
	return g
}

// asGrid shares a's memory.
func asGrid(a *mat.Dense) grid {
	raw := a.RawMatrix()
	return grid{raw.Rows, raw.Cols, raw.Stride, raw.Data}
}

// columnsOf returns a copy of a's columns, as rows.
func columnsOf(a mat.Matrix) grid {
	m, n := a.Dims()
	g := newGrid(n, m)
	if dense, ok := a.(*mat.Dense); ok {
		asGrid(dense).transposeTo(g)
		return g
	}
	var columns mat.Dense
	columns.SetRawMatrix(g.general())
	columns.Copy(a.T())
	return g
}

// asColumns returns a new matrix whose columns are g's rows.
func (g grid) asColumns() *mat.Dense {
	a := mat.NewDense(g.cols, g.rows, nil)
	g.transposeTo(asGrid(a))
	return a
}

func (g grid) transposeTo(dst grid) {
	simd.Transpose(dst.data, dst.stride, g.data, g.stride, g.rows, g.cols)
}

func (g grid) row(i int) []float64 { return g.data[i*g.stride:][:g.cols] }

// slice returns the rows from top to before bottom, in the columns from left to before right.
func (g grid) slice(top, bottom, left, right int) grid {
	return grid{bottom - top, right - left, g.stride, g.data[min(top*g.stride+left, len(g.data)):]}
}

func (g grid) from(top, left int) grid { return g.slice(top, g.rows, left, g.cols) }

func (g grid) general() blas64.General {
	return blas64.General{Rows: g.rows, Cols: g.cols, Stride: g.stride, Data: g.data}
}

// column returns column j, which has at least one entry.
func (g grid) column(j int) blas64.Vector {
	return blas64.Vector{N: g.rows, Inc: g.stride, Data: g.data[j:]}
}

func vector(x []float64) blas64.Vector { return blas64.Vector{N: len(x), Inc: 1, Data: x} }

// dots sets y[i] to alpha times the inner product of x and row i.
func (g grid) dots(y []float64, alpha float64, x []float64) {
	blas64.Gemv(blas.NoTrans, alpha, g.general(), vector(x), 0, vector(y))
}

// addRows adds to y each row i times alpha weights[i].
func (g grid) addRows(y []float64, alpha float64, weights blas64.Vector) {
	blas64.Gemv(blas.Trans, alpha, g.general(), weights, 1, vector(y))
}
