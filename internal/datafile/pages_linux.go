package datafile

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// makeLarge is make for a slice that is about to be filled. It asks for huge pages, since
// faulting in small ones takes a quarter of the time to read a file.
func makeLarge[T any](n int) []T {
	list := make([]T, n)
	if size, page := n*int(unsafe.Sizeof(list[0])), uintptr(os.Getpagesize()); size >= 4<<20 {
		start := unsafe.Pointer(&list[0])
		_ = unix.Madvise(unsafe.Slice((*byte)(start), size)[-uintptr(start)%page:], unix.MADV_HUGEPAGE) // only advice
	}
	return list
}
