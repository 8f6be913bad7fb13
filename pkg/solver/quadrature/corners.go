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
	const mostSwitches = 16
	count := 0
	for _, inner := range in.levels[l.depth+1:] {
		count += len(inner.switches)
	}
	if count > mostSwitches { // as in a Laplace likelihood, whose corners are slight
		return nil, true
	}
	var found []edge
	steps := 100 * mostEdges
	var locate func(x interval.Interval, before, after uint64)
	locate = func(x interval.Interval, before, after uint64) {
		if before == after || steps <= 0 || len(found) > mostEdges || in.stop != nil {
			return
		}
		if x.Width() <= max(l.resolution(x.Mag())/64, l.finest) {
			if n := len(found) - 1; n >= 0 && x.Hi-found[n].Lo <= l.resolution(x.Mag()) {
				found[n].Hi, found[n].label = x.Hi, after
			} else {
				found = append(found, edge{x, after})
			}
			return
		}
		steps--
		cut := middle(x)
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

// pattern returns a hash of the order of the edges inside l when its variable is
// x, and of the side of each that the inner line starts on.
func (in *integral) pattern(l *level, x float64) uint64 {
	hash := uint64(1)
	mix := func(v uint64) { hash = (hash ^ v ^ hash>>29) * 0x9e3779b97f4a7c15 }
	inner := in.inner(l)
	in.fix(l, x)
	edges, _ := in.edges(inner, inner.side.Lo, inner.side.Hi)
	for _, e := range edges {
		mix(e.label)
	}
	in.fix(inner, inner.side.Lo)
	for _, c := range inner.switches {
		if in.pivot(c) > c.Threshold {
			mix(1)
		} else {
			mix(2)
		}
	}
	if in.inner(inner) != nil {
		mix(in.pattern(inner, inner.side.Lo))
	}
	in.box[inner.variable] = inner.side
	return hash
}

// pivot returns a crossing's pivot at the point in hand.
func (in *integral) pivot(c *crossing) float64 {
	if c.curved != nil {
		in.charge(1, 4*c.curved.cost)
		return c.curved.values.At(in.at)[0]
	}
	in.charge(1, 40)
	sum := c.affine.constant.Mid()
	for _, t := range c.affine.terms {
		sum += t.Coef * in.at[t.Node]
	}
	return sum
}

// probes returns in order the points of a side at which to look at the pattern.
// A flat edge never brings a pattern back, so the ends would do. A curved one may
// close on itself, and gets probes where enclosures cannot rule it out.
func (in *integral) probes(l *level, side interval.Interval) []float64 {
	probes := []float64{side.Lo, side.Hi}
	for _, inner := range in.levels[l.depth+1:] {
		for _, c := range inner.switches {
			if c.curved != nil && in.graph.Variables(c.Pivot).Has(l.variable) {
				in.box[l.variable] = side
				for _, box := range in.cover(l, c) {
					probes = append(probes, box[l.variable].Lo, middle(box[l.variable]))
				}
			}
		}
	}
	slices.Sort(probes)
	return slices.Compact(probes)
}

// cover returns some dozens of boxes that hold all of a curved crossing within
// the box in hand. The smaller the crossing, the further it zooms in.
func (in *integral) cover(l *level, c *crossing) [][]interval.Interval {
	const enough, mostSteps = 48, 1500
	queue := [][]interval.Interval{slices.Clone(in.box)}
	for steps := 0; steps < mostSteps && len(queue) > 0 && len(queue) < enough && in.stop == nil; steps++ {
		box := queue[0]
		queue = queue[1:]
		if values := c.curved.model(box).Range(0); !values.Contains(c.Threshold) || values.IsPoint() {
			continue
		}
		// Cut the variable whose fixing narrows the pivot most. Under overflow
		// that is moot, and the widest goes first.
		best, least := l.variable, math.Inf(1)
		for _, free := range in.levels[l.depth:] {
			v, side := free.variable, box[free.variable]
			if !in.graph.Variables(c.Pivot).Has(v) {
				continue
			}
			box[v] = interval.Point(side.Mid())
			width := c.curved.enclose(box).Range(0).Width()
			if box[v] = side; width < least || width == least && side.Width() > box[best].Width() {
				best, least = v, width
			}
		}
		other := slices.Clone(box)
		cut := middle(box[best])
		box[best].Hi, other[best].Lo = cut, cut
		queue = append(queue, box, other)
	}
	return queue
}
