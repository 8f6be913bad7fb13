package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// line is an integral over one level's variable, with those outside it fixed.
type line struct {
	*integral
	*level
	tolerance float64
	// floor is the logarithm of an error that the level outside would not notice.
	floor float64
	// seen is the logarithm of about the least that its size can be.
	seen float64
	// measured counts the panels that have been sampled.
	measured int
	// retreated is set once an end has been moved in.
	retreated bool
}

// along integrates over l and the levels inside it.
func (in *integral) along(l *level, tolerance, floor float64) estimate {
	ln := line{integral: in, level: l, tolerance: tolerance, floor: floor, seen: nothing}
	l.panels = l.panels[:0]
	remembered := ln.begin()
	total := ln.refine()
	if l.depth > 0 && in.stop == nil {
		ln.remember(remembered, total)
		ln.noteCrest(total.size)
	}
	return total
}

// refine splits the panels with the largest errors until their sum is small, then
// audits them all, and goes on if any fails.
func (ln *line) refine() estimate {
	mostPanels := 1 << 10
	if ln.depth == 0 || ln.integer {
		mostPanels = 1 << 14
	}
	for {
		total, open, worst, stuck := ln.tally()
		if ln.stop != nil || len(ln.panels) > mostPanels {
			total.error, total.flaw = max(total.error, total.size), rough
			return total
		}
		ln.seen = total.size
		target := ln.target(total.size)
		enough := max(target, stuck.error)
		if open > enough {
			const spread = 7 // errors e^7 below the worst wait: it may hide a peak that dwarfs them
			threshold := min(worst, max(worst-spread, enough-elementary.Log(float64(len(ln.panels)))))
			ln.revise(func(p *panel) bool { return p.flaw == sound && p.error >= threshold && ln.split(p, true) })
			continue
		}
		// A panel may hide e^-3 of the error allowed, give or take the rounding of
		// a very large logarithm.
		floor, passed := max(enough-3, -1e300), true
		floor += 1e-10 * math.Abs(floor)
		lo, hi := ln.frontier(total.size, floor)
		ln.revise(func(p *panel) bool {
			if p.hi.x <= lo || p.lo.x >= hi || ln.audit(p, floor) {
				return false
			}
			passed = false
			return ln.examine(p, floor)
		})
		if passed {
			if ln.weary() && total.size < ln.floor && total.error <= ln.floor {
				return bound(ln.floor)
			}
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
	ln.spend(int64(40 * (1 + len(ln.panels))))
	return total, open, worst, stuck
}

// target returns the logarithm of the error allowed to an integral of this size.
func (ln *line) target(size float64) float64 {
	if size == nothing {
		return nothing
	}
	// Far below the floor, the level outside still needs the logarithm to a
	// thousandth, to see where it leads, if that can be had with a few panels.
	unnoticed := ln.floor
	if !ln.weary() {
		unnoticed = min(ln.floor, size-3+(ln.floor-size)/1000)
	}
	// No logarithm is better than its rounding.
	rounding := 0x1p-50 * math.Abs(size)
	return max(size+elementary.Log(ln.tolerance), unnoticed, size+rounding+elementary.Log(min(1, rounding)))
}

// weary reports whether the line has had all the effort that one too small to matter gets.
func (ln *line) weary() bool {
	if ln.moving || ln.inner(ln.level) != nil { // dear, or prone to noise where edges meet
		return len(ln.panels) > 40
	}
	return len(ln.panels) > 400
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

// add covers a stretch with panels, one between each two edges if those are few.
func (ln *line) add(s stretch) {
	if ln.stop != nil || ln.integer && s.lo.x > s.hi.x || !ln.integer && s.lo.x >= s.hi.x {
		return
	}
	if !s.smooth && !ln.short(s) {
		var edges []edge
		if edges, s.smooth = ln.edges(ln.level, ln.switches, s.lo.x, s.hi.x); s.smooth {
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
	// The audit can often dismiss a tail, or a sliver between two corners, for less
	// than samples cost, and has it measured if it cannot. An outermost tail is
	// measured anyway, since a mean can fail to exist on the strength of a faint one.
	dismissible := s.tail != 0 && (ln.depth > 0 || ln.concave)
	if ln.inner(ln.level) != nil {
		dismissible = s.tail != 0 && ln.concave || s.lo.kind == boundary && s.hi.kind == boundary && s.hi.x-s.lo.x < ln.sliver(s.lo.x)
	}
	if !dismissible || ln.short(s) {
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
	ends := []end{{x: e.Mid(), slack: e.Width() / 2, blur: e.blur, kind: boundary, turns: e.corner && ln.curved}}
	if e.Width() > ln.sliver(e.Mag()) || e.corner && e.Width() > ln.resolution(e.Mag())+ln.finest { // wide enough to hold something
		ends = []end{{x: e.Lo, kind: boundary, turns: ends[0].turns}, {x: e.Hi, kind: boundary, turns: ends[0].turns}}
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
	return l.integer && s.hi.x-s.lo.x < fewTerms && (max(-s.lo.x, s.hi.x) < 1<<53 || l.side.IsPoint())
}

// measure samples a panel and applies the rule.
func (ln *line) measure(p *panel) {
	ln.measured++
	var all [points]estimate
	samples := all[:p.place(ln.level)]
	if ln.inner(ln.level) == nil {
		ln.evaluate(ln.level, p.xs[:len(samples)], samples)
	} else {
		ln.descendAll(p, samples)
		if len(samples) == points && (ln.retreat(p, samples, &p.lo, 0, 1) || ln.retreat(p, samples, &p.hi, last, -1)) {
			p.reset(p.stretch, ln.level)
			ln.measure(p)
			return
		}
	}
	p.apply(ln.level, samples, ln.tolerance)
	if ln.short(p.stretch) && ln.inner(ln.level) == nil {
		p.flaw = max(p.suspect, noisy) // an exact sum: only rounding is left
	}
	if p.resolved {
		ln.seen = max(ln.seen, p.size)
	}
}

// descendAll takes the panel's samples from its middle outward, so that the
// line's size is known before its ends, where inner integrals tend to degenerate.
func (ln *line) descendAll(p *panel, samples []estimate) {
	middle := len(samples) / 2
	samples[middle] = ln.descend(p, middle)
	for _, step := range [2]int{1, -1} {
		for i := middle + step; 0 <= i && i < len(samples); i += step {
			samples[i] = ln.descend(p, i)
			if a, b := samples[i-step], samples[i]; a.error < a.size && b.error < b.size {
				ln.seen = max(ln.seen, min(a.size, b.size)+elementary.Log(math.Abs(p.xs[i]-p.xs[i-step])))
			}
		}
	}
}

// descend integrates over the inner levels at the panel's i-th point. Where an
// enclosure shows that to be far too small to matter, it gives that bound instead.
func (ln *line) descend(p *panel, i int) estimate {
	inner, floor := ln.inner(ln.level), ln.unnoticed(p, i)
	ln.fix(ln.level, p.xs[i])
	e := bound(ln.ceilingOf(ln.box, false))
	if e.size > floor-drop || (p.thorough || ln.seen == nothing) && e.size > nothing {
		e = ln.along(inner, ln.tolerance/2, floor)
		ln.box[inner.variable] = inner.inside
	} else {
		ln.crest[inner.variable] = interval.Empty()
	}
	ln.keepCrest(p, i)
	return e
}

// unnoticed returns the logarithm of an error in the i-th sample that would not matter.
func (ln *line) unnoticed(p *panel, i int) float64 {
	const slight = 4
	allowed := ln.floor
	if ln.seen > nothing {
		allowed = ln.target(ln.seen)
	}
	if ln.short(p.stretch) {
		return allowed - slight
	}
	return allowed - slight - elementary.Log(p.width(i))
}

// retreat deals with an end at which the inner integral degenerates, as when a
// scale reaches 0. At a boundary it samples a little further in. Where the
// panel extrapolates anyway, it moves the end to the last sound sample, and
// reports that the panel must be measured again.
func (ln *line) retreat(p *panel, samples []estimate, e *end, first, step int) bool {
	spoilt := 0
	for spoilt < last && samples[first+spoilt*step].flaw > noisy {
		spoilt++
	}
	switch {
	case spoilt == 0 || spoilt > last-4:
	case e.kind == boundary && spoilt == 1 && !ln.integer:
		p.xs[first] += (p.xs[first+step] - p.xs[first]) * 1e-5
		samples[first] = ln.descend(p, first)
	case e.kind == beyond && samples[first].error > ln.unnoticed(p, first):
		e.x, ln.retreated = p.xs[first+(spoilt+1)*step], true
		return true
	}
	return false
}
