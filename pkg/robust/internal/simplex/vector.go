package simplex

import (
	"math"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
)

// long is the length from which a vector is worth a call of assembly.
const long = 12

func dot(a, b []float64) float64 {
	if len(a) >= long {
		return kernels.Dot(a, b)
	}
	return numeric.Dot(a, b)
}

// addScaled adds a multiple of line to sum.
func addScaled(sum []float64, by float64, line []float64) {
	if len(line) >= long {
		kernels.Axpy(by, line, sum)
		return
	}
	sum = sum[:len(line)]
	for i, x := range line {
		sum[i] += by * x
	}
}

// dotSized returns an inner product, and the sum of its terms' magnitudes.
func dotSized(a, b []float64) (sum, size float64) {
	done := 0
	if b = b[:len(a)]; len(a) >= long {
		done, sum, size = dotFours(a, b)
	}
	for i := done; i < len(a); i++ {
		term := a[i] * b[i]
		sum, size = sum+term, size+math.Abs(term)
	}
	return sum, size
}

// addSized is addScaled, and also adds the terms' magnitudes to size.
func addSized(sum, size []float64, by float64, line []float64) {
	done := 0
	if sum, size = sum[:len(line)], size[:len(line)]; len(line) >= long {
		done = addFours(sum, size, by, line)
	}
	for i := done; i < len(line); i++ {
		term := by * line[i]
		sum[i] += term
		size[i] += math.Abs(term)
	}
}
