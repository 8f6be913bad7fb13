package model_test

import (
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

const vectors = "unknowns: {s: {range: [1, 2]}, u: {size: 3, range: [-9, 9]}}\ndata: {g: [2, 0, 2, 1], y: [1, 2, 3, 4], m: [1, 0, -1]}\n"

func TestVectorsInFormulas(t *testing.T) {
	for text, want := range map[string]float64{
		"u[2]": 7, "sum(u[1:])": 12, "mean(u)*s": 10, "dot(u, m)": -4, "sum(u[g]*y)": 54, "max(u - u[0])": 4, "len(u)": 3,
	} {
		m := compile(t, vectors+"quantities:\n  q: E["+text+"]")
		if got := at(m, m.Quantities[0].Node, 2, 3, 5, 7); got != want || m.Graph.Domain()[3].Name != "u[2]" {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	wantRefusal(t, vectors+"quantities:\n  q: E[u]", 4, "as in u[0]")
	wantRefusal(t, vectors+"quantities:\n  q: E[u[3]]", 4, "from 0 to 2")
	wantRefusal(t, vectors+"prior:\n  u: normal(y, 1)", 4, "u has 3 rows but y has 4")
}

func TestVectorsRowByRow(t *testing.T) {
	m := compile(t, vectors+"likelihood: y ~ normal(u[g], s)\nprior:\n  u: laplace(m, 2)")
	var likelihood, prior float64
	for _, residual := range []float64{1 - 7, 2 - 3, 3 - 7, 4 - 5} {
		likelihood += distuv.Normal{Sigma: 2}.LogProb(residual)
	}
	for _, offset := range []float64{3 - 1, 5, 7 + 1} {
		prior += distuv.Laplace{Scale: 2}.LogProb(offset)
	}
	if a, b := at(m, m.LogLikelihood, 2, 3, 5, 7), at(m, m.LogPrior, 2, 3, 5, 7); !near(a, likelihood, 1e-14) || !near(b, prior, 1e-14) {
		t.Errorf("got %v and %v, want %v and %v", a, b, likelihood, prior)
	}
}
