package constraints_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
)

// withPrior ends with the first constraint's name, on line 6. Its variables are
// x, z, u[0], u[1] and u[2].
const withPrior = `unknowns: {x: {range: [-4, 4]}, z: {range: [0, 9]}, u: {size: 3, range: [0, 1]}}
data: {k: 3, m: [0.25, 0.5, 1], two: [0, 1]}
prior: {x: "normal(0, 1)"}
quantities: {q: "E[x]"}
constraints:
  c: `

func read(t *testing.T, text string) (*model.Model, constraints.Class) {
	t.Helper()
	m := compile(t, text)
	list, err := constraints.Read(m)
	if err == nil {
		err = constraints.Check(m)
	}
	if err != nil || list[0].Name() != "c" {
		t.Fatalf("%s\n%v", text, err)
	}
	return m, constraints.Of(list)
}

func TestKindsMatchTheirConstructors(t *testing.T) {
	type list = []constraints.Constraint
	for text, want := range map[string]list{
		"independent(x, z)":                  {constraints.NewIndependent("", []int{0}, []int{1})},
		"independent(u)":                     {constraints.NewIndependent("", []int{2}, []int{3}, []int{4})},
		"independent([x, u[1:]], z, u[0])":   {constraints.NewIndependent("", []int{0, 3, 4}, []int{1}, []int{2})},
		"unimodal(z, k) and symmetric(z, k)": {constraints.NewUnimodal("", 1, 3), constraints.NewSymmetric("", 1, 3)},
		"unimodal(u[:2], m[1:])":             {constraints.NewUnimodal("", 2, 0.5), constraints.NewUnimodal("", 3, 1)},
		"contamination(1/4)":                 {constraints.NewContamination("", 0.25)},
		"density_ratio(k)":                   {constraints.NewDensityRatio("", 3)},
		"density_bounds(0, 1)":               {constraints.NewDensityBounds("", 0, 1)},
		"plausible(0.5) and plausible(0.1)":  {constraints.NewPlausible("", 0.5)},
	} {
		if _, class := read(t, withPrior+text); fmt.Sprint(class) != fmt.Sprint(constraints.Of(want)) {
			t.Errorf("%s: got %+v", text, class)
		}
	}
}

func TestConstraintsHoldForEachElement(t *testing.T) {
	m, class := read(t, withPrior+"0 <= 2*E[u] <= m and SD[u[1:]] <= 2 and u <= 0.75")
	at := func(n formula.Node) float64 { return m.Graph.Tape(n).Evaluator().At([]float64{0, 0, 0.125, 0.5, 1})[0] }
	var got []float64
	for _, c := range class.Moments {
		got = append(got, at(c.F), c.High)
	}
	for _, c := range class.Spreads {
		got = append(got, at(c.F), c.High)
	}
	if text := fmt.Sprint(got, at(class.Support[0])); text != "[0.25 0.25 1 0.5 2 1 0.5 4 1 4] 0" {
		t.Errorf("got %s", text)
	}
}

func TestConditionalLimitsAreMetExactlyByPriorsThatMeetThem(t *testing.T) {
	// Under equal weights on these, E[z given x > 0] is 4 and P[z > 2 given x > 0] is 1/2.
	points := [][]float64{{-1, 9}, {1, 2}, {2, 6}, {0, 0}}
	for text, want := range map[string]bool{
		"E[z given x > 0] = 4": true, "E[z | x > 0] = 4.25": false, "3 <= E[z given x > 0] <= 4": true,
		"4.5 <= E[z given x > 0] <= 5": false, "1 <= E[z given x > 0] <= 3": false,
		"P[z > 2 given x > 0] <= 0.5": true, "0.5 > P[z > 2 given x > 0 and z > 3]": false,
	} {
		m, class := read(t, preamble+text)
		met := true
		for _, moment := range class.Moments {
			sum := 0.0
			for _, point := range points {
				sum += m.Graph.Tape(moment.F).Evaluator().At(point)[0] / 4
			}
			met = met && moment.Low <= sum && sum <= moment.High
		}
		if met != want {
			t.Errorf("%s: met is %v", text, met)
		}
	}
	read(t, preamble+"E[log(x) given x > 1] = 1") // the formula matters only where the event holds
}

func TestBadKinds(t *testing.T) {
	for text, words := range map[string]string{
		"contamination(1.5)":         "from 0 to 1",
		"contamination(-0.1)":        "from 0 to 1",
		"contamination(x)":           "not a fixed, finite number",
		"contamination()":            "write contamination(eps)",
		"density_ratio(0.5)":         "1 or more",
		"density_ratio(inf)":         "finite",
		"density_bounds(1.5, 2)":     "the a of density_bounds is 1.5",
		"density_bounds(0.5, 0.9)":   "the b of density_bounds is 0.9",
		"plausible(0)":               "above 0",
		"plausible(2)":               "at most 1",
		"unimodal(x, 5)":             "outside the range [-4, 4] of x",
		"symmetric(u, k)":            "outside the range [0, 1] of u[0]",
		"unimodal(u, two)":           "two has 2 rows but u has 3",
		"unimodal(2*x, 0)":           "not an unknown",
		"unimodal(E[x], 0)":          "not an unknown",
		"unimodal(x, z)":             "not a fixed",
		"unimodel(x, 0)":             "did you mean unimodal(unknown, mode)?",
		"not symmetric(x, 0)":        "cannot be a part of a formula",
		"independent(x, [z, x])":     "names x twice",
		"independent(u, u[1])":       "names u[1] twice",
		"independent([x, z])":        "at least two",
		"independent()":              "at least two",
		"E[u] = two":                 "two has 2 rows",
		"quantile(x, 0.5) = 0":       "write quantile(x, 0.9) <= 3 as P[",
		"E[x given z] = 0":           "not an event",
		"E[x given z > 10] = 0":      "never holds",
		"Var[x given z > 1] = 1":     "cannot take a condition",
		"2*E[x given z > 1] = 1":     "alone on one side",
		"E[x given z > 1] <= E[x]":   "must be a number",
		"1 <= E[x given z > 1] <= 0": "backwards",
		"unimodal(x, 0)\nanalyses: {bounds: {over: [z]}}": "add x to over",
	} {
		wantError(t, text, constraints.Check(compile(t, withPrior+text)), 6, words)
		wantError(t, text, constraints.Check(compile(t, withPrior+text, "c")), 6, words)
	}
}

func TestPriorsThatCannotServe(t *testing.T) {
	const start = "unknowns: {x: {range: [1, 3]}, z: {range: [1, inf]}}\nquantities: {q: \"E[x]\"}\nconstraints:\n  c: "
	for _, c := range []struct {
		text  string
		line  int
		words string
	}{
		{"contamination(0.1)", 4, "there is no prior"},
		{"density_ratio(2)\nprior:\n  x: normal(0, 1)", 4, "improper: z is flat"},
		{"density_ratio(2)\nprior:\n  x: gamma(z, 1)\n  z: exponential(1)", 6, "cannot be computed"},
		{"E[z] = 2\nprior:\n  x: gamma(z, 1)", 6, "cannot be computed"},
		{"contamination(0.1)\nprior:\n  x: exponential(z)\nanalyses: {bounds: {over: [x]}}", 6, "add z to over"},
		{"unimodal(x, 2)\nprior:\n  x: mixture(0.5, point(1), uniform(1, 3))", 4, "point mass away from its mode"},
		{"plausible(0.1)\nprior:\n  x: exponential(1)\n  z: exponential(1)", 1, "no class of priors"},
	} {
		wantError(t, c.text, constraints.Check(compile(t, start+c.text)), c.line, c.words)
	}
	_, class := read(t, start+"independent(x, z)\nprior:\n  x: point(2)")
	if got := fmt.Sprint(class.Independence); got != "[{[[0 2] [1]]}]" {
		t.Errorf("a point mass is not in its unknown's group: %s", got)
	}
}

func TestOver(t *testing.T) {
	const start = `unknowns: {x: {}, s: {range: [1, 2]}, u: {size: 2}}
prior: {x: "normal(0, s)", u: "normal(0, 1)"}
constraints:
  c: `
	for text, want := range map[string]string{
		"plausible(0.1)":     "s",
		"E[x] = 0":           "x s",
		"E[u[1]] = 0":        "s u[0] u[1]",
		"contamination(0.1)": "x s",
		"E[x] = 0\nanalyses: {bounds: {over: [u, x]}}":     "x u[0] u[1]",
		"E[x] = 0\nanalyses: {bounds: {over: [\"u[1]\"]}}": "u[1]",
	} {
		for _, off := range [][]string{nil, {"c"}} {
			if got := strings.Join(constraints.Over(compile(t, start+text, off...).Parsed), " "); got != want {
				t.Errorf("%s with %v off: got %s, want %s", text, off, got, want)
			}
		}
	}
}
