package field

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// A ziggurat covers half the normal density with layers of equal area. Layer i spans the heights from
// height[i] to height[i+1] and is width[i] wide. The lowest stands for the tail beyond width[1] too.
const layers = 1024

var width, height = func() (w, h [layers + 1]float64) {
	const base = 4.0388498461095045 // at which the last layer ends at the peak
	w[1], h[1], h[layers] = base, math.Exp(-base*base/2), 1
	area := base*h[1] + math.Sqrt(math.Pi/2)*math.Erfc(base/math.Sqrt2)
	w[0] = area / h[1]
	for i := 2; i < layers; i++ {
		h[i] = h[i-1] + area/w[i-1]
		w[i] = math.Sqrt(-2 * math.Log(h[i]))
	}
	return w, h
}()

// Each half of a layer is 2⁵² strides wide, of which so many lie inside the layer above.
var strides = func() (s [layers]struct {
	size   float64
	inside int64
}) {
	for i := range s {
		s[i].size, s[i].inside = 0x1p-52*width[i], int64(0x1p52*width[i+1]/width[i])
	}
	return s
}()

// WhiteNoise fills z with independent standard normal draws. It is several times as fast as a loop over
// rng.NormFloat64, since most of its bits come from a wyrand generator that rng only seeds.
func WhiteNoise(z []float64, rng *rand.Rand) {
	state := rng.Uint64()
	for len(z) > 0 {
		var count, layer int
		if count, layer, state = fillInside(z, state); count == len(z) {
			return
		}
		switch x := z[count]; {
		case layer == 0:
			z[count] = math.Copysign(tail(rng), x)
			count++
		case height[layer]+rng.Float64()*(height[layer+1]-height[layer]) < math.Exp(-x*x/2):
			count++
		}
		z = z[count:]
	}
}

// fillInside draws points of the ziggurat until one may lie outside the density. It returns the index and the layer
// of that, and the generator's state. Its loop has no calls, and so keeps to registers.
//
//go:noinline
func fillInside(z []float64, state uint64) (count, layer int, _ uint64) {
	for i := range z {
		state += 0xa0761d6478bd642f
		high, low := bits.Mul64(state, state^0xe7037ed1a0b428db)
		random := high ^ low
		place, own := int64(random)>>11, &strides[random%layers]
		if z[i] = float64(place) * own.size; uint64(place+own.inside) > uint64(2*own.inside) {
			return i, int(random % layers), state
		}
	}
	return len(z), 0, state
}

// tail draws a standard normal beyond width[1].
func tail(rng *rand.Rand) float64 {
	for {
		if x := rng.ExpFloat64() / width[1]; x*x < 2*rng.ExpFloat64() {
			return width[1] + x
		}
	}
}
