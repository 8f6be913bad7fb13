package endless

import (
	"math"
	"testing"
)

func TestGrowingTellsInfiniteLimitsFromFiniteOnes(t *testing.T) {
	for name, c := range map[string]struct {
		f        func(float64) float64
		infinite bool
	}{
		"sqrt(x)":       {math.Sqrt, true},
		"log(log(x))":   {func(x float64) float64 { return math.Log(math.Log(x)) }, true},
		"-1/log(x)":     {func(x float64) float64 { return -1 / math.Log(x) }, false},
		"1 - x^(-0.05)": {func(x float64) float64 { return 1 - math.Pow(x, -0.05) }, false},
	} {
		at := func(stage int) float64 { return c.f(Reach(1, stage)) }
		if got := Growing(at(LastStage-2), at(LastStage-1), at(LastStage), 1e-9); got != c.infinite {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
