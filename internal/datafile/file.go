package datafile

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A file is open for reading. It hashes its bytes as they pass, and fails past a limit.
type file struct {
	os   *os.File
	path string
	// size is 0 for a pipe.
	size, limit, read int64
	hash              hash.Hash
}

var errTooLarge = errors.New("too large")

const chunkBytes = 64 << 10

func openFile(path string, limit int64) (*file, *Error) {
	f := &file{path: path, limit: limit, hash: sha256.New()}
	info, err := os.Stat(path)
	if err != nil {
		return nil, f.explain(err)
	}
	if f.size = info.Size(); f.size > limit {
		return nil, f.explain(errTooLarge)
	}
	if f.os, err = os.Open(path); err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *file) Read(p []byte) (int, error) {
	n, err := f.os.Read(p)
	f.hash.Write(p[:n])
	if f.read += int64(n); f.read > f.limit {
		return n, errTooLarge
	}
	return n, err
}

func (f *file) close() { _ = f.os.Close() } // nothing was written

func (f *file) explain(err error) *Error {
	if errors.Is(err, errTooLarge) {
		return errorf("%s is larger than %d MB", f.path, f.limit>>20).fix("keep only what the study needs, with long columns in a data file")
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return errorf("cannot read %s: %v", f.path, err).fix("check the path and the file's permissions")
}

// ReadBytes returns the contents of a file of at most limit bytes.
func ReadBytes(path string, limit int64) ([]byte, *Error) {
	f, fault := openFile(path, limit)
	if fault != nil {
		return nil, fault
	}
	defer f.close()
	contents, err := io.ReadAll(f)
	if err != nil {
		return nil, f.explain(err)
	}
	return contents, nil
}

// Decode returns a reader of r's text, without a byte-order mark. Marked UTF-16 becomes UTF-8.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// readText returns a file's text, which is the only copy in memory, and the file's digest.
func readText(path string) (string, []byte, *Error) {
	f, fault := openFile(path, MaxBytes)
	if fault != nil {
		return "", nil, fault
	}
	defer f.close()
	if fault := needRoom(int(f.size/8), path); fault != nil {
		return "", nil, fault
	}
	r := bufio.NewReader(Decode(bufio.NewReaderSize(f, min(int(f.size)+512, chunkBytes))))
	if start, _ := r.Peek(256); strings.Count(string(start), "\x00") > 1 {
		return "", nil, notText(path)
	}
	var text strings.Builder
	text.Grow(int(f.size))
	if _, err := r.WriteTo(&text); err != nil {
		return "", nil, f.explain(err)
	}
	return text.String(), f.hash.Sum(nil), nil
}

// notText goes by the extension only once the contents have failed, since instruments
// give names such as .xls to plain text.
func notText(path string) *Error {
	unread := errorAt(1, "%s files are not read", extension(path))
	switch extension(path) {
	case ".xls", ".xlsb", ".ods", ".numbers":
		return unread.fix("save the sheet as .xlsx or as CSV UTF-8")
	case ".npz", ".mat", ".h5", ".hdf5", ".nc", ".parquet", ".pkl", ".rds", ".rdata", ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".fits":
		return unread.fix("save each array by itself, as CSV or with numpy.save")
	case ".gz", ".zip", ".bz2", ".xz", ".zst":
		return unread.fix("unpack it")
	}
	return errorAt(1, "this is not a text file in UTF-8 or marked UTF-16").fix("save it as UTF-8 text; from a spreadsheet, choose CSV UTF-8")
}
