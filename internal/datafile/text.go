package datafile

import (
	"crypto/sha256"
	"strings"
	"unsafe"
)

// A textFile is a file of text, of which only the start is kept if it is large.
type textFile struct {
	path string
	// size counts the bytes of all its text, and head holds its first lines.
	size int
	head string
	// large reports that head is not all. The file's SHA-256 is then known only once it has been scanned.
	large  bool
	digest []byte
}

func openText(path string) (t textFile, _ *Error) {
	f, size, err := openFile(path, MaxBytes)
	if err != nil {
		return t, err
	}
	defer f.Close()
	t = textFile{path: path, size: int(size)}
	w := window{file: f, left: t.size}
	raw := w.slide(0)
	if w.failure != nil {
		return t, w.failure
	}
	// A pipe has no size, and UTF-16 is rare enough to be converted at once.
	if isUTF16 := strings.HasPrefix(raw, "\xff\xfe") || strings.HasPrefix(raw, "\xfe\xff"); size == 0 || isUTF16 && w.left > 0 {
		rest, err := readAll(f, path, int64(w.left), MaxBytes)
		if err != nil {
			return t, err
		}
		raw, w.left = string(w.buffer)+asString(rest), 0
	}
	if t.head, t.large = Decode(raw), w.left > 0; !t.large {
		t.size, t.digest = len(t.head), digestOf(unsafe.Slice(unsafe.StringData(raw), len(raw)))
	}
	if strings.Count(t.head[:min(len(t.head), 256)], "\x00") > 1 {
		return t, notText(path)
	}
	return t, nil
}

func digestOf(raw []byte) []byte {
	digest := sha256.Sum256(raw)
	return digest[:]
}

// scan passes use a scanner of all the text, whose cells are valid only until its next record.
func (t *textFile) scan(delimiter byte, use func(*scanner) *Error) *Error {
	if !t.large {
		return use(&scanner{text: t.head, delimiter: delimiter})
	}
	f, size, err := openFile(t.path, MaxBytes)
	if err != nil {
		return err
	}
	defer f.Close()
	w := &window{file: f, left: int(size), digest: sha256.New()}
	err = use(&scanner{text: strings.TrimPrefix(w.slide(0), "\ufeff"), window: w, delimiter: delimiter})
	if w.hashing.Wait(); w.failure != nil {
		return w.failure
	}
	t.digest = w.digest.Sum(nil)
	return err
}

// lines returns the number of lines or, for a large file, a generous estimate.
func (t *textFile) lines() int {
	lines := countLineEnds(t.head) + 1
	if !t.large {
		return lines
	}
	return int(1.1 * float64(lines) * float64(t.size) / float64(len(t.head)))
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
