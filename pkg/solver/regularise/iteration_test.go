package regularise

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/operator"
)

func TestTheRootMapsTheDataToTheIterate(t *testing.T) {
	values := make([]float64, 7*4)
	for i := range values {
		values[i] = math.Sin(float64(i * i))
	}
	for _, a := range []operator.Linear{operator.NewDense(7, 4, values), operator.Scaled{Factor: 0.5, Of: operator.NewDense(4, 7, values)}} {
		m, n := a.Dims()
		for _, it := range []Iteration{Kaczmarz(a, 0.3, nil, nil), Landweber(a, 0.05, nil, nil)} {
			for _, steps := range []int{1, 2, 13} {
				want, _, err := it.Run(nil, values[1:][:m], steps)
				got := make([]float64, n)
				operator.Dense{Matrix: it.Root(steps)}.Apply(got, values[1:][:m])
				if err != nil || !floats.EqualApprox(got, want, 1e-12) {
					t.Errorf("%d x %d, %d steps: got %v, want %v; %v", m, n, steps, got, want, err)
				}
			}
		}
	}
}

// The solution swings deeply at first, and the L turns at the sixth point.
func TestASwingIsNoCorner(t *testing.T) {
	var curve []Point
	for _, p := range [][2]float64{{1000, 30}, {900, 17}, {800, 27}, {100, 18}, {25, 17}, {21, 17}, {20.9, 18}, {20.8, 19}} {
		curve = append(curve, Point{Residual: p[0], Penalty: p[1]})
	}
	if got := must.Get(deepestCorner(curve)); got != 5 {
		t.Errorf("the corner is at %d", got)
	}
}

func TestARuleStopsSoonAfterItsChoice(t *testing.T) {
	gains, b := make(operator.Diagonal, 200), make([]float64, 200)
	for i := range gains {
		gains[i] = math.Exp(-float64(i) / 10)
		b[i] = gains[i]*gains[i] + 3e-3*math.Sin(float64(i*i))
	}
	choice := must.Get(Landweber(gains, 1, nil, nil).Choose(nil, GCV, b, 100_000, 1))
	if choice.Amount < 150 || float64(len(choice.Curve)) > 3*choice.Amount {
		t.Errorf("it chose %g steps, and took %d", choice.Amount, len(choice.Curve))
	}
}

func TestALeapEndsWhereTheIterationDoes(t *testing.T) {
	const m, n, steps = 260, 200, 400
	rng := rand.New(rand.NewPCG(1, 1))
	for name, entry := range map[string]func(i, j int) float64{
		"smooth":   func(i, j int) float64 { return 1 / (1 + math.Abs(float64(i)/m-float64(j)/n)*30) },
		"random":   func(int, int) float64 { return rng.NormFloat64() },
		"rank one": func(i, j int) float64 { return float64(i * j) },
	} {
		dense, b := mat.NewDense(m, n, nil), make([]float64, m)
		dense.Apply(func(i, j int, _ float64) float64 { return entry(i, j) }, dense)
		for i := range b {
			b[i] = 1 + math.Sin(float64(i*i))
		}
		a := operator.Dense{Matrix: dense}
		step := 1.9 / operator.Norm(a) / operator.Norm(a)
		want, points, _ := Landweber(a, step, nil, nil).Run(nil, b, steps)
		got, curve, err := Leap(nil, a, b, steps, step)
		if err != nil || got == nil || floats.Distance(got, want, 2) > 1e-8*floats.Norm(want, 2) || math.Abs(curve[len(curve)-1].Residual/points[steps-1].Residual-1) > 1e-8 {
			t.Errorf("%s: the leap differs; %v", name, err)
		}
	}
}
