package linear_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/modeltest"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/gaussian"
	"github.com/bip/bip/pkg/study"
)

// summarise solves a study, with two runs of draws if it needs any.
func summarise(t *testing.T, j *model.Joint, method string) *summary.Summary {
	p := must.Get(must.Get(linear.Recognise(j)).Solve(t.Context(), method))
	if !p.NeedsDraws() {
		return p.Summary(0.95, nil)
	}
	var all linear.Tally
	batch, rng := make([]float64, 10000*j.Dim), rand.New(rand.NewPCG(1, 2))
	for range 2 {
		run := linear.Tally{First: all.Draws}
		must.Do(p.Sample(t.Context(), batch, rng))
		p.Count(&run, j.Evaluator(), batch)
		all.Merge(&run)
	}
	return p.Summary(0.95, &all)
}

func near(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s: got %.12g, want %.12g", what, got, want)
	}
}

const shared = `
data:
  y: [1.2, 0.3, -0.4, 2.2]
  z: [0.5, 0.1]
  x: [0, 1, 2, 4]
  w: [1, 2, 1, 3]
  group: [0, 1, 1, 0]
  Q: [[2, 1], [1, 3]]
models:
  G: {convolution: [0.2, 0.5, 0.3]}
`

// By Bayes' rule, likelihood times prior is evidence times posterior at every point. The left side comes
// from package model, which knows nothing of the solver.
func TestBayesRuleHolds(t *testing.T) {
	for name, text := range map[string]string{
		"regression":      "unknowns: {a: {}, b: {}}\nlikelihood: y ~ normal(a + b*x + 1, w)\nprior: {a: 'normal(1, 2)', b: 'normal(0, 3)'}",
		"one mean":        "unknowns: {a: {}}\nlikelihood: ['y ~ normal(2*a, 1)', 'z ~ normal(0, 2)']\nprior: {a: 'normal(1, 2)'}",
		"field and shift": "unknowns: {c: {}, u: {size: 4}}\nlikelihood: ['y ~ normal(G(u) + c, 0.5)', 'z ~ mvnormal(u[1:3], 2*Q)']\nprior: {c: 'normal(0, 1)', u: x + gmrf(3)}",
		"hierarchy":       "unknowns: {theta: {size: 2}, mu: {}, top: {}}\nlikelihood: y ~ normal(theta[group], w)\nprior: {theta: 'normal(mu + z, 2)', mu: 'normal(3*top + 1, 1)', top: 'normal(2, 1)'}",
		"matern":          "unknowns: {m: {}, u: {size: 4}}\nlikelihood: y ~ normal(u, 0.5)\nprior: {m: 'normal(1, 2)', u: 'm + matern(2, 0.5, 1.2)'}",
		"mvnormal":        "unknowns: {u: {size: 2}}\nlikelihood: y ~ normal(u[0] + u[1]*x, 1)\nprior: {u: 'mvnormal(z, Q)'}",
		"no data":         "unknowns: {u: {size: 4}}\nprior: {u: 'normal(x, w)'}",
	} {
		j := modeltest.Joint(text + shared)
		s, v := summarise(t, j, linear.Auto), j.Evaluator()
		p := must.Get(must.Get(linear.Recognise(j)).Solve(t.Context(), linear.Cholesky))
		precision, covariance := matrices(j, s.Mean)
		x, gradient := make([]float64, j.Dim), make([]float64, j.Dim)
		peak := v.LogPosterior(s.Mean, gradient)
		near(t, name+", the gradient at the mean", gradient, x, 1e-9)
		near(t, name+", the evidence", []float64{s.LogEvidence.Value}, []float64{peak + (float64(j.Dim)*math.Log(2*math.Pi)-precision.LogDet())/2}, 1e-9)
		for i := range x {
			x[i] = math.Sqrt(covariance.At(i, i))
		}
		near(t, name+", the sd", s.SD, x, 1e-9)
		near(t, name+", the mean by another form", p.Mean, s.Mean, 1e-9)
		for _, method := range []string{linear.Cholesky, linear.RTO} {
			drawn := summarise(t, j, method)
			for i, sd := range drawn.SD {
				if !(math.Abs(sd-x[i]) < 4*drawn.SDError[i]) || drawn.Method != method {
					t.Errorf("%s by %s: sd %d is %g ± %g, want %g", name, drawn.Method, i, sd, drawn.SDError[i], x[i])
				}
			}
		}
	}
}

func TestQuantities(t *testing.T) {
	// The posterior is the prior: u is N([1, 2, 3], 0.25 I), and far is N(100, 1).
	normal := distuv.UnitNormal
	for _, c := range []struct {
		text      string
		want      []float64
		tolerance float64 // 0: within the Monte Carlo error
	}{
		{"E[2*u + 1]", []float64{3, 5, 7}, 1e-14},
		{"Var[sum(u)]", []float64{0.75}, 1e-14},
		{"SD[u]", []float64{0.5, 0.5, 0.5}, 1e-14},
		{"quantile(u[0] - u[1], 0.9)", []float64{-1 + math.Sqrt(0.5)*normal.Quantile(0.9)}, 1e-14},
		{"P[u > 2]", []float64{normal.CDF(-2), 0.5, normal.CDF(2)}, 1e-14},
		{"P[0.5 < u[0] <= 2 or u[0] > 3]", []float64{normal.CDF(2) - normal.CDF(-1) + normal.CDF(-4)}, 1e-7},
		{"1e50*P[u[0] > 8.5]", []float64{1e50 * normal.CDF(-15)}, 1e-7},
		{"P[u[0] > u[1]]", []float64{normal.CDF(-math.Sqrt2)}, 1e-7},
		{"P[abs(u[0]) < 1]", []float64{0.5 - normal.CDF(-4)}, 1e-7},
		{"E[exp(u)]", []float64{math.Exp(1.125), math.Exp(2.125), math.Exp(3.125)}, 1e-7},
		{"SD[exp(u[0])]", []float64{math.Exp(1.125) * math.Sqrt(math.Expm1(0.25))}, 1e-7},
		{"quantile(exp(-u[0]), 0.9)", []float64{math.Exp(-1 + 0.5*normal.Quantile(0.9))}, 1e-6},
		{"E[u[0]*(u[0] + u[1])]", []float64{3.25}, 1e-7},
		{"quantile(u[0]*far, 0.5)", []float64{100}, 1e-4},
		{"E[u[0]/far]", []float64{0.01 * (1 + 1e-4 + 3e-8)}, 1e-8},
		{"E[log(far)]", []float64{math.Log(100) - 1/2e4 - 3/4e8}, 1e-7},
		{"E[sum(u^2)]", []float64{14.75}, 1e-7},
		{"E[mean(u > 2)]", []float64{0.5}, 1e-14},
		{"E[dot(u, u - c)]", []float64{0.75}, 1e-7},
		{"E[sum(u*sum(u^2))]", []float64{6*14.75 + 3}, 0},
		{"Var[u[0]*u[1]*u[2]]", []float64{1.25*4.25*9.25 - 36}, 0},
		{"SD[sum((u - c)^2)]", []float64{0.25 * math.Sqrt(6)}, 0},
		{"P[max(u - c) < 0]", []float64{0.125}, 0},
		{"quantile(max(u - c), 0.125)", []float64{0}, 0},
		{"evidence", []float64{1}, 1e-14},
	} {
		j := modeltest.Joint("unknowns: {u: {size: 3}, far: {}}\ndata: {c: [1, 2, 3]}\nprior: {u: 'normal(c, 0.5)', far: 'normal(100, 1)'}\nquantities: {q: '" + c.text + "'}")
		s := summarise(t, j, linear.Auto)
		q := s.Quantities[0]
		if (s.Sampling != nil) != (c.tolerance == 0) {
			t.Errorf("%s: draws %v", c.text, s.Sampling)
		} else if c.tolerance > 0 {
			near(t, c.text, q.Value, c.want, c.tolerance)
		} else if miss := math.Abs(q.Value[0] - c.want[0]); !(miss < 4*q.Error[0] && q.Error[0] < 0.02*max(c.want[0], 1)) {
			t.Errorf("%s is %g ± %g, want %g", c.text, q.Value[0], q.Error[0], c.want[0])
		}
	}
}

func TestWhatDoesNotExistHasAReason(t *testing.T) {
	s := summarise(t, modeltest.Joint("unknowns: {u: {size: 4}}\nlikelihood: y ~ normal(u, 1)\nquantities: {a: 'E[1/u[0]]', b: 'E[log(u[0])]', c: 'E[sum(sqrt(u))]', d: evidence}"+shared), linear.Auto)
	for i, q := range s.Quantities {
		if !math.IsNaN(q.Value[0]) || q.Reason == "" {
			t.Errorf("quantity %d is %v", i, q)
		}
	}
	if near(t, "the mean", s.Mean, []float64{1.2, 0.3, -0.4, 2.2}, 1e-14); s.LogEvidence != nil {
		t.Errorf("a flat prior has the evidence %v", s.LogEvidence)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	const line = "\nlikelihood: y ~ normal(a + b*x, 1)"
	for want, text := range map[string]string{
		"a has a range":               "unknowns: {a: {range: [0, inf]}, b: {}}" + line,
		"constraint up cuts":          "unknowns: {a: {}, b: {}}\nconstraints: {up: a > b}" + line,
		"prior of a is not Gaussian":  "unknowns: {a: {}, b: {}}\nprior: {a: 'laplace(0, 1)'}" + line,
		"prior of a has a spread":     "unknowns: {a: {}, b: {}}\nprior: {a: 'normal(0, exp(b))'}" + line,
		"mean that is not linear":     "unknowns: {a: {}, b: {}}\nlikelihood: y ~ normal(a*b, 1)",
		"sd of y is not given":        "unknowns: {a: {}}\nlikelihood: y ~ normal(a)",
		"likelihood is not Gaussian":  "unknowns: {a: {}}\nlikelihood: y ~ cauchy(a, 1)",
		"b has no prior, and the dat": "unknowns: {a: {}, b: {}}\nlikelihood: y ~ normal(a*x + 2*b*x, 1)",
		"5 unknowns have no prior":    "unknowns: {u: {size: 5}}\nlikelihood: y ~ normal(u[0:4], 1)",
	} {
		m, err := linear.Recognise(modeltest.Joint(text + shared))
		if err == nil {
			_, err = m.Solve(t.Context(), linear.Auto)
		}
		if !errors.As(err, new(*study.Error)) || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "study.yaml:") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCollapseMatchesAFactorisationAtEachPoint(t *testing.T) {
	for _, c := range []struct {
		noise, prior string
		cheap        bool
	}{
		{"normal(G(u), 1/sqrt(s))", "gmrf(d)", true},
		{"normal(G(u) + d, s*w)", "s + matern(d, 0.3, 2)", true},
		{"normal(G(u), 0.3)", "normal(d*x, d*w)", true},
		{"normal(G(u), s)", "matern(1, d, 2)", false},
		{"normal(d*G(u), s + w)", "gmrf(2)", false},
	} {
		j := modeltest.Joint(fmt.Sprintf("unknowns: {d: {range: [0, 9]}, u: {size: 4}, s: {range: [0, 9]}}\nlikelihood: y ~ %s\nprior: {u: '%s'}%s", c.noise, c.prior, shared))
		blocks := linear.Field(j, []int{0, 1, 2})
		m := must.Get(linear.Conditional(j, blocks))
		collapsed := must.Get(m.Collapse(t.Context(), []float64{1, 0, 0, 0, 0, 1}))
		if !slices.Equal(blocks, []int{1}) || collapsed.Cheap() != c.cheap {
			t.Errorf("%v: the field is %v, and cheap is %v", c, blocks, collapsed.Cheap())
		}
		w, rng := collapsed.Worker(), rand.New(rand.NewPCG(1, 2))
		for _, x := range [][]float64{{0.4, 0, 0, 0, 0, 2}, {3, 0, 0, 0, 0, 0.5}} {
			want := must.Get(gaussian.Solve(t.Context(), must.Get(m.Problem(j.Evaluator(), x)), gaussian.Gain))
			near(t, fmt.Sprint(c), []float64{must.Get(w.LogEvidence(t.Context(), x))}, []float64{want.LogEvidence}, 1e-10)
			draws := make([]float64, 2000)
			for i := range draws {
				must.Do(w.Draw(t.Context(), x, rng))
				draws[i] = (x[2] - want.Mean[1]) / math.Sqrt(must.Get(want.Variances(t.Context()))[1])
			}
			mean, sd := stat.MeanStdDev(draws, nil)
			near(t, fmt.Sprint(c, " draws"), []float64{mean, sd}, []float64{0, 1}, 0.08)
		}
		if got := must.Get(w.LogEvidence(t.Context(), make([]float64, 6))); !math.IsInf(got, -1) && c.noise != "normal(d*G(u), s + w)" {
			t.Errorf("%v: a spread of 0 has the evidence %g", c, got)
		}
	}
}

// matrices returns the precision and covariance of a quadratic log-posterior, from differences of its gradient.
func matrices(j *model.Joint, x []float64) (precision *mat.Cholesky, covariance *mat.SymDense) {
	v, h, precision, covariance := j.Evaluator(), mat.NewSymDense(j.Dim, nil), new(mat.Cholesky), new(mat.SymDense)
	gradient := make([]float64, j.Dim)
	for i := range x {
		moved := slices.Clone(x)
		moved[i]--
		v.LogPosterior(moved, gradient)
		for k, g := range gradient {
			h.SetSym(i, k, g)
		}
	}
	precision.Factorize(h)
	must.Do(precision.InverseTo(covariance))
	return precision, covariance
}
