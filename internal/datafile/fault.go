package datafile

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bip/bip/internal/suggest"
)

// fault returns the first reason why a column cannot be used.
func (b *body) fault(c *column) *Error {
	if i := slices.IndexFunc(c.firsts, func(first placedCell) bool { return !first.is(number) }); i >= 0 {
		return b.notANumber(c, c.firsts[i])
	}
	for _, first := range c.firsts {
		if first.is(maybePoint|maybeComma) && !b.isDecimalMark(c, first.kind>>2) {
			return errorAt(first.line, "row %d of %s could mean %v or %v", first.row+1, b.title(c), first.value, math.Round(first.value*1000)).
				fix("write numbers without thousands separators and with one kind of decimal mark, and add a 0 to this one if it is %v", first.value)
		}
	}
	return nil
}

// isDecimalMark accepts the mark in 1,234 or 1.234 only if the other cells of its column, or
// else of the file, bear it out. With nothing to go by, a point is a decimal point unless the
// file has semicolons.
func (b *body) isDecimalMark(c *column, mark kind) bool {
	own, file := c.seen&(point|comma), b.marks&(point|comma)
	return own == mark || file == mark || file == 0 && mark == point && b.delimiter != ';'
}

var dateOrTime = pattern(`^\d{1,4}[-/.]\d\d?[-/.]\d|^\d\d?:\d\d`)

func (b *body) notANumber(c *column, first placedCell) *Error {
	is := func(format string, args ...any) *Error {
		return errorAt(first.line, "row %d of %s is "+format, append([]any{first.row + 1, b.title(c)}, args...)...)
	}
	switch {
	case first.is(empty):
		return is("empty").fix("fill it in, or remove the row")
	case first.row == 0 && len(b.numeric) > 1 && (record{cells: b.first}).count(number) == 0 && (record{cells: b.first}).count(words) > 0:
		return is("%q, and the row has no numbers", first.text).fix("if it gives units, put # before it, or put them in brackets")
	case first.is(missing):
		return is("%s, not a finite number", first.text).fix("give its value, or remove the line")
	case first.text == uncomputed:
		return is("a formula that has not been computed").fix("open the workbook in a spreadsheet program, and save it again")
	case dateOrTime().MatchString(first.text):
		return is("%q, a date or a time", first.text).fix("give it as a number, such as the days since the first row")
	case IsNumber(strings.TrimSuffix(first.text, "%")):
		return is("%q, a percentage", first.text).fix("write it as a fraction, or leave out the %%")
	}
	return is("%q, not a number", first.text).fix("write a plain number without a unit, or put # before a line that is not data")
}

func (b *body) title(c *column) string {
	for i := range b.columns {
		if &b.columns[i] == c && len(b.columns) > 1 && (c.heading == "" || !b.header.isPlain()) {
			return "column " + strconv.Itoa(i+1)
		}
	}
	if c.heading == "" {
		return "the column"
	}
	return "column " + suggest.Excerpt(c.heading)
}
