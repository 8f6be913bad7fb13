package fft

import (
	"math"
	"slices"
	"testing"
)

func TestHartleyMatchesItsDefinition(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {1, 12}, {1, 37}, {1, 1100}, {9, 1}, {5, 6}, {16, 7}, {34, 30}} {
		rows, cols := shape[0], shape[1]
		x := make([]float64, rows*cols)
		for i := range x {
			x[i] = math.Sin(float64(i*i + 1))
		}
		got := slices.Clone(x)
		NewHartley(rows, cols).Forward(got)
		for k := 0; k < len(x); k += 1 + len(x)/200 {
			want := 0.0
			for i, v := range x {
				sin, cos := math.Sincos(2 * math.Pi * (float64(k/cols*(i/cols))/float64(rows) + float64(k%cols*(i%cols))/float64(cols)))
				want += v * (cos + sin) / math.Sqrt(float64(len(x)))
			}
			if !(math.Abs(got[k]-want) < 1e-9) {
				t.Fatalf("%v: coefficient %d is %g, want %g", shape, k, got[k], want)
			}
		}
	}
}
