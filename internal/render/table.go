package render

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Rows takes the rows of a table one at a time, in bounded memory. A cell is
// nil, a bool, an int, a float64, a [Rounded] or a string.
type Rows interface {
	// Add writes or holds a row. It does not keep the slice.
	Add(cells ...any) error
	// Close writes what is held.
	Close() error
}

// Rounded is a number that a [Table] shows as Text, and CSV and JSON in full.
type Rounded struct {
	Value float64
	Text  func(x float64, digits int) string
	// Digits is the number of significant digits to show.
	Digits int
}

// heldRows is how many rows a table reads before it settles its columns' widths.
const heldRows = 1000

// Table aligns rows in columns. A longer cell in a later row widens its column from there on.
type Table struct {
	out    io.Writer
	indent string
	widths []int
	held   [][]string
	line   []byte
}

// NewTable starts a table whose lines begin with indent. The header may be empty.
func NewTable(out io.Writer, indent string, header ...string) *Table {
	t := &Table{out: out, indent: indent}
	if len(header) > 0 {
		row := make([]string, len(header))
		for i, name := range header {
			row[i] = Safe(name)
		}
		t.hold(row)
	}
	return t
}

// Add implements [Rows].
func (t *Table) Add(cells ...any) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Cell(cell)
	}
	if t.hold(row); len(t.held) < heldRows {
		return nil
	}
	return t.Close()
}

func (t *Table) hold(row []string) {
	for i, cell := range row {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cell))
	}
	t.held = append(t.held, row)
}

// Close implements [Rows].
func (t *Table) Close() error {
	for _, row := range t.held {
		t.line = append(t.line[:0], t.indent...)
		padding := 0
		for i, cell := range row {
			if cell != "" {
				t.line = append(append(t.line, strings.Repeat(" ", padding)...), cell...)
				padding = 0
			}
			padding += t.widths[i] - utf8.RuneCountInString(cell) + 2
		}
		t.line = append(t.line, '\n')
		if _, err := t.out.Write(t.line); err != nil {
			return err
		}
	}
	t.held = t.held[:0]
	return nil
}

// Cell returns a cell as a [Table] shows it.
func Cell(cell any) string {
	switch value := cell.(type) {
	case nil:
		return "-"
	case string:
		return Safe(value)
	case float64:
		return Number(value, AllDigits)
	case Rounded:
		return value.Text(value.Value, value.Digits)
	}
	return fmt.Sprint(cell)
}

// Plain returns a cell's value without its rounding.
func Plain(cell any) any {
	if rounded, ok := cell.(Rounded); ok {
		return rounded.Value
	}
	return cell
}
