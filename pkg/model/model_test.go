package model_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

func load(t testing.TB, text string) *study.Study {
	t.Helper()
	s, err := study.Parse([]byte(text), "s.yaml", study.Changes{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func compile(t testing.TB, text string) *model.Model {
	t.Helper()
	m, err := model.Compile(load(t, text))
	if err != nil {
		t.Fatalf("%.300s\n%v", text, err)
	}
	return m
}

func at(m *model.Model, n formula.Node, x ...float64) float64 {
	return m.Graph.Tape(n).Evaluator().At(x)[0]
}

func near(got, want, tolerance float64) bool {
	return got == want || math.Abs(got-want) <= tolerance*max(1, math.Abs(want)) && !math.IsInf(want, 0)
}

// list writes a column as YAML.
func list(values []float64) string { return strings.ReplaceAll(fmt.Sprint(values), " ", ", ") }

// wantRefusal checks that a study is refused at a line, with a remedy and some words.
func wantRefusal(t *testing.T, text string, line int, words string) {
	t.Helper()
	m, err := model.Compile(load(t, text))
	if err == nil {
		err = errors.Join(m.CheckUnused(), m.CheckDefined(nil, nil))
	}
	fault, ok := errors.AsType[*study.Error](err)
	if !ok || fault.Place.Line != line || fault.Remedy == "" || !strings.Contains(err.Error(), words) {
		t.Errorf("%.300s\ngot  %v\nwant line %d: ... %s", text, err, line, words)
	}
}

const preamble = `unknowns: {x: {range: [-2, 2]}, z: {range: [0, 9]}}
data: {k: 3, t: [10, 20, 40], g: [1, 0, 1, 1], two: [1, 2]}
define: {late: early + 1, early: k*x, line: x + z*t}
quantities:
  q: `

func TestFormulaValues(t *testing.T) {
	x, z := 0.3, 4.0
	for text, want := range map[string]float64{
		"E[-x^2 + 1/2]":                -(x * x) + 0.5,
		"E[2^-1 * z**0.5]":             1,
		"E[(x + 1e16) - 1e16]":         0, // as written, not as simplified
		"E[late]":                      float64(3*x) + 1,
		"E[cos(pi) + log10(1000)]":     2,
		"E[exp(709.7) > 1e308]":        1,
		"E[min(x, z, 1) + max(t)]":     x + 40,
		"E[where(x > 0, z, log(-z))]":  4,
		"P[0 < x <= 0.3 < z]":          1,
		"P[not x > 1 and z = 5]":       0,
		"P[x > 1 and z > 9 or z != 5]": 1,
		"2*E[z] - P[x > 0]/4 + 1":      8.75,
		"-E[z]":                        -4,
		"E[z*t[1] + len(t)]":           83,
		"E[sum(t[1:]) + mean(t[:2])]":  75,
		"E[dot(t, z*t)]":               8400,
		"E[line[2]]":                   x + 160,
		"E[max(line[:2])]":             x + 80,
		"E[sum(t[g])]":                 70,
		"E[sum([1, z][g])]":            13,
		"E[sum(where(g, z, 1))]":       13,
		"E[sum(t > 15)]":               2,
		"E[sum(where(g, log(g), -1))]": -1,
		"E[sum(-(z*t)/2 - (t - z)^2)]": -140 - 36 - 256 - 1296,
		"E[√z × (z − 1)² ÷ 2 + ln(1)]": 9,
	} {
		m := compile(t, preamble+`"`+text+`"`)
		if got := at(m, m.Quantities[0].Node, x, z); got != want {
			t.Errorf("%s = %v, want %v", text, got, want)
		}
	}
}

func TestUsersNamesWin(t *testing.T) {
	m := compile(t, `
unknowns: {E: {}, gamma: {}, in: {}, µ: {}}
data: {P: [5, 6], pi: 3, len: 2, or: 7}
define: {lambda: gamma + in, max: 1, SD: "E[E]"}
prior: {gamma: "gamma(2, 1)"}
quantities:
  a: E[E*P[1] + pi*len + lambda + max(max, or) + μ]
  b: P[E > P[0]] + SD
`)
	if a, b := at(m, m.Quantities[0].Node, 10, 1, 2, 100), at(m, m.Quantities[1].Node, 10, 1, 2, 100); a != 60+6+3+7+100 || b != 11 {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestBadFormulas(t *testing.T) {
	for text, words := range map[string]string{
		"E[2x]":               "write 2*x",
		"E[lat]":              "did you mean late?",
		"E[e^x]":              "exp(x)",
		"E[sqr(x)]":           "did you mean sqrt?",
		"E[x(z + 1)]":         "x*(...)",
		"E[log(x, 2)]":        "write log(x)",
		"E[max()]":            "write max(a, b)",
		"E(x)":                "write E[...]",
		"e[x]":                "write E, P",
		"P[x]":                "x is a number, not an event",
		"P[x > 0 and k]":      "k is a number, not an event",
		"E[x*t]":              "has 3 rows where one value is needed",
		"E[sum(t*two)]":       "t has 3 rows but two has 2",
		"E[sum(line*two)]":    "line has 3 rows but two has 2",
		"E[mean(x)]":          "not a column",
		"E[t[3]]":             "from 0 to 2",
		"E[t[-1]]":            "from 0 to 2",
		"E[t[z]]":             "cannot pick rows",
		"E[sum(t[2:2])]":      "has no rows",
		"E[(x - E[x])^2]":     "move it inside",
		"E[x]*E[z]":           "not linear",
		"1/E[z]":              "not linear",
		"E[z]/0":              "no finite value",
		"sqrt(E[z])":          "inside another formula",
		"x":                   "write E[x]",
		"x > 0":               "write P[x > 0]",
		"quantile(x, 1)":      "above 0 and below 1",
		"quantile(x, 95)":     "above 0 and below 1",
		"quantile(x, z)":      "depends on the unknowns",
		"quantile(x)":         "write quantile(f, level)",
		"2*quantile(x, 0.5)":  "arithmetic on a quantile",
		"E[quantile(x, 0.5)]": "inside another formula",
		"E[x given z > 1]":    "only a constraint",
		"E[log(x) + z]":       "is undefined at x = -",
		"E[sin(x)/x]":         "is undefined at x = 0;",
		"E[sqrt(-k)]":         "whatever the unknowns are",
	} {
		wantRefusal(t, preamble+`"`+text+`"`, 5, words)
	}
	const x = "unknowns: {x: {}}\n"
	wantRefusal(t, x+"define:\n  a: b + 1\n  b: x*a\n", 3, "a -> b -> a")
	wantRefusal(t, x+"define:\n  a: 1\n  unused: thetta\n", 4, "unknown name thetta")
	wantRefusal(t, x+"data: {k: 1}\nsweep: {kk: [1, 2]}\nquantities:\n  q: E[k*x]", 3, "no formula uses the swept name kk")
}

func TestSweepPointsCompileFromOneParse(t *testing.T) {
	p, err := model.Parse(load(t, preamble+"E[late + n]\nsweep: {k: [1, 2], n: [10, 20]}"))
	if err != nil {
		t.Fatal(err)
	}
	for point, want := range []float64{12, 22, 13, 23} {
		m, err := p.Compile(point)
		if err != nil || at(m, m.Quantities[0].Node, 1, 0) != want {
			t.Errorf("point %d: want %v; error %v", point, want, err)
		}
	}
}

func TestADefinitionIsBuiltOnceHoweverOftenItIsUsed(t *testing.T) {
	text := "unknowns: {x: {}}\ndata: {t: [1, 2, 4]}\nlikelihood: t ~ normal(d60/2^60, 1)\nquantities: {q: \"E[sum(d60)]\"}\ndefine:\n  d0: x*t\n"
	for i := range 60 {
		text += fmt.Sprintf("  d%d: d%d + d%d\n", i+1, i, i)
	}
	if m := compile(t, text); at(m, m.Quantities[0].Node, 1) != 7*0x1p60 {
		t.Error("the sum is wrong")
	}
}

func ExampleCompile() {
	s, _ := study.Parse([]byte(`
unknowns: {p: {range: [0, 1]}}
data: {heads: [1, 0, 1]}
likelihood: heads ~ bernoulli(p)
`), "coin.yaml", study.Changes{})
	m, _ := model.Compile(s)
	logLikelihood := m.Graph.Tape(m.LogLikelihood).Evaluator().At([]float64{0.5})[0]
	fmt.Printf("%.3f\n", math.Exp(logLikelihood))
	// Output: 0.125
}

func TestASweptNameMustBeUsed(t *testing.T) {
	for use, used := range map[string]bool{
		"prior: {u: gmrf(k)}": true, "analyses: {fit: {method: tikhonov, alpha: k}}": true, "prior: {u: gmrf(2)}": false,
		"prior: {u: gmrf(2)}\nanalyses: {stability: {against: {other: {prior.u: gmrf(2*k)}}}}": true,
	} {
		p, err := model.Parse(load(t, "unknowns: {u: {size: 2}}\nlikelihood: 1 ~ normal(u[0], 1)\nsweep: {k: [1, 2]}\n"+use))
		if err != nil || (p.CheckSwept() == nil) != used {
			t.Errorf("%s: got %v", use, errors.Join(err, p.CheckSwept()))
		}
	}
}
