package posterior

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

const fine = 1e-6

var none = math.NaN()

func TestQuadratureOfAConjugatePair(t *testing.T) {
	s := solve(t, Quadrature, `
unknowns: {r: {range: [0, inf]}}
data: {y: 3}
likelihood: y ~ poisson(r)
prior: {r: "gamma(2, 1)"}
quantities: {tail: "P[r > 3]", spread: "Var[2*r]", top: "quantile(r^2, 0.9)", z: evidence}`)
	want := distuv.Gamma{Alpha: 5, Beta: 2}
	s.near("mean", s.Mean[0], 2.5, fine)
	s.near("sd", s.SD[0], want.StdDev(), fine)
	s.near("median", s.Median[0], want.Quantile(0.5), fine)
	s.near("low", s.Low[0], want.Quantile(0.025), fine)
	s.near("high", s.High[0], want.Quantile(0.975), fine)
	s.near("MAP", s.MAP[0], 2, fine)
	s.near("mass within the MAD", want.CDF(s.Median[0]+s.MAD[0])-want.CDF(s.Median[0]-s.MAD[0]), 0.5, fine)
	ends := s.HPD.At(0)[0]
	s.near("mass of the HPD set", want.CDF(ends[1])-want.CDF(ends[0]), 0.95, fine)
	s.near("density at its end", want.Prob(ends[0]), want.Prob(ends[1]), fine)
	s.evidence(math.Log(4.0/32), fine) // negative binomial
	for i, value := range []float64{want.Survival(3), 5, math.Pow(want.Quantile(0.9), 2), 4.0 / 32} {
		s.near("a quantity", s.Quantities[i].Value[0], value, 10*fine)
	}
}

func TestQuadratureOfHeavyTails(t *testing.T) {
	s := solve(t, Quadrature, `
unknowns: {a: {}, b: {}}
prior: {a: "cauchy(1, 2)", b: "student(2, 3, 1)"}
quantities: {mean: "E[a]"}`)
	for i, want := range [][3]float64{{none, none, 1}, {3, none, 3}} {
		s.near("mean", s.Mean[i], want[0], fine)
		s.near("sd", s.SD[i], want[1], fine)
		s.near("median", s.Median[i], want[2], fine)
	}
	s.near("MAD", s.MAD[0], 2, fine)
	s.near("high", s.High[0], 1+2*math.Tan(0.475*math.Pi), 100*fine)
	s.near("the quantity", s.Quantities[0].Value[0], none, 0)
}

func TestQuadratureAtBoundaries(t *testing.T) {
	s := solve(t, Quadrature, "unknowns: {a: {range: [0, inf]}, b: {range: [2, 4]}}\nprior: {a: exponential(1)}")
	s.set(0, fine, [2]float64{0, -math.Log(0.05)})
	s.set(1, 1e-4, [2]float64{2.05, 3.95})
	s.near("MAP", s.MAP[0], 0, fine)
	s.masses(0, 1)

	s = solve(t, Quadrature, "unknowns: {u: {size: 2, range: [0, 1]}}\nconstraints: {order: 'u[0] < u[1]'}\nquantities: {q: 'E[u^2]'}\nanalyses: [posterior]")
	s.near("mean", s.Mean[0], 1.0/3, fine)
	s.near("median", s.Median[1], math.Sqrt(0.5), fine)
	s.near("a vector quantity", s.Quantities[0].Value[1], 0.5, fine)
	s.evidence(0, fine)

	s = solve(t, Quadrature, "unknowns: {p: {range: [0, 1]}}\nprior: {p: 'beta(0.5, 0.5)'}")
	edge := math.Pow(math.Sin(0.475*math.Pi/2), 2)
	s.set(0, 1e-5, [2]float64{0, edge}, [2]float64{1 - edge, 1})
	s.masses(1e-4, 0.5, 0.5)
}

// Of a Poisson count that is thinned, the part unseen is Poisson too.
func TestQuadratureOfCounts(t *testing.T) {
	for _, rate := range []float64{5, 1e6} {
		s := solve(t, Quadrature, fmt.Sprintf(`
unknowns: {n: {integer: true, range: [0, inf]}}
data: {y: %v}
likelihood: y ~ binomial(n, 0.5)
prior: {n: poisson(%v)}`, rate, 2*rate+1))
		unseen := distuv.Poisson{Lambda: rate + 0.5}
		s.near("mean", s.Mean[0], rate+unseen.Lambda, rate*fine)
		s.near("sd", s.SD[0], unseen.StdDev(), rate*fine)
		s.near("MAP", s.MAP[0], 2*rate, 0)
		if high := s.High[0] - rate; unseen.CDF(high) < 0.975 || unseen.CDF(high-1) >= 0.975 {
			t.Errorf("the interval ends at %v", s.High[0])
		}
		if rate == 5 {
			s.set(0, 0, [2]float64{6, 15})
		}
	}
}

func TestQuadratureOfASpike(t *testing.T) {
	s := solve(t, Quadrature, `
unknowns: {x: {}}
data: {y: 6}
likelihood: y ~ normal(x, 2)
prior: {x: "mixture(0.9, point(0), normal(8, 1))"}
quantities: {zero: "P[x = 0]"}`)
	spike, slab := 0.9*distuv.Normal{Sigma: 2}.Prob(6), 0.1*distuv.Normal{Mu: 8, Sigma: math.Sqrt(5)}.Prob(6)
	zero, rest := spike/(spike+slab), distuv.Normal{Mu: 7.6, Sigma: math.Sqrt(0.8)}
	s.near("mean", s.Mean[0], (1-zero)*rest.Mu, fine)
	s.near("low", s.Low[0], 0, 0)
	s.near("the spike", s.Quantities[0].Value[0], zero, fine)
	tail := 0.05 / (1 - zero) / 2
	s.set(0, 1e-5, [2]float64{0, 0}, [2]float64{rest.Quantile(tail), rest.Quantile(1 - tail)})
	s.evidence(math.Log(spike+slab), fine)
}

func TestQuadratureFindsASharpMode(t *testing.T) {
	s := solve(t, Quadrature, `
unknowns: {a: {}, b: {}}
likelihood: {log: "log(3*exp(-(a^2 + b^2)/2) + 1e8*exp(-((a - 3.3)^2 + (b + 2.1)^2)/2e-8))"}
analyses: [posterior]`)
	s.masses(1e-4, 0.75, 0.25)
	s.near("mean", s.Mean[0], 3.3/4, fine)
	s.near("MAP", s.MAP[1], -2.1, fine)
}

// The grid's peaks along a thin ridge are all one mode.
func TestQuadratureOfABanana(t *testing.T) {
	s := solve(t, Quadrature, "unknowns: {a: {}, b: {}}\nprior: {a: 'normal(0, 1)', b: 'normal(a^2, 0.01)'}")
	s.masses(0, 1)
	s.near("mean", s.Mean[1], 1, fine)
	s.near("sd", s.SD[1], math.Sqrt(2.0001), fine)
}

// Poisson rows in two groups, with flat priors on the logs of their rates: each rate is gamma(count, rows).
func TestQuadratureOfManyRows(t *testing.T) {
	const rows = 3000
	s := solve(t, Quadrature, fmt.Sprintf(`
unknowns: {a: {}, b: {}}
data: {t: %s, y: %s}
likelihood: y ~ poisson(exp(a + b*t))
quantities: {rate: "E[exp(a)]"}
analyses: [posterior]`, list(rows, func(i int) float64 { return float64(i % 2) }), list(rows, func(i int) float64 { return float64(i % 4) })))
	first := distuv.Gamma{Alpha: rows / 2, Beta: rows / 2}
	s.near("mean", s.Mean[1], mathext.Digamma(rows)-mathext.Digamma(rows/2), fine)
	s.near("sd", s.SD[1], math.Sqrt(mathext.Zeta(2, rows)+mathext.Zeta(2, rows/2)), fine)
	s.near("low", s.Low[0], math.Log(first.Quantile(0.025)), fine)
	s.near("MAP", s.MAP[1], math.Log(2), fine)
	s.near("the quantity", s.Quantities[0].Value[0], 1, max(fine, 4*s.Quantities[0].Error[0]))
}

// Logistic rows in two groups, with priors that are all but flat: each group's chance is beta(successes, failures).
func TestQuadratureOfManyRowsThatAreNotLogConcave(t *testing.T) {
	const rows = 4000
	s := solve(t, Quadrature, fmt.Sprintf(`
unknowns: {a: {}, b: {}}
data: {t: %s, y: %s}
likelihood: y ~ bernoulli(logistic(a + b*t))
prior: {a: "student(30, 0, 1e4)", b: "student(30, 0, 1e4)"}`, list(rows, func(i int) float64 { return float64(i%2) + 1e-13*float64(i) }), list(rows, func(i int) float64 { return float64(min(i%8/2, 1)) })))
	s.near("mean", s.Mean[0], mathext.Digamma(rows*3/8)-mathext.Digamma(rows/8), fine)
	s.near("sd", s.SD[1], math.Sqrt(2*mathext.Zeta(2, rows*3/8)+2*mathext.Zeta(2, rows/8)), fine)
}

// The rows cannot tell a from -a, so only the prior weighs the two modes.
func TestQuadratureOfManyRowsFindsASecondMode(t *testing.T) {
	s := solve(t, Quadrature, fmt.Sprintf(`
unknowns: {a: {}}
data: {y: %s}
likelihood: y ~ student(4, a^2, 0.1)
prior: {a: "normal(1, 2)"}`, list(200, func(i int) float64 { return 4 + 0.1*(float64(i%21)-10)/10 })))
	s.masses(1e-3, 1/(1+1/math.E), 1/(1+math.E))
}
