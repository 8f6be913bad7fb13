package product_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/product"
	"github.com/bip/bip/pkg/study"
)

// spec is a study in brief. Its lists are separated by semicolons, and an unknown is
// "x 0 1" or "n 0 9 integer".
type spec struct{ unknowns, constraints, quantity, likelihood, data string }

func (s spec) String() string {
	var text strings.Builder
	text.WriteString("analyses: [bounds]\nunknowns:\n")
	for u := range strings.SplitSeq(s.unknowns, "; ") {
		f := strings.Fields(u)
		fmt.Fprintf(&text, "  %s: {range: [%s, %s], integer: %t}\n", f[0], f[1], f[2], len(f) > 3)
	}
	if s.likelihood != "" {
		fmt.Fprintf(&text, "data: {%s}\nlikelihood: %s\n", s.data, s.likelihood)
	}
	text.WriteString("constraints:\n")
	for i, c := range strings.Split(s.constraints, "; ") {
		fmt.Fprintf(&text, "  c%d: %q\n", i, c)
	}
	fmt.Fprintf(&text, "quantities:\n  q: %q\n", s.quantity)
	return text.String()
}

func (s spec) problem(t testing.TB) product.Problem {
	t.Helper()
	parsed, err := study.Parse([]byte(s.String()), "test.yaml", study.Changes{})
	if err != nil {
		t.Fatalf("%v\n%v", err, s)
	}
	return compile(t, parsed)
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
	m, err := model.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	list, err := constraints.Read(m)
	if err != nil {
		t.Fatal(err)
	}
	class := constraints.Of(list)
	for _, v := range class.Spreads {
		mean, _ := class.FixedMean(m.Graph, v.F)
		square := m.Graph.Pow(m.Graph.Sub(v.F, m.Graph.Const(mean)), m.Graph.Const(2))
		class.Moments = append(class.Moments, constraints.Moment{F: square, Low: v.Low, High: v.High})
	}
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
