package datafile

import (
	"bytes"
	"hash"
	"io"
	"os"
	"slices"
	"sync"
	"unsafe"
)

// windowBytes is how much of a large text is in memory at a time, unless its lines are long.
const windowBytes, windowLines = 512 << 10, 32

// A window moves through a file, and hashes what it reads on another core if there is one.
type window struct {
	file *os.File
	// left counts the bytes that are yet to be read. It is 0 after a failure.
	left    int
	failure *Error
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
	if w.failure = needRoom((len(w.buffer)+size)/8, w.file.Name()); w.failure != nil {
		w.left = 0
		return
	}
	w.buffer = slices.Grow(w.buffer, size)
	n, err := io.ReadFull(w.file, w.buffer[len(w.buffer):][:size])
	if w.buffer, w.left = w.buffer[:len(w.buffer)+n], w.left-n; err != nil {
		w.left, w.failure = 0, unreadable(w.file.Name(), err)
	}
}

// hasLines looks at the start first, which mostly settles it.
func hasLines(text string, lines int) bool {
	return countLineEnds(text[:min(len(text), 16<<10)]) >= lines || countLineEnds(text) >= lines
}

// asString returns text without a copy.
func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
