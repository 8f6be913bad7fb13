// Package numeric holds the small helpers on floating-point numbers that the numerical packages share.
package numeric

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return x-x == 0 }

// AllFinite reports whether every number is finite.
func AllFinite(numbers []float64) bool {
	for _, x := range numbers {
		if x-x != 0 {
			return false
		}
	}
	return true
}

// Dot returns the inner product of b and the start of a, summed in order. It is inlined, so it
// beats kernels.Dot on a handful of numbers.
func Dot(a, b []float64) (sum float64) {
	for i, x := range a[:len(b)] {
		sum += x * b[i]
	}
	return sum
}
