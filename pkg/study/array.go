package study

import (
	"crypto/sha256"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Shape returns the rows and columns of a matrix or an image. A list is one column.
func (d Datum) Shape() (rows, columns int) {
	if d.Sparse != nil {
		return d.Sparse.Rows, d.Columns
	}
	columns = max(d.Columns, 1)
	return len(d.Values) / columns, columns
}

// ShapeText returns the shape in words, such as "3 rows and 2 columns".
func (d Datum) ShapeText() string {
	rows, columns := d.Shape()
	if d.Columns == 0 {
		return fmt.Sprintf("%d values", rows)
	}
	return fmt.Sprintf("%d rows and %d columns", rows, columns)
}

// fill gives a sparse matrix its zeros, and makes a list of a file's single row or column.
func (d *Datum) fill() *Error {
	rows, columns := d.Shape()
	if d.Sparse != nil {
		if rows*columns > MaxValues {
			return d.Place.Errorf("%s has %s, which is more than %d values", d.Name, d.ShapeText(), MaxValues).Fix("declare a sparse matrix under models")
		}
		values := make([]float64, rows*columns)
		for i, cell := range d.Sparse.Cells {
			values[int(cell)] = d.Values[i]
		}
		d.Values, d.Sparse = values, nil
	}
	if d.Source.Digest != nil && (rows == 1 || columns == 1) {
		d.Columns = 0
	}
	return nil
}

// rows reads a list of rows of equal length.
func (v value) rows() (values []float64, columns int, _ *Error) {
	for i, row := range v.items() {
		if row.key = "row " + strconv.Itoa(i+1) + " of " + v.key; !row.isList() {
			return nil, 0, row.mismatch("a list", "[[1, 2], [3, 4]]")
		}
		numbers, err := row.numbers("value")
		if err != nil {
			return nil, 0, err
		}
		if i > 0 && len(numbers) != columns {
			return nil, 0, row.place.Errorf("%s has %d values but row 1 has %d", row.key, len(numbers), columns).Fix("give every row the same length")
		}
		if values, columns = append(values, numbers...), len(numbers); len(values) > MaxRows {
			return nil, 0, v.place.Errorf("%s has more than %d values", v.key, MaxRows).Fix("put it in a file")
		}
	}
	return values, columns, nil
}

// arrayReaders holds the readers of files that are one array, by extension.
var arrayReaders = map[string]func(raw []byte, path string) (Datum, *Error){".npy": readNumPy, ".mtx": readMatrixMarket}

func (f dataFile) isArray() bool { return arrayReaders[strings.ToLower(filepath.Ext(f.path))] != nil }

// readArray returns the numbers of a file, or of its chosen column. They may be sparse.
func (f dataFile) readArray() (Datum, *Error) {
	place := f.entry.place
	if !f.isArray() {
		t, err := readTable(f.path, place, map[string]bool{LooseName(f.name): true, LooseName(columnName(f.column)): true})
		if err != nil {
			return Datum{}, err
		}
		if f.column == "" && f.name == string(Matrix) {
			return t.matrix(f.name, place)
		}
		return f.takeOne(t)
	}
	if f.name == "" || f.column != "" {
		return Datum{}, place.Errorf("%s holds one array, with no named columns", f.path).Fix("give it a name, as in data: {y: %s}", filepath.Base(f.path))
	}
	raw, err := readFile(f.path, place, MaxDataBytes)
	if err != nil {
		return Datum{}, err
	}
	d, err := arrayReaders[strings.ToLower(filepath.Ext(f.path))](raw, f.path)
	digest := sha256.Sum256(raw)
	d.Name, d.Place, d.Source = f.name, place, Source{File: f.path, Digest: digest[:]}
	return d, err
}

// matrix returns all of a table's numbers, row by row. Under a header, columns of
// text are labels.
func (t *table) matrix(name string, place Place) (Datum, *Error) {
	var columns []column
	for i, c := range t.columns {
		if _, numeric := slices.BinarySearch(t.numeric, i); numeric || t.header.line == 0 && c.filled {
			if columns = append(columns, c); c.fault != nil {
				return Datum{}, c.fault
			}
		}
	}
	if t.header.line == 0 && t.tightCommas && len(columns) == 2 && slices.Min(columns[1].values) >= 0 {
		return Datum{}, t.at(t.source.Runs[0][1]).Errorf("the commas could part two columns or be decimal marks").
			Fix("put a space after each comma for two columns, or a line with the column's name above one")
	}
	values := make([]float64, t.rows*len(columns))
	for j, c := range columns {
		for i, x := range c.values {
			values[i*len(columns)+j] = x
		}
	}
	return Datum{Name: name, Place: place, Values: values, Columns: len(columns), Source: t.source}, nil
}

// checkFinite names the first value of an array that is not a finite number.
func (d Datum) checkFinite(path string) *Error {
	i := slices.IndexFunc(d.Values, func(x float64) bool { return math.IsNaN(x - x) })
	if i < 0 {
		return nil
	}
	cell := fmt.Sprintf("row %d", i+1)
	if d.Columns > 1 {
		cell = fmt.Sprintf("row %d, column %d", i/d.Columns+1, i%d.Columns+1)
	}
	return Place{File: path}.Errorf("%s is %v, not a finite number", cell, d.Values[i]).Fix("give its value, or remove the row")
}
