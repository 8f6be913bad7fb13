package marginal_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/internal/must"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/robust"
)

var precision = trial{"h: {range: [0.5, 40]}", "normal(A(u), 0.3)", "gmrf(h)", 9, 8, span(0.5, 40, 40),
	func(at []float64) world { return usual(9, 0.3, bridge(at[0])) }, robust.Certified}

func TestEachKindOfHyperparameter(t *testing.T) {
	matern := func(sd, length float64) *mat.Dense {
		return matrix(cells, func(i, j float64) float64 {
			x := math.Sqrt(3) * math.Abs(i-j) / cells / length
			return sd * sd * (1 + x) * math.Exp(-x)
		})
	}
	shifted := func(w world, mean float64) world {
		w.mean = mean
		return w
	}
	for name, c := range map[string]trial{
		"precision": precision,
		"weighted noise, fewer data than cells": {"h: {range: [0.02, 1]}", "normal(A(u), h*w)", "gmrf(3)", 4, 0.2, span(0.02, 1, 60), func(at []float64) world {
			w := usual(4, 1, bridge(3))
			w.noise = diagonal(4, func(i float64) float64 { return at[0] * (i + 1) })
			return w
		}, robust.Certified},
		"mean": {"h: {range: [-2, 3]}", "normal(A(u), 0.3)", "h + gmrf(5)", 9, 0.1, span(-2, 3, 60),
			func(at []float64) world { return shifted(usual(9, 0.3, bridge(5)), at[0]) }, robust.Certified},
		"mean and sd": {"h: {range: [-1, 2]}, s: {range: [0.1, 2]}", "normal(A(u), 0.3)", "normal(h, s)", 5, 0.3, product(span(-1, 2, 14), span(0.1, 2, 14)), func(at []float64) world {
			return shifted(usual(5, 0.3, diagonal(cells, func(float64) float64 { return at[1] })), at[0])
		}, robust.Certified},
		"log precision and noise": {"h: {range: [0, 3]}, s: {range: [0.2, 0.6]}", "normal(A(u), s)", "gmrf(exp(h))", 9, 1, product(span(0, 3, 14), span(0.2, 0.6, 14)),
			func(at []float64) world { return usual(9, at[1], bridge(math.Exp(at[0]))) }, robust.Certified},
		"offset": {"h: {range: [-1, 1]}", "normal(A(u) + 2*h + 1, 0.3)", "gmrf(3)", 9, -0.4, span(-1, 1, 60), func(at []float64) world {
			w := usual(9, 0.3, bridge(3))
			w.y = slices.Clone(w.y)
			floats.AddConst(-2*at[0]-1, w.y)
			return w
		}, robust.Certified},
		"covariance": {"h: {range: [0.1, 4]}", "normal(A(u), 0.3)", "mvnormal(0.5, h*C)", 9, 1, span(0.1, 4, 60),
			func(at []float64) world { return shifted(usual(9, 0.3, decaying(cells, at[0])), 0.5) }, robust.Certified},
		"correlated noise": {"h: {range: [0.02, 1]}", "mvnormal(A(u), h*N)", "gmrf(3)", 9, 0.1, span(0.02, 1, 60),
			func(at []float64) world { return world{tall, data, decaying(9, at[0]), bridge(3), 0} }, robust.Converged},
		"noise down to 0": {"h: {range: [0, 1]}", "normal(A(u), h)", "gmrf(3)", 4, 0.3, span(1e-3, 1, 60),
			func(at []float64) world { return usual(4, at[0], bridge(3)) }, robust.Converged},
		"length and sd": {"h: {range: [0.1, 1]}, s: {range: [0.5, 2]}", "normal(A(u), 0.3)", "matern(s, h, 1.5)", 9, 0.4, product(span(0.1, 1, 14), span(0.5, 2, 14)),
			func(at []float64) world { return usual(9, 0.3, matern(at[1], at[0])) }, robust.Converged},
		"gain and a bent mean": {"h: {range: [0.5, 2]}, m: {range: [-1, 1]}", "normal(h*A(u), 0.3)", "m^2 + gmrf(3)", 9, 1.2, product(span(0.5, 2, 14), span(-1, 1, 13)), func(at []float64) world {
			var a mat.Dense
			a.Scale(at[0], tall)
			w := shifted(usual(9, 0.3, bridge(3)), at[1]*at[1])
			w.a = &a
			return w
		}, robust.Converged},
	} {
		t.Run(name, func(t *testing.T) {
			c.check(t, solve(t, c.text("E[u]"), 2, marginal.Variation{}), mean(func(b belief) float64 { return b.mean[2] }), c.status)
			c.check(t, solve(t, c.text("P[u[1] > 0.6]"), 0, marginal.Variation{}), mean(func(b belief) float64 { return b.of(0, -1).CDF(-0.6) }), c.status)
		})
	}
}

func TestPixelOfAnImage(t *testing.T) {
	const width = 3
	laplacian := matrix(cells, func(i, j float64) float64 {
		steps := math.Abs(math.Floor(i/width)-math.Floor(j/width)) + math.Abs(math.Mod(i, width)-math.Mod(j, width))
		return map[float64]float64{0: 4, 1: -1}[steps]
	})
	c := precision
	c.world = func(at []float64) world {
		var covariance mat.Dense
		must.Do(covariance.Inverse(laplacian))
		covariance.Scale(1/at[0], &covariance)
		return usual(9, 0.3, &covariance)
	}
	text := strings.Replace(c.text("E[u]"), "size: 6", "size: [2, 3]", 1)
	c.check(t, solve(t, text, 4, marginal.Variation{}), mean(func(b belief) float64 { return b.mean[4] }), c.status)
}

func quantile(level float64) func(mixture) float64 {
	return func(m mixture) float64 {
		low, high := -5.0, 5.0
		for range 45 {
			if cut := (low + high) / 2; m.expect(func(b belief) float64 { return b.of(1).CDF(cut) }) < level {
				low = cut
			} else {
				high = cut
			}
		}
		return low
	}
}

func variance(first, second func(belief) float64) func(mixture) float64 {
	return func(m mixture) float64 { return m.expect(second) - m.expect(first)*m.expect(first) }
}

func TestEachKindOfQuantity(t *testing.T) {
	moment := func(f func(float64) float64) func(belief) float64 {
		return func(b belief) float64 { return integral(b.of(1), -10, f) }
	}
	power := func(k float64) func(belief) float64 {
		return moment(func(x float64) float64 { return math.Pow(x, k) })
	}
	lognormal := func(k float64) func(belief) float64 {
		return moment(func(x float64) float64 { return math.Exp(k * x) })
	}
	both := func(b belief) float64 {
		first, slope := b.of(1), b.covariance.At(0, 1)/b.covariance.At(0, 0)
		return integral(first, (0.2-first.Mu)/first.Sigma, func(x float64) float64 { return b.of(-slope, 1).Survival(0.6 - slope*x) })
	}
	closed := map[string]func(mixture) float64{
		"evidence":                                    mixture.evidence,
		"E[log(h)]":                                   mean(func(b belief) float64 { return math.Log(b.at[0]) }),
		"E[mean(u[0:2]) + h]":                         mean(func(b belief) float64 { return b.of(0.5, 0.5).Mu + b.at[0] }),
		"E[h*u[0]*u[1]]":                              mean(func(b belief) float64 { return b.at[0] * (b.mean[0]*b.mean[1] + b.covariance.At(0, 1)) }),
		"E[sum(u^2)]":                                 mean(func(b belief) float64 { return floats.Dot(b.mean, b.mean) + mat.Trace(b.covariance) }),
		"E[mean(u[0:2] > 0.5)]":                       mean(func(b belief) float64 { return (b.of(1).Survival(0.5) + b.of(0, 1).Survival(0.5)) / 2 }),
		"E[dot(u, 2*u)]":                              mean(func(b belief) float64 { return 2 * (floats.Dot(b.mean, b.mean) + mat.Trace(b.covariance)) }),
		"E[u[0]^4]":                                   mean(power(4)),
		"E[2*exp(u[0]) - 1]":                          mean(func(b belief) float64 { return 2*lognormal(1)(b) - 1 }),
		"P[u[0] + 0.3 <= u[1]]":                       mean(func(b belief) float64 { return b.of(1, -1).CDF(-0.3) }),
		"P[0.1 < u[0] < 0.3]":                         mean(func(b belief) float64 { return b.of(1).CDF(0.3) - b.of(1).CDF(0.1) }),
		"P[abs(u[0] - 0.2) > 0.1]":                    mean(func(b belief) float64 { return b.of(1).CDF(0.1) + b.of(1).Survival(0.3) }),
		"P[not (u[0] < 0 or u[0] > .3)]":              mean(func(b belief) float64 { return b.of(1).CDF(0.3) - b.of(1).CDF(0) }),
		"P[u[0] > 0.1 and -3*u[0] > -0.9]":            mean(func(b belief) float64 { return b.of(1).CDF(0.3) - b.of(1).CDF(0.1) }),
		"P[mean(u[0:3]) > 0.4 and sum(u[0:3]) < 1.8]": mean(func(b belief) float64 { return b.of(1, 1, 1).CDF(1.8) - b.of(1, 1, 1).CDF(1.2) }),
		"P[u[0]*sqrt(h) > 0.5]":                       mean(func(b belief) float64 { return b.of(math.Sqrt(b.at[0])).Survival(0.5) }),
		"Var[u[0]]":                                   variance(func(b belief) float64 { return b.mean[0] }, func(b belief) float64 { return b.mean[0]*b.mean[0] + b.covariance.At(0, 0) }),
		"Var[exp(u[0])]":                              variance(lognormal(1), lognormal(2)),
		"SD[u[0]^2]":                                  func(m mixture) float64 { return math.Sqrt(variance(power(2), power(4))(m)) },
		"quantile(u[0], 0.95)":                        quantile(0.95),
		"quantile(exp(u[0]), 0.9)":                    func(m mixture) float64 { return math.Exp(quantile(0.9)(m)) },
		"quantile(u[0], 0.3)":                         quantile(0.3),
	}
	numeric := map[string]func(mixture) float64{
		"E[sin(3*u[0])]":               mean(moment(func(x float64) float64 { return math.Sin(3 * x) })),
		"P[u[0] > 0.2 and u[1] > 0.6]": mean(both),
		"P[u[0] > 0.2 or u[1] > 0.6]":  mean(func(b belief) float64 { return b.of(1).Survival(0.2) + b.of(0, 1).Survival(0.6) - both(b) }),
		"quantile(u[0]^3, 0.9)":        func(m mixture) float64 { return math.Pow(quantile(0.9)(m), 3) },
	}
	c := precision
	c.grid = span(0.5, 40, 14)
	for status, quantities := range map[robust.Status]map[string]func(mixture) float64{robust.Certified: closed, robust.Converged: numeric} {
		for text, quantity := range quantities {
			t.Run(text, func(t *testing.T) { c.check(t, solve(t, c.text(text), 0, marginal.Variation{}), quantity, status) })
		}
	}
}

// observing returns the trial with more data, which see the first cells with their own noise.
func observing(c trial, sd float64, outcome ...float64) trial {
	before := c.world
	c.world = func(at []float64) world {
		w, rows := before(at), c.rows+len(outcome)
		a, noise := mat.NewDense(rows, cells, nil), diagonal(rows, func(float64) float64 { return sd })
		a.Copy(w.a)
		noise.Copy(w.noise)
		for i := range outcome {
			a.Set(c.rows+i, i, 1)
		}
		return world{a, slices.Concat(w.y, outcome), noise, w.prior, w.mean}
	}
	return c
}

func withCandidate(text, candidate string) string {
	return text + `analyses: {next_experiment: {candidates: {c: "` + candidate + `"}}}`
}

func TestOneMoreNumberIsOneMoreRow(t *testing.T) {
	c, text := observing(precision, 0.1, 0.5), withCandidate(precision.text("P[u[1] > 0.6]"), "normal(u[0], 0.1)")
	r := solve(t, text, 0, marginal.Variation{Change: insight.Change{Kind: insight.Learned, Value: 0.5}})
	c.check(t, r, mean(func(b belief) float64 { return b.of(0, 1).Survival(0.6) }), robust.Certified)

	s := divide(t, text)
	predicted, _, err := s.Predict(t.Context(), 0, must.Get(s.Reduce(t.Context())))
	for side, level := range []float64{0.025, 0.975} {
		got := flatPosterior(precision).expect(func(b belief) float64 {
			return distuv.Normal{Mu: b.mean[0], Sigma: math.Hypot(b.of(1).Sigma, 0.1)}.CDF(predicted.Ends[side].Value)
		})
		if err != nil || !(math.Abs(got-level) < 1e-5) {
			t.Errorf("the predictive has %v below %v, want %v (%v)", got, predicted.Ends[side].Value, level, err)
		}
	}
}

// flatPosterior is that of a flat prior on the hyperparameter, by the midpoint rule.
func flatPosterior(c trial) (m mixture) {
	const points = 2000
	low, high := c.grid[0][0], c.grid[len(c.grid)-1][0]
	for i := range points {
		at := []float64{low + (high-low)*(float64(i)+0.5)/points}
		m.weights, m.beliefs = append(m.weights, 1.0/points), append(m.beliefs, c.world(at).solve(at))
	}
	return m
}

func TestReferenceIsTheMeanUnderTheStudysPrior(t *testing.T) {
	flat := flatPosterior(precision)
	for text, quantity := range map[string]func(mixture) float64{"E[u]": mean(func(b belief) float64 { return b.mean[0] }), "quantile(u, 0.9)": quantile(0.9), "evidence": mixture.evidence} {
		s := divide(t, precision.text(text))
		got, _, err := must.Get(s.Band(0, must.Get(s.Reduce(t.Context())), marginal.Variation{})).Reference(t.Context(), 0)
		if want := quantity(flat); err != nil || !(math.Abs(got.Value-want) < 1e-5*want) {
			t.Errorf("%s = %+v (%v), want %v", text, got, err, want)
		}
	}
}

func TestVectorOutcomesAreDrawnFromThePredictive(t *testing.T) {
	const draws = 300
	s := divide(t, withCandidate(precision.text("E[u[3]]"), "normal(u[0:2], 0.1)"))
	before := must.Get(s.Reduce(t.Context()))
	after := must.Get(must.Get(s.After(0, draws, before)).Run(t.Context()))
	flat, outcomes := flatPosterior(precision), after.Outcomes()
	for cell := range 2 {
		centre := flat.expect(func(b belief) float64 { return b.mean[cell] })
		spread := 0.01 + flat.expect(func(b belief) float64 {
			return (b.mean[cell]-centre)*(b.mean[cell]-centre) + b.covariance.At(cell, cell)
		})
		var sum, squares float64
		for _, outcome := range outcomes {
			z := (outcome[cell] - centre) / math.Sqrt(spread)
			sum, squares = sum+z, squares+z*z
		}
		if math.Abs(sum) > 4*math.Sqrt(draws) || math.Abs(squares-draws) > 4*math.Sqrt(2*draws) {
			t.Errorf("cell %d: the standard scores have mean %v and mean square %v", cell, sum/draws, squares/draws)
		}
	}
	band := must.Get(s.Band(0, before, marginal.Variation{Change: insight.Change{Kind: insight.Learned, Value: 5}, After: after}))
	observing(precision, 0.1, outcomes[5]...).check(t, must.Get(bounds.Solve(band.Question(0), band.Options)), mean(func(b belief) float64 { return b.mean[3] }), robust.Certified)
}

// A fixed factorisation has enclosures too wide for the search's own test of lost digits.
func TestAMeanAloneIsCertified(t *testing.T) {
	text := strings.Replace(blurred(128, "P[u[0] > 0.2]"), "u: gmrf(delta)", "u: delta/10000 + gmrf(100)", 1)
	if r := solve(t, text, 0, marginal.Variation{}); r.Lower.Status != robust.Certified || r.Upper.Status != robust.Certified || !(r.Lower.Value < r.Upper.Value) {
		t.Errorf("the range is %+v", r.Range)
	}
}

func TestReductionResumesToTheSameBits(t *testing.T) {
	c := precision
	c.prior = "matern(1, h/20, 1.5)"
	s := divide(t, c.text("E[u]"))
	var saved []byte
	for done := false; !done; {
		r := s.NewReducer()
		if saved != nil {
			if err := r.UnmarshalBinary(saved); err != nil {
				t.Fatal(err)
			}
		}
		done, saved = must.Get(r.Step(t.Context())), must.Get(r.MarshalBinary())
	}
	if !slices.Equal(saved, must.Get(must.Get(s.Reduce(t.Context())).MarshalBinary())) {
		t.Error("a reduction that is saved at each step differs")
	}
}

func TestRefusals(t *testing.T) {
	base := precision.text("E[u[0]]")
	for _, c := range []struct{ old, new, want string }{
		{"normal(A(u), 0.3)", "normal(A(exp(u)), 0.3)", "s.yaml:5: bounds cannot integrate out u: the likelihood has a mean that is not linear"},
		{"normal(A(u), 0.3)", "laplace(A(u), 0.3)", "the likelihood is not Gaussian"},
		{"normal(A(u), 0.3)", "normal(A(u))", "the sd of y is not given"},
		{"normal(A(u), 0.3)", "normal(A(u), exp(u[0]))", "has a spread that depends on"},
		{"gmrf(h)", "gmrf(h - 1)", "s.yaml:6: gmrf(h - 1) is undefined at h = 0."},
		{"gmrf(h)", "matern(1, h - 0.5, 1.5)", "s.yaml:6: at h = 0.5, "},
		{"gmrf(h)", "mixture(0.5, normal(0, h), normal(0, 1))", "the prior of u is not Gaussian"},
		{"E[u[0]]", "P[max(u) > 1]", "s.yaml:8: q is not a formula of a few linear summaries of u"},
		{"E[u[0]]", "E[log(u[0])]", "s.yaml:8: E[log(u[0])] is undefined"},
		{`"E[h] = 8"}`, `"E[u[0]^2] = 8"}` + "\nanalyses: {bounds: {over: [h]}}", "the constraint centre involves u"},
		{`"E[u[0]]"}`, withCandidate(`"E[u[0]]"}`+"\n", "E[u[1]^2]"), "the candidate c is information on the prior of u"},
		{`"E[u[0]]"}`, withCandidate(`"E[u[0]]"}`+"\n", "poisson(exp(u[1]))"), "the candidate c is not Gaussian"},
	} {
		if _, err := tryDivide(strings.Replace(base, c.old, c.new, 1)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.want)
		}
	}
	for want, c := range map[string][2]string{
		"u has a range":                   {"size: 40", "size: 40, range: [0, inf]"},
		"the constraint scale involves u": {"E[log10(delta)] = 2", "E[u[0]] = 0"},
		"and u has 40 elements":           {"quantities:", "analyses: {bounds: {over: [u]}}\nquantities:"},
	} {
		if _, err := tryDivide(strings.Replace(blurred(40, "E[u]"), c[0], c[1], 1)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %s: got %v, want %q", c[1], err, want)
		}
	}
}

// As the prior widens, the posterior of u from y ~ normal(2u, 0.1) tends to normal(y/2, 0.05).
func TestAVastPriorLeavesThePosteriorToTheData(t *testing.T) {
	for prior, within := range map[string]string{"gmrf(h)": "[0, 1e-6]", "normal(0, h)": "[1e3, inf]"} {
		for quantity, want := range map[string]float64{"SD[u[0]]": 0.05, "quantile(u[0], 0.8413447460685429)": 0.55} {
			got := solve(t, fmt.Sprintf(`
unknowns: {u: {size: 2}, h: {range: %s}}
data: {y: [1, 1]}
likelihood: y ~ normal(2*u, 0.1)
prior: {u: "%s"}
quantities: {q: "%s"}`, within, prior, quantity), 0, marginal.Variation{}).Upper.Value
			if !(math.Abs(got-want) < 1e-5) {
				t.Errorf("under %s, %s reaches %g, want %g", prior, quantity, got, want)
			}
		}
	}
}

// The mean of u[0] is 3l/(l + d), and all else is symmetric in l and d. A point mass with a large l and a
// d of 1/9 explains the data far better than the vague priors do.
func TestAContaminationIsSearchedThoughItsRangesReachZero(t *testing.T) {
	got := solve(t, `
unknowns: {u: {size: 2}, l: {range: [0, 1e5]}, d: {range: [0, 1e5]}}
data: {y: [3, 3]}
likelihood: y ~ normal(u, 1/sqrt(l))
prior: {u: "normal(0, 1/sqrt(d))", d: "gamma(1, 1e-4)", l: "gamma(1, 1e-4)"}
constraints: {doubt: contamination(0.1)}
quantities: {q: "E[u[0]]"}
analyses: {bounds: {tolerance: 1e-3}}`, 0, marginal.Variation{})
	if low, high := got.Lower.Value, got.Upper.Value; !(high > 2.9 && math.Abs(low+high-3) < 1e-2) {
		t.Errorf("the range is %g to %g", low, high)
	}
}

// The length is interpolated, and the ratio of the two variances spans four orders of magnitude.
func TestThreeHyperparametersLeaveMostOfTheBudget(t *testing.T) {
	text := strings.NewReplacer("[1, 10000]}", "[0.02, 0.2]}, sd: {range: [0.3, 3]}, length: {range: [0.05, 0.5]}", "gmrf(delta)", `"matern(sd, length, 1.5)"`,
		"G(u), 0.05", "G(u), delta", `"E[log10(delta)] = 2", spread: "E[(log10(delta) - 2)^2] <= 0.04"`, `plausible(0.1)`).Replace(blurred(40, "E[u[12]]"))
	if got := solve(t, text, 0, marginal.Variation{}); got.Evaluations > 500_000 || got.Lower.Status != robust.Converged || got.Upper.Status != robust.Converged {
		t.Errorf("it is %s and %s after %d evaluations", got.Lower.Status, got.Upper.Status, got.Evaluations)
	}
}

// Every prior on part of a range is one on the whole of it.
func TestAnEndlessRangeReachesAsFarAsAPartOfIt(t *testing.T) {
	upper := func(within string) float64 {
		text := strings.NewReplacer("[1, 10000]", within, "gmrf(delta)", "gmrf(20)", "G(u), 0.05", "G(u), delta",
			"0.06, 0.24, 0.4, 0.24, 0.06", "0.05, 0.1, 0.3, 0.3, 0.15, 0.07, 0.03",
			`"E[log10(delta)] = 2", spread: "E[(log10(delta) - 2)^2] <= 0.04"`, `"E[delta^2] = 0.01"`).Replace(blurred(40, "E[u[9]]"))
		return solve(t, text, 0, marginal.Variation{}).Upper.Value
	}
	if whole, part := upper("[0, inf]"), upper("[1e-4, 1e3]"); !(whole >= part*(1-1e-6)) {
		t.Errorf("the whole range reaches %g, and a part of it %g", whole, part)
	}
}

// Sines diagonalise the denoising of a gmrf, so each witness can be checked at any size.
func TestAnElementOfALongFieldIsCertified(t *testing.T) {
	const n, sd = 4000, 0.05
	text := strings.Replace(blurred(n, "E[u[1500]]"), "G(u)", "u", 1)
	y, sines := boxData(n), fft.NewSine(1, n)
	element := make([]float64, n)
	element[1500] = 1
	sines.Forward(y)
	sines.Forward(element)
	r := solve(t, text, 0, marginal.Variation{})
	for _, b := range []robust.Bound{r.Lower, r.Upper} {
		var evidence, sum float64
		for _, atom := range b.Witness {
			var log, mean float64
			for k := range n {
				prior := 1 / (atom.At[0] * math.Pow(2*math.Sin(math.Pi*float64(k+1)/(2*n+2)), 2))
				log += distuv.Normal{Sigma: math.Sqrt(prior + sd*sd)}.LogProb(y[k])
				mean += element[k] * y[k] * prior / (prior + sd*sd)
			}
			weight := atom.Weight * math.Exp(log-b.LogEvidence)
			evidence, sum = evidence+weight, sum+weight*mean
		}
		if b.Status != robust.Certified || !(math.Abs(evidence-1) < 1e-8) || !(math.Abs(sum-b.Value) < 1e-8) {
			t.Errorf("%v is %s, but its witness gives %v, with %v times the evidence", b.Value, b.Status, sum, evidence)
		}
	}
}
