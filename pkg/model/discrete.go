package model

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

func poisson(d *density, s sample, args []formula.Node) {
	g, rate := d.g, args[0]
	count, size := s.total(), g.Const(s.size())
	term := d.decay(count, size, rate, d.log(rate))
	sum, _ := g.Constant(count)
	if s.values == nil || sum < largeCount {
		d.normalise(g.Neg(s.logFactorials(g.Const(0), 1)))
		d.add(term)
		return
	}
	// The terms would cancel, so they are taken relative to those at the sample's mean.
	mean := sum / s.size()
	for _, y := range s.values {
		d.normalise(g.Const(logPoisson(y, mean)))
	}
	centre := g.Const(mean)
	excess := g.Sub(rate, centre)
	share := g.Div(excess, centre)
	// Its peak is about 0. The cap also keeps a sum from multiplying the excess out.
	near := g.Cap(g.Sub(g.Mul(count, g.Apply(formula.Log1p, share)), g.Mul(size, excess)), g.Const(1+1e-20*sum))
	far := g.Sub(term, g.Sub(g.Mul(count, g.Apply(formula.Log, centre)), g.Mul(size, centre)))
	d.add(g.Where(g.Compare(formula.Less, g.Apply(formula.Abs, share), g.Const(0.5)), near, far))
}

// largeCount is where the rounding of count*log(rate) passes about 1e-8.
const largeCount = 1e7

// logPoisson returns the log-probability of a count, by Stirling's series if it is large.
func logPoisson(y, rate float64) float64 {
	if y < 1e4 || rate < y/2 {
		factorial, _ := math.Lgamma(y + 1)
		return y*math.Log(rate) - rate - factorial
	}
	return y*math.Log1p((rate-y)/y) - (rate - y) - math.Log(2*math.Pi*y)/2 - 1/(12*y)
}

func bernoulli(d *density, s sample, args []formula.Node) {
	d.add(d.trials(s, d.g.Const(1), args[0]))
}

// trials returns the log-probability of the sample's successes, each out of n
// trials, in one given order.
func (d *density) trials(s sample, n, p formula.Node) formula.Node {
	g, successes := d.g, s.total()
	failures := g.Sub(d.scale(s.size(), n), successes)
	switch z, isLogistic := g.Argument(formula.Logistic, p); { // a term that is not needed is not built
	case isLogistic && d.arrays != nil && !g.Singular(z): // one function for each row, not two
		return g.Sub(g.Mul(successes, z), g.Mul(d.scale(s.size(), n), g.Apply(formula.Softplus, z)))
	case d.is(successes, 0):
		return d.times(failures, d.logComplement(p))
	case d.is(failures, 0):
		return d.times(successes, d.log(p))
	}
	return g.Add(d.times(successes, d.log(p)), d.times(failures, d.logComplement(p)))
}

func binomial(d *density, s sample, args []formula.Node) {
	g, n, p := d.g, args[0], args[1]
	if !d.isWhole(n) {
		d.fail("make it data, or a sum of unknowns that have integer: true", "the n of binomial may not be a whole number")
	}
	_, greatest := s.ends()
	possible := g.Compare(formula.LessOrEqual, greatest, n)
	d.normalise(g.Neg(s.logFactorials(g.Const(0), 1)))
	if d.is(possible, 1) {
		d.normalise(d.logFalling(s, n))
		d.add(d.trials(s, n, p))
		return
	}
	d.add(d.only(possible, g.Add(d.logFalling(s, n), d.trials(s, n, p))))
}

// logFalling returns the sum of log(n!/(n-y)!) over the sample.
func (d *density) logFalling(s sample, n formula.Node) formula.Node {
	g := d.g
	// The two factorials nearly cancel when n is large, so a short product of an
	// unknown n is multiplied out.
	const mostFactors = 512
	if _, fixed := g.Constant(n); fixed || s.values == nil || slices.Max(s.values) > mostFactors {
		return g.Sub(d.scale(s.size(), g.Apply(formula.Lgamma, g.Add(n, g.Const(1)))), s.logFactorials(n, -1))
	}
	values, counts := s.distinct()
	var terms []formula.Node
	above, factor := s.size(), 0.0
	for i, y := range values {
		for ; factor < y; factor++ {
			terms = append(terms, d.scale(above, g.Apply(formula.Log, g.Sub(n, g.Const(factor)))))
		}
		above -= counts[i]
	}
	return total(g, terms)
}

// isWhole reports whether n is a whole number plus whole multiples of integer unknowns.
func (c *compiler) isWhole(n formula.Node) bool {
	if x, fixed := c.g.Constant(n); fixed {
		return x == math.Floor(x)
	}
	constant, terms := c.g.Linear(n)
	for _, t := range terms {
		integer := int(t.Node) < len(c.g.Domain()) && c.g.Domain()[t.Node].Integer || c.arrays != nil && c.arrays.whole[t.Node]
		if !integer || !isExactly(t, math.Floor(t.Coef)) {
			return false
		}
	}
	return isExactly(constant, math.Floor(constant.Coef))
}
