package model

import (
	"slices"
	"strings"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/study"
)

// WithOutcome returns the model with one more unknown: the outcome of a candidate
// that is an observation, whose prior is the candidate's distribution. The outcome's
// posterior is then the posterior predictive. Its error is a [*study.Error].
func (m *Model) WithOutcome(candidate int) (_ *Model, outcome formula.Node, _ error) {
	c, s := m.Candidates[candidate], *m.Study
	name := "outcome"
	for head, _ := s.Encode(); strings.Contains(string(head), name); {
		name += "_"
	}
	o := c.Observation
	s.Unknowns = append(slices.Clip(s.Unknowns), study.Unknown{Name: name, Place: c.Place, Low: o.Least, High: o.Most, Integer: o.Whole})
	s.Prior = append(slices.Clip(s.Prior), study.Entry{Name: name, Text: c.Text, Place: c.Place})
	s.Quantities, s.NextExperiment = []study.Entry{{Name: name, Text: "E[" + name + "]", Place: c.Place}}, study.NextExperiment{}
	p, err := Parse(&s)
	if err != nil {
		return nil, 0, err
	}
	joint, err := p.CompileAt(m.compiler.swept)
	if err != nil {
		return nil, 0, err
	}
	joint.compiler.calls.running = m.compiler.calls.running
	return joint, joint.Quantities[0].Node, nil
}
