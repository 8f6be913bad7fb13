package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/interval/elementary"
)

// resolution returns the width of the narrowest panel near x whose nodes are
// still distinct floats.
func (l *level) resolution(x float64) float64 { return max(0x1p-43*math.Abs(x), l.finest*0x1p-60) }

// cut parts a stretch in two. In a sum, the term at the cut goes to the first.
func (l *level) cut(s stretch, at end) (before, after stretch) {
	s.tail = 0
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
	if ln.splitAtEnd(p) || atPeak && p.tail == 0 && ln.splitAtPeak(p) {
		return true
	}
	middle := p.locate(0.5)
	if !ln.room(p.stretch, middle) {
		p.flaw = max(p.suspect, narrow)
		return false
	}
	before, after := ln.cut(p.stretch, end{x: middle})
	ln.add(before)
	ln.add(after)

	// A small error that halving leaves in both halves is rounding noise.
	const small, unchanged = -13, 2
	if halves := ln.panels[first:]; len(halves) == 2 && p.smooth && !ln.integer && p.error-p.size < small {
		a, b := halves[0].error-halves[0].size, halves[1].error-halves[1].size
		if min(a, b) > p.error-p.size-unchanged && max(a, b) < small {
			halves[0].flaw, halves[1].flaw = max(halves[0].flaw, noisy), max(halves[1].flaw, noisy)
		}
	}
	return true
}

// singularEnd returns -1 or 1 if the integrand behaves like a low power of the
// distance from the lower or upper end, and 0 otherwise.
func (p *panel) singularEnd() int {
	power := func(e end, first, step int) bool {
		if e.kind != boundary {
			return false
		}
		exponent := func(i, j int) float64 {
			return (p.heights[j] - p.heights[i]) / elementary.Log((p.xs[j]-e.x)/(p.xs[i]-e.x))
		}
		near, far := exponent(first, first+step), exponent(first+step, first+2*step)
		return near < 2.9 && math.Abs(near) > 1e-4 && far/near > 0.1 && far/near < 10 && (near < 0.9 || math.Abs(near-math.Round(near)) > 0.02)
	}
	switch {
	case power(p.lo, 0, 1):
		return -1
	case power(p.hi, last, -1):
		return 1
	}
	return 0
}

// splitAtEnd gives the half next to a singular end a logarithmic scale, on which
// a power is smooth.
func (ln *line) splitAtEnd(p *panel) bool {
	if ln.integer || !p.smooth {
		return false
	}
	side := p.singularEnd()
	before, after := ln.cut(p.stretch, end{x: p.locate(0.5)})
	half, e := &before, &before.lo
	if side > 0 {
		half, e = &after, &after.hi
	}
	width := half.hi.x - half.lo.x
	gap := max(min(ln.finest, width*0x1p-60), 4*ln.resolution(e.x), 4*e.slack)
	if side == 0 || width < 1000*gap {
		return false
	}
	half.logarithmic, half.anchor = true, e.x
	e.x, e.kind = e.x-float64(side)*gap, beyond
	ln.add(before)
	ln.add(after)
	return true
}

// parabola is height + slope·(x-at) + curve·(x-at)².
type parabola struct{ at, height, slope, curve float64 }

// parabolaAround fits the heights of samples i-1, i and i+1.
func (p *panel) parabolaAround(i int) parabola {
	below, above := p.xs[i]-p.xs[i-1], p.xs[i+1]-p.xs[i]
	rise, next := (p.heights[i]-p.heights[i-1])/below, (p.heights[i+1]-p.heights[i])/above
	return parabola{p.xs[i], p.heights[i], (rise*above + next*below) / (below + above), (next - rise) / (below + above)}
}

// peakWithin returns the same parabola about its highest point from lo to hi.
func (q parabola) peakWithin(lo, hi float64) parabola {
	about := func(x float64) parabola {
		d := x - q.at
		return parabola{x, q.height + d*(q.slope+d*q.curve), q.slope + 2*d*q.curve, q.curve}
	}
	if q.curve < 0 {
		return about(max(lo, min(q.at-q.slope/(2*q.curve), hi)))
	}
	if a, b := about(lo), about(hi); a.height > b.height {
		return a
	}
	return about(hi)
}

// splitAtPeak fits a bell to the highest samples. If that is narrow, it gives
// each side of it a panel, and leaves the rest to two tails.
func (ln *line) splitAtPeak(p *panel) bool {
	const drop = 27 // in powers of e, from the peak to where its tails begin
	best := 0
	for i, h := range &p.heights {
		if h > p.heights[best] {
			best = i
		}
	}
	bell := p.parabolaAround(max(1, min(best, last-1))).peakWithin(p.xs[max(best-1, 0)], p.xs[min(best+1, last)])
	reach := 2 * drop / (math.Abs(bell.slope) + math.Sqrt(bell.slope*bell.slope-4*min(bell.curve, 0)*drop))
	reach = max(reach, 2*ln.resolution(bell.at))
	if ln.integer {
		reach = max(reach, fewTerms/2)
	}
	covered := min(bell.at+reach, p.hi.x) - max(bell.at-reach, p.lo.x)
	if !(covered < 0.75*(p.hi.x-p.lo.x) && bell.curve*reach*reach < 1) {
		return false
	}
	// A part that ends short of a singularity keeps its anchor there.
	scaled := func(s stretch, tail int8) stretch {
		if s.tail = tail; s.lo.kind != beyond && s.hi.kind != beyond {
			s.logarithmic, s.anchor = tail != 0, bell.at
		}
		return s
	}
	var parts [4]stretch
	count, rest, restTail := 0, p.stretch, int8(0)
	for k := -1; k <= 1; k++ {
		x := bell.at + float64(k)*reach
		if !ln.room(rest, x) || k == 0 && min(x-rest.lo.x, rest.hi.x-x) < reach/8 {
			continue
		}
		parts[count], rest = ln.cut(rest, end{x: x})
		parts[count], restTail = scaled(parts[count], int8(max(0, -k))), -int8(max(0, k))
		count++
	}
	if count == 0 {
		return false
	}
	parts[count] = scaled(rest, restTail)
	for _, s := range parts[:count+1] {
		ln.add(s)
	}
	return true
}
