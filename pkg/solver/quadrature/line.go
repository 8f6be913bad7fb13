package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/interval/elementary"
)

// line is an integral over one level's variable, with those outside it fixed.
type line struct {
	*integral
	*level
	tolerance float64
	// floor is the logarithm of an error that the level outside would not notice.
	floor float64
	// seen is the logarithm of the size of the largest panel so far.
	seen float64
}

// line integrates over l and the levels inside it. It splits the panels with the
// largest errors until their sum is small, then audits them, and goes on if any fails.
func (in *integral) line(l *level, tolerance, floor float64) estimate {
	mostPanels := 1 << 10
	if l.depth == 0 || l.integer {
		mostPanels = 1 << 14
	}
	ln := line{in, l, tolerance, floor, nothing}
	l.panels = l.panels[:0]
	ln.begin()
	for {
		total, open, worst, stuck := ln.tally()
		if in.stop != nil {
			return total
		}
		if len(l.panels) > mostPanels {
			total.error, total.flaw = max(total.error, total.size), rough
			return total
		}
		ln.seen = total.size
		target := ln.target(total.size)
		enough := max(target, stuck.error)
		if open > enough {
			const spread = 7 // errors e^7 below the worst wait: it may hide a peak that dwarfs them
			threshold := min(worst, max(worst-spread, enough-elementary.Log(float64(len(l.panels)))))
			ln.revise(func(p *panel) bool { return p.flaw == sound && p.error >= threshold && ln.split(p, true) })
			continue
		}
		const slight = 4 // what a panel may hide, in powers of e below the error allowed
		changed := false
		ln.revise(func(p *panel) bool {
			if ln.audit(p, enough-slight) {
				return false
			}
			changed = true
			return ln.examine(p)
		})
		if !changed {
			if total.flaw = sound; stuck.error > target {
				total.flaw = stuck.flaw
			}
			return total
		}
	}
}

// tally adds up the panels. Of the errors that splitting can reduce, open is the
// sum and worst the greatest; stuck holds the others.
func (ln *line) tally() (total estimate, open, worst float64, stuck estimate) {
	total, open, worst, stuck = zero, nothing, nothing, zero
	for _, p := range ln.panels {
		total = total.plus(estimate{size: p.size, share: p.share, error: p.fixed})
		if p.flaw == sound {
			open, worst = logSum(open, p.error), max(worst, p.error)
		} else {
			stuck = stuck.plus(estimate{size: nothing, error: p.error, flaw: p.flaw})
		}
	}
	stuck = stuck.plus(estimate{size: nothing, error: total.error, flaw: narrow})
	total.error = logSum(open, stuck.error)
	ln.spent += int64(8 * len(ln.panels))
	return total, open, worst, stuck
}

// target returns the logarithm of the error allowed to an integral of this size.
func (ln *line) target(size float64) float64 {
	if size == nothing {
		return nothing
	}
	// Far below the floor, the level outside still needs the logarithm to a
	// hundredth, to see where it leads. No logarithm is better than its rounding.
	unnoticed := min(ln.floor, size-3+(ln.floor-size)/100)
	rounding := 0x1p-50 * math.Abs(size)
	return max(size+elementary.Log(ln.tolerance), unnoticed, size+rounding+elementary.Log(min(1, rounding)))
}

// revise drops the panels that replace reports having replaced.
func (ln *line) revise(replace func(*panel) bool) {
	for i := len(ln.panels) - 1; i >= 0 && ln.stop == nil; i-- {
		if replace(ln.panels[i]) {
			end := len(ln.panels) - 1
			ln.panels[i], ln.panels[end] = ln.panels[end], ln.panels[i]
			ln.panels = ln.panels[:end]
		}
	}
}

// begin lays the first panels: an endless range has a middle and tails.
func (ln *line) begin() {
	lo, hi := end{x: ln.side.Lo, kind: boundary}, end{x: ln.side.Hi, kind: boundary}
	middle := stretch{lo: lo, hi: hi}
	lo.kind, hi.kind = beyond, beyond
	var below, above stretch
	if ln.openLo {
		below, middle = ln.cut(middle, end{x: min(-1, 2*hi.x)})
		below.lo = lo
	}
	if ln.openHi {
		middle, above = ln.cut(middle, end{x: max(1, 2*lo.x)})
		above.hi = hi
	}
	ln.add(middle)
	if ln.openLo {
		ln.add(below)
	}
	if ln.openHi {
		ln.add(above)
	}
}

// add covers a stretch with panels, one between each two edges if those are few.
func (ln *line) add(s stretch) {
	if ln.integer && s.lo.x > s.hi.x || !ln.integer && s.lo.x >= s.hi.x {
		return
	}
	if !s.smooth && !ln.short(s) {
		var edges []edge
		if edges, s.smooth = ln.edges(ln.level, s.lo.x, s.hi.x); s.smooth {
			for _, e := range edges {
				s = ln.addUpTo(s, e)
			}
			ln.add(s)
			return
		}
	}
	count := len(ln.panels)
	if count == cap(ln.panels) || ln.panels[:count+1][count] == nil {
		ln.panels = append(ln.panels, new(panel))
	} else {
		ln.panels = ln.panels[:count+1]
	}
	p := ln.panels[count]
	p.reset(s, ln.level)
	if s.tail == 0 || ln.depth == 0 || ln.inner(ln.level) != nil || ln.short(s) {
		ln.measure(p)
	}
}

// addUpTo adds the part of s before an edge, and returns the part after it.
func (ln *line) addUpTo(s stretch, e edge) stretch {
	cutAt := func(at end) {
		var before stretch
		before, s = ln.cut(s, at)
		ln.add(before)
	}
	if ln.integer { // the terms on the edge make a sum of their own
		for _, x := range [2]float64{math.Ceil(e.Lo) - 1, math.Floor(e.Hi)} {
			if s.lo.x <= x && x < s.hi.x {
				cutAt(end{x: x})
			}
		}
		return s
	}
	ends := []end{{x: e.Mid(), slack: e.Width() / 2, kind: boundary}}
	if e.Width() > ln.resolution(e.Mag()) {
		ends = []end{{x: e.Lo, kind: boundary}, {x: e.Hi, kind: boundary}}
	}
	for _, at := range ends {
		switch {
		case at.x-at.slack <= s.lo.x:
			s.lo.absorb(at)
		case at.x+at.slack >= s.hi.x:
			s.hi.absorb(at)
		default:
			cutAt(at)
		}
	}
	return s
}

// short reports whether s is a sum to be added up term by term.
func (l *level) short(s stretch) bool {
	return l.integer && s.hi.x-s.lo.x < fewTerms && max(-s.lo.x, s.hi.x) < 1<<53
}

// measure samples a panel and applies the rule.
func (ln *line) measure(p *panel) {
	var all [points]estimate
	samples := all[:p.place(ln.level)]
	if inner := ln.inner(ln.level); inner == nil {
		ln.evaluate(ln.level, p.xs[:len(samples)], samples)
	} else {
		const slight = 6 // the share of the error left to each inner integral, in powers of e
		for i := range samples {
			ln.fix(ln.level, p.xs[i])
			floor := max(ln.floor, ln.seen+elementary.Log(ln.tolerance)) - slight - elementary.Log(p.slopes[i]+ln.finest)
			samples[i] = ln.integral.line(inner, ln.tolerance/2, floor)
			ln.box[inner.variable] = inner.side
		}
	}
	p.apply(ln.level, samples, ln.tolerance)
	if p.singularEnd() == 0 {
		ln.seen = max(ln.seen, p.size)
	}
}
