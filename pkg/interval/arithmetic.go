package interval

import "math"

// Neg returns -x.
func (x Interval) Neg() Interval { return Interval{-x.Hi, -x.Lo} }

// Add encloses x+y.
func (x Interval) Add(y Interval) Interval {
	if x.IsEmpty() || y.IsEmpty() {
		return Empty()
	}
	if sum := (Interval{addDown(x.Lo, y.Lo), addUp(x.Hi, y.Hi)}); !sum.IsEmpty() {
		return sum
	}
	return Entire() // Inf-Inf
}

// Sub encloses x-y.
func (x Interval) Sub(y Interval) Interval { return x.Add(y.Neg()) }

// Shift encloses x+c.
func (x Interval) Shift(c float64) Interval { return x.Add(Point(c)) }

// Scale encloses c*x.
func (x Interval) Scale(c float64) Interval {
	switch {
	case x.IsEmpty() || math.IsNaN(c):
		return Empty()
	case c < 0:
		return products(x.Hi, c, x.Lo, c)
	}
	return products(x.Lo, c, x.Hi, c)
}

// Mul encloses x*y.
func (x Interval) Mul(y Interval) Interval {
	if x.IsEmpty() || y.IsEmpty() {
		return Empty()
	}
	if x.Lo < 0 && x.Hi > 0 {
		if y.Lo < 0 && y.Hi > 0 {
			return products(x.Lo, y.Hi, x.Lo, y.Lo).Hull(products(x.Hi, y.Lo, x.Hi, y.Hi))
		}
		x, y = y, x
	}
	if x.Lo < 0 {
		x, y = x.Neg(), y.Neg()
	}
	switch { // x >= 0 by now
	case y.Lo >= 0:
		return products(x.Lo, y.Lo, x.Hi, y.Hi)
	case y.Hi <= 0:
		return products(x.Hi, y.Lo, x.Lo, y.Hi)
	}
	return products(x.Hi, y.Lo, x.Hi, y.Hi)
}

// products returns [a*b, c*d] rounded outward. Its first case spares the usual
// operands two calls.
func products(a, b, c, d float64) Interval {
	lo, hi := float64(a*b), float64(c*d)
	if math.Abs(lo) >= residualFloor && math.Abs(hi) >= residualFloor {
		return Interval{
			stepUp(lo, -count(math.FMA(a, b, -lo) < 0)),
			stepUp(hi, count(math.FMA(c, d, -hi) > 0)),
		}
	}
	return Interval{mulDown(a, b), mulUp(c, d)}
}

// Div encloses x/y. A zero at one end of y is approached from inside y, so that
// 1/[0, b] is [1/b, +Inf]. If y is zero, or has zero inside, the result is the
// entire line, unless x is zero.
func (x Interval) Div(y Interval) Interval {
	switch {
	case x.IsEmpty() || y.IsEmpty():
		return Empty()
	case x == Interval{}:
		return x
	case y == Interval{} || y.Lo < 0 && y.Hi > 0:
		return Entire()
	case y.Lo < 0:
		x, y = x.Neg(), y.Neg()
	}
	switch { // y >= 0 by now
	case x.Lo >= 0:
		return Interval{divDown(x.Lo, y.Hi), divUp(x.Hi, y.Lo)}
	case x.Hi <= 0:
		return Interval{divDown(x.Lo, y.Lo), divUp(x.Hi, y.Hi)}
	}
	return Interval{divDown(x.Lo, y.Lo), divUp(x.Hi, y.Lo)}
}

// Recip encloses 1/x.
func (x Interval) Recip() Interval { return Point(1).Div(x) }

// Abs returns |x|.
func (x Interval) Abs() Interval {
	switch {
	case x.IsEmpty():
		return Empty()
	case x.Lo > 0:
		return x
	case x.Hi < 0:
		return x.Neg()
	}
	return Interval{0, max(-x.Lo, x.Hi)}
}

// Min returns the range of min(x, y).
func (x Interval) Min(y Interval) Interval {
	if x.IsEmpty() || y.IsEmpty() {
		return Empty()
	}
	return Interval{min(x.Lo, y.Lo), min(x.Hi, y.Hi)}
}

// Max returns the range of max(x, y).
func (x Interval) Max(y Interval) Interval { return x.Neg().Min(y.Neg()).Neg() }

// Sqr encloses x².
func (x Interval) Sqr() Interval {
	if x = x.Abs(); x.IsEmpty() {
		return x
	}
	return products(x.Lo, x.Lo, x.Hi, x.Hi)
}

// Sqrt encloses the square root of x.
func (x Interval) Sqrt() Interval { return increasing(x.nonNegative(), sqrtAt) }

// PowInt encloses x^n, with x^0 = 1. At a point it is at most 6|n| floats wide.
func (x Interval) PowInt(n int) Interval {
	switch {
	case x.IsEmpty():
		return Empty()
	case n == 0:
		return Point(1)
	case n%2 == 0:
		x = x.Abs()
	}
	size := uint(n)
	if n < 0 {
		x, size = x.Recip(), -size
	}
	up := func(v float64) float64 {
		if v < 0 {
			return -power(-v, size, mulDown)
		}
		return power(v, size, mulUp)
	}
	return Interval{0 - up(-x.Lo), up(x.Hi)}
}

// increasing encloses an increasing function over x, given enclosures at points.
func increasing(x Interval, at func(float64) Interval) Interval {
	switch {
	case x.IsEmpty():
		return Empty()
	case x.IsPoint():
		return at(x.Lo)
	}
	return Interval{at(x.Lo).Lo, at(x.Hi).Hi}
}

// increasingOdd is increasing for an odd function, given enclosures at points >= 0.
func increasingOdd(x Interval, at func(float64) Interval) Interval {
	return increasing(x, func(v float64) Interval {
		if v < 0 {
			return at(-v).Neg()
		}
		return at(v)
	})
}
