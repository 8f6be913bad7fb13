package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

// farTail is where LogTail turns from erf, which would soon lose its digits, to a
// continued fraction.
const farTail = 2

var (
	rootHalf     = interval.Point(0.5).Sqrt()
	logRootTwoPi = one.Atan().Scale(8).Log().Scale(0.5)
)

func logTail(z, _ float64) float64 {
	switch {
	case z < 0:
		return math.Log1p(-math.Erfc(-z/math.Sqrt2) / 2)
	case z > 30: // erfc underflows
		return -z*z/2 - math.Log(z+1/(z+2/(z+3/(z+4/(z+5/(z+6/(z+7/z))))))) - logRootTwoPi.Lo
	}
	return math.Log(math.Erfc(z/math.Sqrt2) / 2)
}

func encloseLogTail(z span, _ float64) span {
	if z.IsEmpty() {
		return z
	}
	low, _, _ := tailAt(z.Hi)
	high := low
	if !z.IsPoint() {
		high, _, _ = tailAt(z.Lo)
	}
	return span{Lo: low.Lo, Hi: min(high.Hi, 0)}
}

// tailAt encloses LogTail(z), the hazard h, which is minus its derivative, and h - z.
func tailAt(z float64) (log, hazard, excess span) {
	if math.IsInf(z, 0) {
		return interval.Point(min(-z, 0)), interval.Point(max(z, 0)), interval.Point(max(-z, 0))
	}
	logDensity := interval.Point(z).Sqr().Scale(-0.5).Sub(logRootTwoPi)
	switch {
	case z >= farTail:
		// Laplace's fraction: h = z + 1/(z + 2/(z + ...)). Every tail of it is at
		// least z, so any depth gives an enclosure.
		rest := span{Lo: z, Hi: math.Inf(1)}
		for k := 6 + int(60/z+300/(z*z)); k > 1; k-- {
			rest = interval.Point(float64(k)).Div(rest).Shift(z)
		}
		excess = rest.Recip()
		hazard = excess.Shift(z)
		return logDensity.Sub(hazard.Log()), hazard, excess
	case z <= -farTail:
		other, _, _ := tailAt(-z)
		log = other.Exp().Neg().Log1p()
	default:
		log = rootHalf.Scale(z).Erf().Scale(-0.5).Shift(0.5).Log()
	}
	hazard = logDensity.Sub(log).Exp()
	return log, hazard, hazard.Shift(-z)
}

func logTailDerivatives(z span) (f, f1, f2 span) {
	log, hazard, excess := tailAt(z.Lo)
	return log, hazard.Neg(), hazard.Mul(excess).Neg()
}

// logTailThird bounds the hazard's second derivative h((h - z)(2h - z) - 1). That is
// the third central moment of a normal cut at z. Being log-concave, that distribution
// has a skewness of at most 2, and a variance 1 - h(h - z) that falls as z rises.
func logTailThird(z span, _ float64) float64 {
	bound := 2.0
	if z.Lo > -farTail && z.Lo < 1e4 {
		_, hazard, excess := tailAt(z.Lo)
		variance := one.Sub(hazard.Mul(excess)).Hi
		bound = roundUp(2 * variance * math.Sqrt(variance))
	}
	if z.Hi > -farTail {
		return bound
	}
	// Here h is below exp(-z²/2), which is below 1, and the product falls as z does.
	distance := interval.Point(min(-z.Hi, 100))
	return min(bound, distance.Sqr().Scale(-0.5).Exp().Mul(distance.Shift(1)).Mul(distance.Shift(2)).Hi)
}

// Tail returns the chance that a standard normal exceeds z.
func (g *Graph) Tail(z Node) Node { return g.Apply(Exp, g.Apply(LogTail, z)) }
