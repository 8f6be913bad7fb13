package bounds_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// spec is a study in brief: its unknowns and other keys as flow-style YAML, and its
// constraints, named c0, c1 and so on, separated by semicolons.
type spec struct{ unknowns, constraints, quantity, rest string }

func (s spec) String() string {
	var list []string
	for i, c := range strings.Split(s.constraints, "; ") {
		list = append(list, fmt.Sprintf("c%d: %q", i, c))
	}
	return fmt.Sprintf("{analyses: [bounds], unknowns: {%s}, constraints: {%s}, quantities: {q: %q}, %s}", s.unknowns, strings.Join(list, ", "), s.quantity, s.rest)
}

func (s spec) model(t *testing.T) *model.Model {
	t.Helper()
	parsed, err := study.Parse([]byte(s.String()), "test.yaml", study.Changes{})
	if err != nil {
		t.Fatalf("%v\n%v", err, s)
	}
	m, err := model.Compile(parsed)
	if err != nil {
		t.Fatalf("%v\n%v", err, s)
	}
	return m
}

func (s spec) question(t *testing.T) (bounds.Question, bounds.Options) {
	t.Helper()
	q, o, err := bounds.FromModel(s.model(t), 0)
	if err != nil {
		t.Fatalf("%v\n%v", err, s)
	}
	return q, o
}

func (s spec) solve(t *testing.T) bounds.Answer {
	t.Helper()
	a, err := bounds.Solve(s.question(t))
	if err != nil {
		t.Fatalf("%v\n%v", err, s)
	}
	return a
}

func (s spec) reference(t *testing.T) float64 {
	t.Helper()
	m := s.model(t)
	list, err := constraints.Read(m)
	if err != nil {
		t.Fatal(err)
	}
	p := bounds.Posterior{Graph: m.Graph, LogPrior: m.LogPrior, LogLikelihood: m.LogLikelihood, Support: constraints.Of(list).Support}
	values, err := p.References(context.Background(), []bounds.Quantity{bounds.QuantityOf(m.Quantities[0])})
	if err != nil || values[0].Reason != "" {
		t.Fatalf("no reference: %v %v\n%v", values, err, s)
	}
	return values[0].Value
}

const (
	unit     = "x: {range: [0, 1]}"
	ten      = "x: {range: [0, 10]}"
	wide     = "x: {range: [-50, 50]}"
	line     = "x: {}"
	standard = "E[x] = 0; E[x^2] = 1"
	success  = `data: {y: 1}, likelihood: "y ~ bernoulli(x)"`
	normal   = `data: {y: 1.5}, likelihood: "y ~ normal(x, 1)", prior: {x: "normal(0, 1)"}`
)

var inf = math.Inf(1)

var knownCases = []struct {
	name string
	spec
	lower, upper float64
}{
	{"Cantelli at the highest mean", spec{wide, "-1 <= E[x] <= 2; Var[x] <= 4", "P[x >= 10]", ""}, 0, 1.0 / 17},
	{"Bhatia-Davis with a free mean", spec{unit, "Var[x] = 0.16", "E[x]", ""}, 0.2, 0.8},
	{"two free means", spec{unit + ", z: {range: [0, 1]}", "SD[x] >= 0.4; SD[z] >= 0.3", "E[x + z]", ""}, 0.3, 1.7},
	{"a free mean without end", spec{line, "Var[x] <= 1", "E[x]", ""}, -inf, inf},
	// With half of the mass at 0, p at 3 and the rest at the mean m, m/2 = p(3 - m) and
	// m²/2 + p(3 - m)² = 1, so m is 2/3.
	{"a free mean on the line", spec{line, "Var[x] <= 1; P[x <= 0] >= 0.5", "P[x > 3]", ""}, 0, 1.0 / 7},
	{"a median's distance from the mean", spec{line, "Var[x] <= 1; P[x <= 0] >= 0.5", "E[x]", ""}, -inf, 1},
	{"a fixed spread without end", spec{line, "SD[x] = 1", "E[x]", ""}, -inf, inf},
	{"a high quantile", spec{ten, "E[x] = 3; Var[x] <= 1", "quantile(x, 0.9)", ""}, 3 - 1.0/3, 6},
	{"a low quantile on the line", spec{line, standard, "quantile(x, 0.01)", ""}, -math.Sqrt(99), 1 / math.Sqrt(99)},
	{"Markov's quantile at 1e-12", spec{"x: {range: [0, inf]}", "E[x] = 1", "quantile(-x, 1e-12)", ""}, -1e12, 0},
	{"a quantile with only a mean", spec{line, "E[x] = 0", "quantile(x, 0.9)", ""}, -inf, inf},
	{"a tiny quantile", spec{unit, "E[x] = 1e-14", "quantile(x, 0.9)", ""}, 0, 1e-13},
	{"the median of a count", spec{"x: {range: [0, 20], integer: true}", "E[x] = 3.2", "quantile(x, 0.5)", ""}, 0, 6},
	// The one prior with that mean and variance has 0.3, 0.4 and 0.3 on 4, 5 and 6.
	{"a quantile that is a rounded value", spec{"x: {range: [4, 6], integer: true}", "E[x] = 5; E[(x - 5)^2] = 0.6", "quantile(x*0.1 - 0.7, 0.5)", ""}, -0.2, -0.2},
	{"a variance", spec{ten, "E[x] = 3", "Var[x]", ""}, 0, 21},
	{"a fixed variance", spec{wide, standard, "SD[x]", ""}, 1, 1},
	{"Popoviciu", spec{ten, "E[x] <= 8", "SD[x]", ""}, 0, 5},
	{"a variance between bins", spec{ten, "P[x <= 2] = 0.25; P[x >= 6] = 0.75", "Var[x]", ""}, 3, 18.75},
	{"a variance under a free mean's", spec{ten, "E[x] <= 1; SD[x] <= 4", "Var[x]", ""}, 0, 9},
	{"a variance about a large offset", spec{ten, "E[x] = 3", "Var[1e6 + x]", ""}, 0, 21},
	// Only the uniform distribution from the mode to the end has that mean.
	{"a limit that rounding puts out of reach", spec{unit, "E[x] = 0.65; unimodal(x, 0.3)", "P[x > 0.65]", ""}, 0.5, 0.5},
	{"a variance without end", spec{line, "E[x] = 0", "Var[x]", ""}, 0, inf},
	// Under a success the posterior is x times the prior, with mean 0.3/0.5. The third
	// moment is at most 0.3 - (0.5 - 0.3)²/(1 - 0.5).
	{"a posterior variance", spec{unit, "E[x] = 0.5; E[x^2] = 0.3", "Var[x]", success}, 0, 0.22/0.5 - 0.36},
	{"evidence", spec{unit, "E[x] = 0.3", "evidence", `data: {y: 2}, likelihood: "y ~ binomial(2, x)"`}, 0.09, 0.3},
	// The best evidence is E[x] = 0.6, so the mean is at least 0.3; the posterior mean is E[x²]/E[x].
	{"plausible", spec{unit, "E[x] <= 0.6; plausible(0.5)", "E[x]", success}, 0.3, 1},
}

func TestKnownBounds(t *testing.T) {
	for _, c := range knownCases {
		t.Run(c.name, func(t *testing.T) {
			a := c.solve(t)
			endlessMean := c.unknowns == line && strings.HasPrefix(c.constraints, "Var")
			for i, b := range []robust.Bound{a.Lower, a.Upper} {
				sign, want := float64(2*i-1), []float64{c.lower, c.upper}[i]
				switch slack := map[bool]float64{true: 1e-11, false: 1e-6 * math.Abs(want)}[want == 0]; {
				case math.IsInf(want, 0):
					if b.Status != robust.Unbounded {
						t.Errorf("got %+v, want unbounded", b)
					}
				case !(math.Abs(b.Value-want) <= slack) || b.Status != robust.Certified && (want != 0 && !endlessMean || b.Status != robust.Converged):
					t.Errorf("got %+v, want %v", b, want)
				case sign*(b.Outer-want) < -1e-15*math.Abs(want):
					t.Errorf("outer %v is false: a prior reaches %v", b.Outer, want)
				}
			}
		})
	}
}

// By Cantelli's inequality the 0.9 quantile is from -1/3 to 3 deviations off the mean.
func TestQuantileIsResolvedFarFromZero(t *testing.T) {
	a := spec{line, "E[x] = 1e6; SD[x] = 0.01", "quantile(x, 0.9)", ""}.solve(t)
	if low, high := (a.Lower.Value-1e6)/0.01, (a.Upper.Value-1e6)/0.01; !(math.Abs(low+1.0/3) < 1e-3 && math.Abs(high-3) < 1e-3) {
		t.Errorf("got %v to %v deviations", low, high)
	}
}

// Mass that is further out still can balance any event.
func TestAMeanDoesNotLimitADistantTail(t *testing.T) {
	if b := (spec{line, "E[x] = 0", "P[x > -1e50]", ""}).solve(t).Lower; !(b.Value < 1e-12) {
		t.Errorf("got %+v, want 0", b)
	}
}

// Of a distant pair, the data favour the one on their own side of the centre.
func TestSymmetricPairsFollowTheDataWithoutEnd(t *testing.T) {
	a := spec{line, "symmetric(x, 0.5)", "E[x]", `data: {y: 0.3}, likelihood: "y ~ normal(x, 1)"`}.solve(t)
	if a.Lower.Status != robust.Unbounded || a.Upper.Value != 0.5 {
		t.Errorf("got %+v to %+v", a.Lower, a.Upper)
	}
}

// Under Laplace noise, the odds of a distant pair are exp(2(0.5 - 0.3)) however far out it is.
func TestRoundingDoesNotTiltADistantPair(t *testing.T) {
	b := spec{line, "symmetric(x, 0.5)", "P[x < 0]", `data: {y: 0.3}, likelihood: "y ~ laplace(x, 1)"`}.solve(t).Upper
	if want := 1 / (1 + math.Exp(-0.4)); !(math.Abs(b.Value-want) < 1e-7) {
		t.Errorf("got %+v, want %v", b, want)
	}
	// Under Cauchy noise the mean of the pair 0.5 ± r is 0.5 - 0.4 r²/(r² + 1.04).
	a := spec{line, "symmetric(x, 0.5)", "E[x]", `data: {y: 0.3}, likelihood: "y ~ cauchy(x, 1)"`}.solve(t)
	if !(math.Abs(a.Lower.Value-0.1) < 1e-6 && math.Abs(a.Upper.Value-0.5) < 1e-6) {
		t.Errorf("got %+v to %+v, want 0.1 to 0.5", a.Lower, a.Upper)
	}
}

// Every member has the mean 0.99 * 0 + 0.01 * 0.5.
func TestSymmetricContaminationMeetsItsOnlyMean(t *testing.T) {
	a := spec{"x: {range: [-3, 3]}", "contamination(0.01); symmetric(x, 0.5); E[x] = 0.005", "P[x > 0]", `prior: {x: "cauchy(0, 1)"}`}.solve(t)
	if a.Conflict != nil || !(math.Abs(a.Lower.Value-0.5) < 1e-9 && math.Abs(a.Upper.Value-0.505) < 1e-9) {
		t.Errorf("got %+v", a)
	}
}

// The two nearly tie but for a weight p each, with (1 - p)² = 0.9. That weight moves a
// mean by at most sqrt(p/(1 - p)) deviations.
func TestIndependentSpreadsWithFreeMeans(t *testing.T) {
	q, o := spec{unit + ", z: {range: [0, 1]}", "independent(x, z); SD[x] <= 0.1; SD[z] <= 0.1; P[x > z] >= 0.9", "E[x - z]", ""}.question(t)
	o.Only = robust.LowerSide
	a, err := bounds.Solve(q, o)
	want := -0.2 * math.Sqrt(1/math.Sqrt(0.9)-1)
	if b := a.Lower; !(math.Abs(b.Value/want-1) < 1e-6) || b.Outer > want || b.Status != robust.Converged || len(b.Witness[0].At) != 2 {
		t.Errorf("got %+v, %v, want %v", b, err, want)
	}
}

// A mean m on [0, 1] allows a variance of m(1 - m) at most.
func TestIndependentSpreadsWithLowerLimits(t *testing.T) {
	a := spec{unit + ", z: {range: [0, 1]}", "independent(x, z); SD[x] = 0.3; 0.4 <= SD[z] <= 0.45", "E[x*z]", ""}.solve(t)
	if !(math.Abs(a.Lower.Value-0.1*0.2) < 1e-7 && math.Abs(a.Upper.Value-0.9*0.8) < 1e-6) {
		t.Errorf("got %+v", a)
	}
}

func TestAnIndependentFreeMeanCanRunAway(t *testing.T) {
	q, o := spec{line + ", z: {range: [0, 1]}", "independent(x, z); SD[x] <= 1; E[z] = 0.5", "E[x*z]", ""}.question(t)
	o.Only = robust.UpperSide
	if a, err := bounds.Solve(q, o); a.Upper.Status != robust.Unbounded {
		t.Errorf("got %+v, %v", a.Upper, err)
	}
}

// By Stirling's formula, the greatest chance of a count y is 1/sqrt(2 pi y).
func TestHugePoissonCount(t *testing.T) {
	for _, unknowns := range []string{"x: {range: [0, inf]}", "x: {range: [0.99999e12, 1.00001e12]}"} {
		b := spec{unknowns, "E[x] = 1e12", "evidence", `data: {y: 1e12}, likelihood: "y ~ poisson(x)"`}.solve(t).Upper
		if want := 1 / math.Sqrt(2*math.Pi*1e12); !(math.Abs(b.Value/want-1) < 1e-6) || b.Outer < want*(1-1e-9) {
			t.Errorf("%s: got %+v, want %v", unknowns, b, want)
		}
	}
}

// spelt writes out an answer, with the descriptions that it points to.
func spelt(a bounds.Answer) string {
	lower, upper := a.Lower.Description, a.Upper.Description
	a.Lower.Description, a.Upper.Description = nil, nil
	return fmt.Sprint(a, lower, upper)
}

func TestResumingGivesTheSameBits(t *testing.T) {
	// These keep stand-ins and integrals from step to step, which a resumed search must make again.
	rows := mirroredRows(30, "cauchy(x, 9)")
	specs := []spec{
		{unit, "E[x] = 0.4", "quantile(x, 0.7)", rows},
		{unit + ", z: {}", "E[x] = 0.4", "quantile(x, 0.7)", `data: {y: 1}, likelihood: "y ~ normal(x + z, 1)", prior: {z: "normal(0, 1)"}`},
	}
	for _, c := range knownCases {
		specs = append(specs, c.spec)
	}
	for _, c := range specs {
		want := c.solve(t)
		var checkpoint []byte
		for done := false; !done; {
			search, err := bounds.NewSearch(c.question(t))
			if err == nil && checkpoint != nil {
				err = search.UnmarshalBinary(checkpoint)
			}
			for steps := 0; steps < 3 && err == nil && !done; steps++ {
				done, err = search.Step()
			}
			if err == nil {
				checkpoint, err = search.MarshalBinary()
			}
			if err != nil {
				t.Fatalf("%v: %v", c, err)
			}
			if got := search.Answer(); done && spelt(got) != spelt(want) {
				t.Errorf("%v: resumed %v\nunbroken %v", c, got, want)
			}
		}
	}
}

func TestIndependentVariancesMustAddUp(t *testing.T) {
	s := spec{line + ", z: {range: [-inf, inf]}", "independent(x, z); Var[x] = 1; Var[z] = 1; E[x] = 0; E[z] = 0; Var[x + z] = 3; P[x > 0] <= 0.9", "P[x > 3]", ""}
	if got := s.solve(t).Conflict; got == nil || !slices.Equal(got.Names, strings.Fields("c0 c1 c2 c5")) {
		t.Errorf("got %+v", got)
	}
}

// A density between half and twice the uniform one is spread most by 2 on the outer
// sixths and 1/2 between them.
func TestGreatestVarianceOfABoundedDensity(t *testing.T) {
	b := spec{unit, "density_bounds(0.5, 2)", "Var[x]", `prior: {x: "uniform(0, 1)"}`}.solve(t).Upper
	if want := 2.0/12 - 1.5*2/81; b.Status != robust.Certified || !(math.Abs(b.Value-want) <= 1e-6*want) {
		t.Errorf("got %+v, want %v", b, want)
	}
}

func TestConflictsAreNamed(t *testing.T) {
	for _, c := range []struct {
		spec
		want string
	}{
		{spec{unit, "E[x^3] <= 0.9; Var[x] >= 0.3", "E[x]", ""}, "c1"},
		{spec{unit, "E[x] <= 0.1; P[x > 0.5] <= 0.9; Var[x] >= 0.2", "quantile(x, 0.5)", ""}, "c0 c2"},
		{spec{unit, "contamination(0.5); symmetric(x, 0.25); E[x] = 0.6", "E[x]", `prior: {x: "uniform(0, 1)"}`}, "c0 c1 c2"},
		{spec{unit, "E[x] = 0.5; plausible(0.5); E[x^2] = 0.9", "E[x]", success}, "c0 c2"},
	} {
		if got := c.solve(t).Conflict; got == nil || !got.Proven || !slices.Equal(got.Names, strings.Fields(c.want)) {
			t.Errorf("%s: got %+v, want %s", c.constraints, got, c.want)
		}
	}
}

func TestImpossibleData(t *testing.T) {
	_, err := bounds.Solve(spec{ten, "P[x > 2] <= 0", "Var[x]", `data: {y: 3}, likelihood: "y ~ uniform(0, x)"`}.question(t))
	if !errors.Is(err, robust.ErrNoEvidence) {
		t.Errorf("got %v", err)
	}
}

// The posterior is normal(0.75, 1/2), and the evidence normal(0, 2) at 1.5.
func TestReferences(t *testing.T) {
	for quantity, want := range map[string]float64{
		"Var[x]":                0.5,
		"SD[2*x]":               math.Sqrt2,
		"quantile(x, 0.975)":    0.75 + math.Erfinv(0.95),
		"quantile(x > 0, 0.5)":  1,
		"quantile(exp(x), 0.5)": math.Exp(0.75),
		"evidence":              math.Exp(-1.5*1.5/4) / math.Sqrt(4*math.Pi),
	} {
		if got := (spec{line, standard, quantity, normal}).reference(t); !(math.Abs(got-want) <= 1e-7*want) {
			t.Errorf("%s is %v, want %v", quantity, got, want)
		}
	}
}

// The first 2k moments of k atoms leave no other prior, so a tail that starts at one
// of the atoms has a single value.
func TestSingleMemberWithAnAtomOnTheThreshold(t *testing.T) {
	for _, c := range []struct {
		spec
		want float64
	}{
		// 0.6 at 7.5, 0.4 at 9.5
		{spec{"x: {range: [0, 10]}", "E[x] = 8.3; E[x^2] = 69.85; E[x^3] = 596.075; E[x^4] = 5156.4625", "P[x > 9.5]", ""}, 0},
		// 0.3 at 2.0, 0.7 at 5.0
		{spec{"x: {range: [0, 10]}", "E[x] = 4.1; E[x^2] = 18.7; E[x^3] = 89.9; E[x^4] = 442.3", "P[x >= 2.0]", ""}, 1},
		// 0.8 at -2.5, 0.1 at -1.5, 0.1 at 4.0
		{spec{"x: {range: [-5, 5]}", "E[x] = -1.75; E[x^2] = 6.825; E[x^3] = -6.4375; E[x^4] = 57.35625; E[x^5] = 23.515625; E[x^6] = 606.0515625", "P[x >= -2.5]", ""}, 1},
		// 0.4 at 7.5, 0.6 at 8.5
		{spec{"x: {range: [0, 10]}", "E[x] = 8.1; E[x^2] = 65.85; E[x^3] = 537.225; E[x^4] = 4397.6625", "P[x > 8.5]", ""}, 0},
	} {
		if a := c.solve(t); !(math.Abs(a.Lower.Value-c.want) < 1e-9 && math.Abs(a.Upper.Value-c.want) < 1e-9) {
			t.Errorf("%s: got %v to %v, want %v", c.constraints, a.Lower.Value, a.Upper.Value, c.want)
		}
	}
}
