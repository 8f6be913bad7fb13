package product_test

import (
	"math"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/studytest"
	"github.com/bip/bip/pkg/robust/product"
	"github.com/bip/bip/pkg/study"
)

// spec holds the parts of a [studytest.Brief] that these tests use.
type spec struct{ unknowns, constraints, quantity, likelihood, data string }

func (s spec) String() string {
	return studytest.Brief{Unknowns: s.unknowns, Constraints: s.constraints, Quantity: s.quantity, Likelihood: s.likelihood, Data: s.data}.String()
}

func (s spec) problem(t testing.TB) product.Problem {
	t.Helper()
	return compile(t, studytest.Parse(t, s.String()))
}

func load(t testing.TB, path string) *study.Study {
	t.Helper()
	s, err := study.Load(path, study.Changes{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// compile returns the problem of a study's first quantity.
func compile(t testing.TB, s *study.Study) product.Problem {
	t.Helper()
	m, list := studytest.Compile(t, s)
	class := constraints.Of(list)
	class.Moments, _ = class.FixSpreads(m.Graph)
	class.Spreads = nil
	return product.Problem{Graph: m.Graph, LogLikelihood: m.LogLikelihood, Quantity: m.Quantities[0].Node, Class: class}
}

func finish(t testing.TB, p product.Problem, o robust.Options, part, parts int) robust.Range {
	t.Helper()
	s, err := product.New(p, o, part, parts)
	for done := false; err == nil && !done; {
		done, err = s.Step()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s.Result()
}

// solve returns the range, after checking what holds of every result.
func solve(t testing.TB, p product.Problem, o robust.Options) robust.Range {
	t.Helper()
	r := finish(t, p, o, 0, 1)
	for i, b := range []robust.Bound{r.Lower, r.Upper} {
		if float64(2*i-1)*(b.Outer-b.Value) < 0 {
			t.Errorf("the value %v is beyond the outer bound %v", b.Value, b.Outer)
		}
		if b.Witness != nil {
			checkWitness(t, p, b)
		}
	}
	return r
}

func checkWitness(t testing.TB, p product.Problem, b robust.Bound) {
	t.Helper()
	mean := func(f func(x []float64) float64) (sum float64) {
		for _, a := range b.Witness {
			sum += a.Weight * f(a.At)
		}
		return sum
	}
	if total := mean(func([]float64) float64 { return 1 }); math.Abs(total-1) > 1e-12 {
		t.Errorf("the weights sum to %v", total)
	}
	for _, a := range b.Witness {
		for i, v := range p.Graph.Domain() {
			if x := a.At[i]; !v.Range.Contains(x) || v.Integer && x != math.Round(x) {
				t.Errorf("an atom has %s = %v", v.Name, x)
			}
		}
		for _, event := range p.Class.Support {
			if p.Graph.Tape(event).Evaluator().At(a.At)[0] != 1 {
				t.Errorf("the atom at %v is off the support", a.At)
			}
		}
	}
	for _, m := range p.Class.Moments {
		f := p.Graph.Tape(m.F).Evaluator()
		got := mean(func(x []float64) float64 { return f.At(x)[0] })
		slack := 1e-11 * mean(func(x []float64) float64 { return math.Abs(f.At(x)[0]) })
		if !(m.Low-slack <= got && got <= m.High+slack) {
			t.Errorf("a moment is %v, not within [%v, %v]", got, m.Low, m.High)
		}
	}
	f := p.Graph.Tape(p.Quantity, p.LogLikelihood).Evaluator()
	posterior := func(of func(q float64) float64) float64 {
		return mean(func(x []float64) float64 { return of(f.At(x)[0]) * math.Exp(f.At(x)[1]-b.LogEvidence) })
	}
	if got := posterior(func(q float64) float64 { return q }); !(math.Abs(got-b.Value) <= 1e-8*posterior(math.Abs)) {
		t.Errorf("the witness attains %v, not %v", got, b.Value)
	}
	for _, statement := range p.Class.Independence {
		for _, a := range b.Witness {
			mass := func(groups ...[]int) float64 {
				return mean(func(x []float64) float64 {
					for _, group := range groups {
						for _, i := range group {
							if x[i] != a.At[i] {
								return 0
							}
						}
					}
					return 1
				})
			}
			want := 1.0
			for _, group := range statement.Groups {
				want *= mass(group)
			}
			if got := mass(statement.Groups...); math.Abs(got-want) > 1e-12*want {
				t.Fatalf("the witness is no product: %v has mass %v, not %v", a.At, got, want)
			}
		}
	}
}
