package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/minimise"
)

// operand is the [minimise.Map] of a formula, whose one value may stand for many rows, or
// else of fixed values.
type operand struct {
	view    *view
	formula *model.Expr
	values  []float64
}

func (f *fitter) operand(e *model.Expr, rows int) *operand {
	o := &operand{view: f.view, formula: e}
	if e.Len() < rows {
		o.values = make([]float64, rows)
	}
	if values, constant := e.Constant(); constant {
		return &operand{values: o.spread(values)}
	}
	return o
}

func (o *operand) spread(values []float64) []float64 {
	if o.values == nil {
		return values
	}
	for i := range o.values {
		o.values[i] = values[0]
	}
	return o.values
}

func (o *operand) Len() int {
	if o.values != nil {
		return len(o.values)
	}
	return o.formula.Len()
}

func (o *operand) Value(x []float64) []float64 {
	if o.formula == nil {
		return o.values
	}
	return o.spread(o.view.valueOf(o.formula, x))
}

func (o *operand) Pull(x, weights, grad []float64) {
	switch {
	case o.formula == nil:
		clear(grad)
	case o.values != nil:
		o.view.pullOf(o.formula, x, []float64{floats.Sum(weights)}, grad)
	default:
		o.view.pullOf(o.formula, x, weights, grad)
	}
}

func (o *operand) Jacobian(x []float64, dst *mat.Dense) []float64 {
	if o.formula == nil {
		dst.Zero()
		return o.values
	}
	if o.values == nil {
		return o.view.jacobianOf(o.formula, x, dst)
	}
	values := o.view.jacobianOf(o.formula, x, columns(dst, 0, 1))
	for j := range x {
		copy(dst.RawRowView(j), o.spread(dst.RawRowView(j)))
	}
	return o.spread(values)
}

func columns(m *mat.Dense, first, count int) *mat.Dense {
	rows, all := m.Dims()
	if count == all {
		return m
	}
	return m.Slice(0, rows, first, first+count).(*mat.Dense)
}

// contrast is the [minimise.Map] of through·(plus − minus)/scale. through and scale may be nil.
type contrast struct {
	plus, minus, scale *operand
	through            operator.Linear
	inner, outer, work []float64
}

func (c *contrast) Len() int {
	if c.through == nil {
		return c.plus.Len()
	}
	rows, _ := c.through.Dims()
	return rows
}

func (c *contrast) Value(x []float64) []float64 { return c.from(c.plus.Value(x), x) }

// from finishes the value, given that of plus.
func (c *contrast) from(plus, x []float64) []float64 {
	c.inner = resized(c.inner, len(plus))
	if floats.SubTo(c.inner, plus, c.minus.Value(x)); c.scale != nil {
		floats.Div(c.inner, c.scale.Value(x))
	}
	if c.through == nil {
		return c.inner
	}
	c.outer = resized(c.outer, c.Len())
	c.through.Apply(c.outer, c.inner)
	return c.outer
}

func resized(x []float64, n int) []float64 { return slices.Grow(x[:0], n)[:n] }

func (c *contrast) Pull(x, weights, grad []float64) {
	rows := c.plus.Len()
	c.work = resized(c.work, rows+len(x))
	w, part := c.work[:rows], c.work[rows:]
	if c.through == nil {
		copy(w, weights)
	} else {
		c.through.Adjoint(w, weights)
	}
	if c.scale != nil {
		floats.Div(w, c.scale.Value(x))
	}
	if c.plus.Pull(x, w, grad); c.minus.formula != nil {
		c.minus.Pull(x, w, part)
		floats.Sub(grad, part)
	}
	if c.scale != nil && c.scale.formula != nil {
		c.Value(x)
		floats.Mul(w, c.inner)
		c.scale.Pull(x, w, part)
		floats.Sub(grad, part)
	}
}

func (c *contrast) Jacobian(x []float64, dst *mat.Dense) []float64 {
	inner := dst
	if c.through != nil {
		inner = mat.NewDense(len(x), c.plus.Len(), nil)
	}
	value := c.from(c.plus.Jacobian(x, inner), x)
	if c.minus.formula != nil {
		inner.Sub(inner, jacobian(c.minus, x))
	}
	if c.scale != nil {
		var slopes *mat.Dense
		if c.scale.formula != nil {
			slopes = jacobian(c.scale, x)
		}
		scale := c.scale.Value(x)
		for j := range x {
			if slopes != nil {
				floats.Mul(slopes.RawRowView(j), c.inner)
				floats.Sub(inner.RawRowView(j), slopes.RawRowView(j))
			}
			floats.Div(inner.RawRowView(j), scale)
		}
	}
	if c.through != nil {
		operator.ApplyRows(dst, c.through, inner)
	}
	return value
}

// jacobian returns a map's transposed Jacobian.
func jacobian(m minimise.Map, x []float64) *mat.Dense {
	dst := mat.NewDense(len(x), m.Len(), nil)
	m.Jacobian(x, dst)
	return dst
}

// affine reports whether the contrast is affine in all the blocks.
func (c *contrast) affine(all []int) bool {
	affine := func(o *operand) bool { return o.formula == nil || o.formula.Affine(all) }
	return affine(c.plus) && affine(c.minus) && (c.scale == nil || c.scale.formula == nil)
}

// affineMap is the [minimise.Map] of Ax − b.
type affineMap struct {
	a      operator.Linear
	b      []float64
	values []float64
	dense  *mat.Dense
}

func (l *affineMap) Len() int { return len(l.b) }

func (l *affineMap) Value(x []float64) []float64 {
	l.values = resized(l.values, len(l.b))
	l.a.Apply(l.values, x)
	floats.Sub(l.values, l.b)
	return l.values
}

func (l *affineMap) Pull(_, weights, grad []float64) { l.a.Adjoint(grad, weights) }

func (l *affineMap) Jacobian(x []float64, dst *mat.Dense) []float64 {
	if l.dense == nil {
		l.dense = mat.DenseCopyOf(operator.View(l.a).T())
	}
	dst.Copy(l.dense)
	return l.Value(x)
}

// stack is the [minimise.Map] of several, end to end.
type stack struct {
	maps         []minimise.Map
	values, part []float64
}

func stacked(maps ...minimise.Map) minimise.Map {
	if len(maps) == 1 {
		return maps[0]
	}
	return &stack{maps: maps}
}

func (s *stack) Len() (rows int) {
	for _, m := range s.maps {
		rows += m.Len()
	}
	return rows
}

func (s *stack) Value(x []float64) []float64 {
	s.values = s.values[:0]
	for _, m := range s.maps {
		s.values = append(s.values, m.Value(x)...)
	}
	return s.values
}

func (s *stack) Pull(x, weights, grad []float64) {
	s.part = resized(s.part, len(x))
	clear(grad)
	for _, m := range s.maps {
		m.Pull(x, weights[:m.Len()], s.part)
		floats.Add(grad, s.part)
		weights = weights[m.Len():]
	}
}

func (s *stack) Jacobian(x []float64, dst *mat.Dense) []float64 {
	s.values = s.values[:0]
	for _, m := range s.maps {
		s.values = append(s.values, m.Jacobian(x, columns(dst, len(s.values), m.Len()))...)
	}
	return s.values
}

// constant returns the map of one fixed residual with the given square.
func constant(square float64) minimise.Map { return &operand{values: []float64{math.Sqrt(square)}} }
