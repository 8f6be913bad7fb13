package datafile

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"io"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// windowBytes is how much of a large text is in memory at a time, unless its lines are long.
const windowBytes, windowLines = 512 << 10, 32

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
		return t, unreadable(path, w.failure)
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
		return unreadable(t.path, w.failure)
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

// A window moves through a file, and hashes what it reads on another core if there is one.
type window struct {
	file io.Reader
	// left counts the bytes that are yet to be read. It is 0 after a failure.
	left    int
	failure error
	// buffer holds the text in view, up to end, and then the start of a line.
	buffer []byte
	end    int

	// digest may be nil.
	digest  hash.Hash
	hashing sync.WaitGroup
}

// slide returns the last few bytes of the text in view, followed by more lines or by the rest
// of the file. The text that was in view is no longer valid.
func (w *window) slide(kept int) string {
	w.hashing.Wait()
	w.buffer = w.buffer[:copy(w.buffer, w.buffer[w.end-kept:])]
	start := len(w.buffer)
	for enough := false; !enough && w.left > 0; enough = hasLines(asString(w.buffer[kept:]), windowLines) {
		w.read(min(max(windowBytes-len(w.buffer), len(w.buffer)), w.left))
	}
	if w.end = len(w.buffer); w.left > 0 { // A last \r could be half of a line end.
		w.end = bytes.LastIndexAny(bytes.TrimSuffix(w.buffer, []byte("\r")), "\r\n") + 1
	}
	if fresh := w.buffer[start:]; w.digest != nil {
		w.hashing.Go(func() { w.digest.Write(fresh) })
	}
	return asString(w.buffer[:w.end])
}

func (w *window) read(size int) {
	w.buffer = slices.Grow(w.buffer, size)
	n, err := io.ReadFull(w.file, w.buffer[len(w.buffer):][:size])
	if w.buffer, w.left = w.buffer[:len(w.buffer)+n], w.left-n; err != nil {
		w.left, w.failure = 0, err
	}
}

// hasLines looks at the start first, which mostly settles it.
func hasLines(text string, lines int) bool {
	return countLineEnds(text[:min(len(text), 16<<10)]) >= lines || countLineEnds(text) >= lines
}

// asString returns text without a copy.
func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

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
