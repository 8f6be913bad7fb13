package formula

import (
	"container/heap"
	"encoding/binary"
	"math"
	"slices"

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

// latestFirst is a heap of nodes. Operands come before their users, so a node
// leaves it only after all of its uses have been counted.
type latestFirst []Node

func (h latestFirst) Len() int           { return len(h) }
func (h latestFirst) Less(i, j int) bool { return h[i] > h[j] }
func (h latestFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *latestFirst) Push(n any)        { *h = append(*h, n.(Node)) }
func (h *latestFirst) Pop() any {
	n := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return n
}

// expand multiplies out the sum of nodes into terms that are not affine.
func (g *Graph) expand(nodes []Node) (constant number, terms []term) {
	var waiting latestFirst
	multiple := map[Node]number{}
	add := func(by number, n Node) {
		if s := &g.code[n]; s.op == OpConst {
			constant = constant.plus(by.times(number{s.k, g.Range(n)}))
			return
		}
		sum, seen := multiple[n]
		if !seen {
			heap.Push(&waiting, n)
		}
		multiple[n] = sum.plus(by)
	}
	for _, n := range nodes {
		add(exactly(1), n)
	}
	var buffer []term
	for len(waiting) > 0 {
		n := heap.Pop(&waiting).(Node)
		by := multiple[n]
		offset, parts, ok := g.affine(&g.code[n], buffer[:0])
		buffer = parts
		if !ok {
			if by != exactly(0) || !g.finite(n) {
				terms = append(terms, term{by, n})
			}
			continue
		}
		constant = constant.plus(by.times(offset))
		for _, part := range parts {
			add(by.times(part.number), part.node)
		}
	}
	slices.Reverse(terms)
	return constant, terms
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
	key := term{constant, none}.appendTo(nil)
	var depends VariableSet
	for _, t := range terms {
		key = t.appendTo(key)
		depends |= g.depends[t.node]
	}
	n, ok := g.sums[string(key)]
	if !ok {
		s := step{operation: operation{op: OpSum, a: none, b: none, c: none, k: constant.value, bounds: constant.bounds}, terms: terms}
		r, f := g.facts.enclose(&s)
		n = g.push(s, r, f, depends)
		if g.sums == nil {
			g.sums = map[string]Node{}
		}
		g.sums[string(key)] = n
	}
	return n
}

func (t term) appendTo(key []byte) []byte {
	key = binary.LittleEndian.AppendUint32(key, uint32(t.node))
	key = binary.LittleEndian.AppendUint64(key, math.Float64bits(t.bounds.Lo))
	return binary.LittleEndian.AppendUint64(key, math.Float64bits(t.bounds.Hi))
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
