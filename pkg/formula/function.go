package formula

import (
	"math"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// Func is a function of one argument.
type Func uint8

// The functions. Lgamma is defined from 0 up; Softplus is log(1 + exp(x));
// LogTail is the log of the chance that a standard normal exceeds x; Deviance is
// log x - (x - 1). Square and Power come from [Graph.Mul] and [Graph.Pow], and are not for [Graph.Apply].
const (
	Exp Func = iota
	Log
	Log1p
	Log10
	Sqrt
	Sin
	Cos
	Tan
	Atan
	Sinh
	Cosh
	Tanh
	Erf
	Lgamma
	Logistic
	Softplus
	LogTail
	Deviance
	Square
	Power
	Abs
)

type span = interval.Interval

// function holds all that the evaluators know of a Func. Only powers use k.
type function struct {
	value   func(x, k float64) float64
	enclose func(x span, k float64) span
	series  func(x, k float64) taylor.Series
	// third bounds the magnitude of the third derivative over x.
	third func(x span, k float64) float64
}

// At returns fn(x), for any function but Abs. The exponent k is that of a Power.
func (fn Func) At(x, k float64) float64 { return functions[fn].value(x, k) }

// Over encloses [Func.At] over a range, as far as the function is defined there.
func (fn Func) Over(x interval.Interval, k float64) interval.Interval {
	return functions[fn].enclose(x, k)
}

// From returns the least argument at which fn is defined.
func (fn Func) From(k float64) float64 {
	from, _ := (&operation{fn: fn, k: k}).domain()
	return from
}

// domain returns the least argument at which o's function is defined, and the
// argument at which it is infinite, or NaN.
func (o *operation) domain() (from, pole float64) {
	from, pole = math.Inf(-1), math.NaN()
	switch o.fn {
	case Log, Log10, Lgamma, Deviance:
		return 0, 0
	case Log1p:
		return -1, -1
	case Sqrt:
		from = 0
	case Power:
		if !whole(o.k) {
			from = 0
		}
		if o.k < 0 {
			pole = 0
		}
	}
	return from, pole
}

func whole(k float64) bool { return k == math.Trunc(k) }

// shortPower is the greatest exponent that is multiplied out in floating point.
const shortPower = 32

// floatSlack covers the relative error of the series below that are computed in
// floating point: a kernel's error and at most 2*shortPower + 8 roundings.
const floatSlack = 0x1p-46

var (
	one      = interval.Point(1)
	log10E   = interval.Point(10).Log().Recip()
	erfSlope = one.Atan().Sqrt().Recip() // 2/sqrt(pi)
)

var functions = [...]function{
	Exp: {
		value:   func(x, _ float64) float64 { return elementary.Exp(x) },
		enclose: func(x span, _ float64) span { return x.Exp() },
		series:  func(x, _ float64) taylor.Series { return taylor.ExpSeries(x) },
		third:   func(x span, _ float64) float64 { return taylor.ExpBound(x) },
	},
	Log: {
		value:   func(x, _ float64) float64 { return elementary.Log(x) },
		enclose: func(x span, _ float64) span { return x.Log() },
		series:  func(x, _ float64) taylor.Series { return logSeries(elementary.Log(x), x) },
		third:   func(x span, _ float64) float64 { return logThird(x.Lo) },
	},
	Log1p: {
		value:   func(x, _ float64) float64 { return elementary.Log1p(x) },
		enclose: func(x span, _ float64) span { return x.Log1p() },
		series:  func(x, _ float64) taylor.Series { return logSeries(elementary.Log1p(x), 1+x) },
		third:   func(x span, _ float64) float64 { return logThird(1 + x.Lo) },
	},
	Log10: {
		value: func(x, _ float64) float64 {
			return interval.Point(x).Log10().Mid() // exact at powers of ten
		},
		enclose: func(x span, _ float64) span { return x.Log10() },
		series: enclosedSeries(func(x span) (_, _, _ span) {
			return x.Log10(), log10E.Div(x), log10E.Div(x.Sqr()).Neg()
		}),
		third: func(x span, _ float64) float64 { return logThird(x.Lo) * log10E.Hi },
	},
	Sqrt: {
		value:   func(x, _ float64) float64 { return math.Sqrt(x) },
		enclose: func(x span, _ float64) span { return x.Sqrt() },
		series: func(x, _ float64) taylor.Series {
			root := math.Sqrt(x)
			return taylor.Relative(floatSlack, root, 0.5/root, -0.125/root/x)
		},
		third: func(x span, _ float64) float64 { return roundUp(0.375 / math.Sqrt(x.Mig()) / x.Mig() / x.Mig()) },
	},
	Sin: {
		value:   func(x, _ float64) float64 { return math.Sin(x) },
		enclose: func(x span, _ float64) span { return x.Sin() },
		series:  enclosedSeries(func(x span) (_, _, _ span) { s, c := interval.SinCos(x.Lo); return s, c, s.Neg() }),
		third:   func(span, float64) float64 { return 1 },
	},
	Cos: {
		value:   func(x, _ float64) float64 { return math.Cos(x) },
		enclose: func(x span, _ float64) span { return x.Cos() },
		series:  enclosedSeries(func(x span) (_, _, _ span) { s, c := interval.SinCos(x.Lo); return c, s.Neg(), c.Neg() }),
		third:   func(x span, _ float64) float64 { return min(1, x.Mag()) },
	},
	Tan: {
		value:   func(x, _ float64) float64 { return math.Tan(x) },
		enclose: func(x span, _ float64) span { return x.Tan() },
		series: enclosedSeries(func(x span) (_, _, _ span) {
			t := x.Tan()
			slope := t.Sqr().Shift(1)
			return t, slope, t.Mul(slope).Scale(2)
		}),
		third: func(x span, _ float64) float64 {
			t := x.Tan().Mag()
			return roundUp(2 * (1 + t*t) * (1 + 3*t*t))
		},
	},
	Atan: {
		value:   func(x, _ float64) float64 { return math.Atan(x) },
		enclose: func(x span, _ float64) span { return x.Atan() },
		series: enclosedSeries(func(x span) (_, _, _ span) {
			slope := x.Sqr().Shift(1).Recip()
			return x.Atan(), slope, x.Mul(slope.Sqr()).Scale(-2)
		}),
		third: func(x span, _ float64) float64 { // |6x² - 2| <= 6(1 + x²)
			slope := 1 / (1 + x.Mig()*x.Mig())
			return min(2, roundUp(6*slope*slope))
		},
	},
	Sinh: {
		value:   func(x, _ float64) float64 { return math.Sinh(x) },
		enclose: func(x span, _ float64) span { return x.Sinh() },
		series:  enclosedSeries(func(x span) (_, _, _ span) { s := x.Sinh(); return s, x.Cosh(), s }),
		third:   func(x span, _ float64) float64 { return x.Cosh().Hi },
	},
	Cosh: {
		value:   func(x, _ float64) float64 { return math.Cosh(x) },
		enclose: func(x span, _ float64) span { return x.Cosh() },
		series:  enclosedSeries(func(x span) (_, _, _ span) { c := x.Cosh(); return c, x.Sinh(), c }),
		third:   func(x span, _ float64) float64 { return x.Sinh().Mag() },
	},
	Tanh: {
		value:   func(x, _ float64) float64 { return math.Tanh(x) },
		enclose: func(x span, _ float64) span { return x.Tanh() },
		series: enclosedSeries(func(x span) (_, _, _ span) {
			t, slope := x.Tanh(), x.Cosh().Recip().Sqr()
			return t, slope, t.Mul(slope).Scale(-2)
		}),
		third: func(x span, _ float64) float64 { // tanh x = 2 logistic(2x) - 1
			return 16 * min(0.125, logisticSlopeBound(x.Scale(2)))
		},
	},
	Erf: {
		value:   func(x, _ float64) float64 { return math.Erf(x) },
		enclose: func(x span, _ float64) span { return x.Erf() },
		series: enclosedSeries(func(x span) (_, _, _ span) {
			slope := x.Sqr().Neg().Exp().Mul(erfSlope)
			return x.Erf(), slope, x.Mul(slope).Scale(-2)
		}),
		third: func(x span, _ float64) float64 { // |4x² - 2| exp(-x²) <= 2
			x2 := x.Sqr()
			return roundUp(min(2, x2.Scale(4).Shift(-2).Mul(x2.Neg().Exp()).Mag()) * erfSlope.Hi)
		},
	},
	Lgamma: {
		value: func(x, _ float64) float64 {
			if x < 0 {
				return math.NaN()
			}
			y, _ := math.Lgamma(x)
			return y
		},
		enclose: func(x span, _ float64) span { return x.Lgamma() },
		series:  enclosedSeries(func(x span) (_, _, _ span) { return x.Lgamma(), x.Digamma(), x.Trigamma() }),
		third:   func(x span, _ float64) float64 { return x.Tetragamma().Mag() },
	},
	Logistic: {
		value:   func(x, _ float64) float64 { return elementary.Logistic(x) },
		enclose: func(x span, _ float64) span { return x.Logistic() },
		series: func(x, _ float64) taylor.Series {
			p, q, _ := logisticPair(x)
			s := taylor.Relative(floatSlack, p, p*q, p*q*(q-p)/2)
			s.Err[2] = s.Err[1] // q - p cancels near 0
			return s
		},
		third: func(x span, _ float64) float64 { return min(0.125, logisticSlopeBound(x)) }, // s(1 - 6s), s the slope
	},
	Softplus: {
		value:   func(x, _ float64) float64 { return elementary.Softplus(x) },
		enclose: func(x span, _ float64) span { return x.Softplus() },
		series: func(x, _ float64) taylor.Series {
			p, q, e := logisticPair(x)
			return taylor.Relative(floatSlack, max(x, 0)+elementary.Log1p(e), p, p*q/2)
		},
		third: func(x span, _ float64) float64 { return min(0.0963, logisticSlopeBound(x)) }, // the peak is sqrt(3)/18
	},
	LogTail:  {value: logTail, enclose: encloseLogTail, series: enclosedSeries(logTailDerivatives), third: logTailThird},
	Deviance: {value: deviance, enclose: encloseDeviance, series: enclosedSeries(devianceDerivatives), third: func(x span, _ float64) float64 { return logThird(x.Lo) }},
	Square: {
		value:   func(x, _ float64) float64 { return x * x },
		enclose: func(x span, _ float64) span { return x.Sqr() },
		series:  func(x, _ float64) taylor.Series { return taylor.Relative(0x1p-52, x*x, 2*x, 1) },
		third:   func(span, float64) float64 { return 0 },
	},
	Power: {
		value: func(x, k float64) float64 {
			if whole(k) && math.Abs(k) <= shortPower {
				return multiplyOut(x, int(k))
			}
			return math.Pow(x, k)
		},
		enclose: func(x span, k float64) span { return powerOf(x, k, 0) },
		series:  powerSeries,
		third: func(x span, k float64) float64 {
			return roundUp(math.Abs(k*(k-1)*(k-2)) * powerOf(x, k, 3).Mag())
		},
	},
}

// roundUp covers a few roundings and an underflow in computing a bound.
func roundUp(bound float64) float64 { return bound*(1+floatSlack) + taylor.Tiny }

// enclosedSeries makes a series from enclosures of a function and its first two
// derivatives.
func enclosedSeries(derivatives func(span) (f, f1, f2 span)) func(x, k float64) taylor.Series {
	return func(x, _ float64) taylor.Series {
		f, f1, f2 := derivatives(interval.Point(x))
		return taylor.Enclosed(f, f1, f2.Scale(0.5))
	}
}

func logSeries(log, x float64) taylor.Series {
	r := 1 / x
	return taylor.Relative(floatSlack, log, r, -0.5*r*r)
}

func logThird(least float64) float64 {
	r := 1 / math.Abs(least)
	return roundUp(2 * r * r * r)
}

// logisticPair returns logistic(x), logistic(-x) and exp(-|x|).
func logisticPair(x float64) (p, q, e float64) {
	e = elementary.Exp(-math.Abs(x))
	larger := 1 / (1 + e)
	if x < 0 {
		return e * larger, larger, e
	}
	return larger, e * larger, e
}

func logisticSlopeBound(x span) float64 {
	p, q, _ := logisticPair(x.Mig())
	return roundUp(p * q)
}

func multiplyOut(x float64, n int) float64 {
	if n < 0 {
		return 1 / multiplyOut(x, -n)
	}
	if math.IsNaN(x) {
		return x
	}
	y := 1.0
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			y *= x
		}
		x *= x
	}
	return y
}

// powerOf encloses x^(k-less).
func powerOf(x span, k float64, less int) span {
	switch {
	case whole(k) && math.Abs(k) < 1<<30:
		return x.PowInt(int(k) - less)
	case whole(k) && x.Lo < 0:
		size := x.Abs().Pow(interval.Point(k).Shift(-float64(less)))
		return size.Hull(size.Neg())
	}
	return x.Pow(interval.Point(k).Shift(-float64(less)))
}

func powerSeries(x, k float64) taylor.Series {
	switch {
	case !whole(k) || math.Abs(k) > shortPower || k == 0:
		at, exponent := interval.Point(x), interval.Point(k)
		curve := exponent.Mul(exponent.Shift(-1)).Scale(0.5)
		return taylor.Enclosed(powerOf(at, k, 0), powerOf(at, k, 1).Scale(k), powerOf(at, k, 2).Mul(curve))
	case k < 0:
		r := 1 / x
		f := multiplyOut(r, -int(k))
		return taylor.Relative(floatSlack, f, k*f*r, k*(k-1)/2*f*r*r)
	}
	p := multiplyOut(x, int(k)-2)
	return taylor.Relative(floatSlack, p*x*x, k*p*x, k*(k-1)/2*p)
}
