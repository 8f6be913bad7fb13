package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// Samples can resolve an integrand perfectly and still miss a spike added to it,
// as in a mixture. But a formula makes a spike only where the argument of an
// exponential, a step or a logarithm makes an excursion, and enclosures show those.

// findBends compiles the bends that could hide something.
func (in *integral) findBends(nodes ...formula.Node) {
	var arguments []formula.Node
	for _, b := range in.graph.Bends(nodes...) {
		if gentle(b.Shape, in.graph.Range(b.Argument)) {
			continue
		}
		if b.Shape != formula.Step {
			if _, ok := asAffine(in.graph, b.Argument); ok { // its extremes are at the ends
				continue
			}
		}
		arguments, in.watched = append(arguments, b.Argument), append(in.watched, b)
	}
	if arguments != nil {
		in.bends = in.compile(arguments...)
	}
}

// stretched puts the range of a bend's argument on a scale where its features are
// about 1 wide: standard deviations for a bell, powers of e for a pole.
func stretched(shape formula.Shape, r interval.Interval) interval.Interval {
	if shape == formula.Pole {
		return r.Abs().Max(interval.Point(1 / farthest / farthest)).Min(interval.Point(math.MaxFloat64)).Log()
	}
	r = saturated(r)
	root := func(a float64) float64 { return math.Copysign(math.Sqrt(math.Abs(a)), a) }
	return interval.Interval{Lo: root(r.Lo), Hi: root(r.Hi)}
}

// saturated cuts a range to where an exponential still tells its members apart.
func saturated(r interval.Interval) interval.Interval {
	return r.Max(interval.Point(logSmallest)).Min(interval.Point(-logSmallest))
}

// gentle reports whether a bend that keeps to this range over a panel changes so
// slowly that several samples fall on any feature.
func gentle(shape formula.Shape, reach interval.Interval) bool {
	if shape == formula.Pole && reach.Hi < math.E*reach.Lo || shape != formula.Pole && reach.Hi-reach.Lo < 0.5 { // the usual case, without roots or logarithms
		return true
	}
	r := stretched(shape, reach)
	return !(r.Hi-r.Lo > gentleSpan)
}

const gentleSpan = 8

// witnessed reports whether a bend's extremes are near enough to values at
// samples for those samples to show the feature.
func witnessed(shape formula.Shape, reach, seen interval.Interval) bool {
	near := 2.0
	if shape == formula.Bump {
		reach, seen = saturated(reach), saturated(seen)
	} else {
		reach, seen, near = stretched(shape, reach), stretched(shape, seen), 6
	}
	return reach.Lo >= seen.Lo-near && reach.Hi <= seen.Hi+near
}

// shows reports whether no bend can make a feature too narrow for the panel's
// samples. The levels inside see to their own variables, so a bend is compared
// with its enclosures over their whole sides at three points of this one.
func (ln *line) shows(p *panel) bool {
	if ln.bends == nil || ln.concave {
		return true
	}
	n := len(ln.box)
	ln.scratch = ln.scratch[:0]
	for _, x := range [4]interval.Interval{{Lo: p.from, Hi: p.to}, interval.Point(p.xs[points/2]), interval.Point(p.from), interval.Point(p.to)} {
		ln.box[ln.variable] = x
		ln.scratch = append(ln.scratch, ln.box...)
	}
	return ln.bendsShow(ln.scratch[:n], ln.scratch[n:2*n], ln.scratch[2*n:3*n], ln.scratch[3*n:])
}

// doubt is a bend whose reach over a box goes beyond what has been seen of it.
type doubt struct {
	output      int
	reach, seen interval.Interval
}

// bendsShow reports whether every bend stays, over a box, near what it is in the
// box's middle, which may be nil, and at its two ends.
func (ln *line) bendsShow(box, middle, from, to []interval.Interval) bool {
	if ln.bends == nil {
		return true
	}
	var inside formula.VariableSet
	for _, l := range ln.levels[ln.depth+1:] {
		inside |= 1 << l.variable
	}
	doubts := ln.doubts[:0]
	e := ln.bends.enclose(box)
	for i, b := range ln.watched {
		// With a scale free to reach 0, every row of a Student likelihood has a
		// pole. Its flanks fall slowly enough for the inner integrals to show it.
		if b.Shape == formula.Pole && middle != nil && ln.graph.Variables(b.Argument)&inside != 0 {
			continue
		}
		if reach := e.Range(i); !gentle(b.Shape, reach) {
			doubts = append(doubts, doubt{i, reach, interval.Empty()})
		}
	}
	ln.doubts = doubts
	settled := func(d doubt) bool {
		shape := ln.watched[d.output].Shape
		return gentle(shape, d.reach) || witnessed(shape, d.reach, d.seen)
	}
	for k, place := range [3][]interval.Interval{middle, from, to} {
		if len(doubts) == 0 || place == nil {
			continue
		}
		e = ln.bends.enclose(place)
		for i, d := range doubts {
			// Two steps that both lie between the ends can make a window.
			if shape := ln.watched[d.output].Shape; k == 0 || shape != formula.Step || d.seen.IsEmpty() {
				doubts[i].seen = d.seen.Hull(e.Range(d.output))
			}
		}
		doubts = slices.DeleteFunc(doubts, settled)
	}
	if len(doubts) == 0 {
		return true
	}
	e = ln.bends.model(box).Encloser
	return !slices.ContainsFunc(doubts, func(d doubt) bool {
		d.reach = e.Range(d.output)
		return !settled(d)
	})
}
