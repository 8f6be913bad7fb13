package robust_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

const standard = "E[x] = 0; E[x^2] = 1"

var inf = math.Inf(1)

// each returns the pattern for x0 to x9, joined.
func each(pattern, separator string) string {
	parts := make([]string, 10)
	for i := range parts {
		parts[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint("x", i))
	}
	return strings.Join(parts, separator)
}

// odds returns the posterior probability of the first of two atoms, under one
// normal observation y with the given sd.
func odds(weight, first, second, y, sd float64) float64 {
	return 1 / (1 + (1-weight)/weight*math.Exp(((y-first)*(y-first)-(y-second)*(y-second))/(2*sd*sd)))
}

// sharpLimit returns the range of the posterior mean as a likelihood that peaks at
// y becomes a spike. An extreme prior then has two atoms, equally far from y.
func sharpLimit(mean, variance, y float64) (lower, upper float64) {
	reach := math.Sqrt(variance + (y-mean)*(y-mean))
	return y - reach, y + reach
}

type knownCase struct {
	name string
	spec
	lower, upper float64
}

func knownCases() []knownCase {
	sharpLower, sharpUpper := sharpLimit(0.5, 0.01, 0.4123456)
	return []knownCase{
		{"Chebyshev", spec{"x -100 100", standard, "P[abs(x) >= 6]", "", ""}, 0, 1.0 / 36},
		{"Markov at 1e-14", spec{"x 0 1", "E[x] = 1e-15", "P[x >= 0.1]", "", ""}, 0, 1e-14},
		{"Chebyshev at 1e-14", spec{"x -1e8 1e8", standard, "P[abs(x) >= 1e7]", "", ""}, 0, 1e-14},
		{"Cantelli at 1e11", spec{"x 0 1e12", "E[x] = 2e11; E[x^2] = 4.01e22", "P[x >= 2.5e11]", "", ""}, 0, 1.0 / 26},
		{"Cantelli beside 1e11", spec{"x 99999999990 100000000010", "E[x] = 1e11; SD[x] = 0.25", "P[x >= 1e11 + 1]", "", ""}, 0, 1.0 / 17},
		{"Cantelli on the whole line", spec{"x -inf inf", standard, "P[x >= 6]", "", ""}, 0, 1.0 / 37},
		{"Scarf", spec{"x 0 1000", "E[x] = 100; SD[x] = 20", "E[max(x - 120, 0)]", "", ""}, 0, (math.Sqrt(800) - 20) / 2},
		{"Jensen and Edmundson-Madansky", spec{"x 0 2", "E[x] = 0.5", "E[exp(x)]", "", ""}, math.Exp(0.5), 0.75 + math.Exp(2)/4},
		{"Jensen on a half line", spec{"x 0 inf", "E[x] = 2", "E[x^2]", "", ""}, 4, inf},
		{"a logarithm without end", spec{"x 1 inf", "P[x <= 2] = 0.5", "E[log(x)]", "", ""}, math.Ln2 / 2, inf},
		{"a pole", spec{"x 0 1", "E[x] = 0.5", "E[1/x]", "", ""}, 2, inf},
		{"a pole between floats", spec{"x 0 1", "E[x] = 0.5", "E[tan(2*x)]", "", ""}, -inf, inf},
		{"a pole at the upper end", spec{"x 0 1", "E[x] = 0.5", "E[1/(x - 1)]", "", ""}, -inf, -2},
		// The likelihood is x. A tenth of the mass goes to 1 or towards 0, and the rest to 1 or 1/2.
		{"a pole that the likelihood cancels", spec{"x 0 1", "P[x >= 0.5] >= 0.9", "E[1/x]", "y ~ bernoulli(x)", "y: 1"}, 1, 1 / 0.45},
		{"a logistic written out", spec{"x -800 800", "E[x] = 0", "E[log(1 + exp(x))]", "", ""}, math.Ln2, 400},
		{"a probability near 1", spec{"x 0 2", "P[x <= 1] >= 1 - 2^-47", "P[x > 1]", "", ""}, 0, 0x1p-47},
		{"Cantelli in a vast range", spec{"x 0 2e11", "E[x] = 1e11; SD[x] = 1", "P[x >= 1e11 + 3]", "", ""}, 0, 0.1},
		{"an event that underflows", spec{"x 0 1000", "E[x] = 100", "P[exp(-x) > 0]", "", ""}, 1, 1},
		{"an idle unknown", spec{"x 1 4; z 1 2", "E[sqrt(x)] = 1.5", "E[log(x)]", "", ""}, math.Ln2, 2 * math.Log(1.5)},
		{"an sd that sinks to 0", spec{"x 0 2", "E[x] <= 1", "E[x]", "y ~ normal(0, x)", "y: 1.7"}, 0, 2},
		{"a limit that no prior attains", spec{"x 0 1", "E[x] = 0.7", "P[x >= 0.7]", "", ""}, 0, 1},
		{"zero by cancellation", spec{"x 0 1", "E[x] = 0.7", "E[x - 0.7]", "", ""}, 0, 0},
		{"no constraints", spec{"x 0 1", "", "E[x^2 - x]", "", ""}, -0.25, 0},
		// The rest of the mass goes to the far end, and balances the mean.
		{"a smooth spike", spec{"x 0 1", "E[x] = 0.5", "E[exp(-((x - 0.3123456)/1e-8)^2)]", "", ""}, 0, 0.5 / (1 - 0.3123456)},
		{"a narrow event", spec{"x 0 1", "E[x] = 0.5", "P[abs(x - 0.7123) < 5e-9]", "", ""}, 0, 0.5 / 0.7123},
		{"a spike in two unknowns", spec{"x 0 1; z 0 1", "E[x] = 0.5; E[z] = 0.2", "E[exp(-((x - 0.3123456)/1e-8)^2 - ((z - 0.1)/1e-8)^2)]", "", ""}, 0, 0.5 / (1 - 0.3123456)},
		{"a spike in a constraint", spec{"x 0 1", "E[exp(-((x - 0.3123456)/1e-8)^2)] >= 0.5", "E[x]", "", ""}, 0.3123456 / 2, 1.3123456 / 2},
		{"a spike in the likelihood", spec{"x 0 1", "E[x] = 0.5; Var[x] = 0.01", "E[x]", "y ~ normal(x, 1e-8)", "y: 0.4123456"}, sharpLower, sharpUpper},
		{"redundant constraints", spec{"x -100 100", standard + "; E[3*x + 0.1] = 0.1; Var[x] = 1; E[(x + 0.3)^2] = 1.09; E[x] <= 0; E[x] = 0", "P[x >= 2]", "", ""}, 0, 0.2},
		// Each bin's mass goes to its likeliest or least likely point.
		{"bins", spec{"x 0 2", "P[x < 1] = 0.3; P[x >= 1] = 0.7", "P[x < 1]", "y ~ normal(x, 1)", "y: 0.5"}, odds(0.3, 0, 1, 0.5, 1), odds(0.3, 0.5, 2, 0.5, 1)},
		{"a posterior probability of 1e-66", spec{"x 0 2", "P[x < 1] = 0.3", "P[x < 1]", "y ~ normal(x, 0.1)", "y: 1.75"}, odds(0.3, 0, 1.75, 1.75, 0.1), odds(0.3, 1, 1, 1.75, 0.1)},
		{"a likelihood that is 0 in places", spec{"x 0 10", "E[x] = 1", "E[x]", "y ~ uniform(0, x)", "y: [0.3, 2.2]"}, 2.2, 10},
		// The dual is (n - 10)(n - 11), whose mean is 3.75.
		{"integers", spec{"n 0 100 integer", "E[n] = 10.5; Var[n] = 4", "E[(n - 10)*(n - 11)]", "", ""}, 3.75, 3.75},
		{"integers' least variance", spec{"n 0 inf integer", "E[n] = 2.25", "E[(n - 2.25)^2]", "", ""}, 0.1875, inf},
		{"a support constraint", spec{"x 0 1; z 0 1", "x + z <= 1.2; E[x] = 0.5; E[z] = 0.4", "E[x*z]", "", ""}, 0, 4.0 / 15},
		{"a simplex", spec{"x 0 1; z 0 1; u 0 1", "x + z + u = 1; E[x] = 0.3; E[z] = 0.4", "E[u^2]", "", ""}, 0.09, 0.3},
		{"a disc", spec{"x -1 1; z -1 1", "x^2 + z^2 <= 1; E[x] = 0.2; E[z] = 0.1", "E[sqrt(1 - x^2 - z^2)]", "", ""}, 0, math.Sqrt(0.95)},
		{"one event in two forms", spec{"x 0 1; z 0 1", "P[x + z <= 1] >= 0.6", "P[2*x > 2 - 2*z]", "", ""}, 0, 0.4},
		// The sum has mean 0 and, when all move together, variance 100.
		{"Cantelli in ten unknowns", spec{each("# -10 10", "; "), each("E[#] = 0; Var[#] = 1", "; "), "P[" + each("#", " + ") + " >= 30]", "", ""}, 0, 0.1},
		// Cantelli's inequality, in units of 2^-30.
		{"a tiny scale without end", spec{"x -inf inf", "E[x*2^30] = 0; E[(x*2^30)^2] <= 1", "P[x*2^30 + x*2^30 >= 4]", "", ""}, 0, 0.2},
		{"the greatest of ten", spec{each("# 0 1", "; "), each("E[#] = 0.05", "; "), "E[max(" + each("#", ", ") + ")]", "", ""}, 0.05, 0.5},
	}
}

func TestKnownBoundsAreCertified(t *testing.T) {
	for _, c := range knownCases() {
		t.Run(c.name, func(t *testing.T) {
			r := c.solve(t, robust.Options{})
			for i, b := range []robust.Bound{r.Lower, r.Upper} {
				sign, want := float64(2*i-1), []float64{c.lower, c.upper}[i]
				slack := 1e-6 * math.Abs(want)
				if want == 0 {
					slack = 1e-9
				}
				switch {
				case math.IsInf(want, 0):
					if b.Status != robust.Unbounded || !math.IsNaN(b.Value) || !math.IsNaN(b.Outer) {
						t.Errorf("got %+v, want unbounded", b)
					}
				case b.Status != robust.Certified || !(math.Abs(b.Value-want) <= slack && math.Abs(b.Outer-b.Value) <= slack):
					t.Errorf("got %+v, want %v certified", b, want)
				case sign*(b.Outer-want) < -1e-15*math.Abs(want):
					t.Errorf("outer %v is false: a prior reaches %v", b.Outer, want)
				}
			}
		})
	}
}

// No proof can be had of these, but their values must be right all the same.
func TestUnprovenBoundsAreNotCertified(t *testing.T) {
	for _, c := range []knownCase{
		{"a huge far side", spec{each("# 0 6", "; "), each("E[#] = 0.1", "; "), "E[exp(" + each("#", " + ") + ")]", "", ""}, math.E, (59 + math.Exp(60)) / 60},
		{"cancellation", spec{"x 0 3", "E[x] <= 1", "E[where(x > 0, (1 - exp(-x))/x, 1)]", "", ""}, 1 - 1/math.E, 1},
	} {
		r := c.solve(t, robust.Options{Budget: 20_000})
		if r.Lower.Status != robust.Converged || !(math.Abs(r.Lower.Value/c.lower-1) < 1e-6 && math.Abs(r.Upper.Value/c.upper-1) < 1e-6) {
			t.Errorf("%s: got %+v, want %v converged and %v", c.name, r, c.lower, c.upper)
		}
	}
	// The bound is finite, and beyond the greatest float64.
	if r := (spec{"x 0 1000", "E[x] = 1", "E[exp(x)]", "", ""}).solve(t, robust.Options{}); r.Upper.Status != robust.Stopped {
		t.Errorf("overflow: got %+v", r.Upper)
	}
}

func TestNarrowRangesAreResolved(t *testing.T) {
	// By Jensen and Edmundson-Madansky the range is 1e9 + [0.25, 0.5].
	r := spec{"x 0 1", "E[x] = 0.5", "E[1e9 + x^2]", "", ""}.solve(t, robust.Options{})
	if !(math.Abs(r.Lower.Outer-1e9-0.25) < 1e-4 && math.Abs(r.Upper.Outer-1e9-0.5) < 1e-4) {
		t.Errorf("got outer bounds %v and %v", r.Lower.Outer, r.Upper.Outer)
	}
}

// Each class has one member, or one value of the quantity. Priors that meet it
// only to rounding would give others.
func TestClassesOnTheEdge(t *testing.T) {
	const far = "y ~ normal(x, 0.01)"
	for _, c := range []knownCase{
		{"point, above", spec{"x 0 1", "E[x] = 0.5; E[x^2] = 0.25", "P[x > 0.5]", far, "y: 0.9"}, 0, 0},
		{"point, from", spec{"x 0 1", "E[x] = 0.1; E[x^2] = 0.01", "P[x >= 0.1]", "", ""}, 1, 1},
		{"point at 0", spec{"x -3 3", "E[x] = 0; E[(x - 1)^2] = 1", "P[x > 0]", "", ""}, 0, 0},
		{"no variance", spec{"x 0 1", "E[x] = 0.3; Var[x] = 0", "E[x^3]", far, "y: 0.9"}, 0.027, 0.027},
		{"Jensen's equality", spec{"x -3 3", "E[x] = 1; E[exp(x)] <= exp(1)", "E[x^2]", far, "y: -1"}, 1, 1},
		{"both ends", spec{"x 0 1", "E[x] = 0.3; E[x^2] = 0.3", "P[x > 0]", far, "y: 0.5"}, 0.3, 0.3},
		{"two points", spec{"x -7 5", standard + "; E[x^4] = 1", "P[x >= 1]", "y ~ normal(x, 1)", "y: 0.5"}, odds(0.5, 1, -1, 0.5, 1), odds(0.5, 1, -1, 0.5, 1)},
		{"either point", spec{"x -7 5", "E[x^2] = 1; E[x^4] = 1", "E[x]", "", ""}, -1, 1},
		{"Markov's equality", spec{"x 0 10", "E[x] = 1; P[x >= 2] = 0.5", "E[x^2]", "", ""}, 2, 2},
		{"bins that add up to 1", spec{"x 0 30", "P[x < 1] = 0.3; P[1 <= x < 2] = 0.7", "P[x >= 2]", "y ~ normal(x, 1)", "y: 20"}, 0, 0},
		{"one unknown of two", spec{"x 0 1; z 0 1", "E[x] = 0.4; E[x^2] = 0.16; E[z] = 0.3", "P[x + z > 1]", "", ""}, 0, 0.5},
		{"just inside", spec{"x 0 1", "E[x] = 0.5; Var[x] = 1e-18", "P[x >= 0.9]", "", ""}, 0, 1e-18 / 0.16},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := c.solve(t, robust.Options{})
			for i, b := range []robust.Bound{r.Lower, r.Upper} {
				want := []float64{c.lower, c.upper}[i]
				if !(math.Abs(b.Value-want) <= 1e-6*math.Abs(want)) || b.Status != robust.Certified && b.Status != robust.Converged {
					t.Errorf("got %+v, want %v", b, want)
				}
			}
		})
	}
}

func TestWitnessClustersAreMerged(t *testing.T) {
	// Scarf's extreme prior has atoms at 120 ± sqrt(20² + 20²).
	got := spec{"x 0 1000", "E[x] = 100; SD[x] = 20", "E[max(x - 120, 0)]", "", ""}.solve(t, robust.Options{}).Upper.Witness
	if len(got) != 2 || math.Abs(got[0].At[0]-120+math.Sqrt(800)) > 0.05 || math.Abs(got[1].At[0]-120-math.Sqrt(800)) > 0.05 {
		t.Errorf("got %v", got)
	}
}

func TestBestEvidence(t *testing.T) {
	// By Cantelli, at most 1/(1 + y²) of the mass can be at a sharp likelihood's peak.
	r := spec{"x -5 5", standard, "E[x]", "y ~ normal(x, 0.001)", "y: 2"}.solve(t, robust.Options{})
	want := math.Log(0.2 / (0.001 * math.Sqrt(2*math.Pi)))
	if !(math.Abs(r.BestLogEvidence-want) < 0.05 && r.Upper.LogEvidence < want-1e6) {
		t.Errorf("best log evidence %v, want %v and far above the witness's %v", r.BestLogEvidence, want, r.Upper.LogEvidence)
	}
}

func TestConflictsAreSmallestAndProven(t *testing.T) {
	for _, c := range []struct{ unknowns, constraints, want string }{
		{"x 0 1", "E[x] = 0.5; P[x > 0.9] <= 0.95; E[x^2] = 0.9", "c0 c2"},
		{"x 0 1", "E[x] = 0.5; E[x] = 0.500000001", "c0 c1"},
		{"x 0 1", "x > 0.7; E[x] = 0.8; x < 0.2", "c0 c2"},
		{"x 0 1", "E[x] = 0.5; Var[x] = 0.3", "c1"}, // no variance on [0, 1] exceeds 1/4
		{"x 0 1", "E[x] = 0.1; Var[x] = 0.2; E[x^3] <= 0.9", "c0 c1"},
		{"x 0 5 integer", "E[x] = 2.5; Var[x] <= 0.1", "c0 c1"},
		{"x -inf inf", "E[x] = 2; E[x^2] = 1; E[x^4] <= 100", "c0 c1"},
		// The first three clash too, and none of them can be spared.
		{"x 0 1; z 0 1", "E[x] = 0.7; E[z] = 0.7; x + z <= 1; E[x^2] <= 0.4", "c0 c3"},
		{each("# 0 1", "; ") + "; x 0 1", each("E[#] = 0.5", "; ") + "; x0 + x1 + x2 + x <= 1", "c0 c1 c10 c2"},
	} {
		r := spec{c.unknowns, c.constraints, "E[x]", "", ""}.solve(t, robust.Options{})
		if got := r.Conflict; got == nil || !got.Proven || !slices.Equal(got.Names, strings.Fields(c.want)) {
			t.Errorf("%s: got %+v, want %s", c.constraints, got, c.want)
		}
	}
}

func TestASpentBudgetIsNeverCertified(t *testing.T) {
	s := spec{"x -5 5; z -5 5", "E[x] = 0; SD[x] = 1; E[z] = 0; SD[z] = 1", "E[x*z^2]", "y ~ normal(x + z, 1)", "y: 1"}
	short, full := s.solve(t, robust.Options{Budget: 150}), s.solve(t, robust.Options{})
	if short.Upper.Status != robust.Stopped || short.Upper.Value > full.Upper.Outer || short.Upper.Outer < full.Upper.Value {
		t.Errorf("got %+v, against %+v in full", short.Upper, full.Upper)
	}
}

func TestErrors(t *testing.T) {
	impossible := spec{"x 0 10", "P[x > 2] <= 0", "E[x]", "y ~ uniform(0, x)", "y: 3"}.problem(t)
	if _, err := robust.Bounds(impossible, robust.Options{}); !errors.Is(err, robust.ErrNoEvidence) {
		t.Errorf("impossible data: got %v", err)
	}

	for want, s := range map[error]spec{
		robust.ErrNoPoint:   {"x 0 2", "x^2 = 2", "E[x]", "", ""},
		robust.ErrImprecise: {"x 0 1000", "E[x] >= 800", "E[sqrt(exp(x))]", "", ""},
	} {
		if _, err := robust.Bounds(s.problem(t), robust.Options{}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", s.constraints, err, want)
		}
	}

	free := spec{"x 0 1", "E[x] = 0.5; Var[x] = 0.1", "E[x]", "", ""}.problem(t)
	free.Constraints = free.Constraints[1:]
	if _, err := robust.Bounds(free, robust.Options{}); !errors.Is(err, robust.ErrFreeMean) {
		t.Errorf("free mean: got %v", err)
	}

	nan := spec{"x -1 1", "E[x] = 0.5", "E[x]", "", ""}.problem(t)
	nan.Quantity = nan.Graph.Apply(formula.Sqrt, nan.Quantity)
	var undefined *formula.UndefinedError
	if _, err := robust.Bounds(nan, robust.Options{}); !errors.As(err, &undefined) || !(undefined.At[0] < 0) {
		t.Errorf("square root: got %v", err)
	}
}
