package summary

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Numbers is a list that is stored as one string of bytes, eight for each number.
type Numbers []float64

// At returns a number, or NaN if the list is nil.
func (n Numbers) At(i int) float64 {
	if len(n) == 0 {
		return math.NaN()
	}
	return n[i]
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (n Numbers) MarshalBinary() ([]byte, error) {
	return binary.Append(make([]byte, 0, 8*len(n)), binary.LittleEndian, []float64(n))
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (n *Numbers) UnmarshalBinary(data []byte) error {
	if len(data)%8 != 0 {
		return fmt.Errorf("%d bytes are not a list of numbers", len(data))
	}
	if *n = nil; len(data) == 0 {
		return nil
	}
	*n = make(Numbers, len(data)/8)
	_, err := binary.Decode(data, binary.LittleEndian, []float64(*n))
	return err
}
