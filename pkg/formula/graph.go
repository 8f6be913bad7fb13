// Package formula compiles scalar formulas to one tape, and evaluates that tape
// at points, in batches, with derivatives, and in rigorous interval arithmetic.
//
// A formula is built in a [Graph], which shares equal subexpressions and folds
// constants. [Graph.Tape] then lists the steps that some outputs need.
//
// Values are extended reals: log(0) is -Inf and 1/0 is +Inf. NaN means
// undefined. It spreads to everything that needs the value, comparisons
// included, but not from the branch that Where leaves aside, nor past an And or
// Or that the other operand settles.
package formula

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// Node names a formula within its Graph.
type Node int32

// none marks an absent operand.
const none Node = -1

// Variable is an unknown that formulas depend on.
type Variable struct {
	Name    string
	Range   interval.Interval
	Integer bool
}

// VariableSet is a set of variables, one bit for each. The last bit stands for
// all variables from the 64th on.
type VariableSet uint64

// Has reports whether variable i is in the set.
func (s VariableSet) Has(i int) bool { return s&variableBit(i) != 0 }

func variableBit(i int) VariableSet { return 1 << min(i, 63) }

// Graph holds formulas over a fixed list of variables. Building is not safe for
// concurrent use.
type Graph struct {
	variables []Variable
	code      []step
	index     index
	// cloned counts the nodes that came from another graph.
	cloned int

	// What is known of each node over the variables' whole ranges.
	facts   enclosures
	depends []VariableSet
}

// NewGraph returns an empty graph over the variables.
func NewGraph(variables []Variable) *Graph {
	const usual = 24
	g := &Graph{
		variables: variables,
		code:      make([]step, 0, usual),
		index:     index{slots: make([]slot, 64)},
		facts:     enclosures{make([]interval.Interval, 0, usual), make([]flags, 0, usual)},
		depends:   make([]VariableSet, 0, usual),
	}
	for i, v := range variables {
		r := v.Range
		if v.Integer {
			r = interval.Interval{Lo: math.Ceil(r.Lo), Hi: math.Floor(r.Hi)}
		}
		g.push(step{operation: operation{op: OpVar, a: none, b: none, c: none, k: float64(i)}}, r, 0, variableBit(i))
	}
	return g
}

// Domain returns the graph's variables. The caller must not change them.
func (g *Graph) Domain() []Variable { return g.variables }

// Len returns the number of nodes built so far.
func (g *Graph) Len() int { return len(g.code) }

// Var returns the node of variable i.
func (g *Graph) Var(i int) Node { return Node(i) }

// Const returns the exact number v. A NaN is undefined everywhere.
func (g *Graph) Const(v float64) Node { return g.Enclosed(v, interval.Point(v)) }

// Enclosed returns a real constant that lies within bounds and is about v.
// Proofs hold for every number within bounds.
func (g *Graph) Enclosed(v float64, bounds interval.Interval) Node {
	s := step{operation: operation{op: OpConst, a: none, b: none, c: none, k: v + 0, bounds: bounds}}
	if math.IsNaN(v) || bounds.IsEmpty() {
		s.k = math.NaN()
		return g.push(s, interval.Empty(), partial, 0)
	}
	hash := s.hash()
	n, ok := g.index.find(g.code, &s, hash)
	if !ok {
		n = g.push(s, bounds, singularIfInfinite(bounds), 0)
		g.index.add(n, hash)
	}
	return n
}

// Constant returns n's value if it depends on no variable.
func (g *Graph) Constant(n Node) (float64, bool) {
	if s := &g.code[n]; s.op == OpConst {
		return s.k, true
	}
	return 0, false
}

// exact returns n's value if it is a constant without rounding error.
func (g *Graph) exact(n Node) (float64, bool) {
	v, ok := g.Constant(n)
	return v, ok && g.Range(n).IsPoint()
}

// is reports whether n is exactly v.
func (g *Graph) is(n Node, v float64) bool {
	c, ok := g.exact(n)
	return ok && c == v
}

// Range encloses n's values over the variables' ranges, where it is defined.
func (g *Graph) Range(n Node) interval.Interval { return g.facts.ranges[n] }

// Total reports whether n is proven to be defined over the variables' ranges.
func (g *Graph) Total(n Node) bool { return g.facts.flags[n]&partial == 0 }

// Singular reports whether n may be infinite, as 1/0 is, rather than just unbounded.
func (g *Graph) Singular(n Node) bool { return g.facts.flags[n]&singular != 0 }

// Variables returns the variables that n depends on.
func (g *Graph) Variables(n Node) VariableSet { return g.depends[n] }

// Reserve makes room for so many more nodes, which spares a long formula from being moved as it grows.
func (g *Graph) Reserve(nodes int) {
	g.code, g.depends = slices.Grow(g.code, nodes), slices.Grow(g.depends, nodes)
	g.facts = enclosures{slices.Grow(g.facts.ranges, nodes), slices.Grow(g.facts.flags, nodes)}
}

func (g *Graph) push(s step, r interval.Interval, f flags, depends VariableSet) Node {
	if n := len(g.code); n == cap(g.code) {
		g.Reserve(max(n-g.cloned, n/8, 1))
	}
	g.code = append(g.code, s)
	g.facts.ranges = append(g.facts.ranges, r)
	g.facts.flags = append(g.facts.flags, f)
	g.depends = append(g.depends, depends)
	return Node(len(g.code) - 1)
}

// node returns the node that computes o, or its value if that is constant.
func (g *Graph) node(o operation) Node {
	s := step{operation: o}
	hash := s.hash()
	if n, ok := g.index.find(g.code, &s, hash); ok {
		return n
	}
	r, f := g.facts.enclose(&s)
	var depends VariableSet
	var values [3]float64
	for i, operand := range [3]Node{o.a, o.b, o.c} {
		if operand != none {
			depends |= g.depends[operand]
			values[i] = g.code[operand].k
		}
	}
	if depends == 0 {
		return g.Enclosed(o.apply(values[0], values[1], values[2]), r)
	}
	if o.op.logical() && r.IsPoint() && f&partial == 0 {
		return g.Const(r.Lo)
	}
	n := g.push(s, r, f, depends)
	g.index.add(n, hash)
	return n
}
