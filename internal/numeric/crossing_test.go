package numeric_test

import (
	"math"
	"testing"

	"github.com/bip/bip/internal/numeric"
)

func TestCrossing(t *testing.T) {
	for name, c := range map[string]struct {
		f                func(float64) float64
		start, end, want float64
		calls            int
	}{
		"smooth":         {func(x float64) float64 { return math.Exp(x) - 2 }, -5, 5, math.Ln2, 15},
		"backwards":      {func(x float64) float64 { return 2 - x*x }, 9, 0, math.Sqrt2, 15},
		"a jump":         {func(x float64) float64 { return math.Floor(x) - 2.5 }, 0.3, 7, 3, 50},
		"a level at 0":   {func(x float64) float64 { return min(x-1, 0) }, 0, 7, 1, 100},
		"a logarithm":    {func(x float64) float64 { return math.Log(max(x-1, 0)) }, 0, 3, 2, 15},
		"a flat root":    {func(x float64) float64 { return math.Pow(x-0.3, 9) }, 0, 1, 0.3, 100},
		"at the start":   {math.Exp, 0, 1, 0, 1},
		"nowhere":        {math.Log, 0.1, 0.5, 0.5, 2},
		"a large offset": {func(x float64) float64 { return x - 1e15 - 0.5 }, 1e15, 1e15 + 4, 1e15 + 0.5, 15},
	} {
		calls := 0
		got := numeric.Crossing(c.start, c.end, func(x float64) float64 { calls++; return c.f(x) })
		if !(math.Abs(got-c.want) <= 2e-14*math.Abs(c.end-c.start)+5e-16*c.want) || calls > c.calls || c.f(got) < 0 && got != c.end {
			t.Errorf("%s: %v after %d calls, want %v within %d", name, got, calls, c.want, c.calls)
		}
	}
}
