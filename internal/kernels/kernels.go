// Package kernels is dense linear algebra.
//
// Importing it installs tuned routines behind gonum's blas64 and lapack64, so products, triangular
// solves and inverses, and dense and banded Cholesky factorisations are called through gonum as
// usual. The orthogonal factorisations are functions of this package. They never change their
// arguments, and they panic on a wrong shape, as gonum does.
package kernels

import (
	"errors"
	"math"

	"github.com/bip/bip/internal/kernels/simd"
)

// ErrNotFinite is the error of a decomposition whose matrix holds a NaN or an infinity.
var ErrNotFinite = errors.New("the matrix has an entry that is not a finite number")

// Dot returns the inner product of two vectors of the same length.
func Dot(x, y []float64) float64 { return simd.Dot(x, y) }

// Axpy adds alpha x to y, which has the same length.
func Axpy(alpha float64, x, y []float64) { simd.Axpy(alpha, x, y) }

// Mul sets dst to x times y, element by element, and returns it. All have the same length.
func Mul(dst, x, y []float64) []float64 { return simd.Mul(dst, x, y) }

// largest returns the greatest magnitude in the vectors, or ErrNotFinite.
func largest(vectors ...[]float64) (float64, error) {
	top := 0.0
	for _, x := range vectors {
		for _, v := range x {
			top = max(top, math.Abs(v))
		}
	}
	if !(top <= math.MaxFloat64) {
		return 0, ErrNotFinite
	}
	return top, nil
}
