package field

import (
	"math"
	"math/rand/v2"
)

// A ziggurat covers half the normal density with layers of equal area. Layer i spans the heights from
// height[i] to height[i+1] and is width[i] wide. The lowest stands for the tail beyond width[1] too.
const layers = 256

var width, height = func() (w, h [layers + 1]float64) {
	const base = 3.6541528853610088 // at which the last layer ends at the peak
	w[1], h[1], h[layers] = base, math.Exp(-base*base/2), 1
	area := base*h[1] + math.Sqrt(math.Pi/2)*math.Erfc(base/math.Sqrt2)
	w[0] = area / h[1]
	for i := 2; i < layers; i++ {
		h[i] = h[i-1] + area/w[i-1]
		w[i] = math.Sqrt(-2 * math.Log(h[i]))
	}
	return w, h
}()

// WhiteNoise fills z with independent standard normal draws. It is several times as fast as a loop over
// rng.NormFloat64, since most of its bits come from a SplitMix64 generator that rng only seeds.
func WhiteNoise(z []float64, rng *rand.Rand) {
	state := rng.Uint64()
	for i := 0; i < len(z); {
		state += 0x9e3779b97f4a7c15
		bits := (state ^ state>>30) * 0xbf58476d1ce4e5b9
		bits = (bits ^ bits>>27) * 0x94d049bb133111eb
		bits ^= bits >> 31
		layer := bits % layers
		x := float64(int64(bits)>>11) * 0x1p-52 * width[layer]
		if math.Abs(x) >= width[layer+1] {
			if layer == 0 {
				x = math.Copysign(tail(rng), x)
			} else if height[layer]+rng.Float64()*(height[layer+1]-height[layer]) >= math.Exp(-x*x/2) {
				continue
			}
		}
		z[i] = x
		i++
	}
}

// tail draws a standard normal beyond width[1].
func tail(rng *rand.Rand) float64 {
	for {
		if x := rng.ExpFloat64() / width[1]; x*x < 2*rng.ExpFloat64() {
			return width[1] + x
		}
	}
}
