package model_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

type logProber interface{ LogProb(float64) float64 }

// distributions pairs each of ours with gonum's, for a and b in (0, 4) and a
// covariate w in (0, 1].
var distributions = []struct {
	text string
	y    []float64
	peer func(a, b, w float64) logProber
}{
	{"normal(a*w - 1, b)", reals, func(a, b, w float64) logProber { return distuv.Normal{Mu: a*w - 1, Sigma: b} }},
	{"normal(-(a + b*w)/2, 2*b*w)", reals, func(a, b, w float64) logProber { return distuv.Normal{Mu: -(a + b*w) / 2, Sigma: 2 * b * w} }},
	{"normal(w*(a - w)/b, w)", reals, func(a, b, w float64) logProber { return distuv.Normal{Mu: w * (a - w) / b, Sigma: w} }},
	{"normal(a^w, b + w)", reals, func(a, b, w float64) logProber { return distuv.Normal{Mu: math.Pow(a, w), Sigma: b + w} }},
	{"normal(w, -b*(-w))", reals, func(_, b, w float64) logProber { return distuv.Normal{Mu: w, Sigma: b * w} }},
	{"lognormal(a*w, b*w)", positives, func(a, b, w float64) logProber { return distuv.LogNormal{Mu: a * w, Sigma: b * w} }},
	{"laplace(a*w, b)", reals, func(a, b, w float64) logProber { return distuv.Laplace{Mu: a * w, Scale: b} }},
	{"student(a, w, b)", reals, func(a, b, w float64) logProber { return distuv.StudentsT{Nu: a, Mu: w, Sigma: b} }},
	{"student(3, a*w, b + 1)", reals, func(a, b, w float64) logProber { return distuv.StudentsT{Nu: 3, Mu: a * w, Sigma: b + 1} }},
	{"cauchy(a*w, b)", reals, func(a, b, w float64) logProber { return distuv.StudentsT{Nu: 1, Mu: a * w, Sigma: b} }},
	{"uniform(-a, b + w)", reals, func(a, b, w float64) logProber { return distuv.Uniform{Min: -a, Max: b + w} }},
	{"beta(a*w, b)", fractions, func(a, b, w float64) logProber { return distuv.Beta{Alpha: a * w, Beta: b} }},
	{"gamma(a, w/b)", positives, func(a, b, w float64) logProber { return distuv.Gamma{Alpha: a, Beta: w / b} }},
	{"exponential(w/a)", positives, func(a, _, w float64) logProber { return distuv.Exponential{Rate: w / a} }},
	{"weibull(a, b*w)", positives, func(a, b, w float64) logProber { return distuv.Weibull{K: a, Lambda: b * w} }},
	{"weibull(1.5, b*w)", positives, func(_, b, w float64) logProber { return distuv.Weibull{K: 1.5, Lambda: b * w} }},
	{"poisson(a*w)", counts, func(a, _, w float64) logProber { return distuv.Poisson{Lambda: a * w} }},
	{"poisson(exp(a - b*w))", counts, func(a, b, w float64) logProber { return distuv.Poisson{Lambda: math.Exp(a - b*w)} }},
	{"binomial(7, 1 - a*w/4)", counts, func(a, _, w float64) logProber { return distuv.Binomial{N: 7, P: 1 - a*w/4} }},
	{"bernoulli(logistic(a - b*w))", bits, func(a, b, w float64) logProber { return distuv.Bernoulli{P: 1 / (1 + math.Exp(b*w-a))} }},
	{"bernoulli(1 - exp(-a*w))", bits, func(a, _, w float64) logProber { return distuv.Bernoulli{P: -math.Expm1(-a * w)} }},
}

var (
	reals     = []float64{0.3, -1.2, 2.5, 0.3, 0.9, -0.1}
	positives = []float64{0.3, 1.2, 2.5, 0.3, 0.9, 7}
	fractions = []float64{0.3, 0.2, 0.95, 0.3, 0.5, 1e-9}
	counts    = []float64{0, 3, 7, 0, 1, 2}
	bits      = []float64{0, 1, 1, 0, 1, 0}
)

// enclose bounds a node over a box.
func enclose(t *testing.T, m *model.Model, n formula.Node, sides ...interval.Interval) interval.Interval {
	t.Helper()
	e := m.Graph.Tape(n).Encloser()
	if !e.Enclose(formula.Box{Sides: sides}) {
		t.Fatalf("the box %v is empty", sides)
	}
	return e.Range(0)
}

func TestLikelihoodsMatchGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, d := range distributions {
		for _, w := range [][]float64{{0.5}, {1, 0.25, 0.7, 1, 0.7, 0.1}} {
			covariate := list(w)
			if len(w) == 1 {
				covariate = "0.5"
			}
			m := compile(t, fmt.Sprintf("unknowns: {a: {range: [0, 4]}, b: {range: [0, 4]}}\ndata: {y: %s, w: %s}\nlikelihood: y ~ %s", list(d.y), covariate, d.text))
			for range 50 {
				a, b, want := 4*random.Float64(), 4*random.Float64(), 0.0
				for row, y := range d.y {
					want += d.peer(a, b, w[row%len(w)]).LogProb(y)
				}
				if got := at(m, m.LogLikelihood, a, b); !near(got, want, 1e-11) {
					t.Fatalf("%s with w = %v at %v, %v: got %v, want %v", d.text, w, a, b, got, want)
				}
				// A box that reaches the edge brings in the caps, which must never cut into the values.
				box := enclose(t, m, m.LogLikelihood, interval.Interval{Lo: a * float64(random.IntN(2)), Hi: a}, interval.Interval{Lo: b * float64(random.IntN(2)), Hi: b})
				if !box.Contains(want) && !near(box.Hi, want, 1e-11) && !near(box.Lo, want, 1e-11) {
					t.Fatalf("%s with w = %v at %v, %v: %v is outside %v", d.text, w, a, b, want, box)
				}
			}
		}
	}
}

func TestBinomialWithUnknownTrials(t *testing.T) {
	for _, y := range [][]float64{{3, 5, 5, 0}, {600, 700}} {
		m := compile(t, "unknowns: {n: {range: [0, 1e12], integer: true}, p: {range: [0, 1]}}\nlikelihood: y ~ binomial(n, p)\ndata: {y: "+list(y)+"}")
		want := 0.0
		for _, count := range y {
			want += distuv.Binomial{N: 900, P: 0.3}.LogProb(count)
		}
		if got := at(m, m.LogLikelihood, 900, 0.3); !near(got, want, 1e-12) {
			t.Errorf("%v: got %v, want %v", y, got, want)
		}
		if got := at(m, m.LogLikelihood, 4, 0.3); !math.IsInf(got, -1) {
			t.Errorf("%v in 4 trials: got %v", y, got)
		}
	}
	m := compile(t, "unknowns: {n: {range: [0, 1e12], integer: true}, p: {range: [0, 1]}}\nlikelihood: 3 ~ binomial(n, p)")
	if got := at(m, m.LogLikelihood, 3, 1); !near(got, 0, 1e-15) {
		t.Errorf("3 of 3 certain trials: got %v", got)
	}
	if got, want := at(m, m.LogLikelihood, 1e12, 2e-12), (distuv.Poisson{Lambda: 2}).LogProb(3); !near(got, want, 1e-11) {
		t.Errorf("the Poisson limit: got %v, want %v", got, want)
	}
}

func TestEdgesOfParameters(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct {
		line       string
		a, b, want float64
	}{
		{"0 ~ binomial(300, a)", 0, 0, 0},
		{"5 ~ binomial(5, a)", 1, 0, 0},
		{"1 ~ binomial(5, a)", 1, 0, -inf},
		{"0 ~ poisson(a)", 0, 0, 0},
		{"2 ~ poisson(a)", 0, 0, -inf},
		{"2 ~ poisson(1/a)", 0, 0, -inf},
		{"1 ~ normal(a, b)", 1, 0, -inf},
		{"y ~ normal((a - y)/b, 1)\ndata: {y: [2, 3, 5]}", 1, 0, -inf},
		{"1 ~ laplace(a, b)", 1, 0, -inf},
		{"1 ~ student(a, 1, b)", 0, 0, -inf},
		{"1 ~ gamma(a, b)", 0, 0, -inf},
		{"1 ~ gamma(a, 1/b)", 0, 0, -inf},
		{"1 ~ weibull(a, b)", 0, 0, -inf},
		{"1 ~ exponential(a)", 0, 0, -inf},
		{"0.5 ~ beta(a, b)", 0, 0, -inf},
		{"0.5 ~ uniform(0, b)", 0, 0, -inf},
		{"0 ~ bernoulli(logistic(900*a))", 1, 0, -900},
		{"0 ~ bernoulli(1/(1 + exp(-900*a)))", 1, 0, -900},
		{"0 ~ bernoulli(exp(900*a)/(exp(900*a) + 1))", 1, 0, -900},
		{"1 ~ bernoulli(1 - logistic(900*a))", 1, 0, -900},
		{"1 ~ poisson(exp(-900*a))", 1, 0, -900},
	} {
		m := compile(t, "unknowns: {a: {range: [0, 1]}, b: {range: [0, 1]}}\nlikelihood: "+c.line)
		if got := at(m, m.LogLikelihood, c.a, c.b); !near(got, c.want, 1e-15) {
			t.Errorf("%s at %v, %v: got %v, want %v", c.line, c.a, c.b, got, c.want)
		}
		if err := m.CheckDefined(nil, nil); err != nil {
			t.Errorf("%s: %v", c.line, err)
		}
	}
}

func TestTheLikelihoodIsBoundedWhereItsScaleReachesZero(t *testing.T) {
	for _, distribution := range []string{
		"normal(a, s)", "normal(a*t, s*t)", "normal(a^t, s)", "lognormal(a, s)", "laplace(a, s)", "cauchy(a, s)",
		"student(4, a, s)", "exponential(1/s)", "gamma(a, 1/s)", "weibull(a, s)", "poisson(1/s)",
	} {
		m := compile(t, "unknowns: {a: {range: [0.5, 4]}, s: {range: [0, 5]}}\ndata: {y: [1, 2, 2, 4, 7], t: [1, 2, 3, 4, 5]}\nlikelihood: y ~ "+distribution)
		a, last := interval.Interval{Lo: 1.99, Hi: 2.01}, math.Inf(1)
		for _, s := range []float64{1e-2, 1e-10, 1e-100} {
			high := enclose(t, m, m.LogLikelihood, a, interval.Interval{Hi: s}).Hi
			if !(high < last) || s == 1e-100 && high > -200 {
				t.Errorf("%s: for s up to %v the bound is %v, after %v", distribution, s, high, last)
			}
			last = high
		}
		if got := at(m, m.LogLikelihood, 2, 0); !math.IsInf(got, -1) {
			t.Errorf("%s at s = 0 is %v", distribution, got)
		}
	}
}

// regression returns a study of y ~ normal(mean, 1), and its columns.
func regression(t testing.TB, rows int, mean string, origin float64) (s *study.Study, x, y []float64) {
	random := rand.New(rand.NewPCG(3, 4))
	for range rows {
		u := 10 * random.Float64()
		x, y = append(x, origin+u), append(y, origin+2*u+random.NormFloat64())
	}
	s = load(t, "unknowns: {a: {}, b: {}, c: {}}\ndata: {x: [0], y: [0]}\nlikelihood: y ~ normal("+mean+", 1)")
	s.Data[0].Values, s.Data[1].Values = x, y
	return s, x, y
}

func TestCollapsedSquaresEncloseTheExactSum(t *testing.T) {
	exact := func(x float64) *big.Float { return new(big.Float).SetPrec(400).SetFloat64(x) }
	for _, c := range []struct {
		mean         string
		origin       float64
		centre       [3]float64
		coefs        func(x float64) [3]float64
		width        float64
		rows, length int
	}{
		{"a", 1e11, [3]float64{1e11 + 10}, func(float64) [3]float64 { return [3]float64{1} }, 1e-7, 20000, 12},
		{"b*x + a", 0, [3]float64{0, 2}, func(x float64) [3]float64 { return [3]float64{1, x} }, 1e-8, 20000, 24},
		{"a + b*x", 1e6, [3]float64{-1e6, 2}, func(x float64) [3]float64 { return [3]float64{1, x} }, 1e-6, 1000, 28},
		{"a + b*x + c*x^2", 0, [3]float64{0, 2}, func(x float64) [3]float64 { return [3]float64{1, x, x * x} }, 1e-9, 1000, 40},
		{"a + b*x + c", 0, [3]float64{0, 2}, func(x float64) [3]float64 { return [3]float64{1, x, 1} }, 1e-9, 1000, 40},
		{"a + b*x + c*(x/3)", 0, [3]float64{0, 2}, func(x float64) [3]float64 { return [3]float64{1, x, x / 3} }, 1e-9, 1000, 60},
	} {
		s, x, y := regression(t, c.rows, c.mean, c.origin)
		m, err := model.Compile(s)
		if err != nil {
			t.Fatal(err)
		}
		if cost := m.Graph.Tape(m.LogLikelihood).Cost(); cost > c.length {
			t.Errorf("%s takes %d operations", c.mean, cost)
		}
		for _, step := range []float64{0, 1e-3, -0.4, 1e3} {
			point := [3]float64{c.centre[0] + step, c.centre[1] - step/3, c.centre[2] + step/7}
			// The constant is the float that the model uses: it cancels, so it is not enclosed.
			want := exact(-float64(c.rows) * (math.Log(2*math.Pi) / 2))
			for row := range x {
				residual := exact(y[row])
				for j, coef := range c.coefs(x[row]) {
					term := exact(coef)
					residual.Sub(residual, term.Mul(term, exact(point[j])))
				}
				want.Sub(want, residual.Mul(residual, residual).Mul(residual, exact(0.5)))
			}
			got := enclose(t, m, m.LogLikelihood, interval.Point(point[0]), interval.Point(point[1]), interval.Point(point[2]))
			if exact(got.Lo).Cmp(want) > 0 || exact(got.Hi).Cmp(want) < 0 || step == 0 && got.Width() > c.width {
				t.Errorf("%s at %v: got %v of width %.2g, want %.20g", c.mean, point, got, got.Width(), want)
			}
		}
	}
}

func TestRowsThatRepeatOrCollapseCostNothing(t *testing.T) {
	for _, distribution := range []string{"bernoulli(logistic(a + b*x))", "poisson(b*(x + 1))", "binomial(x + 1, b)", "normal(b^x, 1)", "student(3, a, 1)"} {
		cost := func(rows int) int {
			var x, y []float64
			for i := range rows {
				x, y = append(x, float64(i%5)), append(y, float64(i%2))
			}
			m := compile(t, fmt.Sprintf("unknowns: {a: {range: [-1, 1]}, b: {range: [0, 1]}}\ndata: {x: %s, y: %s}\nlikelihood: y ~ %s", list(x), list(y), distribution))
			return m.Graph.Tape(m.LogLikelihood).Cost()
		}
		if few, many := cost(20), cost(2000); many > few {
			t.Errorf("%s takes %d operations for 20 rows and %d for 2000", distribution, few, many)
		}
	}
}

func TestBadLikelihoods(t *testing.T) {
	const start = "unknowns: {a: {range: [-1, 2]}, p: {range: [0, 1]}}\ndata:\n  y: [1, 0, -2]\n  n: [3, 0.5, 1]\n  k: [0, 4, 1]\nlikelihood:\n  - 1 ~ poisson(p)\n  - "
	for _, c := range []struct {
		text  string
		line  int
		words string
	}{
		{"y ~ poisson(p)", 3, "row 3 of y is -2"},
		{"y[1:] ~ exponential(p)", 3, "row 3 of y[1:] is -2"},
		{"log(y) ~ normal(a, 1)", 3, "row 2 of log(y) is -Inf"},
		{"n ~ poisson(p)", 4, "row 2 of n is 0.5"},
		{"k ~ binomial(n, p)", 4, "row 2 of n is 0.5"},
		{"k ~ binomial(3, p)", 5, "cannot exceed its 3 trials"},
		{"k ~ bernoulli(p)", 5, "must be 0 or 1"},
		{"k ~ lognormal(a, 1)", 5, "row 1 of k is 0"},
		{"k ~ uniform(a, 2)", 5, "cannot be above 2"},
		{"y ~ normal(a, k)", 5, "the sd of normal must be above 0"},
		{"y ~ normal(a, -1)", 8, "the sd of normal is -1"},
		{"y ~ normal(p, a)", 8, "where the sd of normal is negative"},
		{"y ~ normal(p*n, a*n)", 8, "where the sd of normal is negative"},
		{"0 ~ poisson(a)", 8, "where the rate of poisson is negative"},
		{"1 ~ bernoulli(2*p)", 8, "where the p of bernoulli is above 1"},
		{"0.5 ~ uniform(a, p)", 8, "low of uniform is above its high"},
		{"y ~ normal(sqrt(a)*n, 1)", 8, "undefined at a = -"},
		{"k ~ uniform(0, p)", 8, "impossible"},
		{"1 ~ poisson(0*p)", 8, "impossible"},
		{"1 ~ binomial(a, p)", 8, "integer: true"},
		{"1 ~ normal(a*n, 1)", 8, "one number but n has 3 rows"},
		{"y ~ normal(a*n[:2], 1)", 8, "y has 3 rows but n[:2] has 2"},
		{"a ~ normal(0, 1)", 8, "cannot be observed"},
		{"y ~ norml(a, 1)", 8, "did you mean normal?"},
		{"y ~ N(a, 1)", 8, "write normal(mean, sd)"},
		{"y ~ student(a, 1)", 8, "student(df, centre, scale)"},
		{"y ~ a + 1", 8, "not a distribution"},
		{"y ~ normal(a)", 8, "not under bounds"},
		{"y ~ censored(normal(a, 1), k)", 5, "censoring flag of normal must be 0 or 1"},
		{"y ~ censored(normal(a, 1), a > 0)", 8, "depends on the unknowns"},
		{"y ~ censored(normal(a, 1))", 8, "censored(distribution, flag)"},
		{"k ~ censored(gamma(2, p), k > 1)", 8, "gamma cannot be censored"},
		{"y ~ censored(mixture(p, point(0), student(3, a, 1)), 1)", 8, "student cannot be censored"},
		{"y ~ censored(exponential(p), 1)", 3, "row 3 of y is -2"},
		{"y ~ mixture(p, censored(normal(a, 1), 1), point(0))", 8, "cannot be used here"},
		{"y ~ mixture(p, point(0), poisson(p))", 3, "row 3 of y is -2"},
		{"k ~ mixture(p, normal(a, 1), poisson(p))", 8, "whole numbers with a continuous one"},
		{"k ~ mixture(2*p, point(0), poisson(p))", 8, "where the weight of mixture is above 1"},
		{"{log: a > 0}", 8, "is an event"},
		{"{log: log(a)*n}", 8, "undefined at a = -"},
		{"{log: log(0)}", 8, "infinite"},
	} {
		wantRefusal(t, start+c.text, c.line, c.words)
	}
}

func TestFaultsInATableAreFoundOnlyInColumnsThatAreUsed(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("d.csv", []byte("Site,Count,Gap,v,V\n\nnorth,1,1,1,1\nsouth,-1,,1,1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const start = "unknowns: {a: {range: [0, 1]}}\ndata: d.csv\nlikelihood: "
	compile(t, start+"count ~ normal(a*V, v)")
	wantRefusal(t, start+"count ~ poisson(a)", 4, "d.csv:4: row 2 of count is -1")
	wantRefusal(t, start+"gap ~ poisson(a)", 4, "d.csv:4: row 2 of column Gap is empty")
}

func TestTooManyDistinctRowsAreRefused(t *testing.T) {
	s, _, _ := regression(t, model.MaxUnrolledRows+1, "exp(a*x)", 0)
	if _, err := model.Compile(s); err == nil {
		t.Error("no error")
	}
}

func BenchmarkCompile100000Rows(b *testing.B) {
	for _, mean := range []string{"a", "a + b*x", "a*exp(b*x)"} {
		b.Run(mean, func(b *testing.B) {
			s, _, _ := regression(b, 100_000, mean, 0)
			for b.Loop() {
				if _, err := model.Compile(s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
