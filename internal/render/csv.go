package render

import (
	"bufio"
	"io"
	"strconv"
	"strings"
)

// CSV writes rows as comma-separated values, with numbers in full and an empty
// cell for nil. Text that a spreadsheet would run as a formula gets a leading apostrophe.
//
// Package csv would take each number as a string, and search it for quotes, which takes half as long again.
type CSV struct{ out *bufio.Writer }

// NewCSV starts a file with its header.
func NewCSV(out io.Writer, header ...string) *CSV {
	c, names := &CSV{bufio.NewWriterSize(out, 32<<10)}, make([]any, len(header))
	for i, name := range header {
		names[i] = name
	}
	_ = c.Add(names...) // The writer keeps the error for Close.
	return c
}

// Add implements [Rows].
func (c *CSV) Add(cells ...any) error {
	line := c.out.AvailableBuffer()
	for i, cell := range cells {
		if i > 0 {
			line = append(line, ',')
		}
		switch value := Plain(cell).(type) {
		case nil:
		case float64:
			line = appendNumber(line, value, AllDigits)
		case int:
			line = strconv.AppendInt(line, int64(value), 10)
		case string:
			line = append(line, field(inert(value))...)
		default:
			line = append(line, field(Cell(value))...)
		}
	}
	_, err := c.out.Write(append(line, '\n'))
	return err
}

// Close implements [Rows].
func (c *CSV) Close() error { return c.out.Flush() }

// field quotes text that would not be read back as one cell.
func field(text string) string {
	if !strings.ContainsAny(text, ",\"\r\n") && !strings.HasPrefix(text, " ") {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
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
