package model_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
)

const hyperparameters = "a: {range: [0.5, 2]}, b: {range: [0.5, 2]}"

func TestPriorsMatchGonum(t *testing.T) {
	for _, d := range distributions {
		integer := d.y[1] == math.Floor(d.y[1])
		m := compile(t, fmt.Sprintf("unknowns: {%s, x: {integer: %v}}\ndata: {w: 0.5}\nprior:\n  x: %s", hyperparameters, integer, d.text))
		for _, x := range append([]float64{-3, 9}, d.y...) {
			if got, want := at(m, m.LogPrior, 1.3, 0.8, x), d.peer(1.3, 0.8, 0.5).LogProb(x); !near(got, want, 1e-12) || m.NoReference != "" {
				t.Errorf("%s at %v: got %v, want %v; %s", d.text, x, got, want, m.NoReference)
			}
		}
	}
}

func TestATruncatedConditionalPriorIsRenormalised(t *testing.T) {
	for _, distribution := range []string{
		"normal(a, b)", "lognormal(a, b)", "laplace(a, b)", "cauchy(a, b)", "uniform(-a, 1 + b)",
		"exponential(a)", "exponential(1e-12*a)", "weibull(a, b)",
	} {
		m := compile(t, "unknowns: {"+hyperparameters+", x: {range: [1, 3]}}\nprior:\n  x: "+distribution)
		for _, h := range [][2]float64{{0.5, 0.5}, {1.5, 2}, {2, 1}} {
			density, mass := m.Graph.Tape(m.LogPrior).Evaluator(), 0.0
			for from := 1.0; from < 3; from += 0.5 { // kinks and jumps lie at the joins
				mass += quad.Fixed(func(x float64) float64 { return math.Exp(density.At([]float64{h[0], h[1], x})[0]) }, from, from+0.5, 20, nil, 0)
			}
			if !near(mass, 1, 1e-12) || m.NoReference != "" {
				t.Errorf("%s at %v has mass %v; %s", distribution, h, mass, m.NoReference)
			}
		}
	}
	for _, distribution := range []string{"poisson(a)", "binomial(9, a/4)", "normal(a, b)"} {
		m := compile(t, "unknowns: {"+hyperparameters+", x: {range: [1, 4], integer: true}}\nprior:\n  x: "+distribution)
		mass := 0.0
		for x := 1.0; x <= 4; x++ {
			mass += math.Exp(at(m, m.LogPrior, 1.5, 0.7, x))
		}
		if !near(mass, 1, 1e-14) || m.NoReference != "" {
			t.Errorf("%s has mass %v; %s", distribution, mass, m.NoReference)
		}
	}
	// Half of a centred normal is cut off, whatever its scale.
	m := compile(t, "unknowns: {s: {range: [0, 5]}, x: {range: [0, inf]}}\nprior:\n  x: normal(0, s)")
	if got, want := at(m, m.LogPrior, 2, 0), math.Log(2/(2*math.Sqrt(2*math.Pi))); !near(got, want, 1e-15) || m.NoReference != "" {
		t.Errorf("a half-normal: got %v, want %v; %s", got, want, m.NoReference)
	}
}

func TestANormaliserThatCannotBeHadIsReported(t *testing.T) {
	for _, c := range []struct{ x, distribution, words string }{
		{"{range: [1, 3]}", "gamma(a, b)", "cannot be computed"},
		{"{range: [1, 3]}", "normal(10*a, b)", "too little is left at a = "},
		{"{range: [1, 3]}", "uniform(0, a)", "too little is left"},
		{"{range: [1, inf], integer: true}", "poisson(a)", "cannot be computed"},
	} {
		m := compile(t, "unknowns: {"+hyperparameters+", x: "+c.x+"}\nprior:\n  x: "+c.distribution)
		if !strings.Contains(m.NoReference, c.words) {
			t.Errorf("%s on %s: got %q, want %q", c.distribution, c.x, m.NoReference, c.words)
		}
	}
}

func TestBadPriors(t *testing.T) {
	const start = "unknowns: {x: {range: [-2, -1]}, z: {range: [-1, 1]}}\ndata: {t: [1, 2]}\nprior:\n  x: "
	for text, words := range map[string]string{
		"normal(0, 0)":                        "must be above 0",
		"normal(0, z)":                        "where the sd of normal is negative",
		"normal(log(z), 1)":                   "undefined at z = -",
		"uniform(1, 0)":                       "above its high",
		"exponential(1)":                      "no probability to the range",
		"poisson(3)":                          "integer: true",
		"normal(t, 1)":                        "has 2 rows",
		"x ~ normal(0, 1)":                    "write x: normal(0, 1)",
		"normal(x, 1)":                        "x -> x",
		"normal(z, 1)\n  z: normal(x, 1)":     "x -> z -> x",
		"mixture(0.5, point(-1), point(1))":   "cannot take the value 1",
		"point(z)":                            "not at a fixed number",
		"point(t)":                            "has 2 rows",
		"mixture(2, point(-1), point(-2))":    "the weight of mixture is 2",
		"mixture(z, point(-1), point(-2))":    "where the weight of mixture is negative",
		"mixture(0.5, point(-1))":             "write mixture(w, A, B)",
		"mixture(0.5, point(-1), poisson(1))": "integer: true",
		"censored(normal(0, 1), 1)":           "cannot be used here",
		"gmrf(1)":                             "x is one number",
	} {
		wantRefusal(t, start+text, 4, words)
	}
}
