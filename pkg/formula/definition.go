package formula

import "github.com/bip/bip/pkg/interval"

// Input returns a new node that stands for a value from outside the graph, which
// lies within r where it is defined. It is finite everywhere if so promised.
//
// A formula of inputs has no tape. It is there to be read by [Graph.Definition],
// or copied by [Graph.Substitute].
func (g *Graph) Input(r interval.Interval, finite bool) Node {
	return g.push(step{operation: operation{op: OpInput, a: none, b: none, c: none}}, r, when(!finite, partial|singular), variableBit(63))
}

// A Definition tells how a node is computed. Which fields count depends on Op.
type Definition struct {
	Op       Op
	Func     Func
	Relation Relation
	A, B, C  Node
	K        float64
	Terms    []Term
	Function Function
}

// Definition returns the step that computes n.
func (g *Graph) Definition(n Node) Definition {
	s := &g.code[n]
	d := Definition{Op: s.op, Func: s.fn, Relation: s.relation, A: s.a, B: s.b, C: s.c, K: s.k, Function: s.function}
	for _, t := range s.terms {
		d.Terms = append(d.Terms, Term{t.node, t.value, t.bounds})
	}
	return d
}

// Operands returns the nodes that n is computed from, with the helpers of its step.
func (g *Graph) Operands(n Node) (operands []Node) {
	g.code[n].operands(func(operand Node) { operands = append(operands, operand) })
	return operands
}
