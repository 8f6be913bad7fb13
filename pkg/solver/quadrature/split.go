package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval/elementary"
)

// resolution returns the width of the narrowest panel near x whose nodes are
// still distinct floats.
func (l *level) resolution(x float64) float64 { return max(0x1p-43*math.Abs(x), l.finest*0x1p-60) }

// cut parts a stretch in two. In a sum, the term at the cut goes to the first.
func (l *level) cut(s stretch, at end) (before, after stretch) {
	s.tail, s.clings = 0, 0
	before, after = s, s
	before.hi, after.lo = at, at
	if l.integer {
		before.hi.x = math.Floor(at.x)
		after.lo.x = before.hi.x + 1
	}
	return before, after
}

// room reports whether a cut at x leaves something to sample on both sides.
func (l *level) room(s stretch, x float64) bool {
	if s.lo.kind == beyond && math.Abs(elementary.Log((x-s.anchor)/(s.lo.x-s.anchor))) < 1 ||
		s.hi.kind == beyond && math.Abs(elementary.Log((x-s.anchor)/(s.hi.x-s.anchor))) < 1 {
		return false
	}
	if l.integer && math.Abs(x) < 1<<53 {
		return s.lo.x <= x && x < s.hi.x
	}
	return x-s.lo.x > l.resolution(x)+s.lo.slack && s.hi.x-x > l.resolution(x)+s.hi.slack
}

// split replaces p with smaller panels, or else marks it as stuck and reports
// false. It aims at the samples' peak if that is what the error is due to.
func (ln *line) split(p *panel, atPeak bool) bool {
	first := len(ln.panels)
	const smoothEnough = 2.9 // a power that halving soon deals with
	if ln.splitAtEnd(p, smoothEnough) || atPeak && !ln.short(p.stretch) && (ln.splitAtPeak(p) || ln.trim(p)) {
		return true
	}
	const manyDecades = 1000
	whole, middle := p.stretch, p.locate(0.5)
	if spread := whole.spread(0); !whole.logarithmic && spread > manyDecades && !whole.lo.turns && !whole.hi.turns {
		whole.logarithmic, whole.anchor = true, 0
		middle = math.Copysign(math.Sqrt(math.Abs(whole.lo.x))*math.Sqrt(math.Abs(whole.hi.x)), middle)
	}
	if p.logarithmic && math.Abs(p.span) > 4 { // a tail straightens out away from its peak
		if masses, best := p.masses(); masses[best] > nothing {
			middle = p.locate(0.25 + 0.5*rule().nodes[best])
		}
	}
	if !ln.room(whole, middle) {
		p.flaw = max(p.suspect, narrow)
		return false
	}
	before, after := ln.cut(whole, end{x: middle})
	ln.add(before)
	ln.add(after)

	if halves := ln.panels[first:]; len(halves) == 2 && p.smooth && !ln.integer {
		p.compare(halves[0], halves[1])
	}
	return true
}

// compare learns from how p's relative error has passed to its halves. One that
// stays in both, and is small, is rounding noise. One that keeps to a boundary
// points to a singularity there.
func (p *panel) compare(low, high *panel) {
	const small, unchanged, apart = -10, 2, 10
	switch a, b := low.error-low.size, high.error-high.size; {
	case max(a, b, p.error-p.size) < small && min(a, b) > p.error-p.size-unchanged:
		low.flaw, high.flaw = max(low.flaw, noisy), max(high.flaw, noisy)
	case a > b+apart && low.lo.kind == boundary:
		low.clings = min(p.clings, 0) - 1
	case b > a+apart && high.hi.kind == boundary:
		high.clings = max(p.clings, 0) + 1
	}
}

// singularEnd returns -1 or 1 if the integrand behaves like a power, below the
// highest, of the distance from the lower or upper end, and 0 otherwise.
func (p *panel) singularEnd(highest float64) int {
	power := func(e end, first, step int) bool {
		if e.kind != boundary {
			return false
		}
		exponent := func(i, j int) float64 {
			return (p.heights[j] - p.heights[i]) / elementary.Log((p.xs[j]-e.x)/(p.xs[i]-e.x))
		}
		near, far := exponent(first, first+step), exponent(first+step, first+2*step)
		return near < highest && math.Abs(near) > 1e-4 && far/near > 0.1 && far/near < 10 && (near < 0.8 || near > 3 || math.Abs(near-math.Round(near)) > 0.15)
	}
	const often = 4
	switch {
	case p.clings <= -often || power(p.lo, 0, 1):
		return -1
	case p.clings >= often || power(p.hi, last, -1):
		return 1
	}
	return 0
}

// splitAtEnd gives the half next to a singular end a logarithmic scale, on which
// a power is smooth.
func (ln *line) splitAtEnd(p *panel, highest float64) bool {
	if ln.integer || !p.smooth {
		return false
	}
	side := p.singularEnd(highest)
	before, after := ln.cut(p.stretch, end{x: p.locate(0.5)})
	half, e := &before, &before.lo
	if side > 0 {
		half, e = &after, &after.hi
	}
	width := half.hi.x - half.lo.x
	gap := max(min(ln.finest, width*0x1p-60), 4*ln.resolution(e.x), 4*(e.slack+e.blur))
	if side == 0 || width < 1000*gap {
		return false
	}
	half.logarithmic, half.anchor = true, e.x
	e.x, e.kind = e.x-float64(side)*gap, beyond
	ln.add(before)
	ln.add(after)
	return true
}

// splitAtBounds parts the samples of an outer panel from runs of mere bounds at
// its ends, since the two are audited in different ways.
func (ln *line) splitAtBounds(p *panel) bool {
	from, to := 0, last
	for from < last && p.heights[from+1] == nothing && p.heights[from] == nothing {
		from++
	}
	for to > from && p.heights[to-1] == nothing && p.heights[to] == nothing {
		to--
	}
	if ln.inner(ln.level) == nil || p.thorough || p.heights[p.highest()] == nothing || !slices.Contains(p.heights[:], nothing) {
		return false
	}
	// Samples that are decades apart leave most of the bounds between them, where inner integrals
	// are dear and of no use. A much shorter panel finds where they begin.
	const longest = 2
	kept := rule().nodes[to] - rule().nodes[from]
	ln.keep(p, from, to, !p.logarithmic || kept > 0.5 || kept*math.Abs(p.span) < longest)
	return true
}

// parabola is height + slope·(x-at) + curve·(x-at)².
type parabola struct{ at, height, slope, curve float64 }

// parabolaAround fits the heights of samples i-1, i and i+1.
func (p *panel) parabolaAround(i int) parabola {
	h := &p.heights
	below, above := p.xs[i]-p.xs[i-1], p.xs[i+1]-p.xs[i]
	rise, next := (h[i]-h[i-1])/below, (h[i+1]-h[i])/above
	return parabola{p.xs[i], h[i], (rise*above + next*below) / (below + above), (next - rise) / (below + above)}
}

// about returns the same parabola, written about x.
func (q parabola) about(x float64) parabola {
	d := x - q.at
	return parabola{x, q.height + d*(q.slope+d*q.curve), q.slope + 2*d*q.curve, q.curve}
}

// peakWithin returns the same parabola about its highest point from lo to hi.
func (q parabola) peakWithin(lo, hi float64) parabola {
	if q.curve < 0 {
		return q.about(max(lo, min(q.at-q.slope/(2*q.curve), hi)))
	}
	if q.about(lo).height > q.about(hi).height {
		return q.about(lo)
	}
	return q.about(hi)
}

// drop is how far below a peak its tails begin, in powers of e.
const drop = 27

// masses returns the logarithms of the samples on the panel's own scale,
// and the number of the greatest.
func (p *panel) masses() (masses column, best int) {
	for i, h := range p.heights[:p.count] {
		if masses[i] = h + elementary.Log(p.width(i)); masses[i] > masses[best] {
			best = i
		}
	}
	return masses, best
}

// trim cuts off the ends of a panel where its samples are far below the highest,
// if that leaves much less.
func (ln *line) trim(p *panel) bool {
	masses, best := p.masses()
	top := masses[best]
	from, to := 0, last
	for from < last && masses[from+1] < top-drop && masses[from] < top-drop {
		from++
	}
	for to > 0 && masses[to-1] < top-drop && masses[to] < top-drop {
		to--
	}
	if nodes := &rule().nodes; nodes[to]-nodes[from] > 0.5 {
		return false
	}
	if (from == 0 || !ln.room(p.stretch, p.xs[from])) && (to == last || !ln.room(p.stretch, p.xs[to])) {
		return false
	}
	ln.keep(p, from, to, p.thorough)
	return true
}

// keep adds the part of p between two samples, and what is left on each side as a tail.
func (ln *line) keep(p *panel, from, to int, thorough bool) {
	s, lo, hi := p.stretch, p.xs[from], p.xs[to]
	if from > 0 && ln.room(s, lo) {
		var before stretch
		before, s = ln.cut(s, end{x: lo})
		before.tail = 1
		ln.add(before)
	}
	if to < last && ln.room(s, hi) {
		var after stretch
		s, after = ln.cut(s, end{x: hi})
		after.tail = -1
		ln.add(after)
	}
	s.thorough = thorough
	ln.add(s)
}

// splitAtPeak fits a bell to the highest samples. If that is narrow, it gives
// each side of it a panel, and leaves the rest to two tails.
func (ln *line) splitAtPeak(p *panel) bool {
	best := p.highest()
	centre := max(1, min(best, last-1))
	bell, check := p.parabolaAround(centre), centre+2
	if check > last || centre > 1 && p.heights[centre-2] > p.heights[check] {
		check = centre - 2
	}
	if miss := bell.about(p.xs[check]).height - p.heights[check]; p.heights[check] > nothing && !(math.Abs(miss) < 0.25*(p.heights[best]-p.heights[check])) {
		return false
	}
	bell = bell.peakWithin(p.xs[max(best-1, 0)], p.xs[min(best+1, last)])
	reach := 2 * drop / (math.Abs(bell.slope) + math.Sqrt(bell.slope*bell.slope-4*min(bell.curve, 0)*drop))
	reach = max(reach, 2*ln.resolution(bell.at))
	if ln.integer {
		reach = max(reach, fewTerms/2)
	}
	covered := min(bell.at+reach, p.hi.x) - max(bell.at-reach, p.lo.x)
	if !(covered < 0.75*(p.hi.x-p.lo.x) && bell.curve*reach*reach < 1) {
		return false
	}
	var parts [4]stretch
	count, rest, restTail := 0, p.stretch, int8(0)
	for k := -1; k <= 1; k++ {
		x := bell.at + float64(k)*reach
		if !ln.room(rest, x) || k == 0 && min(x-rest.lo.x, rest.hi.x-x) < reach/8 {
			continue
		}
		parts[count], rest = ln.cut(rest, end{x: x})
		parts[count], restTail = parts[count].asTail(int8(max(0, -k)), bell.at), -int8(max(0, k))
		count++
	}
	if count == 0 {
		return false
	}
	parts[count] = rest.asTail(restTail, bell.at)
	for _, s := range parts[:count+1] {
		ln.add(s)
	}
	return true
}
