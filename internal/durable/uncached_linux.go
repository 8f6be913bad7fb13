package durable

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// writeUncached writes most of some large data past the page cache, which costs far more
// to fill than the disk does, and returns how much. Whatever it leaves, for any reason, is
// for an ordinary write.
func writeUncached(file *os.File, data []byte) (written int) {
	const block, chunkSize = 4096, 1 << 20
	if len(data) < chunkSize {
		return 0
	}
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_DIRECT); err != nil {
		return 0
	}
	defer unix.FcntlInt(file.Fd(), unix.F_SETFL, 0) //nolint:errcheck // the next write would fail
	data = data[:len(data)/block*block]
	if uintptr(unsafe.Pointer(&data[0]))%block == 0 {
		written, _ = file.Write(data)
		return written
	}
	aligned := make([]byte, chunkSize) // So large an object starts a page.
	for chunk := range slices.Chunk(data, chunkSize) {
		n, err := file.Write(aligned[:copy(aligned, chunk)])
		if written += n; err != nil {
			break
		}
	}
	return written
}
