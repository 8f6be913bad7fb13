package array

import (
	"slices"

	"github.com/bip/bip/pkg/operator"
)

// columnOf returns the column of an input among spans laid end to end, or -1. An
// input lies within one span, or outside them all.
func columnOf(s Span, spans []Span) int {
	column := 0
	for _, span := range spans {
		if s.Offset >= span.Offset && s.Offset < span.Offset+span.Len {
			return column + s.Offset - span.Offset
		}
		column += span.Len
	}
	return -1
}

// Affine reports whether the form of a shows it to be affine in some parts of x
// together, whatever the rest is.
func Affine(a *Node, spans []Span) bool {
	l := listVarying(a, spans...)
	defer l.release()
	return !slices.ContainsFunc(l.nodes, func(a *Node) bool {
		switch a.op {
		case opInput, opSlice, opPlace, opLinear, opSum, opSpread, opAdd, opSub:
			return false
		case opMul, opTimes, opDot:
			return l.moves(a.args[0]) && l.moves(a.args[1])
		case opDiv:
			return l.moves(a.args[1])
		case opWhere:
			return l.moves(a.args[0])
		}
		return l.moves(a)
	})
}

// AtZero returns a, which is affine in some parts of x, with those parts at 0.
func AtZero(a *Node, spans []Span) *Node {
	l := listVarying(a, spans...)
	defer l.release()
	var args []*Node
	for i, a := range l.nodes {
		if l.made[i] = a; !l.varies[i] {
			continue
		}
		args = args[:0]
		for _, arg := range a.args {
			args = append(args, l.made[l.index(arg)])
		}
		switch {
		case !slices.ContainsFunc(args, func(arg *Node) bool { return !arg.bare().is(0) }):
			l.made[i] = Spread(zero, a.n)
		case a.op == opMul:
			l.made[i] = times(args[0], args[1])
		case a.op == opDot && (args[0].bare().is(0) || args[1].bare().is(0)):
			l.made[i] = zero
		case a.op.elementwise() && a.op != opSpread:
			l.made[i] = each(a.operation, args...)
		default:
			changed := *a
			changed.args, l.made[i] = slices.Clone(args), &changed
		}
	}
	return l.made[len(l.made)-1]
}

// A Jacobian is the derivative of a node with respect to some parts of x, laid end
// to end: a plan of linear operators, whose diagonals and columns are formulas.
type Jacobian struct {
	// Slopes holds those formulas.
	Slopes []*Node

	root  *Node
	spans []Span
	cols  int
	// terms holds the derivative of each operand of a node that is not elementwise.
	terms map[*Node][]term
}

// A term is a slope times the derivative of a source: an input, or a node that
// mixes elements.
type term struct {
	source *Node
	slope  *Node
	// index is the slope's place in Slopes.
	index int
}

// NewJacobian returns the Jacobian of a, or nil if it passes through a function.
func NewJacobian(a *Node, spans []Span) *Jacobian {
	j := &Jacobian{root: a, spans: spans, terms: map[*Node][]term{}}
	for _, s := range spans {
		j.cols += s.Len
	}
	l := listVarying(a, spans...)
	defer l.release()
	for i, a := range l.nodes {
		if l.varies[i] && (a.op == opCall || a.op == opTrigamma) {
			return nil
		}
	}
	j.plan(a, l)
	return j
}

// plan finds the terms of a. That of a reduction is a row, one slope to an element.
func (j *Jacobian) plan(a *Node, l *listing) {
	if _, done := j.terms[a]; done || !l.moves(a) {
		return
	}
	terms := sources(a, l)
	for i := range terms {
		terms[i].index, j.Slopes = len(j.Slopes), append(j.Slopes, terms[i].slope)
	}
	j.terms[a] = terms
	for _, t := range terms {
		switch {
		case t.source.op.reduces() && t.source != a:
			j.plan(t.source, l)
		case !t.source.op.reduces():
			for _, arg := range t.source.args {
				j.plan(arg, l)
			}
		}
	}
}

// sources follows the chain rule back from a through elementwise nodes, without
// summing over rows.
func sources(root *Node, l *listing) (terms []term) {
	k := l.index(root)
	l.made[k] = one
	for pending := 1; pending > 0; k-- {
		a, slope := l.nodes[k], l.made[k]
		if slope == nil {
			continue
		}
		l.made[k], pending = nil, pending-1
		if !a.op.elementwise() && (a != root || !a.op.reduces()) {
			i := slices.IndexFunc(terms, func(t term) bool {
				return a.op == opInput && t.source.op == opInput && t.source.offset == a.offset && t.source.n == a.n
			})
			if i < 0 {
				terms = append(terms, term{source: a, slope: slope.bare()})
			} else {
				terms[i].slope = plus(terms[i].slope, slope).bare()
			}
			continue
		}
		for i, arg := range a.args {
			at := l.index(arg)
			if !l.varies[at] {
				continue
			}
			if local := a.slope(i); local != nil && l.made[at] == nil {
				l.made[at], pending = times(slope, local), pending+1
			} else if local != nil {
				l.made[at] = plus(l.made[at], times(slope, local))
			}
		}
	}
	return terms
}

// Columns returns the Jacobian's columns, if they are its slopes: the node depends on
// single elements of x alone, and mixes no rows.
func (j *Jacobian) Columns() ([]*Node, bool) {
	columns := slices.Repeat([]*Node{Spread(zero, j.root.n)}, j.cols)
	for _, t := range j.terms[j.root] {
		s, isInput := t.source.Span()
		if !isInput || s.Len > 1 || j.root.op.reduces() {
			return nil, false
		}
		columns[columnOf(s, j.spans)] = Spread(t.slope, j.root.n)
	}
	return columns, true
}

// Operator returns the Jacobian, given the values of its slopes, which it keeps.
func (j *Jacobian) Operator(slopes [][]float64) operator.Linear {
	return assembler{j, slopes, map[*Node]operator.Linear{}}.of(j.root)
}

// An assembler makes the operators of one Jacobian.
type assembler struct {
	*Jacobian
	values [][]float64
	done   map[*Node]operator.Linear
}

// of returns the Jacobian of the root, or of an operand of a source.
func (s assembler) of(a *Node) operator.Linear {
	if s.done[a] != nil {
		return s.done[a]
	}
	rows := a.n
	if a.op.reduces() {
		rows = a.args[0].n
		if terms := s.terms[a]; len(terms) == 1 && terms[0].source.n == rows && terms[0].slope.n == rows {
			s.done[a] = operator.Multiply(operator.NewDense(1, rows, s.values[terms[0].index]), s.source(terms[0].source))
			return s.done[a]
		}
	}
	var sum operator.Sum
	var scalars []term
	for _, t := range s.terms[a] {
		switch slope := s.values[t.index]; {
		case t.source.n == 1 && (rows > 1 || len(s.terms[a]) > 1):
			scalars = append(scalars, t)
		case len(slope) > 1:
			sum = append(sum, operator.Multiply(operator.Diagonal(slope), s.source(t.source)))
		case slope[0] != 1:
			sum = append(sum, operator.Scaled{Factor: slope[0], Of: s.source(t.source)})
		default:
			sum = append(sum, s.source(t.source))
		}
	}
	if scalars != nil {
		sum = append(sum, s.columns(rows, scalars))
	}
	if s.done[a] = s.total(rows, sum); a.op.reduces() {
		s.done[a] = operator.Multiply(operator.NewDense(1, rows, slices.Repeat([]float64{1}, rows)), s.done[a])
	}
	return s.done[a]
}

func (s assembler) total(rows int, sum operator.Sum) operator.Linear {
	switch len(sum) {
	case 0:
		return &operator.Sparse{Cols: s.cols, Start: make([]int, rows+1)}
	case 1:
		return sum[0]
	}
	return sum
}

// columns returns the sum of terms whose sources are scalars: a dense matrix of
// their slopes, times their gradients.
func (s assembler) columns(rows int, terms []term) operator.Linear {
	column := func(t term) int {
		if span, isInput := t.source.Span(); isInput {
			return columnOf(span, s.spans)
		}
		return -1
	}
	slices.SortStableFunc(terms, func(a, b term) int { return column(a) - column(b) })
	values, index := make([]float64, rows*len(terms)), make([]int, len(terms))
	var gradients operator.Stack
	for k, t := range terms {
		for i, slope := 0, s.values[t.index]; i < rows; i++ {
			values[i*len(terms)+k] = slope[min(i, len(slope)-1)]
		}
		index[k], gradients = column(t), append(gradients, s.source(t.source))
	}
	switch dense := operator.NewDense(rows, len(terms), values); {
	case index[0] < 0:
		return operator.Multiply(dense, gradients)
	case len(index) < s.cols:
		return operator.Multiply(dense, operator.Select{Index: index, Cols: s.cols})
	default:
		return dense
	}
}

// source returns the Jacobian of a source.
func (s assembler) source(a *Node) operator.Linear {
	switch a.op {
	case opInput:
		return window(Span{columnOf(Span{a.offset, a.n}, s.spans), a.n}, s.cols)
	case opSlice:
		return operator.Multiply(window(Span{a.offset, a.n}, a.args[0].n), s.of(a.args[0]))
	case opLinear:
		return operator.Multiply(a.linear, s.of(a.args[0]))
	case opPlace:
		if a.joins() {
			stack := make(operator.Stack, len(a.args))
			for i, arg := range a.args {
				stack[i] = s.of(arg)
			}
			return stack
		}
		var sum operator.Sum
		for i, arg := range a.args {
			sum = append(sum, operator.Multiply(operator.Transpose{Of: window(Span{a.offsets[i], arg.n}, a.n)}, s.of(arg)))
		}
		return s.total(a.n, sum)
	}
	return s.of(a)
}

// joins reports whether the operands of opPlace lie end to end, and fill it.
func (a *Node) joins() bool {
	end := 0
	for i, arg := range a.args {
		if a.offsets[i] != end {
			return false
		}
		end += arg.n
	}
	return end == a.n
}

// window returns the operator that takes a span of n elements.
func window(s Span, n int) operator.Linear {
	if s.Len == n {
		return operator.Identity(n)
	}
	return operator.Window(s.Offset, s.Len, n)
}
