package fit_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/fit"
)

func bell(x, middle, width float64) float64 {
	return math.Exp(-(x - middle) * (x - middle) / width / width)
}

// curve returns a study whose data are f at x = 0, 1, ..., plus noise.
func curve(unknowns, mean string, rows int, sd float64, f func(float64) float64) string {
	rng := rand.New(rand.NewPCG(1, 2))
	y := list(rows, func(x float64) float64 { return f(x) + sd*rng.NormFloat64() })
	return fmt.Sprintf("unknowns: {%s}; data: {x: %s, y: %s}; likelihood: y ~ normal(%s)", unknowns, list(rows, count), y, mean)
}

// The data are made from known values, so the best optimum has those within its errors.
func TestTheBestOfManyOptimaIsFound(t *testing.T) {
	wave := func(x float64) float64 { return 2 * math.Sin(1.9*x+0.5) }
	for name, c := range map[string]struct {
		study string
		// want holds the sizes of some of the estimates, in any order.
		want []float64
	}{
		"frequency":             {curve("a: {}, w: {}, p: {}", "a*sin(w*x + p)", 150, 0.5, wave), []float64{2, 1.9}},
		"frequency in a vector": {curve("p: {size: 3}", "p[0]*sin(2*pi*p[1]*x + p[2])", 150, 0.5, wave), []float64{2, 1.9 / 2 / math.Pi}},
		"wrong start":           {curve("a: {start: 1}, w: {start: 1}, p: {start: 1}", "a*sin(w*x + p)", 150, 0.5, wave), []float64{2, 1.9}},
		"long table":            {curve("a: {}, w: {range: [0, 3]}, p: {}", "a*sin(w*x + p)", 8000, 2, wave), []float64{2, 1.9}},
		"two periods": {curve("a: {}, b: {}, s: {}, t: {}", "a*cos(2*pi*x/s) + b*sin(2*pi*x/t)", 200, 0.3, func(x float64) float64 {
			return 3*math.Cos(2*math.Pi*x/7.3) + math.Sin(2*math.Pi*x/26)
		}), []float64{3, 7.3, 26}},
		"peaks": {curve("c: {}, a: {size: 3}, m: {size: 3}, s: {size: 3}", "c + a[0]*exp(-((x - m[0])/s[0])^2) + a[1]*exp(-((x - m[1])/s[1])^2) + a[2]*exp(-((x - m[2])/s[2])^2)", 300, 0.05,
			func(x float64) float64 { return 1 + 2*bell(x, 40, 3) + 5*bell(x, 170, 6) + bell(x, 251, 4) }), []float64{40, 170, 251}},
	} {
		r := must.Get(solve(c.study))
		for _, want := range c.want {
			found := false
			for i, x := range r.Estimate {
				found = found || math.Abs(math.Abs(x)-want) < 5*r.StandardError(i) && r.StandardError(i) < want/20
			}
			if r.Status != fit.Converged || !found {
				t.Errorf("%s: %s at %v ± %v, without %g", name, r.Status, r.Estimate, r.StdError, want)
			}
		}
	}
}

// Clusters this far apart make each mean that of its own rows.
func TestAMixtureFindsEachCluster(t *testing.T) {
	y := list(90, func(i float64) float64 { return 500 + 40*math.Floor(i/30) + math.Mod(i, 5) })
	r := must.Get(solve("unknowns: {m: {size: 3}, s: {}, w: {range: [0, 1]}, v: {range: [0, 1]}}; data: {y: " + y + "}; " +
		"likelihood: y ~ mixture(w, normal(m[0], s), mixture(v, normal(m[1], s), normal(m[2], s)))"))
	if slices.Sort(r.Estimate[:3]); !agree(r.Estimate, []float64{502, 542, 582, root2, 1. / 3, 0.5}) {
		t.Errorf("%s at %v", r.Status, r.Estimate)
	}
}

func TestAStartPicksOneOfTwoPeaks(t *testing.T) {
	r := must.Get(solve(curve("a: {start: 1}, m: {start: 22}, s: {start: 2}", "a*exp(-((x - m)/s)^2)", 100, 0,
		func(x float64) float64 { return bell(x, 20, 3) + 2*bell(x, 70, 3) })))
	if !agree(r.Estimate, []float64{1, 20, 3}) || !strings.Contains(fmt.Sprint(r.Notes), "Another fits better") {
		t.Errorf("got %v, with notes %q", r.Estimate, r.Notes)
	}
}

// A sample of the rows all but misses this peak.
func TestAStartInALongTableKeepsANarrowPeak(t *testing.T) {
	r := must.Get(solve(curve("c: {start: 0}, a: {start: 4}, m: {start: 20001}, s: {start: 4}", "c + a*exp(-((x - m)/s)^2)", 40_000, 0.1,
		func(x float64) float64 { return 1 + 5*bell(x, 20000, 3) })))
	if r.Status != fit.Converged || math.Abs(r.Estimate[2]-20000) > 0.2 {
		t.Errorf("%s at %v", r.Status, r.Estimate)
	}
}

// The shares of successes are 1/4 at x = 0 and 1/2 at x = 1.
func TestALogisticRegressionNeedsOneSearch(t *testing.T) {
	r := must.Get(solve("unknowns: {a: {}, b: {}}; data: {x: [0, 1], y: [1, 2]}; likelihood: y ~ binomial(4, logistic(a + b*x))"))
	if r.Starts != 1 || !agree(r.Estimate, []float64{-math.Log(3), math.Log(3)}) {
		t.Errorf("got %v from %d starts", r.Estimate, r.Starts)
	}
}

func TestOtherKindsOfManyOptima(t *testing.T) {
	step := func(x float64) float64 { return math.Sin(1.9*x) + 2*math.Floor(min(x/11, 1)) }
	for text, want := range map[string][]float64{
		// The larger cluster wins, and the other hardly pulls it.
		"unknowns: {m: {}}; data: {y: [1, 1, 500, 500, 500]}; likelihood: y ~ cauchy(m, 1)":                          {500},
		curve("k: {integer: true, range: [0, 39]}, w: {range: [0, 3]}, b: {}", "b*(x >= k) + sin(w*x)", 40, 0, step): {11, 1.9, 2},
	} {
		if r := must.Get(solve(text)); r.Status != fit.Converged || !floats.EqualApprox(r.Estimate, want, 1e-5) {
			t.Errorf("%s at %v, want %v", r.Status, r.Estimate, want)
		}
	}
}
