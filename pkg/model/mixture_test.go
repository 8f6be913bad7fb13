package model_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// checkLine compares a likelihood of a and b with want, and checks that its
// enclosures hold its values, with the ranges starting at 0 and away from it.
func checkLine(t *testing.T, data, line string, want func(a, b float64) float64) {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	for _, ranges := range []string{"[0.5, 4]", "[0.02, 4]", "[0, 4]"} {
		m := compile(t, fmt.Sprintf("unknowns: {a: {range: %s}, b: {range: %[1]s}}\ndata: {%s}\nlikelihood: %s", ranges, data, line))
		if err := m.CheckDefined(nil, nil); err != nil {
			t.Errorf("%s on %s: %v", line, ranges, err)
		}
		for range 20 {
			a, b := 0.5+3*random.Float64(), 0.5+3*random.Float64()
			got, radius := at(m, m.LogLikelihood, a, b), 0.4*random.Float64()
			if !near(got, want(a, b), 1e-12) {
				t.Fatalf("%s on %s at %v, %v: got %v, want %v", line, ranges, a, b, got, want(a, b))
			}
			if box := enclose(t, m, m.LogLikelihood, interval.Interval{Lo: a - radius, Hi: a + radius}, interval.Interval{Lo: b, Hi: b + radius}); !(box.Lo <= got+1e-12 && got-1e-12 <= box.Hi) {
				t.Fatalf("%s on %s near %v, %v: %v is outside %v", line, ranges, a, b, got, box)
			}
			if point := enclose(t, m, m.LogLikelihood, interval.Point(a), interval.Point(b)); point.Width() > 1e-10*max(1, -got) {
				t.Fatalf("%s on %s at %v, %v: the enclosure %v is loose", line, ranges, a, b, point)
			}
		}
	}
}

func sumOver(rows []float64, term func(row int, y float64) float64) (sum float64) {
	for row, y := range rows {
		sum += term(row, y)
	}
	return sum
}

func TestALogLikelihoodIsSummedOverRows(t *testing.T) {
	checkLine(t, "y: "+list(reals), "\n  - log: -(y - a)^2*b\n  - log: -a\n  - 1 ~ exponential(b)", func(a, b float64) float64 {
		return sumOver(reals, func(_ int, y float64) float64 { return -(y - a) * (y - a) * b }) - a + math.Log(b) - b
	})
}

type survivor interface {
	logProber
	Survival(float64) float64
}

func TestCensoringMatchesGonum(t *testing.T) {
	times := []float64{0.3, 1.2, 1.5, 0.3, 0.9, 0.7}
	for text, peer := range map[string]func(a, b float64) survivor{
		"normal(a, b)":           func(a, b float64) survivor { return distuv.Normal{Mu: a, Sigma: b} },
		"lognormal(a, b)":        func(a, b float64) survivor { return distuv.LogNormal{Mu: a, Sigma: b} },
		"laplace(a, b)":          func(a, b float64) survivor { return distuv.Laplace{Mu: a, Scale: b} },
		"cauchy(a, b)":           func(a, b float64) survivor { return distuv.StudentsT{Nu: 1, Mu: a, Sigma: b} },
		"exponential(a/(1 + b))": func(a, b float64) survivor { return distuv.Exponential{Rate: a / (1 + b)} },
		"weibull(a, b)":          func(a, b float64) survivor { return distuv.Weibull{K: a, Lambda: b} },
		"weibull(1.5, b)":        func(_, b float64) survivor { return distuv.Weibull{K: 1.5, Lambda: b} },
		"uniform(-a, 1 + b)":     func(a, b float64) survivor { return distuv.Uniform{Min: -a, Max: 1 + b} },
	} {
		checkLine(t, "t: "+list(times)+", lost: "+list(bits), "t ~ censored("+text+", lost)", func(a, b float64) float64 {
			return sumOver(times, func(row int, y float64) float64 {
				if bits[row] == 1 {
					return math.Log(peer(a, b).Survival(y))
				}
				return peer(a, b).LogProb(y)
			})
		})
	}
}

func TestSurvivalKeepsItsDigitsInTheTail(t *testing.T) {
	for line, want := range map[string]float64{
		// The normal's values are log(erfc(z/sqrt(2))/2), from mpmath.
		"10 ~ censored(normal(a, 1), 1)":   -53.23128515051247,
		"40 ~ censored(normal(a, 1), 1)":   -804.6084420137538,
		"1e6 ~ censored(normal(a, 1), 1)":  -500000000014.73444,
		"4.01 ~ censored(normal(a, 1), 1)": math.Log(math.Erfc(4.01/math.Sqrt2) / 2),
		"1e15 ~ censored(cauchy(a, 1), 1)": -math.Log(math.Pi * 1e15),
		"1e4 ~ censored(laplace(a, 1), 1)": -1e4 - math.Ln2,
		"0 ~ censored(lognormal(a, 1), 1)": 0,
	} {
		m := compile(t, "unknowns: {a: {range: [-1, 1]}}\nlikelihood: "+line)
		got, bounds := at(m, m.LogLikelihood, 0), enclose(t, m, m.LogLikelihood, interval.Point(0))
		if !near(got, want, 1e-14) || !near(bounds.Lo, want, 1e-13) || !near(bounds.Hi, want, 1e-13) {
			t.Errorf("%s: got %v in %v, want %v", line, got, bounds, want)
		}
	}
}

func logMix(w, a, b float64) float64 {
	return floats.LogSumExp([]float64{math.Log(w) + a, math.Log1p(-w) + b})
}

func TestMixedLikelihoods(t *testing.T) {
	for _, y := range [][]float64{reals, {0.3, 60}, {0.3, 1e5}} { // outliers underflow a plain sum
		checkLine(t, "y: "+list(y), "y ~ mixture(a/4, normal(b, 0.1), normal(0, 1))", func(a, b float64) float64 {
			return sumOver(y, func(_ int, y float64) float64 {
				return logMix(a/4, distuv.Normal{Mu: b, Sigma: 0.1}.LogProb(y), distuv.UnitNormal.LogProb(y))
			})
		})
	}
	checkLine(t, "y: "+list(reals), "y ~ mixture(0.3, laplace(a, b), mixture(0.5, uniform(0, a), cauchy(0, b)))", func(a, b float64) float64 {
		return sumOver(reals, func(_ int, y float64) float64 {
			return logMix(0.3, distuv.Laplace{Mu: a, Scale: b}.LogProb(y), logMix(0.5, distuv.Uniform{Max: a}.LogProb(y), distuv.StudentsT{Nu: 1, Sigma: b}.LogProb(y)))
		})
	})
	checkLine(t, "y: "+list(counts), "y ~ mixture(a/4, point(0), poisson(b))", func(a, b float64) float64 {
		return sumOver(counts, func(_ int, y float64) float64 {
			return logMix(a/4, math.Log(max(1-y, 0)), distuv.Poisson{Lambda: b}.LogProb(y))
		})
	})
	checkLine(t, "y: [0, 0, 2]", "y ~ mixture(a/4, point(0), exponential(b))", func(a, b float64) float64 {
		return 2*math.Log(a/4) + math.Log((1-a/4)*b) - 2*b
	})
	checkLine(t, "y: [1, 5], lost: [0, 1]", "y ~ censored(mixture(a/4, point(inf), exponential(b)), lost)", func(a, b float64) float64 {
		return math.Log((1-a/4)*b) - b + math.Log(a/4+(1-a/4)*math.Exp(-5*b))
	})
}

func TestAPartWithAllTheWeightDoesNotUnderflow(t *testing.T) {
	for _, y := range []float64{1, 50, 1e5} {
		m := compile(t, fmt.Sprintf("unknowns: {w: {range: [0, 1]}}\nlikelihood: %v ~ mixture(w, normal(0, 0.01), normal(0, 1))", y))
		for w, sd := range []float64{1, 0.01} {
			if got, want := at(m, m.LogLikelihood, float64(w)), (distuv.Normal{Sigma: sd}).LogProb(y); !near(got, want, 1e-12) {
				t.Errorf("%v at w = %d: got %v, want %v", y, w, got, want)
			}
		}
	}
}

// posteriorMeans returns the reference value of each quantity.
func posteriorMeans(t *testing.T, m *model.Model) []float64 {
	t.Helper()
	problem := quadrature.Problem{Graph: m.Graph, LogDensity: m.Graph.Add(m.LogPrior, m.LogLikelihood)}
	for _, q := range m.Quantities {
		problem.Quantities = append(problem.Quantities, q.Node)
	}
	found, err := quadrature.Expect(context.Background(), problem, quadrature.Options{})
	if err != nil || m.NoReference != "" {
		t.Fatal(err, m.NoReference)
	}
	var means []float64
	for _, mean := range found.Means {
		means = append(means, mean.Value)
	}
	return means
}

func TestSpikeAndSlabMatchesItsClosedForm(t *testing.T) {
	const y = 1.5
	spike, slab := distuv.UnitNormal.Prob(y), distuv.Normal{Sigma: math.Sqrt(5)}.Prob(y)
	given := distuv.Normal{Mu: 0.8 * y, Sigma: math.Sqrt(0.8)} // x, given the slab
	for _, side := range [][2]float64{{math.Inf(-1), math.Inf(1)}, {0, math.Inf(1)}, {math.Inf(-1), 1}, {-1, 2}} {
		m := compile(t, fmt.Sprintf("unknowns: {x: {range: %s}}\nlikelihood: 1.5 ~ normal(x, 1)\nprior:\n  x: mixture(0.3, point(0), normal(0, 2))\n"+
			"quantities:\n  zero: P[x = 0]\n  mean: E[x]", list(side[:])))
		inside := given.CDF(side[1]) - given.CDF(side[0])
		evidence := 0.3*spike + 0.7*slab*inside
		want := []float64{0.3 * spike / evidence, 0.7 * slab * (given.Mu*inside + 0.8*(given.Prob(side[0])-given.Prob(side[1]))) / evidence}
		if got := posteriorMeans(t, m); !floats.EqualApprox(got, want, 1e-7) {
			t.Errorf("on %v: got %v, want %v", side, got, want)
		}
	}
}

func TestMixedPriors(t *testing.T) {
	for _, c := range []struct {
		unknowns, prior, quantity string
		want                      float64
	}{
		{"x: {}", "point(3)", "E[x]", 3},
		{"x: {range: [3, 3]}", "point(3)", "E[x]", 3},
		{"x: {range: [0, 9]}", "mixture(0.25, point(1), mixture(0.5, point(2), point(6)))", "E[x]", 3.25},
		{"x: {}", "mixture(0.25, normal(-4, 1), laplace(4, 2))", "E[x]", 2},
		{"x: {range: [0, 60], integer: true}", "mixture(0.25, point(0), poisson(2))", "E[x]", 1.5},
		{"x: {size: 2, range: [0, 9]}", "mixture([0.5, 0.75], point([1, 2]), uniform(0, 8))", "E[sum(x)]", 5},
		// Renormalised for each w, the prior leaves w flat, and x is 0 with chance 2w/(1 + w).
		{"x: {range: [0, inf]}, w: {range: [0, 1]}", "mixture(w, point(0), normal(0, 1))", "E[w]", 0.5},
		{"x: {range: [0, inf]}, w: {range: [0, 1]}", "mixture(w, point(0), normal(0, 1))", "P[x = 0]", 2 - 2*math.Ln2},
	} {
		m := compile(t, fmt.Sprintf("unknowns: {%s}\nprior:\n  x: %s\nquantities:\n  q: %s", c.unknowns, c.prior, c.quantity))
		if got := posteriorMeans(t, m)[0]; !near(got, c.want, 1e-7) {
			t.Errorf("%s under %s on %s: got %v, want %v", c.quantity, c.prior, c.unknowns, got, c.want)
		}
	}
}

func TestAPointMassGoesWithItsUnknown(t *testing.T) {
	m := compile(t, "unknowns: {x: {}, z: {}}\nprior:\n  x: mixture(0.5, point(7), normal(0, 1))\n  z: normal(x, 2)")
	if got := fmt.Sprint(m.ScalarsAt([]float64{1, 2, 0}), m.ScalarsAt([]float64{1, 2, 1})); got != "[1 2] [7 2]" {
		t.Errorf("the scalars are %s", got)
	}
	s := m.Split([]string{"x"})
	if got := fmt.Sprint(s.Over, s.Kept); got != "[0 2] [1]" || m.Graph.Variables(s.LogPrior) != formula.VariableSet(0b101) {
		t.Errorf("the split is %s", got)
	}
	if got, want := at(m, s.KeptLogPrior, 1, 2, 1), (distuv.Normal{Mu: 7, Sigma: 2}).LogProb(2); !near(got, want, 1e-15) {
		t.Errorf("the kept prior is %v, want %v", got, want)
	}
}
