package product

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/condense"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// The outputs of a block's tape. One for each of its rows follows.
const (
	outSupport = iota
	outQuantity
	outLogLikelihood
	outRows
)

const (
	epsilon = 0x1p-52
	// largest is the greatest magnitude of a formula at a point that a prior may use.
	largest = 1e300
)

// factor is one of the independent groups.
type factor struct {
	variables []int
	// blocks and rows are those that depend on the group, and ownRows on it alone.
	blocks, rows, ownRows []int
	// own is the block of the group alone, or -1.
	own int
	// neighbours holds its variables, and all that share a term or a row with them.
	neighbours set
	symmetric  bool
}

// block holds the terms of all formulas that depend on one set of groups, so that a
// sum is averaged without visiting every combination of atoms.
type block struct {
	span    set
	factors []int
	rows    []int
	nodes   []formula.Node

	// variables are those of its factors in turn. Its tapes have no others.
	variables []int
	points    *formula.Differentiator
	// boxes encloses the formulas as written, and checks does so without a smooth likelihood.
	boxes, checks *formula.Encloser
	// hasData, jumps and switches say whether it has a likelihood, comparisons, and
	// comparisons or kinks. It is flat if all its outputs are events or constants.
	hasData, jumps, switches, flat bool
	// quantity encloses its term of the quantity, and soleJumps says that nothing
	// else in it can jump.
	quantity  interval.Interval
	soleJumps bool
	tail      *tail

	// sides is scratch for a point's box.
	sides       []interval.Interval
	grid        grid
	combination combination
}

// system is a layout compiled to tapes.
type system struct {
	*layout
	// axes is nil if the support is proven to be empty.
	axes    []axis
	factors []factor
	blocks  []*block
	// ownRange encloses the quantity on the support.
	ownRange interval.Interval
	// typical is a usual magnitude of the quantity.
	typical float64
	endless bool
	effort  int

	evaluations int64
	// work is what the present step has done besides, in units of about a nanosecond.
	work int64
	// overflowed is set once the quantity has been too large to compute.
	overflowed bool
}

func newSystem(l *layout) *system {
	g := l.Graph
	s := &system{layout: l, factors: make([]factor, len(l.groups))}
	for _, event := range l.support {
		b := s.block(g.Variables(event))
		b.nodes[outSupport] = g.And(b.nodes[outSupport], event)
	}
	spans := l.groups
	if l.hasData {
		spans = l.posteriorSpans()
	}
	s.share(l.Quantity, spans, func(b *block, term formula.Node) { b.nodes[outQuantity] = term })
	s.share(l.LogLikelihood, spans, func(b *block, term formula.Node) { b.nodes[outLogLikelihood] = term })
	for r := range l.rows {
		terms := s.share(l.rows[r].h, l.groups, func(b *block, term formula.Node) {
			b.nodes, b.rows = append(b.nodes, term), append(b.rows, r)
		})
		if terms > 1 { // they may be much larger than their sum
			l.rows[r].slack = 64 * epsilon
		}
	}
	for f, group := range l.groups {
		fa := factor{variables: members(group), own: -1, neighbours: group}
		for k, b := range s.blocks {
			if b.span&group != 0 {
				fa.blocks, b.factors = append(fa.blocks, k), append(b.factors, f)
				b.variables, fa.neighbours = append(b.variables, fa.variables...), fa.neighbours|b.span
			}
			if b.span == group {
				fa.own = k
			}
		}
		for r, row := range l.rows {
			if row.span&group != 0 {
				if fa.rows, fa.neighbours = append(fa.rows, r), fa.neighbours|row.span; row.span == group {
					fa.ownRows = append(fa.ownRows, r)
				}
			}
		}
		fa.symmetric = slices.ContainsFunc(l.Class.Shapes, func(shape constraints.Shape) bool { return group.Has(shape.Variable) })
		s.factors[f] = fa
	}
	for _, b := range s.blocks {
		s.compile(b)
	}
	s.findAxes()
	return s
}

// block returns the block of the groups that hold the variables.
func (s *system) block(variables set) *block {
	span := cover(variables, s.groups)
	for _, b := range s.blocks {
		if b.span == span {
			return b
		}
	}
	b := &block{span: span, nodes: []formula.Node{s.Graph.Const(1), s.Graph.Const(0), s.Graph.Const(0)}}
	s.blocks = append(s.blocks, b)
	return b
}

// share hands out the terms of a sum to blocks that are made of whole spans, and
// returns their number. A formula that gains nothing by this stays as written.
func (s *system) share(n formula.Node, spans []set, give func(*block, formula.Node)) int {
	g := s.Graph
	whole := cover(g.Variables(n), spans)
	constant, terms := g.Linear(n)
	var order []set
	sums := map[set][]formula.Node{}
	for _, t := range append(terms, constant) {
		span := cover(g.Variables(t.Node), spans)
		if span == whole {
			give(s.block(whole), n)
			return 1
		}
		if sums[span] == nil {
			order = append(order, span)
		}
		sums[span] = append(sums[span], g.Mul(g.Const(t.Coef), t.Node))
	}
	for _, span := range order {
		give(s.block(span), g.Sum(sums[span]))
	}
	return len(order)
}

// isolate returns a graph that has only the given variables, and a way to copy formulas of them into it.
func (s *system) isolate(variables []int) (own *formula.Graph, adopt func(...formula.Node) []formula.Node) {
	domain, replaced := make([]formula.Variable, len(variables)), map[formula.Node]formula.Node{}
	for j, i := range variables {
		domain[j] = s.Graph.Domain()[i]
	}
	own = formula.NewGraph(domain)
	for j, i := range variables {
		replaced[s.Graph.Var(i)] = own.Var(j)
	}
	return own, func(nodes ...formula.Node) []formula.Node { return own.Substitute(s.Graph, replaced, nodes...) }
}

func (s *system) compile(b *block) {
	g := s.Graph
	own, adopt := s.isolate(b.variables)
	nodes := adopt(b.nodes...)
	b.hasData = g.Variables(b.nodes[outLogLikelihood]) != 0
	tape := own.Tape(nodes...)
	b.boxes = tape.Encloser()
	// A stand-in would hide the likelihood's comparisons and kinks, which a climb must see.
	if b.checks = b.boxes; b.hasData && len(g.Switches(b.nodes[outLogLikelihood])) == 0 {
		nodes[outLogLikelihood] = condense.Sum(own, nodes[outLogLikelihood])
		tape = own.Tape(nodes...)
		nodes[outLogLikelihood] = own.Const(0)
		b.checks = own.Tape(nodes...).Encloser()
	}
	b.points = tape.Differentiator()
	s.effort = max(s.effort, tape.Effort())
	isJump := func(w formula.Switch) bool { return w.Jump }
	switches := g.Switches(b.nodes...)
	b.switches, b.jumps = len(switches) > 0, slices.ContainsFunc(switches, isJump)
	b.flat = !slices.ContainsFunc(b.nodes, func(n formula.Node) bool {
		_, terms := g.Linear(n)
		return slices.ContainsFunc(terms, func(t formula.Term) bool { return !g.IsEvent(t.Node) })
	})
	b.quantity = g.Range(b.nodes[outQuantity])
	others := slices.Delete(slices.Clone(b.nodes), outQuantity, outQuantity+1)
	b.soleJumps = !slices.ContainsFunc(g.Switches(others...), isJump)
	b.tail = s.findTail(b)
	b.grid.x, b.grid.out = make([][]float64, len(b.variables)), make([][]float64, len(b.nodes))
	b.sides = make([]interval.Interval, len(b.variables))
	b.combination = s.newCombination(b)
}

// findBlurs limits the size of rows across groups to a multiple of what the study's own
// numbers give them. Far enough out, a product of means meets any limit to rounding.
func (s *system) findBlurs(points *formula.Evaluator) {
	size := 1.0
	for _, r := range s.rows {
		size = max(size, r.limit)
	}
	x := make([]float64, len(s.axes))
	for i, a := range s.axes {
		reach := max(size, a.side.Mig())
		for _, edge := range a.edges {
			reach = max(reach, math.Abs(edge))
		}
		core := a.side.Intersect(interval.Interval{Lo: -2 * reach, Hi: 2 * reach})
		x[i] = core.Hi - core.Width()*math.Mod(0.618*float64(i+1), 1)/4
	}
	for r, h := range points.At(x)[outRows:] {
		if row := &s.rows[r]; math.Abs(h) < largest && s.crosses(row.h) {
			row.blur = 1e6 * max(size, math.Abs(h))
		}
	}
}
