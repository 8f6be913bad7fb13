// Package operator holds the linear maps of inverse problems: matrices, convolutions,
// projections and their compositions, each with its exact adjoint.
//
// Images are flat and row-major. An operator never changes once it is made, and is safe for
// concurrent use. A vector of the wrong length is a programming error, and panics.
package operator

import "fmt"

// Linear is a matrix A that is known by its products. Both overwrite dst, which must not
// overlap their argument.
type Linear interface {
	Dims() (rows, cols int)
	// Apply sets dst to A x.
	Apply(dst, x []float64)
	// Adjoint sets dst to Aᵀ y.
	Adjoint(dst, y []float64)
}

// Shape is the size of an image. A vector is an image of one row.
type Shape struct{ Rows, Cols int }

// Vector returns the shape of a vector of n elements.
func Vector(n int) Shape { return Shape{1, n} }

// Len returns the number of elements.
func (s Shape) Len() int { return s.Rows * s.Cols }

func (s Shape) String() string {
	if s.Rows == 1 {
		return fmt.Sprint(s.Cols)
	}
	return fmt.Sprintf("%d × %d", s.Rows, s.Cols)
}

// mustFit panics unless out and in are as long as the columns and the rows of a matrix.
func mustFit(rows, cols int, out, in []float64) {
	if len(out) != rows || len(in) != cols {
		panic(fmt.Sprintf("operator: a %d × %d matrix does not map %d numbers to %d", rows, cols, len(in), len(out)))
	}
}
