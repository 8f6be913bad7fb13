package operator

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	lapack "gonum.org/v1/gonum/lapack/gonum"
)

// Norm returns the largest singular value of A by Lanczos steps from a fixed start. It is never
// too large, beyond rounding, and stops when ten steps add less than one part in 10¹⁰, or at 300.
func Norm(a Linear) float64 {
	rows, cols := a.Dims()
	u, v := make([]float64, rows), make([]float64, cols)
	nextU, nextV := make([]float64, rows), make([]float64, cols)
	random := rand.New(rand.NewPCG(1, 2))
	for j := range v {
		v[j] = random.NormFloat64()
	}
	floats.Scale(1/floats.Norm(v, 2), v)
	// The lengths are the entries of a bidiagonal matrix with the same extreme singular values.
	var lengths []float64
	advance := func(product func(dst, src []float64), last, next, from []float64) bool {
		product(next, from)
		if len(lengths) > 0 {
			floats.AddScaled(next, -lengths[len(lengths)-1], last)
		}
		length := floats.Norm(next, 2)
		lengths = append(lengths, length)
		floats.ScaleTo(last, 1/length, next)
		return length > 0x1p-48*lengths[0]
	}
	norm := 0.0
	for step := 1; ; step++ {
		more := advance(a.Apply, u, nextU, v) && advance(a.Adjoint, v, nextV, u) && step < 300
		if more && step%10 != 0 {
			continue
		}
		before := norm
		if norm = bidiagonalNorm(lengths); !more || norm-before <= 1e-10*norm {
			return norm
		}
	}
}

// bidiagonalNorm returns the largest eigenvalue of the tridiagonal matrix that has the lengths
// beside a diagonal of zeros.
func bidiagonalNorm(lengths []float64) float64 {
	values := make([]float64, len(lengths)+1)
	lapack.Implementation{}.Dsterf(len(values), values, slices.Clone(lengths))
	return values[len(values)-1]
}
