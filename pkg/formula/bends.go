package formula

import "math"

// Shape says what a function can make of its argument.
type Shape uint8

// The shapes.
const (
	// Bump is a function that is flat until its argument nears 0 from below, as
	// exp is, or from either side: a narrow extreme of the argument is a spike.
	Bump Shape = iota
	// Step is a function that moves from one level to another as its argument passes 0.
	Step
	// Pole is a function of the order of magnitude of its argument, as log is.
	Pole
)

// Shape returns that of fn, if it bends. The pole of Log1p is at -1.
func (fn Func) Shape(k float64) (_ Shape, bends bool) {
	switch fn {
	case Exp, Softplus, LogTail:
		return Bump, true
	case Logistic, Tanh, Erf, Atan:
		return Step, true
	}
	return Pole, fn == Log || fn == Log1p || fn == Deviance || fn == Log10 || fn == Power && k < 0
}

// Bend is the argument of a function that can change much within a narrow
// stretch while giving little sign of it elsewhere.
type Bend struct {
	Argument Node
	Shape    Shape
}

// Bends returns the bends within the nodes. It may add nodes to the graph.
func (g *Graph) Bends(nodes ...Node) []Bend {
	var found []Bend
	marks := make([]bool, len(g.code))
	for _, n := range nodes {
		marks[n] = true
	}
	for n := len(marks) - 1; n >= 0; n-- {
		if !marks[n] {
			continue
		}
		s := g.code[n]
		if s.op == OpCap { // its bound is no part of its value
			marks[s.a] = true
			continue
		}
		s.operands(func(operand Node) { marks[operand] = true })
		switch shape, bends := s.fn.Shape(s.k); {
		case s.op != OpUnary:
		case s.fn == Log1p:
			found = append(found, Bend{g.Add(g.Const(1), s.a), Pole})
		case s.fn == Power && math.Abs(s.k) > shortPower:
			found = append(found, Bend{g.Mul(g.Const(s.k), g.Apply(Log, g.Apply(Abs, s.a))), Bump})
		case bends:
			found = append(found, Bend{s.a, shape})
		}
	}
	return found
}
