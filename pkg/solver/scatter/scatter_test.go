package scatter_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/pkg/solver/scatter"
)

func samples(n, dim int, f func(x []float64) float64) (list []scatter.Sample) {
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		x := make([]float64, dim)
		for j := range x {
			x[j] = math.Cos(math.Pi * random.Float64())
		}
		list = append(list, scatter.Sample{X: x, Y: []float64{f(x)}})
	}
	return list
}

func Example() {
	known := samples(200, 2, func(x []float64) float64 { return math.Exp(x[0]) * x[1] })
	fit := scatter.NewPolynomial(known).Through(known, 1e-6)
	fmt.Printf("%.5f\n", fit.Value([]float64{1, 1}, 0))
	// Output: 2.71828
}

func TestAFitPassesThroughItsSamplesAndHasItsOwnSlopes(t *testing.T) {
	for dim := 1; dim <= 3; dim++ {
		known := samples(60*dim, dim, func(x []float64) float64 { return math.Abs(x[0]-0.2) + math.Sin(3*x[dim-1]*x[0]) + x[dim/2]*x[0] })
		fit := scatter.NewPolynomial(known).Through(known, 0)
		for _, s := range known {
			if got := fit.Value(s.X, 0); math.Abs(got-s.Y[0]) > 1e-10 {
				t.Fatalf("got %v at %v, want %v", got, s.X, s.Y[0])
			}
		}
		const h = 1e-4
		x := []float64{0.31, -0.4, 0.6}[:dim]
		moved := func(i int, a float64, j int, b float64) float64 {
			y := append([]float64(nil), x...)
			y[i] += a
			y[j] += b
			return fit.Value(y, 0)
		}
		want := []float64{fit.Value(x, 0)}
		for i := range dim {
			want = append(want, (moved(i, h, i, 0)-moved(i, -h, i, 0))/(2*h))
		}
		for i := range dim {
			for j := i; j < dim; j++ {
				second := (moved(i, h, j, h) - moved(i, h, j, -h) - moved(i, -h, j, h) + moved(i, -h, j, -h)) / (4 * h * h)
				if i == j {
					second /= 2
				}
				want = append(want, second)
			}
		}
		jet := make([]float64, len(want))
		fit.Expand(jet, x, 0)
		for i, got := range jet {
			if math.Abs(got-want[i]) > 1e-4 {
				t.Errorf("in %d variables, coefficient %d is %v, want %v", dim, i, got, want[i])
			}
		}
	}
}

func TestAPolynomialCopesWithAFlag(t *testing.T) {
	known := samples(100, 2, func(x []float64) float64 {
		x[1] = math.Copysign(1, x[1])
		return x[0] * x[0] * x[1]
	})
	if got := scatter.NewPolynomial(known).Through(known, 1).Value([]float64{0.5, -1}, 0); math.Abs(got+0.25) > 1e-13 {
		t.Errorf("got %v, want -0.25", got)
	}
}
