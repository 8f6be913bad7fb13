package model_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"
)

type distribution interface {
	LogProb(float64) float64
	CDF(float64) float64
}

// standardLaws gives each family with parameters made of a and b, which are positive.
var standardLaws = map[string]func(a, b float64) distribution{
	"normal(a, b)":               func(a, b float64) distribution { return distuv.Normal{Mu: a, Sigma: b} },
	"lognormal(-a, b)":           func(a, b float64) distribution { return distuv.LogNormal{Mu: -a, Sigma: b} },
	"laplace(a, b)":              func(a, b float64) distribution { return distuv.Laplace{Mu: a, Scale: b} },
	"student(3*b, a, b)":         func(a, b float64) distribution { return distuv.StudentsT{Nu: 3 * b, Mu: a, Sigma: b} },
	"cauchy(a, b)":               func(a, b float64) distribution { return distuv.StudentsT{Nu: 1, Mu: a, Sigma: b} },
	"uniform(-a, 1 + b)":         func(a, b float64) distribution { return distuv.Uniform{Min: -a, Max: 1 + b} },
	"beta(a, b)":                 func(a, b float64) distribution { return distuv.Beta{Alpha: a, Beta: b} },
	"gamma(a, b)":                func(a, b float64) distribution { return distuv.Gamma{Alpha: a, Beta: b} },
	"exponential(a*b)":           func(a, b float64) distribution { return distuv.Exponential{Rate: a * b} },
	"weibull(a, b)":              func(a, b float64) distribution { return distuv.Weibull{K: a, Lambda: b} },
	"poisson(a*exp(b))":          func(a, b float64) distribution { return distuv.Poisson{Lambda: a * math.Exp(b)} },
	"binomial(7, a/(a + b))":     func(a, b float64) distribution { return distuv.Binomial{N: 7, P: a / (a + b)} },
	"binomial(7, logistic(a))":   func(a, _ float64) distribution { return distuv.Binomial{N: 7, P: 1 / (1 + math.Exp(-a))} },
	"bernoulli(logistic(a - b))": func(a, b float64) distribution { return distuv.Bernoulli{P: 1 / (1 + math.Exp(b-a))} },
}

func isDiscrete(law string) bool { return law[:2] == "po" || law[:2] == "bi" || law[:3] == "ber" }

func TestLinesMatchGonum(t *testing.T) {
	x, times := []float64{1.3, 0.8}, []float64{1, 0.5, 2, 1.5, 0.7}
	for law, exact := range standardLaws {
		y := []float64{0.2, 0.9, 0.5, 0.35, 0.6}
		if isDiscrete(law) {
			y = []float64{1, 0, 0, 1, 1}
		}
		for _, ranges := range []string{"{}", "{range: [0, inf]}"} {
			for _, defines := range []string{"{a: p, b: q}", "{a: p*t, b: q}", "{a: p, b: q*t}"} {
				j := joint(t, fmt.Sprintf("unknowns: {p: %s, q: %[1]s}\ndata: {t: %s, y: %s}\ndefine: %s\nlikelihood: y ~ %s", ranges, list(times), list(y), defines, law))
				want := 0.0
				for i := range y {
					a, b := j.Evaluator().Value(expr(t, j, "a + 0*t"), x)[i], j.Evaluator().Value(expr(t, j, "b + 0*t"), x)[i]
					want += exact(a, b).LogProb(y[i])
				}
				if got := j.Evaluator().LogLikelihood(x, nil); !near(got, want, 1e-13) {
					t.Errorf("%s with %s: got %v, want %v", law, defines, got, want)
				}
				checkDerivatives(t, law, j, j.LogLikelihood, x)
			}
		}
	}
}

func TestALogDensityIsMinusInfinityWhereItHasNoValue(t *testing.T) {
	j := joint(t, "unknowns: {m: {range: [-1, 1]}, s: {}}\ndata: {y: [0, 1, 2, 0]}\nlikelihood: [\"y ~ normal(m, s)\", \"y ~ poisson(m + s)\"]")
	for _, x := range [][]float64{{0.5, -0.1}, {0.5, 0}, {1.5, 1}, {-1, 0.5}, {math.NaN(), 1}, {0, math.Inf(1)}} {
		grad := []float64{1, 1}
		if got := j.Evaluator().LogPosterior(x, grad); !math.IsInf(got, -1) || grad[0] != 0 || grad[1] != 0 {
			t.Errorf("at %v: got %v and %v", x, got, grad)
		}
	}
}

func TestARowThatItsDataLeaveUndefinedIsNamed(t *testing.T) {
	const head = "unknowns: {a: {}}\ndata: {t: [1, -2, 3], y: [1, 2, 3]}\nlikelihood: "
	for _, line := range []string{"y ~ normal(exp(1 + a*log(t)))", "{log: a*sqrt(t) - y}"} {
		_, err := tryJoint(t, head+line)
		wantFault(t, err, 2, "undefined in row 2 of t")
	}
	j := joint(t, head+"y ~ normal(where(t > 0, a*log(t), a), 1)")
	checkDerivatives(t, "where", j, j.LogLikelihood, []float64{1})
}

func TestCountsUnderABlurMayHaveARateOfZero(t *testing.T) {
	// So wide a kernel is applied by Fourier transforms, which leave rounding where there is no light.
	const n, width = 4096, 1001
	y, x := make([]float64, n), make([]float64, n)
	y[n/2], x[n/2] = 3, 2
	j := joint(t, fmt.Sprintf("unknowns: {u: {size: %d, range: [0, inf]}}\nmodels: {G: {convolution: %s}}\ndata: {y: %s}\nlikelihood: y ~ poisson(G(u))",
		n, list(slices.Repeat([]float64{1}, width)), list(y)))
	grad := make([]float64, n)
	if got, want := j.Evaluator().LogLikelihood(x, grad), math.Log(8.0/6)-2*width; !near(got, want, 1e-12) || !near(grad[n/2], 1.5-width, 1e-12) {
		t.Errorf("got %v and the slope %v, want %v", got, grad[n/2], want)
	}
}

func TestTrialsMayBeElementsOfAnIntegerVector(t *testing.T) {
	j := joint(t, "unknowns: {n: {size: 2, integer: true, range: [0, 9]}}\ndata: {y: [1, 2, 0], g: [1, 1, 0]}\nlikelihood: y ~ binomial(n[g], 0.5)")
	if a, b := j.Evaluator().LogLikelihood([]float64{1, 2}, nil), j.Evaluator().LogLikelihood([]float64{1, 1}, nil); !near(a, math.Log(0.5*0.25*0.5), 1e-14) || !math.IsInf(b, -1) {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestCompoundLinesAgreeWithTheScalarGraph(t *testing.T) {
	const head = `unknowns: {a: {range: [0.1, 9]}, b: {range: [0, inf]}, w: {range: [0, 1]}}
data: {y: [0, 1, 3, 0, 2, 7], z: [0.5, 1, 3, 4, 2, 7], c: [0, 1, 0, 0, 1, 0], t: [1, 2, 3, 1, 2, 3], n: [9, 9, 4, 1, 8, 7]}
likelihood: `
	for _, line := range []string{
		"y ~ mixture(w, point(0), poisson(a*t))", "y ~ mixture(w, point(0), gamma(a, b))", "y ~ mixture(w, point(0), normal(a, b))",
		"z ~ mixture(w, normal(a, b), student(3, t, 1))", "y ~ binomial(n, w)",
		"z ~ mixture(w, mixture(0.5, uniform(0, a), uniform(1, 2)), normal(0, b))",
		"z ~ censored(weibull(a, b*t), c)", "z ~ censored(lognormal(a, b), c)", "y ~ censored(exponential(a), 1 - c)",
		"z ~ censored(mixture(w, normal(a, b), laplace(t, 1)), c)", "z ~ censored(cauchy(a, b), 1)", "z ~ censored(uniform(0, 7 + b), c)",
		"z ~ censored(mixture(w, point(2.5), exponential(a)), c)", "log(z) ~ normal(a, 1/sqrt(b))", "3 ~ poisson(a)", "{log: -abs(y - a*t)/b}",
	} {
		j, m, x := joint(t, head+line), compile(t, head+line), []float64{1.3, 0.8, 0.3}
		if got, want := j.Evaluator().LogLikelihood(x, nil), at(m, m.LogLikelihood, x...); !near(got, want, 1e-13) || math.IsInf(got, 0) {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
		checkDerivatives(t, line, j, j.LogLikelihood, x)
	}
	_, err := tryJoint(t, head+"y ~ mixture(w, point(1), gamma(a, b))")
	wantFault(t, err, 2, "row 1 of y is 0, which no part")
}

const correlated = `unknowns: {u: {size: 3, range: [-9, 9]}, s: {range: [0.1, 9]}}
data: {y: [1, 2, 0], Q: [[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 3]], wide: [[1, 0, 0], [0, 1, 0]], skew: [[1, 0, 0], [1, 1, 0], [0, 0, 1]], two: [[1, 0], [0, 1]]}
`

func TestMultivariateNormalMatchesGonum(t *testing.T) {
	x, q := []float64{0.3, 1.1, -0.4, 1.7}, mat.NewSymDense(3, []float64{2, 0.5, 0.1, 0.5, 1, -0.3, 0.1, -0.3, 3})
	for covariance, scale := range map[string]float64{"Q": 1, "2*Q": 2, "s^2*Q": 1.7 * 1.7, "Q/s*3": 3 / 1.7} {
		var c mat.SymDense
		c.ScaleSym(scale, q)
		exact, _ := distmv.NewNormal(x[:3], &c, nil)
		text, want := correlated+"likelihood: y ~ mvnormal(u, "+covariance+")", exact.LogProb([]float64{1, 2, 0})
		j, m := joint(t, text), compile(t, text)
		if a, b := j.Evaluator().LogLikelihood(x, nil), at(m, m.LogLikelihood, x...); !near(a, want, 1e-13) || !near(b, want, 1e-13) {
			t.Errorf("%s: got %v and %v, want %v", covariance, a, b, want)
		}
		checkDerivatives(t, covariance, j, j.LogLikelihood, x)
	}
	for line, words := range map[string]string{
		"mvnormal(u, skew)":                      "not symmetric",
		"mvnormal(u, 1 - Q)":                     "not positive definite",
		"mvnormal(u, wide)":                      "2 rows and 3 columns",
		"mvnormal(u, two)":                       "two has 2 rows and 2 columns but y has 3 values",
		"mvnormal(u, Q + s)":                     "not a multiple of a fixed matrix",
		"mvnormal(u, y)":                         "is not a matrix",
		"mvnormal(u[1:], Q)":                     "y has 3 rows but u[1:] has 2",
		"gmrf(s)":                                "can only be a prior",
		"mixture(0.5, mvnormal(u, Q), point(0))": "cannot be used here",
	} {
		_, err := tryJoint(t, correlated+"likelihood: y ~ "+line)
		wantFault(t, err, 3, words)
	}
}

func TestOtherAndRepeatedData(t *testing.T) {
	x := []float64{0.3, 1.1, 0.4, 1.7}
	for _, law := range []string{"normal(u, s)", "poisson(s)", "mvnormal(u, s*Q)", "mixture(0.3, point(0), student(3, u, s))"} {
		j := joint(t, correlated+"likelihood: y ~ "+law)
		other, err := j.WithData([][]float64{{4, 0, 2}})
		if err != nil {
			t.Fatal(err)
		}
		want := joint(t, correlated+"likelihood: \"[4, 0, 2] ~ "+law+"\"").Evaluator().LogLikelihood(x, nil)
		thrice, err := other.Repeated(3)
		if err != nil {
			t.Fatal(err)
		}
		data, err := thrice.Evaluator().Simulate(rand.New(rand.NewPCG(1, 2)), x)
		if _, again := thrice.WithData(data); err != nil || again != nil || len(slices.Concat(data...)) != 9 {
			t.Errorf("%s: simulated %v, %v, %v", law, data, err, again)
		}
		if a, b := other.Evaluator().LogLikelihood(x, nil), thrice.Evaluator().LogLikelihood(x, nil); a != want || !near(b, 3*want, 1e-14) || j.Altered || !thrice.Altered {
			t.Errorf("%s: got %v and %v, want %v and three times that", law, a, b, want)
		}
	}
}

func TestDataGradient(t *testing.T) {
	x, got := []float64{0.3, 1.1, 0.4, 1.7}, make([]float64, 3)
	for _, law := range []string{"normal(u, s)", "normal(u)", "mvnormal(u, s*Q)", "mixture(0.3, laplace(u, 1), student(3, u, s))"} {
		j := joint(t, correlated+"likelihood: y ~ "+law)
		want := fd.Gradient(nil, func(y []float64) float64 {
			other, _ := j.WithData([][]float64{slices.Clone(y)})
			return other.Evaluator().LogLikelihood(x, nil)
		}, j.Lines[0].Observed, &fd.Settings{Formula: fd.Central})
		if !j.Evaluator().DataGradient(0, x, got) || !allNear(got, want, 1e-7) {
			t.Errorf("%s: got %v, want %v", law, got, want)
		}
	}
	if joint(t, correlated+"likelihood: y ~ uniform(-1, s + 2)").Evaluator().DataGradient(0, x, got) {
		t.Error("uniform has a gradient in its data")
	}
}

func TestACountAtTheEndOfItsRangeHasItsWholeSlope(t *testing.T) {
	j, got := joint(t, "unknowns: {p: {range: [0, 1]}}\ndata: {y: [1, 1]}\nlikelihood: y ~ bernoulli(p)"), make([]float64, 2)
	if logOdds := math.Log(0.25); !j.Evaluator().DataGradient(0, []float64{0.2}, got) || !allNear(got, []float64{logOdds, logOdds}, 1e-9) {
		t.Errorf("got %v, want %v", got, logOdds)
	}
}

func TestCondensingKeepsTheLogDensity(t *testing.T) {
	x := []float64{0.3, 1.1, 0.7}
	for _, law := range []string{"normal(u[0] + exp(u[1])*t, s)", "normal(A(u), s*(1 + t^2))", "poisson(s)", "normal(u[0], s)", "laplace(u[0], s)"} {
		p := large(t, "unknowns: {u: {size: 2}, s: {range: [0, inf]}}\nmodels: {A: {matrix: [[1, 2]]}}\nlikelihood: y ~ "+law, 300)
		p.Study.Models[0].Numbers.Datum.Values = normals(rand.New(rand.NewPCG(3, 4)), 600)
		j, err := p.Joint(nil)
		if err != nil {
			t.Fatal(err)
		}
		short, got, want := j.Condensed(), make([]float64, 3), make([]float64, 3)
		a, b := short.Evaluator().LogPosterior(x, got), j.Evaluator().LogPosterior(x, want)
		if !near(a, b, 1e-12) || !allNear(got, want, 1e-12) || (short.LogLikelihood == j.LogLikelihood) != (law == "laplace(u[0], s)") {
			t.Errorf("%s: got %v and %v, want %v and %v", law, a, got, b, want)
		}
	}
}
