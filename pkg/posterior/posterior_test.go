package posterior

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/internal/modeltest"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

func ExampleSolveStudy() {
	s, _ := study.Parse([]byte(`
unknowns: {x: {range: [-4, 4]}}
data: {y: 2}
likelihood: y ~ normal(x^2, 0.2)
prior: {x: "normal(0.3, 1)"}
`), "study.yaml", study.Changes{})
	r, _ := SolveStudy(context.Background(), s)
	fmt.Println(r.Summary.Method)
	for _, mode := range r.Summary.Modes {
		fmt.Printf("%.3f near %.3f\n", mode.Mass, mode.At[0])
	}
	// Output:
	// quadrature
	// 0.699 near 1.409
	// 0.301 near -1.406
}

// solved is a summary under test.
type solved struct {
	*testing.T
	*summary.Summary
}

// solveAnyhow solves a study, and lets the result have warnings.
func solveAnyhow(t *testing.T, text string) solved {
	t.Helper()
	j := modeltest.Joint(text)
	r, err := Solve(t.Context(), j, OptionsOf(j.Study))
	if err != nil {
		t.Fatal(err)
	}
	return solved{t, r.Summary}
}

func solve(t *testing.T, method, text string) solved {
	t.Helper()
	s := solveAnyhow(t, text)
	if s.Method != method || len(s.Warnings) > 0 {
		t.Fatalf("solved by %s (%s) with warnings %q, want %s and none", s.Method, s.Reason, s.Warnings, method)
	}
	return s
}

// near checks a number, or with a want of NaN that there is none.
func (s solved) near(what string, got, want, slack float64) {
	s.Helper()
	if !(math.Abs(got-want) <= slack) && !(math.IsNaN(got) && math.IsNaN(want)) {
		s.Errorf("%s = %.10g, want %.10g ± %.2g", what, got, want, slack)
	}
}

func (s solved) set(scalar int, slack float64, want ...[2]float64) {
	s.Helper()
	got := s.HPD.At(scalar)
	if len(got) != len(want) {
		s.Fatalf("the HPD set is %v, want %v", got, want)
	}
	for i := range want {
		s.near("a low end of the HPD set", got[i][0], want[i][0], slack)
		s.near("a high end of the HPD set", got[i][1], want[i][1], slack)
	}
}

func (s solved) masses(slack float64, want ...float64) {
	s.Helper()
	if len(s.Modes) != len(want) {
		s.Fatalf("the modes are %v, want %d", s.Modes, len(want))
	}
	for i, mode := range s.Modes {
		s.near("a mode's mass", mode.Mass, want[i], slack)
	}
}

func (s solved) evidence(want, slack float64) {
	s.Helper()
	if s.LogEvidence == nil {
		s.Fatal("there is no evidence")
	}
	s.near("the log evidence", s.LogEvidence.Value, want, slack)
}

func TestAVaguePriorIsNotImproper(t *testing.T) {
	j := modeltest.Joint(`
unknowns: {mu: {}, u: {size: 3}, v: {range: [0, inf]}}
data: {y: [1, 2, 4]}
likelihood: y ~ student(5, mu + u, 1)
prior: {u: "normal(0, sqrt(v))", v: "gamma(0.001, 0.001)"}`)
	if _, err := Solve(t.Context(), j, Options{Draws: 40, Brief: true}); err != nil {
		t.Error(err)
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"ridge of two":   {"unknowns: {a: {}, b: {}}\ndata: {y: 1}\nlikelihood: y ~ student(4, a + b, 1)", "improper"},
		"ridge of three": {"unknowns: {a: {}, b: {}, c: {}}\ndata: {y: [1, 2, 4], x: [1, 2, 3]}\nlikelihood: y ~ student(4, a + 2*b + c*x, 1)", "improper"},
		"curved ridge":   {"unknowns: {a: {}, b: {}, c: {}}\ndata: {y: [1, 2, 4], x: [1, 2, 3]}\nlikelihood: y ~ normal(a*b + c*x, 0.1)", "improper"},
		"separation":     {"unknowns: {a: {}, b: {}, c: {}}\ndata: {y: [0, 0, 1, 1], x: [-2, -1, 1, 2]}\nlikelihood: y ~ bernoulli(logistic(a + b*x + c*x^2))\nprior: {a: 'normal(0, 1)', c: 'normal(0, 1)'}", "as b goes"},
		"free scale":     {"unknowns: {a: {}, b: {}, s: {range: [0, inf]}}\ndata: {y: 1}\nlikelihood: y ~ normal(a*b, s)\nprior: {a: 'normal(0, 1)', b: 'normal(0, 1)'}", "as s goes"},
		"no mass":        {"unknowns: {a: {range: [0, 4]}}\nconstraints: {low: 'a < 1', high: 'a > 2'}\nanalyses: [posterior]", "does not exist"},
		"too many":       {"unknowns: {u: {size: 3, range: [0, 1]}}\nanalyses: {posterior: {method: quadrature}}", "one or two unknowns"},
		"undefined":      {"unknowns: {u: {size: 3}}\nprior: {u: 'laplace(0, 1)'}\nquantities: {q: 'E[log(u[0])]'}", "undefined"},
	} {
		j := modeltest.Joint(c.text)
		_, err := Solve(t.Context(), j, OptionsOf(j.Study))
		if _, ok := errors.AsType[*study.Error](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want a refusal with %q", name, err, c.want)
		}
	}
}
