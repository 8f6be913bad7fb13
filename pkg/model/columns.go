package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
)

// column lowers e where a column is needed.
func (c *compiler) column(e syntax.Expr) *value {
	v := c.plain(e)
	if v.rows == 0 {
		c.fail("name a data column or a vector here; an expectation is written E[x], and a product x*y", "%s is one number, not a column", c.show(e))
	}
	return v
}

// scalar checks that v, the value of e, is one number or event.
func (c *compiler) scalar(e syntax.Expr, v *value) *value {
	if v.rows > 0 {
		c.fail(fmt.Sprintf("take one row, as in %[1]s[0], or a summary, as in mean(%[1]s)", v.label),
			"%s has %d rows where one value is needed", c.show(e), v.rows)
	}
	return v
}

// list lowers [a, b, c], a column of scalars.
func (c *compiler) list(e *syntax.List) *value {
	if len(e.Items) == 0 {
		c.fail("give it at least one item", "the list is empty")
	}
	items := make([]*value, len(e.Items))
	v := &value{kind: Number, rows: len(items), label: c.show(e), choice: make([]float64, len(items))}
	for i, item := range e.Items {
		items[i], v.choice[i] = c.scalar(item, c.plain(item)), float64(i)
	}
	if slices.ContainsFunc(items, func(v *value) bool { return !v.known() }) {
		v.element = func(row int) formula.Node { return c.at(items[row], 0) }
		return v
	}
	for _, item := range items {
		v.numbers = append(v.numbers, item.number(0))
	}
	return v
}

// index lowers x[i], or a statistic such as E[x]. The user's own E wins only
// where indexing makes sense: it is a column, and i depends on no unknown.
func (c *compiler) index(e *syntax.Index) *value {
	name, named := e.X.(*syntax.Name)
	if given, ok := e.At.(*syntax.Binary); ok && named && given.Op == syntax.Given {
		return c.conditional(name, given)
	}
	at := c.plain(e.At)
	if named {
		if kind, ok := statistics[name.Name]; ok && (!at.known() || !c.namesColumn(name)) {
			return c.statistic(kind, e.At, at)
		}
		if c.lookUp(name.Name) == nil {
			c.fail("write E, P, Var, SD or the name of a data column before [", "unknown name %s", c.show(name))
		}
	}
	column := c.column(e.X)
	c.checkPositions(e.At, at, column, column.rows-1)
	if at.rows > 0 {
		return c.gather(e, column, at.numbers)
	}
	row := int(at.number(0))
	if column.known() {
		return &value{kind: column.kind, numbers: column.numbers[row : row+1]}
	}
	return &value{kind: column.kind, node: c.at(column, row)}
}

// namesColumn reports whether a name is spelt exactly as that of a column.
func (c *compiler) namesColumn(name *syntax.Name) bool {
	_, declared := c.symbols[name.Name]
	return declared && c.name(name).rows > 0
}

// checkPositions makes sure that at, the value of e, holds whole numbers from 0 to most.
func (c *compiler) checkPositions(e syntax.Expr, at, column *value, most int) {
	if !at.known() || at.kind == Event {
		c.fail("index with numbers or data, or use where(test, a, b)", "%s cannot pick rows of %s", c.show(e), column.label)
	}
	for _, x := range at.numbers {
		if !(x >= 0 && x <= float64(most) && x == math.Floor(x)) {
			c.fail(fmt.Sprintf("use a whole number from 0 to %d, since rows count from 0", most), "%s has no position %v", column.label, x)
		}
	}
}

// gather returns the column of the given rows of another.
func (c *compiler) gather(e syntax.Expr, column *value, rows []float64) *value {
	v := &value{kind: column.kind, rows: len(rows), label: c.show(e)}
	if !column.known() {
		v.choice = rows
		v.element = func(row int) formula.Node { return c.at(column, int(rows[row])) }
		return v
	}
	v.numbers = make([]float64, len(rows))
	for i, row := range rows {
		v.numbers[i] = column.numbers[int(row)]
	}
	return v
}

func (c *compiler) slice(e *syntax.Slice) *value {
	column := c.column(e.X)
	ends := [2]int{0, column.rows}
	for i, end := range []syntax.Expr{e.From, e.To} {
		if end != nil {
			at := c.scalar(end, c.plain(end))
			c.checkPositions(end, at, column, column.rows)
			ends[i] = int(at.number(0))
		}
	}
	if ends[0] >= ends[1] {
		c.fail("write [from:to] with from below to, which is left out", "%s has no rows", c.show(e))
	}
	rows := make([]float64, ends[1]-ends[0])
	for i := range rows {
		rows[i] = float64(ends[0] + i)
	}
	v := c.gather(e, column, rows)
	v.datum, v.offset = column.datum, column.offset+ends[0]
	return v
}
