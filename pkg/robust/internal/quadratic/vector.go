package quadratic

import (
	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
)

// long is the length from which the vector kernels repay their call.
const long = 16

// dot returns the product of y with the start of x.
func dot(x, y []float64) float64 {
	if len(y) < long {
		return numeric.Dot(x, y)
	}
	return kernels.Dot(x[:len(y)], y)
}

// subtract takes a multiple of the start of x from y.
func subtract(y []float64, by float64, x []float64) {
	switch x = x[:len(y)]; {
	case by == 0:
	case len(y) < long:
		for i := range y {
			y[i] -= by * x[i]
		}
	default:
		kernels.Axpy(-by, x, y)
	}
}
