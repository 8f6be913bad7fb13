package sample

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// For every kind of link, after it has learned: the gradient and the Jacobian agree with
// differences, the density with the model's, and ToZ undoes ToX.
func TestLinks(t *testing.T) {
	for _, c := range []struct{ limits, prior, constraint string }{
		{"", "normal(m, s)", ""}, {"", "student(3, m*y, s)", ""}, {"", "lognormal(m, s)", ""},
		{"range: [0, inf]", "normal(m, s)", ""}, {"range: [-inf, 2]", "laplace(m, s)", ""}, {"range: [-1, 3]", "cauchy(m, s)", ""},
		{"", "gamma(s + 1, exp(m))", ""}, {"", "exponential(s)", ""}, {"", "weibull(s + 1, exp(m))", ""}, {"", "beta(s + 1, exp(m))", ""},
		{"", "uniform(m - s, m + s)", ""}, {"", "mixture(0.5, normal(m, 1), normal(0, s))", ""},
		{"", "m + gmrf(s)", ""}, {"range: [0, inf]", "gmrf(2)", ""}, {"", "m*y + matern(s, 0.3, 1.5)", ""}, {"", "m + matern(1, s, 1.5)", ""},
		{"", "mvnormal(m, s*Q)", ""}, {"", "lmrf(s)", ""}, {"", "besov(1, s)", ""},
		{"range: [-3, 3]", "normal(0, s)", "constraints: {c: 'u[1:] >= u[:3] + m/9'}"}, {"", "normal(0, s)", "constraints: {c: sum(u) + s <= 1}"},
	} {
		t.Run(c.limits+" "+c.prior, func(t *testing.T) {
			text := `
unknowns: {u: {size: 4, ` + c.limits + `}, m: {}, s: {range: [0, inf]}}
data: {y: [0.2, 0.5, 0.4, 0.9], Q: [[2, 1, 0, 0], [1, 2, 1, 0], [0, 1, 2, 1], [0, 0, 1, 2]]}
likelihood: y ~ normal(u, 0.3)
prior: {u: "` + c.prior + `", m: "normal(0, 1)", s: "gamma(3, 3)"}
` + c.constraint
			j := must.Get(must.Get(model.Parse(must.Get(study.Parse([]byte(text), "study.yaml", study.Changes{})))).Joint(nil))
			chain := must.Get(New(j, NUTS)).Chain(Options{Brief: true})
			for chain.state.Round < len(chain.rounds)-1 || chain.state.Z == nil {
				must.Get(chain.Step(context.Background()))
			}
			checkSpace(t, chain.space, chain.state.Z)
		})
	}
}

func checkSpace(t *testing.T, s *Space, z []float64) {
	const step = 1e-6
	n := len(z)
	grad, x, back := make([]float64, n), make([]float64, n), make([]float64, n)
	logDensity := s.LogDensity(z, grad)
	jacobian, above, below := mat.NewDense(n, n, nil), make([]float64, n), make([]float64, n)
	for i := range z {
		up, down := slices.Clone(z), slices.Clone(z)
		up[i], down[i] = z[i]+step, z[i]-step
		if want := (s.LogDensity(up, nil) - s.LogDensity(down, nil)) / (2 * step); !(math.Abs(grad[i]-want) < 1e-5*(1+math.Abs(want))) {
			t.Errorf("gradient %d is %g, want %g", i, grad[i], want)
		}
		s.ToX(above, up)
		s.ToX(below, down)
		floats.ScaleTo(jacobian.RawRowView(i), 1/(2*step), floats.SubTo(above, above, below))
	}
	s.ToX(x, z)
	logJacobian, _ := mat.LogDet(jacobian)
	if want := s.joint.Evaluator().LogPosterior(x, nil) + logJacobian; !(math.Abs(logDensity-want) < 1e-6) {
		t.Errorf("log-density %g, want %g", logDensity, want)
	}
	if s.ToZ(back, x); !floats.EqualApprox(back, z, 1e-8) {
		t.Errorf("%v came back as %v", z, back)
	}
}

// Laplace terms are normal with exponential variances, so a draw given the term keeps the variance's mean of 2.
func TestMixingVariance(t *testing.T) {
	const n = 200_000
	rng, mean := rand.New(rand.NewPCG(1, 2)), 0.0
	for range n {
		mean += mixingVariance(rng.ExpFloat64(), rng) / n
	}
	if !(math.Abs(mean-2) < 4*2/math.Sqrt(n)) {
		t.Errorf("mean %g, want 2", mean)
	}
}
