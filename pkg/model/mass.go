package model

import (
	"math"

	"github.com/bip/bip/pkg/formula"
)

// A mass is the probability that a distribution gives to a range.
type mass struct {
	log formula.Node
	// accurate is the event that log has not lost its digits.
	accurate formula.Node
}

// leastDifference is the least difference of two probabilities that still has
// nine digits.
const leastDifference = 1e-6

// between returns the mass of [low, high] under a distribution with a centre, a
// scale, and the standard distribution function 1/2 + odd(z).
func (d *density) between(low, high, centre, scale formula.Node, odd func(z formula.Node) formula.Node) *mass {
	g := d.g
	at := func(end formula.Node) formula.Node {
		if x, _ := g.Constant(end); math.IsInf(x, 0) {
			return g.Const(math.Copysign(0.5, x))
		}
		return odd(g.Div(g.Sub(end, centre), scale))
	}
	difference := g.Sub(at(high), at(low))
	// A scale of 0 has no weight in an integral.
	degenerate := g.Compare(formula.LessOrEqual, scale, g.Const(0))
	return &mass{
		log:      g.Where(degenerate, g.Const(0), g.Apply(formula.Log, difference)),
		accurate: g.Or(degenerate, g.Compare(formula.GreaterOrEqual, difference, g.Const(leastDifference))),
	}
}

func (d *density) normalOdd(z formula.Node) formula.Node {
	return d.scale(0.5, d.g.Apply(formula.Erf, d.scale(math.Sqrt2/2, z)))
}

func normalMass(d *density, low, high float64, args []formula.Node) *mass {
	return d.between(d.g.Const(low), d.g.Const(high), args[0], args[1], d.normalOdd)
}

func lognormalMass(d *density, low, high float64, args []formula.Node) *mass {
	return d.between(d.log(d.g.Const(low)), d.log(d.g.Const(high)), args[0], args[1], d.normalOdd)
}

func cauchyMass(d *density, low, high float64, args []formula.Node) *mass {
	return d.between(d.g.Const(low), d.g.Const(high), args[0], args[1], func(z formula.Node) formula.Node {
		return d.scale(1/math.Pi, d.g.Apply(formula.Atan, z))
	})
}

func laplaceMass(d *density, low, high float64, args []formula.Node) *mass {
	g := d.g
	return d.between(g.Const(low), g.Const(high), args[0], args[1], func(z formula.Node) formula.Node {
		below, above := g.Min(z, g.Const(0)), g.Max(z, g.Const(0))
		return d.scale(0.5, g.Sub(g.Apply(formula.Exp, below), g.Apply(formula.Exp, g.Neg(above))))
	})
}

func uniformMass(d *density, low, high float64, args []formula.Node) *mass {
	g := d.g
	overlap := g.Sub(g.Min(args[1], g.Const(high)), g.Max(args[0], g.Const(low)))
	some := g.Compare(formula.Greater, overlap, g.Const(0))
	return &mass{
		log:      g.Where(some, g.Apply(formula.Log, g.Div(overlap, g.Sub(args[1], args[0]))), g.Const(0)),
		accurate: g.Or(g.Compare(formula.GreaterOrEqual, overlap, g.Const(0)), g.Compare(formula.Greater, args[0], args[1])),
	}
}

// survivors returns the mass of [low, high] given the cumulative hazard H:
// exp(-H(low)) * (1 - exp(-u)), with u = H(high) - H(low). The second factor is
// 2t/(1 + t) with t = tanh(u/2), which keeps its digits for a small u.
func (d *density) survivors(low, high float64, hazard func(y formula.Node) formula.Node) *mass {
	g := d.g
	start := g.Const(0)
	if low > 0 {
		start = hazard(g.Const(low))
	}
	m := &mass{log: g.Neg(start), accurate: g.Const(1)}
	if !math.IsInf(high, 1) {
		t := g.Apply(formula.Tanh, d.scale(0.5, g.Sub(hazard(g.Const(high)), start)))
		m.log = g.Add(m.log, g.Sub(g.Apply(formula.Log, d.scale(2, t)), g.Apply(formula.Log1p, t)))
	}
	return m
}

func exponentialMass(d *density, low, high float64, args []formula.Node) *mass {
	return d.survivors(low, high, func(y formula.Node) formula.Node { return d.g.Mul(args[0], y) })
}

func weibullMass(d *density, low, high float64, args []formula.Node) *mass {
	return d.survivors(low, high, func(y formula.Node) formula.Node { return d.g.Pow(d.g.Div(y, args[1]), args[0]) })
}

// integerMass adds up the density over a short range of integers. It is nil for a long one.
func (d *density) integerMass(low, high float64, args []formula.Node) *mass {
	const mostValues = 1000
	if !(high-low < mostValues) || max(-low, high) > 1<<52 {
		return nil
	}
	g := d.g
	var terms []formula.Node
	peak := g.Const(0)
	for y := low; y <= high; y++ {
		terms = append(terms, d.logDensityAt(g.Const(y), args))
	}
	if d.arrays != nil { // which asks for no proof of accuracy, and so must not underflow
		peak = g.Const(-math.MaxFloat64)
		for _, term := range terms {
			peak = g.Max(peak, term)
		}
	}
	for i, term := range terms {
		terms[i] = g.Apply(formula.Exp, g.Sub(term, peak))
	}
	sum := total(g, terms)
	return &mass{log: g.Add(peak, g.Apply(formula.Log, sum)), accurate: g.Compare(formula.GreaterOrEqual, sum, g.Const(1e-290))}
}
