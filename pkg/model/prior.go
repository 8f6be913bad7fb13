package model

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/study"
)

// A factor is the prior of one scalar, given the others.
type factor struct {
	scalar     int
	logDensity formula.Node
	// use is undefined where a parameter is.
	use Use
	// obstacle says why logDensity could not be completed.
	obstacle string
}

// prior lowers one unknown's prior, row by row for a vector.
func (c *compiler) prior(f Formula) []factor {
	c.formula = f
	index := c.symbols[syntax.Fold(f.Name)].index
	own := c.unknown(index)
	if l := c.vectorLaw(f.Expr, own); l != nil {
		return c.vectorFactors(l, index)
	}
	l := c.priorLaw(index)
	factors := make([]factor, max(own.rows, 1))
	for row := range factors {
		factors[row] = c.factor(l, c.first[index]+row, row)
	}
	return factors
}

// priorLaw lowers the current formula, which gives each element of an unknown a prior.
func (c *compiler) priorLaw(index int) *law {
	f := c.formula
	l, own := c.newLaw(f.Expr), c.unknown(index)
	for _, part := range l.all() {
		if part.family.outcomes.whole && !c.Study.Unknowns[index].Integer {
			c.fail("add integer: true to "+f.Name, "%s gives whole numbers, but %s is not an integer unknown", part.name, f.Name)
		}
		for i, v := range part.args {
			if own.rows == 0 {
				c.scalar(part.call.Args[i], v)
			}
		}
	}
	c.commonShape(append([]*value{own}, l.values()...))
	return l
}

// checkPoint refuses a point mass at a value that u cannot take.
func (l *law) checkPoint(u study.Unknown, at float64) {
	if !reals.holds(at) || at < u.Low || at > u.High || u.Integer && at != math.Floor(at) {
		l.fail("move the point, or change the unknown", "%s cannot take the value %v of %s", u.Name, at, l.show(l.call))
	}
}

func (l *law) refuseRange(u study.Unknown) {
	l.fail("change the prior or the range", "%s gives no probability to the range [%v, %v] of %s", l.show(l.call), u.Low, u.High, u.Name)
}

func (c *compiler) factor(l *law, scalar, row int) factor {
	g, u := c.g, c.scalars[scalar]
	f := factor{scalar: scalar}
	f.logDensity = l.weigh(row, func(part *law, args []formula.Node) formula.Node {
		if !part.isPoint() {
			return part.logDensityAt(g.Var(scalar), args)
		}
		part.checkPoint(u, part.args[0].number(row))
		if u.Integer {
			return part.only(g.Compare(formula.Equal, g.Var(scalar), args[0]), g.Const(0))
		}
		return c.logTruth(false)
	})
	parameters := c.nodes(l.values(), row)
	f.use = c.parameterUse(l.lastGuards(), parameters)
	if s, ok := c.spikeOf(scalar); ok {
		f.logDensity = c.addSpike(s, l, f.logDensity)
	}
	if c.isNever(f.logDensity) {
		l.refuseRange(u)
	}
	if !c.varies(parameters...) {
		return f
	}
	logMass := l.weigh(row, func(part *law, args []formula.Node) formula.Node {
		if part.isPoint() || !part.isCut(u, args) {
			return g.Const(0)
		}
		logMass, why := part.logMass(u, args)
		if why != "" {
			f.obstacle = l.cutBy(u, why)
		}
		return logMass
	})
	if f.obstacle == "" {
		f.logDensity = g.Sub(f.logDensity, logMass)
	}
	return f
}

// varies reports whether any of the nodes depends on an unknown.
func (c *compiler) varies(nodes ...formula.Node) bool {
	return slices.ContainsFunc(nodes, func(n formula.Node) bool { return c.g.Variables(n) != 0 })
}

// parameterUse returns a use that is undefined where a parameter of the current
// formula is undefined or fails a guard.
func (c *compiler) parameterUse(guards []guard, args []formula.Node) Use {
	g := c.g
	use := Use{Entry: c.formula.Entry, Node: c.validity(guards), guards: guards}
	for _, arg := range args {
		if !g.Total(arg) {
			use.Node = g.Add(use.Node, g.Compare(formula.Less, arg, g.Const(0)))
		}
	}
	return use
}

// logDensityAt returns the log-density at y, which is -Inf outside the family's outcomes.
func (d *density) logDensityAt(y formula.Node, args []formula.Node) formula.Node {
	g, outcomes := d.g, d.family.outcomes
	d.reset()
	d.observe(sample{c: d.compiler, unknown: y}, args)
	inside := g.Const(1)
	if r := g.Range(y); r.Lo <= outcomes.least && !math.IsInf(outcomes.least, 0) {
		// The logs in these two densities have no limit that the graph could find at 0.
		relation := formula.GreaterOrEqual
		if d.name == "lognormal" || d.name == "weibull" {
			relation = formula.Greater
		}
		inside = g.Compare(relation, y, g.Const(outcomes.least))
	}
	if g.Range(y).Hi > outcomes.most {
		inside = g.And(inside, g.Compare(formula.LessOrEqual, y, g.Const(outcomes.most)))
	}
	return d.only(inside, d.close())
}

// isCut reports whether the values that u can take may hold less than all of the probability.
func (d *density) isCut(u study.Unknown, args []formula.Node) bool {
	support := interval.Interval{Lo: d.family.outcomes.least, Hi: d.family.outcomes.most}
	switch d.name {
	case "uniform":
		support = d.g.Range(args[0]).Hull(d.g.Range(args[1]))
	case "binomial":
		support.Hi = d.g.Range(args[0]).Hi
	}
	return u.Integer != d.family.outcomes.whole || u.Low > support.Lo || u.High < support.Hi
}

// logMass returns the log of the probability within u's range, or why it cannot.
func (d *density) logMass(u study.Unknown, args []formula.Node) (node formula.Node, why string) {
	g := d.g
	var m *mass
	switch low, high := max(u.Low, d.family.outcomes.least), min(u.High, d.family.outcomes.most); {
	case u.Integer:
		m = d.integerMass(low, high, args)
	case d.family.mass != nil:
		m = d.family.mass(d, low, high, args)
	}
	if m == nil {
		return 0, "that amount cannot be computed for this distribution and range"
	}
	if at := g.FindUndefined(g.Const(1), g.Where(m.accurate, g.Const(0), g.Const(math.NaN()))); at != nil {
		return 0, "too little is left at " + at.Place() + " to be computed accurately"
	}
	return m.log, ""
}
