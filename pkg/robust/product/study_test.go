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
	if fault := studytest.WitnessFault(p.Graph, p.Class, p.Quantity, p.LogLikelihood, b, 1e-10); fault != "" {
		t.Errorf("the witness %s", fault)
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
