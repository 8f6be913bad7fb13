package interval

import (
	"math"
	"sync"
)

// erfSeries is erf(x)·√π/(2x) in powers of -x², for |x| <= 1.5.
var erfSeries = sync.OnceValue(func() series {
	return newSeries(24, func(k int) Interval { return inverseFactorial(k).Div(Point(float64(2*k + 1))) })
})

// Erf encloses the error function of x.
func (x Interval) Erf() Interval { return increasingOdd(x, erfAt) }

func erfAt(x float64) Interval {
	gauss := Point(x).Sqr().Neg()
	if x <= 1.5 {
		return erfSeries().at(gauss).Mul(around(2 / math.SqrtPi)).Scale(x)
	}
	// Laplace's continued fraction: √π e^(x²) erfc x = 1/(x + (1/2)/(x + (2/2)/(x + ...))).
	// Every tail of it is at least x, so any depth gives an enclosure.
	tail := Interval{x, inf}
	for k := 4 + int(190/(x*x)); k > 0; k-- {
		tail = Point(float64(k) / 2).Div(tail).Shift(x)
	}
	return gauss.Exp().Mul(around(1 / math.SqrtPi)).Div(tail).Neg().Shift(1)
}

// asymptotic is where the Euler-Maclaurin series reach full precision.
const asymptotic = 12

// bernoulli holds B₂, B₄, ... B₁₈ as fractions.
var bernoulli = [...][2]float64{
	{1, 6}, {-1, 30}, {1, 42}, {-1, 30}, {5, 66}, {-691, 2730}, {7, 6}, {-3617, 510}, {43867, 798},
}

// eulerMaclaurin returns Σ B₂ₖ·weight(2k)·z^(k-1) over k >= 1. These series
// diverge, but the functions summed here have even derivatives of one sign, so
// what is left out lies between zero and the first term left out.
func eulerMaclaurin(weight func(n int) Interval) series {
	return newSeries(len(bernoulli)-1, func(k int) Interval {
		return ratio(bernoulli[k][0], bernoulli[k][1]).Mul(weight(2*k + 2))
	})
}

var (
	stirlingSeries = eulerMaclaurin(func(n int) Interval { return ratio(1, float64(n*(n-1))) })
	digammaSeries  = eulerMaclaurin(func(n int) Interval { return ratio(1, float64(n)) })
	zetaTwo        = sync.OnceValue(func() hurwitzZeta { return newHurwitzZeta(2) })
	zetaThree      = sync.OnceValue(func() hurwitzZeta { return newHurwitzZeta(3) })
)

// hurwitzZeta is the function Σ (x+k)^-s over k >= 0, for one s >= 2.
type hurwitzZeta struct {
	s    int
	tail series
}

func newHurwitzZeta(s int) hurwitzZeta {
	return hurwitzZeta{s, eulerMaclaurin(func(n int) Interval {
		weight := inverseFactorial(n)
		for k := range n - 1 {
			weight = weight.Scale(float64(s + k))
		}
		return weight
	})}
}

func (h hurwitzZeta) at(x float64) Interval {
	steps := stepsToAsymptotic(x)
	w := Point(x).Shift(steps).Recip()
	sum := h.tail.at(w.Sqr()).Mul(w).Shift(0.5).Mul(w).Add(ratio(1, float64(h.s-1))).Mul(w.PowInt(h.s - 1))
	for k := steps - 1; k >= 0; k-- {
		sum = sum.Add(Point(x).Shift(k).PowInt(-h.s))
	}
	return sum
}

func stepsToAsymptotic(x float64) float64 { return max(0, math.Ceil(asymptotic-x)) }

// lgammaSeries is lgamma(2+z)/z in powers of -z, for |z| <= 1/2: the
// coefficients are 1-γ, then -(ζ(k)-1)/k for k >= 2.
var lgammaSeries = sync.OnceValue(func() series {
	return newSeries(26, func(k int) Interval {
		if k == 0 {
			return around(0.42278433509846713939348790991759757)
		}
		return newHurwitzZeta(k + 1).at(2).Div(Point(-float64(k + 1)))
	})
})

// Lgamma encloses the logarithm of the gamma function for x >= 0.
func (x Interval) Lgamma() Interval {
	const (
		argMin  = 1.4616321449683623412626595423257213
		minimum = -0.12148629053584960809551455717769158
	)
	if x = x.nonNegative(); x.IsEmpty() {
		return x
	}
	y := lgammaAt(x.Lo)
	if !x.IsPoint() {
		y = y.Hull(lgammaAt(x.Hi))
	}
	if x.Lo <= Up(argMin) && Down(argMin) <= x.Hi {
		y.Lo = Down(minimum)
	}
	return y
}

func lgammaAt(x float64) Interval {
	const halfLogTwoPi = 0.91893853320467274178032973640561764
	// Each z below is x less a nearby integer, which is exact.
	nearTwo := func(z float64) Interval { return lgammaSeries().at(Point(-z)).Scale(z) }
	switch {
	case x < 0.5:
		return nearTwo(x).Sub(log1pAt(x)).Sub(logAt(x))
	case x < 1.5:
		return nearTwo(x - 1).Sub(logAt(x))
	case x < asymptotic:
		product := Point(1)
		for ; x >= 2.5; x-- {
			product = product.Scale(x - 1)
		}
		return nearTwo(x - 2).Add(product.Log())
	}
	w := ratio(1, x)
	correction := stirlingSeries.at(w.Sqr()).Mul(w).Add(around(halfLogTwoPi - 0.5))
	return Point(x).Shift(-0.5).Mul(logAt(x).Shift(-1)).Add(correction)
}

// Digamma encloses the derivative of Lgamma for x >= 0. Near its zero at 1.46
// the enclosure is narrow in absolute terms only.
func (x Interval) Digamma() Interval { return increasing(x.nonNegative(), digammaAt) }

func digammaAt(x float64) Interval {
	if x == 0 {
		return Point(-inf)
	}
	steps := stepsToAsymptotic(x)
	far := Point(x).Shift(steps)
	w := far.Recip()
	sum := digammaSeries.at(w.Sqr()).Mul(w).Shift(0.5).Mul(w)
	for k := steps - 1; k >= 0; k-- {
		sum = sum.Add(Point(x).Shift(k).Recip())
	}
	return far.Log().Sub(sum)
}

// Trigamma encloses the second derivative of Lgamma for x >= 0.
func (x Interval) Trigamma() Interval { return zetaTwo().negated(x).Neg() }

// Tetragamma encloses the third derivative of Lgamma for x >= 0.
func (x Interval) Tetragamma() Interval { return zetaThree().negated(x).Scale(2) }

// negated encloses minus the function, which increases, over the part of x >= 0.
func (h hurwitzZeta) negated(x Interval) Interval {
	return increasing(x.nonNegative(), func(v float64) Interval {
		if v == 0 {
			return Point(-inf)
		}
		return h.at(v).Neg()
	})
}
