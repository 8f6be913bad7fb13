package operator

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

// Dense is a matrix with every entry stored.
type Dense struct{ Matrix *mat.Dense }

// NewDense returns the matrix whose rows follow one another in values, which it keeps.
func NewDense(rows, cols int, values []float64) Dense {
	return Dense{mat.NewDense(rows, cols, values)}
}

// Dims returns the size of the matrix.
func (d Dense) Dims() (rows, cols int) { return d.Matrix.Dims() }

// Apply sets dst to A x.
func (d Dense) Apply(dst, x []float64) { d.multiply(blas.NoTrans, dst, x, dst, x) }

// Adjoint sets dst to Aᵀ y.
func (d Dense) Adjoint(dst, y []float64) { d.multiply(blas.Trans, dst, y, y, dst) }

func (d Dense) multiply(t blas.Transpose, dst, src, out, in []float64) {
	a := d.Matrix.RawMatrix()
	mustFit(a.Rows, a.Cols, out, in)
	blas64.Implementation().Dgemv(t, a.Rows, a.Cols, 1, a.Data, a.Stride, src, 1, 0, dst, 1)
}
