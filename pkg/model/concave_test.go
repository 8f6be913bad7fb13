package model_test

import (
	"fmt"
	"testing"
)

func TestLogConcaveByForm(t *testing.T) {
	const head = "unknowns:\n  a: {}\n  b: {}\nprior:\n  a: normal(0, 2)\n  b: %s\ndata: {x: [-1, 0.5, 2], y: [0, 1, 1]}\nlikelihood: "
	for _, c := range []struct {
		prior, likelihood string
		want              bool
	}{
		{"normal(0, 1)", "y ~ normal(a + b*x, 1)", true},
		{"laplace(0, 1)", "y ~ laplace(a + b*x, 1)", true},
		{"normal(a, 1)", "y ~ bernoulli(logistic(a + b*x))", true},
		{"normal(0, 1)", "y ~ poisson(exp(a + b*x))", true},
		{"normal(a^2, 1)", "y ~ normal(a + b*x, 1)", false},
		{"cauchy(0, 1)", "y ~ normal(a + b*x, 1)", false},
		{"normal(0, 1)", "y ~ cauchy(a + b*x, 1)", false},
		{"normal(0, 1)", "y ~ normal(a*b*x, 1)", false},
		{"normal(0, 1)", "y ~ normal(a*x, exp(b))", false},
		{"normal(0, 1)", "y ~ bernoulli(logistic(a + sin(b*x)))", false},
	} {
		if got := joint(t, fmt.Sprintf(head, c.prior)+c.likelihood).LogConcave(); got != c.want {
			t.Errorf("b ~ %s, %s: log-concave is %v", c.prior, c.likelihood, got)
		}
	}
}
