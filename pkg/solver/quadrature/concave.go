package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval/elementary"
)

// Many densities are log-concave, and then so are their integrals over the inner
// variables (Prékopa). Such a function that has fallen from its peak falls on at
// least as fast, so its tails need neither samples nor enclosures.

// findConcave marks the levels on which the density is log-concave, and the weight
// too mild to raise a second peak from its tails.
func (in *integral) findConcave(logDensity, weight formula.Node) {
	g := in.graph
	var variables formula.VariableSet
	straight := func(n formula.Node) bool { return g.Concave(n, variables) && g.Concave(g.Neg(n), variables) }
	wild := func(n formula.Node) bool {
		for _, fn := range []formula.Func{formula.Exp, formula.Logistic} {
			if argument, ok := g.Argument(fn, n); ok {
				return !straight(argument)
			}
		}
		return !straight(n) && !g.Concave(g.Where(n, g.Const(0), g.Const(nothing)), variables)
	}
	for _, l := range slices.Backward(in.levels) {
		variables |= 1 << l.variable
		if l.integer || !g.Concave(logDensity, variables) || slices.ContainsFunc(g.Factors(weight), wild) {
			return
		}
		l.concave = true
	}
}

// frontier returns the points beyond which a concave line holds less than
// exp(floor) on each side. They are infinite where that is not known.
func (ln *line) frontier(size, floor float64) (lo, hi float64) {
	lo, hi = math.Inf(-1), math.Inf(1)
	if !ln.concave || size == nothing {
		return lo, hi
	}
	// The weight may have a zero at a panel's end. So the chord stays clear of that,
	// in a panel past the top that is not narrow, and lies lower than a zero alone could put it.
	const inset, narrowest, fall = 3, 8, 18
	top := ln.top()
	floor = min(floor, size-fall)
	spent := func(p *panel, from, to int) bool {
		slope := (p.heights[from] - p.heights[to]) / math.Abs(p.xs[to]-p.xs[from])
		return p.heights[to] > nothing && slope > 0 && p.heights[to]-elementary.Log(slope) <= floor
	}
	for _, p := range ln.panels {
		if !p.resolved || p.to-p.from < (top.to-top.from)/narrowest {
			continue
		}
		if p.lo.x <= top.lo.x && spent(p, inset+1, inset) {
			lo = max(lo, p.lo.x)
		}
		if p.hi.x >= top.hi.x && spent(p, last-inset-1, last-inset) {
			hi = min(hi, p.hi.x)
		}
	}
	return lo, hi
}
