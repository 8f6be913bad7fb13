package formula

import (
	"math"
	"testing"

	"github.com/bip/bip/pkg/interval"
)

func TestLogTailIsEnclosed(t *testing.T) {
	// log(erfc(z/sqrt(2))/2), from mpmath.
	for z, want := range map[float64]float64{
		-20:     -2.7536241186062337e-89,
		-2:      -0.02301290932896349,
		-1.5:    -0.06914345561223398,
		0:       -0.6931471805599453,
		1.9375:  -3.6365858460196314,
		2:       -3.783184333682032,
		5:       -15.064998393988725,
		29:      -424.78741990973015,
		31:      -484.85396362717927,
		1000000: -500000000014.73444,
	} {
		got, slack := encloseLogTail(interval.Point(z), 0), 1e-12*math.Abs(want)
		if !got.Contains(want) || got.Width() > slack || math.Abs(logTail(z, 0)-want) > slack {
			t.Errorf("at %v: got %v in %v, want %v", z, logTail(z, 0), got, want)
		}
	}
	for _, z := range []span{interval.Entire(), {Lo: -1e300, Hi: 1e300}} {
		if got := encloseLogTail(z, 0); !math.IsInf(got.Lo, -1) || got.Hi != 0 {
			t.Errorf("over %v: got %v", z, got)
		}
	}
}

func TestLogTailDerivatives(t *testing.T) {
	const step = 1e-4
	for z := -12.0; z < 40; z += 1.0 / 64 {
		below, slopeBelow, curveBelow := logTailDerivatives(interval.Point(z - step))
		above, slopeAbove, curveAbove := logTailDerivatives(interval.Point(z + step))
		_, slope, curve := logTailDerivatives(interval.Point(z))
		rate := func(a, b span) float64 { return (b.Mid() - a.Mid()) / (2 * step) }
		if math.Abs(rate(below, above)/slope.Mid()-1) > 1e-6 || math.Abs(rate(slopeBelow, slopeAbove)/curve.Mid()-1) > 1e-6 {
			t.Fatalf("at %v the derivatives are %v and %v", z, slope, curve)
		}
		if third := rate(curveBelow, curveAbove); math.Abs(third) > logTailThird(interval.Point(z), 0) {
			t.Fatalf("at %v the third derivative is %v", z, third)
		}
	}
}
