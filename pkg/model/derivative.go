package model

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/operator"
)

// Pull overwrites grad with the gradient of w·e, and returns e as [Evaluator.Value] does.
func (v *Evaluator) Pull(e *Expr, x, w, grad []float64) []float64 {
	s := v.state(e)
	if m := v.machine(s, forPull); m != nil {
		return v.run(s, m, x, grad, w)
	}
	clear(grad)
	return v.differentiate(e, e.blocks, x, func(i int, slope []float64) { grad[i] = floats.Dot(w, slope) })
}

// Push returns the derivative of e as x moves in a direction. The next Push of e overwrites it.
func (v *Evaluator) Push(e *Expr, x, direction []float64) []float64 {
	s := v.state(e)
	if s.slope == nil {
		s.slope = make([]float64, e.Len())
	}
	if m := v.machine(s, forPush); m != nil {
		v.run(s, m, x, s.slope, direction)
		return s.slope
	}
	clear(s.slope)
	v.columnsOf(e, e.blocks, x, func(i int, slope []float64) { floats.AddScaled(s.slope, direction[i], slope) })
	return s.slope
}

// Jacobian overwrites dst, which is e.Len() by Dim, with the derivatives of e, and returns
// e as [Evaluator.Value] does.
func (v *Evaluator) Jacobian(e *Expr, x []float64, dst *mat.Dense) []float64 {
	return v.jacobian(e, x, dst, false)
}

// JacobianT is [Evaluator.Jacobian] into a dst that is Dim by e.Len(), which is faster
// for many rows.
func (v *Evaluator) JacobianT(e *Expr, x []float64, dst *mat.Dense) []float64 {
	return v.jacobian(e, x, dst, true)
}

// A layout tells the distances between a Jacobian's rows, and between its columns.
type layout struct{ rows, columns int }

// laidOut is the machine of a Jacobian with some layout, or nil if it has none.
type laidOut struct {
	layout  layout
	machine *array.Machine
}

func (v *Evaluator) jacobian(e *Expr, x []float64, dst *mat.Dense, transposed bool) []float64 {
	s, raw, all := v.state(e), dst.RawMatrix(), e.compiler.arrays.allBlocks
	l := layout{raw.Stride, 1}
	if transposed {
		l = layout{1, raw.Stride}
	}
	if span, ok := e.node.Span(); ok {
		dst.Zero()
		for i := range span.Len {
			raw.Data[i*l.rows+(span.Offset+i)*l.columns] = 1
		}
		return v.Value(e, x)
	}
	known := slices.IndexFunc(s.jacobians, func(j laidOut) bool { return j.layout == l })
	if known < 0 {
		var m *array.Machine
		if program := cached(e, request{purpose: forColumns, layout: l}, func() *array.Program { return e.columnsProgram(all, l) }); program != nil {
			m = program.Machine(v)
		}
		known, s.jacobians = len(s.jacobians), append(s.jacobians, laidOut{l, m})
	}
	if m := s.jacobians[known].machine; m != nil {
		return v.run(s, m, x, raw.Data, nil)
	}
	entries := v.Operator(e, all, x)
	if transposed {
		entries = operator.Transpose{Of: entries}
	}
	dst.Zero()
	operator.Fill(dst, entries)
	return v.Value(e, x)
}

// columnsProgram computes e and its Jacobian in one pass, if each column is a formula.
func (e *Expr) columnsProgram(all []int, l layout) *array.Program {
	jacobian := e.jacobian(all)
	if jacobian == nil {
		return nil
	}
	columns, ok := jacobian.Columns()
	if !ok {
		return nil
	}
	outputs := []array.Output{{Node: e.node, Array: valueArray, Stride: 1}}
	for i, column := range columns {
		outputs = append(outputs, array.Output{Node: column, Array: slopeArray, Offset: i * l.columns, Stride: l.rows})
	}
	return array.Compile(outputs...)
}

// Operator returns the Jacobian of e at x in some blocks, laid end to end in the order
// given. Models keep their own types in it: that of G(u) in u is G itself.
func (v *Evaluator) Operator(e *Expr, blocks []int, x []float64) operator.Linear {
	if e.IsModelled() && slices.Equal(blocks, e.blocks) {
		return e.value.model
	}
	jacobian := e.jacobian(blocks)
	if jacobian == nil {
		return v.denseOperator(e, blocks, x)
	}
	values := make([][]float64, 0, len(jacobian.Slopes))
	for _, slope := range jacobian.Slopes {
		if fixed, ok := slope.Constant(); ok {
			values = append(values, fixed)
		}
	}
	if len(values) == len(jacobian.Slopes) {
		return jacobian.Operator(values)
	}
	slopes := cached(e, request{purpose: forSlopes, blocks: blocks}, func() *Expr {
		return e.compiler.wrap(array.Join(append(slices.Clip(jacobian.Slopes), array.Const(0))...))
	})
	values, rest := values[:len(jacobian.Slopes)], slices.Clone(v.Value(slopes, x))
	for i, slope := range jacobian.Slopes {
		values[i], rest = rest[:slope.Len()], rest[slope.Len():]
	}
	return jacobian.Operator(values)
}

// Affine returns A and b such that e is A·(the blocks) + b, given the other blocks of x,
// for an e that [Expr.Affine] accepts.
func (v *Evaluator) Affine(e *Expr, blocks []int, x []float64) (operator.Linear, []float64) {
	if e.IsModelled() && e.DependsOn(blocks...) {
		return v.Operator(e, blocks, x), make([]float64, e.Len())
	}
	offset := cached(e, request{purpose: forOffset, blocks: blocks}, func() *Expr {
		return e.compiler.wrap(array.AtZero(e.node, e.compiler.spansOf(blocks)))
	})
	values, constant := offset.Constant()
	if !constant {
		values = v.Value(offset, x)
	}
	return v.Operator(e, blocks, x), slices.Clone(values)
}

func (v *Evaluator) denseOperator(e *Expr, blocks []int, x []float64) operator.Linear {
	columns := 0
	for _, b := range blocks {
		columns += v.joint.Blocks[b].Len
	}
	dst, column := mat.NewDense(e.Len(), columns, nil), 0
	v.columnsOf(e, blocks, x, func(_ int, slope []float64) {
		dst.SetCol(column, slope)
		column++
	})
	return operator.Dense{Matrix: dst}
}

// columnsOf visits the Jacobian's column for each element of some blocks, where a function
// is in the way of a formula for it. It takes a gradient for each row if it can, unless
// differences need far fewer calls.
func (v *Evaluator) columnsOf(e *Expr, blocks []int, x []float64, visit func(i int, slope []float64)) {
	dim := v.joint.Dim
	if v.machine(v.state(e), forPull) == nil || e.Len() > 8*dim {
		v.differentiate(e, blocks, x, visit)
		return
	}
	rows, w := mat.NewDense(e.Len(), dim, nil), make([]float64, e.Len())
	for i := range w {
		w[i] = 1
		v.Pull(e, x, w, rows.RawRowView(i))
		w[i] = 0
	}
	for _, s := range e.compiler.spansOf(blocks) {
		for i := s.Offset; i < s.Offset+s.Len; i++ {
			visit(i, mat.Col(w, i, rows))
		}
	}
}

// DataGradient overwrites dst with the derivative of a line's log-density in each
// observed value, as if counts were real numbers. It reports false if there is none: for
// a Written line, and where uniform or a point is used.
func (v *Evaluator) DataGradient(line int, x, dst []float64) bool {
	l := &v.joint.Lines[line]
	if l.inData == nil || l.inData() == nil {
		return false
	}
	copy(dst, v.Value(l.inData(), slices.Concat(x, l.inward())))
	return true
}
