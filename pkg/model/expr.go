package model

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/study"
)

// An Expr is a scalar, a vector or an image that depends on x. It is read-only, and
// an [Evaluator] computes it.
type Expr struct {
	compiler *compiler
	node     *array.Node
	// value is what it was lowered from. A log-density has none.
	value  *outward
	blocks []int
	// limits holds the blocks with a range outside which a log-density is -Inf.
	limits []int
	// externals holds the names of the external models that it calls.
	externals []string
	// gate, if set, is a part of a log-density that is worth trying first.
	gate *Expr
	// kept is the last of what has been derived from it.
	kept atomic.Pointer[derived]
}

// outward is what an expression keeps of a value.
type outward struct {
	rows, width int
	node        formula.Node
	// model is set if it is one of the study's linear models of an unknown.
	model operator.Linear
}

func (c *compiler) expr(v *value) *Expr {
	// An expression and its value take one allocation.
	e := &struct {
		Expr
		outward
	}{outward: outward{rows: v.rows, width: v.width, node: c.at(v, 0)}}
	if v.mapped != nil && v.mapped.declared && c.isBlock(v.mapped.of) {
		e.model = v.mapped.Linear
	}
	e.value = &e.outward
	return c.describe(&e.Expr, c.array(v))
}

// isBlock reports whether v is one whole unknown. A scalar that is repeated, as in a*ones, has its node but not its length.
func (c *compiler) isBlock(v *value) bool {
	return int(v.node) < len(c.arrays.spans) && c.arrays.spans[v.node].Len == max(v.rows, 1)
}

func (c *compiler) wrap(a *array.Node) *Expr { return c.describe(new(Expr), a) }

// describe makes e the expression of a.
func (c *compiler) describe(e *Expr, a *array.Node) *Expr {
	e.compiler, e.node, e.blocks = c, a, c.blocksOf(a)
	c.limit(e, e.blocks...)
	if !slices.ContainsFunc(c.Study.Models, func(m study.Model) bool { return m.Kind == study.External }) {
		return e
	}
	for _, f := range a.Functions() {
		if call, ok := f.(*simulation); ok {
			e.externals = append(e.externals, call.model.Name)
		}
	}
	return e
}

// limit confines a log-density to the ranges of some blocks.
func (c *compiler) limit(e *Expr, blocks ...int) {
	for _, b := range blocks {
		if isBounded(c.Study.Unknowns[b]) && !slices.Contains(e.limits, b) {
			e.limits = append(e.limits, b)
		}
	}
}

func (c *compiler) blocksOf(nodes ...*array.Node) []int {
	found := make([]int, 0, 16)
	for s := range array.Spans(nodes...) {
		found = append(found, c.blockAt(s.Offset))
	}
	return c.blockSet(found)
}

// blockSet returns some blocks in rising order, each once. A run of them, as most are, takes no memory of its own.
func (c *compiler) blockSet(blocks []int) []int {
	slices.Sort(blocks)
	blocks = slices.Compact(blocks)
	if n := len(blocks); n > 0 && blocks[n-1]-blocks[0] == n-1 {
		return slices.Clip(c.arrays.allBlocks[blocks[0]:][:n])
	}
	return append([]int(nil), blocks...)
}

func (c *compiler) spansOf(blocks []int) []array.Span {
	if len(blocks) == len(c.arrays.spans) && slices.IsSorted(blocks) {
		return c.arrays.spans
	}
	spans := make([]array.Span, len(blocks))
	for i, b := range blocks {
		spans[i] = c.arrays.spans[b]
	}
	return spans
}

// Node returns e as a formula of x, which heeds no range.
func (e *Expr) Node() *array.Node { return e.node }

// Len returns the number of elements, which is 1 for a scalar.
func (e *Expr) Len() int { return e.node.Len() }

// IsScalar tells a scalar from a vector, even of one element.
func (e *Expr) IsScalar() bool { return e.Len() == 1 && (e.value == nil || e.value.rows == 0) }

// Columns returns the width of an image, and 0 for anything else.
func (e *Expr) Columns() int {
	if e.value == nil {
		return 0
	}
	return e.value.width
}

// Constant returns the elements, if they depend on no unknown. The caller must not change them.
func (e *Expr) Constant() ([]float64, bool) { return e.node.Constant() }

// Blocks returns the blocks that e depends on, in rising order. The caller must not change them.
func (e *Expr) Blocks() []int { return e.blocks }

// DependsOn reports whether e depends on any of the blocks.
func (e *Expr) DependsOn(blocks ...int) bool {
	return slices.ContainsFunc(blocks, func(b int) bool { return slices.Contains(e.blocks, b) })
}

// Block returns the unknown that e is, if it is the whole of one.
func (e *Expr) Block() (int, bool) {
	if s, ok := e.node.Span(); ok && s == e.compiler.arrays.spans[e.blocks[0]] {
		return e.blocks[0], true
	}
	return 0, false
}

// IsModelled reports whether e is one of the study's linear models of an unknown. The entries of those are finite.
func (e *Expr) IsModelled() bool { return e.value != nil && e.value.model != nil }

// Range encloses the elements, where they are defined within the ranges.
func (e *Expr) Range() interval.Interval {
	if e.value == nil {
		return interval.Entire()
	}
	return e.compiler.g.Range(e.value.node)
}

// Factor writes e as a scalar times constant weights, if it has that form. The weights
// are nil if all its elements are equal.
func (e *Expr) Factor() (scale *Expr, weights []float64, ok bool) {
	if e.Len() == 1 {
		return e, nil, true
	}
	a, weights, ok := array.Factor(e.node)
	if !ok {
		return nil, nil, false
	}
	return e.compiler.wrap(a), weights, true
}

// Affine reports whether the form of e shows it to be affine in the blocks together,
// whatever the others are.
func (e *Expr) Affine(blocks []int) bool { return array.Affine(e.node, e.compiler.spansOf(blocks)) }

// Slopes returns the blocks on which the Jacobian of e in some blocks depends. If there
// are none, [Evaluator.Operator] gives the same at every x.
func (e *Expr) Slopes(blocks []int) []int {
	if jacobian := e.jacobian(blocks); jacobian != nil {
		return e.compiler.blocksOf(jacobian.Slopes...)
	}
	return e.blocks
}

// Compared returns the blocks that e compares, in which its value may jump.
func (e *Expr) Compared() []int { return e.compiler.blocksOf(e.node.Comparisons()...) }

// An Outline is an expression as a scalar formula of its parts, element by element.
type Outline struct {
	// Variable i of Graph is Parts[i], which is a scalar or as long as the expression.
	Graph *formula.Graph
	Node  formula.Node
	Parts []*Expr
}

// Split writes e as a formula of parts that are affine in the blocks, each as large as
// it can be, and of parts that do not depend on them: scalar unknowns, wherever e has
// nothing but arithmetic on those. It fails if a function of the blocks that is not
// affine is summed, indexed or given to a model.
func (e *Expr) Split(blocks []int) (*Outline, bool) {
	if e.value == nil {
		g := formula.NewGraph([]formula.Variable{{Range: interval.Entire()}})
		return &Outline{Graph: g, Node: g.Var(0), Parts: []*Expr{e}}, e.Affine(blocks)
	}
	c, o := e.compiler.fork(), &Outline{}
	var variables []formula.Variable
	replaced, seen := map[formula.Node]formula.Node{}, map[formula.Node]bool{}
	var visit func(formula.Node) bool
	visit = func(n formula.Node) bool {
		if _, fixed := c.g.Constant(n); fixed || seen[n] {
			return true
		}
		seen[n] = true
		v, operands := &value{node: n}, c.g.Operands(n)
		if c.arrays.Node(n).Len() > 1 {
			v.rows, v.width = e.value.rows, e.value.width
		}
		part := c.expr(v)
		if affine := part.Affine(blocks); operands != nil && (!affine || !part.DependsOn(blocks...)) {
			return !slices.ContainsFunc(operands, func(n formula.Node) bool { return !visit(n) })
		} else if !affine {
			return false
		}
		variable := formula.Variable{Range: c.g.Range(n)}
		if int(n) < len(c.g.Domain()) {
			variable = c.g.Domain()[n]
		}
		replaced[n], variables, o.Parts = formula.Node(len(variables)), append(variables, variable), append(o.Parts, part)
		return true
	}
	if !visit(e.value.node) {
		return nil, false
	}
	o.Graph = formula.NewGraph(variables)
	o.Node = o.Graph.Substitute(c.g, replaced, e.value.node)[0]
	return o, true
}

// A request names something that is derived from an expression.
type request struct {
	purpose purpose
	layout  layout
	blocks  []int
}

// derived is a link in the list of what has been derived from an expression.
type derived struct {
	request
	once   sync.Once
	value  any
	before *derived
}

// cached returns what build gives, which is kept for the same request.
func cached[T any](e *Expr, r request, build func() *T) *T {
	for {
		last := e.kept.Load()
		for d := last; d != nil; d = d.before {
			if d.purpose == r.purpose && d.layout == r.layout && slices.Equal(d.blocks, r.blocks) {
				d.once.Do(func() { d.value = build() })
				return d.value.(*T)
			}
		}
		e.kept.CompareAndSwap(last, &derived{request: request{r.purpose, r.layout, slices.Clone(r.blocks)}, before: last})
	}
}

// jacobian returns the plan of e's Jacobian in some blocks, or nil if a function is in the way.
func (e *Expr) jacobian(blocks []int) *array.Jacobian {
	return cached(e, request{purpose: forPlan, blocks: blocks}, func() *array.Jacobian { return array.NewJacobian(e.node, e.compiler.spansOf(blocks)) })
}
