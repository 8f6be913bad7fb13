package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// audit reports whether p can be trusted to hide no more than exp(floor) between
// its samples. That is so if they resolve the integrand and every bend within
// it, or else if the integrand is small throughout.
func (ln *line) audit(p *panel, floor float64) bool {
	if p.cleared <= floor || ln.short(p.stretch) || p.flaw > noisy {
		return true
	}
	innermost := ln.inner(ln.level) == nil
	passed := floor
	switch {
	case p.resolved && p.smooth && ln.bendsShow(p):
		passed = nothing
	case innermost && p.measured && p.size == nothing && p.smooth && ln.ceiling(interval.Point(p.locate(0.5)), false) == nothing:
		passed = nothing // exactly zero at one point, so between these edges
	case !innermost && p.summit() <= floor && ln.bendsShow(p):
	case !ln.small(p, floor):
		return false
	}
	p.cleared = passed
	return true
}

// examine looks closer at a panel that failed its audit, and reports whether it
// replaced it.
func (ln *line) examine(p *panel) bool {
	if !p.measured {
		ln.measure(p)
		return false
	}
	if ln.split(p, false) {
		return true
	}
	p.error = max(p.error, ln.ceiling(interval.Interval{Lo: p.from, Hi: p.to}, false))
	return false
}

// ceiling bounds the logarithm of the integral over x and the levels inside. A
// single point counts as if it had unit width.
func (ln *line) ceiling(x interval.Interval, sharp bool) float64 {
	ln.box[ln.variable] = x
	var e *formula.Encloser
	if sharp {
		e = ln.integrand.model(ln.box).Encloser
	} else {
		e = ln.integrand.enclose(ln.box)
	}
	logDensity, weight := e.Range(densityOutput).Hi, e.Range(weightOutput).Mag()
	if logDensity == nothing || weight == 0 {
		return nothing
	}
	bound := logDensity + elementary.Log(weight)
	for _, l := range ln.levels[ln.depth:] {
		if side := ln.box[l.variable]; l.integer {
			bound += elementary.Log1p(side.Hi - side.Lo)
		} else if !side.IsPoint() {
			bound += elementary.Log(side.Hi - side.Lo)
		}
	}
	if math.IsNaN(bound) { // undefined throughout, which sampling will report
		return math.Inf(1)
	}
	return bound
}

// small reports whether enclosures put every part of the panel below the floor.
// It cuts finest towards the end where the integrand is highest.
func (ln *line) small(p *panel, floor float64) bool {
	if p.size > floor+8 {
		return false
	}
	share := 0.125
	if p.tail > 0 || p.measured && p.heights[last] > p.heights[0] {
		share = 1 - share
	}
	tries := 16
	var below func(from, to float64) bool
	below = func(from, to float64) bool {
		x := interval.Interval{Lo: p.locate(from), Hi: p.locate(to)}
		bound := ln.ceiling(x, false)
		if bound <= floor || tries < 14 && ln.ceiling(x, true) <= floor {
			return true
		}
		middle := from + share*(to-from)
		if math.IsInf(bound, 1) && p.measured && ln.overflows(x) {
			return true
		}
		tries--
		return tries > 0 && to-from > 1e-3 && below(from, middle) && below(middle, to)
	}
	return below(0, 1) || p.measured && ln.inner(ln.level) == nil && ln.blurred(p, floor)
}

// overflows reports whether even single points at the ends of x have no finite
// enclosure, so that only samples can speak for it.
func (ln *line) overflows(x interval.Interval) bool {
	return ln.inner(ln.level) == nil &&
		math.IsInf(ln.ceiling(interval.Point(x.Lo), false), 1) && math.IsInf(ln.ceiling(interval.Point(x.Hi), false), 1)
}

// blurred reports whether rounding puts the enclosure of a single point, at each
// end and in the middle, far above the sample there. No split would sharpen it.
func (ln *line) blurred(p *panel, floor float64) bool {
	for _, i := range [3]int{points / 2, 0, last} {
		if !(ln.ceiling(interval.Point(p.xs[i]), false) > p.heights[i]+1) {
			return false
		}
	}
	return p.size <= floor+8
}

// summit estimates the logarithm of the most that the panel can hold, from the
// heights alone. It serves the outer levels, where enclosures must span the inner
// ranges and say little. On the logarithm's scale a bell is concave, so beside
// each local maximum the chords of the next gaps, produced, pass above it.
func (p *panel) summit() float64 {
	h, s := &p.heights, &rule().nodes
	produced := func(from, through, to int) float64 {
		if from < 0 || from > last || h[from] == nothing || h[through] == nothing {
			return nothing
		}
		return h[through] + (h[through]-h[from])*(s[to]-s[through])/(s[through]-s[from])
	}
	most := logSum(p.size, p.error)
	for i := range last {
		peak := func(i int) bool { return h[i] >= h[max(i-1, 0)] && h[i] >= h[min(i+1, last)] }
		if !peak(i) && !peak(i+1) {
			continue
		}
		top := max(produced(i-1, i, i+1), produced(i+2, i+1, i))
		if p.logarithmic && (i == 0 || i == last-1) { // where chords overshoot any bell's tail
			if bell := p.parabolaAround(max(2, i-1)).peakWithin(p.xs[i], p.xs[i+1]); bell.height < top {
				top = bell.height
			}
		}
		most = max(most, top+elementary.Log(p.xs[i+1]-p.xs[i]))
	}
	return most
}

// findBends compiles the bends that could hide something.
func (in *integral) findBends(nodes ...formula.Node) {
	var arguments []formula.Node
	for _, b := range in.graph.Bends(nodes...) {
		if reach := stretched(b.Shape, in.graph.Range(b.Argument)); reach.Hi-reach.Lo <= visible {
			continue
		}
		if b.Shape != formula.Step {
			if _, ok := asAffine(in.graph, b.Argument); ok { // its extremes are at the ends
				continue
			}
		}
		arguments, in.shapes = append(arguments, b.Argument), append(in.shapes, b.Shape)
	}
	if arguments != nil {
		in.bends = in.compile(arguments...)
	}
}

// visible is how far a bend may stray, on its own scale, from what it is at the
// panel's ends and middle. Within that, several samples fall on any feature.
const visible = 6

// stretched puts the range of a bend's argument on a scale where its features are
// about 1 wide: standard deviations for a bell, powers of e for a pole.
func stretched(shape formula.Shape, r interval.Interval) interval.Interval {
	if shape == formula.Pole {
		return r.Abs().Max(interval.Point(1 / farthest / farthest)).Min(interval.Point(math.MaxFloat64)).Log()
	}
	root := func(a float64) float64 { return math.Copysign(math.Sqrt(min(math.Abs(a), -logSmallest)), a) }
	return interval.Interval{Lo: root(r.Lo), Hi: root(r.Hi)}
}

// bendsShow reports whether no bend can make a feature too narrow for the
// panel's samples. The levels inside see to their own variables, so a bend is
// compared with its enclosures over their whole sides at a few points of this one.
func (ln *line) bendsShow(p *panel) bool {
	if ln.bends == nil {
		return true
	}
	whole := interval.Interval{Lo: p.from, Hi: p.to}
	ln.box[ln.variable] = whole
	type doubt struct {
		output      int
		reach, seen interval.Interval
	}
	var doubts []doubt
	e := ln.bends.enclose(ln.box)
	for i, shape := range ln.shapes {
		if reach := stretched(shape, e.Range(i)); reach.Hi-reach.Lo > visible {
			doubts = append(doubts, doubt{i, reach, interval.Empty()})
		}
	}
	unsettled := func() bool {
		kept := doubts[:0]
		for _, d := range doubts {
			if !(d.reach.Lo >= d.seen.Lo-visible && d.reach.Hi <= d.seen.Hi+visible) {
				kept = append(kept, d)
			}
		}
		doubts = kept
		return len(doubts) > 0
	}
	for _, i := range [3]int{points / 2, 0, last} {
		if !unsettled() {
			return true
		}
		ln.box[ln.variable] = interval.Point(p.xs[i])
		e = ln.bends.enclose(ln.box)
		for k := range doubts {
			// Two steps that both lie between the ends can make a window.
			if d := &doubts[k]; i == points/2 || ln.shapes[d.output] != formula.Step {
				d.seen = d.seen.Hull(stretched(ln.shapes[d.output], e.Range(d.output)))
			}
		}
	}
	if !unsettled() {
		return true
	}
	ln.box[ln.variable] = whole
	e = ln.bends.model(ln.box).Encloser
	for k := range doubts {
		doubts[k].reach = stretched(ln.shapes[doubts[k].output], e.Range(doubts[k].output))
	}
	return !unsettled()
}
