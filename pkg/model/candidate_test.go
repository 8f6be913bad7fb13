package model_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/model"
)

func TestKindsOfQuantity(t *testing.T) {
	for text, want := range map[string]model.Quantity{
		"P[z > 1]": {Kind: model.Mean}, "Var[z - 2]": {Kind: model.Variance}, "SD[z/3]": {Kind: model.Deviation},
		"quantile(z/k, 1 - 1/4)": {Kind: model.Quantile, Level: 0.75}, "evidence": {Kind: model.Evidence},
	} {
		m := compile(t, preamble+text)
		if q := m.Quantities[0]; q.Kind != want.Kind || q.Level != want.Level || at(m, q.Node, 0, 3) != 1 {
			t.Errorf("%s: got %+v", text, q)
		}
	}
}

// candidates ends with a candidate's name, on line 9.
const candidates = preamble + "E[x]\nanalyses:\n  next_experiment:\n    candidates:\n      c: "

func TestCandidates(t *testing.T) {
	m := compile(t, candidates+"E[x^3]\n      d: laplace(early, 0.5)\n      e: poisson(z)")
	if c := m.Candidates[0]; c.Kind != model.Mean || c.Observation != nil || at(m, c.Node, 2, 0) != 8 {
		t.Errorf("the statistic is %+v", c)
	}
	reading, peer := m.Candidates[1].Observation, distuv.Laplace{Mu: 3, Scale: 0.5}
	for _, y := range []float64{2, 4.5} {
		survival, ok := reading.LogSurvival(y)
		if !ok || !near(at(m, survival, 1, 0), math.Log(peer.Survival(y)), 1e-14) || !near(at(m, reading.LogDensity(y), 1, 0), peer.LogProb(y), 1e-14) {
			t.Errorf("the outcome %v has the wrong density or survival", y)
		}
	}
	count := m.Candidates[2].Observation
	if got := at(m, count.LogDensity(4), 0, 3); !count.Whole || !near(got, distuv.Poisson{Lambda: 3}.LogProb(4), 1e-14) || !math.IsInf(at(m, count.LogDensity(0.5), 0, 3), -1) {
		t.Errorf("a count of 4 has the log-probability %v", got)
	}
}

func TestBadCandidates(t *testing.T) {
	for text, words := range map[string]string{
		"E[nothing]":                         "unknown name nothing",
		"normal(f, 0.1)":                     "unknown name f",
		"E[k]":                               "depends on no unknown",
		"normal(0, 1)":                       "depends on no unknown",
		"x^2":                                "write E[x^2]",
		"norml(x, 1)":                        "did you mean normal?",
		"normal(z, x)":                       "where the sd of normal is negative",
		"normal(line, 1)":                    "has 3 rows",
		"E[log(x)]":                          "undefined at x = -",
		"quantile(x, 0.5)":                   "is a quantile",
		"E[x given z > 1]":                   "only a constraint",
		"mixture(0.5, point(0), poisson(z))": "cannot be used here",
	} {
		wantRefusal(t, candidates+text, 9, words)
	}
}
