package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

type endKind uint8

const (
	interior endKind = iota
	// boundary is an end of the range or an edge. The integrand is sampled just
	// inside it, and may be singular there.
	boundary
	// beyond is where a logarithmic panel stops short of its anchor or of
	// infinity. The panel accounts for the rest.
	beyond
)

// end is one end of a stretch.
type end struct {
	x     float64
	slack float64 // how far from x the edge that it stands for may lie
	kind  endKind
}

// absorb makes e stand also for an edge that it cannot be told from.
func (e *end) absorb(other end) {
	if e.kind != beyond {
		e.kind, e.slack = boundary, max(e.slack, math.Abs(other.x-e.x)+other.slack)
	}
}

// inside returns the nearest point that is surely past the end, in a direction.
func (e end) inside(direction, finest float64) float64 {
	if e.kind != boundary {
		return e.x
	}
	return direction * interval.Up(direction*e.x+max(e.slack, finest))
}

// stretch is a part of a line, with what is known of it before it is sampled.
type stretch struct {
	lo, hi end
	// A logarithmic stretch is sampled evenly in the logarithm of the distance
	// from its anchor.
	logarithmic bool
	anchor      float64
	// smooth is set once it is known to hold no edge.
	smooth bool
	// tail is set on the flank of a peak: -1 if the peak is below it, 1 if above.
	tail int8
}

// panel is a stretch with its integral.
type panel struct {
	stretch
	estimate
	// fixed is the logarithm of the error from the slack of its ends.
	fixed float64

	// suspect is the flaw to report if splitting it stops helping.
	suspect flaw

	measured bool
	// resolved is set if the samples show the integrand's shape, however small.
	resolved bool
	// cleared is the logarithm of the most that an audit found it may hide.
	cleared float64

	span       float64 // the width, or the logarithm of the ratio of distances
	from, to   float64 // the first and last points that may be sampled
	xs, slopes column  // the samples' places, and dx/ds there
	heights    column  // the logarithms of their sizes
}

// reset readies p to cover s, choosing its scale.
func (p *panel) reset(s stretch, l *level) {
	const worthKeeping, worthStarting = 4, 1000
	spread := func(anchor float64) float64 {
		ratio := (s.hi.x - anchor) / (s.lo.x - anchor)
		return max(ratio, 1/ratio)
	}
	if s.lo.kind == beyond || s.hi.kind == beyond {
		s.logarithmic = true
	} else if !s.logarithmic || spread(s.anchor) < worthKeeping {
		s.logarithmic, s.anchor = spread(0) > worthStarting && spread(0) < farthest*farthest, 0
	}
	p.stretch, p.estimate, p.fixed, p.suspect = s, zero, nothing, sound
	p.measured, p.resolved, p.cleared = false, false, math.Inf(1)
	p.span, p.from, p.to = s.hi.x-s.lo.x, s.lo.x, s.hi.x
	if s.logarithmic {
		p.span = elementary.Log((s.hi.x - s.anchor) / (s.lo.x - s.anchor))
	}
	if !l.integer {
		finest := min(l.finest, (s.hi.x-s.lo.x)*0x1p-60)
		middle := s.lo.x + (s.hi.x-s.lo.x)/2
		p.from, p.to = min(middle, s.lo.inside(1, finest)), max(middle, s.hi.inside(-1, finest))
	}
}

// locate returns the point at a share s of the way along the panel's scale.
func (p *panel) locate(s float64) float64 {
	x := p.lo.x + s*p.span
	switch {
	case s == 0:
		return p.from
	case s == 1:
		return p.to
	case p.logarithmic:
		x = p.anchor + (p.lo.x-p.anchor)*elementary.Exp(s*p.span)
	}
	return max(p.from, min(x, p.to))
}

// place chooses where to sample, and returns the number of samples.
func (p *panel) place(l *level) int {
	if l.short(p.stretch) {
		count := int(p.hi.x-p.lo.x) + 1
		for i := range count {
			p.xs[i], p.slopes[i] = p.lo.x+float64(i), 1
		}
		return count
	}
	for i, s := range &rule().nodes {
		p.xs[i], p.slopes[i] = p.locate(s), p.span
		if p.logarithmic {
			p.slopes[i] *= p.xs[i] - p.anchor
		}
		if l.integer && l.deeper { // an edge between integers follows no smooth law
			p.xs[i] = math.Round(p.xs[i])
		}
	}
	return points
}

// apply finds the panel's integral from its samples.
func (p *panel) apply(l *level, samples []estimate, tolerance float64) {
	p.measured = true
	scale := nothing
	for i, s := range samples {
		p.heights[i], scale = s.size, max(scale, s.size)
	}
	if scale == nothing {
		p.inherit(samples, &p.slopes)
		return
	}
	var values, weights column
	var size float64
	r, short := rule(), l.short(p.stretch)
	for i, s := range samples {
		magnitude := elementary.Exp(s.size-scale) * p.slopes[i]
		if weights[i] = r.weights[i]; short {
			weights[i] = 1
		}
		values[i], size = s.share*magnitude, size+weights[i]*magnitude
	}
	doubt := 0.0
	if !short {
		if !l.integer {
			doubt = p.correctRounding(&values, tolerance)
		}
		doubt += r.error(&values)
	}
	value := dot(&weights, &values)
	if l.integer && !short {
		// Euler-Maclaurin: a sum is the integral, half of each end term, and a
		// twelfth of the change in slope, which is counted as error.
		for _, i := range [2][2]int{{0, 1}, {last, last - 1}} {
			term, next := values[i[0]]/p.slopes[i[0]], values[i[1]]/p.slopes[i[1]]
			value, size = value+term/2, size+math.Abs(term)/2
			doubt += math.Abs(next-term) / max(1, math.Abs(p.xs[i[1]]-p.xs[i[0]])) / 6
		}
	}
	const showsShape = 1e-3
	p.resolved = doubt <= showsShape*size
	p.estimate = estimate{size: scale + elementary.Log(size), share: value / size, error: scale + elementary.Log(doubt+0x1p-50*size)}
	if short {
		p.flaw = noisy
	}
	for i := range samples {
		weights[i] *= p.slopes[i]
	}
	p.inherit(samples, &weights)
	for _, e := range [2]struct {
		end
		first, step int
	}{{p.lo, 0, 1}, {p.hi, last, -1}} {
		if e.slack > 0 {
			p.fixed = logSum(p.fixed, p.heights[e.first]+elementary.Log(e.slack))
		}
		if e.kind == beyond {
			p.extrapolate(l, samples[e.first], e.first, e.step)
		}
	}
}

// correctRounding moves the values to the nodes, if the points where they were
// taken are noticeably off them. It returns the error that this leaves.
func (p *panel) correctRounding(values *column, tolerance float64) float64 {
	grain := 0x1p-52*max(-p.lo.x, p.hi.x) + p.lo.slack + p.hi.slack
	if p.logarithmic {
		grain = 0x1p-52 * math.Abs(p.anchor)
	}
	if grain <= max(tolerance/1000, 0x1p-48)*min(p.slopes[0], p.slopes[last]) {
		return 0
	}
	var places column
	least, most := values[0], values[0]
	for i, x := range &p.xs {
		least, most = min(least, values[i]), max(most, values[i])
		if places[i] = (x - p.lo.x) / p.span; p.logarithmic {
			places[i] = elementary.Log((x-p.anchor)/(p.lo.x-p.anchor)) / p.span
		}
	}
	if rule().resample(&places, values) {
		return 0
	}
	return most - least
}

// inherit adds the samples' own errors to the panel's. Splitting cannot help
// where those are the greater part, and most samples could be no better.
func (p *panel) inherit(samples []estimate, weights *column) {
	inherited, flawed := zero, 0
	for i, s := range samples {
		if s.flaw != sound {
			flawed++
		}
		if s.flaw == undefined {
			// The gap may hold as much as its neighbours, however narrow this panel.
			nearby := max(samples[max(i-1, 0)].size, samples[min(i+1, len(samples)-1)].size)
			reach := max(p.hi.x-p.lo.x, math.Abs(p.xs[i]), 1)
			inherited = inherited.plus(estimate{size: nothing, error: nearby + elementary.Log(reach), flaw: undefined})
		}
		if s.error > nothing {
			inherited = inherited.plus(estimate{size: nothing, error: s.error + elementary.Log(weights[i]), flaw: s.flaw})
		}
	}
	p.suspect = inherited.flaw
	if inherited.error > p.error-2 && inherited.flaw != sound && (p.flaw != sound || 2*flawed > points && inherited.flaw != undefined) {
		p.flaw = inherited.flaw
	}
	p.error = logSum(p.error, inherited.error)
}

// extrapolate adds what lies beyond an end, where sample first is. The integrand
// there is taken to be a power of the distance, which the next samples test.
func (p *panel) extrapolate(l *level, outermost estimate, first, step int) {
	if outermost.size == nothing {
		return
	}
	// In t, the logarithm of the distance, the integrand decays like exp(-rate·t).
	var t, height [3]float64
	for k := range t {
		i := first + 2*k*step
		t[k] = elementary.Log(math.Abs(p.xs[i] - p.anchor))
		height[k] = p.heights[i] + t[k]
	}
	gap := math.Abs(t[1] - t[0])
	rate := (height[1] - height[0]) / gap
	drift := math.Abs(rate - (height[2]-height[1])/math.Abs(t[2]-t[1]))
	const slowest, many = 1e-6, 7
	rest := estimate{size: nothing, error: height[0] + many}
	switch {
	case rate > slowest && drift < rate:
		rest = estimate{size: height[0] - elementary.Log(rate), share: outermost.share}
		rest.error = rest.size + elementary.Log(drift/rate*(1+1/(rate*gap)))
	case l.depth == 0 && outermost.flaw == sound && drift <= slowest:
		rest.error = math.Inf(1) // however little has gathered so far
	}
	sum := p.plus(rest)
	if sum.flaw = p.flaw; rest.error > p.error {
		if p.suspect = endless; drift <= slowest {
			sum.flaw = endless
		}
	}
	p.estimate = sum
}
