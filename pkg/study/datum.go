package study

import (
	"fmt"
)

// A Datum is a named number, column or matrix of finite numbers.
type Datum struct {
	Name   string    `cbor:"1,keyasint"`
	Place  Place     `cbor:"2,keyasint,omitzero"`
	Values []float64 `cbor:"3,keyasint,omitempty"`
	// Scalar tells the number 3 from the column [3].
	Scalar bool `cbor:"4,keyasint,omitempty"`
	// Heading reports that Name comes from a file's header, so that formulas
	// may write it in another letter case.
	Heading bool `cbor:"5,keyasint,omitempty"`
	// Fault says why a column of a table holds no numbers: it has text, say, or
	// an empty cell. That is an error only once a formula uses the column.
	Fault  *Error `cbor:"6,keyasint,omitempty"`
	Source Source `cbor:"7,keyasint,omitzero"`
	// Columns is the width of a matrix or an image, whose values run row by row.
	Columns int `cbor:"8,keyasint,omitempty"`
	// Sparse is set where Values leaves out zeros. Only an option called matrix can be sparse.
	Sparse *Sparse `cbor:"9,keyasint,omitempty"`

	// doubt is set, until the study has been read, if the first row may be a header.
	doubt *Error
}

// Sparse tells where the values of a sparse matrix stand.
type Sparse struct {
	Rows int `cbor:"1,keyasint"`
	// Cells holds row*columns + column for each value, in rising order. They are
	// whole numbers, kept as floats so that they are stored like any long list.
	Cells []float64 `cbor:"2,keyasint,omitempty"`
}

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
