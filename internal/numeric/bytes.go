package numeric

import "unsafe"

// Bytes returns the memory of a list, without a copy. That is the list's stored form on a
// little-endian CPU, and bip is built for no other.
func Bytes(list []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), 8*len(list))
}

// Floats is the inverse of [Bytes].
func Floats(data []byte) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/8)
}
