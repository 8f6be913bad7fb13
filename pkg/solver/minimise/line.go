package minimise

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
)

// A line searches along a direction, bent to stay in the ranges. It holds the last point tried.
type line struct {
	*objective
	x, grad []float64
	value   float64
}

func newLine(o *objective, n int) *line {
	return &line{objective: o, x: make([]float64, n), grad: make([]float64, n)}
}

// try moves by a share of the direction, and returns the slope along the bent line there.
func (l *line) try(from, direction []float64, share float64) (slope float64) {
	floats.AddScaledTo(l.x, from, share, direction)
	leastsq.Clamp(l.x, l.Low, l.High)
	l.value = l.objective.value(l.x, l.grad)
	for i, x := range l.x {
		if x > l.Low[i] && x < l.High[i] {
			slope += l.grad[i] * direction[i]
		}
	}
	return slope
}

// search returns a share of the direction, up to most, that lowers the value and leaves at
// most flatness of the slope. A rise within noise counts if the slope has flattened. It
// returns 0 if it finds no lower point.
func (l *line) search(from, direction []float64, value, slope, flatness, most, noise float64) float64 {
	if !(slope < 0) {
		return 0
	}
	low, lowSlope, high, highSlope := 0.0, slope, math.Inf(1), math.NaN()
	share := 1.0
	for range 50 {
		here := l.try(from, direction, share)
		lower := l.value <= value+noise && numeric.Finite(here)
		switch {
		case lower && (math.Abs(here) <= -flatness*slope || here < 0 && share >= most):
			return share
		case lower && here < 0:
			low, lowSlope = share, here
		default:
			high, highSlope = share, here
		}
		if share = 4 * share; numeric.Finite(high) {
			// The secant of the slopes, kept off the ends so that the bracket shrinks.
			part := 0.25
			if highSlope > 0 {
				part = min(max(lowSlope/(lowSlope-highSlope), 0.1), 0.9)
			}
			share = low + part*(high-low)
		}
		if high-low < 1e-3*low {
			break
		}
	}
	if low > 0 {
		if l.try(from, direction, low); l.value < value {
			return low
		}
	}
	return 0
}
