package model

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

func poisson(d *density, s sample, args []formula.Node) {
	g, rate, count := d.g, args[0], s.total()
	switch sum, _ := g.Constant(count); {
	case d.mayBeLarge(s, count):
		d.add(d.logPoisson(count, rate))
	case s.values != nil && sum >= largeCount:
		for _, y := range s.values {
			d.normalise(g.Const(logPoisson(y, sum/s.size())))
		}
		d.add(d.belowPeak(count, d.scale(s.size(), rate)))
	default:
		d.normalise(g.Neg(s.logFactorials(g.Const(0), 1)))
		d.add(d.decay(count, g.Const(s.size()), rate, d.log(rate)))
	}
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
	case isLogistic && d.arrays != nil && !d.arrays.uncancelled && !g.Singular(z): // one function for each row, not two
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
	successes, all := s.total(), d.scale(s.size(), n)
	if d.mayBeLarge(s, n) {
		d.add(d.only(possible, d.logBinomial(successes, g.Sub(n, successes), n, p)))
		return
	}
	if trials, fixed := g.Constant(n); fixed && trials >= largeCount && s.values != nil && d.is(possible, 1) {
		sum, _ := g.Constant(successes)
		mean := sum / s.size()
		for _, y := range s.values {
			d.normalise(g.Const(logBinomial(y, trials-y, mean/trials, (trials-mean)/trials)))
		}
		d.add(d.trialsBelowPeak(successes, g.Sub(all, successes), all, p))
		return
	}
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
