package datafile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"unsafe"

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

// readText returns a file's text, and a function that waits for the file's digest.
func readText(path string) (text string, digest func() []byte, _ *Error) {
	raw, err := ReadBytes(path, MaxBytes)
	if err != nil {
		return "", nil, err
	}
	text = Decode(unsafe.String(unsafe.SliceData(raw), len(raw))) // Nothing writes to raw again.
	if strings.Count(text[:min(len(text), 256)], "\x00") > 1 {
		return "", nil, notText(path)
	}
	return text, hashAside(raw), nil
}

// hashAside computes a SHA-256 on another core, if there is one.
func hashAside(raw []byte) (wait func() []byte) {
	wait = sync.OnceValue(func() []byte {
		digest := sha256.Sum256(raw)
		return digest[:]
	})
	go wait()
	return wait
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
