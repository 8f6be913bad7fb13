package interval

import (
	"math"

	"github.com/bip/bip/pkg/interval/elementary"
)

// How many floats cover each kernel's error: its relative bound in units of
// 2^-53 plus half a subnormal, rounded up.
const (
	expSteps      = elementary.ExpRelErr*0x1p53 + 0.75
	logSteps      = elementary.LogRelErr*0x1p53 + 0.5
	compoundSteps = elementary.RelErr*0x1p53 + 1
)

// Exp encloses e^x.
func (x Interval) Exp() Interval { return increasing(x, expAt) }

func expAt(x float64) Interval {
	switch {
	case x == 0:
		return Point(1)
	case math.IsInf(x, 0):
		return Point(max(x, 0))
	}
	y := widen(elementary.Exp(x), expSteps)
	if y.Contains(1) {
		return sideOf(y, 1, x)
	}
	return y
}

// sideOf cuts y, which encloses an increasing function at x != 0, to the proper
// side of that function's value at 0.
func sideOf(y Interval, atZero, x float64) Interval {
	if x < 0 {
		return Interval{y.Lo, atZero}
	}
	return Interval{atZero, y.Hi}
}

// Log encloses the natural logarithm of x.
func (x Interval) Log() Interval { return increasing(x.nonNegative(), logAt) }

func logAt(x float64) Interval { return widenLog(elementary.Log(x)) }

// Log1p encloses log(1+x).
func (x Interval) Log1p() Interval { return increasing(x.Intersect(Interval{-1, inf}), log1pAt) }

func log1pAt(x float64) Interval { return widenLog(elementary.Log1p(x)) }

// widenLog encloses a logarithm. The kernels give 0 and ±Inf only when exact.
func widenLog(v float64) Interval {
	if v == 0 || math.IsInf(v, 0) {
		return Point(v)
	}
	return widen(v, logSteps)
}

// Log10 encloses the decimal logarithm of x.
func (x Interval) Log10() Interval { return increasing(x.nonNegative(), log10At) }

func log10At(x float64) Interval {
	const lastExactPower = 22
	y := logAt(x).Mul(around(math.Log10E))
	if n := math.Floor(y.Hi); 0 <= n && n <= lastExactPower && x == math.Pow10(int(n)) {
		return Point(n)
	}
	return y
}

// Pow encloses x^y for x >= 0, with 0^0 = 1; use [Interval.PowInt] for a
// negative base. Its relative width at a point is a few times 2^-52 (1+|y log x|).
func (x Interval) Pow(y Interval) Interval {
	const longestProduct = 64
	x = x.nonNegative()
	switch {
	case y == Point(0.5):
		return x.Sqrt()
	case y.IsPoint() && y.Lo >= 0 && y.Lo <= longestProduct && y.Lo == math.Floor(y.Lo):
		return x.PowInt(int(y.Lo))
	}
	return x.Log().Mul(y).Exp()
}

// Logistic encloses 1/(1+e^-x).
func (x Interval) Logistic() Interval { return increasing(x, logisticAt) }

func logisticAt(x float64) Interval {
	v := elementary.Logistic(x)
	if x == 0 || math.IsInf(x, 0) {
		return Point(v)
	}
	y := widen(v, compoundSteps)
	if y.Contains(0.5) {
		return sideOf(y, 0.5, x)
	}
	return Interval{y.Lo, min(y.Hi, 1)}
}

// Softplus encloses log(1+e^x).
func (x Interval) Softplus() Interval { return increasing(x, softplusAt) }

func softplusAt(x float64) Interval {
	if math.IsInf(x, 0) {
		return Point(max(x, 0))
	}
	y := widen(elementary.Softplus(x), compoundSteps)
	return Interval{max(y.Lo, x), y.Hi}
}

// Sinh encloses the hyperbolic sine of x.
func (x Interval) Sinh() Interval { return increasingOdd(x, sinhAt) }

func sinhAt(x float64) Interval {
	if x < 1 {
		return sineSeries.at(Point(x).Sqr()).Scale(x)
	}
	return halfExp(x).Sub(halfExp(-x))
}

// Cosh encloses the hyperbolic cosine of x.
func (x Interval) Cosh() Interval { return increasing(x.Abs(), coshAt) }

func coshAt(x float64) Interval {
	if x < 1 {
		return cosineSeries.at(Point(x).Sqr())
	}
	return halfExp(x).Add(halfExp(-x))
}

// halfExp encloses e^x/2, also where e^x alone overflows.
func halfExp(x float64) Interval {
	if x < 709 {
		return expAt(x).Scale(0.5)
	}
	root := expAt(x / 2)
	return root.Scale(0.5).Mul(root)
}

// Tanh encloses the hyperbolic tangent of x.
func (x Interval) Tanh() Interval { return increasingOdd(x, tanhAt) }

func tanhAt(x float64) Interval {
	if x < 1 {
		return sinhAt(x).Div(coshAt(x))
	}
	return Point(x).Scale(-2).Logistic().Scale(-2).Shift(1)
}
