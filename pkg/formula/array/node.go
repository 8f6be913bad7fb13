// Package array evaluates formulas of whole vectors, and differentiates them.
//
// A formula is a tree of immutable nodes, which may share their parts. Its
// derivatives are formulas too. [Compile] merges equal parts, and fuses what works
// element by element into loops over batches of rows that fit in the cache.
//
// A node of length 1 is a scalar, and goes with a node of any length. Values mean
// what they do in package formula, from whose graphs an [Importer] reads.
package array

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/operator"
)

type op uint8

const (
	opConst op = iota
	opInput    // part of one of the caller's arrays
	opSlice

	// These need their operands whole.
	opPlace
	opLinear
	opCall

	// These reduce rows to a scalar.
	opSum
	opDot // the sum of opTimes
	opLeast
	opGreatest

	// These work element by element.
	opSpread // a scalar, repeated
	opAdd
	opSub
	opMul
	opTimes // a product that is 0 where a factor is, even if the other is NaN or infinite
	opDiv
	opPow
	opSquare
	opExp
	opLog
	opUnary // fn, with the exponent k
	opDecay // exp(-|x|)
	// These two take x and its opDecay, which they so share. Their slope in x is the whole of it.
	opLogistic
	opSoftplus
	opAbs
	opSign
	opDigamma
	opTrigamma
	opMin
	opMax
	opWhere // of a test and two branches
	opCompare
	opAnd
	opOr
	opScaledAdd // a vector times a scalar, plus a third operand, rounded twice; only programs have it
)

func (o op) whole() bool { return o >= opPlace && o <= opCall }

func (o op) reduces() bool { return o >= opSum && o <= opGreatest }

func (o op) elementwise() bool { return o >= opSpread }

// An operation is what a node does, apart from its operands.
type operation struct {
	op       op
	fn       formula.Func
	relation formula.Relation
	k        float64
}

// A Node is a formula whose value is a vector.
type Node struct {
	operation
	n    int
	args []*Node

	values []float64
	// array and offset tell where an input lies; a slice has an offset too.
	array, offset int
	*mixing
}

// mixing tells how a node that needs its operands whole combines them.
type mixing struct {
	// offsets holds where each operand of opPlace goes.
	offsets  []int
	linear   operator.Linear
	function Function
}

// Len returns the number of elements.
func (a *Node) Len() int { return a.n }

// Constant returns the value of a node that depends on no input. The caller must
// not change it.
func (a *Node) Constant() ([]float64, bool) {
	if a.op == opSpread && a.args[0].op == opConst {
		return slices.Repeat(a.args[0].values, a.n), true
	}
	return a.values, a.op == opConst
}

// is reports whether a is the scalar k.
func (a *Node) is(k float64) bool { return a.op == opConst && a.n == 1 && a.values[0] == k }

// Const returns a constant, which keeps the values.
func Const(values ...float64) *Node { return &Node{n: len(values), values: values} }

// number is Const of one number, in one allocation.
func number(x float64) *Node {
	a := &struct {
		Node
		value [1]float64
	}{Node{n: 1}, [1]float64{x}}
	a.values = a.value[:]
	return &a.Node
}

// combine returns an operation of length n on up to three operands, in one allocation.
func combine(o operation, n int, args ...*Node) *Node {
	a := &struct {
		Node
		operands [3]*Node
	}{Node: Node{operation: o, n: n}}
	a.args = a.operands[:copy(a.operands[:], args)]
	return &a.Node
}

// A Span is a run of elements.
type Span struct{ Offset, Len int }

// Input returns part of one of the arrays that [Machine.Run] is given. Array 0 is
// x, with respect to which derivatives are taken.
func Input(array int, s Span) *Node {
	return &Node{operation: operation{op: opInput}, n: s.Len, array: array, offset: s.Offset}
}

// Span returns the part of x that a is, if it is one.
func (a *Node) Span() (Span, bool) { return Span{a.offset, a.n}, a.op == opInput && a.array == 0 }

// Spans yields the parts of x that nodes depend on. They may overlap.
func Spans(nodes ...*Node) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for a := range parts(nodes...) {
			if s, ok := a.Span(); ok && !yield(s) {
				return
			}
		}
	}
}

// Functions returns the functions that a calls.
func (a *Node) Functions() (functions []Function) {
	for part := range parts(a) {
		if part.op == opCall {
			functions = append(functions, part.function)
		}
	}
	return functions
}

// Comparisons returns the comparisons within a, at which its value may jump.
func (a *Node) Comparisons() []*Node {
	return slices.DeleteFunc(slices.Collect(parts(a)), func(part *Node) bool { return part.op != opCompare })
}

// Cost returns about how many operations on single numbers a takes.
func (a *Node) Cost() (cost int) {
	for part := range parts(a) {
		if len(part.args) > 0 && part.op != opSpread {
			cost += max(part.n, part.args[0].n)
		}
	}
	return cost + 1
}

// Comparison returns x, the relation and k, if a is the event that x stands so to the number k.
func (a *Node) Comparison() (x *Node, _ formula.Relation, k float64, ok bool) {
	if a.op != opCompare {
		return nil, 0, 0, false
	}
	return a.args[0], a.relation, a.args[1].values[0], true
}

// Spread returns a at length n, which repeats a scalar.
func Spread(a *Node, n int) *Node {
	if a.n == n {
		return a
	}
	return combine(operation{op: opSpread}, n, a)
}

// bare returns the scalar that a repeats, or else a.
func (a *Node) bare() *Node {
	if a.op == opSpread {
		return a.args[0]
	}
	return a
}

// Slice returns a run of a's elements.
func Slice(a *Node, s Span) *Node {
	switch {
	case s.Len == a.n:
		return a
	case a.op == opConst:
		return Const(a.values[s.Offset:][:s.Len]...)
	case a.op == opInput:
		return Input(a.array, Span{a.offset + s.Offset, s.Len})
	case a.op == opSpread:
		return Spread(a.args[0], s.Len)
	case a.op == opSlice:
		return Slice(a.args[0], Span{a.offset + s.Offset, s.Len})
	}
	slice := combine(operation{op: opSlice}, s.Len, a)
	slice.offset = s.Offset
	return slice
}

// Gather returns the elements of a at the given positions, which it keeps.
func Gather(a *Node, index []int) *Node {
	for i, at := range index {
		if at != index[0]+i {
			return Apply(operator.Select{Index: index, Cols: a.n}, a)
		}
	}
	return Slice(a, Span{index[0], len(index)})
}

// Join returns the nodes end to end.
func Join(nodes ...*Node) *Node {
	n, offsets := 0, make([]int, len(nodes))
	for i, a := range nodes {
		offsets[i], n = n, n+a.n
	}
	return place(n, nodes, offsets)
}

// place returns n zeros, with each node added at its offset.
func place(n int, nodes []*Node, offsets []int) *Node {
	if len(nodes) == 1 && nodes[0].n == n {
		return nodes[0]
	}
	return fold(&Node{operation: operation{op: opPlace}, n: n, args: nodes, mixing: &mixing{offsets: offsets}})
}

// Apply returns a linear map of a.
func Apply(linear operator.Linear, a *Node) *Node {
	rows, _ := linear.Dims()
	return fold(&Node{operation: operation{op: opLinear}, n: rows, args: []*Node{a}, mixing: &mixing{linear: linear}})
}

// A Function is computed outside the formula, from whole vectors.
type Function interface {
	// Start returns the computation for one machine, given that machine's environment.
	Start(environment any) func(dst []float64, args [][]float64)
	// Pull returns the gradient of weights·result with respect to the arguments, end
	// to end, or nil if there is none.
	Pull(args []*Node, weights *Node) *Node
}

// Call returns f of the arguments, which has n elements. It is never folded.
func Call(f Function, n int, args ...*Node) *Node {
	return &Node{operation: operation{op: opCall}, n: n, args: args, mixing: &mixing{function: f}}
}

// fold returns the value of a if its operands are constant, and else a.
func fold(a *Node) *Node {
	if slices.ContainsFunc(a.args, func(arg *Node) bool { return arg.bare().op != opConst }) {
		return a
	}
	if a.n == 1 && a.op.elementwise() {
		var x [3]float64
		for i, arg := range a.args {
			x[i] = arg.values[0]
		}
		return number(a.at(x[0], x[1], x[2]))
	}
	values := make([]float64, a.n)
	switch a.op {
	case opPlace:
		for i, arg := range a.args {
			part, _ := arg.Constant()
			floats.Add(values[a.offsets[i]:][:arg.n], part)
		}
	default:
		Compile(Output{Node: a, Stride: 1}).Machine(nil).Run(values)
	}
	return Const(values...)
}
