package model

import (
	"fmt"
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/study"
)

// prior lowers one unknown's prior. The use is undefined where a parameter is.
// An obstacle says why the log-density could not be completed.
func (c *compiler) prior(f Formula) (logDensity formula.Node, use Use, obstacle string) {
	c.formula = f
	g, index := c.g, c.symbols[syntax.Fold(f.Name)].index
	u := c.Study.Unknowns[index]
	d, values := c.newDensity()
	if d.family.outcomes.whole && !u.Integer {
		c.fail("add integer: true to "+u.Name, "%s gives whole numbers, but %s is not an integer unknown", d.name, u.Name)
	}
	for i, v := range values {
		c.scalar(f.Expr.(*syntax.Call).Args[i], v)
	}
	args := c.nodes(values, 0)
	logDensity = d.logDensityAt(g.Var(index), args)
	if math.IsInf(g.Range(logDensity).Hi, -1) {
		c.fail("change the prior or the range", "%s gives no probability to the range [%v, %v] of %s", c.show(f.Expr), u.Low, u.High, u.Name)
	}

	use = Use{Entry: f.Entry, Node: d.validity(), guards: d.guards}
	conditional := false
	for _, arg := range args {
		conditional = conditional || g.Variables(arg) != 0
		if !g.Total(arg) {
			use.Node = g.Add(use.Node, g.Compare(formula.Less, arg, g.Const(0)))
		}
	}
	if !conditional || !d.isCut(u, args) {
		return logDensity, use, ""
	}
	logMass, why := d.logMass(u, args)
	if why != "" {
		return logDensity, use, fmt.Sprintf("the range of %s cuts its prior %s by an amount that depends on other unknowns, and %s", u.Name, c.show(f.Expr), why)
	}
	return g.Sub(logDensity, logMass), use, ""
}

// logDensityAt returns the log-density at y, which is -Inf outside the family's outcomes.
func (d *density) logDensityAt(y formula.Node, args []formula.Node) formula.Node {
	g, outcomes := d.g, d.family.outcomes
	d.terms, d.normaliser, d.guards, d.scales, d.scaleIndex = nil, 0, nil, nil, nil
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
