package analysis

import (
	"encoding/binary"
	"math"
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
