package array

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/operator"
)

// slope returns the derivative of an elementwise or reducing node with respect to
// operand i, element by element. It is nil for a node that changes only by jumps.
func (a *Node) slope(i int) *Node {
	x, other := a.args[i], a.args[len(a.args)-1-i]
	switch a.op {
	case opSpread, opAdd, opSum:
		return one
	case opSub:
		return [2]*Node{one, minusOne}[i]
	case opMul, opTimes, opDot:
		return other
	case opDiv:
		if i == 0 {
			return div(one, other)
		}
		return times(times(minusOne, a), div(one, x))
	case opPow:
		if i == 0 {
			return times(other, apply(opPow, x, Sub(other, one)))
		}
		return times(a, apply(opLog, other))
	case opSquare:
		return times(two, x)
	case opExp:
		return a
	case opLog:
		return div(one, x)
	case opUnary:
		return a.unarySlope(x)
	case opLogistic:
		if i == 0 {
			return Mul(a, apply(opLogistic, Mul(minusOne, x), other))
		}
	case opSoftplus:
		if i == 0 {
			return apply(opLogistic, x, other)
		}
	case opAbs:
		return apply(opSign, x)
	case opDigamma:
		return apply(opTrigamma, x)
	case opMin, opMax: // the first operand wins a tie
		return compare([2]formula.Relation{formula.Equal, formula.NotEqual}[i], Sub(a, a.args[0]), 0)
	case opLeast, opGreatest: // ties share
		reached := compare(formula.Equal, Sub(x, a), 0)
		return times(div(one, Sum(reached)), reached)
	case opWhere:
		return [3]*Node{nil, a.args[0], Sub(one, a.args[0])}[i]
	}
	return nil
}

func (a *Node) unarySlope(x *Node) *Node {
	of := func(fn formula.Func, x *Node) *Node { return unary(fn, x, 0) }
	square := func(x *Node) *Node { return apply(opSquare, x) }
	switch a.fn {
	case formula.Log1p:
		return div(one, Add(one, x))
	case formula.Log10:
		return div(Const(math.Log10E), x)
	case formula.Sqrt:
		return div(Const(0.5), a)
	case formula.Sin:
		return of(formula.Cos, x)
	case formula.Cos:
		return times(minusOne, of(formula.Sin, x))
	case formula.Tan:
		return Add(one, square(a))
	case formula.Atan:
		return div(one, Add(one, square(x)))
	case formula.Sinh:
		return of(formula.Cosh, x)
	case formula.Cosh:
		return of(formula.Sinh, x)
	case formula.Tanh:
		twice := Add(x, x)
		return times(Const(4), Mul(of(formula.Logistic, twice), of(formula.Logistic, Mul(minusOne, twice))))
	case formula.Erf:
		return times(Const(2/math.SqrtPi), apply(opExp, Mul(minusOne, square(x))))
	case formula.Lgamma:
		return apply(opDigamma, x)
	case formula.LogTail: // far out, the exponent's terms cancel
		hazard := times(Const(1/(math.Sqrt2*math.SqrtPi)), apply(opExp, Sub(Mul(Const(-0.5), square(x)), a)))
		return times(minusOne, apply(opWhere, compare(formula.Less, x, 300), hazard, Add(x, div(one, Add(x, div(Const(2), x))))))
	case formula.Deviance:
		return div(Sub(one, x), x)
	}
	return times(Const(a.k), unary(formula.Power, x, a.k-1))
}

// pieces is a sum of nodes, each at an offset.
type pieces struct {
	nodes   []*Node
	offsets []int
}

func (p *pieces) add(a *Node, offset int) {
	for i, b := range p.nodes {
		if p.offsets[i] == offset && b.n == a.n {
			p.nodes[i] = plus(b, a)
			return
		}
	}
	p.nodes, p.offsets = append(p.nodes, a), append(p.offsets, offset)
}

// plus is Add for derivatives, where the two halves of a square's meet as one.
func plus(a, b *Node) *Node {
	s, x := a.factors()
	if t, y := b.factors(); x == y && x.n > 1 {
		return times(Add(s, t), x)
	}
	return Add(a, b)
}

// Pull returns the gradient of weights·a with respect to a part of x, by the chain
// rule in reverse. It is nil if a function on the way has no gradient.
func Pull(a, weights *Node, part Span) *Node {
	l := listVarying(a, part)
	defer l.release()
	// The adjoint of a node is what l has made of it, and the pieces that cover only some of it.
	partial, gradient := map[*Node]*pieces{}, &pieces{}
	send := func(to, w *Node, offset int) {
		switch i := l.index(to); {
		case !l.varies[i]:
		case w.n < to.n:
			if partial[to] == nil {
				partial[to] = &pieces{}
			}
			partial[to].add(w, offset)
		case l.made[i] == nil:
			l.made[i] = w
		default:
			l.made[i] = plus(l.made[i], w)
		}
	}
	send(a, Spread(weights, a.n), 0)
	for i, a := range slices.Backward(l.nodes) {
		w := l.made[i]
		if p := partial[a]; p != nil {
			if w != nil {
				p.add(w, 0)
			}
			w = place(a.n, p.nodes, p.offsets)
		}
		if w == nil {
			continue
		}
		switch a.op {
		case opInput:
			gradient.add(w, a.offset-part.Offset)
		case opSlice:
			send(a.args[0], w, a.offset)
		case opPlace:
			for i, arg := range a.args {
				send(arg, Slice(w, Span{a.offsets[i], arg.n}), 0)
			}
		case opLinear:
			scale, rest := w.factors()
			send(a.args[0], times(scale, Apply(operator.Transpose{Of: a.linear}, Spread(rest, a.n))), 0)
		case opCall:
			all, offset := a.function.Pull(a.args, w), 0
			if all == nil {
				return nil
			}
			for _, arg := range a.args {
				send(arg, Slice(all, Span{offset, arg.n}), 0)
				offset += arg.n
			}
		case opTrigamma:
			return nil
		default:
			for i, arg := range a.args {
				if !l.moves(arg) {
					continue
				}
				if slope := a.slope(i); slope != nil && arg.n == 1 {
					send(arg, Sum(times(w, slope)), 0)
				} else if slope != nil {
					send(arg, Spread(times(w, slope), arg.n), 0)
				}
			}
		}
	}
	return place(part.Len, gradient.nodes, gradient.offsets)
}

// Push returns the derivative of a as x moves in a direction. It is nil if that
// passes through a function.
func Push(a, direction *Node) *Node {
	l := listVarying(a, Span{Len: math.MaxInt})
	defer l.release()
	of := func(a *Node) *Node {
		if t := l.made[l.index(a)]; t != nil {
			return t
		}
		return Spread(zero, a.n)
	}
	for k, a := range l.nodes {
		if !l.varies[k] {
			continue
		}
		t := zero
		switch a.op {
		case opInput:
			t = Slice(direction, Span{a.offset, a.n})
		case opSlice:
			t = Slice(of(a.args[0]), Span{a.offset, a.n})
		case opPlace:
			moved := make([]*Node, len(a.args))
			for i, arg := range a.args {
				moved[i] = of(arg)
			}
			t = place(a.n, moved, a.offsets)
		case opLinear:
			t = Apply(a.linear, of(a.args[0]))
		case opCall, opTrigamma:
			return nil
		default:
			for i, arg := range a.args {
				tangent := l.made[l.index(arg)]
				if tangent == nil || tangent.bare().is(0) {
					continue
				}
				if slope := a.slope(i); slope != nil {
					t = plus(t, times(slope, tangent))
				}
			}
			if a.op.reduces() {
				t = Sum(t)
			}
		}
		l.made[k] = Spread(t, a.n)
	}
	return of(a)
}
