package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// Deviance is a function of its own because its two terms cancel near 1. Taken apart, they
// would let a sum or an enclosure lose what x - 1 keeps exactly.

func deviance(x, _ float64) float64 {
	if math.IsInf(x, 1) {
		return -x
	}
	return elementary.Log(x) - (x - 1)
}

// encloseDeviance rests on its rising up to 1 and falling after.
func encloseDeviance(x span, _ float64) span {
	if x = x.Intersect(span{Hi: math.Inf(1)}); x.IsEmpty() {
		return x
	}
	at := func(x float64) span {
		if x == 0 || math.IsInf(x, 1) {
			return interval.Point(math.Inf(-1))
		}
		return interval.Point(x).Log().Sub(interval.Point(x).Shift(-1))
	}
	r := at(x.Lo).Hull(at(x.Hi))
	if x.Contains(1) || r.Hi > 0 {
		r.Hi = 0
	}
	return r
}

func devianceDerivatives(x span) (f, f1, f2 span) {
	return encloseDeviance(x, 0), one.Sub(x).Div(x), x.Sqr().Recip().Neg()
}
