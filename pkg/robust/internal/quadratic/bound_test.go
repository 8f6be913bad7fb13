package quadratic_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/robust/internal/quadratic"
)

func draw(random *rand.Rand, space taylor.Space, curvature float64) taylor.Quadratic {
	p := make(taylor.Quadratic, space.Size())
	for i := range p {
		if p[i] = random.NormFloat64() * float64(random.IntN(3)); i > space.Dim() {
			p[i] *= curvature
		}
	}
	return p
}

func TestNoPointWithinTheWallsPassesTheBound(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		space := taylor.NewSpace(1 + random.IntN(5))
		objective, walls := draw(random, space, 2), []taylor.Quadratic{}
		for range random.IntN(4) {
			walls = append(walls, draw(random, space, 0.3*float64(random.IntN(2))))
		}
		bounder := quadratic.NewBounder(space)
		bound := bounder.Bound(objective, walls, math.Inf(-1))
		for try := range 200 {
			x, inside := make([]float64, space.Dim()), true
			for i := range x { // near the claimed peak, then further off
				x[i] = max(-1, min(1, bounder.At[i]+random.NormFloat64()*math.Pow(1.05, float64(try-180))))
			}
			for _, wall := range walls {
				inside = inside && space.Value(wall, x) >= 0
			}
			if value := space.Value(objective, x); inside && !(value <= bound) {
				t.Fatalf("seed %d: %v at %v passes %v", seed, value, x, bound)
			}
		}
	}
}

func TestBoundsAreSharp(t *testing.T) {
	space := taylor.NewSpace(2)
	for name, c := range map[string]struct {
		objective taylor.Quadratic
		walls     []taylor.Quadratic
		want      float64
	}{
		"a saddle":         {taylor.Quadratic{0, 0, 0, 0, 1, 0}, nil, 1},
		"a ridge":          {taylor.Quadratic{0, 1, 1, -1, -2, -1}, nil, 0.25},
		"behind a wall":    {taylor.Quadratic{0, 0, 0, -1, 0, -1}, []taylor.Quadratic{{-1, 1, 1, 0, 0, 0}}, -0.5},
		"along a wall":     {taylor.Quadratic{0, 1, 1, 0, 0, 0}, []taylor.Quadratic{{0.5, -1, -1, 0, 0, 0}}, 0.5},
		"between no walls": {taylor.Quadratic{1, 0, 0, 0, 0, 0}, []taylor.Quadratic{{-1, 1, 1, 0, 0, 0}, {0.5, -1, -1, 0, 0, 0}}, math.Inf(-1)},
	} {
		if got := quadratic.NewBounder(space).Bound(c.objective, c.walls, math.Inf(-1)); !(got >= c.want && got <= c.want+1e-6) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
