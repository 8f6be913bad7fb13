package model

import (
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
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
	// Conditional is E[f given event] or P[event given event]. Only a constraint can use it.
	Conditional
	// Quantile is quantile(f, level). It can only be a quantity.
	Quantile
	// Evidence is the prior mean of the likelihood. It can only be a quantity.
	Evidence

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
	// Given is the event of a Conditional.
	Given formula.Node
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
		v = c.reduce(Event, v, conjunction)
	}
	return c.term(c.scalar(part, v), 0), nil
}

// Terms compiles each row of a part of a formula, such as E[u] for a vector u.
// A scalar is one row. Its error is a [*study.Error].
func (m *Model) Terms(f Formula, part syntax.Expr) (terms []Term, err error) {
	defer catch(&err)
	c := m.compiler
	c.formula, c.open = f, nil
	v := c.lower(part)
	if v.rows > study.MaxEntries {
		c.fail("take one row, or a summary such as mean(...)", "%s has %d rows, each a constraint of its own, and the limit is %d", c.show(part), v.rows, study.MaxEntries)
	}
	for row := range max(v.rows, 1) {
		terms = append(terms, c.term(v, row))
	}
	return terms, nil
}

func (c *compiler) term(v *value, row int) Term {
	t := Term{Kind: v.kind, Node: c.at(v, row), Known: v.known()}
	if t.Known {
		t.Value = v.number(row)
	}
	if v.given != nil {
		t.Given = c.at(v.given, row)
	}
	return t
}

// Scalar returns the index in Study.Scalars of the unknown that a term's node is.
func (m *Model) Scalar(n formula.Node) (index int, ok bool) {
	index = slices.Index(m.compiler.unknowns, n)
	return index, index >= 0
}

// HasStatistic reports whether a part of a formula uses E, P, Var or SD,
// directly or through a definition. Its error is a [*study.Error].
func (m *Model) HasStatistic(f Formula, part syntax.Expr) (found bool, err error) {
	defer catch(&err)
	c := m.compiler
	c.formula, c.open = f, nil
	syntax.Walk(part, func(e syntax.Expr) bool {
		switch e.(type) {
		case *syntax.Index, *syntax.Section, *syntax.Name, *syntax.Call:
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
	return c.built(kind, []*value{of}, firstNode)
}

func firstNode(nodes []formula.Node) formula.Node { return nodes[0] }

// conditional lowers name[f given event].
func (c *compiler) conditional(name *syntax.Name, e *syntax.Binary) *value {
	kind := statistics[name.Name]
	if kind != Mean && kind != probability {
		c.fail("write E[f given event] or P[event given event]", "%s[...] cannot take a condition", c.show(name))
	}
	of, given := c.statistic(kind, e.X, c.plain(e.X)), c.event(e.Y)
	v := c.built(Conditional, []*value{of, given}, firstNode)
	v.given = given
	return v
}

func (c *compiler) quantile(e *syntax.Call) *value {
	v := c.built(Quantile, []*value{c.plain(e.Args[0])}, firstNode)
	level := c.scalar(e.Args[1], c.plain(e.Args[1]))
	if !level.known() {
		c.fail("use numbers and data", "the level of %s depends on the unknowns", c.show(e))
	}
	if v.level = level.number(0); !fractions.holds(v.level) {
		c.fail("give a probability above 0 and below 1, such as 0.95", "the level of %s is %v", c.show(e), v.level)
	}
	return v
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
	for _, v := range []*value{x, y} {
		if v.known() && (!numeric.Finite(v.number(0)) || v == y && e.Op == syntax.Div && v.number(0) == 0) {
			c.fail("check the numbers and data in it", "%s has no finite value", c.show(e))
		}
	}
	return c.built(Mean, []*value{x, y}, func(x []formula.Node) formula.Node { return c.operate(e.Op, x[0], x[1]) })
}

func (c *compiler) needMean(e syntax.Expr, v *value) {
	switch v.kind {
	case Variance, Deviation:
		c.fail("put Var[...] or SD[...] alone on one side, and numbers on the other", "%s does arithmetic on a spread", c.show(e))
	case Conditional:
		c.fail("put it alone on one side, and numbers on the other", "%s does arithmetic on a conditional expectation", c.show(e))
	case Quantile:
		c.fail("do the arithmetic inside, as in quantile(2*x, 0.9)", "%s does arithmetic on a quantile", c.show(e))
	}
}

func (c *compiler) quantity(f Formula) Quantity {
	c.formula = f
	if c.isEvidence(f.Expr) {
		return Quantity{Name: f.Name, Text: f.Text, Kind: Evidence, Node: c.g.Const(1)}
	}
	v := c.scalar(f.Expr, c.summary("quantity"))
	return Quantity{Name: f.Name, Text: f.Text, Kind: v.kind, Node: v.node, Level: v.level}
}

func (c *compiler) isEvidence(e syntax.Expr) bool {
	name, ok := e.(*syntax.Name)
	return ok && name.Name == "evidence" && c.symbols[name.Name].kind != defineSymbol
}

// summary lowers the current formula, which is a statistic in the given role.
func (c *compiler) summary(role string) *value {
	f := c.formula
	v := c.lower(f.Expr)
	switch v.kind {
	case Number:
		c.fail("write E["+c.show(f.Expr)+"] for its mean", "the %s %s has no E[...] or P[...]", role, f.Name)
	case Event:
		c.fail("write P["+c.show(f.Expr)+"] for its probability", "the %s %s has no E[...] or P[...]", role, f.Name)
	case Conditional:
		c.fail("ask for E[where(event, f, 0)] and P[event] separately", "the %s %s is conditional, which only a constraint can be", role, f.Name)
	}
	return v
}
