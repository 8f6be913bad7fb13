package study

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"codeberg.org/sbinet/npyio/npy"
)

// numPyTypes holds a reader for each of NumPy's real types, by its kind and size.
var numPyTypes = map[string]func(order binary.ByteOrder, cell []byte) float64{
	"f8": func(o binary.ByteOrder, b []byte) float64 { return math.Float64frombits(o.Uint64(b)) },
	"f4": func(o binary.ByteOrder, b []byte) float64 { return float64(math.Float32frombits(o.Uint32(b))) },
	"i8": func(o binary.ByteOrder, b []byte) float64 { return float64(int64(o.Uint64(b))) },
	"i4": func(o binary.ByteOrder, b []byte) float64 { return float64(int32(o.Uint32(b))) },
	"i2": func(o binary.ByteOrder, b []byte) float64 { return float64(int16(o.Uint16(b))) },
	"i1": func(_ binary.ByteOrder, b []byte) float64 { return float64(int8(b[0])) },
	"u8": func(o binary.ByteOrder, b []byte) float64 { return float64(o.Uint64(b)) },
	"u4": func(o binary.ByteOrder, b []byte) float64 { return float64(o.Uint32(b)) },
	"u2": func(o binary.ByteOrder, b []byte) float64 { return float64(o.Uint16(b)) },
	"u1": func(_ binary.ByteOrder, b []byte) float64 { return float64(b[0]) },
	"b1": func(_ binary.ByteOrder, b []byte) float64 { return float64(b[0]) },
}

// readNumPy reads a .npy file. The library reads only the header: its own reader
// converts no types, takes a short file for whole, and unpickles objects.
func readNumPy(raw []byte, path string) (Datum, *Error) {
	file, rest := Place{File: path}, bytes.NewReader(raw)
	header, err := numPyHeader(rest)
	if err != nil {
		return Datum{}, file.Errorf("this is not a .npy file that can be read: %v", err).Fix("write it with numpy.save")
	}
	kind, shape := header.Descr.Type, header.Descr.Shape
	if unquoted := len(kind) - 1; unquoted > 0 && kind[0] == '\'' {
		kind = kind[1:unquoted]
	}
	if len(kind) != 3 || numPyTypes[kind[1:]] == nil {
		return Datum{}, file.Errorf("the array's type is %q, not a real number", kind).Fix("save array.astype(float)")
	}
	if len(shape) > 2 {
		return Datum{}, file.Errorf("the array has %d dimensions", len(shape)).Fix("save a vector or a matrix")
	}
	d := Datum{Scalar: len(shape) == 0}
	shape = append(shape, 1, 1)
	rows, columns := shape[0], shape[1]
	size, _ := strconv.Atoi(kind[2:])
	switch count := float64(rows) * float64(columns); {
	case rows < 1 || columns < 1:
		return Datum{}, file.Errorf("the array is empty").Fix("save at least one number")
	case count > MaxValues:
		return Datum{}, file.Errorf("the array has more than %d values", MaxValues).Fix("save a sparse matrix as Matrix Market")
	case count*float64(size) != float64(rest.Len()):
		return Datum{}, file.Errorf("the header promises %.0f bytes of numbers, and %d follow", count*float64(size), rest.Len()).Fix("save or copy the file again")
	}
	var order binary.ByteOrder = binary.LittleEndian
	if kind[0] == '>' {
		order = binary.BigEndian
	}
	read, cells := numPyTypes[kind[1:]], raw[len(raw)-rest.Len():]
	if d.Values = make([]float64, rows*columns); len(header.Descr.Shape) == 2 {
		d.Columns = columns
	}
	for i := range d.Values {
		at := i
		if header.Descr.Fortran {
			at = i%rows*columns + i/rows
		}
		d.Values[at] = read(order, cells[i*size:])
	}
	return d, d.checkFinite(path)
}

func numPyHeader(r *bytes.Reader) (_ npy.Header, err error) {
	defer func() {
		if recover() != nil { // The library slices a damaged header without checks.
			err = errors.New("its header is damaged")
		}
	}()
	reader, err := npy.NewReader(r)
	if err != nil {
		return npy.Header{}, err
	}
	return reader.Header, nil
}
