package stability_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/internal/modeltest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/stability"
)

func draws(j *model.Joint) *summary.Detail {
	return must.Get(must.Get(posterior.Solve(context.Background(), j, posterior.Options{Draws: 20_000, Seed: 1, Sampled: true})).Detail())
}

func checkNear(t *testing.T, name string, got stability.Measure, want float64) {
	t.Helper()
	if !(math.Abs(got.Value-want) <= 4*got.Error+1e-9*want && got.Error <= 0.03*want) {
		t.Errorf("%s: got %+v, want %g", name, got, want)
	}
}

// The posterior is gamma(2 + y, 2).
const counts = `
unknowns: {rate: {range: [0, inf]}}
data: {y: 3, shape: 2}
likelihood: y ~ poisson(rate)
prior: {rate: "gamma(shape, 1)"}`

// Gamma densities of shapes a and b and one rate have ∫√(pq) = Γ((a+b)/2)/√(Γ(a)Γ(b)).
func TestDistancesFromTinyToNearlyOne(t *testing.T) {
	lgamma := func(x float64) float64 { value, _ := math.Lgamma(x); return value }
	base := modeltest.Joint(counts)
	fromBase := draws(base)
	for _, shift := range []float64{1e-3, 1, 8, 60} {
		varied := modeltest.Joint(counts, fmt.Sprint("data.shape=", 2+shift))
		got := must.Get(stability.Hellinger(t.Context(), base, varied, fromBase, draws(varied)))
		got.Error += 1e-4 * got.Value
		checkNear(t, fmt.Sprint("shift ", shift), got, math.Sqrt(-math.Expm1(lgamma(5+shift/2)-(lgamma(5)+lgamma(5+shift))/2)))
	}
}

// A uniform on a share s of another's range has ∫√(pq) = √s.
func TestDistancesBetweenOtherSupports(t *testing.T) {
	const flat = "unknowns: {x: {range: [0, 1]}}"
	base := modeltest.Joint(flat)
	for ends, want := range map[string]float64{"[0, 0.25]": math.Sqrt(0.5), "[2, 3]": 1} {
		varied := modeltest.Joint(flat, "unknowns.x.range="+ends)
		checkNear(t, ends, must.Get(stability.Hellinger(t.Context(), base, varied, draws(base), draws(varied))), want)
	}
}

// The slope in y is log(rate), whose variance under gamma(5, 2) is ψ′(5) = π²/6 - 205/144.
func TestLipschitzOfACount(t *testing.T) {
	j := modeltest.Joint(counts)
	checkNear(t, "counts", must.Get(stability.Lipschitz(t.Context(), j, draws(j))), math.Sqrt((math.Pi*math.Pi/6-205.0/144)/8))
	j = modeltest.Joint(counts, "likelihood=y ~ uniform(0, rate)")
	if got := must.Get(stability.Lipschitz(t.Context(), j, draws(j))); !math.IsNaN(got.Value) || got.Reason == "" {
		t.Errorf("a uniform has the constant %+v", got)
	}
}

// Each element has the posterior variance 1/(1 + 1/sd²), and the slope (u - y)/sd².
func TestLipschitzFindsTheWorstDirection(t *testing.T) {
	j := modeltest.Joint(`
unknowns: {u: {size: 3}}
data: {y: [1, 2, 3], sd: [1, 0.5, 2]}
likelihood: y ~ normal(u, sd)
prior: {u: "normal(0, 1)"}`)
	want := math.Sqrt(16.0 / 5 / 8)
	checkNear(t, "closed form", *must.Get(stability.ExactLipschitz(t.Context(), j)), want)
	checkNear(t, "draws", must.Get(stability.Lipschitz(t.Context(), j, draws(j))), want)
}

// The formulas are those of the tests above. Cutting gamma(5, 2) at 1 leaves 1 − 7/e² of it.
func TestOneUnknownIsIntegrated(t *testing.T) {
	j := modeltest.Joint(counts)
	exact := func(m *stability.Measure, err error) float64 { return must.Get(m, err).Value }
	for name, pair := range map[string][2]float64{
		"shape":     {exact(stability.ExactHellinger(t.Context(), j, modeltest.Joint(counts, "data.shape=4"))), math.Sqrt(1 - 120/math.Sqrt(24*720))},
		"range":     {exact(stability.ExactHellinger(t.Context(), j, modeltest.Joint(counts, "unknowns.rate.range=[0, 1]"))), math.Sqrt(1 - math.Sqrt(1-7*math.Exp(-2)))},
		"lipschitz": {exact(stability.ExactLipschitz(t.Context(), j)), math.Sqrt((math.Pi*math.Pi/6 - 205.0/144) / 8)},
	} {
		if !(math.Abs(pair[0]-pair[1]) < 1e-6) {
			t.Errorf("%s: got %.9g, want %.9g", name, pair[0], pair[1])
		}
	}
}

// Each slope is log(rate) or logit(p), up to a constant. Their variances are ψ′(a) under gamma(a, b),
// and ψ′(a) + ψ′(b) under beta(a, b), with ψ′(1) = π²/6 and ψ′(k + 1) = ψ′(k) − 1/k².
func TestLipschitzOfACountAtTheEndOfItsRange(t *testing.T) {
	const first, share = math.Pi * math.Pi / 6, "unknowns: {p: {range: [0, 1]}}\nprior: {p: 'beta(2, 2)'}\n"
	for text, variance := range map[string]float64{
		strings.Replace(counts, "y: 3", "y: 0", 1):                                   first - 1,
		share + "data: {y: 0}\nlikelihood: y ~ bernoulli(p)":                         2*first - 2.25,
		share + "data: {y: 0}\nlikelihood: y ~ binomial(2, p)":                       2*first - 2.25 - 1./9,
		"unknowns: {p: {range: [0, 1]}}\ndata: {y: 0}\nlikelihood: y ~ bernoulli(p)": 2*first - 1,
		share + "data: {y: 2}\nlikelihood: y ~ binomial(2, p)":                       2*first - 2.25 - 1./9,
	} {
		j := modeltest.Joint(text)
		got := must.Get(stability.ExactLipschitz(t.Context(), j))
		if got == nil {
			got = new(must.Get(stability.Lipschitz(t.Context(), j, draws(j))))
		}
		checkNear(t, text, *got, math.Sqrt(variance/8))
	}
}
