package model

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// A sample is what a density is evaluated at: observations that share their
// parameters or, for a prior, one unknown. Densities are written in terms of
// its sums, so that a million observations cost no more than one.
type sample struct {
	c *compiler
	// values is nil for an unknown.
	values  []float64
	unknown formula.Node
}

func (s sample) size() float64 { return float64(max(len(s.values), 1)) }

// sum returns the sum over the sample of a function, given both as a formula
// and as an enclosure.
func (s sample) sum(build func(y formula.Node) formula.Node, enclose func(y interval.Interval) interval.Interval) formula.Node {
	if s.values == nil {
		return build(s.unknown)
	}
	return enclosed(s.c.g, pairwise(0, len(s.values), func(i int) interval.Interval { return enclose(interval.Point(s.values[i])) }))
}

func (s sample) total() formula.Node {
	return s.sum(func(y formula.Node) formula.Node { return y }, func(y interval.Interval) interval.Interval { return y })
}

// logs returns the sum of log y.
func (s sample) logs() formula.Node { return s.sum(s.c.log, interval.Interval.Log) }

// logComplements returns the sum of log(1 - y).
func (s sample) logComplements() formula.Node {
	return s.sum(s.c.logComplement, func(y interval.Interval) interval.Interval { return y.Neg().Log1p() })
}

// logFactorials returns the sum of log((from + sign*y)!), which only normalises.
func (s sample) logFactorials(from formula.Node, sign float64) formula.Node {
	g := s.c.g
	if start, fixed := g.Constant(from); fixed && s.values != nil {
		sum := 0.0
		for _, y := range s.values {
			term, _ := math.Lgamma(start + sign*y + 1)
			sum += term
		}
		return g.Const(sum)
	}
	return s.each(func(y formula.Node) formula.Node {
		return g.Apply(formula.Lgamma, g.Add(g.Add(from, g.Mul(g.Const(sign), y)), g.Const(1)))
	})
}

// ends returns the least and the greatest of the sample.
func (s sample) ends() (least, greatest formula.Node) {
	if s.values == nil {
		return s.unknown, s.unknown
	}
	return s.c.g.Const(slices.Min(s.values)), s.c.g.Const(slices.Max(s.values))
}

// each returns the sum of a function that does not collapse. It is built once
// for each distinct value.
func (s sample) each(build func(y formula.Node) formula.Node) formula.Node {
	if s.values == nil {
		return build(s.unknown)
	}
	g := s.c.g
	values, counts := s.distinct()
	s.c.checkUnrolled(len(values))
	terms := make([]formula.Node, len(values))
	s.c.buildRows(len(values), func(i int) { terms[i] = g.Mul(g.Const(counts[i]), build(g.Const(values[i]))) })
	return total(g, terms)
}

// distinct returns the sample's values in increasing order, with their counts.
func (s sample) distinct() (values, counts []float64) {
	for _, y := range slices.Sorted(slices.Values(s.values)) {
		if last := len(values) - 1; last >= 0 && values[last] == y {
			counts[last]++
		} else {
			values, counts = append(values, y), append(counts, 1)
		}
	}
	return values, counts
}

// pairwise adds up term(i) for i in [from, to) by halves, which keeps the
// enclosure within a few roundings however many terms there are.
func pairwise(from, to int, term func(i int) interval.Interval) interval.Interval {
	if to-from > 4 {
		middle := (from + to) / 2
		return pairwise(from, middle, term).Add(pairwise(middle, to, term))
	}
	var sum interval.Interval
	for i := from; i < to; i++ {
		sum = sum.Add(term(i))
	}
	return sum
}

func enclosed(g *formula.Graph, x interval.Interval) formula.Node {
	if x.IsPoint() {
		return g.Const(x.Lo)
	}
	return g.Enclosed(x.Mid(), x)
}
