// Package interval is rigorous interval arithmetic on float64: the result of
// every operation contains its exact value at every point of its arguments.
//
// Intervals are closed sets of extended reals. [-Inf, -Inf] is the value of
// log(0), 0*Inf is 0, and Inf-Inf is the entire line. A function whose argument
// is partly outside its domain encloses its values on the part inside, and is
// empty if there is no such part. An empty argument gives an empty result,
// except in [Interval.Hull].
//
// Sums, products, quotients and square roots are rounded outward to the nearest
// float, so a result that float64 can hold is exact. The other functions rest
// on those and on the error bounds of package elementary, never on the
// transcendental functions of package math.
package interval

import "math"

// Interval is the set of x with Lo <= x <= Hi. The zero value is the point 0.
type Interval struct{ Lo, Hi float64 }

// Point returns the interval that holds x alone. It is empty if x is NaN.
func Point(x float64) Interval { return Interval{x, x} }

// Entire returns [-Inf, +Inf].
func Entire() Interval { return Interval{-inf, inf} }

// Empty returns the interval that holds nothing.
func Empty() Interval { return Point(math.NaN()) }

// IsEmpty reports whether x holds nothing.
func (x Interval) IsEmpty() bool { return !(x.Lo <= x.Hi) }

// IsPoint reports whether x holds exactly one value.
func (x Interval) IsPoint() bool { return x.Lo == x.Hi }

// Contains reports whether v lies in x.
func (x Interval) Contains(v float64) bool { return x.Lo <= v && v <= x.Hi }

// Clamp returns the member of x nearest to v, and never -0.
func (x Interval) Clamp(v float64) float64 { return max(x.Lo, min(x.Hi, v)) + 0 }

// Mid returns a point of x: its centre to rounding, 0 for the entire line, and
// the farthest finite float for a half-line. It is NaN if x is empty.
func (x Interval) Mid() float64 {
	switch {
	case x.IsEmpty():
		return math.NaN()
	case x.IsPoint():
		return x.Lo
	case x.Lo == -x.Hi:
		return 0
	}
	if mid := (x.Lo + x.Hi) / 2; math.Abs(mid) <= math.MaxFloat64 {
		return mid
	}
	return max(-math.MaxFloat64, min(x.Lo/2+x.Hi/2, math.MaxFloat64))
}

// MidRad returns Mid and a radius such that x lies within mid ± rad.
func (x Interval) MidRad() (mid, rad float64) {
	if x.IsPoint() {
		return x.Lo, 0
	}
	mid = x.Mid()
	return mid, max(addUp(mid, -x.Lo), addUp(x.Hi, -mid))
}

// Width returns Hi-Lo rounded up. It is NaN if x is empty.
func (x Interval) Width() float64 {
	switch {
	case x.IsEmpty():
		return math.NaN()
	case x.IsPoint():
		return 0
	}
	return addUp(x.Hi, -x.Lo)
}

// Mag returns the greatest absolute value in x. It is NaN if x is empty.
func (x Interval) Mag() float64 { return x.Abs().Hi }

// Mig returns the least absolute value in x. It is NaN if x is empty.
func (x Interval) Mig() float64 { return x.Abs().Lo }

// Hull returns the least interval that holds both x and y. If one is empty,
// that is the other.
func (x Interval) Hull(y Interval) Interval {
	switch {
	case x.IsEmpty():
		return y
	case y.IsEmpty():
		return x
	}
	return Interval{min(x.Lo, y.Lo), max(x.Hi, y.Hi)}
}

// Intersect returns the points common to x and y.
func (x Interval) Intersect(y Interval) Interval {
	if both := (Interval{max(x.Lo, y.Lo), min(x.Hi, y.Hi)}); !both.IsEmpty() {
		return both
	}
	return Empty()
}

// nonNegative returns the part of x at or above zero.
func (x Interval) nonNegative() Interval { return x.Intersect(Interval{0, inf}) }
