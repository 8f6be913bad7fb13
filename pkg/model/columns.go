package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// column lowers e where a column is needed.
func (c *compiler) column(e syntax.Expr) *value {
	v := c.plain(e)
	if v.rows == 0 {
		remedy := "name a data column or a vector here; an expectation is written E[x], and a product x*y"
		if c.callsExternal(v) {
			remedy = "if the external model gives several, say how many with outputs"
		}
		c.fail(remedy, "%s is one number, not a column", c.show(e))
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
	v := &value{kind: Number, rows: len(items), label: c.show(e)}
	for i, item := range e.Items {
		items[i] = c.scalar(item, c.plain(item))
	}
	switch {
	case !slices.ContainsFunc(items, func(v *value) bool { return !v.known() }):
		for _, item := range items {
			v.numbers = append(v.numbers, item.number(0))
		}
	case c.arrays != nil:
		v.node = c.join(items)
	default:
		v.element, v.choice = func(row int) formula.Node { return c.at(items[row], 0) }, ordinals(len(items))
	}
	return v
}

// ordinals returns 0, 1, ..., n-1.
func ordinals(n int) []float64 {
	numbers := make([]float64, n)
	for i := range numbers {
		numbers[i] = float64(i)
	}
	return numbers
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
	return c.section(e, c.column(e.X), e.At, nil)
}

// cells lowers x[rows, columns].
func (c *compiler) cells(e *syntax.Section) *value {
	if name, named := e.X.(*syntax.Name); named && statistics[name.Name].isStatistic() && !c.namesColumn(name) {
		c.fail("join events with and", "in %s, [...] holds one formula, not several", c.show(e))
	}
	image := c.column(e.X)
	if image.width == 0 {
		c.fail("give it one index", "%s has two indices, but %s is a list of %s", c.show(e), image.label, image.shapeText())
	}
	return c.section(e, image, e.Rows, e.Columns)
}

// namesColumn reports whether a name is spelt exactly as that of a column.
func (c *compiler) namesColumn(name *syntax.Name) bool {
	_, declared := c.symbols[name.Name]
	return declared && c.name(name).rows > 0
}

// An axis is what one index picks: rows of a column, or rows or columns of an image.
type axis struct {
	at []int
	// single tells one number, and listed a column of numbers, from a slice.
	single, listed bool
}

// axis reads an index into the n rows or columns of a value. Nil takes them all.
func (c *compiler) axis(e syntax.Expr, of *value, n int) (a axis) {
	slice, isSlice := e.(*syntax.Slice)
	if e != nil && (!isSlice || slice.X != nil) {
		at := c.plain(e)
		return axis{at: c.positions(e, at, of, n-1), single: at.rows == 0, listed: at.rows > 0}
	}
	ends := [2]int{0, n}
	if isSlice {
		for i, end := range []syntax.Expr{slice.From, slice.To} {
			if end != nil {
				ends[i] = c.positions(end, c.scalar(end, c.plain(end)), of, n)[0]
			}
		}
		if ends[0] >= ends[1] {
			c.fail("write [from:to] with from below to, which is left out", "%s has no rows", c.show(e))
		}
	}
	a.at = make([]int, ends[1]-ends[0])
	for i := range a.at {
		a.at[i] = ends[0] + i
	}
	return a
}

// positions makes sure that at, the value of e, holds whole numbers from 0 to most.
func (c *compiler) positions(e syntax.Expr, at, of *value, most int) []int {
	if !at.known() || at.kind == Event {
		c.fail("index with numbers or data, or use where(test, a, b)", "%s cannot pick rows of %s", c.show(e), of.label)
	}
	positions := make([]int, len(at.numbers))
	for i, x := range at.numbers {
		switch {
		case x >= 0 && x <= float64(most) && x == math.Floor(x):
			positions[i] = int(x)
		case at.rows > 0 && slices.Min(at.numbers) >= 1 && slices.Max(at.numbers) == float64(most+1):
			c.fail(fmt.Sprintf("write %s[%s - 1] if it counts from 1", of.label, c.show(e)),
				"%s has no position %v: its positions run from 0 to %d, and %s from %v to %d", of.label, x, most, c.show(e), slices.Min(at.numbers), most+1)
		default:
			c.fail(fmt.Sprintf("use a whole number from 0 to %d, since rows count from 0", most), "%s has no position %v", of.label, x)
		}
	}
	return positions
}

// section lowers e, which picks rows of a column, or rows and columns of an image.
// Two columns of numbers pick one cell for each pair.
func (c *compiler) section(e syntax.Expr, of *value, rows, columns syntax.Expr) *value {
	width := max(of.width, 1)
	down, across := c.axis(rows, of, of.rows/width), axis{at: []int{0}, single: true}
	if of.width > 0 {
		across = c.axis(columns, of, width)
	}
	var at []int
	if down.listed && across.listed {
		c.commonShape([]*value{c.plain(rows), c.plain(columns)})
		for i, row := range down.at {
			at = append(at, row*width+across.at[i])
		}
		return c.gather(c.show(e), of, at)
	}
	if len(down.at)*len(across.at) > study.MaxValues {
		c.fail("pick fewer", "%s has more than %d values", c.show(e), study.MaxValues)
	}
	at = make([]int, 0, len(down.at)*len(across.at))
	for _, row := range down.at {
		for _, column := range across.at {
			at = append(at, row*width+column)
		}
	}
	v := c.gather(c.show(e), of, at)
	switch {
	case down.single && across.single:
		if v.known() {
			return &value{kind: v.kind, numbers: v.numbers}
		}
		return &value{kind: v.kind, node: c.at(v, 0)}
	case !down.single && !across.single:
		v.width = len(across.at)
	case of.width == 0 && !down.listed:
		v.datum, v.offset = of.datum, of.offset+at[0]
	}
	return v
}

// gather returns the column of the given rows of another.
func (c *compiler) gather(label string, column *value, rows []int) *value {
	v := &value{kind: column.kind, rows: len(rows), label: label}
	switch {
	case column.known():
		v.numbers = make([]float64, len(rows))
		for i, row := range rows {
			v.numbers[i] = column.numbers[row]
		}
	case c.arrays != nil:
		v.node = c.input(array.Gather(c.array(column), rows), c.g.Range(column.node), column)
		c.arrays.whole[v.node] = c.isWhole(column.node)
	default:
		v.element = func(row int) formula.Node { return c.at(column, rows[row]) }
		for _, row := range rows {
			v.choice = append(v.choice, float64(row))
		}
	}
	return v
}
