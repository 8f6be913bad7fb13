package datafile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bip/bip/internal/machine"
)

// openFile refuses a file of more than limit bytes. The size of a pipe is 0.
func openFile(path string, limit int64) (_ *os.File, size int64, _ *Error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, unreadable(path, err)
	}
	if info.Size() > limit {
		return nil, 0, tooLarge(path, limit)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, unreadable(path, err)
	}
	return f, info.Size(), nil
}

func tooLarge(path string, limit int64) *Error {
	return errorf("%s is larger than %d MB", path, limit>>20).fix("keep only what the study needs, with long columns in a data file")
}

func unreadable(path string, err error) *Error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return errorf("cannot read %s: %v", path, err).fix("check the path and the file's permissions")
}

// ReadBytes returns the contents of a file of at most limit bytes.
func ReadBytes(path string, limit int64) ([]byte, *Error) {
	f, size, fault := openFile(path, limit)
	if fault != nil {
		return nil, fault
	}
	defer f.Close()
	return readAll(f, path, size, limit)
}

// readAll returns the rest of a file, which is about size bytes.
func readAll(f *os.File, path string, size, limit int64) ([]byte, *Error) {
	if fault := needRoom(int(size/8), path); fault != nil {
		return nil, fault
	}
	contents := bytes.NewBuffer(machine.Make[byte](int(size) + bytes.MinRead)[:0])
	if _, err := contents.ReadFrom(io.LimitReader(f, limit+1)); err != nil {
		return nil, unreadable(path, err)
	}
	if int64(contents.Len()) > limit {
		return nil, tooLarge(path, limit)
	}
	return contents.Bytes(), nil
}

// Decode returns text without its byte-order mark. Marked UTF-16 becomes UTF-8, and unmarked
// text is not copied.
func Decode(raw string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), raw) // Neither fails: what is invalid is replaced.
	return text
}
