package datafile

import (
	"cmp"
	"strings"

	"github.com/bip/bip/internal/suggest"
)

// A body is the rows of a table, read.
type body struct {
	*Table
	columns []column
	// matrix, if not nil, takes the numbers of all columns, row by row.
	matrix *[]float64
	// stride is the number of values that a row adds to a column's list.
	stride, rows int
	runs         [][2]int
	// first holds the cells of the first row, and last the line of the latest.
	first []cell
	last  int
	// summary is the label of the first row of a summary, if only such rows have followed.
	summary placedCell
	// doubt is set if the first row could be a header.
	doubt *Error
	// shortest is the fewest cells in a row so far, and longest the most that one may fill.
	shortest, longest int
	// most is the most rows that there may be.
	most int
	// marks holds the kinds in the columns of numbers.
	marks kind
}

type column struct {
	heading string
	// values is nil if the column has no number in its first row, and so is of no use.
	values *[]float64
	// seen holds the kinds of its cells, and firsts the first cell of each. Until all rows
	// are read, they leave out a whole number in the first row, which may be a heading.
	seen   kind
	firsts []placedCell
}

type placedCell struct {
	cell
	row, line int
}

// read reads the rows into columns of their own, or else into matrix.
func (t *Table) read(matrix *[]float64) (*body, *Error) {
	b := &body{Table: t, matrix: matrix, columns: make([]column, max(t.width, len(t.header.headings))), most: MaxRows}
	for i, heading := range t.header.headings {
		b.columns[i].heading = heading
	}
	b.shortest, b.longest = len(b.columns), cmp.Or(len(t.header.headings), len(b.columns))
	for i := range t.sheet {
		if err := b.add(&t.sheet[i]); err != nil {
			return nil, err
		}
	}
	if err := t.scan(t.delimiter, b.addText); err != nil {
		return nil, err
	}
	switch {
	case b.rows == 0:
		return nil, t.noRows()
	case b.summary.line > 0:
		return nil, errorAt(b.summary.line, "this row ends the table and is labelled %q, so it looks like a summary and not an observation", b.summary.text).
			fix("remove it, put # before it, or give it another label")
	}
	if b.firstRowMayBeHeader() {
		b.doubt = b.rowOrHeader()
	}
	for i := range b.columns {
		c := &b.columns[i]
		c.seen |= record{cells: b.first}.cell(i).kind & unmarked
		if c.seen&^number == 0 {
			b.marks |= c.seen
		}
	}
	return b, nil
}

func (b *body) addText(s *scanner) *Error {
	for s.next() {
		if err := b.add(&s.record); err != nil {
			return err
		}
		if b.last == s.ends && b.stride > 0 && b.summary.line == 0 {
			b.addAlike(s)
		}
	}
	return nil
}

var numberedLabel = pattern(`^#(\d|[[:xdigit:]]{6}$)`)

func (b *body) add(row *record) *Error {
	switch {
	case row.line < b.start:
		return nil
	case !row.isComment():
	case b.numeric[0] > 0 && numberedLabel().MatchString(row.cells[0].text):
		return errorAt(row.line, "%q could be a row's label or the start of a comment", suggest.Excerpt(row.cells[0].text)).
			fix("remove the # to keep the row, or put a space after it to leave the row out")
	default:
		return nil
	}
	if len(row.cells) < b.shortest || len(row.cells) > b.longest || b.rows == 0 || b.rows == b.most {
		if err := b.admit(*row); err != nil {
			return err
		}
	}
	if row.line != b.last+1 || b.rows == 0 {
		b.runs = append(b.runs, [2]int{b.rows, row.line})
	}
	b.noteSummary(row)
	for i := range min(len(row.cells), len(b.columns)) {
		c, cell := &b.columns[i], &row.cells[i]
		if c.seen&cell.kind == 0 && (b.rows > 0 || cell.kind != unmarked) {
			c.note(placedCell{*cell, b.rows, row.line})
		}
		if c.values != nil {
			*c.values = append(*c.values, cell.value)
		}
	}
	b.rows, b.last = b.rows+1, row.line
	return nil
}

func (c *column) note(first placedCell) {
	if c.seen&first.kind == 0 {
		first.text = strings.Clone(suggest.Excerpt(first.text))
		c.seen, c.firsts = c.seen|first.kind, append(c.firsts, first)
	}
}

// admit refuses a row past the limits, or one whose cells may have slipped into other columns.
func (b *body) admit(row record) *Error {
	width := b.longest
	switch {
	case b.rows == MaxRows:
		return errorAt(row.line, "the file has more than %d rows", MaxRows).fix("summarise the data, for example as counts")
	case b.rows == b.most:
		return errorAt(row.line, "the matrix has more than %d values", MaxValues).fix("save a sparse matrix as Matrix Market")
	case b.rows == 0 && opensList(row.cells[0].text):
		return errorAt(row.line, "the numbers are in brackets").fix("remove them, or save the array with numpy.savetxt")
	case strings.HasPrefix(row.cells[0].text, "```"):
		return errorAt(row.line, "this line is a Markdown fence").fix("remove it")
	case row.filled() > width:
		return errorAt(row.line, "this row has %d cells, but the table has %d columns", row.filled(), width).
			fix("put quotes around a cell that contains the separator, such as a number with a decimal comma")
	case len(row.cells) < width && b.header.line == 0 && b.rows == 0:
		return errorAt(row.line, "this line has %d cells, but the rows below have %d", len(row.cells), width).
			fix("name every column, put quotes around numbers with decimal commas, or put # before a title")
	case len(row.cells) <= b.numeric[len(b.numeric)-1]:
		return errorAt(row.line, "this row has only %d of the table's %d cells", len(row.cells), width).
			fix("fill in what is missing, or put # before a line that is not data")
	}
	for ; b.shortest > len(row.cells); b.shortest-- {
		b.columns[b.shortest-1].note(placedCell{cell{kind: empty}, b.rows, row.line})
	}
	if b.rows == 0 {
		return b.allocate(row)
	}
	return nil
}

func opensList(text string) bool {
	inner := strings.TrimLeft(text, "[({")
	return inner != text && IsNumber(inner)
}

// allocate makes room for the columns that start with a number.
func (b *body) allocate(first record) *Error {
	for _, c := range first.cells {
		c.text = strings.Clone(c.text)
		b.first = append(b.first, c)
	}
	var kept []*column
	for i := count(b.matrix != nil && b.header.hasIndex()); i < len(b.columns); i++ {
		if first.cell(i).is(number) {
			kept = append(kept, &b.columns[i])
		}
	}
	width := max(len(kept), 1)
	if b.stride = min(len(kept), 1); b.matrix != nil {
		b.stride, b.most = len(kept), min(MaxRows, MaxValues/width)
	}
	rows := min(len(b.sheet)+min(b.lines(), b.size/(2*width)+1), b.most)
	if err := needRoom(rows*width, b.path); err != nil {
		return err
	}
	// Huge pages would save little beside the parsing, and in a virtual machine they can cost more than it.
	room := make([]float64, rows*width)
	for i, c := range kept {
		if c.values = b.matrix; b.matrix == nil {
			c.values = new(room[i*rows : i*rows : (i+1)*rows])
		} else {
			*b.matrix = room[:0]
		}
	}
	return nil
}
