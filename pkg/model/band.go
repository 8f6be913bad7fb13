package model

import (
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/study"
)

// Band compiles a quantity that may be a vector, into one for each element. Size is 0 for a
// scalar, and columns is the width of an image. The error is a [*study.Error].
func (m *Model) Band(entry study.Entry) (elements []Quantity, size, columns int, err error) {
	defer catch(&err)
	c := m.compiler
	c.formula, c.open = parseEntry(entry), nil
	if c.isEvidence(c.formula.Expr) {
		return []Quantity{c.quantity(c.formula)}, 0, 0, nil
	}
	v := c.summary("quantity")
	for row := range max(v.rows, 1) {
		elements = append(elements, Quantity{Name: entry.Name, Text: entry.Text, Kind: v.kind, Node: c.at(v, row), Level: v.level})
	}
	return elements, v.rows, v.width, nil
}

// Unknowns returns the node of each of [study.Study.Scalars]. The caller must not change them.
func (m *Model) Unknowns() []formula.Node { return m.compiler.unknowns }

// Observed returns the log-density of one outcome of a candidate that observes a vector. The error
// is a [*study.Error].
func (m *Model) Observed(candidate study.Entry, outcome []float64) (formula.Node, error) {
	s, name := *m.Study, "outcome"
	for m.lookUp(name) != nil {
		name += "_"
	}
	s.Data = append(slices.Clip(s.Data), study.Datum{Name: name, Place: candidate.Place, Values: outcome})
	s.Likelihood = []study.Entry{{Text: name + " ~ " + candidate.Text, Place: candidate.Place}}
	p, err := Parse(&s)
	if err != nil {
		return 0, err
	}
	alone, err := p.CompileAt(m.compiler.swept)
	if err != nil {
		return 0, err
	}
	variables := make([]formula.Node, len(m.Graph.Domain()))
	for i := range variables {
		variables[i] = m.Graph.Var(i)
	}
	return m.Graph.Copy(alone.Graph, variables, alone.LogLikelihood)[0], nil
}
