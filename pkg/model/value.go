package model

import (
	"fmt"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// A value is the meaning of a part of a formula: a scalar or a column, of
// numbers or of functions of the unknowns.
type value struct {
	kind Kind
	// rows is the length of a column, and 0 for a scalar.
	rows int
	// width is set for a column that is an image or a matrix, row after row.
	width int
	// label names a column in messages.
	label string

	// numbers holds a value that depends on no unknown.
	numbers []float64
	// Row i of numbers is, or derives from, row offset+i of datum.
	datum  *study.Datum
	offset int

	// node holds any other scalar and, in array form, any other column.
	node formula.Node
	// given is the event of a Conditional, and level the probability of a Quantile.
	given *value
	level float64

	// Any other column is built a row at a time, and only for the rows that are
	// needed, by applying build to the operands' nodes. The operator op is set
	// if that is arithmetic.
	operands []*value
	build    func(operands []formula.Node) formula.Node
	op       syntax.Op
	// chooses marks where(test, a, b), which does not need both of a and b.
	chooses bool
	// mapped is set for a column that is a linear map of another.
	mapped *mapping
	// element is set instead of build for a column that is put together from
	// scalars; choice numbers its rows so that equal numbers mean equal rows.
	element func(row int) formula.Node
	choice  []float64
	// node holds row builtRow-1 of a column, which spares a definition that is
	// used many times from being built many times.
	builtRow int
}

func number(x float64) *value { return &value{kind: Number, numbers: []float64{x}} }

func (v *value) known() bool { return v.numbers != nil }

// number returns one row of a known value. Every row of a scalar is the same.
func (v *value) number(row int) float64 { return v.numbers[min(row, len(v.numbers)-1)] }

// shapeText returns v's shape in words.
func (v *value) shapeText() string {
	switch {
	case v.width > 0:
		return fmt.Sprintf("%d rows and %d columns", v.rows/v.width, v.width)
	case v.rows > 1:
		return fmt.Sprintf("%d values", v.rows)
	}
	return "one value"
}

// rowPlace returns where a row of a known column was written.
func (v *value) rowPlace(row int, otherwise study.Place) (place study.Place, number int) {
	if v.datum == nil {
		return otherwise, row + 1
	}
	return v.datum.RowPlace(v.offset + row), v.offset + row + 1
}

// at returns the node of one row of v. In array form, one node stands for every row.
func (c *compiler) at(v *value, row int) formula.Node {
	switch {
	case v.known() && c.arrays != nil:
		return c.constant(v.numbers)
	case v.known():
		return c.g.Const(v.number(row))
	case v.rows == 0 || c.arrays != nil || v.builtRow == row+1:
	case v.element != nil:
		v.node, v.builtRow = v.element(row), row+1
	default:
		v.node, v.builtRow = v.build(c.nodes(v.operands, row)), row+1
		c.checkSize()
	}
	return v.node
}

func (c *compiler) nodes(values []*value, row int) []formula.Node {
	nodes := make([]formula.Node, len(values))
	for i, v := range values {
		nodes[i] = c.at(v, row)
	}
	return nodes
}

// buildRows builds each of some rows. The second shows how much room the rest will take.
func (c *compiler) buildRows(rows int, build func(row int)) {
	for row := range rows {
		before := c.g.Len()
		build(row)
		if c.checkSize(); row == 1 {
			c.g.Reserve(min((c.g.Len()-before)*(rows+rows/16), MaxNodes))
		}
	}
}

func (c *compiler) checkSize() {
	if c.g.Len() > MaxNodes {
		c.fail("bin or thin the data, so that fewer rows differ", "the formulas come to more than %d operations", MaxNodes)
	}
}

func (c *compiler) checkUnrolled(rows int) {
	if rows > MaxUnrolledRows {
		c.fail("bin or thin the data, so that fewer rows differ", "%d rows would each need a formula of their own, and the limit is %d", rows, MaxUnrolledRows)
	}
}

// commonShape returns a value with the length that the columns among values
// share, and the origin of the first.
func (c *compiler) commonShape(values []*value) *value {
	shape := &value{}
	for _, v := range values {
		switch {
		case v.rows == 0:
		case shape.rows == 0:
			*shape = value{rows: v.rows, width: v.width, label: v.label, datum: v.datum, offset: v.offset}
		case v.rows != shape.rows && v.width == 0 && shape.width == 0:
			c.fail("give columns that are used together the same length", "%s has %d rows but %s has %d", shape.label, shape.rows, v.label, v.rows)
		case v.rows != shape.rows || v.width > 0 && shape.width > 0 && v.width != shape.width:
			c.fail("give arrays that are used together the same shape", "%s has %s but %s has %s", shape.label, shape.shapeText(), v.label, v.shapeText())
		case v.width > 0:
			shape.width = v.width
		}
	}
	return shape
}

// rowwise applies an operation to each row of the operands: compute if they are
// all known, and otherwise build.
func (c *compiler) rowwise(kind Kind, operands []*value, compute func([]float64) float64, build func([]formula.Node) formula.Node) *value {
	if slices.ContainsFunc(operands, func(v *value) bool { return !v.known() }) {
		return c.built(kind, operands, build)
	}
	v := c.commonShape(operands)
	v.kind, v.numbers = kind, make([]float64, max(v.rows, 1))
	row := make([]float64, len(operands))
	for i := range v.numbers {
		for j, operand := range operands {
			row[j] = operand.number(i)
		}
		v.numbers[i] = compute(row)
	}
	return v
}

// built is rowwise for a result that is a node, even if the operands are known.
func (c *compiler) built(kind Kind, operands []*value, build func([]formula.Node) formula.Node) *value {
	v := c.commonShape(operands)
	if v.kind = kind; v.rows == 0 || c.arrays != nil {
		v.node = build(c.nodes(operands, 0))
	}
	if v.rows > 0 {
		v.operands, v.build = operands, build
	}
	return v
}

// inputs returns columns of numbers such that rows which agree in all of them
// give the same nodes for each of values.
func inputs(values []*value) [][]float64 {
	var columns [][]float64
	seen := map[*value]bool{}
	var visit func(*value)
	visit = func(v *value) {
		if v.rows == 0 || seen[v] {
			return
		}
		seen[v] = true
		switch {
		case v.known():
			columns = append(columns, v.numbers)
		case v.element != nil:
			columns = append(columns, v.choice)
		}
		for _, operand := range v.operands {
			visit(operand)
		}
	}
	for _, v := range values {
		visit(v)
	}
	return columns
}
