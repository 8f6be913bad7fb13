package model_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/model"
)

// checkDraws compares 2000 draws of x[0] with a distribution function. By the inequality of
// Dvoretzky, Kiefer and Wolfowitz, a right sampler fails once in a million times.
func checkDraws(t *testing.T, name string, j *model.Joint, x []float64, cdf func(float64) float64) {
	t.Helper()
	v, rng, draws := j.Evaluator(), rand.New(rand.NewPCG(8, 9)), make([]float64, 2000)
	x = slices.Clone(x)
	for i := range draws {
		if err := v.DrawBlock(rng, 0, x); err != nil || !v.Supported(x) {
			t.Fatalf("%s: drew %v, %v", name, x, err)
		}
		draws[i] = x[0]
	}
	slices.Sort(draws)
	for _, at := range slices.Compact(slices.Clone(draws)) {
		if got := stat.CDF(at, stat.Empirical, draws, nil); !(math.Abs(got-cdf(at)) < 0.06) {
			t.Fatalf("%s: %v of the draws are up to %v, want %v", name, got, at, cdf(at))
		}
	}
}

func TestABetaWithTinyShapesIsDrawnAtItsEnds(t *testing.T) {
	v, rng, x, high := joint(t, `{unknowns: {p: {}}, prior: {p: "beta(1e-4, 3e-4)"}}`).Evaluator(), rand.New(rand.NewPCG(1, 2)), []float64{0}, 0.0
	for range 2000 {
		if err := v.DrawPrior(rng, x); err != nil {
			t.Fatal(err)
		}
		high += x[0] / 2000
	}
	if !near(high, 0.25, 0.05) {
		t.Errorf("the mean is %v", high)
	}
}

func TestTruncatedPriorsMatchGonum(t *testing.T) {
	for law, of := range standardLaws {
		exact, x, ranges, below := of(1.3, 0.8), []float64{0.501, 0.502, 1.3, 0.8}, [][2]float64{{0, 1e9}, {0.3, math.Inf(1)}, {0.5, 0.6}}, 0.0
		if isDiscrete(law) {
			x[0], x[1], ranges, below = 1, 1, [][2]float64{{0, 99}, {1, math.Inf(1)}, {0, 1}}, 1
		}
		for _, r := range ranges {
			start, mass := exact.CDF(r[0]-below), exact.CDF(min(r[1], 1e150))-exact.CDF(r[0]-below)
			want := exact.LogProb(x[0]) + exact.LogProb(x[1]) - 2*math.Log(mass)
			for _, defines := range []string{"{a: 1.3, b: 0.8}", "{a: p, b: q}", `{a: "[p, p]", b: q}`} {
				name := fmt.Sprint(law, r, defines)
				j := joint(t, fmt.Sprintf("unknowns: {x: {size: 2, range: %s, integer: %t}, p: {}, q: {}}\ndefine: %s\nprior:\n  x: %s", strings.Replace(list(r[:]), "+Inf", "inf", 1), below > 0, defines, law))
				prior := j.Blocks[0].Prior
				if got := j.Evaluator().Log(prior.LogDensity, x, nil); !near(got, want, 1e-11) || !prior.Normalised {
					t.Errorf("%s: got %v, want %v", name, got, want)
				}
				if below == 0 {
					checkDerivatives(t, name, j, prior.LogDensity, x)
				}
				if defines == "{a: p, b: q}" {
					checkDraws(t, name, j, x, func(x float64) float64 { return (exact.CDF(x) - start) / mass })
				}
			}
		}
	}
}

func TestANormalIsRenormalisedFarInItsTail(t *testing.T) {
	// Far out, a truncated normal is an exponential whose rate is the distance, z + 1/z.
	for _, ends := range []string{"[0, inf]", "[0, 3]"} {
		j := joint(t, "unknowns: {x: {range: "+ends+"}, m: {}}\nprior:\n  x: normal(m, 1)")
		if got := j.Evaluator().Log(j.Blocks[0].Prior.LogDensity, []float64{0, -1000}, nil); !near(got, math.Log(1000.001), 1e-9) {
			t.Errorf("%s: got %v", ends, got)
		}
		checkDraws(t, ends, j, []float64{0, -30}, distuv.Exponential{Rate: 30}.CDF)
	}
}

func TestSpikesFlatPriorsAndIntegers(t *testing.T) {
	unit := distuv.UnitNormal
	j := joint(t, "unknowns: {x: {range: [0, inf]}, w: {range: [0, 2]}}\nprior:\n  x: mixture(w, point(1), normal(0, 1))")
	p, v := j.Blocks[0].Prior, j.Evaluator()
	if a, b := v.LogPrior([]float64{1, 0.2}, nil), v.LogPrior([]float64{2, 0.2}, nil); !near(a, math.Log(0.2/0.6/2), 1e-14) ||
		!near(b, math.Log(0.8*unit.Prob(2)/0.6/2), 1e-14) || len(p.Atoms) != 1 || !slices.Equal(p.Parents, []int{1}) {
		t.Errorf("got %v at the point, %v beside it, and %+v", a, b, p)
	}
	checkDraws(t, "spike", j, []float64{0, 0.2}, func(x float64) float64 { return (0.8*(unit.CDF(x)-0.5) + 0.2*min(1, math.Floor(x))) / 0.6 })

	j = joint(t, "unknowns: {k: {range: [0, 2], integer: true}, m: {}}\nprior:\n  k: normal(m, 1)")
	total := unit.Prob(0) + 2*unit.Prob(1)
	if got := j.Evaluator().LogPrior([]float64{1, 1}, nil); !near(got, math.Log(unit.Prob(0)/total), 1e-14) || j.Blocks[1].Prior.Proper {
		t.Errorf("an integer under a normal: got %v", got)
	}
	checkDraws(t, "integer", j, []float64{0, 1}, func(k float64) float64 { return []float64{unit.Prob(1) / total, 1 - unit.Prob(1)/total, 1}[int(k)] })
	wantFault(t, j.Evaluator().DrawPrior(rand.New(rand.NewPCG(1, 2)), make([]float64, 2)), 1, "m has no prior")
	checkDraws(t, "flat", joint(t, "unknowns: {k: {range: [1, 4], integer: true}}"), []float64{1}, func(k float64) float64 { return k / 4 })
}

func TestFieldPriors(t *testing.T) {
	const head = "data: {t: [1, 2, 3, 4], Q: [[1, 0, 0, 0], [0, 2, 1, 0], [0, 1, 2, 0], [0, 0, 0, 1]]}\nunknowns: {u: {size: 4%s}, d: {range: [0.1, 9]}}\nprior:\n  u: %s"
	x := []float64{0.3, 1.1, 0.4, 0.9, 1.7}
	exact, _ := distmv.NewNormalPrecision([]float64{2.7, 3.7, 4.7, 5.7}, mat.NewSymDense(4, []float64{3.4, -1.7, 0, 0, -1.7, 3.4, -1.7, 0, 0, -1.7, 3.4, -1.7, 0, 0, -1.7, 3.4}), nil)
	for _, law := range []string{"t + d + gmrf(d)", "gmrf(d) + t + d", "d + gmrf(d) - -t"} {
		text := fmt.Sprintf(head, "", law)
		j, m, want := joint(t, text), compile(t, text), exact.LogProb(x[:4])
		if a, b := j.Evaluator().Log(j.Blocks[0].Prior.LogDensity, x, nil), at(m, m.LogPrior, x...); !near(a, want, 1e-13) || !near(b, want, 1e-13) {
			t.Errorf("%s: got %v and %v, want %v", law, a, b, want)
		}
		checkDraws(t, law, j, x, distuv.Normal{Mu: 2.7, Sigma: math.Sqrt(0.8 / 1.7)}.CDF)
	}
	for _, law := range []string{"d*t + gmrf(d^2)", "matern(d, d/5, 1.5)", "lmrf(d)", "besov(1, d)", "mvnormal(d, Q/d)"} {
		j := joint(t, fmt.Sprintf(head, "", law))
		checkDerivatives(t, law, j, j.LogPrior, x)
	}
	if p := joint(t, fmt.Sprintf(head, ", range: [0, inf]", "gmrf(d)")).Blocks[0].Prior; p.Normalised || !p.Cut {
		t.Errorf("a field on a cone: got %+v", p)
	}
	for _, c := range [][3]string{
		{", range: [0, 1]", "gmrf(d)", "cuts its prior"},
		{", range: [0, inf]", "1 + gmrf(d)", "cuts its prior"},
		{", range: [0, inf]", "matern(1, d, 1.5)", "cuts its prior"},
		{", range: [0, inf]", "uniform(-2, -1)", "no probability"},
		{", integer: true", "gmrf(1)", "is continuous"},
		{"", "gmrf(0)", "the precision of gmrf is 0"},
		{"", "gmrf(t)", "where one value is needed"},
		{"", "matern(1)", "matern(sd, length, nu)"},
		{"", "t[1:] + gmrf(1)", "u has 4 rows but t[1:] has 3"},
		{"", "2*gmrf(1)", "not a distribution"},
		{"", "gmfr(1)", "gmrf"},
	} {
		_, err := tryJoint(t, fmt.Sprintf(head, c[0], c[1]))
		wantFault(t, err, 4, c[2])
	}
}

func TestSupports(t *testing.T) {
	const head = "unknowns: {a: {range: [-4, 4]}, u: {size: 2, range: [-4, 4]}}\nconstraints:\n  m: E[a] = 0\n  c: "
	x := []float64{1, 2, 3}
	for text, want := range map[string][]float64{
		"u >= a": {-1, -2}, "0 < a < u[0]": {-1, -1}, "sum(u) = 5": {0}, "not (a > 3 or a < -2)": {-2, -3},
		"a < -1 or u[1] > 2.5": {-0.5}, "diff(u) > 0": {-1}, "a < 9": {}, "a != 2": nil, "a = 1 or a = 2": nil,
	} {
		j := joint(t, head+text)
		v, got := j.Evaluator(), []float64{}
		for _, m := range j.Supports[0].Margins {
			if got = append(got, v.Value(m.G, x)...); m.Equal != (text == "sum(u) = 5") {
				t.Errorf("%s: Equal is %t", text, m.Equal)
			}
		}
		slices.Sort(got)
		slices.Reverse(got)
		if !slices.Equal(got, want) || (j.Supports[0].Margins == nil) != (want == nil) || len(j.Supports) != 1 || !v.Supported(x) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	j := joint(t, head+"u >= a")
	v, rng := j.Evaluator(), rand.New(rand.NewPCG(1, 2))
	if x := []float64{1, 2, 0}; v.Supported(x) || !math.IsInf(v.LogPosterior(x, nil), -1) || math.IsInf(v.LogPrior(x, nil), 0) {
		t.Error("a point that fails in one row is supported")
	}
	for range 50 {
		if err := v.DrawPrior(rng, x); err != nil || x[0] > min(x[1], x[2]) {
			t.Fatalf("drew %v, %v", x, err)
		}
	}
	wantFault(t, joint(t, head+"a = u[0]").Evaluator().DrawPrior(rng, x), 4, "meets the constraint c")
	wantFault(t, joint(t, head+"a > 5").Evaluator().DrawPrior(rng, x), 4, "meets the constraint c")
}
