package quadrature

import (
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// A thin ridge that runs aslant can cross a window or a spike of an inner
// variable between two samples of an outer one, and neither sample would show it.
// So each inner integral notes its crest, the box around its highest point, and
// the audit follows the crest from one sample to the next.

// noteCrest records the crest of a finished line of this size.
func (ln *line) noteCrest(size float64) {
	if size == nothing {
		ln.crest[ln.variable] = interval.Empty()
		return
	}
	top := ln.top()
	best := top.highest()
	if ln.inner(ln.level) != nil {
		copy(ln.crest, top.crests[best])
	} else if size > ln.largest {
		ln.summit, ln.largest = top.heights[best], size
	}
	reach := 2 * elementary.Exp(size-top.heights[best])
	ln.crest[ln.variable] = interval.Interval{Lo: -reach, Hi: reach}.Shift(top.xs[best]).Intersect(ln.side)
}

// keepCrest stores the crest of the inner integral at the panel's i-th point.
func (ln *line) keepCrest(p *panel, i int) {
	p.crests[i] = append(p.crests[i][:0], ln.box...)
	for _, inner := range ln.levels[ln.depth+1:] {
		p.crests[i][inner.variable] = ln.crest[inner.variable]
	}
}

// crestShows reports whether the crest crosses no edge and no bend in one leap,
// except where the integrand is below the floor.
func (ln *line) crestShows(p *panel, floor float64) bool {
	if ln.bends == nil && ln.innerSwitches == nil || ln.concave || ln.inner(ln.level) == nil {
		return true
	}
	for i := range last {
		from, to := p.crests[i], p.crests[i+1]
		leaps, missing := false, false
		for _, inner := range ln.levels[ln.depth+1:] {
			a, b := from[inner.variable], to[inner.variable]
			leaps, missing = leaps || a.Hi < b.Lo || b.Hi < a.Lo, missing || a.IsEmpty() || b.IsEmpty()
		}
		if !leaps || missing {
			continue
		}
		path := ln.scratch[:0]
		for v := range from {
			path = append(path, from[v].Hull(to[v]))
		}
		ln.scratch = path
		if (ln.crossesEdge(from, to, path) || !ln.bendsShow(path, nil, from, to)) &&
			ln.ceilingOf(path, false) > floor && ln.ceilingOf(path, true) > floor {
			return false
		}
	}
	return true
}

// crossesEdge reports whether an inner edge may lie on the path between two
// boxes that are both clear of it.
func (ln *line) crossesEdge(from, to, path box) bool {
	side := func(c *crossing, b box) formula.Relation {
		switch r := ln.pivot(c, b); {
		case r.Lo > c.Threshold:
			return formula.Greater
		case r.Hi < c.Threshold:
			return formula.Less
		}
		return formula.Equal
	}
	for _, c := range ln.innerSwitches {
		if a := side(c, from); a != formula.Equal {
			if b := side(c, to); b != formula.Equal && (a != b || c.curved != nil && side(c, path) == formula.Equal) {
				return true
			}
		}
	}
	return false
}
