package operator

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Small whole numbers add up exactly in any order.
func TestSparseProductsAreExactAcrossTiles(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	whole := func(n int) []float64 {
		x := noise(random, n)
		for i := range x {
			x[i] = math.Round(10 * x[i])
		}
		return x
	}
	for _, c := range []struct{ rows, cols, most int }{{0, 3, 0}, {5, 1, 2}, {4500, 70_000, 12}, {2100, 9000, 150}, {9, 40_000, 200_000}} {
		a := byRows(c.rows, c.cols, func(_ int, add func(int, float64)) {
			for range random.IntN(c.most) {
				add(random.IntN(c.cols), float64(random.IntN(9)-4))
			}
		})
		x, y := whole(c.cols), whole(c.rows)
		ax, aty := make([]float64, c.rows), make([]float64, c.cols)
		for i := range c.rows {
			a.addRow(i, 1, func(j int, value float64) { ax[i], aty[j] = ax[i]+value*x[j], aty[j]+value*y[i] })
		}
		image, pull := whole(c.rows), whole(c.cols)
		a.Apply(image, x)
		if a.Adjoint(pull, y); !slices.Equal(image, ax) || !slices.Equal(pull, aty) {
			t.Errorf("%v: the products are not the sums of their terms", c)
		}
		a.Adjoint(aty, ax)
		if RoundTrip(a, x, 0, y, pull); !slices.Equal(y, ax) || !slices.Equal(pull, aty) {
			t.Errorf("%v: a round trip is not its two products", c)
		}
	}
}
