package density_test

import (
	"fmt"
	"testing"

	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/density"
	"github.com/bip/bip/pkg/robust/internal/studytest"
)

// spec holds the parts of a [studytest.Brief] that these tests use.
type spec struct{ unknowns, prior, logLikelihood, constraints, quantity string }

func (s spec) problem(t testing.TB) density.Problem {
	t.Helper()
	b := studytest.Brief{Unknowns: s.unknowns, Constraints: s.constraints, Quantity: s.quantity, Prior: s.prior}
	if s.logLikelihood != "" {
		b.Likelihood = fmt.Sprintf("{log: %q}", s.logLikelihood)
	}
	return studytest.ClassProblem(t, b.String())
}

func run(p density.Problem, o robust.Options) (robust.Range, error) {
	return robust.Finish(density.New(p, o))
}

func (s spec) solve(t testing.TB) robust.Range {
	t.Helper()
	r, err := run(s.problem(t), robust.Options{})
	if err != nil {
		t.Fatalf("%v: %v", s, err)
	}
	return r
}
