package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// An inner integral is smooth in an outer variable only while its edges keep
// their pattern. Where two edges cross, or one turns back or leaves the range,
// it has a corner; and a small region lies wholly between such corners.

// corners locates the changes of pattern along a side of l. It reports false if
// they are many.
func (in *integral) corners(l *level, side interval.Interval) ([]edge, bool) {
	var found []edge
	steps := 100 * mostEdges
	var locate func(x interval.Interval, before, after uint64)
	locate = func(x interval.Interval, before, after uint64) {
		if before == after || steps <= 0 || len(found) > mostEdges || in.stop != nil {
			return
		}
		if x.Width() <= max(l.resolution(x.Mag())/64, l.finest) {
			if n := len(found) - 1; n >= 0 && x.Hi-found[n].Lo <= l.sliver(x.Hi) {
				found[n].Hi, found[n].label = x.Hi, after
			} else {
				found = append(found, edge{Interval: x, label: after, corner: true})
			}
			return
		}
		steps--
		cut := middle(x)
		if near := max(x.Mig(), l.finest/2); x.Lo*x.Hi >= 0 && x.Mag() > 1e3*near { // first find the order of magnitude
			cut = math.Copysign(math.Sqrt(near)*math.Sqrt(x.Mag()), cut)
		}
		between := in.pattern(l, cut)
		locate(interval.Interval{Lo: x.Lo, Hi: cut}, before, between)
		locate(interval.Interval{Lo: cut, Hi: x.Hi}, between, after)
	}
	probes := in.probes(l, side)
	before := in.pattern(l, probes[0])
	for i, x := range probes[1:] {
		after := in.pattern(l, x)
		locate(interval.Interval{Lo: probes[i], Hi: x}, before, after)
		before = after
	}
	return found, steps > 0 && len(found) <= mostEdges
}

// sliver returns a distance near x within which rounding can make a pattern flicker.
func (l *level) sliver(x float64) float64 { return 1e-10 * (math.Abs(x) + min(1, l.side.Hi-l.side.Lo)) }

// pattern returns a hash of the order of the edges inside l when its variable is
// x, and of the side of each that the inner line starts on.
func (in *integral) pattern(l *level, x float64) uint64 {
	hash := uint64(1)
	mix := func(v uint64) { hash = (hash ^ v ^ hash>>29) * 0x9e3779b97f4a7c15 }
	inner := in.inner(l)
	in.fix(l, x)
	edges, _ := in.edges(inner, inner.followed, inner.side.Lo, inner.side.Hi)
	for _, e := range edges {
		mix(e.label)
	}
	in.fix(inner, inner.side.Lo)
	for _, c := range inner.followed {
		if in.pivot(c, in.box).Lo > c.Threshold {
			mix(1)
		} else {
			mix(2)
		}
	}
	if in.inner(inner) != nil {
		mix(in.pattern(inner, inner.side.Lo))
	}
	in.box[inner.variable] = inner.inside
	return hash
}

// probes returns in order the points of a side at which to look at the pattern.
// Flat edges never bring a pattern back, so the ends would do. A curved edge may
// close on itself, or on another, so it gets probes wherever enclosures cannot
// rule it out, and so does the region where the integrand is not zero.
func (in *integral) probes(l *level, side interval.Interval) []float64 {
	probes := []float64{side.Lo, side.Hi}
	add := func(boxes []box) {
		for _, b := range boxes {
			probes = append(probes, b[l.variable].Lo, middle(b[l.variable]))
		}
	}
	in.box[l.variable] = side
	for _, c := range l.innerSwitches {
		if c.curved != nil && in.graph.Variables(c.Pivot).Has(l.variable) {
			add(in.coverCrossing(l, c))
		}
	}
	if l.curved && len(l.innerSwitches) > 1 {
		add(in.coverIntegrand(l))
	}
	slices.Sort(probes)
	return slices.Compact(probes)
}

// coverCrossing covers a curved crossing. It cuts the variable whose fixing
// narrows the pivot most, so that the boxes take the crossing's proportions.
func (in *integral) coverCrossing(l *level, c *crossing) []box {
	return in.cover(func(b box, _ int) (variable int, occupied bool) {
		if values := c.curved.model(b).Range(0); !values.Contains(c.Threshold) || values.IsPoint() {
			return 0, false
		}
		best, least := l.variable, math.Inf(1)
		for _, free := range in.levels[l.depth:] {
			v, side := free.variable, b[free.variable]
			if !in.graph.Variables(c.Pivot).Has(v) {
				continue
			}
			b[v] = interval.Point(side.Mid())
			width := c.curved.enclose(b).Range(0).Width()
			if b[v] = side; width < least || width == least && side.Width() > b[best].Width() {
				best, least = v, width
			}
		}
		return best, true
	})
}

// coverIntegrand covers the region where the integrand is not zero.
func (in *integral) coverIntegrand(l *level) []box {
	free := in.levels[l.depth:]
	return in.cover(func(b box, cuts int) (variable int, occupied bool) {
		return free[cuts%len(free)].variable, in.ceilingOf(b, true) > nothing
	})
}

// cover returns some dozens of boxes that hold all of a set within the box in
// hand. The smaller the set, the further it zooms in. Given a box and the number
// of cuts that made it, look says whether the set may occupy it and where to cut next.
func (in *integral) cover(look func(b box, cuts int) (variable int, occupied bool)) []box {
	const enough, mostSteps = 64, 2000
	queue, cuts := []box{slices.Clone(in.box)}, []int{0}
	for steps := 0; steps < mostSteps && len(queue) > 0 && len(queue) < enough && in.stop == nil; steps++ {
		if v, occupied := look(queue[0], cuts[0]); occupied {
			low, high := queue[0], slices.Clone(queue[0])
			low[v].Hi = middle(low[v])
			high[v].Lo = low[v].Hi
			queue, cuts = append(queue, low, high), append(cuts, cuts[0]+1, cuts[0]+1)
		}
		queue, cuts = queue[1:], cuts[1:]
	}
	return queue
}
