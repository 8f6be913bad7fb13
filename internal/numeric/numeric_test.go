package numeric

import (
	"math"
	"testing"
)

func TestFinite(t *testing.T) {
	for x, want := range map[float64]bool{0: true, -math.MaxFloat64: true, 5e-324: true, math.Inf(1): false, math.Inf(-1): false, math.NaN(): false} {
		// Two huge numbers overflow a plain sum, and are finite all the same.
		if Finite(x) != want || AllFinite([]float64{-math.MaxFloat64, x, 1}) != want {
			t.Errorf("%g: want %t", x, want)
		}
	}
}

func TestDotReadsOnlyTheStartOfA(t *testing.T) {
	if got := Dot([]float64{1, 2, math.NaN()}, []float64{3, 4}); got != 11 {
		t.Errorf("got %g, want 11", got)
	}
}
