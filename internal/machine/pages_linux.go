package machine

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Make is make for a slice that may be large, and all of which will be used. It asks for huge
// pages, which take far less time to fault in and to walk through than small ones.
func Make[T any](n int) []T {
	list := make([]T, n)
	if size, page := n*int(unsafe.Sizeof(list[0])), uintptr(os.Getpagesize()); size >= 4<<20 {
		start := unsafe.Pointer(&list[0])
		_ = unix.Madvise(unsafe.Slice((*byte)(start), size)[-uintptr(start)%page:], unix.MADV_HUGEPAGE) // only advice
	}
	return list
}
