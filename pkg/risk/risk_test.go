package risk_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/internal/modeltest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/risk"
)

func simulate(t *testing.T, j *model.Joint, size, count int) (risks []risk.Risk) {
	options := must.Get(risk.OptionsOf(j))
	options.Size = size
	simulation, tallies := must.Get(risk.NewSimulation(j, options)), make([]risk.Tally, len(risk.Estimators(j.Study)))
	for number := range count {
		for i, tally := range must.Get(simulation.Replicate(t.Context(), number)) {
			tallies[i].Merge(tally)
		}
	}
	for _, tally := range tallies {
		risks = append(risks, tally.Risk())
	}
	return risks
}

func checkNear(t *testing.T, name string, got, doubt, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 4*doubt+1e-9 && doubt <= 0.1*math.Abs(want)+0.02) {
		t.Errorf("%s is %g ± %g, want %g", name, got, doubt, want)
	}
}

const shrinkage = `
unknowns: {x: {}}
data: {y: 0}
likelihood: y ~ normal(x, 1)
prior: {x: "normal(0, 1)"}
analyses: {risk: {truth: {x: 3}}}`

// From n repeats, least squares has the variance 1/n. The posterior mean is n/(n + 1) of it,
// and its interval reaches 1.96/√(n + 1).
func TestClosedFormAndSimulationGiveTheTextbookShrinkage(t *testing.T) {
	const n, z = 4, 1.959963984540054
	j := modeltest.Joint(shrinkage)
	options := must.Get(risk.OptionsOf(j))
	options.Size = n
	bias, spread, reach := -3.0/(n+1), math.Sqrt(n)/(n+1), z/math.Sqrt(n+1)
	below := func(x float64) float64 { return math.Erfc(-(x-bias)/spread/math.Sqrt2) / 2 }
	shrunk := [3]float64{bias, bias*bias + spread*spread, below(reach) - below(-reach)}
	for name, risks := range map[string][]risk.Risk{"closed form": must.Get(risk.Exact(t.Context(), j, options)), "simulation": simulate(t, j, n, 1500)} {
		for estimator, want := range [][3]float64{{0, 1.0 / n, 0.95}, shrunk, shrunk} {
			got, name := risks[estimator], fmt.Sprint(name, " of ", risk.Estimator(estimator))
			doubt := 0.0
			if got.BiasError != nil {
				doubt = got.BiasError[0]
			}
			checkNear(t, name+": the bias", got.Bias[0], doubt, want[0])
			checkNear(t, name+": the MSE", got.MSE, got.MSEError, want[1])
			checkNear(t, name+": the coverage", got.Coverage, got.CoverageError, want[2])
		}
	}
}

// With a uniform prior and n trials, the Bayes risk of the posterior mean is 1/(6(n + 2)),
// that of the share of successes is 1/(6n), and credible intervals cover at their level.
func TestBayesRiskOfAProportion(t *testing.T) {
	j := modeltest.Joint(`
unknowns: {p: {range: [0, 1]}}
data: {y: 0}
likelihood: y ~ binomial(4, p)
prior: {p: "beta(1, 1)"}`)
	if must.Get(risk.Exact(t.Context(), j, must.Get(risk.OptionsOf(j)))) != nil {
		t.Error("a binomial has a closed form")
	}
	risks := simulate(t, j, 1, 400)
	share, mean := risks[risk.LeastSquares], risks[risk.PosteriorMean]
	checkNear(t, "the MSE of the share", share.MSE, share.MSEError, 1.0/24)
	checkNear(t, "the MSE of the mean", mean.MSE, mean.MSEError, 1.0/36)
	checkNear(t, "the coverage", mean.Coverage, mean.CoverageError, 0.95)
	if share.Failed+mean.Failed > 0 {
		t.Errorf("replicates failed: %s%s", share.Failure, mean.Failure)
	}
}

func TestWhatCannotBeSimulatedIsRefused(t *testing.T) {
	for settings, words := range map[string]string{
		"likelihood=y ~ normal(x)":       "sd is left out",
		"likelihood={log: -(y - x)^2}":   "written out",
		"prior.x=null;risk.truth.x=null": "no truth for x",
		"risk.truth.x=[1, 2]":            "its truth has 2 values",
		"unknowns.x.range=[0, 1]":        "cannot take its true value 3",
		"constraints.low=x < 1":          "breaks a constraint",
	} {
		if _, err := risk.OptionsOf(modeltest.Joint(shrinkage, strings.Split(settings, ";")...)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", settings, err, words)
		}
	}
}

// The data cannot tell x from -x, so the posterior mean is 0 and its error is the whole truth.
func TestAPosteriorWithTwoPeaksIsNotTakenForOne(t *testing.T) {
	j := modeltest.Joint(`
unknowns: {x: {}}
data: {y: 0}
likelihood: y ~ normal(x^2, 0.05)
prior: {x: "normal(0, 0.5)"}
analyses: {risk: {truth: {x: 0.7}}}`)
	if got := simulate(t, j, 1, 20)[risk.PosteriorMean].MSE; math.Abs(got-0.49) > 0.1 {
		t.Errorf("the MSE is %g, want 0.49", got)
	}
}
