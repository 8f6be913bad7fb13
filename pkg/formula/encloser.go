package formula

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// Encloser bounds a tape's outputs over boxes, in rigorous interval arithmetic.
type Encloser struct {
	tape *Tape
	enclosures
	// limits holds what the box's assumptions imply for the steps in limited.
	limits  []Assumption
	limited []bool
	touched []Node
	live    []bool
	forks   [3]Assumption
	growths []Growth
	lines   []line
}

// Encloser returns a new encloser of t.
func (t *Tape) Encloser() *Encloser {
	e := &Encloser{
		tape:       t,
		enclosures: enclosures{make([]interval.Interval, len(t.code)), make([]flags, len(t.code))},
		limits:     make([]Assumption, len(t.code)),
		limited:    make([]bool, len(t.code)),
	}
	for n := range t.code {
		if s := &t.code[n]; s.op == OpConst && math.IsNaN(s.k) {
			e.ranges[n], e.flags[n] = interval.Empty(), partial
		} else if s.op == OpConst {
			e.ranges[n], e.flags[n] = s.bounds, singularIfInfinite(s.bounds)
		}
	}
	return e
}

// Enclose bounds the outputs over the box, whose sides it may shrink to fit the
// assumptions. It reports false if it proves that the box holds no point.
func (e *Encloser) Enclose(box Box) bool {
	if !e.narrow(box) {
		return false
	}
	for n := len(box.Sides); n < len(e.ranges); n++ {
		if !e.advance(Node(n)) {
			return false
		}
	}
	return true
}

// advance encloses step n, and reports whether any point meets its limits.
func (e *Encloser) advance(n Node) bool {
	s := &e.tape.code[n]
	if s.op == OpConst {
		return true
	}
	e.ranges[n], e.flags[n] = e.enclose(s)
	return !e.limited[n] || e.obey(n)
}

// obey clips step n to its limits, and reports whether anything is left.
func (e *Encloser) obey(n Node) bool {
	limit := &e.limits[n]
	r := e.ranges[n].Intersect(limit.Within)
	f := e.flags[n]&singular | when(limit.OpenLo && r.Lo == limit.Within.Lo, openLo) | when(limit.OpenHi && r.Hi == limit.Within.Hi, openHi)
	if int(n) < len(e.tape.variables) && e.tape.variables[n].Integer {
		r, f = wholeNumbers(r, f), 0
	}
	e.ranges[n], e.flags[n] = r, f
	return r.Lo < r.Hi || r.Lo == r.Hi && f&(openLo|openHi) == 0
}

func wholeNumbers(r span, f flags) span {
	inner := span{Lo: math.Ceil(r.Lo), Hi: math.Floor(r.Hi)}
	if f&openLo != 0 && inner.Lo == r.Lo && math.Abs(r.Lo) < 1<<53 {
		inner.Lo++
	}
	if f&openHi != 0 && inner.Hi == r.Hi && math.Abs(r.Hi) < 1<<53 {
		inner.Hi--
	}
	return inner
}

// Range encloses output i at the points of the last box where it is defined.
func (e *Encloser) Range(i int) interval.Interval { return e.ranges[e.tape.outputs[i]] }

// Total reports whether output i is proven to be defined on the whole last box.
func (e *Encloser) Total(i int) bool { return e.flags[e.tape.outputs[i]]&partial == 0 }

// Singular reports whether output i may be infinite in the last box, as 1/0 is,
// rather than just too large for a float64.
func (e *Encloser) Singular(i int) bool { return e.flags[e.tape.outputs[i]]&singular != 0 }

// markLive marks the steps that the outputs rest on within the last box.
func (e *Encloser) markLive() {
	e.live = e.tape.markLive(e.live, func(s *step) (Node, bool) {
		switch {
		case s.op == OpWhere || s.op.kink():
			return e.settled(s)
		case s.op == OpAnd || s.op == OpOr:
			r, f := e.enclose(s)
			return none, r.IsPoint() && f&partial == 0
		}
		return none, false
	})
}

// Decided reports whether every inequality that the outputs rest on has one truth
// throughout the last box.
func (e *Encloser) Decided() bool {
	e.markLive()
	for _, n := range e.tape.switches {
		if s := &e.tape.code[n]; e.live[n] && s.op == OpCompare && s.relation != Equal && s.relation != NotEqual && !e.ranges[n].IsPoint() {
			return false
		}
	}
	return true
}

// Smooth reports whether every comparison and kink that the outputs rest on is
// settled throughout the last box.
func (e *Encloser) Smooth() bool {
	if len(e.tape.switches) > 0 {
		e.markLive()
	}
	return !slices.ContainsFunc(e.tape.switches, func(n Node) bool { return e.live[n] && e.open(&e.tape.code[n]) })
}

// open reports whether a comparison or a kink may go either way in the last box.
func (e *Encloser) open(s *step) bool {
	may := e.orderings(s.c, s.k)
	if s.op == OpCompare {
		return may&s.relation != 0 && may&^s.relation != 0
	}
	return may&NotEqual == NotEqual
}

// Fork returns assumptions that between them cover the last box, and each settle
// one comparison or kink that is open there. It returns none if all are settled,
// or if so many are open that bisecting is the better way to settle them. The
// next call overwrites the result.
func (e *Encloser) Fork() []Assumption {
	const fewJumps, fewKinks = 64, 4
	t := e.tape
	var jumps, kinks int
	var jump, kink, direct *step
	marked := false
	for _, n := range t.switches {
		s := &t.code[n]
		// Assumptions would not cover the points where a pivot is undefined.
		if !e.open(s) || e.flags[s.c]&partial != 0 {
			continue
		}
		if !marked {
			e.markLive()
			marked = true
		}
		switch {
		case !e.live[n]:
		case s.op.kink():
			if kinks++; kink == nil {
				kink = s
			}
		default:
			if jumps++; jump == nil {
				jump = s
			}
			if direct == nil && int(s.c) < len(t.variables) {
				direct = s
			}
		}
	}
	switch {
	case direct != nil && jumps <= fewJumps:
		return e.cases(direct)
	case kink != nil && kinks <= fewKinks+len(t.variables) && (jump == nil || t.code[jump.c].op.kink()):
		return e.cases(kink)
	case jump != nil && jumps <= fewJumps:
		return e.cases(jump)
	}
	return nil
}

func (e *Encloser) cases(s *step) []Assumption {
	relations := []Relation{Less, Equal, Greater}
	switch {
	case s.op.kink():
		relations = []Relation{LessOrEqual, GreaterOrEqual}
	case s.relation == Less || s.relation == GreaterOrEqual:
		relations = []Relation{Less, GreaterOrEqual}
	case s.relation == Greater || s.relation == LessOrEqual:
		relations = []Relation{LessOrEqual, Greater}
	}
	for i, r := range relations {
		e.forks[i] = assume(s.c, r, s.k)
	}
	return e.forks[:len(relations)]
}
