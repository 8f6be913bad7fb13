package model

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/study"
)

// A forward is a linear map, with the width of its result if that is an image.
type forward struct {
	operator.Linear
	width int
	// nonNegative, if set, reports that its entries are 0 or more.
	nonNegative func() bool
}

// A mapping is a linear map and its argument.
type mapping struct {
	operator.Linear
	of *value
	// declared tells one of the study's models, of an argument that is not known.
	declared bool
}

// An operatorKey names a model on inputs of one shape or, by its text, a covariance.
type operatorKey struct {
	model, rows, width int
	covariance         syntax.Expr
}

// callModel lowers a call of one of the study's models.
func (c *compiler) callModel(e *syntax.Call, index int) *value {
	m := c.Study.Models[index]
	if m.Kind != study.External {
		if len(e.Args) != 1 {
			c.fail(fmt.Sprintf("write %[1]s(u) for a vector, or %[1]s([a, b]) for several numbers", m.Name), "%s has the wrong number of arguments", c.show(e))
		}
	} else if len(e.Args) == 0 {
		c.fail("write "+m.Name+"(a, b) with the model's inputs", "%s has no arguments", c.show(e))
	}
	args := make([]*value, len(e.Args))
	for i, arg := range e.Args {
		args[i] = c.plain(arg)
	}
	call := func() *value {
		if m.Kind == study.External {
			return c.external(e, index, args)
		}
		key := operatorKey{model: index, rows: args[0].rows, width: args[0].width}
		if c.operators[key].Linear == nil {
			c.operators[key] = c.forward(m, c.show(e.Args[0]), args[0])
		}
		return c.transform(c.show(e), c.operators[key], args[0])
	}
	if c.arrays == nil {
		return call()
	}
	name := binary.AppendUvarint(make([]byte, 0, 32), uint64(index))
	for _, arg := range args {
		for _, n := range []int{int(c.at(arg, 0)), arg.rows, arg.width} {
			name = binary.AppendUvarint(name, uint64(n))
		}
	}
	key := string(name)
	if c.arrays.calls[key] == nil {
		c.arrays.calls[key] = call()
	}
	return c.arrays.calls[key]
}

// shape returns the shape of a value as an image.
func (v *value) shape() operator.Shape {
	if v.width > 0 {
		return operator.Shape{Rows: v.rows / v.width, Cols: v.width}
	}
	return operator.Vector(max(v.rows, 1))
}

// forward makes a linear model for an argument x.
func (c *compiler) forward(m study.Model, name string, x *value) forward {
	d := c.Study.Resolve(m.Numbers, c.swept)
	if d.Fault != nil {
		throw(d.Fault)
	}
	numbers := &value{rows: len(d.Values), width: d.Columns}
	f := forward{nonNegative: sync.OnceValue(func() bool {
		return m.Kind == study.Radon || !slices.ContainsFunc(d.Values, func(x float64) bool { return x < 0 })
	})}
	var err error
	switch m.Kind {
	case study.Matrix:
		rows, columns := d.Shape()
		if columns != max(x.rows, 1) {
			c.fail("give the matrix one column for each value", "the matrix of %s has %d rows and %d columns but %s has %s", m.Name, rows, columns, name, x.shapeText())
		}
		f.Linear = Matrix(d)
	case study.Convolution:
		if numbers.rows > 1 && (numbers.shape().Rows > 1 && x.width == 0 || numbers.width == 0 && x.shape().Rows > 1) {
			c.fail("blur a vector with a list, and an image, whose size is [rows, columns], with a list of rows",
				"the kernel of %s has %s but %s has %s", m.Name, numbers.shapeText(), name, x.shapeText())
		}
		boundary := operator.Zero
		if m.Periodic {
			boundary = operator.Periodic
		}
		f.Linear, err = operator.NewConvolution(d.Values, numbers.shape(), x.shape(), boundary)
		f.width = x.width
	default:
		if x.width == 0 {
			c.fail("give it a size of [rows, columns]", "%s projects an image, but %s has %s", m.Name, name, x.shapeText())
		}
		var radon *operator.Radon
		if radon, err = operator.NewRadon(x.shape(), c.angles(m, d), m.Detectors); err == nil {
			f.Linear, f.width = radon, radon.Output().Cols
		}
	}
	if err != nil {
		throw(m.Place.Errorf("the model %s cannot take %s: %v", m.Name, name, err))
	}
	if rows, _ := f.Dims(); rows > study.MaxValues {
		throw(m.Place.Errorf("the model %s gives %d values, and the limit is %d", m.Name, rows, study.MaxValues).Fix("make it smaller"))
	}
	return f
}

// angles returns a projector's angles in degrees. One number counts them over half a turn.
func (c *compiler) angles(m study.Model, d study.Datum) []float64 {
	if !d.Scalar {
		return d.Values
	}
	n := d.Values[0]
	if !counts.holds(n) || n < 1 || n > study.MaxSize {
		throw(d.Place.Errorf("%s cannot have %g angles", m.Name, n).Fix("give a whole number to count them, or list them in degrees"))
	}
	angles := ordinals(int(n))
	for i := range angles {
		angles[i] = 180 * angles[i] / n
	}
	return angles
}

// Matrix returns the matrix that a datum holds, and shares its values. A list is one column.
func Matrix(d study.Datum) operator.Linear {
	rows, columns := d.Shape()
	if d.Sparse == nil {
		return operator.NewDense(rows, columns, d.Values)
	}
	s := &operator.Sparse{Cols: columns, Start: make([]int, rows+1), Index: make([]int32, len(d.Values)), Value: d.Values}
	row := 0
	for k, cell := range d.Sparse.Cells {
		if uint(int(cell)-row*columns) >= uint(columns) { // A division for every entry would take longer than a product.
			row = int(cell) / columns
		}
		s.Index[k] = int32(int(cell) - row*columns)
		s.Start[row+1]++
	}
	for i := range rows {
		s.Start[i+1] += s.Start[i]
	}
	return s
}

// transform returns a linear map of x.
func (c *compiler) transform(label string, f forward, x *value) *value {
	rows, columns := f.Dims()
	v := &value{kind: Number, rows: rows, width: f.width, label: label, mapped: &mapping{f.Linear, x, f.nonNegative != nil && !x.known()}}
	switch {
	case x.known():
		v.numbers = make([]float64, rows)
		f.Apply(v.numbers, x.numbers)
	case c.arrays != nil:
		// A rate that is known not to be negative is not refused for a transform's rounding.
		within := interval.Entire()
		if f.nonNegative != nil && c.g.Range(x.node).Lo >= 0 && f.nonNegative() {
			within.Lo = 0
		}
		v.node = c.input(array.Apply(f.Linear, c.array(x)), within, x)
	default:
		c.checkUnrolled(max(rows, columns))
		if operator.Entries(f.Linear) > MaxNodes {
			c.fail("use a smaller model", "%s comes to more than %d operations", label, MaxNodes)
		}
		matrix, nodes := operator.ToSparse(f.Linear), make([]formula.Node, columns)
		for j := range nodes {
			nodes[j] = c.at(x, j)
		}
		v.choice, v.element = ordinals(rows), func(row int) formula.Node {
			var terms []formula.Node
			index, entries := matrix.Row(row)
			for k, j := range index {
				terms = append(terms, c.g.Mul(c.g.Const(entries[k]), nodes[j]))
			}
			return total(c.g, terms)
		}
	}
	return v
}

// dot lowers the product of two vectors, or of a matrix of data and a vector.
func (c *compiler) dot(e *syntax.Call, x, y *value) *value {
	if x.known() && x.width == y.rows && y.width == 0 && x.rows != y.rows {
		return c.transform(c.show(e), forward{Linear: operator.NewDense(x.rows/x.width, x.width, x.numbers)}, y)
	}
	return c.sum(c.binary(syntax.Mul, x, y))
}

// running lowers cumsum or diff.
func (c *compiler) running(e *syntax.Call, x *value) *value {
	switch {
	case x.width > 0:
		c.fail("take one row, as in u[3], or subtract slices, as in u[1:, :] - u[:9, :]", "%s needs a vector, but %s has %s", e.Name, x.label, x.shapeText())
	case e.Name == "cumsum":
		return c.transform(c.show(e), forward{Linear: partialSums(x.rows)}, x)
	case x.rows < 2:
		c.fail("give it two values or more", "%s has no rows", c.show(e))
	}
	return c.transform(c.show(e), forward{Linear: operator.Differences{Shape: x.shape(), Order: 1}}, x)
}

// partialSums is cumsum on vectors of its length.
type partialSums int

func (n partialSums) Dims() (rows, cols int) { return int(n), int(n) }

func (partialSums) Apply(dst, x []float64) { floats.CumSum(dst, x) }

func (partialSums) Adjoint(dst, y []float64) {
	sum := 0.0
	for i, x := range slices.Backward(y) {
		sum += x
		dst[i] = sum
	}
}
