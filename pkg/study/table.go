package study

import (
	"crypto/sha256"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/internal/suggest"
)

// A table is a data file, read.
type table struct {
	layout
	source  Source
	columns []column
	rows    int
	// tightCommas reports that commas part the cells, in a file with no space and no point.
	tightCommas bool
}

type column struct {
	heading string
	values  []float64
	// filled reports that some cell is not empty.
	filled bool
	// fault is the first reason why the column cannot be used.
	fault *Error
	marks marks
	// unsure holds the cells such as 1,234, whose value waits on the rest.
	unsure []unsureCell
}

type unsureCell struct {
	row, line int32
	mark      byte
}

// readTable reads the data file at path, which the entry at place names.
func readTable(path string, place Place, wanted map[string]bool) (*table, *Error) {
	raw, err := readFile(path, place, MaxDataBytes)
	if err != nil {
		return nil, err
	}
	text, err := decodeText(raw, path)
	if err != nil {
		return nil, err
	}
	empty := place.Errorf("%s has no rows of numbers", path).
		Fix("give it a line of column names, then rows of numbers separated by commas, semicolons or tabs")
	l, ok := findLayout(text, wanted)
	if !ok {
		return nil, empty
	}
	digest := sha256.Sum256(raw)
	t := &table{layout: l, source: Source{File: path, Digest: digest[:]}, tightCommas: l.delimiter == ',' && !strings.ContainsAny(text, " .")}
	if t.columns = make([]column, max(l.width, len(l.header.cells))); len(t.columns) > MaxColumns {
		return nil, place.Errorf("%s has more than %d columns", path, MaxColumns).Fix("keep one observation on each line, or save a matrix as .npy")
	}
	for i := range t.columns {
		t.columns[i].heading = l.header.cell(i)
	}
	if err := t.readRows(text); err != nil {
		return nil, err
	}
	if t.rows == 0 {
		return nil, empty
	}
	t.settleMarks()
	return t, nil
}

func (t *table) at(line int) Place { return Place{File: t.source.File, Line: line} }

var (
	summaryLabel  = pattern(`(?i)^((grand )?totals?|sum|mean|average):?$`)
	numberedLabel = pattern(`^#\d`)
)

func (t *table) readRows(text string) *Error {
	var last record
	for row := range records(text, t.delimiter) {
		switch {
		case row.runaway:
			return t.at(row.line).Errorf("a quote opens on this line and is not closed").Fix("close or remove it")
		case row.line <= t.header.line:
			continue
		case row.isComment() && t.numeric[0] > 0 && numberedLabel().MatchString(row.cells[0]):
			return t.at(row.line).Errorf("%q could be a row's label or the start of a comment", suggest.Excerpt(row.cells[0])).
				Fix("remove the # to keep the row, or put a space after it to leave the row out")
		case row.isComment():
			continue
		}
		if err := t.checkShape(row); err != nil {
			return err
		}
		if t.rows == 0 || row.line != last.line+1 {
			t.source.Runs = append(t.source.Runs, [2]int{t.rows, row.line})
		}
		for i := range t.columns {
			t.readCell(&t.columns[i], row.cell(i), row.line)
		}
		t.rows++
		last.line, last.cells = row.line, append(last.cells[:0], row.cells...)
	}
	if i := slices.IndexFunc(last.cells, summaryLabel().MatchString); i >= 0 {
		return t.at(last.line).Errorf("the last row is labelled %q, so it looks like a summary and not an observation", last.cells[i]).
			Fix("remove it, put # before it, or give it another label")
	}
	return nil
}

// checkShape refuses a row whose cells may have slipped into other columns.
func (t *table) checkShape(row record) *Error {
	filled := len(row.cells)
	for filled > 0 && row.cells[filled-1] == "" {
		filled--
	}
	width := len(t.columns)
	if t.header.line > 0 {
		width = len(t.header.cells)
	}
	switch {
	case t.rows == MaxRows:
		return t.at(row.line).Errorf("the file has more than %d rows", MaxRows).Fix("summarise the data, for example as counts")
	case filled > width:
		return t.at(row.line).Errorf("this row has %d cells, but the table has %d columns", filled, width).
			Fix("put quotes around a cell that contains the separator, such as a number with a decimal comma")
	case len(row.cells) < width && t.header.line == 0 && t.rows == 0:
		return t.at(row.line).Errorf("this line has %d cells, but the rows below have %d", len(row.cells), width).
			Fix("name every column, put quotes around numbers with decimal commas, or put # before a title")
	case len(row.cells) <= t.numeric[len(t.numeric)-1]:
		return t.at(row.line).Errorf("this row has only %d of the table's %d cells", len(row.cells), width).
			Fix("fill in what is missing, or put # before a line that is not data")
	}
	return nil
}

func (t *table) readCell(c *column, cell string, line int) {
	if c.filled = c.filled || cell != ""; c.fault != nil {
		return
	}
	n, ok := readNumeral(cell)
	switch {
	case ok:
		if n.unsure {
			c.unsure = append(c.unsure, unsureCell{int32(t.rows), int32(line), n.mark})
		}
		c.marks.add(n)
		c.values = append(c.values, n.value)
	case cell == "":
		c.fault = t.at(line).Errorf("row %d of %s is empty", t.rows+1, c.title()).Fix("fill it in, or remove the row")
	case isMissing(cell):
		c.fault = t.at(line).Errorf("row %d of %s is %s, not a finite number", t.rows+1, c.title(), cell).Fix("give its value, or remove the line")
	default:
		c.fault = t.at(line).Errorf("row %d of %s is %q, not a number", t.rows+1, c.title(), suggest.Excerpt(cell)).
			Fix("write a plain number without a unit, or put # before a line that is not data")
	}
}

func (c *column) title() string {
	if c.heading == "" {
		return "the column"
	}
	return "column " + suggest.Excerpt(c.heading)
}

// settleMarks accepts the mark in 1,234 or 1.234 as a decimal mark only if the
// other cells of its column, or else of the file, bear that out. With nothing
// to go by, a point is a decimal point unless the file has semicolons.
func (t *table) settleMarks() {
	var file marks
	for _, c := range t.columns {
		if c.fault == nil {
			file = marks{file.point || c.marks.point, file.comma || c.marks.comma}
		}
	}
	for i := range t.columns {
		c := &t.columns[i]
		for _, cell := range c.unsure {
			if c.fault != nil {
				break
			}
			value := c.values[cell.row]
			switch own := c.marks.decimal(); {
			case own == cell.mark, own == 0 && file.decimal() == cell.mark:
			case file == marks{} && cell.mark == '.' && t.delimiter != ';':
			default:
				decimal, thousands := formatNumber(value), formatNumber(math.Round(value*1000))
				c.fault = t.at(int(cell.line)).Errorf("row %d of %s could mean %s or %s", cell.row+1, c.title(), decimal, thousands).
					Fix("write numbers without thousands separators and with one kind of decimal mark, and add a 0 to this one if it is %s", decimal)
			}
		}
	}
}

// datum returns column i under a name.
func (t *table) datum(i int, name string, place Place) Datum {
	if fault := t.columns[i].fault; fault != nil {
		return Datum{Name: name, Place: place, Fault: fault}
	}
	return Datum{Name: name, Place: place, Values: t.columns[i].values, Source: t.source}
}

func (t *table) needHeader() *Error {
	if t.header.line > 0 {
		return nil
	}
	return t.at(t.source.Runs[0][1]).Errorf("no line above the numbers names each of their %d columns", t.width).
		Fix("add a line of column names with the same separator as the rows, and put # before any title that holds numbers")
}

// all returns every column that has a name.
func (t *table) all(place Place) ([]Datum, *Error) {
	if err := t.needHeader(); err != nil {
		return nil, err
	}
	if len(t.columns) > MaxEntries {
		return nil, place.Errorf("%s has more than %d columns", t.source.File, MaxEntries).Fix("keep one observation on each line, and only the columns that are needed")
	}
	var data []Datum
	for i, c := range t.columns {
		name := columnName(c.heading)
		if name == "" {
			continue
		}
		d := t.datum(i, name, place)
		if twin := find(data, name); twin >= 0 {
			d = Datum{Name: name, Place: place, Fault: t.at(t.header.line).Errorf("two columns are called %s", name).Fix("rename one")}
		}
		d.Heading = true
		data = put(data, d)
	}
	return data, nil
}

// pick returns the index of the column with a heading, which is matched
// exactly or else as a name in any letter case.
func (t *table) pick(heading string, place Place) (int, *Error) {
	if err := t.needHeader(); err != nil {
		return 0, err
	}
	var exact, loose []int
	for i, c := range t.columns {
		if c.heading == heading {
			exact = append(exact, i)
		}
		key := LooseName(joinWords(heading))
		if key != "" && (key == LooseName(columnName(c.heading)) || key == LooseName(joinWords(c.heading))) {
			loose = append(loose, i)
		}
	}
	if exact == nil {
		exact = loose
	}
	switch len(exact) {
	case 0:
		return 0, place.Errorf("%s has no column %q", t.source.File, suggest.Excerpt(heading)).Fix("%s", suggest.Remedy(heading, "columns", t.header.cells))
	case 1:
		return exact[0], nil
	}
	return 0, t.at(t.header.line).Errorf("two columns are called %s", heading).Fix("rename one")
}

// only returns the index of the column that "name: file" means: the one of
// that name, or else the only one with numbers.
func (t *table) only(name string, place Place) (int, *Error) {
	if i, err := t.pick(name, place); err == nil {
		return i, nil
	}
	if len(t.numeric) == 1 {
		return t.numeric[0], nil
	}
	return 0, place.Errorf("%s has several columns (%s)", t.source.File, suggest.Excerpt(strings.Join(t.header.cells, ", "))).
		Fix("choose one with {file: ..., column: NAME}, or remove the header from a matrix")
}
