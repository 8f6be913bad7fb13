package study

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bip/bip/internal/datafile"
)

// A dataFile is an entry that names a file.
type dataFile struct {
	entry value
	path  string
	// name is empty for a table, all of whose columns become names.
	name, column string
	datafile.TableOptions
}

// LooseName is the same for all the ways in which a formula may spell a
// [Datum] whose name is a heading.
func LooseName(name string) string { return datafile.LooseName(name) }

// path returns the file that a scalar names. A study written on Windows finds
// its files elsewhere too.
func (v value) path() string {
	path := filepath.FromSlash(strings.ReplaceAll(v.node.Value, `\`, "/"))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(v.dir, path)
}

// file reads {file: f.xlsx, sheet: name, column: name, header: false}.
func (v value) file() (*dataFile, *Error) {
	example := v.key + ": {file: table.csv, column: height}"
	fields, err := v.fields(example)
	if err != nil {
		return nil, err
	}
	f := &dataFile{entry: v, name: v.key}
	for _, field := range fields {
		switch field.key {
		case "file":
			_, err = field.text("a file's name", example)
			f.path = field.path()
		case "column":
			f.column, err = field.text("a column's name or number", example)
		case "sheet":
			f.Sheet, err = field.text("a sheet's name or number", "sheet: Results")
		case "header":
			f.Header = new(bool)
			*f.Header, err = field.boolean()
		default:
			err = field.unknownKey("file", "column", "sheet", "header")
		}
		if err != nil {
			return nil, err
		}
	}
	if f.path == "" {
		return nil, v.place.Errorf("%s names no file", v.key).Fix("write it like %s", example)
	}
	return f, nil
}

// A tableKey tells apart the ways in which files are opened.
type tableKey struct {
	path, sheet         string
	declared, hasHeader bool
}

// read returns the data of one entry. tables holds those that are open.
func (b *builder) read(f dataFile, tables map[tableKey]*datafile.Table) ([]Datum, *Error) {
	if datafile.IsArray(f.path) {
		d, err := f.readArray()
		return []Datum{d}, err
	}
	key := tableKey{f.path, f.Sheet, f.Header != nil, f.Header != nil && *f.Header}
	if tables[key] == nil {
		t, err := datafile.OpenTable(f.path, f.TableOptions, b.wanted(f.path))
		if err != nil {
			return nil, f.blame(err)
		}
		tables[key] = t
	}
	if f.name != "" {
		d, err := f.take(tables[key])
		return []Datum{d}, err
	}
	columns, err := tables[key].Columns()
	data := make([]Datum, len(columns))
	for i, c := range columns {
		f.name = c.Name
		d, fault := f.datum(c.Array, c.Fault)
		d.Fault, d.Heading = fault, true
		data[i] = d
	}
	return data, f.blame(err)
}

// wanted returns the names that the study may look for in a file's header.
func (b *builder) wanted(path string) map[string]bool {
	wanted := map[string]bool{}
	for _, f := range b.files {
		switch {
		case f.path != path:
		case f.name == "":
			for _, word := range b.words() {
				wanted[LooseName(word)] = true
			}
		default:
			wanted[f.wanted()] = true
		}
	}
	return wanted
}

func (f dataFile) wanted() string {
	if f.column == "" {
		return LooseName(f.name)
	}
	return LooseName(datafile.ColumnName(f.column))
}

// readSetting returns the numbers of an option's file. They may be sparse.
func (f dataFile) readSetting() (Datum, *Error) {
	if datafile.IsArray(f.path) {
		return f.readArray()
	}
	isMatrix := f.column == "" && f.name == string(Matrix)
	t, err := datafile.OpenTable(f.path, f.TableOptions, map[string]bool{f.wanted(): !isMatrix})
	switch {
	case err != nil:
		return Datum{}, f.blame(err)
	case isMatrix:
		return f.datum(t.Matrix())
	}
	return f.take(t)
}

func (f dataFile) take(t *datafile.Table) (Datum, *Error) {
	if f.column != "" {
		return f.datum(t.Column(f.column))
	}
	return f.datum(t.Find(f.name))
}

// readArray returns the numbers of a file that is one array, or one of its columns.
func (f dataFile) readArray() (Datum, *Error) {
	n, notNumber := strconv.Atoi(f.column)
	if f.name == "" || f.Sheet != "" || f.Header != nil && *f.Header || f.column != "" && notNumber != nil {
		return Datum{}, f.entry.place.Errorf("%s holds one array, with no named columns or sheets", f.path).
			Fix("give it a name, as in data: {y: %s}", filepath.Base(f.path))
	}
	d, err := f.datum(datafile.ReadArray(f.path))
	if err != nil || f.column == "" {
		return d, err
	}
	rows, columns := d.Shape()
	if n < 1 || n > columns {
		return d, f.blame(datafile.NoSuchColumn(f.path, f.column, columns))
	}
	if err := d.fill(); err != nil {
		return d, err
	}
	column := make([]float64, rows)
	for i := range column {
		column[i] = d.Values[i*columns+n-1]
	}
	d.Source.Digest, d.Source.Header = d.FileDigest(), nil
	d.Values, d.Columns = column, 0
	return d, nil
}

func (f dataFile) datum(a datafile.Array, err *datafile.Error) (Datum, *Error) {
	d := Datum{Name: f.name, Place: f.entry.place}
	if err != nil {
		return d, f.blame(err)
	}
	d.Values, d.Columns, d.Scalar, d.Source = a.Values, a.Columns, a.Scalar, Source{File: f.path, Digest: a.Digest, Runs: a.Runs, Header: a.Header}
	if d.doubt = f.blame(a.Doubt); a.SparseRows > 0 {
		d.Sparse = &Sparse{Rows: a.SparseRows, Cells: a.Cells}
	}
	return d, nil
}

// blame places a fault at its line of the file or, if it has none, at the entry.
func (f dataFile) blame(err *datafile.Error) *Error {
	switch {
	case err == nil:
		return nil
	case err.Line == 0:
		return &Error{Place: f.entry.place, Cause: err.Cause, Remedy: err.Remedy}
	}
	return &Error{Place: Place{f.path, err.Line}, Cause: err.Cause, Remedy: err.Remedy}
}
