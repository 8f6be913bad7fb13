package analysis

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// packed is a list of numbers as bytes. Inside a record it is copied whole, and
// taken apart only if someone looks at it.
type packed []byte

func (p packed) add(values ...float64) packed {
	for _, value := range values {
		p = binary.LittleEndian.AppendUint64(p, math.Float64bits(value))
	}
	return p
}

func (p packed) values() []float64 {
	values := make([]float64, len(p)/8)
	for i := range values {
		values[i] = math.Float64frombits(binary.LittleEndian.Uint64(p[8*i:]))
	}
	return values
}

// bytesOf returns the memory of a list, without a copy. It is the list's packed form
// on a little-endian CPU, and bip is built for no other.
func bytesOf(list []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), 8*len(list))
}

// floatsOf is the inverse of [bytesOf].
func floatsOf(data []byte) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/8)
}
