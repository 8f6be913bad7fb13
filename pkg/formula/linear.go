package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

// number is a real constant: a float64 near it, and bounds on it.
type number struct {
	value  float64
	bounds interval.Interval
}

func exactly(v float64) number { return number{v, interval.Point(v)} }

func (a number) plus(b number) number {
	return number{a.value + b.value, a.bounds.Add(b.bounds)}
}

func (a number) times(b number) number {
	return number{float64(a.value * b.value), a.bounds.Mul(b.bounds)}
}

// term is a constant multiple of a node.
type term struct {
	number
	node Node
}

// affine writes s as a constant plus multiples of its operands, if it is one.
// The terms are appended to buffer.
func (g *Graph) affine(s *step, buffer []term) (constant number, terms []term, ok bool) {
	fixed := func(n Node) bool { return g.code[n].op == OpConst }
	of := func(n Node) number { return number{g.code[n].k, g.Range(n)} }
	scalar := func(n Node) bool { return fixed(n) && of(n).bounds.Mag() < math.Inf(1) }
	terms = buffer
	add := func(by number, n Node) {
		if fixed(n) {
			constant = constant.plus(by.times(of(n)))
		} else {
			terms = append(terms, term{by, n})
		}
	}
	switch {
	case s.op == OpSum:
		return number{s.k, s.bounds}, append(terms, s.terms...), true
	case s.op == OpAdd:
		add(exactly(1), s.a)
		add(exactly(1), s.b)
	case s.op == OpSub:
		add(exactly(1), s.a)
		add(exactly(-1), s.b)
	case s.op == OpNeg:
		add(exactly(-1), s.a)
	case s.op == OpMul && scalar(s.a):
		add(of(s.a), s.b)
	case s.op == OpMul && scalar(s.b):
		add(of(s.b), s.a)
	case s.op == OpDiv && scalar(s.c):
		add(of(s.c), s.a)
	default:
		return constant, terms, false
	}
	return constant, terms, true
}

// Sum returns the sum of nodes, with sums and constant multiples multiplied out
// and like terms merged: the rows y*log(r) - r of a Poisson likelihood become
// two terms. Unlike Add, it does not keep the order of operations.
func (g *Graph) Sum(nodes []Node) Node {
	constant, terms := g.expand(nodes)
	if len(terms) == 0 {
		return g.Enclosed(constant.value, constant.bounds)
	}
	if len(terms) == 1 && terms[0].number == exactly(1) && constant == exactly(0) {
		return terms[0].node
	}
	s := step{operation: operation{op: OpSum, a: none, b: none, c: none, k: constant.value, bounds: constant.bounds}, terms: terms}
	hash := s.hash()
	n, ok := g.index.find(g.code, &s, hash)
	if !ok {
		var depends VariableSet
		for _, t := range terms {
			depends |= g.depends[t.node]
		}
		r, f := g.facts.enclose(&s)
		n = g.push(s, r, f, depends)
		g.index.add(n, hash)
	}
	return n
}

// Term is a multiple of a node.
type Term struct {
	Node Node
	// Coef is the multiple, rounded; Bounds enclose it.
	Coef   float64
	Bounds interval.Interval
}

// Linear writes n as a constant plus multiples of nodes that are neither sums
// nor multiples themselves, in increasing order of node. The constant is
// given as a multiple of Const(1).
func (g *Graph) Linear(n Node) (constant Term, terms []Term) {
	c, parts := g.expand([]Node{n})
	terms = make([]Term, len(parts))
	for i, t := range parts {
		terms[i] = Term{t.node, t.value, t.bounds}
	}
	return Term{g.Const(1), c.value, c.bounds}, terms
}
