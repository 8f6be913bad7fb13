package sample_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/modeltest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/diagnose"
)

// estimate returns the mean of a formula over some draws, its standard error and the ESS.
func estimate(j *model.Joint, formula string, xs [][]float64) (mean, stdError, ess float64) {
	f, eval, values := must.Get(j.Formula(formula)), j.Evaluator(), make([]float64, len(xs))
	for i, x := range xs {
		values[i] = eval.Value(f, x)[0]
	}
	mean, sd := stat.MeanStdDev(values, nil)
	ess = diagnose.Of(values).Convergence().BulkESS
	return mean, sd / math.Sqrt(ess), ess
}

func TestKnownAnswers(t *testing.T) {
	const n = 3000
	unit := distuv.UnitNormal
	slab := unit.Prob(1.5/math.Hypot(50, 0.5)) / math.Hypot(50, 0.5)
	every := []sample.Method{sample.NUTS, sample.Metropolis, sample.SMC}
	for _, c := range []struct {
		name, study string
		// holds must be true of every draw, and formula has the mean want.
		holds, formula string
		want           float64
		methods        []sample.Method
	}{
		{"prior mean away from zero", `
unknowns: {u: {size: 3}}
data: {y: [1, 1, 1]}
likelihood: y ~ normal(u, 1)
prior: {u: "normal(9, 2)"}`, "1 > 0", "u[0]", (9.0/4 + 1) / (1.0/4 + 1), []sample.Method{sample.PCN, sample.RTO, sample.Gibbs}},
		{"truncated normal", `
unknowns: {a: {range: [1, inf]}}
prior: {a: "normal(0, 1)"}`, "a >= 1", "a", unit.Prob(1) / unit.Survival(1), append(every, sample.PCN)},
		{"simplex, a Dirichlet", `
unknowns: {p: {size: 5, range: [0, 1]}}
data: {c: [0, 1, 2, 3, 14]}
likelihood: {log: c*log(p)}
constraints: {whole: sum(p) = 1}`, "abs(sum(p) - 1) < 1e-14", "p[4]", 15.0 / 25, every},
		{"ordering, the least of uniforms", `
unknowns: {p: {size: 9, range: [0, 1]}}
constraints: {rising: "p[1:] >= p[:8]"}`, "min(p[1:] - p[:8]) >= 0", "p[0]", 0.1, every[:2]},
		{"thin linear band", `
unknowns: {a: {}, b: {}}
prior: {a: "normal(0, 1)", b: "normal(0, 1)"}
constraints: {band: 3 <= a + b <= 3.000001}`, "3 <= a + b <= 3.000001", "a", 1.5, every},
		{"thin ring, a von Mises", `
unknowns: {a: {}, b: {}}
prior: {a: "normal(1, 1)", b: "normal(0, 1)"}
constraints: {ring: 0.95 <= a^2 + b^2 <= 1.05}`, "0.95 <= a^2 + b^2 <= 1.05", "a", 0.5651591 / 1.2660659, []sample.Method{sample.NUTS, sample.SMC}},
		{"vast ranges", `
unknowns: {a: {range: [-1e12, 1e12]}, b: {range: [0, 1e9]}}
data: {t: [-1, 0, 1], y: [1, 2, 3]}
likelihood: y ~ normal(a + b*t, 0.01)`, "b >= 0", "a", 2, every[:2]},
		{"funnel", `
unknowns: {v: {}, x: {size: 9}}
prior: {v: "normal(0, 3)", x: "normal(0, exp(v/2))"}`, "1 > 0", "v < -3", unit.CDF(-1), every},
		{"uniform with an unknown end", `
unknowns: {top: {range: [0, 2]}, x: {}}
prior: {x: "uniform(0, top)"}`, "0 <= x <= top", "x", 0.5, every},
		{"thinned Poisson count", `
unknowns: {n: {integer: true, range: [0, inf]}}
data: {y: 30}
likelihood: y ~ binomial(n, 0.25)
prior: {n: poisson(100)}`, "n >= 30", "n", 30 + 75, every},
		{"spike and a wide slab", `
unknowns: {b: {}}
data: {y: 1.5}
likelihood: y ~ normal(b, 0.5)
prior: {b: "mixture(0.5, point(0), normal(0, 50))"}`, "1 > 0", "b = 0", 1 / (1 + slab/(unit.Prob(3)/0.5)), every},
		{"step in the likelihood", `
unknowns: {c: {range: [0, 2]}, a: {}}
data: {y: 2}
likelihood: y ~ normal(a + where(c < 1, 2, 0), 1)
prior: {a: "normal(0, 1)"}`, "1 > 0", "c < 1", 1 / (1 + math.Exp(-1)), every},
	} {
		for _, m := range c.methods {
			t.Run(fmt.Sprint(c.name, " by ", m), func(t *testing.T) {
				t.Parallel()
				j := modeltest.Joint(c.study)
				xs, stats := draws(j, m, sample.Options{Seed: 1}, n)
				if held, _, _ := estimate(j, c.holds, xs); held != 1 {
					t.Errorf("%s holds for only %g of the draws", c.holds, held)
				}
				mean, stdError, ess := estimate(j, c.formula, xs)
				if !(math.Abs(mean-c.want) < 4*stdError && ess > n/15) || stats.Divergences > n/500 {
					t.Errorf("mean %.4f ± %.4f, want %.4f; ESS %.0f, %d divergences", mean, stdError, c.want, ess, stats.Divergences)
				}
			})
		}
	}
}

// Groups with a standard error of 0.01 need centring, and those with 10 need its opposite.
func TestGroupEffectsWithWeakAndStrongData(t *testing.T) {
	for _, errors := range []string{"10, 10, 10, 10, 10, 10", "0.01, 0.01, 0.01, 0.01, 0.01, 0.01", "10, 0.01, 3, 0.01, 1, 0.01"} {
		for _, level := range []struct{ prior, effect string }{
			{"normal(mu, tau)", "e"}, {"student(5, mu, tau)", "e"}, {"laplace(mu, tau)", "e"}, {"lognormal(mu, tau)", "log(e)"},
		} {
			j := modeltest.Joint(fmt.Sprintf(`
unknowns: {e: {size: 6}, mu: {}, tau: {range: [0, inf]}}
data: {y: [1, -1, 0.5, 2, -0.3, 0.1], se: [%s]}
likelihood: y ~ normal(%s, se)
prior: {e: "%s", mu: "normal(0, 2)", tau: "normal(0, 2)"}`, errors, level.effect, level.prior))
			xs, stats := draws(j, sample.NUTS, sample.Options{Seed: 1}, 1000)
			if _, _, ess := estimate(j, "tau", xs); ess < 150 || stats.Divergences > 2 {
				t.Errorf("%s with errors %s: ESS %.0f, %d divergences", level.prior, errors, ess, stats.Divergences)
			}
		}
	}
}

// A long field has a banded factor. An unknown gain leaves an image to conjugate gradients.
func TestGibbsAgreesWithNUTSOnAnEdge(t *testing.T) {
	const image = `
unknowns: {u: {size: [3, 4]}, gain: {range: [0.9, 1.1]}}
models: {G: {convolution: [[0, 0.1, 0], [0.2, 0.4, 0.1], [0, 0.2, 0]]}}
data: {y: [[0, 0.1, 0.7, 0.6], [0.1, 0.2, 1, 0.9], [0, 0.3, 0.8, 0.6]]}
likelihood: y ~ normal(gain*G(u), 0.1)
`
	for _, c := range []struct {
		study    string
		formulas []string
	}{
		{`
unknowns: {u: {size: 12}}
models: {G: {convolution: [0.2, 0.5, 0.3]}}
data: {y: [0, 0.1, 0, 0.2, 0.9, 1, 1.1, 1, 0.4, 0, -0.1, 0], w: [1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2]}
likelihood: y ~ normal(G(u), 0.1*w)
prior: {u: lmrf(0.2)}`, []string{"u[3]", "u[8]", "(u[4] - u[3])^2"}},
		{image + "prior: {u: 0.2 + lmrf(0.2)}", []string{"u[0][0]", "u[2][3]", "(u[1][2] - u[1][1])^2", "(u[1][0] - u[0][0])^2"}},
		{image + "prior: {u: '0.2 + besov(1, 0.1)'}", []string{"u[0][0]", "u[2][3]", "(u[1][0] - u[0][0])^2"}},
	} {
		j := modeltest.Joint(c.study)
		gibbs, _ := draws(j, sample.Gibbs, sample.Options{Seed: 1}, 4000)
		nuts, _ := draws(j, sample.NUTS, sample.Options{Seed: 1}, 2000)
		for _, formula := range c.formulas {
			got, gotError, _ := estimate(j, formula, gibbs)
			if want, wantError, _ := estimate(j, formula, nuts); !(math.Abs(got-want) < 4*math.Hypot(gotError, wantError)) {
				t.Errorf("%s has mean %.4f, and %.4f under NUTS, in %s", formula, got, want, c.study)
			}
		}
	}
}

// An image of 4096 cells pins both precisions to a few percent, and is drawn by conjugate gradients.
func TestGibbsRecoversThePrecisionsOfAnImage(t *testing.T) {
	row := "[" + strings.Repeat("0, ", 63) + "0]"
	j := modeltest.Joint(`
unknowns: {d: {range: [0, inf]}, s: {range: [0, inf]}, u: {size: [64, 64]}}
models: {G: {convolution: [[0, 0, 0.1, 0, 0], [0, 0.1, 0.1, 0, 0], [0, 0.1, 0.3, 0.1, 0], [0, 0, 0.1, 0, 0], [0, 0, 0.1, 0, 0]]}}
data: {y: [` + strings.Repeat(row+", ", 63) + row + `]}
likelihood: y ~ normal(G(u), 1/sqrt(s))
prior: {u: gmrf(d), d: "gamma(4, 2)", s: "gamma(4, 0.1)"}`)
	rng, eval, truth := rand.New(rand.NewPCG(1, 2)), j.Evaluator(), make([]float64, j.Dim)
	truth[0], truth[1] = 2, 40
	must.Do(eval.DrawBlock(rng, 2, truth))
	xs, _ := draws(must.Get(j.WithData(must.Get(eval.Simulate(rng, truth)))), sample.Gibbs, sample.Options{Seed: 1, Brief: true}, 60)
	for i, name := range []string{"d", "s"} {
		if mean, _, _ := estimate(j, name, xs); !(math.Abs(mean/truth[i]-1) < 0.15) {
			t.Errorf("%s has mean %.3g, and is %g", name, mean, truth[i])
		}
	}
}

// The data are means over quarters, so the posterior has a limit as the grid is refined.
func TestMaternSettlesAsTheSizeDoubles(t *testing.T) {
	var firstMean, firstError float64
	var first sample.Stats
	for _, size := range []int{32, 64, 128} {
		q := size / 4
		j := modeltest.Joint(fmt.Sprintf(`
unknowns: {u: {size: %d}}
data: {y: [2, 3, 1, 0.5]}
likelihood: y ~ normal([mean(exp(u[:%d])), mean(exp(u[%[2]d:%d])), mean(exp(u[%[3]d:%d])), mean(exp(u[%[4]d:]))], 0.2)
prior: {u: "0.5 + matern(1, 0.3, 1.5)"}`, size, q, 2*q, 3*q))
		xs, stats := draws(j, sample.PCN, sample.Options{Seed: 1}, 2000)
		mean, stdError, ess := estimate(j, "mean(u)", xs)
		if size == 32 {
			firstMean, firstError, first = mean, stdError, stats
		}
		if math.Abs(mean-firstMean) > 4*math.Hypot(stdError, firstError) || ess < 200 ||
			math.Abs(stats.Acceptance-first.Acceptance) > 0.07 || math.Abs(math.Log(stats.StepSize/first.StepSize)) > 0.4 {
			t.Errorf("size %d: mean %.3f, ESS %.0f and %+v; at 32, %.3f and %+v", size, mean, ess, stats, firstMean, first)
		}
	}
}

// The cells on the rim of a blurred square are the slowest to mix.
func TestNUTSMixesTheEdgesOfAnImage(t *testing.T) {
	const side, n = 12, 300
	var rows []string
	profile := []float64{0, 0, 0, 1, 2, 3, 3, 2, 1, 0, 0, 0} // of the cells 4 to 7, after the blur
	for _, across := range profile {
		rows = append(rows, strings.ReplaceAll(fmt.Sprint(floats.ScaleTo(make([]float64, side), across/9, profile)), " ", ", "))
	}
	j := modeltest.Joint(`
unknowns: {u: {size: [12, 12]}}
models: {G: {convolution: [[1, 1, 1], [1, 1, 1], [1, 1, 1]]}}
data: {y: [` + strings.Join(rows, ", ") + `]}
likelihood: y ~ normal(G(u)/9, 0.05)
prior: {u: lmrf(0.03)}`)
	xs, _ := draws(j, sample.NUTS, sample.Options{Seed: 1}, n)
	for _, cell := range []string{"u[4][4]", "u[4][7]", "u[7][4]", "u[7][7]"} {
		if _, _, ess := estimate(j, cell, xs); ess < n/5 {
			t.Errorf("%d draws of %s are worth %.0f", n, cell, ess)
		}
	}
}
