package model

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// A Use is a node that must have a value wherever the prior may go, with the
// entry to blame if it has none.
type Use struct {
	Entry study.Entry
	Node  formula.Node
	// guards explain the points where a distribution's parameter is invalid.
	guards []guard
}

// A guard is an event that a distribution needs, and what its failure means.
type guard struct {
	valid formula.Node
	fault string
}

// CheckUnused looks for faults that compiling does not meet: in definitions
// that nothing uses, and in a swept name that no formula mentions. Its error is
// a [*study.Error].
func (m *Model) CheckUnused() (err error) {
	defer catch(&err)
	m.compiler.open = nil
	for i := range m.defines {
		m.compiler.definition(i)
	}
	return m.CheckSwept()
}

// CheckSwept refuses a swept name that no formula, model or option mentions. Its error
// is a [*study.Error].
func (p *Parsed) CheckSwept() error {
	var exprs []syntax.Expr
	for _, f := range slices.Concat(p.priors, p.Constraints, p.quantities, p.candidates) {
		exprs = append(exprs, f.Expr)
	}
	for _, line := range p.likelihood {
		exprs = append(exprs, line.observed, line.Expr)
	}
	used, named := p.mentioned(exprs...), p.Study.NamedData()
	for _, variant := range p.Study.Stability.Against {
		named = append(named, strings.FieldsFunc(strings.Join(variant.Set, " "), func(r rune) bool { return !syntax.IsName("_" + string(r)) })...)
	}
	for i, axis := range p.Study.Sweep {
		if !used[symbol{sweptSymbol, i}] && !slices.Contains(named, axis.Name) {
			return axis.Place.Errorf("no formula uses the swept name %s, so every point would be the same", axis.Name).Fix("check its spelling, or remove it")
		}
	}
	return nil
}

// CheckDefined searches the ranges for a point where the support's events are
// undefined, or hold while the likelihood, a prior's parameter, a quantity or
// one of the other uses is undefined. Its error is a [*study.Error].
func (m *Model) CheckDefined(support, others []Use) error {
	g := m.Graph
	allowed := g.Const(1)
	for _, event := range support {
		allowed = g.And(allowed, event.Node)
	}
	uses := slices.Concat(m.uses, others)
	nodes := make([]formula.Node, len(uses))
	for i, use := range uses {
		nodes[i] = use.Node
	}
	found := g.FindUndefined(allowed, nodes...)
	if found == nil {
		return nil
	}
	if i := slices.Index(nodes, found.Node); i >= 0 {
		return m.blame(uses[i], found)
	}
	return m.Explain(found, support)
}

// Explain turns a [*formula.UndefinedError] into a [*study.Error] at the entry
// that is undefined at its point, among uses and the model's own. The error may
// come from another graph with the same unknowns. Any other error is returned
// as it is.
func (m *Model) Explain(err error, uses []Use) error {
	found, ok := errors.AsType[*formula.UndefinedError](err)
	if !ok || len(found.At) != len(m.Graph.Domain()) {
		return err
	}
	for _, use := range slices.Concat(uses, m.uses) {
		if math.IsNaN(m.Graph.Tape(use.Node).Evaluator().At(found.At)[0]) {
			return m.blame(use, found)
		}
	}
	return m.Study.Place.Errorf("%v", found).Fix(narrowRemedy)
}

const narrowRemedy = "narrow the range, exclude such points with a support constraint, or guard the formula with where(test, a, b)"

func (m *Model) blame(use Use, found *formula.UndefinedError) error {
	g := m.Graph
	point := formula.UndefinedError{}
	for i, variable := range g.Domain() {
		if g.Variables(use.Node).Has(i) {
			point.Variables, point.At = append(point.Variables, variable), append(point.At, found.At[i])
		}
	}
	text := suggest.Excerpt(use.Entry.Text)
	if point.At == nil {
		return use.Entry.Place.Errorf("%s is undefined whatever the unknowns are", text).Fix("check the numbers and data in it")
	}
	fault := use.Entry.Place.Errorf("%s is undefined at %s", text, point.Place()).Fix(narrowRemedy)
	events := make([]formula.Node, len(use.guards))
	for i, guard := range use.guards {
		events[i] = guard.valid
	}
	if i := slices.Index(g.Tape(events...).Evaluator().At(found.At), 0); i >= 0 {
		fault.Cause += ", where " + use.guards[i].fault
		fault.Remedy = "narrow the range, or exclude such points with a support constraint"
	}
	return fault
}
