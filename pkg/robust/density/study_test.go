package density_test

import (
	"fmt"
	"testing"

	"github.com/bip/bip/pkg/constraints"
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
	return compile(t, b.String())
}

// compile returns the problem of a study's first quantity.
func compile(t testing.TB, text string) density.Problem {
	t.Helper()
	m, list := studytest.Compile(t, studytest.Parse(t, text))
	return density.Problem{Graph: m.Graph, LogLikelihood: m.LogLikelihood, Quantity: m.Quantities[0].Node, Class: constraints.Of(list), LogPrior: m.LogPrior}
}

func run(p density.Problem, options robust.Options) (robust.Range, error) {
	s, err := density.New(p, options)
	for done := false; !done && err == nil; {
		done, err = s.Step()
	}
	if err != nil {
		return robust.Range{}, err
	}
	return s.Result(), nil
}

func (s spec) solve(t testing.TB) robust.Range {
	t.Helper()
	r, err := run(s.problem(t), robust.Options{})
	if err != nil {
		t.Fatalf("%v: %v", s, err)
	}
	return r
}
