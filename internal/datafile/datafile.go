// Package datafile reads numbers from files as people save them: tables in text and
// in Excel workbooks, NumPy arrays and Matrix Market matrices.
//
// It guesses a file's layout but never a value: a cell that is missing or that could
// be read in two ways is an error, and no row of data is left out.
package datafile

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/bip/bip/internal/machine"
)

// A file past one of these limits is refused.
const (
	MaxBytes   = 1 << 30
	MaxRows    = 2_000_000
	MaxColumns = 100_000
	// MaxNamed limits the columns of a table that is taken whole, by their names.
	MaxNamed = 1000
	// MaxValues limits a matrix, not counting the zeros of a sparse one.
	MaxValues = 80_000_000
)

// An Array is finite numbers from a file.
type Array struct {
	// Values run row by row.
	Values []float64
	// Columns is the width of a matrix, and 0 for a list.
	Columns int
	Scalar  bool
	// SparseRows is the height of a matrix whose zeros are left out, and Cells holds
	// row*Columns + column for each of its values, in rising order.
	SparseRows int
	Cells      []float64
	// Digest is the SHA-256 of the file. Header is set instead if the file is that and then
	// the bytes of Values.
	Digest, Header []byte
	// Runs holds {row, line} for each row of a table that starts a run of adjacent lines.
	Runs [][2]int
	// Doubt is set if the first row of a table may be a header. It is then an error, unless
	// the caller knows that the rows are as many as they should be.
	Doubt *Error
}

// An Error says why a file cannot be read, and what to do about it.
type Error struct {
	// Line is 0 for a fault of the whole file, whose Cause then names the file.
	Line          int
	Cause, Remedy string
}

func (e *Error) Error() string { return e.Cause + "; " + e.Remedy }

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Cause: strings.ToValidUTF8(fmt.Sprintf(format, args...), "\ufffd")}
}

func errorf(format string, args ...any) *Error { return errorAt(0, format, args...) }

func (e *Error) fix(format string, args ...any) *Error {
	e.Remedy = strings.ToValidUTF8(fmt.Sprintf(format, args...), "\ufffd")
	return e
}

// needRoom refuses a file whose numbers do not fit in memory.
func needRoom(values int, path string) *Error {
	err := machine.Need(8*values, path)
	if err == nil {
		return nil
	}
	cause, remedy, _ := strings.Cut(err.Error(), "; ")
	return &Error{Cause: cause, Remedy: remedy}
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

var arrayReaders = map[string]func(path string) (Array, *Error){".npy": readNumPy, ".mtx": readMatrixMarket}

// IsArray reports whether a file is for [ReadArray] rather than for [OpenTable].
func IsArray(path string) bool { return arrayReaders[extension(path)] != nil }

// ReadArray reads a .npy or a .mtx file.
func ReadArray(path string) (Array, *Error) { return arrayReaders[extension(path)](path) }

// pattern compiles a regular expression on first use, since most runs need few of them.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
