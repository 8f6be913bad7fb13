package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

// flags qualify a step's enclosure.
type flags uint8

const (
	partial  flags = 1 << iota // it may be undefined at some points
	singular                   // it may be infinite, rather than just unbounded
	openLo                     // the lower end is never reached
	openHi

	inherited = partial | singular
)

// enclosures hold, for each step, an interval that contains its exact value at
// every point of some set where it is defined.
type enclosures struct {
	ranges []interval.Interval
	flags  []flags
}

// orderings returns the ways in which step n may stand to the threshold.
func (e *enclosures) orderings(n Node, threshold float64) Relation {
	r, f := e.ranges[n], e.flags[n]
	var may Relation
	if r.Lo < threshold {
		may |= Less
	}
	if r.Hi > threshold {
		may |= Greater
	}
	if r.Contains(threshold) && (r.Lo != threshold || f&openLo == 0) && (r.Hi != threshold || f&openHi == 0) {
		may |= Equal
	}
	return may
}

// settled returns the one operand that a Where or a kink selects throughout.
func (e *enclosures) settled(s *step) (Node, bool) {
	test := e.ranges[s.c]
	if s.op == OpWhere {
		if test.Lo == 1 {
			return s.a, true
		}
		return s.b, test.Hi == 0
	}
	above, below := s.sides()
	if test.Lo >= s.k {
		return above, true
	}
	return below, test.Hi <= s.k
}

// enclose returns the enclosure of a step that has operands.
func (e *enclosures) enclose(s *step) (interval.Interval, flags) {
	r, f := e.compute(s)
	if r.IsEmpty() {
		return r, partial
	}
	if r.Lo > math.Inf(-1) && r.Hi < math.Inf(1) {
		f &^= singular
	}
	return r, f & inherited
}

func (e *enclosures) compute(s *step) (interval.Interval, flags) {
	var a, b span
	var fa, fb flags
	if s.a != none {
		a, fa = e.ranges[s.a], e.flags[s.a]
	}
	if s.b != none {
		b, fb = e.ranges[s.b], e.flags[s.b]
	}
	switch s.op {
	case OpSum:
		sum, f := s.bounds, singularIfInfinite(s.bounds)
		for i := range s.terms {
			t := &s.terms[i]
			product, fp := multiply(t.bounds, singularIfInfinite(t.bounds), e.ranges[t.node], e.flags[t.node])
			sum, f = add(sum, f, product, fp)
		}
		return sum, f
	case OpAdd:
		return add(a, fa, b, fb)
	case OpSub:
		return add(a, fa, b.Neg(), fb)
	case OpNeg:
		return a.Neg(), fa
	case OpMul:
		return multiply(a, fa, b, fb)
	case OpDiv:
		return divide(a, fa, b, fb)
	case OpPow:
		return a.Pow(b), fa | fb | when(a.Lo < 0, partial) | when(a.Lo <= 0 && b.Lo < 0, singular)
	case OpUnary:
		from, pole := s.domain()
		periodic := s.fn == Sin || s.fn == Cos || s.fn == Tan
		f := fa | when(a.Lo < from || periodic && fa&singular != 0, partial) | when(a.Contains(pole), singular)
		return functions[s.fn].enclose(a, s.k), f
	case OpCall:
		return s.function.Enclose(arguments(s, e.rangeOf)), when(s.function.Singular(), singular)
	case OpCap:
		return capped(a, fa, b, fb)
	case OpAbs:
		return a.Abs(), fa
	case OpMax, OpMin:
		if n, ok := e.settled(s); ok {
			return e.ranges[n], fa | fb
		}
		if s.op == OpMax {
			return a.Max(b), fa | fb
		}
		return a.Min(b), fa | fb
	case OpWhere:
		test := e.flags[s.c] & partial
		if n, ok := e.settled(s); ok {
			return e.ranges[n], e.flags[n] | test
		}
		if e.ranges[s.c].IsEmpty() {
			return interval.Empty(), partial
		}
		return a.Hull(b), fa | fb | test
	case OpCompare:
		may := e.orderings(s.c, s.k)
		return truth(may&s.relation != 0, may&^s.relation != 0), e.flags[s.c]
	case OpAnd:
		return conjunction(a, fa, b, fb)
	case OpOr:
		r, f := conjunction(one.Sub(a), fa, one.Sub(b), fb)
		return one.Sub(r), f
	}
	return one.Sub(a), fa
}

func when(condition bool, f flags) flags {
	if condition {
		return f
	}
	return 0
}

func infinite(r span) bool { return r.Lo == r.Hi && math.IsInf(r.Lo, 0) }

func zero(r span) bool { return r.Lo == 0 && r.Hi == 0 }

func singularIfInfinite(r span) flags { return when(infinite(r), singular) }

func add(a span, fa flags, b span, fb flags) (span, flags) {
	if fa&fb&singular == 0 {
		return a.Add(b), fa | fb
	}
	if infinite(a) && b == a.Neg() {
		return interval.Empty(), partial
	}
	opposed := math.IsInf(a.Hi, 1) && math.IsInf(b.Lo, -1) || math.IsInf(a.Lo, -1) && math.IsInf(b.Hi, 1)
	return a.Add(b), fa | fb | when(opposed, partial)
}

func multiply(a span, fa flags, b span, fb flags) (span, flags) {
	if (fa|fb)&singular == 0 {
		return a.Mul(b), fa | fb
	}
	if infinite(a) && zero(b) || zero(a) && infinite(b) {
		return interval.Empty(), partial
	}
	return a.Mul(b), fa | fb | when(fa&singular != 0 && b.Contains(0) || fb&singular != 0 && a.Contains(0), partial)
}

func divide(a span, fa flags, b span, fb flags) (span, flags) {
	if zero(a) && zero(b) || infinite(a) && infinite(b) {
		return interval.Empty(), partial
	}
	pole := b.Contains(0)
	return a.Div(b), fa | fb | when(pole, singular) | when(pole && a.Contains(0) || fa&fb&singular != 0, partial)
}

func capped(a span, fa flags, bound span, fb flags) (span, flags) {
	if fa&partial != 0 && math.IsInf(bound.Lo, -1) {
		a, fa = a.Hull(interval.Point(math.Inf(-1))), fa|singular
	}
	if fb&partial == 0 && a.Lo <= bound.Hi {
		a.Hi = min(a.Hi, bound.Hi)
	}
	return a, fa
}

// truth encloses an event that may hold, may fail, or both.
func truth(mayHold, mayFail bool) span {
	switch {
	case mayHold && mayFail:
		return span{Lo: 0, Hi: 1}
	case mayHold:
		return one
	case mayFail:
		return span{}
	}
	return interval.Empty()
}

func conjunction(a span, fa flags, b span, fb flags) (span, flags) {
	if zero(a) && fa&partial == 0 || zero(b) && fb&partial == 0 {
		return span{}, 0
	}
	return truth(a.Hi == 1 && b.Hi == 1, a.Lo == 0 || b.Lo == 0), fa | fb
}
