package model

import (
	"maps"
	"math"
	"slices"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
)

// survivals holds, for each family that can be censored, what gives the sum of
// log P[Y > y] over a sample. Each keeps its digits far into the upper tail.
var survivals = map[string]func(d *density, s sample, args []formula.Node) formula.Node{
	"normal": func(d *density, s sample, args []formula.Node) formula.Node {
		return d.standardised(s, args, false, d.normalTail)
	},
	"lognormal": func(d *density, s sample, args []formula.Node) formula.Node {
		return d.standardised(s, args, true, d.normalTail)
	},
	"laplace": func(d *density, s sample, args []formula.Node) formula.Node {
		return d.standardised(s, args, false, d.laplaceTail)
	},
	"cauchy": func(d *density, s sample, args []formula.Node) formula.Node {
		return d.standardised(s, args, false, d.cauchyTail)
	},
	"exponential": func(d *density, s sample, args []formula.Node) formula.Node {
		return d.g.Neg(d.g.Mul(s.total(), args[0]))
	},
	"weibull": weibullSurvival,
	"uniform": uniformSurvival,
}

// censoring reads a line's distribution, and a flag that is 1 in each censored row.
func (c *compiler) censoring(e syntax.Expr) (_ *law, flag *value) {
	call, ok := callOf(e, "censored")
	if !ok {
		return c.newLaw(e), number(0)
	}
	c.needArguments(call, "censored(distribution, flag)")
	l := c.newLaw(call.Args[0])
	for _, part := range l.all() {
		if part.parts == nil && !part.isPoint() && survivals[part.name] == nil {
			c.fail("censor one of "+suggest.List(slices.Sorted(maps.Keys(survivals)))+", or write the log-likelihood as {log: formula}",
				"%s cannot be censored, because its survival function is not a formula", part.name)
		}
	}
	if flag = c.plain(call.Args[1]); !flag.known() {
		c.fail("use data that are 1 in a censored row and 0 in the others", "the flag %s depends on the unknowns", c.show(call.Args[1]))
	}
	l.checkKnown(parameter{"censoring flag", bits}, call.Args[1], flag)
	return l, flag
}

// outlast adds the probability of outcomes above those of a sample.
func (d *density) outlast(values []float64, args []formula.Node) {
	d.guardAll(args)
	values = slices.DeleteFunc(slices.Clone(values), func(y float64) bool { return y <= d.family.outcomes.least })
	if len(values) > 0 {
		d.add(survivals[d.name](d, sample{c: d.compiler, values: values}, args))
	}
}

// logSurvivalOf returns log P[Y > y].
func (d *density) logSurvivalOf(y float64, args []formula.Node) formula.Node {
	d.reset()
	d.outlast([]float64{y}, args)
	return d.close()
}

// standardised sums tail((y - centre)/scale), with log y for y if asked.
func (d *density) standardised(s sample, args []formula.Node, logs bool, tail func(z formula.Node) formula.Node) formula.Node {
	return d.positive(args[1], s.each(func(y formula.Node) formula.Node {
		if logs {
			y = d.log(y)
		}
		return tail(d.g.Div(d.g.Sub(y, args[0]), args[1]))
	}))
}

func (d *density) normalTail(z formula.Node) formula.Node { return d.g.Apply(formula.LogTail, z) }

func (d *density) laplaceTail(z formula.Node) formula.Node {
	g := d.g
	below := d.scale(-0.5, g.Apply(formula.Exp, g.Min(z, g.Const(0))))
	return g.Sub(g.Apply(formula.Log1p, below), g.Max(z, g.Const(0)))
}

func (d *density) cauchyTail(z formula.Node) formula.Node {
	g, one := d.g, d.g.Const(1)
	quarter := g.Apply(formula.Atan, one)
	angle := g.Sub(d.scale(2, quarter), g.Apply(formula.Atan, z))
	if g.Range(z).Hi > 1e4 { // the difference loses as many digits as z has
		angle = g.Where(g.Compare(formula.Greater, z, g.Const(1e3)), g.Apply(formula.Atan, g.Div(one, z)), angle)
	}
	return g.Apply(formula.Log, g.Div(angle, d.scale(4, quarter)))
}

func weibullSurvival(d *density, s sample, args []formula.Node) formula.Node {
	term := d.g.Neg(d.weibullHazard(s, args[0], args[1]))
	if r := d.g.Range(args[1]); r.Lo <= 0 || math.IsInf(r.Hi, 1) {
		return d.positive(args[0], term) // a shape of 0 would meet an infinite log
	}
	return term
}

func uniformSurvival(d *density, s sample, args []formula.Node) formula.Node {
	g, low, high := d.g, args[0], args[1]
	d.guard(g.Compare(formula.LessOrEqual, low, high), "the low of uniform is above its high")
	_, greatest := s.ends()
	possible := g.And(g.Compare(formula.Less, greatest, high), g.Compare(formula.Less, low, high))
	return d.only(possible, s.each(func(y formula.Node) formula.Node {
		return g.Apply(formula.Log, g.Div(g.Sub(high, g.Max(y, low)), g.Sub(high, low)))
	}))
}
