package model

import (
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// Condensed returns j with its long lines reduced to sufficient statistics where they have
// any, as a linear regression does. That costs as much as some hundreds of gradients, once
// for j and its copies by [Joint.Using]. The log-densities differ from j's by rounding alone.
func (j *Joint) Condensed() *Joint { return j.condensed().Using(j.simulators) }

// leastCondensed is the length from which a line is worth condensing.
const leastCondensed = 200

// summable names the families whose rows collapse when they share their parameters.
var summable = []string{"normal", "lognormal", "uniform", "beta", "gamma", "exponential", "poisson", "bernoulli"}

func (j *Joint) condense() *Joint {
	c, short, changed := j.compiler.fork(), *j, false
	short.Lines = slices.Clone(j.Lines)
	for i, line := range j.Lines {
		if line.Len < leastCondensed || line.UnknownSD || line.Censored != nil || !slices.Contains(summable, line.Family) {
			continue
		}
		if isNarrow(line.Family, interval.Interval{Lo: slices.Min(line.Observed), Hi: slices.Max(line.Observed)}) {
			continue // their sums would cancel
		}
		c.formula = line.source.Formula
		l, _ := c.censoring(line.source.Expr)
		if c.commonShape(l.args).rows == 0 {
			l.observe(sample{c: c, values: line.Observed}, c.nodes(l.args, 0))
		} else if line.repeats > 1 || !l.addLinearModel(line.holding(line.Observed), l.args) {
			continue
		}
		short.Lines[i].LogDensity, changed = c.wrap(c.sumRows(l.close(), 0)), true
		c.limit(short.Lines[i].LogDensity, line.LogDensity.limits...)
	}
	if !changed {
		return j
	}
	short.total()
	return &short
}

// Uncancelled returns the log-posterior in a form that is dearer, but whose terms cancel less over a box.
func (j *Joint) Uncancelled() *Expr {
	c, other := j.compiler.fork(), *j
	c.arrays.uncancelled, other.Lines = true, slices.Clone(j.Lines)
	for i, line := range j.Lines {
		if (line.Family == "bernoulli" || line.Family == "binomial") && line.Args[len(line.Args)-1].Len() > 1 {
			c.formula = line.source.Formula
			other.Lines[i] = c.line(line.source, line.holding(line.Observed), line.repeats)
		}
	}
	other.total()
	return other.LogPosterior
}
