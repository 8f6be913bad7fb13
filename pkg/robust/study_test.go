package robust_test

import (
	"testing"

	"github.com/bip/bip/pkg/constraints"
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
		if fault := studytest.WitnessFault(p.Graph, constraints.Of(p.Constraints), p.Quantity, p.LogLikelihood, b, 1e-12); fault != "" {
			t.Errorf("witness %v %s\n%v", b.Witness, fault, s)
		}
		if sign := float64(2*i - 1); sign*b.Outer < sign*b.Value {
			t.Errorf("outer %v is inside value %v\n%v", b.Outer, b.Value, s)
		}
	}
	return r
}
