package endless

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// Rows are a problem's moments, each less its limit, as functions on some sides.
type Rows struct {
	Sides []interval.Interval
	At    func(x []float64) []float64
	// Limit returns the magnitude of a row's limit.
	Limit func(row int) float64
}

// Length returns the natural length that the rows give variable i if that is tiny or huge, and else 1. A tiny
// one is the greatest distance at which some row that grows without end is still near its limit. A huge one
// is the least at which some row begins to move.
func (rows Rows) Length(i int, integer bool) float64 {
	const near, far, least, most = 1024, 1e12, 1e-150, 1e150
	// A row that jumps at the origin shows no length. It gets one from which the last stage still reaches far.
	const jump = 0x1p-100
	x := make([]float64, len(rows.Sides))
	for k, side := range rows.Sides {
		x[k] = side.Clamp(0)
	}
	origin, starts := x[i], slices.Clone(rows.At(x))
	// moved reports which rows have changed by some multiple of their size at a distance, on either side.
	moved := func(distance, multiple float64) []bool {
		beyond := make([]bool, len(starts))
		for _, at := range [2]float64{origin - distance, origin + distance} {
			x[i] = rows.Sides[i].Clamp(at)
			for r, h := range rows.At(x) {
				size := math.Abs(starts[r]) + rows.Limit(r)
				beyond[r] = beyond[r] || size > 0 && math.Abs(h-starts[r]) > multiple*size
			}
		}
		return beyond
	}
	// change returns the first distance, in steps of a ratio, at which other rows have moved than those known.
	change := func(known []bool, distance, ratio, multiple, otherwise float64) float64 {
		for ; least < distance && distance < most; distance *= ratio {
			if !slices.Equal(moved(distance, multiple), known) {
				return distance
			}
		}
		return otherwise
	}
	if growing := moved(far, near); slices.Contains(growing, true) {
		if integer {
			return 1
		}
		return change(growing, 1, 1.0/16, near, jump)
	}
	if early := moved(far, 1.0/near); slices.Contains(early, false) && !slices.Equal(moved(most, 1.0/near), early) {
		return change(early, far, 16, 1.0/near, 1)
	}
	return 1
}
