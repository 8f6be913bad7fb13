package quadrature_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
	"github.com/bip/bip/pkg/study"
)

// trial is a study with one quantity. rest holds any other top-level keys,
// and may end with "log: " and a term to add to the log-density.
type trial struct{ unknowns, prior, rest, quantity string }

func (c trial) problem(t testing.TB) quadrature.Problem {
	t.Helper()
	rest, extra, _ := strings.Cut(c.rest, "log: ")
	text := fmt.Sprintf("unknowns: {%s}\n%s\nquantities: {q: '%s', extra: 'E[%s]'}\n", c.unknowns, rest, c.quantity, cmp.Or(extra, "0"))
	if c.prior != "" {
		text += fmt.Sprintf("prior: {%s}\n", c.prior)
	}
	s, err := study.Parse([]byte(text), "trial.yaml", study.Changes{})
	if err != nil {
		t.Fatal(err)
	}
	m, err := model.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	list, err := constraints.Read(m)
	if err != nil {
		t.Fatal(err)
	}
	return quadrature.Problem{
		Graph:      m.Graph,
		LogDensity: m.Graph.Add(m.Graph.Add(m.LogPrior, m.LogLikelihood), m.Quantities[1].Node),
		Support:    constraints.Of(list).Support,
		Quantities: []formula.Node{m.Quantities[0].Node},
	}
}

func (c trial) mean(t *testing.T) quadrature.Mean {
	t.Helper()
	result, err := quadrature.Expect(t.Context(), c.problem(t), quadrature.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Means[0]
}

func accurate(m quadrature.Mean, want float64) bool {
	return m.Reason == "" && math.Abs(m.Value-want) <= quadrature.Accuracy*math.Abs(want)
}

func TestKnownMeans(t *testing.T) {
	for _, c := range known {
		t.Run(c.name, func(t *testing.T) {
			if got := c.mean(t); !accurate(got, c.want) {
				t.Errorf("got %+v, want %v", got, c.want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range refused {
		t.Run(c.name, func(t *testing.T) {
			if got := c.mean(t); got.Reason == "" || !strings.Contains(got.Reason, c.reason) {
				t.Errorf("got %+v, want a reason with %q", got, c.reason)
			}
		})
	}
}

// column writes n values of f as a YAML list.
func column(n int, f func(i int) float64) string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprint(f(i))
	}
	return "[" + strings.Join(values, ", ") + "]"
}

// mirrored returns 2000 observations that are symmetric about 1.25.
func mirrored() string {
	return "data: {y: " + column(2000, func(i int) float64 {
		return 1.25 + float64(1-2*(i%2))*float64(1+i/2)/64
	}) + "}\n"
}

// Under a flat prior, symmetry fixes the mean. The log-densities are below -10000.
func TestThousandsOfObservations(t *testing.T) {
	for _, family := range []string{"normal(x, 2)", "laplace(x, 2)", "student(3, x, 0.5)"} {
		t.Run(family, func(t *testing.T) {
			c := trial{"x: {}", "", mirrored() + "likelihood: y ~ " + family, "E[x]"}
			if got := c.mean(t); !accurate(got, 1.25) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestUndefinedWhereThereIsMass(t *testing.T) {
	for _, c := range []struct {
		trial
		inDensity bool
		undefined func(at []float64) bool
	}{
		{trial{"x: {}", "x: 'normal(3, 1)'", "", "E[sqrt(x)]"}, false, func(at []float64) bool { return at[0] < 0 }},
		{trial{unitSquare, "", "log: log(1.5 - x - z)", "E[x]"}, true, func(at []float64) bool { return at[0]+at[1] > 1.5 }},
		{trial{counts, "n: 'poisson(3)'", "", "E[n/n]"}, false, func(at []float64) bool { return at[0] == 0 }},
		{trial{"x: {}", "x: 'cauchy(0, 1)'", "", "E[(3 + exp(x))/(2 + exp(x))]"}, false, func(at []float64) bool { return at[0] > 709 }},
	} {
		p := c.problem(t)
		culprit := p.Quantities[0]
		if c.inDensity {
			culprit = p.LogDensity
		}
		result, err := quadrature.Expect(t.Context(), p, quadrature.Options{})
		var got *formula.UndefinedError
		if !errors.As(err, &got) || got.Node != culprit || !c.undefined(got.At) {
			t.Errorf("%+v: got %+v, %v", c.trial, result, err)
		}
	}
}

// endless is a problem that no budget suffices for.
var endless = trial{unitSquare, "", "", "E[sin(1e7*x*z)^2]"}

func TestBudgetEndsTheWork(t *testing.T) {
	p := endless.problem(t)
	p.Quantities = append(p.Quantities, p.Graph.Var(0))
	const budget = 1e7
	result, err := quadrature.Expect(t.Context(), p, quadrature.Options{Budget: budget})
	if err != nil || !strings.Contains(result.Means[0].Reason, "budget") || result.Evaluations > budget/16 {
		t.Fatalf("got %+v, %v", result, err)
	}
	if !accurate(result.Means[1], 0.5) {
		t.Errorf("the hard quantity spoilt the easy one: %+v", result.Means[1])
	}
}

// fuse is a context that is cancelled once it has been asked a few times.
type fuse struct {
	context.Context
	looks int
}

func (f *fuse) Err() error {
	if f.looks++; f.looks > 3 {
		return context.Canceled
	}
	return nil
}

func TestContextInterrupts(t *testing.T) {
	ctx := &fuse{Context: t.Context()}
	if _, err := quadrature.Expect(ctx, endless.problem(t), quadrature.Options{}); !errors.Is(err, context.Canceled) || ctx.looks != 4 {
		t.Errorf("got %v after %d looks at the context", err, ctx.looks)
	}
}

func TestSameProblemGivesSameBits(t *testing.T) {
	c := trial{"x: {}, z: {}", "x: 'student(3, 0, 1)', z: 'normal(x, 2)'", "", "P[x*z > 1]"}
	if first, second := c.mean(t), c.mean(t); first != second || first.Reason != "" {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

func BenchmarkExpect(b *testing.B) {
	flights := "data: {y: " + column(23, func(i int) float64 { return float64(i * i % 7 / 4) }) +
		", t: " + column(23, func(i int) float64 { return float64(i - 15) }) + "}\n"
	for _, c := range []struct {
		name string
		trial
	}{
		{"1D tail", trial{"x: {range: [-100, 100]}", "x: 'normal(0, 1)'", "", "P[abs(x) >= 6]"}},
		{"1D 2000 Student rows", trial{"x: {}", "", mirrored() + "likelihood: y ~ student(3, x, 0.5)", "E[x]"}},
		{"2D oblique tail", trial{"x: {}, z: {}", "x: 'normal(0, 1)', z: 'normal(0, 1)'", "", "P[3*x + 4*z > 40]"}},
		{"2D mean and sd", trial{"x: {range: [-10, 10]}, z: {range: [0.1, 10]}", "x: 'normal(0, 5)'", five + "likelihood: y ~ normal(x, z)", "E[x]"}},
		{"2D logistic regression", trial{"x: {range: [-4, 2]}, z: {range: [-0.6, 0.2]}", "x: 'normal(-1, 0.5)', z: 'normal(-0.15, 0.07)'", flights + "likelihood: y ~ bernoulli(logistic(x + z*t))", "E[logistic(x - 39*z)]"}},
		{"3D ball", trial{unitCube, "", "", "P[x^2 + z^2 + w^2 < 1]"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := c.problem(b)
			for b.Loop() {
				result, err := quadrature.Expect(b.Context(), p, quadrature.Options{})
				if err != nil || result.Means[0].Reason != "" {
					b.Fatal(result, err)
				}
				b.ReportMetric(float64(result.Evaluations), "evaluations")
			}
		})
	}
}
