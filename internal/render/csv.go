package render

import (
	"encoding/csv"
	"io"
	"strings"
)

// CSV writes rows as comma-separated values, with numbers in full and an empty
// cell for nil. Text that a spreadsheet would run as a formula gets a leading apostrophe.
type CSV struct {
	out *csv.Writer
	row []string
}

// NewCSV starts a file with its header.
func NewCSV(out io.Writer, header ...string) *CSV {
	c := &CSV{out: csv.NewWriter(out)}
	for _, name := range header {
		c.row = append(c.row, inert(name))
	}
	_ = c.out.Write(c.row) // The writer keeps the error for Close.
	return c
}

// Add implements [Rows].
func (c *CSV) Add(cells ...any) error {
	c.row = c.row[:0]
	for _, cell := range cells {
		switch value := Plain(cell).(type) {
		case nil:
			c.row = append(c.row, "")
		case string:
			c.row = append(c.row, inert(value))
		default:
			c.row = append(c.row, Cell(value))
		}
	}
	return c.out.Write(c.row)
}

// Close implements [Rows].
func (c *CSV) Close() error {
	c.out.Flush()
	return c.out.Error()
}

// inert guards the start of text and, since spreadsheets in many locales split
// at semicolons whatever the quoting, what follows each semicolon.
func inert(text string) string {
	text = Safe(text)
	if !strings.ContainsAny(text, formulaStarts) {
		return text
	}
	parts := strings.Split(text, ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), formulaStarts) == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

const formulaStarts = "=+-@"
