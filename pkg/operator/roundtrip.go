package operator

import (
	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels/simd"
)

// RoundTrip sets y to A x + keep y, and then back to Aᵀ y. That is a step of Golub and Kahan's
// bidiagonalisation, for which it reads a stored matrix only once.
func RoundTrip(a Linear, x []float64, keep float64, y, back []float64) {
	rows, cols := a.Dims()
	mustFit(rows, cols, y, x)
	mustFit(rows, cols, y, back)
	switch a := a.(type) {
	case Dense:
		floats.Scale(keep, y)
		simd.RoundTrip(a.Matrix.RawMatrix(), x, y, back)
		return
	case *Sparse:
		if simd.Enabled {
			floats.Scale(keep, y)
			a.tiled().roundTrip(x, y, back)
			return
		}
	case Stack:
		addUp(back, a, func(part Linear, term []float64) {
			n, _ := part.Dims()
			RoundTrip(part, x, keep, y[:n], term)
			y = y[n:]
		})
		return
	case Scaled:
		scaled := simd.NewScratch(cols)
		defer scaled.Release()
		RoundTrip(a.Of, floats.ScaleTo(scaled.Data, a.Factor, x), keep, y, back)
		floats.Scale(a.Factor, back)
		return
	}
	image := simd.NewScratch(rows)
	defer image.Release()
	a.Apply(image.Data, x)
	a.Adjoint(back, floats.AddScaledTo(y, image.Data, keep, y))
}
