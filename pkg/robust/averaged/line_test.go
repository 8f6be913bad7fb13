package averaged

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/pkg/formula"
)

// A line's values, derivatives, ranges and models are compared with antiderivatives.
func TestLineAgainstAntiderivatives(t *testing.T) {
	const mode = 0.25
	whole := span{Lo: -3, Hi: 5}
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: whole}})
	x := g.Var(0)
	// rising returns the outputs for the weight exp(k·x) and the formula x.
	rising := func(k float64) func(z float64) [2]float64 {
		return func(z float64) [2]float64 {
			top, u := max(z, mode), k*math.Abs(z-mode)
			return [2]float64{k*top + math.Log(-math.Expm1(-u)/u), top - (1-u/math.Expm1(u))/k}
		}
	}
	flat := func(antiderivative func(float64) float64) func(z float64) [2]float64 {
		return func(z float64) [2]float64 {
			return [2]float64{0, (antiderivative(z) - antiderivative(mode)) / (z - mode)}
		}
	}
	for name, c := range map[string]struct {
		w, f  formula.Node
		truth func(z float64) [2]float64
	}{
		"gentle": {g.Mul(g.Const(2), x), x, rising(2)},
		"steep":  {g.Mul(g.Const(5000), x), x, rising(5000)},
		"wiggle": {g.Const(0), g.Add(x, g.Apply(formula.Cos, g.Mul(g.Const(40), x))), flat(func(z float64) float64 { return z*z/2 + math.Sin(40*z)/40 })},
		"kink":   {g.Const(0), g.Apply(formula.Abs, x), flat(func(z float64) float64 { return z * math.Abs(z) / 2 })},
		"event": {g.Const(0), g.Compare(formula.Greater, g.Mul(x, x), g.Const(2)), flat(func(z float64) float64 {
			return math.Copysign(max(0, math.Abs(z)-math.Sqrt2), z)
		})},
		"no chance": {g.Where(g.Compare(formula.Less, x, g.Const(1)), g.Const(0), g.Const(nothing)), x, func(z float64) [2]float64 {
			return [2]float64{math.Log((min(z, 1) - mode) / (z - mode)), (min(z, 1) + mode) / 2}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLine(g, 0, c.w, c.f, mode, whole, 1e-7, new(gaps))
			tape := g.Tape(g.Call(lineOutput{l, weight}, x), g.Call(lineOutput{l, weighted}, x))
			points, boxes, random := tape.Differentiator(), tape.Modeller(), rand.New(rand.NewPCG(1, 2))
			for range 60 {
				centre, width := whole.Lo+whole.Width()*random.Float64(), math.Pow(10, 0.7-5*random.Float64())
				side := within(width).Shift(centre).Intersect(whole)
				boxes.Model(formula.Box{Sides: []span{side}})
				mid, radius := side.MidRad()
				for _, u := range []float64{-1, -0.6, 0.1, 0.5, 1} {
					z := side.Clamp(mid + u*radius)
					for k, want := range c.truth(z) {
						slack, m := 1e-11*(1+math.Abs(want)), boxes.Output(k)
						if r := boxes.Range(k); !r.Add(within(slack)).Contains(want) || math.Abs(space.Value(m.Poly, []float64{u})-want) > m.Rem+slack {
							t.Fatalf("output %d is %v at %v, outside %v or %+v", k, want, z, r, m)
						}
					}
				}
				const h = 1e-5
				below, here, above := c.truth(centre-h), c.truth(centre), c.truth(centre+h)
				for k, got := range points.Expand([]float64{centre}, []float64{1}) {
					jet, size := points.Jet(k), 1+math.Abs(here[k])
					slope, curve := (above[k]-below[k])/2/h, (above[k]+below[k]-2*here[k])/2/h/h
					if !(math.Abs(got-here[k]) < 1e-11*size && math.Abs(jet[1]-slope) < 1e-5*size && math.Abs(jet[2]-curve) < 1e-3*size) {
						t.Fatalf("output %d at %v is %v, not %v", k, centre, jet, []float64{here[k], slope, curve})
					}
				}
			}
		})
	}
}
