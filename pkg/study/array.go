package study

import (
	"fmt"
	"strconv"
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
	if d.Source.File != "" && (rows == 1 || columns == 1) {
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
