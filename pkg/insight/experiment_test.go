package insight

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/robust"
)

func upTo(high float64) Range {
	return NewRange(robust.Bound{Status: robust.Converged}, robust.Bound{Value: high, Status: robust.Converged}, 1e-6)
}

func TestTheScanFindsTheWidestOutcome(t *testing.T) {
	tent := func(x, at, slope, height float64) float64 { return max(0, height-slope*math.Abs(x-at)) }
	unit, whole := upTo(1), upTo(5000)
	whole.Whole, whole.Observed = true, true
	for name, c := range map[string]struct {
		possible Range
		width    func(x float64) float64
		want     float64
		caveat   string
	}{
		"smooth":          {unit, func(x float64) float64 { return x * (1 - x*x) }, 2 / math.Sqrt(27), ""},
		"the sharper one": {unit, func(x float64) float64 { return tent(x, 0.2, 1, 0.3) + tent(x, 0.69, 3, 0.301) }, 0.301, ""},
		"beside an end":   {unit, func(x float64) float64 { return min(x/3e-6, 1-x/2) }, 1, ""},
		"before a jump":   {unit, func(x float64) float64 { return math.Mod(x, 0.61) }, 0.61, ""},
		"before a gap":    {unit, func(x float64) float64 { return x + 0*math.Sqrt(0.61-x) }, 0.61, ""},
		"whole":           {whole, func(x float64) float64 { return tent(x, 1234.5, 0.004, 1.002) }, 1, ""},
		"endless":         {upTo(math.Inf(1)), func(x float64) float64 { return x / (1e4 + x*x) }, 0.005, ""},
		"still growing":   {upTo(math.Inf(1)), func(x float64) float64 { return x / 1e6 }, 1, "still growing"},
	} {
		solves := 0
		p := Experiment(upTo(2), 0, func(change Change) Range {
			if solves++; change.Kind == Outcomes {
				return c.possible
			}
			if width := c.width(change.Value); width >= 0 {
				return upTo(width)
			}
			return Infeasible()
		})
		if got := p.Widest().Range.Width(); !near(got, c.want, Accuracy) || (p.Caveat == "") != (c.caveat == "") || !strings.Contains(p.Caveat, c.caveat) || solves > 120 {
			t.Errorf("%s: the width is %v after %d solves (%s), want %v", name, got, solves, p.Caveat, c.want)
		}
	}
}

// On [0, 1] with mean 1/2, E[x^3] lies from 2m² to 1/2 - 2(1/2 - m)² - (1/2 - m) given E[x^2] = m.
// The width, 3m - 4m² - 1/2, is greatest at m = 3/8.
func TestPriorInformationMatchesTheMomentSpace(t *testing.T) {
	m := compile(t, `
unknowns: {x: {range: [0, 1]}}
constraints: {mean: "E[x] = 0.5"}
quantities: {third: "E[x^3]"}
analyses: {next_experiment: {candidates: {second: "E[x^2]", sd: "SD[x]", known: "E[2*x]", itself: "E[x^3]"}}}`)
	now, solve := direct(t, m)
	for i, want := range []struct{ least, most, width float64 }{{0.25, 0.5, 1.0 / 16}, {0, 0.5, 1.0 / 16}, {1, 1, 0.375}, {0.125, 0.5, 0}} {
		p := Experiment(now, i, solve)
		got := [3]float64{p.Possible.Ends[0].Value, p.Possible.Ends[1].Value, p.Widest().Range.Width()}
		if !(math.Abs(got[0]-want.least) < 1e-5 && math.Abs(got[1]-want.most) < 1e-5 && math.Abs(got[2]-want.width) <= Accuracy*want.width+1e-9) || p.Caveat != "" {
			t.Errorf("candidate %d: got %v (%s), want %v", i, got, p.Caveat, want)
		}
	}
}

func TestOutcomesAreThoseOfThePosteriorPredictive(t *testing.T) {
	const normal = `{unknowns: {x: {}}, data: {y: 3}, likelihood: "y ~ normal(x, 1)", prior: {x: "normal(1, 1)"}, `
	const flat = `{unknowns: {x: {range: [0, 1]}}, prior: {x: "uniform(0, 1)"}, `
	const rate = `{unknowns: {x: {range: [0, inf]}}, prior: {x: "exponential(0.01)"}, `
	spread := distuv.UnitNormal.Quantile(0.975) * math.Sqrt(0.5+0.01)
	for _, c := range []struct {
		study, candidate string
		low, high        float64
	}{
		{normal, "normal(x, 0.1)", 2 - spread, 2 + spread},
		{normal, "normal(1e-9*x, 1e-10)", 1e-9 * (2 - spread), 1e-9 * (2 + spread)},
		{flat, "binomial(98, x)", 2, 96}, // uniform on 0..98
		{flat + `constraints: {c: "x < 0.02"}, `, "bernoulli(x)", 0, 0},
		{rate, "poisson(x)", 2, 370}, // P(Y > k) = (100/101)^(k + 1)
		{flat, "binomial(99998, x)", 2499, 97499},
		{rate, "exponential(x)", 0.01 / 39, 0.01 * 39},                                     // P(Y > y) = 0.01/(0.01 + y)
		{rate, "gamma(2, x)", 0.01 / (math.Sqrt(40) - 1), 0.01 / (math.Sqrt(40.0/39) - 1)}, // P(Y < y) = (y/(0.01 + y))²
	} {
		m := compile(t, c.study+fmt.Sprintf(`quantities: {q: "E[x]"}, analyses: {next_experiment: {candidates: {c: %q}}}}`, c.candidate))
		r, _, err := Predict(t.Context(), m, 0)
		if err != nil || !near(r.Ends[0].Value, c.low, 1e-5) || !near(r.Ends[1].Value, c.high, 1e-5) {
			t.Errorf("%s: got %+v, %v; want [%v, %v]", c.candidate, r, err, c.low, c.high)
		}
	}
}

// The prior's weight on x = 1 is from 1/4 to 1/2: the plausible ones have an evidence of
// 0.35 or more from the first observation alone. The odds are then from 4/3 to 4, and a
// second observation multiplies them by 4 or by 1/4.
func TestAnObservationLeavesThePlausibleClassAsItIs(t *testing.T) {
	now, solve := direct(t, compile(t, `
unknowns: {x: {range: [0, 1], integer: true}}
data: {y: 1}
likelihood: y ~ bernoulli(0.2 + 0.6*x)
prior: {x: bernoulli(0.4)}
constraints: {cap: "E[x] <= 0.5", likely: plausible(0.7)}
quantities: {q: "E[x]"}
analyses: {next_experiment: {candidates: {again: bernoulli(0.2 + 0.6*x), weight: "E[x]"}}}`))
	p := Experiment(now, 0, solve)
	if len(p.Outcomes) != 2 {
		t.Fatalf("got %+v", p)
	}
	for i, want := range [2][2]float64{{0.25, 0.5}, {16.0 / 19, 16.0 / 17}} {
		if got := p.Outcomes[i].Range.Ends; !near(got[0].Value, want[0], 1e-5) || !near(got[1].Value, want[1], 1e-5) {
			t.Errorf("the outcome %d leaves %+v, want %v", i, got, want)
		}
	}
	if got := Experiment(now, 1, solve).Possible.Ends; !near(got[0].Value, 0.25, 1e-5) || !near(got[1].Value, 0.5, 1e-5) {
		t.Errorf("the weight may be %+v", got)
	}
}

func TestOnlyCloseDrawnCandidatesAreWeighedAgain(t *testing.T) {
	prospect := func(width float64, draws int) Prospect {
		return Prospect{Draws: draws, Outcomes: []Outcome{{Range: Range{Ends: [2]End{{}, {Value: width}}}}}}
	}
	if got := Close([]Prospect{prospect(2, 59), prospect(1, 0), prospect(1.2, 59)}); len(got) != 1 || got[0] != 2 {
		t.Errorf("got %v, want the third alone", got)
	}
	if got := Close([]Prospect{prospect(2, 59), prospect(1, 59)}); got != nil {
		t.Errorf("the second is clearly the best, but got %v", got)
	}
}
