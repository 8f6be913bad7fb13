package constraints_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// preamble ends with the first constraint's name, on line 6.
const preamble = `unknowns: {x: {range: [-4, 4]}, z: {range: [0, 9]}}
data: {k: 3, t: [1, 2]}
define: {centre: "E[x]", small: x < 1}
quantities: {q: "E[x]"}
constraints:
  c: `

func compile(t testing.TB, text string, off ...string) *model.Model {
	t.Helper()
	s, err := study.Parse([]byte(text), "s.yaml", study.Changes{Off: off})
	if err != nil {
		t.Fatal(err)
	}
	m, err := model.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// describe writes a class with each function replaced by its value at x = 2, z = 5.
func describe(m *model.Model, class constraints.Class) string {
	at := func(n formula.Node) float64 { return m.Graph.Tape(n).Evaluator().At([]float64{2, 5})[0] }
	var parts []string
	for _, c := range class.Moments {
		parts = append(parts, fmt.Sprintf("%v <= E[%v] <= %v", c.Low, at(c.F), c.High))
	}
	for _, c := range class.Spreads {
		parts = append(parts, fmt.Sprintf("%v <= Var[%v] <= %v", c.Low, at(c.F), c.High))
	}
	for _, event := range class.Support {
		parts = append(parts, fmt.Sprintf("always %v", at(event)))
	}
	return strings.Join(parts, "; ")
}

func TestForms(t *testing.T) {
	const mean = "\n  m: E[x] = 0"
	for text, want := range map[string]string{
		"E[x^2] = 1/k^0":           "1 <= E[4] <= 1",
		"k == E[x]":                "3 <= E[2] <= 3",
		"E[z] < mean(t)":           "-Inf <= E[5] <= 1.5",
		"0.5 <= P[x > 1]":          "0.5 <= E[1] <= +Inf",
		"-1 <= E[x] <= 2":          "-1 <= E[2] <= 2",
		"2 ≥ E[x] > −1":            "-1 <= E[2] <= 2",
		"0 <= k <= E[z] <= inf":    "3 <= E[5] <= +Inf",
		"E[x] <= E[z]":             "-Inf <= E[-3] <= 0",
		"0 <= E[x] <= E[z] <= 7":   "-Inf <= E[-3] <= 0; 0 <= E[2] <= +Inf; -Inf <= E[5] <= 7",
		"2*E[z] - P[small] = k":    "3 <= E[10] <= 3",
		"(E[x] + E[z])/2 - 1 >= 0": "0 <= E[2.5] <= +Inf",
		"centre = 1":               "1 <= E[2] <= 1",
		"P[small] = 7":             "7 <= E[0] <= 7", // for the solver to refute
		"Var[x] = 4" + mean:        "0 <= E[2] <= 0; 4 <= Var[2] <= 4",
		"SD[x] <= k" + mean:        "0 <= E[2] <= 0; -Inf <= Var[2] <= 9",
		"2 <= SD[2*x]" + mean:      "0 <= E[2] <= 0; 4 <= Var[4] <= +Inf",
		"x*z <= 10":                "always 1",
		"small or z < 5":           "always 0",
		"x*t <= 3":                 "always 0",
		"x > 0 and E[x] = 1":       "1 <= E[2] <= 1; always 1",
	} {
		m := compile(t, preamble+text)
		list, err := constraints.Read(m)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := describe(m, constraints.Of(list)); got != want || list[0].Name() != "c" {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func wantError(t *testing.T, text string, err error, line int, words string) {
	t.Helper()
	fault, ok := errors.AsType[*study.Error](err)
	if !ok || fault.Place.Line != line || fault.Remedy == "" || !strings.Contains(err.Error(), words) {
		t.Errorf("%s\ngot  %v\nwant line %d: ... %s", text, err, line, words)
	}
}

func TestBadConstraintsAreRefusedEvenWhenOff(t *testing.T) {
	for text, words := range map[string]string{
		"2 <= E[x] <= 1":         "backwards",
		"1 >= E[x] >= 2":         "backwards",
		"SD[x] = -1":             "negative",
		"-1 <= Var[x] <= 1":      "negative",
		"E[x] = inf":             "infinite",
		"E[x] = log(-1)":         "undefined",
		"E[x] != 1":              "use =",
		"E[x] <= z":              "write E[z]",
		"E[x] <= t":              "has 2 rows",
		"E[x]":                   "not a limit",
		"E[x] = 0 or E[x] = 1":   "only with and",
		"x + z":                  "not a condition",
		"SD[x] <= E[z]":          "must be a number",
		"SD[x]/E[x] <= 1":        "alone on one side",
		"E[x^2] - E[x]^2 = 1":    "write Var[x]",
		"E[thetta] = 1":          "unknown name thetta",
		"independent([x, z], k)": "k is not an unknown",
	} {
		wantError(t, text, constraints.Check(compile(t, preamble+text)), 6, words)
		wantError(t, text, constraints.Check(compile(t, preamble+text, "c")), 6, words)
	}
}

func TestFixedMean(t *testing.T) {
	for text, want := range map[string]float64{
		"Var[x] = 1\n  a: E[x] = 1e11":                           1e11,
		"Var[x] = 1\n  a: E[x] <= 2\n  b: E[x] >= 2":             2,
		"Var[3*x - z + 1] = 1\n  a: E[x] = 2\n  b: E[z] = 5":     2,
		"Var[x] = 1\n  a: E[x + z] = 7\n  b: E[x] - E[z] = -3":   2,
		"Var[x + 3*z] = 1\n  a: E[0.1*x + 0.3*z] = 1":            10,
		"Var[x] = 1\n  a: E[x] = E[z]\n  b: E[z/2] = 1":          2,
		"Var[x] = 1\n  a: E[x + z] = 7":                          math.NaN(),
		"Var[x + 1e-20*z] = 1\n  a: E[x] = 0":                    math.NaN(),
		"Var[x] = 1\n  a: 0 <= E[x] <= 1":                        math.NaN(),
		"Var[x^2] = 1\n  a: E[x] = 0":                            math.NaN(),
		"Var[x] = 1\n  a: E[x + z] = 1\n  b: E[2*x + 2*z] = 2.0": math.NaN(),
	} {
		m := compile(t, preamble+text)
		list, err := constraints.Read(m)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		class := constraints.Of(list)
		if got, fixed := class.FixedMean(m.Graph, class.Spreads[0].F); fixed == math.IsNaN(want) || math.Abs(got-want) > 1e-15*want {
			t.Errorf("%s: the mean is %v, want %v", text, got, want)
		}
	}
}

func TestUndefinedOnlyMattersWhereThePriorMayGo(t *testing.T) {
	const text = preamble + "E[sqrt(x)] = 1\n  positive: x >= 0"
	if err := constraints.Check(compile(t, text)); err != nil {
		t.Error(err)
	}
	if err := constraints.Check(compile(t, text, "c", "positive")); err != nil {
		t.Error(err)
	}
	m := compile(t, text, "positive")
	wantError(t, text, constraints.Check(m), 6, "E[sqrt(x)] = 1 is undefined at x = -")
	wantError(t, "support", constraints.Check(compile(t, preamble+"E[x] = 1\n  s: log(x) < 1")), 7, "undefined at x = -")

	met := fmt.Errorf("solving: %w", &formula.UndefinedError{Variables: m.Graph.Domain(), At: []float64{-0.25, 1}})
	wantError(t, text, constraints.Explain(m, met), 6, "undefined at x = -0.25;")
	if other := errors.New("other"); !errors.Is(constraints.Explain(m, other), other) {
		t.Error("another error was changed")
	}
}

func TestDefaultsFollowTheStudyAsWritten(t *testing.T) {
	const (
		start = "unknowns: {x: {}, z: {}}\ndefine: {w: 2*z, E: z}\n"
		prior = "prior:\n  z: normal(0, 1)\n"
		q     = "quantities:\n  q: E[x]\n"
	)
	for _, c := range []struct {
		text  string
		line  int
		words string
	}{
		{start + prior + q + "constraints:\n  c: E[w] = 0", 0, ""},
		{start + prior + q + "constraints:\n  c: E[x] = 0\nanalyses: {bounds: {over: [z, x]}}", 0, ""},
		{start + q + "constraints:\n  c: x > 0\nanalyses: [bounds]", 0, ""},
		{start + prior + q + "constraints:\n  c: E[x] = 0", 0, ""},
		{start + q + "constraints:\n  c: E[x] = 0\nanalyses: {bounds: {over: [x]}}", 0, ""},
		{start + "constraints:\n  c: E[x] = 0", 1, "no quantities"},
	} {
		for _, off := range [][]string{nil, {"c"}} {
			if err := constraints.Check(compile(t, c.text, off...)); c.line > 0 {
				wantError(t, c.text, err, c.line, c.words)
			} else if err != nil {
				t.Errorf("%s\nwith %v off: %v", c.text, off, err)
			}
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add("0 <= E[where(small, x, t[0])] <= P[sum([x, z]*t) > k]", "t ~ student(z, x*t, z)")
	f.Fuzz(func(t *testing.T, constraint, likelihood string) {
		s, _ := study.Parse([]byte(preamble+"x > 0\nlikelihood: k"), "s.yaml", study.Changes{})
		s.Constraints[0].Text, s.Likelihood[0].Text = constraint, likelihood
		m, err := model.Compile(s)
		if err == nil {
			err = constraints.Check(m)
		}
		if fault, ok := errors.AsType[*study.Error](err); err != nil && (!ok || fault.Place.Line < 1 || fault.Remedy == "") {
			t.Errorf("an error without a place or a remedy: %v", err)
		}
	})
}

func BenchmarkSweepPoint(b *testing.B) {
	parsed := compile(b, preamble+"E[x] = 0\n  d: E[x^2] = 1\nlikelihood: k ~ normal(x, 1)\nsweep: {k: [1, 2]}").Parsed
	for b.Loop() {
		m, _ := parsed.Compile(1)
		if _, err := constraints.Read(m); err != nil {
			b.Fatal(err)
		}
	}
}

func ExampleClass_FixedMean() {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Entire()}})
	x := g.Var(0)
	class := constraints.Of([]constraints.Constraint{
		constraints.NewMoment("mean", x, 3, 3),
		constraints.NewSpread("spread", x, 0, 4),
	})
	fmt.Println(class.FixedMean(g, g.Add(g.Mul(g.Const(2), x), g.Const(1))))
	// Output: 7 true
}
