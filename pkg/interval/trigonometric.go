package interval

import (
	"math"
	"math/bits"
)

var (
	// sinh(x)/x and cosh(x) in powers of x², for |x| <= 1.
	sineSeries   = newSeries(9, func(k int) Interval { return inverseFactorial(2*k + 1) })
	cosineSeries = newSeries(10, func(k int) Interval { return inverseFactorial(2 * k) })

	// atan(x)/x in powers of -x², for |x| <= 1/4.
	atanSeries = newSeries(13, func(k int) Interval { return ratio(1, float64(2*k+1)) })

	// The float64 nearest to π/2 lies below it.
	halfPi = Interval{math.Pi / 2, Up(math.Pi / 2)}

	atanOfQuarters = [...]Interval{
		{},
		around(0.24497866312686415417208248121127581),
		around(0.46364760900080611621425623146121440),
		around(0.64350110879328438680280922871732264),
		halfPi.Scale(0.5),
	}
)

// twoOverPi is 2/π in binary, truncated, after one word of zeros for its whole part.
var twoOverPi = [...]uint64{
	0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
	0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
	0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
	0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
	0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
}

// angle is quarter·π/2 + rest + tail, modulo 4π, with |rest| about π/4 at most. The tail is what
// rounding rest left out, and their sum is within 2^-61 of itself of the true remainder.
type angle struct {
	quarter    uint64
	rest, tail float64
}

// reduce splits a finite x by the method of Payne and Hanek. With x = m·2^e for
// a 53-bit integer m, the leading bits of 2/π add only multiples of 8 to x·2/π,
// and those after the next 192 add less than 2^-136. No float64 above π/4 has x·2/π
// within 2^-62 of an integer, so that is small beside any remainder.
func reduce(x float64) angle {
	if math.Abs(x) <= math.Pi/4 {
		return angle{rest: x}
	}
	if x < 0 {
		a := reduce(-x)
		return angle{-a.quarter, -a.rest, -a.tail}
	}
	word := math.Float64bits(x)
	m, skipped := word&(1<<52-1)|1<<52, uint(word>>52-1022+64-53-3)
	window := func(i uint) uint64 {
		word, shift := skipped/64+i, skipped%64
		return twoOverPi[word]<<shift | twoOverPi[word+1]>>(64-shift)
	}
	spill, _ := bits.Mul64(m, window(2))
	high, low := bits.Mul64(m, window(1))
	low, carry := bits.Add64(low, spill, 0)
	high += m*window(0) + carry

	// high:low is x·2/π mod 8 with 125 bits after the point, short by less than
	// 2 in the last. The signed fraction is cut into three exact floats.
	quarter := (high + 1<<60) >> 61
	signed := int64(high - quarter<<61)
	first := float64(signed>>11) * 0x1p-50
	second := float64(int64(high&(1<<11-1)<<32|low>>32)) * 0x1p-93
	third := float64(int64(low&(1<<32-1))) * 0x1p-125

	const upper = 0x1.921fb54442d18p0 // π/2 as a float64
	turns := first + second
	product := float64(turns * upper)
	small := math.FMA(turns, upper, -product) + turns*(math.Pi/2-upper) + (first-turns+second+third)*upper
	rest := product + small
	return angle{quarter, rest, product - rest + small}
}

// sin encloses the sine of a, turned on by some quarters.
//
// In units of 2^-53, each Taylor polynomial is short by under 0.03. The sine's correction to rest
// is at most 0.111 of the result and errs by 6.3 of itself; the cosine's to 1 is at most 0.415,
// errs by 4.2, and has the tail to first order, which costs 0.1. The last sum adds 1: under 2
// and under 3 in all. A fused product only removes a rounding.
func (a angle) sin(quarters uint64) (y Interval) {
	quarters += a.quarter
	r := a.rest
	switch z := r * r; {
	case r == 0:
		y = Point(float64(quarters % 2))
	case quarters%2 == 0:
		p := -1.0/6 + z*(1.0/120+z*(-1.0/5040+z*(1.0/362880+z*(-1.0/39916800+z*(1.0/6227020800+z*(-1.0/1307674368000+z*(1.0/355687428096000)))))))
		y = widen(r+(a.tail*(1-z/2)+r*z*p), 2)
	default:
		p := -1.0/2 + z*(1.0/24+z*(-1.0/720+z*(1.0/40320+z*(-1.0/3628800+z*(1.0/479001600+z*(-1.0/87178291200+z*(1.0/20922789888000)))))))
		if y = widen(1+(z*p-r*a.tail), 3); y.Hi > 1 {
			y.Hi = 1
		}
	}
	if quarters%4 >= 2 {
		return y.Neg()
	}
	return y
}

// SinCos encloses the sine and the cosine of a number.
func SinCos(x float64) (sin, cos Interval) {
	if !(math.Abs(x) < inf) {
		return Point(x).Sin(), Point(x).Cos()
	}
	a := reduce(x)
	return a.sin(0), a.sin(1)
}

// arc is an interval of angles shorter than 7, hence shorter than 5 quarters.
type arc struct{ from, to angle }

// arcOf reduces both ends of x, unless it is too long.
func arcOf(x Interval) (arc, bool) {
	if !(x.Hi-x.Lo < 7) {
		return arc{}, false
	}
	from := reduce(x.Lo)
	if x.IsPoint() {
		return arc{from, from}, true
	}
	return arc{from, reduce(x.Hi)}, true
}

// passes reports whether a may hold a multiple of π/2 that is congruent to
// quarter modulo 4.
func (a arc) passes(quarter uint64) bool {
	first := a.from.quarter + uint64(count(a.from.rest > 0))
	end := a.to.quarter + uint64(count(a.to.rest >= 0))
	return (quarter-first)%4 < (end-first)%8
}

// Sin encloses the sine of x.
func (x Interval) Sin() Interval { return x.sinTurned(0) }

// Cos encloses the cosine of x.
func (x Interval) Cos() Interval { return x.sinTurned(1) }

// sinTurned encloses sin(x + quarters·π/2).
func (x Interval) sinTurned(quarters uint64) Interval {
	if x.IsEmpty() {
		return Empty()
	}
	a, ok := arcOf(x)
	if !ok {
		return Interval{-1, 1}
	}
	y := a.from.sin(quarters)
	if !x.IsPoint() {
		y = y.Hull(a.to.sin(quarters))
	}
	if a.passes(1 - quarters) {
		y.Hi = 1
	}
	if a.passes(3 - quarters) {
		y.Lo = -1
	}
	return y
}

// Tan encloses the tangent of x. It is the entire line if x holds a pole.
func (x Interval) Tan() Interval {
	if x.IsEmpty() {
		return Empty()
	}
	a, ok := arcOf(x)
	if !ok || a.passes(1) || a.passes(3) {
		return Entire()
	}
	return Interval{a.from.sin(0).Div(a.from.sin(1)).Lo, a.to.sin(0).Div(a.to.sin(1)).Hi}
}

// Atan encloses the arctangent of x.
func (x Interval) Atan() Interval { return increasingOdd(x, atanAt) }

func atanAt(x float64) Interval {
	if x > 1 {
		return halfPi.Sub(ratio(1, x).Atan())
	}
	// atan x = atan c + atan((x-c)/(1+xc)), with c the multiple of 1/4 below x.
	quarters := int(4 * x)
	c := float64(quarters) / 4
	z := Point(x).Shift(-c).Div(Point(x).Scale(c).Shift(1))
	return atanSeries.at(z.Sqr().Neg()).Mul(z).Add(atanOfQuarters[quarters])
}
