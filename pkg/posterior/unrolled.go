package posterior

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// mostIntegrated is the most scalars that quadrature takes.
const mostIntegrated = 2

// scalarForm returns the model that quadrature works on, without its quantities, or says why there is none.
func scalarForm(j *model.Joint) (*model.Model, error) {
	if j.Dim > mostIntegrated {
		return nil, fmt.Errorf("it takes one or two unknowns, and there are %d", j.Dim)
	}
	if equality := equalityOf(j); equality != nil {
		return nil, fmt.Errorf("the equality %s leaves no volume to integrate", equality.Text)
	}
	return unrolled(j)
}

// unrolled returns the density as one formula of scalars, or says why it has no such form.
func unrolled(j *model.Joint) (*model.Model, error) {
	if j.Altered {
		return nil, errors.New("it takes only the study's own data")
	}
	bare := *j.Study
	bare.Quantities, bare.NextExperiment = nil, study.NextExperiment{}
	parsed, err := model.Parse(&bare)
	if err != nil {
		return nil, err
	}
	if len(j.Externals) > 0 {
		if alone, err := parsed.Joint(j.Swept); err != nil || len(alone.Externals) > 0 {
			return nil, errors.New("it must see the model's formula, to be sure of missing no mode")
		}
	}
	m, err := parsed.CompileAt(j.Swept)
	if err == nil && m.NoReference != "" {
		err = errors.New(m.NoReference)
	}
	return m, err
}

// equalityOf returns the first support constraint that is an equality, or nil.
func equalityOf(j *model.Joint) *model.Support {
	for i, support := range j.Supports {
		if slices.ContainsFunc(support.Margins, func(m model.Margin) bool { return m.Equal }) {
			return &j.Supports[i]
		}
	}
	return nil
}

// supportOf compiles the support constraints.
func supportOf(j *model.Joint, m *model.Model) (events []formula.Node, _ error) {
	for _, support := range j.Supports {
		nodes, err := nodesOf(m, support.Entry)
		if err != nil {
			return nil, err
		}
		events = append(events, nodes...)
	}
	return events, nil
}

// nodesOf compiles each row of an entry that the joint density has accepted.
func nodesOf(m *model.Model, entry study.Entry) (nodes []formula.Node, _ error) {
	tree, err := syntax.Parse(entry.Text)
	if err != nil {
		return nil, err
	}
	terms, err := m.Terms(model.Formula{Entry: entry, Expr: tree}, tree)
	for _, term := range terms {
		nodes = append(nodes, term.Node)
	}
	return nodes, err
}
