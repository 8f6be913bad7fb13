package formula

import "math"

// Relation is a comparison: the set of orderings for which it is true.
type Relation uint8

// The comparisons.
const (
	Less Relation = 1 << iota
	Equal
	Greater
	LessOrEqual    = Less | Equal
	GreaterOrEqual = Greater | Equal
	NotEqual       = Less | Greater
)

// mirrored returns the relation with its operands swapped.
func (r Relation) mirrored() Relation { return r&Equal | r&Less<<2 | r&Greater>>2 }

// ordering returns how a stands to b, or 0 if either is NaN.
func ordering(a, b float64) Relation {
	switch {
	case a < b:
		return Less
	case a > b:
		return Greater
	case a == b:
		return Equal
	}
	return 0
}

// Holds returns 1 if a stands in the relation to b, 0 if not, and NaN if either is NaN.
func (r Relation) Holds(a, b float64) float64 {
	switch o := ordering(a, b); {
	case o == 0:
		return math.NaN()
	case o&r != 0:
		return 1
	}
	return 0
}

// Compare returns 1 where a stands in relation r to b, and 0 elsewhere.
func (g *Graph) Compare(r Relation, a, b Node) Node {
	pivot, threshold, swapped := g.pivot(a, b)
	if swapped {
		r = r.mirrored()
	}
	return g.node(operation{op: OpCompare, relation: r, a: none, b: none, c: pivot, k: threshold})
}

// IsEvent reports whether n is a comparison, or a logical combination of events.
func (g *Graph) IsEvent(n Node) bool { return g.code[n].op.logical() }

// And returns the conjunction of two events. An event is a node that is 0 or 1.
func (g *Graph) And(a, b Node) Node { return g.connect(OpAnd, 1, a, b) }

// All returns the conjunction of any number of events.
func (g *Graph) All(events []Node) Node {
	all := g.Const(1)
	for _, event := range events {
		all = g.And(all, event)
	}
	return all
}

// Or returns the disjunction of two events.
func (g *Graph) Or(a, b Node) Node { return g.connect(OpOr, 0, a, b) }

func (g *Graph) connect(op Op, neutral float64, a, b Node) Node {
	switch {
	case g.is(a, neutral):
		return b
	case g.is(b, neutral), a == b:
		return a
	}
	return g.node(operation{op: op, a: min(a, b), b: max(a, b), c: none})
}

// Conjuncts returns events that all hold just when n does, none of them a conjunction.
func (g *Graph) Conjuncts(n Node) []Node {
	if s := &g.code[n]; s.op == OpAnd {
		return append(g.Conjuncts(s.a), g.Conjuncts(s.b)...)
	}
	return []Node{n}
}

// Not returns the negation of an event.
func (g *Graph) Not(a Node) Node {
	return g.node(operation{op: OpNot, a: a, b: none, c: none})
}

// Where returns yes where the event test holds, and no elsewhere.
func (g *Graph) Where(test, yes, no Node) Node {
	switch {
	case g.is(test, 1):
		return yes
	case g.is(test, 0):
		return no
	}
	return g.node(operation{op: OpWhere, a: yes, b: no, c: test})
}
