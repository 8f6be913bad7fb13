package averaged_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/averaged"
)

// written is a formula of x, as a study gives it and as Go computes it.
type written struct {
	text string
	at   func(x float64) float64
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// The edges of these formulas lie on the grid of bruteForce.
var formulas = []written{
	{"x", func(x float64) float64 { return x }},
	{"x^2", func(x float64) float64 { return x * x }},
	{"exp(x)", math.Exp},
	{"sin(3 * x)", func(x float64) float64 { return math.Sin(3 * x) }},
	{"abs(x - 1)", func(x float64) float64 { return math.Abs(x - 1) }},
	{"where(x > 1.5, 1, 0)", func(x float64) float64 { return indicator(x > 1.5) }},
	{"where(x > -1 and x < 0.5, x^3, 1)", func(x float64) float64 { return 1 + indicator(x > -1 && x < 0.5)*(x*x*x-1) }},
}

// trial is a study of x in [-3, 4] with a centre at 0.5 and one moment, E[moment] <= limit.
type trial struct {
	quantity, moment    written
	limit, eps, y, sd   float64
	symmetric, unimodal bool
}

func randomTrial(random *rand.Rand) trial {
	c := trial{
		quantity: formulas[random.IntN(len(formulas))], moment: formulas[random.IntN(len(formulas))],
		eps: []float64{1, 1, 0.3, 0.01}[random.IntN(4)], y: 5*random.Float64() - 2, sd: []float64{0.3, 1, 3}[random.IntN(3)],
	}
	shape := random.IntN(3)
	c.symmetric, c.unimodal = shape != 0, shape != 1
	least, greatest := inf, -inf
	for _, p := range c.parts() {
		least, greatest = min(least, p.moment), max(greatest, p.moment)
	}
	c.limit = least + (0.1+0.8*random.Float64())*(greatest-least) + 1e-5
	return c
}

func (c trial) spec() spec {
	s := spec{
		unknowns: "x -3 4", prior: "x: normal(0, 1)", quantity: "E[" + c.quantity.text + "]", y: c.y, likelihood: fmt.Sprintf("y ~ normal(x, %v)", c.sd),
		constraints: fmt.Sprintf("E[%s] <= %v; contamination(%v)", c.moment.text, c.limit, c.eps),
	}
	if c.symmetric {
		s.constraints += "; symmetric(x, 0.5)"
	}
	if c.unimodal {
		s.constraints += "; unimodal(x, 0.5)"
	}
	return s
}

// part holds the prior means of 1, the moment, the likelihood, and that times the quantity.
type part struct{ mass, moment, evidence, gain float64 }

func (p part) plus(by float64, q part) part {
	return part{p.mass + by*q.mass, p.moment + by*q.moment, p.evidence + by*q.evidence, p.gain + by*q.gain}
}

func (c trial) point(x float64) part {
	l := density((x - c.y) / c.sd)
	return part{1, c.moment.at(x), l, l * c.quantity.at(x)}
}

// integral adds up Gauss's two-point rule over short steps.
func (c trial) integral(a, b float64, weight func(float64) float64) (sum part) {
	steps := max(1, math.Round(math.Abs(b-a)*200))
	for k := range int(2 * steps) {
		x := a + (b-a)*(float64(k/2)+0.5+(float64(k%2)-0.5)/math.Sqrt(3))/steps
		sum = sum.plus(weight(x), c.point(x))
	}
	return part{}.plus(1/sum.mass, sum)
}

// parts returns the class's extreme priors on a grid, without the moment.
func (c trial) parts() (parts []part) {
	base := c.integral(-3, 4, density)
	at := func(z float64) part {
		if c.unimodal && z != 0.5 {
			return c.integral(0.5, z, func(float64) float64 { return 1 })
		}
		return c.point(z)
	}
	places := []float64{0.5 - 1e-9, 0.5 + 1e-9}
	for k := range 281 {
		if places = append(places, float64(k)/40-3); !c.unimodal && k%20 == 0 && k%280 != 0 {
			places = append(places, float64(k)/40-3-1e-9, float64(k)/40-3+1e-9)
		}
	}
	for _, z := range places {
		free := at(z)
		if c.symmetric {
			free = part{}.plus(0.5, free).plus(0.5, at(1-z))
		}
		parts = append(parts, part{}.plus(1-c.eps, base).plus(c.eps, free))
	}
	return parts
}

// bruteForce tries every part that meets the moment, and every pair that meets it exactly.
func (c trial) bruteForce() (lower, upper float64) {
	lower, upper = inf, -inf
	parts := c.parts()
	for _, a := range parts {
		for _, b := range parts {
			if p := a; a.moment <= c.limit {
				if b.moment > c.limit {
					w := (c.limit - a.moment) / (b.moment - a.moment)
					p = part{}.plus(1-w, a).plus(w, b)
				}
				lower, upper = min(lower, p.gain/p.evidence), max(upper, p.gain/p.evidence)
			}
		}
	}
	return lower, upper
}

func TestAgainstBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 1))
	for range 24 {
		c := randomTrial(random)
		lower, upper := c.bruteForce()
		t.Run("", func(t *testing.T) {
			r := c.spec().solve(t)
			for i, b := range []robust.Bound{r.Lower, r.Upper} {
				want, sign := [2]float64{lower, upper}[i], float64(2*i-1)
				size := math.Abs(want) + upper - lower
				if beyond := sign * (b.Value - want); !(beyond >= -1e-6*size && beyond <= 5e-3*size) || sign*(want-b.Outer) > 1e-9*size || b.Status == robust.Stopped {
					t.Errorf("side %d is %+v %+v, and by brute force %v\n%v", i, b, b.Description, want, c.spec())
				}
			}
		})
	}
}

func TestSubclassesLieInside(t *testing.T) {
	s := spec{unknowns: "x -5 6", constraints: "E[x^2] <= 1.2", quantity: "P[x > 1]", prior: "x: normal(0, 1)", likelihood: "y ~ student(3, x, 0.5)", y: 1.3}
	lower, upper := -inf, inf
	for _, more := range []string{"contamination(0.6)", "unimodal(x, 0)", "symmetric(x, 0)", "E[abs(x)] >= 0.7"} {
		s.constraints += "; " + more
		r := s.solve(t)
		if !(r.Lower.Value >= lower && r.Upper.Value <= upper && r.Lower.Value < r.Upper.Value) {
			t.Errorf("with %s the range is [%v, %v], not within [%v, %v]", more, r.Lower.Value, r.Upper.Value, lower, upper)
		}
		lower, upper = r.Lower.Outer, r.Upper.Outer
	}
}

func TestResumingGivesTheSameBits(t *testing.T) {
	for _, s := range []spec{
		{unknowns: "x -5 5", constraints: "contamination(0.2); unimodal(x, 0); symmetric(x, 0); E[abs(x)] = 0.8", prior: "x: normal(0, 1)"},
		{unknowns: "x -inf inf; m -1 1", over: "m", constraints: "E[x] = 0.2", prior: "x: laplace(m, 1)"},
	} {
		s.quantity, s.likelihood, s.y = "P[x > 1]", "y ~ normal(x, 1)", 1.5
		want := s.solve(t)
		solver, err := averaged.New(s.problem(t), robust.Options{})
		for step, done := 0, false; !done && err == nil; step++ {
			if done, err = solver.Step(); step%5 == 0 && err == nil {
				data, _ := solver.MarshalBinary()
				solver, _ = averaged.New(s.problem(t), robust.Options{})
				err = solver.UnmarshalBinary(data)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		show := func(r robust.Range) []string {
			lower, upper := r.Lower.Description, r.Upper.Description
			r.Lower.Description, r.Upper.Description = nil, nil
			return []string{fmt.Sprint(r), fmt.Sprint(lower), fmt.Sprint(upper)}
		}
		if got, want := show(solver.Result()), show(want); !slices.Equal(got, want) {
			t.Errorf("resumed: %v\nstraight: %v", got, want)
		}
	}
}
