package quadrature_test

import (
	"math"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
	"github.com/bip/bip/pkg/study"
)

// integrand compiles formulas over unknowns written as in a study.
func integrand(t *testing.T, unknowns, weight, logDensity, support string) quadrature.Integrand {
	t.Helper()
	text := "unknowns: {" + unknowns + "}\nanalyses: [bounds]\nquantities:\n  w: E[" + weight + "]\n  d: E[" + logDensity + "]\n"
	if support != "" {
		text += "  s: P[" + support + "]\n"
	}
	parsed, err := study.Parse([]byte(text), "test.yaml", study.Changes{})
	if err != nil {
		t.Fatal(err)
	}
	m, err := model.Compile(parsed)
	if err != nil {
		t.Fatal(err)
	}
	in := quadrature.Integrand{Graph: m.Graph, Weight: m.Quantities[0].Node, LogDensity: m.Quantities[1].Node}
	for _, q := range m.Quantities[2:] {
		in.Support = append(in.Support, q.Node)
	}
	return in
}

func TestEnclosuresContainClosedForms(t *testing.T) {
	const line, unit, square = "x: {}", "x: {range: [0, 1]}", "x: {range: [0, 1]}, y: {range: [0, 1]}"
	root := math.Sqrt(2 * math.Pi)
	for _, c := range []struct {
		unknowns, weight, logDensity, support string
		want, width                           float64
	}{
		{line, "x^2", "-x^2/2", "", root, 1e-8},
		{line, "1", "-((x - 1234.5)/1e-4)^2/2", "", 1e-4 * root, 1e-8},
		{line, "1", "-(x/1e12)^2/2", "", 1e12 * root, 1e-8},
		{line, "1", "-x^2/2", "x > 10", root * math.Erfc(10/math.Sqrt2) / 2, 1e-8},
		{line, "max(x - 1, 0)", "-abs(x)", "", 1 / math.E, 1e-8},
		{line, "1", "-log(1 + x^2)", "", math.Pi, 1e-8},
		{unit, "1", "-log(x)/2 - log(1 - x)/2", "", math.Pi, 1e-7},
		{unit, "log(x)", "0", "", -1, 1e-8},
		{unit, "x*log(x)", "0", "", -0.25, 1e-8},
		{unit, "where(sin(10*x) > 0.5, 1, 0)", "0", "", 2 * math.Pi / 15, 1e-8},
		{unit, "1", "log(1 + 1e9*exp(-((x - 0.3)/1e-9)^2/2))", "", 1 + root, 1e-6},
		{"x: {range: [0, inf], integer: true}", "x", "-x/100", "", 0.25 / math.Pow(math.Sinh(0.005), 2), 1e-8},
		{"x: {range: [1, inf], integer: true}", "1", "-2*log(x)", "", math.Pi * math.Pi / 6, 1e-8},
		{"x: {range: [1, 1000000], integer: true}", "x^2", "0", "", 1e6 * (1e6 + 1) * (2e6 + 1) / 6, 1e-8},
		{"x: {range: [1, 3], integer: true}, y: {range: [0, inf]}", "1", "-x*y", "", 11.0 / 6, 1e-8},
		{square, "x*y + x^2", "0", "y > 0.3", 0.455/2 + 0.7/3, 1e-8},
		{square, "1", "x + y", "", (math.E - 1) * (math.E - 1), 1e-6},
		{square, "1", "0", "x^2 + y^2 < 1", math.Pi / 4, 1e-3},
		{"x: {}, y: {}", "1", "-x^2/2 - y^2/2", "", 2 * math.Pi, 1e-3},
	} {
		in := integrand(t, c.unknowns, c.weight, c.logDensity, c.support)
		for _, limit := range []int64{1, 10, 100, 1000, 40000} {
			got, boxes := quadrature.Enclose(in, quadrature.Aim{Relative: c.width, Boxes: limit})
			if rounding := 1e-14 * math.Abs(c.want); !(got.Lo-rounding <= c.want && c.want <= got.Hi+rounding) || boxes > limit+1 {
				t.Errorf("%v: got %v from %d boxes", c, got, boxes)
			}
			if limit == 40000 && !(got.Width() <= c.width*math.Abs(c.want)) {
				t.Errorf("%v: %v is too wide", c, got)
			}
		}
	}
}

// The values that have no closed form are mpmath's, with 40 digits.
func TestOneVariableNeedsFewBoxes(t *testing.T) {
	for _, c := range []struct {
		weight, logDensity string
		want               float64
	}{
		{"x", "-2.5*log(1 + (x - 1)^2/4) - x^2/2", 0.7230855474703020096},
		{"atan(x)*erf(x/2) + tanh(x - 2)", "sin(3*x)", 3.9050292362207018773},
		{"sqrt(x)/cosh(x)", "-log(1 + exp(4 - 3*x))", 0.71642927407087435393},
		{"x^x", "-tan(x/4)", 33.921124415286840401},
		{"max(cos(x), 3*cos(x))", "-x", 0.56917652900898502406},
		{"where(x*exp(x) > 10, 2, 1)", "-abs(x^2 - 2)", 0.76557335741345966346},
	} {
		got, _ := quadrature.Enclose(integrand(t, "x: {range: [0.5, 4]}", c.weight, c.logDensity, ""), quadrature.Aim{Relative: 1e-12, Boxes: 200})
		if !got.Contains(c.want) || got.Width() > 1e-12*math.Abs(c.want) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestAtlasIntegratesWhereACombinationIsPositive(t *testing.T) {
	in := integrand(t, "x: {}", "x*exp(-x^2/2)", "exp(-x^2/2)", "x > -2")
	g := in.Graph
	atlas, _ := quadrature.NewAtlas(g, []formula.Node{in.LogDensity, in.Weight}, []formula.Node{g.Mul(g.Var(0), in.Weight)}, in.Support, quadrature.Aim{Absolute: 1e-11})
	beyond := func(x float64) [2]float64 {
		return [2]float64{math.Sqrt(math.Pi/2) * math.Erfc(x/math.Sqrt2), math.Exp(-x * x / 2)}
	}
	for _, roots := range [][2]float64{{-1, 1}, {0.3, 0.301}, {-1.9, 4}} {
		a, b := roots[0], roots[1]
		for k, got := range atlas.Where([]float64{-a * b, a + b, -1}) { // (x - a)(b - x)
			if want := beyond(a)[k] - beyond(b)[k]; !(math.Abs(got.Value-want) <= got.Error+1e-15 && got.Error < 1e-7) {
				t.Errorf("integral %d from %v to %v: got %+v, want %v", k, a, b, got, want)
			}
		}
	}
}

func TestEnclosuresOfDivergentIntegralsAreEndless(t *testing.T) {
	for _, c := range [][2]string{
		{"x: {}", "0"},
		{"x: {range: [1, inf]}", "-log(x)"},
		{"x: {range: [1, inf], integer: true}", "-log(x)"},
		{"x: {range: [0, 1]}", "-log(x)"},
		{"x: {range: [0, 1]}", "-log(abs(x - 0.3))"},
		{"x: {}, y: {}", "-log(1 + x^2 + y^2)"},
		{"x: {}, y: {}", "-(x - y)^2"},
	} {
		if got, _ := quadrature.Enclose(integrand(t, c[0], "1", c[1], ""), quadrature.Aim{Relative: 1e-3, Boxes: 2000}); !math.IsInf(got.Hi, 1) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}
