package bigmath

import (
	"math"
	"math/rand/v2"
)

// landmarks are where functions change method, vanish, overflow or underflow.
var landmarks = []float64{
	0, 0x1p-1022, 0x1p-900, 0x1p-537, 0x1p-54, 1.0 / 256, 0.25, 0.5, 181.0 / 256, 0.75, math.Pi / 4,
	1, 1 + 1.0/256, 1 - 1.0/256, math.Sqrt2, 1.4616321449683623, 1.5, math.Pi / 2, 2, 2.5, 3, math.Pi, 6, 10, 12,
	36.7368005696771, 708.3964185322641, 709, 709.782712893384, 710.4758600739439, 745.1332191019411, 746,
	0x1p53, 1e22, 0x1p512, 6381956970095103 * 0x1p797, 2.5599833278516383e305, math.MaxFloat64,
}

// Awkward draws a finite float64 of either sign from a mixture meant to find
// faults: every magnitude, everyday sizes, short fractions, multiples of π/2,
// and the neighbours of points where functions are hard to compute.
func Awkward(rng *rand.Rand) float64 {
	const largest = 0x7fefffffffffffff
	var x float64
	switch rng.IntN(8) {
	case 0:
		x = math.Float64frombits(rng.Uint64N(largest))
	case 1:
		x = math.Ldexp(rng.Float64(), rng.IntN(80)-60)
	case 2:
		x = rng.Float64() * 750
	case 3:
		x = rng.Float64() * 3
	case 4:
		x = float64(rng.IntN(256)) / float64(int(1)<<rng.IntN(9))
	case 5:
		x = float64(rng.Int64N(1<<rng.IntN(40))) * (math.Pi / 2)
	default:
		reach := int64(1) << (rng.IntN(2) * rng.IntN(50))
		bits := int64(math.Float64bits(landmarks[rng.IntN(len(landmarks))])) + rng.Int64N(2*reach+1) - reach
		x = math.Float64frombits(uint64(min(max(bits, -bits), largest)))
	}
	if rng.IntN(2) == 0 {
		return -x
	}
	return x
}
