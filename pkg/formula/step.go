package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

type opcode uint8

// Some operations carry a helper in c: the same value, or a factor of it, in a
// form that derivatives can be taken of.
const (
	opConst opcode = iota // k, within bounds
	opVar                 // variable number k
	opSum                 // k + the terms; k lies within bounds
	opAdd
	opSub
	opNeg
	opMul
	opDiv   // c is 1/b
	opPow   // c is exp(b log a)
	opUnary // fn(a), with the exponent k if fn is a power
	opCall  // the step's function of its terms' nodes
	opCap   // a, which never exceeds b
	opAbs   // a if c >= k, else b, which is -a
	opMax   // a if c >= k, else b
	opMin   // b if c >= k, else a
	opWhere // a if c is true, else b

	opCompare // whether c stands in the relation to k
	opAnd
	opOr
	opNot
)

// logical reports whether the operation yields a truth value, 0 or 1.
func (op opcode) logical() bool { return op >= opCompare }

// kink reports whether the operation switches between operands without a jump.
func (op opcode) kink() bool { return op >= opAbs && op <= opMin }

// operation identifies a step, apart from the terms of a sum.
type operation struct {
	op       opcode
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
	if o.op == opMin {
		return o.b, o.a
	}
	return o.a, o.b
}

// apply computes the operation from the values of its operands.
func (o *operation) apply(a, b, c float64) float64 {
	switch o.op {
	case opAdd:
		return a + b
	case opSub:
		return a - b
	case opNeg:
		return -a
	case opMul:
		return a * b
	case opDiv:
		return a / b
	case opPow:
		if !(a >= 0) || math.IsNaN(b) {
			return math.NaN()
		}
		return math.Pow(a, b)
	case opUnary:
		return functions[o.fn].value(a, o.k)
	case opCap:
		if math.IsNaN(a) && math.IsInf(b, -1) {
			return b
		}
		return a
	case opAbs:
		return math.Abs(a)
	case opMax:
		return max(a, b)
	case opMin:
		return min(a, b)
	case opWhere:
		return choose(c, a, b)
	case opCompare:
		return o.relation.holds(c, o.k)
	case opAnd:
		if a == 0 || b == 0 {
			return 0
		}
		return a * b
	case opOr:
		if a == 1 || b == 1 {
			return 1
		}
		return a + b
	case opNot:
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
