package scatter

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/formula/taylor"
)

// mostCubes is the number of samples in one variable beyond which a spline is kept piece by piece.
// That is quicker, and samples that crowd at a pole do not cost it digits elsewhere.
const mostCubes = 16

// A line is a spline in one variable. It is constant beyond its ends.
type line struct {
	interp.NaturalCubic
	from, to float64
}

// newLines returns a line for each column of values, which has a row for each sample.
func newLines(samples []Sample, values *mat.Dense) []line {
	x, y, order := make([]float64, len(samples)), make([]float64, len(samples)), make([]int, len(samples))
	for i, s := range samples {
		x[i] = s.X[0]
	}
	floats.ArgsortStable(x, order)
	lines := make([]line, len(samples[0].Y))
	for k := range lines {
		for i, row := range order {
			y[i] = values.At(row, k)
		}
		lines[k].from, lines[k].to = x[0], slices.Max(x)
		_ = lines[k].Fit(x, y) // its system is diagonally dominant
	}
	return lines
}

func (l *line) addSlopes(jet taylor.Quadratic, x float64) {
	const step = 1e-7
	x = max(l.from, min(l.to, x))
	a, b := max(l.from, x-step), min(l.to, x+step)
	jet[1] += l.PredictDerivative(x)
	jet[2] += (l.PredictDerivative(b) - l.PredictDerivative(a)) / (b - a) / 2
}
