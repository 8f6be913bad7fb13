package formula

import (
	"math"
)

// Add returns a + b.
func (g *Graph) Add(a, b Node) Node {
	switch {
	case g.is(a, 0):
		return b
	case g.is(b, 0):
		return a
	}
	return g.node(operation{op: OpAdd, a: min(a, b), b: max(a, b), c: none})
}

// Sub returns a - b.
func (g *Graph) Sub(a, b Node) Node {
	if g.is(b, 0) {
		return a
	}
	if n, ok := g.stableDifference(a, b); ok {
		return n
	}
	return g.node(operation{op: OpSub, a: a, b: b, c: none})
}

// Neg returns -a.
func (g *Graph) Neg(a Node) Node {
	if s := &g.code[a]; s.op == OpNeg {
		return s.a
	}
	return g.node(operation{op: OpNeg, a: a, b: none, c: none})
}

// Mul returns a * b.
func (g *Graph) Mul(a, b Node) Node {
	switch {
	case g.is(a, 1):
		return b
	case g.is(b, 1):
		return a
	case g.is(a, 0) && g.finite(b):
		return a
	case g.is(b, 0) && g.finite(a):
		return b
	case a == b:
		return g.unary(Square, a, 0)
	}
	return g.node(operation{op: OpMul, a: min(a, b), b: max(a, b), c: none})
}

// finite reports whether n is a real number everywhere.
func (g *Graph) finite(n Node) bool {
	return g.code[n].op == OpVar || g.Total(n) && g.Range(n).Mag() < math.Inf(1)
}

// Div returns a / b.
func (g *Graph) Div(a, b Node) Node {
	if g.is(b, 1) {
		return a
	}
	if n, ok := g.stableQuotient(a, b); ok {
		return n
	}
	return g.node(operation{op: OpDiv, a: a, b: b, c: g.unary(Power, b, -1)})
}

// Pow returns a to the power b. A negative a needs a constant whole b.
func (g *Graph) Pow(a, b Node) Node {
	k, fixed := g.exact(b)
	switch {
	case !fixed || math.IsInf(k, 0):
		return g.node(operation{op: OpPow, a: a, b: b, c: g.Apply(Exp, g.Mul(b, g.Apply(Log, a)))})
	case k == 0 && g.Total(a):
		return g.Const(1)
	case k == 0.5:
		return g.Apply(Sqrt, a)
	case k == 1:
		return a
	case k == 2:
		return g.unary(Square, a, 0)
	}
	return g.unary(Power, a, k)
}

// Apply returns fn(a).
func (g *Graph) Apply(fn Func, a Node) Node {
	if fn == Abs {
		return g.node(operation{op: OpAbs, a: a, b: g.Neg(a), c: a})
	}
	if fn == Log {
		if n, ok := g.stableLog(a); ok {
			return n
		}
	}
	return g.unary(fn, a, 0)
}

func (g *Graph) unary(fn Func, a Node, k float64) Node {
	return g.node(operation{op: OpUnary, fn: fn, a: a, b: none, c: none, k: k})
}

// Argument returns a if n is fn(a).
func (g *Graph) Argument(fn Func, n Node) (a Node, ok bool) {
	s := &g.code[n]
	return s.a, s.op == OpUnary && s.fn == fn || s.op == OpAbs && fn == Abs
}

// Min returns the lesser of a and b.
func (g *Graph) Min(a, b Node) Node { return g.extreme(OpMin, a, b) }

// Max returns the greater of a and b.
func (g *Graph) Max(a, b Node) Node { return g.extreme(OpMax, a, b) }

func (g *Graph) extreme(op Op, a, b Node) Node {
	if a == b {
		return a
	}
	pivot, threshold, swapped := g.pivot(a, b)
	if swapped {
		a, b = b, a
	}
	return g.node(operation{op: op, a: a, b: b, c: pivot, k: threshold})
}

// pivot returns a node and a number that compare as a and b do or, if swapped,
// as b and a do. Both orders give the same node, so that a proof can tell that
// x <= z and x > z exclude each other.
func (g *Graph) pivot(a, b Node) (pivot Node, threshold float64, swapped bool) {
	if k, ok := g.exact(b); ok {
		return a, k, false
	}
	if k, ok := g.exact(a); ok {
		return b, k, true
	}
	return g.Sub(min(a, b), max(a, b)), 0, b < a
}

// Cap returns a, given that a <= bound wherever a is defined. The bound only
// sharpens enclosures, and must be a mathematical fact: proofs rest on it. Where
// a is Inf - Inf and the bound is -Inf, so is the result.
func (g *Graph) Cap(a, bound Node) Node {
	return g.node(operation{op: OpCap, a: a, b: bound, c: none})
}
