package array

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval/elementary"
)

// lanes is the least number of elements that the assembly takes.
const lanes = 4

// A kernel computes a batch of an operation, whose last operand is b. An operand of one
// element is a scalar, and none overlaps dst. It reports whether it left some
// elements as NaN for [operation.at] to settle.
type kernel func(dst, a, b []float64) bool

// A kind is an operation without its number, and so is quick to look up.
type kind struct {
	op       op
	fn       formula.Func
	relation formula.Relation
}

func (o *operation) kind() kind { return kind{o.op, o.fn, o.relation} }

// kernel returns the fastest code for o on batches of lanes or more, or nil.
func (o *operation) kernel() kernel {
	if k := assembly[o.kind()]; k != nil && accelerated {
		return k
	}
	return portable[o.kind()]
}

// pairwise is small enough to be inlined with its function.
func pairwise(dst, a, b []float64, f func(x, y float64) float64) bool {
	for i := range dst {
		dst[i] = f(a[min(i, len(a)-1)], b[min(i, len(b)-1)])
	}
	return false
}

var portable = map[kind]kernel{
	{op: opAdd}: func(dst, a, b []float64) bool {
		return pairwise(dst, a, b, func(x, y float64) float64 { return x + y })
	},
	{op: opSub}: func(dst, a, b []float64) bool {
		return pairwise(dst, a, b, func(x, y float64) float64 { return x - y })
	},
	{op: opMul}: func(dst, a, b []float64) bool {
		return pairwise(dst, a, b, func(x, y float64) float64 { return x * y })
	},
	{op: opSquare}: func(dst, a, b []float64) bool {
		return pairwise(dst, a, b, func(x, y float64) float64 { return x * y })
	},
	{op: opDiv}: func(dst, a, b []float64) bool {
		return pairwise(dst, a, b, func(x, y float64) float64 { return x / y })
	},
	{op: opMin}: func(dst, a, b []float64) bool {
		return pairwise(dst, a, b, func(x, y float64) float64 { return min(x, y) })
	},
	{op: opMax}: func(dst, a, b []float64) bool {
		return pairwise(dst, a, b, func(x, y float64) float64 { return max(x, y) })
	},
	{op: opTimes}: func(dst, a, b []float64) bool { return pairwise(dst, a, b, product) },
}

// batch computes a batch of an elementwise operation of one or two operands.
func (in *instruction) batch(dst, a, b []float64) {
	all := in.kernel == nil || len(dst) < lanes
	if !all && !in.kernel(dst, a, b) {
		return
	}
	for i, x := range dst {
		if all || math.IsNaN(x) {
			dst[i] = in.at(a[min(i, len(a)-1)], b[min(i, len(b)-1)], 0)
		}
	}
}

// dot returns the sum of the products in which 0 times anything is 0.
func dot(a, b []float64) float64 {
	total := kernels.Dot(a, b)
	if math.IsNaN(total) {
		total = 0
		for i := range a {
			total += product(a[i], b[i])
		}
	}
	return total
}

var ones = slices.Repeat([]float64{1}, batch)

func sum(a []float64) float64 { return kernels.Dot(a, ones[:len(a)]) }

// at computes one element.
func (o *operation) at(a, b, c float64) float64 {
	switch o.op {
	case opAdd:
		return a + b
	case opSub:
		return a - b
	case opMul:
		return a * b
	case opTimes, opAnd:
		return product(a, b)
	case opDiv:
		return a / b
	case opPow:
		return formula.OpPow.Of(a, b, 0)
	case opSquare:
		return a * a
	case opExp:
		return elementary.Exp(a)
	case opLog:
		return elementary.Log(a)
	case opUnary:
		return o.fn.At(a, o.k)
	case opDecay:
		return elementary.Exp(-math.Abs(a))
	case opLogistic:
		if a < 0 {
			return b / (1 + b)
		}
		return 1 / (1 + b)
	case opSoftplus:
		return max(a, 0) + elementary.Log1p(b)
	case opAbs:
		return math.Abs(a)
	case opSign:
		if a == 0 || math.IsNaN(a) {
			return a
		}
		return math.Copysign(1, a)
	case opDigamma:
		return elementary.Digamma(a)
	case opTrigamma:
		return elementary.Trigamma(a)
	case opMin:
		return min(a, b)
	case opMax:
		return max(a, b)
	case opWhere:
		return formula.OpWhere.Of(b, c, a)
	case opCompare:
		return o.relation.Holds(a, b)
	case opOr:
		return formula.OpOr.Of(a, b, 0)
	}
	return a
}

// product is opTimes.
func product(a, b float64) float64 {
	p := a * b
	if math.IsNaN(p) && (a == 0 || b == 0) {
		return 0
	}
	return p
}

func choose(dst, test, yes, no []float64) {
	if accelerated && len(dst) >= lanes {
		whereAVX(dst, yes, no, test)
		return
	}
	for i := range dst {
		dst[i] = formula.OpWhere.Of(yes[min(i, len(yes)-1)], no[min(i, len(no)-1)], test[min(i, len(test)-1)])
	}
}

// scaledAdd is opScaledAdd.
func scaledAdd(dst, a, b []float64, scale float64) {
	if accelerated && len(dst) >= lanes {
		scaledAddAVX(dst, a, b, scale)
		return
	}
	for i := range dst {
		dst[i] = float64(a[i]*scale) + b[min(i, len(b)-1)] // the conversion forbids fusing them
	}
}
