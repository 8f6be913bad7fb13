package formula

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// narrow loads a box, and carries its assumptions back to the steps that they
// rest on, as far as the variables. It reports false if they contradict.
func (e *Encloser) narrow(box Box) bool {
	for _, n := range e.touched {
		e.limited[n] = false
	}
	e.touched = e.touched[:0]
	variables := len(box.Sides)
	copy(e.ranges, box.Sides)
	clear(e.flags[:variables])
	deep := false
	for _, a := range box.Assumed {
		if deep = deep || a.Pivot >= variables; !e.limit(a) {
			return false
		}
		for _, l := range e.tape.links {
			if int(l.from) == a.Pivot {
				e.limit(l.carry(a))
			}
		}
	}
	if deep {
		for _, n := range e.tape.steering {
			if !e.advance(n) {
				return false
			}
		}
		for _, n := range slices.Backward(e.tape.steering) {
			if e.limited[n] && (!e.obey(n) || !e.retreat(n)) {
				return false
			}
		}
	}
	copy(box.Sides, e.ranges)
	return true
}

// limit records that a's pivot is defined and meets a throughout the box.
func (e *Encloser) limit(a Assumption) bool {
	n := Node(a.Pivot)
	if e.limited[n] {
		e.limits[n] = e.limits[n].and(a)
	} else {
		e.limits[n], e.limited[n], e.touched = a, true, append(e.touched, n)
	}
	return a.Pivot >= len(e.tape.variables) || e.obey(n)
}

// confine limits step n to r, if that tells anything new.
func (e *Encloser) confine(n Node, r span) bool {
	now := e.ranges[n]
	if e.tape.code[n].op == OpConst || r.Lo <= now.Lo && r.Hi >= now.Hi {
		return true
	}
	return !r.IsEmpty() && e.limit(Assumption{Pivot: int(n), Within: r})
}

// retreat limits the operands of step n to the values that its range allows.
func (e *Encloser) retreat(n Node) bool {
	s, r := &e.tape.code[n], e.ranges[n]
	switch {
	case s.op.logical():
		return !r.IsPoint() || e.retreatEvent(s, r.Lo == 1)
	case s.op == OpWhere:
		operand, ok := e.settled(s)
		return !ok || e.confine(operand, r)
	case s.a == none || e.flags[s.a]&singular != 0 || s.b != none && e.flags[s.b]&singular != 0:
		return true
	case s.op == OpUnary:
		return e.confine(s.a, preimage(&s.operation, r, e.ranges[s.a]))
	case s.op == OpNeg:
		return e.confine(s.a, r.Neg())
	}
	a, b := e.ranges[s.a], e.ranges[s.b]
	switch s.op {
	case OpAdd:
		return e.confine(s.a, r.Sub(b)) && e.confine(s.b, r.Sub(a))
	case OpSub:
		return e.confine(s.a, r.Add(b)) && e.confine(s.b, a.Sub(r))
	case OpMul:
		return (b.Contains(0) || e.confine(s.a, r.Div(b))) && (a.Contains(0) || e.confine(s.b, r.Div(a)))
	case OpDiv:
		return b.Contains(0) || e.confine(s.a, r.Mul(b)) && (r.Contains(0) || e.confine(s.b, a.Div(r)))
	case OpAbs:
		return e.confine(s.a, eitherSign(r, a))
	case OpMax:
		return e.confine(s.a, atMost(r.Hi)) && e.confine(s.b, atMost(r.Hi))
	case OpMin:
		return e.confine(s.a, atMost(-r.Lo).Neg()) && e.confine(s.b, atMost(-r.Lo).Neg())
	}
	return true
}

func atMost(x float64) span { return span{Lo: math.Inf(-1), Hi: x} }

// eitherSign encloses the members of x whose magnitude is within size.
func eitherSign(size, x span) span { return x.Intersect(size).Hull(x.Intersect(size.Neg())) }

// preimage encloses the members of x that a function maps into r.
func preimage(o *operation, r, x span) span {
	switch o.fn {
	case Square:
		return eitherSign(r.Sqrt(), x)
	case Sqrt:
		return r.Sqr()
	case Exp:
		return r.Log()
	case Log:
		return r.Exp()
	}
	return x
}

func (e *Encloser) retreatEvent(s *step, holds bool) bool {
	is := truth(holds, !holds)
	switch {
	case s.op == OpNot:
		return e.confine(s.a, one.Sub(is))
	case s.op == OpCompare:
		r := s.relation
		if !holds {
			r ^= Less | Equal | Greater
		}
		return r == NotEqual || e.limit(assume(s.c, r, s.k))
	case holds == (s.op == OpAnd):
		return e.confine(s.a, is) && e.confine(s.b, is)
	}
	return true
}

// Narrow shrinks the box's sides towards the points where the event that is
// output i holds. It reports false if it proves that there are none.
func (e *Encloser) Narrow(box Box, i int) bool {
	event := e.tape.outputs[i]
	if s := &e.tape.code[event]; !s.op.logical() {
		return s.op != OpConst || s.k != 0
	}
	box.Assumed = append(slices.Clip(box.Assumed), Assumption{Pivot: int(event), Within: one})
	return e.narrow(box) && e.Enclose(box)
}

// Edges returns, for each variable, values within the sides at which a
// comparison or kink of that variable alone may change.
func (e *Encloser) Edges(sides []interval.Interval) [][]float64 {
	const most = 128
	t := e.tape
	edges := make([][]float64, len(sides))
	box := Box{Sides: make([]interval.Interval, len(sides)), Assumed: make([]Assumption, 1)}
	for _, n := range t.switches[:min(most, len(t.switches))] {
		s := &t.code[n]
		for i := range sides {
			if t.depends[s.c] != variableBit(i) {
				continue
			}
			copy(box.Sides, sides)
			if box.Assumed[0] = assume(s.c, Equal, s.k); e.narrow(box) {
				edges[i] = append(edges[i], box.Sides[i].Lo, box.Sides[i].Hi)
			}
		}
	}
	for i := range edges {
		slices.Sort(edges[i])
		edges[i] = slices.DeleteFunc(slices.Compact(edges[i]), func(x float64) bool { return math.IsInf(x, 0) })
	}
	return edges
}
