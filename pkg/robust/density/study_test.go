package density_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/density"
	"github.com/bip/bip/pkg/study"
)

// spec is a study in brief. Its lists are separated by semicolons; an unknown is
// "x 0 1", or "n 0 9 integer", and a prior is "x: normal(0, 1)".
type spec struct{ unknowns, prior, logLikelihood, constraints, quantity string }

func (s spec) problem(t testing.TB) density.Problem {
	t.Helper()
	var text strings.Builder
	text.WriteString("analyses: [bounds]\nunknowns:\n")
	for u := range strings.SplitSeq(s.unknowns, "; ") {
		f := strings.Fields(u)
		fmt.Fprintf(&text, "  %s: {range: [%s, %s], integer: %t}\n", f[0], f[1], f[2], len(f) > 3)
	}
	fmt.Fprintf(&text, "prior:\n  %s\n", strings.ReplaceAll(s.prior, "; ", "\n  "))
	if s.logLikelihood != "" {
		fmt.Fprintf(&text, "likelihood: {log: %q}\n", s.logLikelihood)
	}
	fmt.Fprintf(&text, "quantities:\n  q: %q\nconstraints:\n", s.quantity)
	for i, c := range strings.Split(s.constraints, "; ") {
		fmt.Fprintf(&text, "  c%d: %q\n", i, c)
	}
	return compile(t, text.String())
}

// compile returns the problem of a study's first quantity.
func compile(t testing.TB, text string) density.Problem {
	t.Helper()
	parsed, err := study.Parse([]byte(text), "test.yaml", study.Changes{})
	if err != nil {
		t.Fatalf("%v\n%v", err, text)
	}
	m, err := model.Compile(parsed)
	if err != nil {
		t.Fatal(err)
	}
	list, err := constraints.Read(m)
	if err != nil {
		t.Fatal(err)
	}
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
