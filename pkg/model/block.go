package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/study"
)

// A Prior is the distribution of a block given its parents, truncated to its range.
type Prior struct {
	Law
	// Entry is empty for a Flat prior.
	Entry study.Entry
	// Parents holds the blocks that the arguments depend on.
	Parents []int
	// Proper is false for a Flat prior on an endless range. Normalised is false too if
	// LogDensity lacks a constant, so that the evidence is not known.
	Proper, Normalised bool
	// Cut reports that the range may leave out some of the law.
	Cut bool
	// Atoms holds the point masses of a continuous unknown, each one number or one for
	// every element. LogDensity is the log of the mass at them, and of the density elsewhere.
	Atoms      [][]float64
	LogDensity *Expr

	// elements is the log-density of each element, up to a constant, where integers
	// follow a continuous family.
	elements *Expr
}

// blockPrior lowers the prior of an unknown.
func (c *compiler) blockPrior(index int) Prior {
	u, own := c.Study.Unknowns[index], c.unknown(index)
	i := slices.IndexFunc(c.priors, func(f Formula) bool { return f.Name == u.Name })
	if i < 0 {
		return c.flatPrior(u)
	}
	c.formula = c.priors[i]
	p := Prior{Entry: c.formula.Entry, Proper: true, Normalised: true}
	if l := c.vectorLaw(c.formula.Expr, own); l != nil {
		if why := l.obstacle(u); why != "" {
			c.fail("remove the range of "+u.Name+", or fix the prior's parameters", "%s", why)
		}
		p.Law, p.Cut, p.LogDensity = l.export(u.Size), isBounded(u), c.wrap(l.logDensity(own))
		p.Normalised = !p.Cut && (l.field == nil || l.field.Normalised())
	} else {
		c.priorLaw(index).complete(&p, u, own.node)
	}
	for _, e := range p.exprs() {
		p.Parents = append(p.Parents, e.blocks...)
	}
	slices.Sort(p.Parents)
	p.Parents = slices.Compact(p.Parents)
	return p
}

func isBounded(u study.Unknown) bool { return !math.IsInf(u.Low, 0) || !math.IsInf(u.High, 0) }

func (c *compiler) flatPrior(u study.Unknown) Prior {
	p := Prior{Law: Law{Family: Flat, Len: max(u.Size, 1)}, LogDensity: c.wrap(zero)}
	width := u.High - u.Low
	if u.Integer {
		width++
	}
	if p.Proper = width < math.Inf(1); p.Proper && width > 0 {
		p.LogDensity = c.wrap(array.Const(-float64(p.Len) * math.Log(width)))
	}
	p.Normalised = p.Proper
	return p
}

// obstacle says why a vector's prior cannot be renormalised on its range, if that is
// needed. A cone with its tip at the mean holds the same mass at every scale.
func (l *vectorLaw) obstacle(u study.Unknown) string {
	if u.Integer {
		l.fail("remove integer: true, or choose another prior", "%s is continuous, but %s is an integer unknown", l.name, u.Name)
	}
	shapes := slices.Clone(l.args)
	atTip := func(end float64) bool {
		return math.IsInf(end, 0) || !slices.ContainsFunc(l.mean.numbers, func(m float64) bool { return m != end })
	}
	if atTip(u.Low) && atTip(u.High) {
		if l.name == "matern" {
			shapes = shapes[1:]
		} else {
			shapes = shapes[:len(shapes)-1]
		}
	}
	if !isBounded(u) || !slices.ContainsFunc(append(shapes, l.mean), func(v *value) bool { return !v.known() }) {
		return ""
	}
	return l.cutBy(u, "that amount cannot be computed for a whole vector")
}

func (l *law) cutBy(u study.Unknown, why string) string {
	return fmt.Sprintf("the range of %s cuts its prior %s by an amount that depends on other unknowns, and %s", u.Name, l.show(l.call), why)
}

// complete sets a prior under which the elements x of u are independent.
func (l *law) complete(p *Prior, u study.Unknown, x formula.Node) {
	c, g := l.compiler, l.g
	p.Law = c.export(l.density, l.args, l.parts, u.Size)
	atAtom, lattice := g.Const(0), false
	for _, part := range l.all() {
		switch {
		case part.isPoint():
			for _, at := range part.args[0].numbers {
				part.checkPoint(u, at)
			}
			if !u.Integer {
				p.Atoms, atAtom = append(p.Atoms, part.args[0].numbers), g.Or(atAtom, g.Compare(formula.Equal, x, c.at(part.args[0], 0)))
			}
		case part.parts == nil:
			p.Cut = p.Cut || part.isCut(u, c.nodes(part.args, 0))
			lattice = lattice || u.Integer && !part.family.outcomes.whole
		}
	}
	row := l.weigh(0, func(part *law, args []formula.Node) formula.Node {
		if part.isPoint() {
			return part.only(g.Compare(formula.Equal, x, args[0]), g.Const(0))
		}
		return part.only(g.Not(atAtom), part.logDensityAt(x, args))
	})
	if c.isNever(row) {
		l.refuseRange(u)
	}
	logDensity := c.sumRows(row, u.Size)
	if lattice {
		p.elements = c.expr(&value{rows: u.Size, node: row})
	}
	if p.Cut && (u.Integer || u.Low < u.High) {
		logMass := c.sumRows(l.weigh(0, func(part *law, args []formula.Node) formula.Node { return part.keptMass(p, u, args) }), u.Size)
		if fixed, ok := logMass.Constant(); ok && !reals.holds(fixed[0]) {
			l.refuseRange(u)
		}
		logDensity = array.Sub(logDensity, logMass)
	}
	p.LogDensity = c.wrap(logDensity)
}

// keptMass returns the log of the probability that a family or a point gives to u's range.
func (l *law) keptMass(p *Prior, u study.Unknown, args []formula.Node) formula.Node {
	g, low, high := l.g, max(u.Low, l.family.outcomes.least), min(u.High, l.family.outcomes.most)
	fixed := !slices.ContainsFunc(l.args, func(v *value) bool { return !v.known() })
	switch {
	case l.isPoint() || !l.isCut(u, args):
		return g.Const(0)
	case u.Integer && !l.family.outcomes.whole:
		if m := l.integerMass(math.Ceil(low), math.Floor(high), args); m != nil {
			return m.log
		}
		if !fixed || len(p.Parts) > 0 {
			l.fail("narrow the range of "+u.Name+" to at most 1000 integers", "%s", l.cutBy(u, "that amount cannot be computed for so many integers"))
		}
		p.Normalised = false
		return g.Const(0)
	case l.name == "normal":
		return l.normalShare(g.Const(low), g.Const(high), args[0], args[1])
	case l.name == "lognormal":
		return l.normalShare(g.Const(math.Log(low)), g.Const(math.Log(high)), args[0], args[1])
	}
	s := &share{family: l.family, low: low, high: high}
	if u.Integer {
		s.low--
	}
	if fixed {
		return l.at(l.rowwise(Number, l.args, s.log, nil), 0)
	}
	rows, nodes := l.commonShape(l.args).rows, make([]*array.Node, len(args))
	for i, arg := range l.args {
		nodes[i] = l.array(arg)
	}
	n := g.Input(interval.Interval{Lo: math.Inf(-1)}, false)
	l.arrays.Nodes[n] = array.Call(s, max(rows, 1), nodes...)
	return n
}
