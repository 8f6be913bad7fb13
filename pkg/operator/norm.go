package operator

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	lapack "gonum.org/v1/gonum/lapack/gonum"

	"github.com/bip/bip/internal/kernels/simd"
)

// Norm returns the largest singular value of A by Lanczos steps from a fixed start. It is never
// too large, beyond rounding, and stops when ten steps add less than one part in 10¹⁰, or at 300.
func Norm(a Linear) float64 {
	rows, cols := a.Dims()
	u, v, back := make([]float64, rows), make([]float64, cols), make([]float64, cols)
	random := rand.New(rand.NewPCG(1, 2))
	for j := range v {
		v[j] = random.NormFloat64()
	}
	floats.Scale(1/floats.Norm(v, 2), v)
	a.Apply(u, v)
	unit := floats.Norm(u, 2)
	if !(unit > 0x1p-1000 && unit < math.Inf(1)) {
		return unit
	}
	floats.Scale(1/unit, u)
	a = Scaled{1 / unit, a} // so that no square leaves the floats
	a.Adjoint(back, u)
	// The lengths are the entries of a bidiagonal matrix with the same extreme singular values.
	lengths, norm := []float64{1}, 0.0
	normalise := func(x []float64) (length float64, more bool) {
		length = math.Sqrt(simd.Dot(x, x))
		lengths = append(lengths, length)
		floats.Scale(1/length, x)
		return length, length > 0x1p-48
	}
	for step := 1; ; step++ {
		beside, more := normalise(floats.AddScaledTo(v, back, -lengths[len(lengths)-1], v))
		if more = more && step < 300; !more || step%10 == 0 {
			before := norm
			if norm = bidiagonalNorm(lengths); !more || norm-before <= 1e-10*norm {
				return unit * norm
			}
		}
		RoundTrip(a, v, -beside, u, back)
		on, more := normalise(u)
		if !more {
			return unit * bidiagonalNorm(lengths)
		}
		floats.Scale(1/on, back)
	}
}

// bidiagonalNorm returns the largest eigenvalue of the tridiagonal matrix that has the lengths
// beside a diagonal of zeros.
func bidiagonalNorm(lengths []float64) float64 {
	values := make([]float64, len(lengths)+1)
	lapack.Implementation{}.Dsterf(len(values), values, slices.Clone(lengths))
	return values[len(values)-1]
}
