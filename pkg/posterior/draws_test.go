package posterior

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// Chance is allowed five standard errors, by the summary's own account.
const sigmas = 5

func TestDrawsOfKnownMarginals(t *testing.T) {
	s := solve(t, "nuts", `
unknowns: {r: {range: [0, inf]}, a: {}, b: {}}
data: {y: 3}
likelihood: y ~ poisson(r)
prior: {r: "gamma(2, 1)", a: "normal(0, 1)", b: "normal(a^2, 0.1)"}
quantities: {tail: "P[r > 3]", spread: "SD[2*r]", top: "quantile(r, 0.9)", both: "E[[a, b]]", never: "P[r > 100]"}`)
	rate := distuv.Gamma{Alpha: 5, Beta: 2}
	for i, want := range [][2]float64{{2.5, rate.StdDev()}, {0, 1}, {1, math.Sqrt(2.01)}} {
		s.near("mean", s.Mean[i], want[0], sigmas*s.MeanError[i])
		s.near("sd", s.SD[i], want[1], sigmas*s.SDError[i])
	}
	s.near("high", s.High[0], rate.Quantile(0.975), sigmas*s.QuantileError[0])
	s.near("MAP", s.MAP[0], 2, 1e-5)
	s.evidence(math.Log(4.0/32), 0.02)
	for i, want := range [][]float64{{rate.Survival(3)}, {2 * rate.StdDev()}, {rate.Quantile(0.9)}, {0, 1}, {0}} {
		for k, q := 0, s.Quantities[i]; k < len(want); k++ {
			s.near("a quantity", q.Value[k], want[k], sigmas*q.Error[k])
		}
	}
	if all := s.Sampling; all.BulkESS < 4000 || all.RHat > 1.01 || s.MeanError[1] > 0.02 {
		t.Errorf("it stopped at %+v", all)
	}
}

func TestRareEventsHaveTheirProbability(t *testing.T) {
	tail := distuv.UnitNormal.Survival
	s := solve(t, "nuts", `
unknowns: {r: {range: [0, inf]}, a: {}, n: {integer: true, range: [0, 15]}}
data: {y: 3}
likelihood: y ~ poisson(r)
prior: {r: "gamma(2, 1)", a: "normal(0, 1)", n: poisson(1)}
quantities: {far: "P[r > 12]", both: "P[abs(a) > 3 and n > 4]"}`)
	linear := solve(t, Exact, "unknowns: {u: {size: 8}}\nprior: {u: 'normal(0, 1)'}\nquantities: {far: 'P[max(u) > 5]'}")
	for i, q := range slices.Concat(s.Quantities, linear.Quantities) {
		want := []float64{distuv.Gamma{Alpha: 5, Beta: 2}.Survival(12), 2 * tail(3) * distuv.Poisson{Lambda: 1}.Survival(4), 8 * tail(5)}[i]
		s.near("a rare event", q.Value[0], want, 0.7*want)
	}
}

func TestRareEventsInHeavyTails(t *testing.T) {
	s := solve(t, "nuts", `
unknowns: {x: {size: 2}, load: {}}
prior: {x: "laplace(0, 1)", load: "student(5, 0, 1)"}
quantities: {both: "P[x[0] > 7 and x[1] > 8]", over: "P[load > 60]"}`)
	for i, want := range []float64{math.Exp(-15) / 4, distuv.StudentsT{Sigma: 1, Nu: 5}.Survival(60)} {
		s.near("a rare event", s.Quantities[i].Value[0], want, 0.7*want)
	}
}

// unequalModes has three modes that no chain would cross between, with masses 0.6, 0.3 and 0.1.
const unequalModes = `
unknowns: {u: {size: 3, range: [-20, 20]}}
define: {a: "sum((u - 8)^2)", b: "sum((u + 8)^2)/0.01", c: "sum((u - [8, -8, 0])^2)/0.25"}
likelihood: {log: "log(0.3*exp(-a/2) + 600/(1 + b/9)^6*1.0807325 + 0.8*exp(-c/2))"}
`

func TestChainsGiveEachModeItsMass(t *testing.T) {
	for _, method := range []string{"nuts", "metropolis"} {
		s := solve(t, method, unequalModes+"analyses: {posterior: {method: "+method+"}}")
		s.masses(0.02, 0.6, 0.3, 0.1)
		s.near("the first mode", s.Modes[0].At[2], -8, 1e-4)
		s.evidence(1.5*math.Log(2*math.Pi)-3*math.Log(40), 0.03)
	}
}

func TestLabelsSwitch(t *testing.T) {
	for method, draws := range map[string]string{"nuts": "8000", "smc": "2000, chains: 2"} {
		s := solve(t, method, `
unknowns: {m: {size: 3}}
data: {y: [-6.2, -5.8, -6.1, 0.3, -0.3, 0.1, 5.9, 6.3, 6.0]}
likelihood: y ~ mixture(1/3, normal(m[0], 0.5), mixture(0.5, normal(m[1], 0.5), normal(m[2], 0.5)))
prior: {m: "normal(0, 5)"}
analyses: {posterior: {method: `+method+`, draws: `+draws+`}}`)
		s.masses(0.06, slices.Repeat([]float64{1.0 / 6}, 6)...)
		if len(s.HPD.At(0)) != 3 {
			t.Errorf("%s: the HPD set is %v", method, s.HPD.At(0))
		}
	}
}

func TestDrawsOfHeavyTails(t *testing.T) {
	s := solveAnyhow(t, `
unknowns: {a: {}, b: {range: [0, inf]}, c: {}}
prior: {a: "cauchy(1, 2)", b: "lognormal(0, 1)", c: "student(5, 0, 1)"}
quantities: {mean: "E[a]"}
analyses: {posterior: {draws: 16000}}`)
	s.near("the Cauchy's mean", s.Mean[0], none, 0)
	s.near("its sd", s.SD[0], none, 0)
	s.near("its mean as a quantity", s.Quantities[0].Value[0], none, 0)
	s.near("its median", s.Median[0], 1, 0.3)
	s.near("the lognormal's mean", s.Mean[1], math.Exp(0.5), sigmas*s.MeanError[1])
	s.near("Student's sd", s.SD[2], math.Sqrt(5.0/3), sigmas*s.SDError[2])
}

func TestARidgeIsOneMode(t *testing.T) {
	for size, method := range map[string]string{"2": Quadrature, "3": "nuts"} {
		s := solve(t, method, "unknowns: {u: {size: "+size+"}}\ndata: {y: 1}\nlikelihood: y ~ normal(sum(u^2), 0.1)\nprior: {u: 'normal(0, 1)'}")
		s.masses(0, 1)
		s.near("mean", s.Mean[0], 0, sigmas*s.MeanError[0])
	}
}

func TestAFunnelHasNoMAP(t *testing.T) {
	s := solveAnyhow(t, `
unknowns: {u: {size: 5}, tau: {range: [0, inf]}}
data: {y: [0.1, -0.2, 0.3, 0, 0.1]}
likelihood: y ~ student(4, u, 3)
prior: {u: "normal(0, tau)", tau: exponential(1)}`)
	if s.MAP != nil || len(s.Warnings) > 0 {
		t.Errorf("the MAP is %v, and the warnings are %q", s.MAP, s.Warnings)
	}
}

func TestDoubtfulDrawsAreReported(t *testing.T) {
	const wide = "unknowns: {u: {size: 8}}\nprior: {u: 'student(5, 0, 1)'}\n"
	for _, c := range []struct{ text, want string }{
		{wide + "analyses: {posterior: {method: metropolis, draws: 200}}", "more draws"},
		{wide + "analyses: {posterior: {draws: 3}}", "too short"},
		{"unknowns: {u: {size: 2}}\nprior: {u: 'normal(0, 1)'}\nlikelihood: {log: '-(sum(u^2) - 9)^2*100'}\nanalyses: {posterior: {method: pcn, budget: 100}}", "budget"},
	} {
		if s := solveAnyhow(t, c.text); !strings.Contains(strings.Join(s.Warnings, "\n"), c.want) {
			t.Errorf("the warnings %q lack %q", s.Warnings, c.want)
		}
	}
}

// With flat priors the density of the standardised effects rises without end as tau grows.
// The means are from a grid over mu and tau, with the effects integrated out.
func TestFlatHyperpriorsAreOneMode(t *testing.T) {
	s := solve(t, "nuts", `
unknowns: {mu: {}, tau: {range: [0, inf]}, effect: {size: 8}}
data: {y: [28, 8, -3, 7, -1, 1, 18, 12], s: [15, 10, 16, 11, 9, 11, 10, 18]}
likelihood: y ~ normal(effect, s)
prior: {effect: "normal(mu, tau)"}`)
	s.masses(0, 1)
	s.near("mu", s.Mean[0], 7.932, sigmas*s.MeanError[0])
	s.near("tau", s.Mean[1], 6.575, sigmas*s.MeanError[1])
}

// Each element has two modes, whose odds are exp(2√2 m) to within the width of a mode.
func TestFaintModesAreFound(t *testing.T) {
	for seed := range 4 {
		s := solve(t, "nuts", `
unknowns: {x: {size: 3}}
data: {y: [2, 2, 2], m: [0.1, 0.35, 0.6]}
likelihood: y ~ normal(x^2, 0.2)
prior: {x: "normal(m, 1)"}
seed: `+strconv.Itoa(seed+1))
		s.masses(0.025, 0.350, 0.264, 0.131, 0.099, 0.065, 0.049, 0.024, 0.018)
	}
}

// The basins of the narrow modes are less than a thousandth of the box.
func TestNarrowModesAreFound(t *testing.T) {
	s := solve(t, "nuts", `
unknowns: {x: {size: 6, range: [-10, 10]}}
define: {a: "sum((x + 3)^2)", b: "sum((x - 3)^2)/0.2^2", c: "sum((x - [5, -5, 0, 1, 2, -4])^2)/0.1^2"}
likelihood: {log: "log(0.3*exp(-a/2) + 0.6*exp(-b/2)/0.2^6 + 0.1*exp(-c/2)/0.1^6)"}`)
	s.masses(0.02, 0.6, 0.3, 0.1)
	s.evidence(3*math.Log(2*math.Pi)-6*math.Log(20), 0.03)
}

// Each spike is a Gaussian of the given mass times the prior at its centre, and so is the broad mode.
func TestSpikesThatExhaustQuadratureAreWeighed(t *testing.T) {
	s := solveAnyhow(t, `
unknowns: {x: {}, y: {}}
define: {a: "x^2 + y^2", b: "(x + y - 23)^2 + (x - y - 5)^2", c: "(x + y + 8)^2 + (x - y - 10)^2"}
likelihood: {log: "log(exp(-a/2) + 2e8*exp(-b/2e-8) + 1e6*exp(-c/2e-6))"}
prior: {x: "normal(0, 10)", y: "normal(0, 10)"}`)
	masses := []float64{1 / 1.01, 0.5 * math.Exp(-(1+81)/200.0), math.Exp(-(196 + 81) / 200.0)}
	total := masses[0] + masses[1] + masses[2]
	s.masses(0.02, masses[0]/total, masses[1]/total, masses[2]/total)
	s.evidence(math.Log(total/100), 0.02)
	if s.Warnings != nil {
		t.Error(s.Warnings)
	}
}

func TestASpikeIsFoundAmongThreeEndlessUnknowns(t *testing.T) {
	s := solve(t, "nuts", `
unknowns: {x: {}, y: {}, z: {}}
likelihood: {log: "log(exp(-(x^2 + y^2 + z^2)/2) + 2e12*exp(-((x + y - 23)^2 + (x - y - 5)^2 + (z - x + 12)^2)/2e-8))"}
prior: {x: "normal(0, 10)", y: "normal(0, 10)", z: "normal(0, 10)"}`)
	broad, spike := math.Pow(1.01, -1.5), math.Exp(-(196+81+4)/200.0)
	s.masses(0.02, broad/(broad+spike), spike/(broad+spike))
}

// The mean of the least of three standard normals is -3/(2√π).
func TestGibbsShortensStepsThatDiverge(t *testing.T) {
	s := solve(t, "gibbs", `
unknowns: {a: {}, b: {}, c: {}}
prior: {a: "normal(0, 1)", b: "normal(0, 1)", c: "normal(0, 1)"}
constraints: {ordered: a <= b <= c}
analyses: {posterior: {method: gibbs}}`)
	s.near("mean", s.Mean[0], -1.5/math.SqrtPi, sigmas*s.MeanError[0])
}

func TestIntegersGetTheDrawsAskedFor(t *testing.T) {
	s := solve(t, "metropolis", `
unknowns: {n: {size: 3, integer: true}}
prior: {n: poisson(4)}
analyses: {posterior: {draws: 10000}}`)
	if s.Sampling.Draws != 10000 {
		t.Errorf("%d draws", s.Sampling.Draws)
	}
}

// Without data the precision keeps its prior, of mean 2, but the joint mode is at (3 + 100/2)/2.
func TestAnUntypicalMAPGetsANote(t *testing.T) {
	s := solve(t, "nuts", `
unknowns: {delta: {}, u: {size: 100}}
prior: {delta: "gamma(4, 2)", u: "normal(0, 1/sqrt(delta))"}
analyses: {posterior: {method: nuts, draws: 4000}}`)
	s.near("MAP", s.MAP[0], 26.5, 1e-3)
	if !strings.Contains(strings.Join(s.Notes, " "), "the MAP of delta lies far outside") {
		t.Errorf("the notes are %q", s.Notes)
	}
}
