package datafile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula/syntax"
)

// A Table is a text file or a worksheet whose layout is known. Its rows are read when
// numbers are first asked for.
type Table struct {
	TableOptions
	layout
	// The rows are in the text or, for a worksheet, in sheet.
	textFile
	sheet []record
	// body holds the columns, once they have been read.
	body *body
}

// TableOptions settle what a file leaves open.
type TableOptions struct {
	// Sheet may choose a workbook's sheet.
	Sheet string
	// Header, if not nil, says whether a first row of numbers is a header.
	Header *bool
}

// OpenTable finds the table in a file. Wanted holds the names, as [LooseName] gives them, that
// tell the header from the lines around it.
func OpenTable(path string, options TableOptions, wanted map[string]bool) (t *Table, err *Error) {
	t = &Table{TableOptions: options, textFile: textFile{path: path}}
	switch {
	case IsWorkbook(path):
		err = t.openWorkbook(t.Sheet, wanted)
	case t.Sheet != "":
		err = errorf("%s has no sheets", path).fix("remove sheet, which is for .xlsx files")
	default:
		t.textFile, err = openText(path)
		t.layout = textLayout(t.head, wanted)
	}
	switch {
	case err != nil:
		return nil, err
	case t.numeric == nil:
		return nil, t.noRows()
	case max(t.width, len(t.header.headings)) > MaxColumns:
		return nil, errorf("%s has more than %d columns", path, MaxColumns).fix("keep one observation on each line, or save a matrix as .npy")
	case t.Header != nil && *t.Header && !t.header.isPlain():
		t.takeHeader()
	}
	return t, nil
}

// takeHeader makes a header of the first row.
func (t *Table) takeHeader() {
	rows := t.sheet
	if rows == nil {
		rows = sample(t.head, t.delimiter)
	}
	for _, row := range rows {
		if row.line >= t.start && !row.isComment() {
			headings := record{cells: padded(row.cells, max(len(row.cells), t.width))}.texts()
			t.header, t.start = header{line: row.line, headings: headings}, row.line+1
			return
		}
	}
}

func (t *Table) noRows() *Error {
	return errorf("%s has no rows of numbers", t.path).
		fix("give it a line of column names, then rows of numbers separated by commas, semicolons or tabs")
}

// A Column is a part of a table that has a name.
type Column struct {
	Name string
	Array
	// Fault says why it holds no numbers.
	Fault *Error
}

// Columns returns every column whose heading can be made a name.
func (t *Table) Columns() ([]Column, *Error) {
	if len(t.header.headings) > MaxNamed {
		return nil, errorf("%s has more than %d columns", t.path, MaxNamed).fix("keep one observation on each line, and only the columns that are needed")
	}
	if err := t.readColumns(true); err != nil {
		return nil, err
	}
	var columns []Column
	for i, heading := range t.header.headings {
		c := Column{Name: ColumnName(heading)}
		if twin := slices.IndexFunc(columns, func(other Column) bool { return other.Name == c.Name }); twin >= 0 {
			columns[twin] = Column{Name: c.Name, Fault: t.twins(c.Name)}
		} else if c.Name != "" {
			c.Array, c.Fault = t.column(i)
			c.Fault = cmp.Or(c.Fault, c.Doubt)
			columns = append(columns, c)
		}
	}
	return columns, nil
}

func (t *Table) twins(name string) *Error {
	return errorAt(t.header.line, "two columns are called %s", suggest.Excerpt(name)).fix("rename one, or choose one by its number with {file: ..., column: 2}")
}

func (t *Table) readColumns(needHeader bool) (err *Error) {
	if t.body == nil {
		t.body, err = t.read(nil)
	}
	if err == nil && needHeader && t.header.line == 0 {
		err = errorAt(t.body.runs[0][1], "no line above the numbers names each of their %d columns", t.width).
			fix("add a line of column names with the same separator as the rows, or choose a column by its number with {file: ..., column: 1}")
	}
	return err
}

func (t *Table) column(i int) (Array, *Error) {
	c := &t.body.columns[i]
	if err := t.body.fault(c); err != nil {
		return Array{}, err
	}
	if err := t.body.checkTotal(c); err != nil {
		return Array{}, err
	}
	return Array{Values: *c.values, Digest: t.digest, Runs: t.body.runs, Doubt: t.body.doubt}, nil
}

// Column returns the column with a heading, or else with that number, counted from 1.
func (t *Table) Column(heading string) (Array, *Error) {
	matches := t.matches(heading)
	n, notNumber := strconv.Atoi(heading)
	if err := t.readColumns(notNumber != nil); err != nil {
		return Array{}, err
	}
	switch {
	case len(matches) == 1:
		return t.column(matches[0])
	case len(matches) > 1:
		return Array{}, t.twins(heading)
	case notNumber != nil:
		return Array{}, errorf("%s has no column %q", t.path, suggest.Excerpt(heading)).fix("%s", suggest.Remedy(heading, "columns", t.header.headings))
	case n < 1 || n > len(t.body.columns):
		return Array{}, NoSuchColumn(t.path, heading, len(t.body.columns))
	case n == 1 && t.body.commasMayBeMarks():
		return Array{}, t.body.markOrSeparator()
	}
	return t.column(n - 1)
}

// NoSuchColumn refuses a column that is not one of a file's numbered columns.
func NoSuchColumn(path, column string, columns int) *Error {
	return errorf("%s has no column %s", path, suggest.Excerpt(column)).fix("give a number from 1 to %d", columns)
}

// matches returns the columns with exactly a heading, or else with its name in any letter case.
func (t *Table) matches(heading string) []int {
	var exact, loose []int
	key := LooseName(syntax.JoinWords(heading))
	for i, other := range t.header.headings {
		if other == heading {
			exact = append(exact, i)
		}
		if key != "" && (key == LooseName(ColumnName(other)) || key == LooseName(syntax.JoinWords(other))) {
			loose = append(loose, i)
		}
	}
	if exact != nil {
		return exact
	}
	return loose
}

// Find returns what "name: file" means: the column of that name, or else the only one with
// numbers, or else the matrix, if its columns have no names of their own.
func (t *Table) Find(name string) (Array, *Error) {
	numeric := t.numeric
	if len(numeric) > 1 && numeric[0] == 0 && t.header.hasIndex() {
		numeric = numeric[1:]
	}
	isNamed := func(column int) bool { return t.header.isPlain() && !IsNumber(t.header.headings[column]) }
	switch matches := t.matches(name); {
	case len(matches) > 0:
		return t.Column(name)
	case len(numeric) > 1 && !slices.ContainsFunc(numeric, isNamed), len(t.header.headings) > 1+count(t.header.hasIndex()) && t.header.isNumbering():
		return t.Matrix()
	case len(numeric) > 1:
		return Array{}, errorf("%s has several columns (%s)", t.path, suggest.Excerpt(strings.Join(t.header.headings, ", "))).
			fix("choose one with {file: ..., column: NAME}, or remove the header from a matrix")
	}
	if err := t.readColumns(false); err != nil {
		return Array{}, err
	}
	for i := count(t.header.hasIndex()); i < len(t.body.columns); i++ {
		if c := &t.body.columns[i]; i != numeric[0] && c.mayBeSpoiltNumbers() {
			err := t.body.fault(c)
			return Array{}, err.fix("%s; or choose another column with {file: ..., column: %d}", err.Remedy, numeric[0]+1)
		}
	}
	return t.column(numeric[0])
}

// Matrix returns all the numbers. Under a header, an index and columns of text are labels.
func (t *Table) Matrix() (Array, *Error) {
	var values []float64
	b, err := t.read(&values)
	if err != nil {
		return Array{}, err
	}
	a := Array{Values: values, Digest: t.digest, Runs: b.runs, Doubt: b.doubt}
	isUsed := func(c column) bool { return c.seen != empty || c.heading != "" && t.header.isPlain() }
	end := len(b.columns)
	for !isUsed(b.columns[end-1]) {
		end--
	}
	for i := max(slices.IndexFunc(b.columns, isUsed), count(t.header.hasIndex())); i < end; i++ {
		c := &b.columns[i]
		if t.header.isPlain() && c.seen&number == 0 && c.seen&words != 0 {
			continue
		}
		if err := b.fault(c); err != nil {
			return Array{}, err
		}
		a.Columns++
	}
	switch {
	case a.Columns == 0:
		return Array{}, t.noRows()
	case b.commasMayBeMarks():
		return Array{}, b.markOrSeparator()
	}
	return a, nil
}
