package diagnose

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// sorter orders draws by two radix passes over their places within the range,
// and compares only those that share a place.
type sorter struct{ keys, spare []uint64 }

const (
	digitBits = 11
	places    = 1 << (2 * digitBits)
	// fewDraws is where comparing becomes cheaper than counting digits.
	fewDraws = 256
)

// sort fills sorted with the values in rising order, and order with their indices.
func (s *sorter) sort(order []uint32, sorted, values []float64) {
	if len(s.keys) != len(values) {
		s.keys, s.spare = make([]uint64, len(values)), make([]uint64, len(values))
	}
	// A key is a place in its upper half, and an index in its lower.
	least := floats.Min(values)
	scale := (places - 1) / (floats.Max(values) - least)
	for i, x := range values {
		s.keys[i] = uint64(i)
		if scale > 0 && scale < math.Inf(1) {
			s.keys[i] |= uint64(int64((x-least)*scale)) << 32
		}
	}
	if len(values) < fewDraws {
		slices.Sort(s.keys)
	} else {
		pass(s.spare, s.keys, 32)
		pass(s.keys, s.spare, 32+digitBits)
	}
	for first, end := 0, 1; first < len(values); first, end = end, end+1 {
		for end < len(values) && s.keys[end]>>32 == s.keys[first]>>32 {
			end++
		}
		if end-first > 1 {
			slices.SortFunc(s.keys[first:end], func(a, b uint64) int { return cmp.Compare(values[uint32(a)], values[uint32(b)]) })
		}
	}
	for i, key := range s.keys {
		order[i], sorted[i] = uint32(key), values[uint32(key)]
	}
}

// pass orders keys by one digit, and keeps the order of those that share it.
func pass(dst, keys []uint64, shift uint) {
	const mask = 1<<digitBits - 1
	var next [mask + 1]uint32
	for _, key := range keys {
		next[key>>shift&mask]++
	}
	var total uint32
	for digit, count := range &next {
		next[digit], total = total, total+count
	}
	for _, key := range keys {
		digit := key >> shift & mask
		dst[next[digit]] = key
		next[digit]++
	}
}
