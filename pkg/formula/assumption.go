package formula

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// Assumption confines one step of a tape, so that a comparison or a kink on it
// is settled.
type Assumption struct {
	// Pivot is the step's number on the tape, where variable i is step i.
	Pivot  int
	Within interval.Interval
	// OpenLo and OpenHi exclude the ends of Within.
	OpenLo, OpenHi bool
}

// assume returns the assumption that a pivot stands in relation r to threshold.
// The relation is any but NotEqual.
func assume(pivot Node, r Relation, threshold float64) Assumption {
	a := Assumption{Pivot: int(pivot), Within: interval.Entire()}
	if r&Less == 0 {
		a.Within.Lo, a.OpenLo = threshold, r&Equal == 0
	}
	if r&Greater == 0 {
		a.Within.Hi, a.OpenHi = threshold, r&Equal == 0
	}
	return a
}

// Holds reports whether the pivot's value v meets the assumption.
func (a Assumption) Holds(v float64) bool {
	return (v > a.Within.Lo || v == a.Within.Lo && !a.OpenLo) && (v < a.Within.Hi || v == a.Within.Hi && !a.OpenHi)
}

// NearerEnd returns the end of Within that is nearer to v, and the direction from
// it into Within.
func (a Assumption) NearerEnd(v float64) (end, inward float64) {
	if v <= a.Within.Lo || v-a.Within.Lo < a.Within.Hi-v {
		return a.Within.Lo, 1
	}
	return a.Within.Hi, -1
}

// and returns the assumption that both a and b hold, for one pivot.
func (a Assumption) and(b Assumption) Assumption {
	if b.Within.Lo > a.Within.Lo || b.Within.Lo == a.Within.Lo && b.OpenLo {
		a.Within.Lo, a.OpenLo = b.Within.Lo, b.OpenLo
	}
	if b.Within.Hi < a.Within.Hi || b.Within.Hi == a.Within.Hi && b.OpenHi {
		a.Within.Hi, a.OpenHi = b.Within.Hi, b.OpenHi
	}
	return a
}

// include adds a to a list that has at most one assumption for each pivot.
func include(list []Assumption, a Assumption) []Assumption {
	for i := range list {
		if list[i].Pivot == a.Pivot {
			list[i] = list[i].and(a)
			return list
		}
	}
	return append(list, a)
}

// Box is a set of points: those within the sides that meet the assumptions.
type Box struct {
	Sides   []interval.Interval
	Assumed []Assumption
}

// Whole returns the box of the variables' ranges.
func (t *Tape) Whole() Box {
	sides := make([]interval.Interval, len(t.variables))
	for i, v := range t.variables {
		sides[i] = v.Range
	}
	return Box{Sides: sides}
}

// Clone returns a copy that shares nothing with b.
func (b Box) Clone() Box { return Box{slices.Clone(b.Sides), slices.Clone(b.Assumed)} }

// Assuming returns the part of b that also meets a.
func (b Box) Assuming(a Assumption) Box {
	part := b.Clone()
	part.Assumed = include(part.Assumed, a)
	return part
}

// Middle returns a number within the side at which to cut it. Sides that span
// many orders of magnitude, or have no end, are cut geometrically.
func Middle(side interval.Interval) float64 {
	const manyOrders = 0x1p40
	lo, hi := side.Lo, side.Hi
	switch {
	case lo < 0 && hi > 0 && math.IsInf(hi-lo, 1):
		return 0
	case hi <= 0 && lo < 0:
		return -Middle(side.Neg())
	case math.IsInf(hi, 1):
		return min(max(1, 4*lo, lo*math.Sqrt(lo)), math.MaxFloat64)
	case lo > 0 && hi > lo*manyOrders:
		return math.Sqrt(lo) * math.Sqrt(hi)
	case lo == 0 && hi < 1/manyOrders/manyOrders:
		return max(hi*math.Sqrt(hi), min(hi/2, 0x1p-1000))
	}
	return side.Mid()
}

// Bisect cuts b across variable i. It reports false if that side is too short.
func (t *Tape) Bisect(b Box, i int) (low, high Box, ok bool) {
	side := b.Sides[i]
	end := Middle(side)
	start := end
	if t.variables[i].Integer && math.Abs(end) < 1<<53 {
		end = min(math.Floor(end), side.Hi-1)
		start = end + 1
	}
	if !(side.Lo <= end && end < side.Hi && side.Lo < start) {
		return b, b, false
	}
	low, high = b.Clone(), b.Clone()
	low.Sides[i].Hi, high.Sides[i].Lo = end, start
	return low, high, true
}

// Pivot returns the value of a's pivot at the last point given to At.
func (e *Evaluator) Pivot(a Assumption) float64 { return e.values[1+a.Pivot] }

// Borderline reports whether the last point given to At is so near the edge of a
// comparison that rounding may have decided it, as when x + z <= 1 and x > 1 - z
// both come out true.
func (e *Evaluator) Borderline() bool {
	for _, n := range e.tape.switches {
		if s := &e.tape.code[n]; s.op == OpCompare && int(s.c) >= len(e.tape.variables) && e.near(s.c, s.k) {
			return true
		}
	}
	return false
}

func (e *Evaluator) near(pivot Node, threshold float64) bool {
	size := math.Abs(threshold)
	if math.IsInf(size, 1) {
		return false
	}
	if s := &e.tape.code[pivot]; s.op == OpAdd || s.op == OpSub {
		size += math.Abs(e.value(s.a)) + math.Abs(e.value(s.b))
	} else if s.op != OpVar {
		size++
	}
	return math.Abs(e.value(pivot)-threshold) <= 1e-11*size
}

// Touches reports whether the last point given to At is within rounding of an end
// of the assumption.
func (e *Evaluator) Touches(a Assumption) bool {
	end, _ := a.NearerEnd(e.Pivot(a))
	return e.near(Node(a.Pivot), end)
}

// mostKinks is the number of kinks beyond which they are too dense to matter
// one by one, as in the Laplace likelihood of a long column.
const mostKinks = 24

// Piece appends to list the assumptions under which the outputs keep the smooth
// form that they have at the last point given to At.
func (e *Evaluator) Piece(list []Assumption) []Assumption {
	t := e.tape
	if len(t.switches) == 0 {
		return list
	}
	e.live = t.markLive(e.live, func(s *step) (Node, bool) {
		switch {
		case s.op == OpWhere || s.op.kink():
			return e.selected(s), true
		case s.op == OpAnd && e.value(s.a) == 0, s.op == OpOr && e.value(s.a) == 1:
			return s.a, true
		case s.op == OpAnd && e.value(s.b) == 0, s.op == OpOr && e.value(s.b) == 1:
			return s.b, true
		}
		return none, false
	})
	kinks := 0
	for _, n := range t.switches {
		if e.live[n] && t.code[n].op.kink() {
			kinks++
		}
	}
	for _, n := range t.switches {
		s := &t.code[n]
		now := ordering(e.value(s.c), s.k)
		if !e.live[n] || now == 0 || s.op.kink() && kinks > mostKinks {
			continue
		}
		same := s.relation
		switch {
		case s.op.kink() && now == Less:
			same = LessOrEqual
		case s.op.kink():
			same = GreaterOrEqual
		case same&now == 0:
			same ^= Less | Equal | Greater
		}
		if same == NotEqual {
			same = now
		}
		list = include(list, assume(s.c, same, s.k))
	}
	return list
}

// markLive marks the steps that the outputs rest on. Where only reports true,
// the step rests on its test and on that one operand, or on none.
func (t *Tape) markLive(live []bool, only func(*step) (Node, bool)) []bool {
	if live == nil {
		live = make([]bool, len(t.code))
	}
	clear(live)
	mark := func(n Node) {
		if n != none {
			live[n] = true
		}
	}
	for _, n := range t.outputs {
		mark(n)
	}
	for n := len(t.code) - 1; n >= len(t.variables); n-- {
		if s := &t.code[n]; live[n] {
			if operand, ok := only(s); ok {
				mark(operand)
				mark(s.c)
			} else {
				s.operands(mark)
			}
		}
	}
	return live
}
