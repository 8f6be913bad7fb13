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
	blur  float64 // how much further rounding may move that edge for a sample
	kind  endKind
	// turns is set where an inner edge may turn back, which makes the integrand
	// behave like a square root.
	turns bool
}

// absorb makes e stand also for an edge that it cannot be told from.
func (e *end) absorb(other end) {
	if e.kind != beyond {
		e.kind, e.slack = boundary, max(e.slack, math.Abs(other.x-e.x)+other.slack)
		e.blur, e.turns = max(e.blur, other.blur), e.turns || other.turns
	}
}

// inside returns the nearest point that is surely past the end, in a direction.
func (e end) inside(direction, finest float64) float64 {
	if e.kind != boundary {
		return e.x
	}
	return direction * interval.Up(direction*e.x+max(e.slack+e.blur, finest))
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
	// thorough is set if no inner integral may be replaced by a bound.
	thorough bool
	// clings counts the halvings that left the error at its boundary, negated at the lower one.
	clings int
	// tail is set on the flank of a peak: -1 if the peak is below it, 1 if above.
	tail int8
}

// asTail returns s as a tail of the peak at a point, or with tail 0 as a part of
// the peak itself. A stretch that stops short of a singularity stays anchored there.
func (s stretch) asTail(tail int8, peak float64) stretch {
	endless := tail < 0 && s.hi.x >= farthest && s.lo.kind != beyond || tail > 0 && s.lo.x <= -farthest && s.hi.kind != beyond
	if s.tail = tail; endless || s.lo.kind != beyond && s.hi.kind != beyond {
		s.logarithmic, s.anchor = tail != 0, peak
	}
	return s
}

// spread returns the ratio of the ends' distances from a point: at least 1 if
// the point is outside, and not positive otherwise.
func (s stretch) spread(from float64) float64 {
	ratio := (s.hi.x - from) / (s.lo.x - from)
	if ratio == 0 || math.IsInf(ratio, 0) {
		return 0
	}
	return max(ratio, 1/ratio)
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
	heights    column  // the logarithms of their sizes, or nothing where only a bound is known
	count      int     // of samples
	crests     [points][]interval.Interval
}

// width returns the length over which the i-th sample would hold, on the panel's
// scale, if it stood for the whole panel.
func (p *panel) width(i int) float64 {
	if p.logarithmic {
		return p.slopes[i]
	}
	return p.span
}

// highest returns the number of the highest sample.
func (p *panel) highest() int {
	best := 0
	for i, h := range p.heights[:p.count] {
		if h > p.heights[best] {
			best = i
		}
	}
	return best
}

// reset readies p to cover s, choosing its scale.
func (p *panel) reset(s stretch, l *level) {
	const worthKeeping = 4
	s.logarithmic = s.lo.kind == beyond || s.hi.kind == beyond || s.logarithmic && s.spread(s.anchor) >= worthKeeping
	if s.logarithmic || l.integer || s.hi.x-s.lo.x < 1e4*l.resolution(s.lo.x) {
		s.lo.turns, s.hi.turns = false, false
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
	x, _ := p.chart(s)
	return x
}

// chart is locate, with dx/ds. Next to a turning end, distance grows like s²,
// which makes its square root smooth.
func (p *panel) chart(s float64) (x, slope float64) {
	along, rate := s, 1.0
	switch {
	case p.lo.turns && p.hi.turns:
		along, rate = s*s*(3-2*s), 6*s*(1-s)
	case p.lo.turns:
		along, rate = s*s, 2*s
	case p.hi.turns:
		along, rate = s*(2-s), 2*(1-s)
	}
	x, slope = p.lo.x+along*p.span, rate*p.span
	if p.logarithmic {
		distance := (p.lo.x - p.anchor) * elementary.Exp(s*p.span)
		x, slope = p.anchor+distance, p.span*distance
	}
	switch s {
	case 0:
		x = p.from
	case 1:
		x = p.to
	}
	return max(p.from, min(x, p.to)), slope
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
		if p.xs[i], p.slopes[i] = p.chart(s); p.logarithmic {
			p.slopes[i] = p.span * (p.xs[i] - p.anchor) // as rounded
		}
		if l.integer && l.deeper { // an edge between integers follows no smooth law
			p.xs[i] = math.Round(p.xs[i])
		}
	}
	return points
}

// apply finds the panel's integral from its samples.
func (p *panel) apply(l *level, samples []estimate, tolerance float64) {
	p.measured, p.count = true, len(samples)
	scale := nothing
	for i, s := range samples {
		if p.heights[i], scale = s.size, max(scale, s.size); s.isBound() {
			p.heights[i] = nothing
		}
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
	p.estimate = estimate{size: scale + elementary.Log(size), share: value / size, error: scale + elementary.Log(doubt+0x1p-50*size)}
	for i := range samples {
		weights[i] *= p.slopes[i]
	}
	p.inherit(samples, &weights)
	const showsShape = 1e-3
	p.resolved = p.within(showsShape) && math.Abs(p.size) < 1e12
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
	grain := 0x1p-52*max(-p.lo.x, p.hi.x) + (p.xs[0] - p.lo.x) + (p.hi.x - p.xs[last])
	if p.logarithmic {
		grain = 0x1p-52 * math.Abs(p.anchor)
	}
	if p.lo.turns || p.hi.turns || grain <= max(tolerance/1000, 0x1p-48)*min(p.slopes[0], p.slopes[last]) {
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
	if p.heights[first] == nothing {
		return
	}
	// In t, the logarithm of the distance, the integrand decays like exp(-rate·t).
	var t, height, rates [4]float64
	for k := range t {
		i := first + 2*k*step
		t[k] = elementary.Log(math.Abs(p.xs[i] - p.anchor))
		if height[k] = p.heights[i] + t[k]; k > 0 {
			rates[k] = (height[k] - height[k-1]) / math.Abs(t[k]-t[k-1])
		}
	}
	rate, drift, gap := rates[1], math.Abs(rates[2]-rates[1]), math.Abs(t[2]-t[0])/2
	// The rate drifts on beyond the end, for as long as the mass and the drift last.
	fading := 0.0
	if further := math.Abs(rates[3]-rates[2]) * gap / math.Abs(t[3]-t[1]) * 2; further > drift {
		fading = min(1, elementary.Log(further/drift)/gap/2)
	}
	const slowest, many = 1e-6, 7
	rest := estimate{size: nothing, error: height[0] + many}
	switch {
	case rate > slowest && drift < rate:
		rest = estimate{size: height[0] - elementary.Log(rate), share: outermost.share}
		rest.error = rest.size + elementary.Log(drift/rate*(1+1/((rate+fading)*gap)))
	case l.depth == 0 && outermost.flaw == sound && drift <= slowest:
		rest.error = math.Inf(1) // however little has gathered so far
	}
	sum := p.plus(rest)
	if sum.flaw = p.flaw; rest.error > p.error {
		const slow = 0.02
		if p.suspect = narrow; !(rate > slow) || t[0] > t[1] {
			p.suspect = endless
		}
		if drift <= slowest && !(rate > slow) {
			sum.flaw = endless
		}
	}
	p.estimate = sum
}
