package model

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
)

// A Kind is the type of a formula.
type Kind uint8

// The kinds. Those from Mean on are statistics: properties of a distribution
// over the unknowns, rather than functions of them.
const (
	// Number is a real function of the unknowns, or a constant.
	Number Kind = iota
	// Event is true or false, which is 1 or 0.
	Event
	// Mean is E[f], P[event], or a sum of multiples of those and of numbers.
	Mean
	// Variance is Var[f].
	Variance
	// Deviation is SD[f].
	Deviation

	// probability is P[event], which becomes a Mean.
	probability
)

func (k Kind) isStatistic() bool { return k >= Mean }

var statistics = map[string]Kind{"E": Mean, "P": probability, "Pr": probability, "Var": Variance, "SD": Deviation}

// A Term is a compiled formula.
type Term struct {
	Kind Kind
	// Node is the formula itself or, for a statistic, the f in its brackets.
	Node formula.Node
	// Known reports that the term is made of numbers and data alone. Its one
	// value is then Value.
	Known bool
	Value float64
}

// Term compiles a part of a formula that has one value. An event on columns
// holds where it holds in every row. Its error is a [*study.Error].
func (m *Model) Term(f Formula, part syntax.Expr) (_ Term, err error) {
	defer catch(&err)
	c := m.compiler
	c.formula, c.open = f, nil
	v := c.lower(part)
	if v.kind == Event && v.rows > 0 {
		v = c.reduce(Event, v, syntax.And.Apply, c.g.And)
	}
	t := Term{Kind: v.kind, Node: c.at(c.scalar(part, v), 0), Known: v.known()}
	if t.Known {
		t.Value = v.number(0)
	}
	return t, nil
}

// HasStatistic reports whether a part of a formula uses E, P, Var or SD,
// directly or through a definition. Its error is a [*study.Error].
func (m *Model) HasStatistic(f Formula, part syntax.Expr) (found bool, err error) {
	defer catch(&err)
	c := m.compiler
	c.formula, c.open = f, nil
	syntax.Walk(part, func(e syntax.Expr) bool {
		switch e.(type) {
		case *syntax.Index, *syntax.Name, *syntax.Call:
			found = found || c.lower(e).kind.isStatistic()
			return false
		}
		return true
	})
	return found, nil
}

// statistic lowers E[e] and its kin, given the value of e.
func (c *compiler) statistic(kind Kind, e syntax.Expr, of *value) *value {
	if kind == probability {
		kind, of = Mean, c.asEvent(e, of)
	}
	return &value{kind: kind, node: c.at(c.scalar(e, of), 0)}
}

// combineMeans lowers arithmetic on statistics. What is linear in means moves
// inside one pair of brackets: 2*E[x] - 1 is E[2*x - 1].
func (c *compiler) combineMeans(e *syntax.Binary, x, y *value) *value {
	for _, v := range []*value{x, y} {
		if v.kind.isStatistic() {
			c.needMean(e, v)
		} else if !v.known() || v.rows > 0 {
			c.fail("move it inside the brackets", "%s joins an expectation with something that is not one fixed number", c.show(e))
		}
	}
	if linear := e.Op == syntax.Add || e.Op == syntax.Sub || e.Op == syntax.Mul && x.known() || e.Op != syntax.Pow && y.known(); !linear {
		c.fail("use sums and multiples of E[...] and P[...]; for a variance write Var[x]", "%s is not linear in its expectations", c.show(e))
	}
	node := c.operate(e.Op, c.at(x, 0), c.at(y, 0))
	for _, v := range []*value{x, y} {
		if v.known() && (math.IsNaN(v.number(0)) || math.IsInf(v.number(0), 0) || v == y && e.Op == syntax.Div && v.number(0) == 0) {
			c.fail("check the numbers and data in it", "%s has no finite value", c.show(e))
		}
	}
	return &value{kind: Mean, node: node}
}

func (c *compiler) needMean(e syntax.Expr, v *value) {
	if v.kind != Mean {
		c.fail("put Var[...] or SD[...] alone on one side, and numbers on the other", "%s does arithmetic on a spread", c.show(e))
	}
}

// quantity returns the function whose posterior mean f asks for.
func (c *compiler) quantity(f Formula) formula.Node {
	c.formula = f
	if name, ok := f.Expr.(*syntax.Name); ok && name.Name == "evidence" && c.lookUp(name.Name) == nil {
		c.fail("ask for E[...] or P[...]", "the quantity evidence is not available in this version")
	}
	v := c.lower(f.Expr)
	switch v.kind {
	case Number:
		c.fail("write E["+c.show(f.Expr)+"] for its mean", "the quantity %s has no E[...] or P[...]", f.Name)
	case Event:
		c.fail("write P["+c.show(f.Expr)+"] for its probability", "the quantity %s has no E[...] or P[...]", f.Name)
	case Variance, Deviation:
		c.fail("ask for E[...] or P[...]", "the quantity %s is not available in this version", c.show(f.Expr))
	}
	return v.node
}
