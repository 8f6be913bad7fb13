package model

import (
	"maps"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/interval"
)

// arrays is what a compiler keeps for the array form. Its graph then has one variable
// for each unknown, and every node stands for all the rows of a column. Data, and
// whatever mixes rows, enter the graph as inputs.
type arrays struct {
	array.Importer
	// spans holds the place in x of each unknown.
	spans []array.Span
	// allBlocks counts the unknowns from 0.
	allBlocks []int
	// columns holds the input of each column of numbers, and whole marks inputs of integers.
	columns map[columnKey]formula.Node
	whole   map[formula.Node]bool
	// calls holds the results of models, so that equal calls are made once.
	calls map[string]*value
	// uncancelled asks for forms that are tight to enclose, at some cost.
	uncancelled bool
}

type columnKey struct {
	first *float64
	rows  int
}

// newArrayCompiler returns a compiler to the array form.
func (p *Parsed) newArrayCompiler(swept []float64) *compiler {
	variables := make([]formula.Variable, 0, len(p.Study.Unknowns))
	for _, u := range p.Study.Unknowns {
		variables = append(variables, formula.Variable{Name: u.Name, Range: interval.Interval{Lo: u.Low, Hi: u.High}, Integer: u.Integer})
	}
	c := p.newCompiler(variables, swept)
	nodes := p.likelyNodes()
	c.g.Reserve(nodes)
	c.arrays = &arrays{
		Importer: array.Importer{Graph: c.g, Nodes: make(map[formula.Node]*array.Node, nodes)},
		spans:    make([]array.Span, len(variables)), allBlocks: make([]int, len(variables)),
		columns: map[columnKey]formula.Node{}, whole: map[formula.Node]bool{}, calls: map[string]*value{},
	}
	var s array.Span
	for i, u := range p.Study.Unknowns {
		s = array.Span{Offset: s.Offset + s.Len, Len: max(u.Size, 1)}
		c.arrays.spans[i], c.arrays.allBlocks[i], c.arrays.Nodes[c.g.Var(i)] = s, i, array.Input(0, s)
	}
	c.inferOutputs()
	return c
}

// likelyNodes guesses the size of the graph in array form, which spares it from being moved as it grows.
func (p *Parsed) likelyNodes() int {
	const perLaw, perConstraint, bytesPerNode = 5, 2, 4
	bytes := 0
	for _, line := range p.likelihood {
		bytes += len(line.Text)
	}
	for _, list := range [][]Formula{p.defines, p.priors, p.quantities, p.Constraints} {
		for _, f := range list {
			bytes += len(f.Text)
		}
	}
	return perLaw*len(p.priors) + perConstraint*len(p.Constraints) + min(bytes/bytesPerNode, 10_000)
}

// fork returns a compiler that goes on from c, which stays as it is.
func (c *compiler) fork() *compiler {
	d, a := *c, *c.arrays
	d.g, d.arrays, d.defined, d.open, d.operators = c.g.Clone(), &a, slices.Clone(c.defined), nil, maps.Clone(c.operators)
	a.Graph, a.Nodes, a.columns, a.whole, a.calls = d.g, maps.Clone(a.Nodes), maps.Clone(a.columns), maps.Clone(a.whole), maps.Clone(a.calls)
	return &d
}

// array returns all the rows of v.
func (c *compiler) array(v *value) *array.Node {
	return array.Spread(c.arrays.Node(c.at(v, 0)), max(v.rows, 1))
}

// input returns a node that stands for a, which lies within r and is finite if the
// values that it is made from are.
func (c *compiler) input(a *array.Node, r interval.Interval, from ...*value) formula.Node {
	n := c.g.Input(r, !slices.ContainsFunc(from, func(v *value) bool {
		n := c.at(v, 0)
		return !c.g.Total(n) || c.g.Singular(n)
	}))
	c.arrays.Nodes[n] = a
	return n
}

// constant returns the node of a number, or of a column of them.
func (c *compiler) constant(numbers []float64) formula.Node {
	if !slices.ContainsFunc(numbers[1:], func(x float64) bool { return x != numbers[0] }) {
		return c.g.Const(numbers[0])
	}
	key := columnKey{&numbers[0], len(numbers)}
	n, ok := c.arrays.columns[key]
	if !ok {
		n = c.inputLike(array.Const(numbers...), numbers)
		c.arrays.columns[key] = n
	}
	return n
}

// inputLike returns a node that stands for a, whose value is the numbers.
func (c *compiler) inputLike(a *array.Node, numbers []float64) formula.Node {
	low, high, finite, whole := math.Inf(1), math.Inf(-1), true, true
	for _, x := range numbers {
		if x < low {
			low = x
		}
		if x > high {
			high = x
		}
		finite, whole = finite && math.Abs(x) <= math.MaxFloat64, whole && x == math.Floor(x)
	}
	n := c.g.Input(interval.Interval{Lo: low, Hi: high}, finite)
	if c.arrays.Nodes[n] = a; whole {
		c.arrays.whole[n] = true
	}
	return n
}

// power returns x^n. A graph lets x be negative only under a constant whole n, which a column
// of whole numbers, or an integer unknown, is not.
func (c *compiler) power(x, n formula.Node) formula.Node {
	g, one := c.g, c.g.Const(1)
	if _, fixed := g.Constant(n); fixed || c.arrays == nil || g.Range(x).Lo > 0 || !c.isWhole(n) {
		return g.Pow(x, n)
	}
	// One factor stays apart, so that x^1 has its slope at 0.
	apart := g.Compare(formula.GreaterOrEqual, n, one)
	rest := g.Sub(n, apart)
	odd := g.Compare(formula.Less, g.Apply(formula.Cos, g.Mul(g.Const(math.Pi), rest)), g.Const(0))
	sign := g.Where(g.And(odd, g.Compare(formula.Less, x, g.Const(0))), g.Const(-1), one)
	return g.Mul(g.Mul(sign, g.Where(apart, x, one)), g.Pow(g.Apply(formula.Abs, x), rest))
}

// join returns the node of a column of scalars.
func (c *compiler) join(items []*value) formula.Node {
	parts, within := make([]*array.Node, len(items)), interval.Empty()
	for i, item := range items {
		parts[i], within = c.array(item), within.Hull(c.g.Range(c.at(item, 0)))
	}
	return c.input(array.Join(parts...), within, items...)
}

// sumRows returns the sum over some rows of the terms of a log-density.
func (c *compiler) sumRows(row formula.Node, rows int) *array.Node {
	return array.Total(array.Spread(c.arrays.Node(row), max(rows, 1)))
}
