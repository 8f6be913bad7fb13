package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

// Op is a kind of step.
type Op uint8

// The operations, on a, b, c and k, which a [Definition] spells in capitals.
// Some operations carry a helper in c: the same value, or a factor of it, in a
// form that derivatives can be taken of.
const (
	OpConst Op = iota // k, within bounds
	OpInput           // see [Graph.Input]
	OpVar             // variable number k
	OpSum             // k + the terms; k lies within bounds
	OpAdd
	OpSub
	OpNeg
	OpMul
	OpDiv   // c is 1/b
	OpPow   // c is exp(b log a)
	OpUnary // fn(a), with the exponent k if fn is a power
	OpCall  // the step's function of its terms' nodes
	OpCap   // a, which never exceeds b
	OpAbs   // a if c >= k, else b, which is -a
	OpMax   // a if c >= k, else b
	OpMin   // b if c >= k, else a
	OpWhere // a if c is true, else b

	OpCompare // whether c stands in the relation to k
	OpAnd
	OpOr
	OpNot
)

// logical reports whether the operation yields a truth value, 0 or 1.
func (op Op) logical() bool { return op >= OpCompare }

// kink reports whether the operation switches between operands without a jump.
func (op Op) kink() bool { return op >= OpAbs && op <= OpMin }

// operation identifies a step, apart from the terms of a sum.
type operation struct {
	op       Op
	fn       Func
	relation Relation
	a, b, c  Node
	k        float64
	bounds   interval.Interval
}

// step is one node's computation.
type step struct {
	operation
	terms    []term
	function Function
}

// operands calls visit with each node that the step reads.
func (s *step) operands(visit func(Node)) {
	for _, n := range [3]Node{s.a, s.b, s.c} {
		if n != none {
			visit(n)
		}
	}
	for i := range s.terms {
		visit(s.terms[i].node)
	}
}

// sides returns a kink's operand for c above k, and the one for c below.
func (o *operation) sides() (above, below Node) {
	if o.op == OpMin {
		return o.b, o.a
	}
	return o.a, o.b
}

// Of computes an operation that has no function, relation or constant.
func (op Op) Of(a, b, c float64) float64 { return (&operation{op: op}).apply(a, b, c) }

// apply computes the operation from the values of its operands.
func (o *operation) apply(a, b, c float64) float64 {
	switch o.op {
	case OpAdd:
		return a + b
	case OpSub:
		return a - b
	case OpNeg:
		return -a
	case OpMul:
		return a * b
	case OpDiv:
		return a / b
	case OpPow:
		if !(a >= 0) || math.IsNaN(b) {
			return math.NaN()
		}
		return math.Pow(a, b)
	case OpUnary:
		return o.fn.At(a, o.k)
	case OpCap:
		if math.IsNaN(a) && math.IsInf(b, -1) {
			return b
		}
		return a
	case OpAbs:
		return math.Abs(a)
	case OpMax:
		return max(a, b)
	case OpMin:
		return min(a, b)
	case OpWhere:
		return choose(c, a, b)
	case OpCompare:
		return o.relation.Holds(c, o.k)
	case OpAnd:
		if a == 0 || b == 0 {
			return 0
		}
		return a * b
	case OpOr:
		if a == 1 || b == 1 {
			return 1
		}
		return a + b
	case OpNot:
		return 1 - a
	}
	return o.k
}

func choose(test, yes, no float64) float64 {
	switch test {
	case 1:
		return yes
	case 0:
		return no
	}
	return math.NaN()
}
