package insight

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

func compile(t *testing.T, text string, settings ...string) *model.Model {
	t.Helper()
	s, err := study.Parse([]byte(text), "study.yaml", study.Changes{Set: settings})
	if err != nil {
		t.Fatal(err)
	}
	m, err := model.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func direct(t *testing.T, m *model.Model) (Range, Solver) {
	t.Helper()
	now, solve, err := Direct(m, 0)
	if err != nil {
		t.Fatal(err)
	}
	return now, solve
}

func effectsOf(t *testing.T, m *model.Model) []Effect {
	t.Helper()
	now, solve := direct(t, m)
	limits, err := Limits(m)
	if err != nil {
		t.Fatal(err)
	}
	return Binding(now, limits, solve)
}

// near is also true for two NaNs, and exact where want is 0 or infinite.
func near(got, want, tolerance float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got/want-1) <= tolerance
}

func TestTheUpperEndMatchesClosedForms(t *testing.T) {
	none, inf := math.NaN(), math.Inf(1)
	// The constraint under test is the first. Markov's bound is mean/a, and Cantelli's v/(v + a²).
	for name, c := range map[string]struct {
		unknowns, constraints, quantity string
		binding                         bool
		price, without                  float64
	}{
		"variance":    {"x: {range: [-100, 100]}", `c: "Var[x] <= 4", m: "E[x] = 0"`, "P[x >= 6]", true, 36.0 / 1600, 100.0 / 106},
		"sd":          {"x: {range: [-100, 100]}", `c: "SD[x] <= 2", m: "E[x] = 0"`, "P[x >= 6]", true, 144.0 / 1600, 100.0 / 106},
		"mean of 0":   {"x: {range: [-100, 100]}", `c: "E[x] = 0", v: "E[x^2] = 1"`, "P[x >= 6]", true, 12.0 / 37 / 37, 1.0 / 36},
		"tiny scale":  {"x: {range: [-1e-7, 1e-7]}", `c: "E[x] = 0", v: "E[x^2] = 1e-18"`, "P[x >= 6e-9]", true, 12e9 / 37 / 37, 1.0 / 36},
		"huge scale":  {"x: {range: [-1e11, 1e11]}", `c: "E[x] = 0", v: "E[x^2] = 1e18"`, "P[x >= 6e9]", true, 12e-9 / 37 / 37, 1.0 / 36},
		"far from 0":  {"x: {range: [999900, 1000100]}", `c: "E[x] = 1e6", v: "E[(x - 1e6)^2] = 1"`, "P[x >= 1000006]", true, 12.0 / 37 / 37, 1.0 / 36},
		"rare":        {"x: {range: [0, 10]}", `c: "E[x] <= 1e-12"`, "P[x >= 4]", true, 0.25, 1},
		"multiple":    {"x: {range: [0, 10]}", `c: "2 >= 2*E[x]"`, "P[x >= 4]", true, 0.125, 1},
		"two limits":  {"x: {range: [0, 10]}", `c: "0.5 <= E[x] <= 1"`, "P[x >= 4]", true, 0.25, 1},
		"lower limit": {"x: {range: [0, 10]}", `c: "x <= 8 and 0.5 <= E[x] <= 1"`, "E[-x]", true, -1, 0},
		"two means":   {"x: {range: [0, 10]}, z: {range: [0, 1]}", `c: "E[x] <= E[z]"`, "P[x >= 4]", true, 0.25, 1},
		"conditional": {"x: {range: [0, 10]}", `c: "E[x given x >= 1] <= 2"`, "P[x >= 4]", true, 1.0 / 3, 1},
		"edge":        {"x: {range: [0, 10]}", `c: "E[x] = 0"`, "P[x >= 4]", true, 0.25, 1},
		"near a kink": {"x: {range: [0, 10]}", `c: "E[x] <= 3.9999"`, "P[x >= 4]", true, 0.25, 1},
		"no slope":    {"x: {range: [0, 10]}", `c: "E[x^2] <= 0"`, "E[x]", true, none, 10},
		"slack":       {"x: {range: [0, 10]}", `c: "E[x^2] <= 9", m: "E[x] = 1"`, "P[x >= 4]", false, 0, 0.25},
		"support":     {"x: {range: [-10, 10]}", `c: "x >= 0", m: "E[x] = 1"`, "P[x >= 4]", true, none, 11.0 / 14},
		"independent": {"x: {range: [0, 10]}, z: {range: [0, 10]}", `c: "E[x] <= 1", d: "E[z] <= 2", i: "independent(x, z)"`, "P[x >= 4 and z >= 4]", true, 0.125, 0.5},
		"unbounded":   {"x: {}", `c: "E[x^2] <= 4"`, "E[x]", true, 0.25, inf},
		"undefined":   {"x: {range: [-1, 4]}", `c: "x >= 0 and E[x] <= 1"`, "E[sqrt(x)]", true, 0.5, none},
	} {
		t.Run(name, func(t *testing.T) {
			effect := effectsOf(t, compile(t, fmt.Sprintf("{unknowns: {%s}, constraints: {%s}, quantities: {q: %q}}", c.unknowns, c.constraints, c.quantity)))[0]
			hold := effect.Ends[1]
			if !hold.Known || hold.Binding != c.binding || !near(hold.Price().Slope, c.price, Accuracy) || !near(effect.Without.Ends[1].Value, c.without, 2e-6) {
				t.Errorf("got %+v and without it %+v, want %+v", hold, effect.Without, c)
			}
		})
	}
}

func TestRedundantConstraintsHoldAnEndJointly(t *testing.T) {
	for constraints, want := range map[string][][]int{
		`a: "E[x] <= 1", b: "E[2*x] <= 2", slack: "E[x^2] <= 9"`:                       {{1}, {0}, nil},
		`a: "E[x] <= 1", b: "E[2*x] <= 2", c: "E[x] = 1"`:                              {{1, 2}, {0, 2}, {0, 1}},
		`a: "E[x] <= 1", b: "E[x] <= 1", c: "E[z] <= 1", d: "z <= 1", e: "x + z < 30"`: {{1}, {0}, {3}, {2}, nil},
	} {
		m := compile(t, `{unknowns: {x: {range: [0, 10]}, z: {range: [0, 10]}}, quantities: {q: "E[x + z]"}, constraints: {`+constraints+`}}`)
		for i, effect := range effectsOf(t, m) {
			if hold := effect.Ends[1]; hold.Binding != (want[i] != nil) || !slices.Equal(hold.With, want[i]) || math.Abs(hold.Price().Slope) > 0 {
				t.Errorf("%s: constraint %d has %+v, want it joint with %v", constraints, i, hold, want[i])
			}
		}
	}
}

// Each study is solved afresh with its limit k moved both ways.
func TestPricesMatchDifferencesOfWholeStudies(t *testing.T) {
	const text = `
unknowns: {x: {range: [-8, 8]}}
data: {y: 1.5, k: 1}
likelihood: y ~ normal(x, 1)
prior: {x: "normal(0, 1)"}
analyses: {bounds: {tolerance: 1e-8}}
`
	for _, c := range []struct {
		constraints, quantity string
		k                     float64
	}{
		{`c: "E[x] = k", v: "E[x^2] <= 1"`, "E[x]", 0.1},
		{`c: "SD[x] <= k", m: "E[x] = 0"`, "P[x > 0]", 1.2},
		{`c: "E[x^2] <= k", m: "E[x] = 0"`, "quantile(x, 0.9)", 1},
		{`c: "plausible(k)", m: "E[x] = 0"`, "E[x]", 0.3},
		{`c: "contamination(k)"`, "E[x]", 0.1},
		{`c: "contamination(k)", u: "unimodal(x, 0)"`, "P[x > 0]", 0.2},
		{`c: "E[x^2] <= k", u: "unimodal(x, 0)", s: "symmetric(x, 0)"`, "E[x]", 1},
		{`c: "density_ratio(k)"`, "E[x]", 2},
		{`c: "density_bounds(0, k)"`, "P[x > 0]", 1.5},
	} {
		t.Run(c.constraints, func(t *testing.T) {
			at := func(k float64) *model.Model {
				return compile(t, text+fmt.Sprintf("constraints: {%s}\nquantities: {q: %q}", c.constraints, c.quantity), fmt.Sprint("data.k=", k))
			}
			const h = 1e-3
			below, _ := direct(t, at(c.k-h))
			above, _ := direct(t, at(c.k+h))
			for side, hold := range effectsOf(t, at(c.k))[0].Ends {
				want := (above.Ends[side].Value - below.Ends[side].Value) / (2 * h)
				if got := hold.Price().Slope; !near(got, want, Accuracy) && (got != 0 || math.Abs(want) > 1e-6) {
					t.Errorf("side %d: the price is %v, want %v", side, got, want)
				}
			}
		})
	}
}

// With the evidence at least T, a prior on {0, 1} with likelihoods 0.2 and 0.8 has a weight of
// at least (T - 0.2)/0.6 on 1. The best evidence is 0.5 with the cap, and would be 0.8 without.
func TestThePlausibleThresholdStaysFixed(t *testing.T) {
	effects := effectsOf(t, compile(t, `
unknowns: {x: {range: [0, 1], integer: true}}
data: {y: 1}
likelihood: y ~ bernoulli(0.2 + 0.6*x)
constraints: {cap: "E[x] <= 0.5", likely: plausible(0.7)}
quantities: {q: "E[x]"}`))
	if without := effects[0].Without; effects[0].Ends[0].Binding || !near(without.Ends[0].Value, 0.25*0.8/0.35, 1e-5) || without.Ends[1].Value != 1 {
		t.Errorf("without the cap: %+v", effects[0])
	}
	// The lower end is (4/3)(1 - 0.4/alpha).
	if got := effects[1].Ends[0].Price().Slope; !near(got, 1.6/3/0.49, Accuracy) {
		t.Errorf("the price of alpha is %v", got)
	}
}

// Cantelli's bound on each unknown is v/(v + (a - m)²), and the quantity is their sum.
func TestOneDifferenceChecksAllThePricesOfAnEnd(t *testing.T) {
	m := compile(t, `{unknowns: {x: {range: [-9, 9]}, z: {range: [-9, 9]}}, quantities: {q: "E[(x >= 3) + (z >= 3)]"},
constraints: {a: "E[x] = 0", b: "Var[x] <= 1", c: "E[z] = 1", d: "0.5 <= SD[z] <= 1"}}`)
	now, solve := direct(t, m)
	limits, err := Limits(m)
	if err != nil {
		t.Fatal(err)
	}
	moved := map[Change]bool{}
	effects := Binding(now, limits, func(c Change) Range {
		if c.Value != 0 && c.Only == robust.UpperSide {
			moved[c] = true
		}
		return solve(c)
	})
	for i, want := range []float64{0.06, 0.09, 0.16, 0.32} {
		if got := effects[i].Ends[1].Prices; len(got) != 1 || !near(got[0].Slope, want, 1e-5) {
			t.Errorf("constraint %d: got %+v, want %v", i, got, want)
		}
	}
	if len(moved) != 1 {
		t.Errorf("it solved %v", moved)
	}
}

// The bound is the least of m/4 and s/16, which tie. So its prior has many multipliers, and shows none.
func TestAKinkHasNoRates(t *testing.T) {
	for limit, want := range map[string]int{"4": 0, "5": 1} {
		_, solve := direct(t, compile(t, `{unknowns: {x: {range: [0, 10]}}, quantities: {q: "P[x >= 4]"}, constraints: {m: "E[x] <= 1", s: "E[x^2] <= `+limit+`"}}`))
		if rates := solve(Change{Kind: Moved, Only: robust.UpperSide}).Rates; len(rates) != want {
			t.Errorf("with s = %s: got %+v", limit, rates)
		}
	}
}

func TestAPriceSurvivesANoisySolver(t *testing.T) {
	now := NewRange(robust.Bound{Status: robust.Converged}, robust.Bound{Value: 1, Status: robust.Converged}, 1e-6)
	got := prices(now, 1, 0, []Limit{{Value: 1, Direction: 1}}, func(c Change) Range {
		r := now
		r.Ends[1].Value = math.Pow(1+c.Value, 0.3) + 2e-7*math.Sin(1e9*c.Value)
		return r
	})
	if len(got) != 1 || !near(got[0].Slope, 0.3, Accuracy) {
		t.Errorf("got %+v, want 0.3", got)
	}
}

// Markov's bound is 1/4, with atoms at 0 and 4, whose fourth power has the mean 64.
func TestSlackConstraintsAreLeftOutTogether(t *testing.T) {
	m := compile(t, `{unknowns: {x: {range: [0, 10]}}, quantities: {q: "P[x >= 4]"},
constraints: {m: "E[x] = 1", a: "E[x^2] <= 9", b: "E[x^3] <= 50", c: "E[x^4] <= 500"}}`)
	now, solve := direct(t, m)
	limits, err := Limits(m)
	if err != nil {
		t.Fatal(err)
	}
	effects := Binding(now, limits, func(c Change) Range {
		if c.Kind == Without && c.Only == robust.BothSides && c.Off != "1000" {
			t.Errorf("it solved without %s", c.Off)
		}
		return solve(c)
	})
	for i, e := range effects[1:] {
		if hold := e.Ends[1]; !hold.Known || hold.Binding || !near(e.Without.Ends[1].Value, 0.25, 1e-6) {
			t.Errorf("constraint %d: got %+v", 1+i, e)
		}
	}
}
