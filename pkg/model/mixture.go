package model

import (
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
)

// A law is a distribution as written: one of a family, point(c) or mixture(w, A, B).
type law struct {
	*density
	call *syntax.Call
	// args holds the family's parameters, the c of a point or the w of a mixture.
	args []*value
	// parts holds the A and B of a mixture.
	parts []*law
}

var (
	pointFamily   = &family{parameters: []parameter{{"c", reals}}}
	mixtureFamily = &family{parameters: []parameter{{"weight", chances}}}
)

// callOf returns e if it calls the distribution of the given name.
func callOf(e syntax.Expr, name string) (*syntax.Call, bool) {
	call, ok := e.(*syntax.Call)
	return call, ok && strings.EqualFold(call.Name, name)
}

func (c *compiler) newLaw(e syntax.Expr) *law {
	if call, ok := callOf(e, "point"); ok {
		return &law{density: &density{compiler: c, family: pointFamily, name: "point"}, call: call, args: []*value{c.pointPlace(call)}}
	}
	call, ok := callOf(e, "mixture")
	if !ok {
		d, args := c.newDensity(e)
		return &law{density: d, call: call, args: args}
	}
	c.needArguments(call, "mixture(w, A, B)")
	l := &law{
		density: &density{compiler: c, family: mixtureFamily, name: "mixture"}, call: call,
		args: []*value{c.plain(call.Args[0])}, parts: []*law{c.newLaw(call.Args[1]), c.newLaw(call.Args[2])},
	}
	l.checkKnown(mixtureFamily.parameters[0], call.Args[0], l.args[0])
	for _, part := range l.parts {
		part.enclosesConstants = true
	}
	return l
}

// pointPlace returns the c of point(c).
func (c *compiler) pointPlace(call *syntax.Call) *value {
	c.needArguments(call, "point(c)")
	at := c.plain(call.Args[0])
	if !at.known() || slices.ContainsFunc(at.numbers, math.IsNaN) {
		c.fail("use numbers and data; to tie one unknown to another, define it instead", "%s is not at a fixed number", c.show(call))
	}
	return at
}

// all returns l and every law within it.
func (l *law) all() []*law {
	laws := []*law{l}
	for _, part := range l.parts {
		laws = append(laws, part.all()...)
	}
	return laws
}

// values returns the arguments of l and of every law within it.
func (l *law) values() []*value {
	var values []*value
	for _, part := range l.all() {
		values = append(values, part.args...)
	}
	return values
}

// lastGuards returns the guards of the last row that was built.
func (l *law) lastGuards() []guard {
	var guards []guard
	for _, part := range l.all() {
		guards = append(guards, part.guards...)
	}
	return guards
}

func (l *law) isPoint() bool { return l.family == pointFamily }

// hasAtom reports whether a point of l lies at y in the given row, with a weight
// that may be above 0.
func (l *law) hasAtom(row int, y float64) bool {
	if l.parts == nil {
		return l.isPoint() && l.args[0].number(row) == y
	}
	weighs := func(k float64) bool {
		if w := l.args[0]; !w.known() {
			return l.is(l.at(w, row), k)
		}
		return l.args[0].number(row) == k
	}
	return !weighs(0) && l.parts[0].hasAtom(row, y) || !weighs(1) && l.parts[1].hasAtom(row, y)
}

// weigh returns the log of the weighted sum, over the points and families within
// l, of something whose log is given for each of them.
func (l *law) weigh(row int, logOf func(part *law, args []formula.Node) formula.Node) formula.Node {
	args := l.nodes(l.args, row)
	if l.guards = nil; l.parts == nil {
		return logOf(l, args)
	}
	l.guardAll(args)
	return l.g.Add(l.mix(args[0], l.parts[0].weigh(row, logOf), l.parts[1].weigh(row, logOf)), l.validity(l.guards))
}

// logTruth returns the log of 1 or of 0.
func (c *compiler) logTruth(holds bool) formula.Node {
	if holds {
		return c.g.Const(0)
	}
	return c.g.Const(math.Inf(-1))
}

func (c *compiler) isNever(log formula.Node) bool { return math.IsInf(c.g.Range(log).Hi, -1) }

// mix returns log(w*exp(a) + (1 - w)*exp(b)), in the smoothest form that neither
// underflows nor loses its digits within the ranges.
func (c *compiler) mix(w, a, b formula.Node) formula.Node {
	// Exp is safe up to the first size, and a difference keeps nine digits up to the second.
	const moderate, large = 600, 1e6
	g := c.g
	switch {
	case c.is(w, 1) || c.isNever(b):
		return g.Add(c.log(w), a)
	case c.is(w, 0) || c.isNever(a):
		return g.Add(c.logComplement(w), b)
	case a == b:
		return a
	}
	rest := g.Sub(g.Const(1), w)
	blend := func(x, y formula.Node) formula.Node { return g.Apply(formula.Log, g.Add(g.Mul(w, x), g.Mul(rest, y))) }
	ra, rb := g.Range(a), g.Range(b)
	// A part that underflows beside the other still counts where the other has no weight.
	atEdges := func(sum formula.Node) formula.Node {
		if g.Range(rest).Lo <= 0 && ra.Lo-max(rb.Hi, 0) < -moderate {
			sum = g.Where(g.Compare(formula.LessOrEqual, rest, g.Const(0)), a, sum)
		}
		if g.Range(w).Lo <= 0 && rb.Lo-max(ra.Hi, 0) < -moderate {
			sum = g.Where(g.Compare(formula.LessOrEqual, w, g.Const(0)), b, sum)
		}
		return sum
	}
	switch floor, ceiling := max(ra.Lo, rb.Lo), max(ra.Hi, rb.Hi); {
	case floor > -moderate && ceiling < moderate:
		return atEdges(blend(g.Apply(formula.Exp, a), g.Apply(formula.Exp, b)))
	case floor > -large && ceiling < large:
		// exp(a) + exp(b) is taken out, by way of the one that has a floor.
		gap := g.Sub(a, b)
		both := g.Add(b, g.Apply(formula.Softplus, gap))
		if ra.Lo > rb.Lo {
			both = g.Add(a, g.Apply(formula.Softplus, g.Neg(gap)))
		}
		return atEdges(g.Add(both, blend(g.Apply(formula.Logistic, gap), g.Apply(formula.Logistic, g.Neg(gap)))))
	}
	a, b = g.Add(c.log(w), a), g.Add(c.logComplement(w), b)
	greater := g.Max(a, b)
	sum := g.Add(greater, g.Apply(formula.Softplus, g.Sub(g.Min(a, b), greater)))
	if c.arrays != nil { // which has no caps
		return g.Where(g.Compare(formula.Equal, greater, c.logTruth(false)), greater, sum)
	}
	return g.Cap(sum, g.Add(greater, g.Const(0.7))) // above log 2, for where both are -Inf
}

// mixedLikelihood lowers a line whose distribution is a mixture or a point. The
// flag is 1 in a censored row.
//
// An observation that lies at a point is explained by no density, which gives that
// one number no probability; a distribution of whole numbers does add to it.
func (c *compiler) mixedLikelihood(line sampling, y *value, l *law, flag *value) Use {
	continuous := l.isContinuous()
	use := Use{Entry: line.Entry}
	var terms []formula.Node
	for _, group := range c.groupRows(y, append(l.values(), y, flag)) {
		x, censored := y.number(group.row), flag.number(group.row) == 1
		atom := continuous && l.hasAtom(group.row, x)
		term := l.weigh(group.row, func(part *law, args []formula.Node) formula.Node {
			switch {
			case part.isPoint() && censored:
				return c.logTruth(part.args[0].number(group.row) > x)
			case part.isPoint():
				return c.logTruth(part.args[0].number(group.row) == x)
			case censored:
				return part.logSurvivalOf(x, args)
			case atom:
				return c.logTruth(false)
			}
			return part.logDensityOf(x, args)
		})
		if !reals.holds(x) || c.isNever(term) {
			l.refuseRow(line, y, group.row)
		}
		terms, use.guards = append(terms, c.g.Mul(c.g.Const(float64(len(group.values))), term)), append(use.guards, l.lastGuards()...)
		c.checkSize()
	}
	use.Node = total(c.g, terms)
	return use
}

// isContinuous reports whether the families within l are continuous. All must agree.
func (l *law) isContinuous() bool {
	var whole, continuous bool
	for _, part := range l.all() {
		if part.parts == nil && !part.isPoint() {
			whole, continuous = whole || part.family.outcomes.whole, continuous || !part.family.outcomes.whole
		}
	}
	if whole && continuous {
		l.fail("mix distributions of one sort, or use point(c) for a value that recurs", "%s mixes a distribution of whole numbers with a continuous one", l.show(l.call))
	}
	return continuous
}

func (l *law) refuseRow(line sampling, y *value, row int) {
	place, number := y.rowPlace(row, line.Place)
	throw(place.Errorf("row %d of %s is %v, which no part of %s can give", number, l.show(line.observed), y.number(row), l.show(l.call)).
		Fix("correct the row, or choose another distribution at %s", line.Place))
}
