package array

import (
	"math"

	"github.com/bip/bip/pkg/formula"
)

// functionOf names the function of the steps that have a code of their own.
var functionOf = map[op]formula.Func{opExp: formula.Exp, opLog: formula.Log, opLogistic: formula.Logistic, opSoftplus: formula.Softplus}

// turns holds where the functions that both rise and fall do so.
var turns = map[formula.Func]float64{formula.Cosh: 0, formula.Deviance: 1, formula.Lgamma: 1.4616321449683623}

// function encloses a function of one argument.
func (e *enclosing) function(a *Node) ends {
	const steepestPower = 32
	fn, ok := functionOf[a.op]
	if !ok {
		if fn = a.fn; a.op != opUnary || fn == formula.Power && math.Abs(a.k) > steepestPower {
			return e.fail()
		}
	}
	x, at := a.args[0], func(x *Node) *Node { return unary(fn, x, a.k) }
	if fn == formula.Tan {
		return e.of(div(unary(formula.Sin, x, 0), unary(formula.Cos, x, 0)))
	}
	r := e.of(x)
	if from := fn.From(a.k); !math.IsInf(from, 0) {
		r.lo = greater(r.lo, Const(from))
	}
	if shape, bends := fn.Shape(a.k); fn == formula.Log1p {
		e.watch(shape, r.plus(ends{one, one}))
	} else if bends {
		e.watch(shape, r)
	}
	switch turn, turning := turns[fn]; {
	case fn == formula.Sin, fn == formula.Cos:
		radius := Mul(Const(0.5), Sub(r.hi, r.lo))
		e.count(Add(radius, radius))
		middle := at(Add(r.lo, radius))
		return ends{greater(Sub(middle, radius), minusOne), lesser(Add(middle, radius), one)}
	case turning:
		return hull(at(r.lo), at(r.hi), at(lesser(greater(r.lo, Const(turn)), r.hi)))
	case fn == formula.LogTail, fn == formula.Power && a.k < 0:
		return ends{at(r.hi), at(r.lo)}
	}
	return r.rising(at)
}

// watch counts the features of a bend over the range of its argument: powers of e for a pole,
// and else the standard deviations of a bell, as far as an exponential tells them apart.
func (e *enclosing) watch(shape formula.Shape, r ends) {
	const least, saturated = 1e-100, 745
	if shape == formula.Pole {
		r = r.abs()
		e.count(apply(opLog, Greatest(div(r.hi, greater(r.lo, Const(least))))))
		return
	}
	roots := r.rising(func(end *Node) *Node {
		return Mul(apply(opSign, end), unary(formula.Sqrt, lesser(apply(opAbs, end), Const(saturated)), 0))
	})
	e.count(Sub(roots.hi, roots.lo))
}

func (e *enclosing) watchEdge(undecided *Node) {
	e.count(apply(opTimes, Greatest(undecided), Const(math.Inf(1))))
}

func (e *enclosing) count(features *Node) { e.features = greater(e.features, Greatest(features)) }
