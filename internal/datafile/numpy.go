package datafile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/numeric"
)

// numPyTypes holds a reader for each of NumPy's real types, little-endian, by its kind and size.
var numPyTypes = map[string]func(cell []byte) float64{
	"f8": func(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) },
	"f4": func(b []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(b))) },
	"i8": func(b []byte) float64 { return float64(int64(binary.LittleEndian.Uint64(b))) },
	"i4": func(b []byte) float64 { return float64(int32(binary.LittleEndian.Uint32(b))) },
	"i2": func(b []byte) float64 { return float64(int16(binary.LittleEndian.Uint16(b))) },
	"i1": func(b []byte) float64 { return float64(int8(b[0])) },
	"u8": func(b []byte) float64 { return float64(binary.LittleEndian.Uint64(b)) },
	"u4": func(b []byte) float64 { return float64(binary.LittleEndian.Uint32(b)) },
	"u2": func(b []byte) float64 { return float64(binary.LittleEndian.Uint16(b)) },
	"u1": func(b []byte) float64 { return float64(b[0]) },
	"b1": func(b []byte) float64 { return float64(b[0]) },
}

const chunkBytes = 64 << 10

// A numPyHeader describes the array that follows it.
type numPyHeader struct {
	// kind is a byte order and a type, such as <f8.
	kind    string
	fortran bool
	shape   []int
}

var (
	numPyKind  = pattern(`'descr': *'?([^',]*)`)
	numPyOrder = pattern(`'fortran_order': *(True|False)`)
	numPyShape = pattern(`'shape': *\(([\d, L]*)\)`)
)

func readNumPyHeader(r io.Reader) (h numPyHeader, ok bool) {
	var start [12]byte // the magic string, the version, and the header's length in 2 or 4 bytes
	if _, err := io.ReadFull(r, start[:8]); err != nil || string(start[:6]) != "\x93NUMPY" {
		return h, false
	}
	if _, err := io.ReadFull(r, start[8:10+2*count(start[6] > 1)]); err != nil {
		return h, false
	}
	length := binary.LittleEndian.Uint32(start[8:])
	text := make([]byte, min(length, chunkBytes))
	_, err := io.ReadFull(r, text)
	kind, order, shape := numPyKind().FindSubmatch(text), numPyOrder().FindSubmatch(text), numPyShape().FindSubmatch(text)
	if err != nil || length > chunkBytes || kind == nil || order == nil || shape == nil {
		return h, false
	}
	h.kind, h.fortran = string(kind[1]), string(order[1]) == "True"
	for side := range strings.FieldsFuncSeq(string(shape[1]), func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(side) // too large a side is the largest int
		h.shape = append(h.shape, n)
	}
	return h, true
}

// readNumPy converts a .npy file as it reads it, so that only the result is held in memory.
func readNumPy(path string) (Array, *Error) {
	f, size, err := openFile(path, MaxBytes)
	if err != nil {
		return Array{}, err
	}
	defer f.Close()
	var header bytes.Buffer
	h, ok := readNumPyHeader(io.TeeReader(f, &header))
	sides := slices.Concat(h.shape, []int{1, 1})
	rows, columns := sides[0], sides[1]
	switch {
	case !ok:
		return Array{}, errorf("%s is damaged, or is not a .npy file", path).fix("write it with numpy.save")
	case len(h.kind) != 3 || numPyTypes[h.kind[1:]] == nil:
		return Array{}, errorf("the type of %s is %.20q, not a real number", path, h.kind).fix("save array.astype(float)")
	case len(h.shape) > 2:
		return Array{}, errorf("%s has %d dimensions", path, len(h.shape)).fix("save a vector or a matrix")
	case rows == 0 || columns == 0:
		return Array{}, errorf("%s is empty", path).fix("save at least one number")
	case rows > MaxValues/columns:
		return Array{}, errorf("%s has more than %d values", path, MaxValues).fix("save a sparse matrix as Matrix Market")
	}
	if promised := rows * columns * int(h.kind[2]-'0'); int64(header.Len()+promised) != size {
		return Array{}, errorf("the header of %s promises %d bytes of numbers, and %d follow", path, promised, size-int64(header.Len())).fix("save or copy the file again")
	}
	if err := needRoom(rows*columns, path); err != nil {
		return Array{}, err
	}
	a := Array{Values: machine.Make[float64](rows * columns), Columns: columns * count(len(h.shape) == 2), Scalar: len(h.shape) == 0}
	var failure error
	if h.kind == "<f8" && !h.fortran { // as nearly all files are
		a.Header = header.Bytes()
		_, failure = io.ReadFull(f, numeric.Bytes(a.Values))
	} else {
		digest := sha256.New()
		digest.Write(header.Bytes())
		failure = h.convert(io.TeeReader(f, digest), a.Values, columns)
		a.Digest = digest.Sum(nil)
	}
	if failure != nil {
		return Array{}, unreadable(path, failure)
	}
	return a, a.checkFinite(path)
}

func (h numPyHeader) convert(r io.Reader, values []float64, columns int) error {
	read, size := numPyTypes[h.kind[1:]], int(h.kind[2]-'0')
	buffer, at, step := make([]byte, chunkBytes), 0, 1
	if h.fortran {
		step = columns
	}
	for left := size * len(values); left > 0; left -= len(buffer) {
		buffer = buffer[:min(left, len(buffer))]
		if _, err := io.ReadFull(r, buffer); err != nil {
			return err
		}
		for i := 0; i < len(buffer); i += size {
			if h.kind[0] == '>' {
				slices.Reverse(buffer[i : i+size])
			}
			if values[at], at = read(buffer[i:]), at+step; at >= len(values) {
				at -= len(values) - 1 // the top of the next column
			}
		}
	}
	return nil
}

// checkFinite names the first value that is not a finite number.
func (a Array) checkFinite(path string) *Error {
	if numeric.Finite(floats.Sum(a.Values)) { // which is quicker than a look at each
		return nil
	}
	for i, x := range a.Values {
		if numeric.Finite(x) {
			continue
		}
		if a.Cells != nil {
			i = int(a.Cells[i])
		}
		where := "row " + strconv.Itoa(i/max(a.Columns, 1)+1)
		if a.Columns > 1 {
			where += ", column " + strconv.Itoa(i%a.Columns+1)
		}
		return errorf("in %s, %s is %v, not a finite number", path, where, x).fix("give its value, or remove the row")
	}
	return nil
}
