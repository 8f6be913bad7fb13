package product_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/product"
)

// each joins a pattern's copies for x1 to xn; # stands for the number.
func each(n int, pattern, separator string) string {
	var list []string
	for i := range n {
		list = append(list, strings.ReplaceAll(pattern, "#", fmt.Sprint(i+1)))
	}
	return strings.Join(list, separator)
}

func many(n int, unknowns, moments, quantity string) spec {
	return spec{
		unknowns: each(n, "x# "+unknowns, "; "), quantity: strings.ReplaceAll(quantity, "SUM", each(n, "x#", " + ")),
		constraints: "independent(" + each(n, "x#", ", ") + "); " + each(n, moments, "; "),
	}
}

const square, ab = "a 0 1; b 0 1", "independent(a, b); "

func TestClosedForms(t *testing.T) {
	for _, c := range []struct {
		name string
		spec
		lower, upper float64
	}{
		{"product of means", spec{unknowns: square, constraints: ab + "E[a] = 0.3; E[b] = 0.6", quantity: "E[a*b]"}, 0.18, 0.18},
		{"product of Markov bounds", spec{unknowns: square, constraints: ab + "E[a] = 0.3; E[b] = 0.6", quantity: "P[a >= 0.5 and b >= 0.8]"}, 0, 0.6 * 0.75},
		{"tiny probability", spec{unknowns: "a 0 1e9; b 0 1e9", constraints: ab + "E[a] = 1; E[b] = 2", quantity: "P[min(a, b) >= 1e7]"}, 0, 2e-14},
		{"Cantelli twice, far from 0", spec{unknowns: "a 0 2e7; b 0 2e7", constraints: ab + "E[a] = 1e7; Var[a] = 1; E[b] = 1e7; Var[b] = 4", quantity: "P[a >= 1e7 + 3 and b >= 1e7 + 2]"}, 0, 0.05},
		{"Cantelli twice, endless", spec{unknowns: "a -inf inf; b -inf inf", constraints: ab + "E[a] = 0; E[a^2] = 1; E[b] = 0; E[b^2] = 4", quantity: "P[a >= 3 and b >= 2]"}, 0, 0.05},
		{"a narrow window", spec{unknowns: "a 0 1000; b 0 1000", constraints: ab + "E[a] = 20; E[b] = 20", quantity: "P[700 < a + b < 700.1]"}, 0, 2 * 34.0 / (35 * 35)},
		{"Samuels, endless", many(3, "0 inf", "E[x#] = #", "P[SUM >= 10]"), 0, 0.496},
		{"Samuels, four", many(4, "0 100", "E[x#] = #", "P[SUM >= 30]"), 0, 1 - 29.0*28*27*26/810000},
		{"Samuels, six", many(6, "0 100", "E[x#] = 1", "P[SUM >= 40]"), 0, 1 - math.Pow(1-1.0/40, 6)},
		{"Samuels, integers", many(3, "0 50 integer", "E[x#] = #", "P[SUM >= 10]"), 0, 0.496},
		{"Jensen and chord", spec{unknowns: square, constraints: ab + "E[a] = 0.3; E[b] = 0.6", quantity: "E[exp(a + 2*b)]"}, math.Exp(1.5), (0.7 + 0.3*math.E) * (0.4 + 0.6*math.E*math.E)},
		{"kink", spec{unknowns: square, constraints: ab + "E[a] = 0.3; E[b] = 0.6", quantity: "E[abs(a - b)]"}, 0.3, 0.3*0.4 + 0.7*0.6},
		{"moment across groups", spec{unknowns: square, constraints: ab + "E[a*b] = 0.25", quantity: "E[a + b]"}, 1, 1.25},
		{"two across groups", spec{unknowns: square, constraints: ab + "E[a*b] = 0.12; E[a + b] = 0.7", quantity: "E[a^2]"}, 0.09, 0.4},
		{"support across groups", spec{unknowns: square, constraints: ab + "a + b <= 1; E[a] = 0.2; E[b] = 0.3", quantity: "E[a^2 + b^2]"}, 0.13, 0.2*0.2 + 0.3*0.8},
		{"curved support", spec{unknowns: square, constraints: ab + "a^2 + b^2 <= 1", quantity: "E[a + 2*b]"}, 0, math.Sqrt(5)},
		{"narrow support", spec{unknowns: square, constraints: ab + "abs(a - b) <= 0.001; E[a] = 0.37", quantity: "E[b]"}, 0.369, 0.371},
		{"rounding decides nothing", spec{unknowns: square, constraints: ab + "a + b <= 1", quantity: "P[a > 1 - b]"}, 0, 0},
		{"a marginal with no freedom", spec{unknowns: square, constraints: ab + "E[a] = 0.5; E[a^2] = 0.25; E[b] = 0.25", quantity: "P[a > 0.5 or b >= 0.5]"}, 0, 0.5},
		{"group", spec{unknowns: square + "; c 0 1", constraints: "independent([a, b], c); E[a] = 0.3; E[b] = 0.9; E[c] = 0.5", quantity: "E[a*b*c]"}, 0.1, 0.15},
		{"unlisted", spec{unknowns: square + "; c 0 1", constraints: ab + "E[a] = 0.3; E[b] = 0.9; E[c] = 0.5", quantity: "E[a*b + b*c]"}, 0.27 + 0.4, 0.27 + 0.5},
		{"two statements", spec{unknowns: square + "; c 0 1; d 0 1", constraints: ab + "independent(c, d); E[a] = 0.3; E[b] = 0.9; E[c] = 0.5", quantity: "E[a*b + c*d]"}, 0.27, 0.77},
		{"symmetric", spec{unknowns: "a -10 10; b 0 1", constraints: ab + "symmetric(a, 0); E[a^2] = 1; E[b] = 0.25", quantity: "P[a >= 2 and b >= 0.5]"}, 0, 1.0 / 16},
		{"symmetric sum", spec{unknowns: "a -1 3; b 0 1", constraints: ab + "symmetric(a, 0); symmetric(b, 0.5)", quantity: "P[a + b >= 1.75]"}, 0, 0.25},
		// The data are about a alone, so they say nothing of b.
		{"irrelevant data", spec{square, ab + "E[a] = 0.3; E[b] = 0.6", "P[b >= 0.8]", "y ~ normal(a, 0.001)", "y: 0.5"}, 0, 0.75},
		// The posterior mean is E[a²]E[b²]/(E[a]E[b]).
		{"one success", spec{square, ab + "E[a] = 0.3; E[b] = 0.6", "E[a*b]", "y ~ bernoulli(a*b)", "y: 1"}, 0.18, 1},
		{"one failure", spec{square, ab + "E[a] = 0.3; E[b] = 0.6", "E[a]", "y ~ bernoulli(a*b)", "y: 0"}, 0.12 / 0.82, 0.3},
		// A prior may keep b where it makes any a the likeliest.
		{"sharp data", spec{square, ab + "E[a] = 0.5", "E[a]", "y ~ normal(a + b, 0.001)", "y: 1"}, 0, 1},
		{"sharp data, fixed b", spec{square, ab + "E[a] = 0.5; b = 0.25", "E[a]", "y ~ normal(a + b, 0.0001)", "y: 1"}, 0.5, 1},
		{"mass escapes", spec{unknowns: "a 0 inf; b 0 inf", constraints: ab + "E[a] = 1; E[b] = 1", quantity: "E[exp(-a*b)]"}, math.Exp(-1), 1},
		{"sum of twenty", many(20, "0 1", "E[x#] = 0.5; Var[x#] = 0.1", "E["+each(20, "x#^3", " + ")+"]"), 20 * 0.245, 20 * 0.305},
		// Only all five at 1 will do, and each can have 0.1/(0.1 + 0.25) there.
		{"corner of a sum", many(5, "0 1", "E[x#] = 0.5; Var[x#] = 0.1", "P[SUM >= 5]"), 0, math.Pow(2.0/7, 5)},
		{"sum of coins", many(8, "0 1 integer", "E[x#] = 0.5", "P[SUM < 3]"), 37.0 / 256, 37.0 / 256},
		{"orders of magnitude", spec{unknowns: "a 1e-30 1; b 0 1", constraints: ab + "E[log10(a)] = -12; E[log10(a)^2] = 145; E[b] = 0.5", quantity: "E[a*b]"}, 5e-13 * (324*math.Pow(10, 1.0/18) + 1e-18) / 325, 0.5 * (1 + 144*math.Pow(10, -145.0/12)) / 145},
		// At best b is 1, and a has some mass near 0.3 and the rest at 0.
		{"steep moment", spec{unknowns: square, constraints: ab + "E[exp(-1e6*(a + b - 1.3)^2)] >= 0.5", quantity: "E[a]"}, 0.15 * (1 - 1/3.6e5), 1},
		{"huge terms that balance", spec{unknowns: "a 0 1e9; b 0 1e9; c 0 1e9", constraints: "independent(a, b, c); E[a] = 1e8; E[b] = 4e8; E[a*b - c^2] = 0", quantity: "E[c]"}, 4e7, 2e8},
		// No marginal gains by moving alone until all have mass in the corner.
		{"plateau", many(7, "0 10", "E[x#] = 1", "P["+each(7, "abs(x# - 7) <= 0.01", " and ")+"]"), 0, math.Pow(6.99, -7)},
		{"digits cancel", spec{unknowns: "a 1e-300 1; b 0 1", constraints: ab + "E[b] = 0.5", quantity: "E[b*(1 - exp(-a))/a]"}, (1 - math.Exp(-1)) / 2, 0.5},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := solve(t, c.problem(t), robust.Options{})
			check(t, r.Lower, -1, c.lower)
			check(t, r.Upper, 1, c.upper)
		})
	}
}

func check(t *testing.T, b robust.Bound, sign, want float64) {
	t.Helper()
	allowed := 1e-5 * math.Abs(want)
	if want == 0 {
		allowed = 1e-9
	}
	if !(math.Abs(b.Value-want) <= allowed) || b.Status != robust.Certified && b.Status != robust.Converged {
		t.Errorf("got %+v; want %v", b, want)
	}
	if sign*(want-b.Outer) > 1e-9*math.Abs(want) {
		t.Errorf("the outer bound %v is false: priors reach %v", b.Outer, want)
	}
}

const hypervelocity = "../../../examples/hypervelocity.yaml"

var samuels = many(3, "0 50", "E[x#] = #", "P[SUM >= 10]")

// The values are those of Owhadi and others, as mystic reaches it, and of Samuels's inequality.
func TestEverySeedFindsThePublishedBounds(t *testing.T) {
	plate := load(t, hypervelocity)
	for seed := range uint64(8) {
		options := robust.Options{Seed: seed, Only: robust.UpperSide}
		r := solve(t, compile(t, plate), options)
		if check(t, r.Upper, 1, 0.378970530369); r.Evaluations > 30_000 {
			t.Errorf("seed %d took %d evaluations", seed, r.Evaluations)
		}
		check(t, solve(t, samuels.problem(t), options).Upper, 1, 0.496)
	}
}

// Only x1 = 1.5315 and a rare high x0 pass, and the lower x2 is, the less high x0 need be. A little mass
// at x2 = 2 lowers the rest as far as its variance allows; no one marginal gains by that alone.
func TestMassIsGivenUpToMoveAnEdge(t *testing.T) {
	s := spec{
		unknowns: "x0 0 1; x1 0 2; x2 0 2", quantity: "P[x0*x1 - (x0 + x1 + x2)/3 >= 0.254]",
		constraints: "independent(x0, x1, x2); E[x0] = 0.207; SD[x0] = 0.088; E[x1] = 0.934; SD[x1] = 0.747; E[x2] = 0.377; SD[x2] <= 0.153",
	}
	// Each marginal has two atoms, and Cantelli's weight on the one that is d from its mean.
	cantelli := func(sd, d float64) float64 { return sd * sd / (sd*sd + d*d) }
	x1, x2 := 0.934+0.747*0.747/0.934, 0.377-0.153*0.153/(2-0.377)
	x0 := (0.254 + (x1+x2)/3) / (x1 - 1.0/3)
	want := cantelli(0.088, x0-0.207) * cantelli(0.747, x1-0.934) * cantelli(0.153, x2-0.377)
	for seed := range uint64(12) {
		check(t, solve(t, s.problem(t), robust.Options{Seed: seed, Only: robust.UpperSide}).Upper, 1, want)
	}
}

// Both marginals need an atom at 0 and one at 700, and each sees the window from only one atom of the other.
func TestEverySeedFindsANarrowWindow(t *testing.T) {
	s := spec{unknowns: "a 0 1000; b 0 1000", constraints: ab + "E[a] = 20; E[b] = 20", quantity: "P[700 < a + b < 700.1]"}
	for seed := range uint64(16) {
		check(t, solve(t, s.problem(t), robust.Options{Seed: seed, Only: robust.UpperSide}).Upper, 1, 2*34.0/(35*35))
	}
}

func TestOnlyAProofCertifies(t *testing.T) {
	r := solve(t, samuels.problem(t), robust.Options{})
	if r.Lower.Status != robust.Certified || r.Upper.Status != robust.Converged || r.Upper.Outer > 0.601 {
		t.Errorf("got %+v; Markov's inequality gives 0.6", r)
	}
	// The joint class alone would allow [0, 0.3].
	r = solve(t, spec{unknowns: square, constraints: ab + "E[a] = 0.3; E[b] = 0.6", quantity: "E[a*b]"}.problem(t), robust.Options{})
	if r.Lower.Status != robust.Certified || r.Upper.Status != robust.Certified {
		t.Errorf("got %+v", r)
	}
	if r = solve(t, samuels.problem(t), robust.Options{Budget: 3000}); r.Upper.Status != robust.Stopped {
		t.Errorf("a tiny budget gave %+v", r.Upper)
	}
}

func TestUnbounded(t *testing.T) {
	for _, s := range []spec{
		{unknowns: "a 0 inf; b 0 1", constraints: ab + "E[a] = 1; E[b] = 0.5", quantity: "E[a^2*b]"},
		{unknowns: "a 0 inf; b 0 1", constraints: ab + "E[b] = 0.5", quantity: "E[log(1 + a)*b]"},
		{unknowns: "a 0 inf; b 0 1", constraints: ab + "E[a] = 1; E[b] = 0.5", quantity: "E[exp(a)*b]"},
		{unknowns: square, constraints: ab + "E[a] = 0.5; E[b] = 0.5", quantity: "E[(1 + b)/a]"},
		{unknowns: square, constraints: ab + "E[a] = 0.5; E[b] = 0.5", quantity: "E[-log(a)*(1 + b)]"},
		{unknowns: square, constraints: ab + "E[a] = 0.3; E[b] = 0.6", quantity: "E[1/(a - b)^2]"},
	} {
		if r := solve(t, s.problem(t), robust.Options{}); r.Upper.Status != robust.Unbounded || r.Lower.Status == robust.Unbounded {
			t.Errorf("%s: got %+v", s.quantity, r)
		}
	}
	sinking := many(3, "-inf inf", "E[x#] = 0; E[x#^2] = 1", "E[max(x1, x2, x3)]")
	if r := finish(t, sinking.problem(t), robust.Options{Only: robust.LowerSide}, 1, 8); !(math.Abs(r.Lower.Value) < 1e-9) {
		t.Errorf("the greatest is at least the first, whose mean is 0, but got %+v", r.Lower)
	}
	held := spec{unknowns: square, constraints: ab + "E[1/a] <= 1e12; E[b] = 0.5", quantity: "E[(1 + b)/a]"}
	if r := solve(t, held.problem(t), robust.Options{}); !(math.Abs(r.Upper.Value/1.5e12-1) < 1e-6) {
		t.Errorf("a moment holds back the pole, but got %+v", r.Upper)
	}
}

func TestConflicts(t *testing.T) {
	for constraints, proven := range map[string]bool{
		"E[a] = 0.5; E[a^2] = 0.1":               true,
		"a + b >= 3":                             true,
		"symmetric(a, 0.2); E[a] = 0.5":          true,
		"E[a] = 0.5; E[b] = 0.5; E[a*b] = 0.4":   true,
		"E[a*b] = 0.4; E[a + b] = 1":             false,
		"a + b <= 1; E[a^2] = 0.4; E[b^2] = 0.4": true,
	} {
		r := solve(t, spec{unknowns: square, constraints: ab + constraints, quantity: "E[a]"}.problem(t), robust.Options{})
		if r.Conflict == nil || r.Conflict.Proven != proven {
			t.Errorf("%s: got %+v, %+v", constraints, r, r.Conflict)
		}
	}
}

func TestDistantAtomsHideNothing(t *testing.T) {
	const plane = "a -inf inf; b -inf inf"
	for _, moments := range []string{"E[a] = 0; E[b] = 0; E[a*b] = 0.1", "E[a] = 0; E[b] = 1; E[a*b] >= 0.1", "E[a] = 1; E[b] = 1; E[a*b] = 0"} {
		for _, unknowns := range []string{plane, "a -1e9 1e9; b -1e15 1e15"} {
			if r := solve(t, spec{unknowns: unknowns, constraints: ab + moments, quantity: "P[a > 0.6]"}.problem(t), robust.Options{}); r.Conflict == nil {
				t.Errorf("%s: got %+v", moments, r)
			}
		}
	}
	for quantity, want := range map[string]float64{"E[a*b]": 6, "E[a + b]": 5} {
		r := solve(t, spec{unknowns: plane, constraints: ab + "E[a] = 2; E[b] = 3", quantity: quantity}.problem(t), robust.Options{})
		check(t, r.Lower, -1, want)
		check(t, r.Upper, 1, want)
	}
	r := solve(t, spec{unknowns: plane, constraints: ab + "E[a] = 2; E[a*b] = 6", quantity: "E[b]"}.problem(t), robust.Options{})
	check(t, r.Lower, -1, 3)
	check(t, r.Upper, 1, 3)
}

func TestErrors(t *testing.T) {
	_, err := product.New(spec{unknowns: square, constraints: ab + "E[a] = 0.5", quantity: "E[sqrt(a - b)]"}.problem(t), robust.Options{}, 0, 1)
	if undefined := new(formula.UndefinedError); !errors.As(err, &undefined) {
		t.Errorf("got %v", err)
	}
	s, err := product.New(spec{square, ab + "E[a] = 0", "E[b]", "y ~ bernoulli(a*b)", "y: 1"}.problem(t), robust.Options{}, 0, 1)
	for done := false; err == nil && !done; {
		done, err = s.Step()
	}
	if !errors.Is(err, robust.ErrNoEvidence) {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	const cube = square + "; c 0 1"
	for words, s := range map[string]spec{
		"leaves out c":       {unknowns: cube, constraints: ab + "E[c] = 0.5", quantity: "E[a*b*c]"},
		"several statements": {unknowns: cube, constraints: ab + "independent(b, c)", quantity: "E[a*b*c]"},
		"unimodal":           {unknowns: square, constraints: ab + "unimodal(a, 0.5)", quantity: "E[a*b]"},
		"combinations":       many(15, "0 1", "E[x#] = 0.5; E[x#^2] = 0.3", "E[sqrt(SUM)]"),
	} {
		if err := product.Check(s.problem(t)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
}

var withData = spec{"a -inf inf; b -2 2", ab + "E[a] = 0; E[a^2] = 1; E[a*b^2] <= 0.5; symmetric(b, 0)", "P[a > b]", "y ~ normal(a + b, 1)", "y: 1.5"}

func TestPartsAddUpToTheWhole(t *testing.T) {
	for _, s := range []spec{samuels, withData} {
		whole := finish(t, s.problem(t), robust.Options{}, 0, 1)
		for _, parts := range []int{2, 4} {
			lower, upper := math.Inf(1), math.Inf(-1)
			for part := range parts {
				r := finish(t, s.problem(t), robust.Options{}, part, parts)
				lower, upper = min(lower, r.Lower.Value), max(upper, r.Upper.Value)
			}
			if lower != whole.Lower.Value || upper != whole.Upper.Value {
				t.Errorf("%d parts give [%v, %v], and one [%v, %v]", parts, lower, upper, whole.Lower.Value, whole.Upper.Value)
			}
		}
	}
}

func TestCheckpointsChangeNothing(t *testing.T) {
	for _, s := range []spec{samuels, withData, many(5, "0 1", "E[x#] = 0.2 + #/10; Var[x#] = 0.05", "P[SUM >= 3.5]")} {
		want := finish(t, s.problem(t), robust.Options{}, 0, 16)
		var saved []byte
		for done := false; !done; {
			search, err := product.New(s.problem(t), robust.Options{}, 0, 16)
			if err == nil && saved != nil {
				err = search.UnmarshalBinary(saved)
			}
			if err == nil {
				done, err = search.Step()
			}
			if err == nil {
				saved, err = search.MarshalBinary()
			}
			if err != nil {
				t.Fatal(err)
			}
			if got := search.Result(); done && fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}

func TestWarmStartsAreUsed(t *testing.T) {
	// Nothing but a start leads to so narrow a peak, outside part 0.
	s := spec{unknowns: square, constraints: ab + "a <= 0.9", quantity: "E[exp(-1e12*((a - 0.123)^2 + (b - 0.456)^2))]"}
	check(t, finish(t, s.problem(t), robust.Options{Start: [][]float64{{0.123, 0.456}}}, 4, 8).Upper, 1, 1)
}

func TestLongWitnessesAreDescribed(t *testing.T) {
	r := solve(t, many(13, "0 1", "E[x#] = 0.5", "E["+each(13, "x#^2", " + ")+"]").problem(t), robust.Options{})
	if check(t, r.Upper, 1, 6.5); r.Upper.Witness != nil || len(r.Upper.Description.Atoms) != 26 {
		t.Errorf("got %+v", r.Upper)
	}
}
