// Package studytest writes and compiles the small studies of the solvers' tests.
package studytest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// Brief is a study with one quantity. Its lists are separated by semicolons. An unknown
// is "x 0 1" or "n 0 9 integer", a prior is "x: normal(0, 1)", and the constraints are
// named c0, c1 and so on. Over, Likelihood and Data are YAML, and may be empty.
type Brief struct{ Unknowns, Constraints, Quantity, Prior, Over, Likelihood, Data string }

// Split returns the items of a list.
func Split(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, "; ")
}

// String returns the study's text.
func (b Brief) String() string {
	var text strings.Builder
	if b.Over == "" {
		text.WriteString("analyses: [bounds]\n")
	} else {
		fmt.Fprintf(&text, "analyses: {bounds: {over: [%s]}}\n", b.Over)
	}
	text.WriteString("unknowns:\n")
	for _, u := range Split(b.Unknowns) {
		f := strings.Fields(u)
		fmt.Fprintf(&text, "  %s: {range: [%s, %s], integer: %t}\n", f[0], f[1], f[2], len(f) > 3)
	}
	if b.Likelihood != "" {
		fmt.Fprintf(&text, "likelihood: %s\n", b.Likelihood)
		if b.Data != "" {
			fmt.Fprintf(&text, "data: {%s}\n", b.Data)
		}
	}
	if b.Prior != "" {
		fmt.Fprintf(&text, "prior:\n  %s\n", strings.Join(Split(b.Prior), "\n  "))
	}
	for i, c := range Split(b.Constraints) {
		if i == 0 {
			text.WriteString("constraints:\n")
		}
		fmt.Fprintf(&text, "  c%d: %q\n", i, c)
	}
	fmt.Fprintf(&text, "quantities:\n  q: %q\n", b.Quantity)
	return text.String()
}

// Parse returns the study that a text holds.
func Parse(t testing.TB, text string) *study.Study {
	t.Helper()
	s, err := study.Parse([]byte(text), "test.yaml", study.Changes{})
	if err != nil {
		t.Fatalf("%v\n%v", err, text)
	}
	return s
}

// Compile returns a study's model and its constraints.
func Compile(t testing.TB, s *study.Study) (*model.Model, []constraints.Constraint) {
	t.Helper()
	m, err := model.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	list, err := constraints.Read(m)
	if err != nil {
		t.Fatal(err)
	}
	return m, list
}

// ClassProblem returns the problem of the first quantity of a study's text.
func ClassProblem(t testing.TB, text string) robust.ClassProblem {
	t.Helper()
	m, list := Compile(t, Parse(t, text))
	p := robust.ClassProblem{Graph: m.Graph, LogLikelihood: m.LogLikelihood, Quantity: m.Quantities[0].Node, Class: constraints.Of(list), LogPrior: m.LogPrior}
	if m.HasPrior {
		parts := m.Split(constraints.Over(m.Parsed))
		p.Kept, p.KeptLogPrior = parts.Kept, parts.KeptLogPrior
	}
	return p
}
