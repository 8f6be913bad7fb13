package array

import "slices"

// A plane is a node that is affine in the sides of a box: its constant slope along each, and then its value at 0.
type plane []*Node

// plane returns nil if a is not one. Its range is then exact, however often each side enters it.
func (e *enclosing) plane(a *Node) plane {
	p, ok := e.planes[a]
	if !ok {
		p = e.flatten(a)
		e.planes[a] = p
	}
	return p
}

func (e *enclosing) flatten(a *Node) plane {
	p := slices.Repeat(plane{zero}, len(e.axes)+1)
	// The step is linear in the operands other than this one, if any.
	factor := -1
	switch a.op {
	case opConst:
		p[len(e.axes)] = a
		return p
	case opInput:
		for k, axis := range e.axes {
			p[k] = Const(axis[a.offset:][:a.n]...)
		}
		return p
	case opMul, opTimes, opDot, opDiv:
		if factor = 1; a.op != opDiv && a.args[0].bare().op == opConst {
			factor = 0
		}
		if a.args[factor].bare().op != opConst {
			return nil
		}
	case opAdd, opSub, opSpread, opSlice, opPlace, opLinear, opSum:
	default:
		return nil
	}
	if slices.ContainsFunc(a.args, func(arg *Node) bool { return e.plane(arg) == nil }) {
		return nil
	}
	for k := range p {
		args, moves := slices.Clone(a.args), false
		for i, arg := range args {
			if i != factor {
				args[i] = e.plane(arg)[k]
				moves = moves || !args[i].bare().is(0)
			}
		}
		if moves {
			p[k] = a.on(args)
		}
	}
	return p
}
