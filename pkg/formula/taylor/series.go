package taylor

import (
	"math"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// Tiny exceeds all that underflow can lose in one operation on models.
const Tiny = 0x1p-1000

// Series holds a function's value, its first derivative and half its second at
// one point, each within its Err of the truth.
type Series struct{ Coef, Err [3]float64 }

// Relative returns a series whose coefficients have a relative error within slack.
func Relative(slack, f0, f1, f2 float64) Series {
	return Series{
		Coef: [3]float64{f0, f1, f2},
		Err:  [3]float64{slack*math.Abs(f0) + Tiny, slack*math.Abs(f1) + Tiny, slack*math.Abs(f2) + Tiny},
	}
}

// Enclosed returns a series whose coefficients lie within the intervals.
func Enclosed(f0, f1, f2 interval.Interval) Series {
	var s Series
	for i, f := range [3]interval.Interval{f0, f1, f2} {
		s.Coef[i], s.Err[i] = f.MidRad()
	}
	return s
}

// ExpSeries returns the series of exp at x.
func ExpSeries(x float64) Series {
	e := elementary.Exp(x)
	return Relative(2*elementary.RelErr, e, e, e/2)
}

// ExpBound bounds exp, and so each of its derivatives, over x.
func ExpBound(x interval.Interval) float64 {
	return elementary.Exp(x.Hi)*(1+2*elementary.RelErr) + Tiny
}
