package operator

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	lapack "gonum.org/v1/gonum/lapack/gonum"

	"github.com/bip/bip/internal/kernels/simd"
)

// Norm returns the largest singular value of A, by at most 300 steps of [LargestEigenvalue].
func Norm(a Linear) float64 {
	rows, cols := a.Dims()
	image := make([]float64, rows)
	a.Apply(image, fixedDirection(cols))
	unit := length(image)
	if !(unit > 0x1p-1000 && unit < math.Inf(1)) {
		return unit
	}
	a = Scaled{1 / unit, a} // so that no square leaves the floats
	return unit * math.Sqrt(LargestEigenvalue(cols, 300, func(dst, x []float64) { RoundTrip(a, x, 0, image, dst) }))
}

// LargestEigenvalue returns that of a positive semidefinite matrix of size n, by Lanczos steps from a fixed
// start. It is never too large, beyond rounding. It stops when ten steps add less than one part in 10¹⁰,
// when two of the first add nothing but rounding, or after the most steps.
func LargestEigenvalue(n, most int, times func(dst, x []float64)) float64 {
	v, last, next := fixedDirection(n), make([]float64, n), make([]float64, n)
	var diagonal, beside []float64
	var largest, tenBefore, rest float64
	for step := 1; ; step++ {
		times(next, v)
		simd.Axpy(-rest, last, next)
		diagonal = append(diagonal, simd.Dot(v, next))
		simd.Axpy(-diagonal[step-1], v, next)
		if rest = length(next); !(rest < math.Inf(1)) {
			return rest
		}
		more := rest > 0x1p-48*diagonal[0] && step < most
		if !more || step%10 == 0 || step%2 == 0 && step < 16 {
			values, before := slices.Clone(diagonal), largest
			lapack.Implementation{}.Dsterf(step, values, slices.Clone(beside))
			if largest = values[step-1]; !more || largest-before <= 1e-14*largest {
				return largest
			}
		}
		if step%10 == 0 {
			if largest-tenBefore <= 1e-10*largest {
				return largest
			}
			tenBefore = largest
		}
		floats.Scale(1/rest, next)
		last, v, next, beside = v, next, last, append(beside, rest)
	}
}

func length(x []float64) float64 { return blas64.Nrm2(blas64.Vector{N: len(x), Inc: 1, Data: x}) }

// fixedDirection returns a random vector of length 1, which is always the same.
func fixedDirection(n int) []float64 {
	v, random := make([]float64, n), rand.New(rand.NewPCG(1, 2))
	for j := range v {
		v[j] = random.NormFloat64()
	}
	floats.Scale(1/length(v), v)
	return v
}

// NormBound returns at least [Norm], from the greatest sums of magnitudes along a row and down a column. It
// reads a stored matrix once, and is close for a blur. It is infinite for a kind of operator that it does not know.
func NormBound(a Linear) float64 {
	rows, cols := a.Dims()
	across, down := 0.0, make([]float64, cols)
	switch a := a.(type) {
	case Scaled:
		return math.Abs(a.Factor) * NormBound(a.Of)
	case *Convolution:
		return floats.Norm(a.kernel.weights, 1)
	case Dense:
		for i := range rows {
			row := a.Matrix.RawRowView(i)
			across = max(across, floats.Norm(row, 1))
			for j, v := range row[:len(down)] {
				down[j] += math.Abs(v)
			}
		}
	case *Sparse:
		for i := range rows {
			index, values := a.Row(i)
			across = max(across, floats.Norm(values, 1))
			for k, j := range index {
				down[j] += math.Abs(values[k])
			}
		}
	default:
		return math.Inf(1)
	}
	return math.Sqrt(across) * math.Sqrt(floats.Max(down))
}
