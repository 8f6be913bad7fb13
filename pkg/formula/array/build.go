package array

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

var zero, one, two, minusOne = Const(0), Const(1), Const(2), Const(-1)

// each returns an operation on each element. What scalars alone decide is done once.
func each(o operation, args ...*Node) *Node {
	var operands [3]*Node
	n, rows := 1, 1
	for i, arg := range args {
		operands[i] = arg.bare()
		n, rows = max(n, arg.n), max(rows, operands[i].n)
	}
	if a := simplified(o, rows, operands[:len(args)]); a != nil {
		return Spread(a, n)
	}
	return Spread(fold(combine(o, rows, operands[:len(args)]...)), n)
}

func apply(o op, args ...*Node) *Node { return each(operation{op: o}, args...) }

// simplified returns a cheaper node that equals an elementwise operation on n rows, or nil.
func simplified(a operation, n int, args []*Node) *Node {
	x, y := args[0], args[len(args)-1]
	product := a.op == opMul || a.op == opTimes
	switch {
	case a.op == opAdd && x.is(0), product && x.is(1):
		return y
	case (a.op == opAdd || a.op == opSub) && y.is(0), product && y.is(1):
		return x
	case a.op == opTimes && (x.is(0) || y.is(0)):
		return Spread(zero, n)
	case product && x == y:
		return apply(opSquare, x)
	case a.op == opWhere && x.is(1):
		return Spread(args[1], n)
	case a.op == opWhere && x.is(0):
		return Spread(y, n)
	case a.op == opDecay && x.op == opMul && x.args[0].is(-1):
		return apply(opDecay, x.args[1])
	case a.op == opLog && x.op == opExp:
		return x.args[0]
	case a.op == opLog && x.op == opMul && x.n > 1:
		if scale, rest := x.factors(); rest.op == opExp {
			return Add(apply(opLog, scale), rest.args[0])
		}
	}
	return nil
}

// Add returns a + b.
func Add(a, b *Node) *Node { return apply(opAdd, a, b) }

// Sub returns a - b.
func Sub(a, b *Node) *Node { return apply(opSub, a, b) }

// Mul returns a * b.
func Mul(a, b *Node) *Node { return apply(opMul, a, b) }

// Where returns yes where the test is 1, and no where it is 0.
func Where(test, yes, no *Node) *Node { return apply(opWhere, test, yes, no) }

func div(a, b *Node) *Node { return apply(opDiv, a, b) }

func unary(fn formula.Func, a *Node, k float64) *Node {
	switch {
	case fn == formula.Exp:
		return apply(opExp, a)
	case fn == formula.Log:
		return apply(opLog, a)
	case fn == formula.Logistic:
		return apply(opLogistic, a, apply(opDecay, a))
	case fn == formula.Softplus:
		return apply(opSoftplus, a, apply(opDecay, a))
	// On long vectors, these are many times as fast by way of functions that have kernels.
	case fn == formula.Tan && a.bare().n > 1:
		return div(unary(formula.Sin, a, 0), unary(formula.Cos, a, 0))
	case fn == formula.Cosh && a.bare().n > 1:
		return Mul(Const(0.5), Add(apply(opExp, a), apply(opExp, Mul(minusOne, a))))
	case fn == formula.Sinh && a.bare().n > 1:
		return Mul(unary(formula.Tanh, a, 0), unary(formula.Cosh, a, 0))
	case fn == formula.Square, fn == formula.Power && k == 2:
		return apply(opSquare, a)
	case fn == formula.Power && k == 1:
		return a
	case fn == formula.Power && k != math.Trunc(k) && a.bare().n > 1:
		return power(a, number(k))
	case fn != formula.Power || k != math.Trunc(k) || k == 0 || math.Abs(k) > 32:
	case k < 0:
		return unary(fn, div(one, a), -k) // whose slope overflows later than that of 1/a^k
	case math.Mod(k, 2) == 0:
		return apply(opSquare, unary(fn, a, k/2))
	default:
		return Mul(unary(fn, a, k-1), a)
	}
	return each(operation{op: opUnary, fn: fn, k: k}, a)
}

// power returns a^b, for a >= 0.
func power(a, b *Node) *Node {
	if a.bare().n > 1 || b.bare().n > 1 { // many times as fast, and the logs of data are folded
		return apply(opExp, apply(opTimes, b, apply(opLog, a)))
	}
	return apply(opPow, a, b)
}

func compare(r formula.Relation, a *Node, k float64) *Node {
	return each(operation{op: opCompare, relation: r}, a, number(k))
}

// factors writes a as a scalar times the rest, which is one if a is a scalar.
func (a *Node) factors() (scale, rest *Node) {
	a = a.bare()
	switch {
	case a.n == 1:
		return a, one
	case a.op != opMul && a.op != opTimes:
	case a.args[0].n == 1:
		scale, rest = a.args[1].factors()
		return apply(a.op, a.args[0], scale), rest
	case a.args[1].n == 1:
		scale, rest = a.args[0].factors()
		return apply(a.op, a.args[1], scale), rest
	}
	return one, a
}

// times returns the product of the chain rule, which is 0 where a factor is: a
// branch that is not taken may have any slope. Scalar factors move to the front,
// where a sum can take them out of its loop.
func times(a, b *Node) *Node {
	s, x := a.factors()
	t, y := b.factors()
	return Spread(apply(opTimes, apply(opTimes, s, t), apply(opTimes, x, y)), max(a.n, b.n))
}

func reduce(o op, args ...*Node) *Node {
	return fold(combine(operation{op: o}, 1, args...))
}

// Sum returns the sum of a's elements. In it, 0 times anything is 0.
func Sum(a *Node) *Node {
	scale, rest := a.factors()
	switch {
	case a.n == 1:
		return a
	case rest.n == 1:
		rest = number(float64(a.n))
	case rest.op == opMul || rest.op == opTimes:
		rest = reduce(opDot, rest.args...)
	case rest.op == opSquare:
		rest = reduce(opDot, rest.args[0], rest.args[0])
	default:
		rest = reduce(opSum, rest)
	}
	return times(scale, rest)
}

// Total is [Sum] for the terms of a log-density. It sums each term apart, so that
// one of scalars and constants alone costs no loop.
func Total(a *Node) *Node {
	if a.n == 1 {
		return a
	}
	type weighted struct{ a, weights *Node }
	done := map[weighted]*Node{}
	var total func(a, weights *Node) *Node
	total = func(a, weights *Node) *Node {
		key := weighted{a, weights}
		if done[key] != nil {
			return done[key]
		}
		fixed := slices.IndexFunc(a.args, func(arg *Node) bool { return arg.op == opConst })
		switch scale, rest := a.factors(); {
		case rest.n == 1:
			done[key] = times(scale, Sum(weights))
		case rest != a:
			done[key] = times(scale, total(rest, weights))
		case a.op == opAdd || a.op == opSub:
			done[key] = apply(a.op, total(a.args[0], weights), total(a.args[1], weights))
		case a.op == opWhere && a.args[0].n == 1:
			done[key] = apply(opWhere, a.args[0], total(a.args[1], weights), total(a.args[2], weights))
		case (a.op == opMul || a.op == opTimes) && fixed >= 0 && weights.op == opSpread:
			done[key] = total(a.args[1-fixed], a.args[fixed])
		default:
			done[key] = Sum(times(weights, a))
		}
		return done[key]
	}
	return total(a, Spread(one, a.n))
}

// Least returns the least of a's elements.
func Least(a *Node) *Node { return extreme(opLeast, a) }

// Greatest returns the greatest of a's elements.
func Greatest(a *Node) *Node { return extreme(opGreatest, a) }

func extreme(o op, a *Node) *Node {
	if a = a.bare(); a.n == 1 {
		return a
	}
	return reduce(o, a)
}

// Factor writes a as a scalar times constant weights, if it has that form. The
// weights are nil if all its elements are equal.
func Factor(a *Node) (scale *Node, weights []float64, ok bool) {
	scale, rest := factor(a.bare())
	if rest == nil {
		return nil, nil, false
	}
	if rest.n > 1 {
		weights = rest.values
	}
	return scale, weights, true
}

func factor(a *Node) (scale, constant *Node) {
	switch {
	case a.n == 1:
		return a, one
	case a.op == opConst:
		return one, a
	case a.op == opLinear || a.op == opSlice:
		if s, x := factor(a.args[0].bare()); x != nil && a.op == opSlice {
			return s, Slice(Spread(x, a.args[0].n), Span{a.offset, a.n}).bare()
		} else if x != nil {
			return s, Apply(a.linear, Spread(x, a.args[0].n))
		}
	case a.op == opMul || a.op == opDiv || a.op == opSquare || a.op == opUnary && a.fn == formula.Sqrt:
		var scales, constants []*Node
		for _, arg := range a.args {
			s, x := factor(arg)
			if x == nil || a.op == opUnary && slices.Min(x.values) < 0 {
				return nil, nil
			}
			scales, constants = append(scales, s), append(constants, x)
		}
		return each(a.operation, scales...), each(a.operation, constants...)
	}
	return nil, nil
}
