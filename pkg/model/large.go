package model

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// With large counts or shapes, the terms of a log-density are far larger than their sum. The
// forms here take each term relative to its peak, so that nothing cancels.

// largeCount is where the rounding of count*log(rate) passes about 1e-8.
const largeCount = 1e7

// stirlingFrom is where three terms of Stirling's series are as good as the rounding of log Γ.
const stirlingFrom = 100

// logPoisson returns the log-probability of a count, which need not be whole.
func logPoisson(count, mean float64) float64 {
	switch {
	case count == 0:
		return -mean
	case count < stirlingFrom:
		factorial, _ := math.Lgamma(count + 1)
		return count*math.Log(mean) - mean - factorial
	}
	return count*formula.Deviance.At(mean/count, 0) - logRootTwoPi - math.Log(count)/2 - (1.0/12-1/(360*count*count))/count
}

// logBinomial returns the log-probability of so many successes and failures, whose chances are p and q.
func logBinomial(successes, failures, p, q float64) float64 {
	n := successes + failures
	return logPoisson(successes, n*p) + logPoisson(failures, n*q) - logPoisson(n, n)
}

// belowPeak returns how far a Poisson log-probability lies below that at a mean equal to its count.
func (d *density) belowPeak(count, mean formula.Node) formula.Node {
	g := d.g
	return g.Where(g.Compare(formula.Greater, count, g.Const(0)), g.Mul(count, g.Apply(formula.Deviance, g.Div(mean, count))), g.Neg(mean))
}

// trialsBelowPeak is the same for successes in n trials.
func (d *density) trialsBelowPeak(successes, failures, n, p formula.Node) formula.Node {
	g := d.g
	if d.is(failures, 0) { // a sum would multiply n*(1 - p) out
		return g.Mul(n, d.log(p))
	}
	return g.Add(d.belowPeak(successes, g.Mul(n, p)), d.belowPeak(failures, g.Mul(n, g.Sub(g.Const(1), p))))
}

// logPoisson is the formula of [logPoisson].
func (d *density) logPoisson(count, mean formula.Node) formula.Node {
	return d.g.Add(d.belowPeak(count, mean), d.logPeak(count))
}

// logPeak is the formula of logPoisson(count, count).
func (d *density) logPeak(count formula.Node) formula.Node {
	g := d.g
	log := g.Apply(formula.Log, count)
	series := d.sum(g.Const(-logRootTwoPi), d.scale(-0.5, log), g.Div(g.Const(-1.0/12), count), d.scale(1.0/360, g.Pow(count, g.Const(-3))))
	plain := g.Sub(g.Sub(d.times(count, log), count), g.Apply(formula.Lgamma, g.Add(count, g.Const(1))))
	return g.Where(g.Compare(formula.Less, count, g.Const(stirlingFrom)), plain, series)
}

// logBinomial is the formula of [logBinomial].
func (d *density) logBinomial(successes, failures, n, p formula.Node) formula.Node {
	return d.sum(d.trialsBelowPeak(successes, failures, n, p), d.logPeak(successes), d.logPeak(failures), d.g.Neg(d.logPeak(n)))
}

// mayBeLarge reports whether a count or a shape of a row of the array form can be large.
func (d *density) mayBeLarge(s sample, size formula.Node) bool {
	return d.arrays != nil && s.values == nil && d.g.Range(size).Hi >= largeCount
}

// isNarrow reports whether the outcomes of gamma or beta lie so close that a large shape may fit them.
func isNarrow(family string, y interval.Interval) bool {
	return family == "gamma" && y.Hi < 1.01*y.Lo || family == "beta" && y.Width() < 0.01
}

// orCentred adds the terms of gamma or beta, or a row's centred form wherever its shape is large.
// That costs a logarithm for each row, which data are spared unless they suggest such a shape.
func (d *density) orCentred(s sample, shape, constant formula.Node, terms []formula.Node, centred func(y formula.Node) formula.Node) {
	g, y := d.g, s.unknown
	if d.mayBeLarge(s, shape) {
		if _, observed := d.arrays.Node(y).Constant(); !observed || isNarrow(d.name, g.Range(y)) || g.Range(shape).Lo >= largeCount {
			inside := g.And(g.Compare(formula.Greater, y, g.Const(0)), g.Compare(formula.Less, y, g.Const(d.family.outcomes.most)))
			d.add(g.Where(g.And(g.Compare(formula.GreaterOrEqual, shape, g.Const(largeCount)), inside), centred(y), total(g, append(terms, constant))))
			return
		}
	}
	d.normalise(constant)
	d.add(terms...)
}
