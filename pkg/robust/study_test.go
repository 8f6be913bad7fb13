package robust_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/studytest"
	"github.com/bip/bip/pkg/study"
)

// spec holds the parts of a [studytest.Brief] that these tests use.
type spec struct{ unknowns, constraints, quantity, likelihood, data string }

func (s spec) String() string {
	return studytest.Brief{Unknowns: s.unknowns, Constraints: s.constraints, Quantity: s.quantity, Likelihood: s.likelihood, Data: s.data}.String()
}

func (s spec) problem(t testing.TB) robust.Problem {
	t.Helper()
	return compile(t, studytest.Parse(t, s.String()))
}

// compile returns the problem of a study's first quantity.
func compile(t testing.TB, s *study.Study) robust.Problem {
	t.Helper()
	m, list := studytest.Compile(t, s)
	return robust.Problem{Graph: m.Graph, LogLikelihood: m.LogLikelihood, Quantity: m.Quantities[0].Node, Constraints: list}
}

// solve returns the study's range, after checking what holds of every result.
func (s spec) solve(t testing.TB, options robust.Options) robust.Range {
	t.Helper()
	p := s.problem(t)
	r, err := robust.Bounds(p, options)
	if err != nil {
		t.Fatalf("%v\n%v", err, s)
	}
	for i, b := range []robust.Bound{r.Lower, r.Upper} {
		if b.Witness == nil {
			continue
		}
		if fault := witnessFault(p, b); fault != "" {
			t.Errorf("witness %v %s\n%v", b.Witness, fault, s)
		}
		if sign := float64(2*i - 1); sign*b.Outer < sign*b.Value {
			t.Errorf("outer %v is inside value %v\n%v", b.Outer, b.Value, s)
		}
	}
	return r
}

// mean returns the means of f and of its magnitude under atoms, each weighted by
// exp(logWeight) too.
func mean(g *formula.Graph, atoms []robust.Atom, f, logWeight formula.Node) (value, size float64) {
	e, top := g.Tape(f, logWeight).Evaluator(), math.Inf(-1)
	for _, a := range atoms {
		top = max(top, e.At(a.At)[1])
	}
	var total float64
	for _, a := range atoms {
		out := e.At(a.At)
		if w := a.Weight * math.Exp(out[1]-top); w > 0 {
			total, value, size = total+w, value+w*out[0], size+w*math.Abs(out[0])
		}
	}
	return value / total, size / total
}

// witnessFault says how a witness fails to be an admissible prior with its value.
func witnessFault(p robust.Problem, b robust.Bound) string {
	g, class, flat := p.Graph, constraints.Of(p.Constraints), p.Graph.Const(0)
	total := 0.0
	for _, a := range b.Witness {
		total += a.Weight
		for i, v := range g.Domain() {
			if !(a.Weight > 0) || !v.Range.Contains(a.At[i]) || v.Integer && a.At[i] != math.Round(a.At[i]) {
				return "has a bad atom"
			}
		}
		for _, event := range class.Support {
			if g.Tape(event).Evaluator().At(a.At)[0] != 1 {
				return "leaves the support"
			}
		}
	}
	if !(math.Abs(total-1) < 1e-14) {
		return "is not a probability measure"
	}
	for _, s := range class.Spreads {
		centre, _ := class.FixedMean(g, s.F)
		class.Moments = append(class.Moments, constraints.Moment{F: g.Pow(g.Sub(s.F, g.Const(centre)), g.Const(2)), Low: s.Low, High: s.High})
	}
	for _, m := range class.Moments {
		if value, size := mean(g, b.Witness, m.F, flat); !(m.Low-1e-10*size <= value && value <= m.High+1e-10*size) {
			return fmt.Sprintf("has a moment %v outside [%v, %v]", value, m.Low, m.High)
		}
	}
	if value, size := mean(g, b.Witness, p.Quantity, p.LogLikelihood); !(math.Abs(value-b.Value) <= 1e-12*size+1e-300) {
		return fmt.Sprintf("attains %v, not %v", value, b.Value)
	}
	return ""
}
