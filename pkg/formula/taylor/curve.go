package taylor

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

const (
	degree = 15
	// longRoundoff covers the relative error of a sum of degree + 1 terms, each of which took a few operations.
	longRoundoff = 0x1p-48
)

// Curve is a model of high order in one variable. It stands for a function that is within Rem of
// a polynomial for -1 <= t <= 1. A Rem that is not finite says nothing. The zero value is the function 0.
//
// The result of an operation must not be one of its operands.
type Curve struct {
	Rem float64
	// coef is 0 beyond top, and swing bounds the sum of its magnitudes beyond the constant.
	coef  [degree + 1]float64
	top   int
	swing float64
}

// Start makes c the curve of a constant within radius of centre.
func (c *Curve) Start(centre, radius float64) {
	*c = Curve{Rem: radius}
	c.coef[0] = centre
}

// Unknown makes c a curve that says nothing.
func (c *Curve) Unknown() { c.Start(0, math.Inf(1)) }

// Known reports whether c says anything.
func (c *Curve) Known() bool { return c.Rem+c.Norm() < math.Inf(1) }

// Flatten makes c say only that the function lies in r.
func (c *Curve) Flatten(r interval.Interval) {
	if c.Start(r.MidRad()); !c.Known() {
		c.Unknown()
	}
}

// Variable makes c the curve of the variable, which spans the side.
func (c *Curve) Variable(side interval.Interval) {
	if c.Flatten(side); c.Known() {
		c.coef[1], c.swing, c.top, c.Rem = c.Rem, c.Rem, 1, 0
	}
}

// Centre returns the polynomial's value at 0.
func (c *Curve) Centre() float64 { return c.coef[0] }

// Norm bounds the polynomial's magnitude.
func (c *Curve) Norm() float64 { return math.Abs(c.coef[0]) + c.swing }

// At returns the polynomial's value and slope at t.
func (c *Curve) At(t float64) (value, slope float64) {
	for k := c.top; k >= 0; k-- {
		value, slope = value*t+c.coef[k], slope*t+value
	}
	return value, slope
}

// finish measures coefficients that have been set up to top, and gives up those that are lost in rounding.
func (c *Curve) finish(top int, rem float64) {
	var swing float64
	for _, x := range c.coef[1 : top+1] {
		swing += math.Abs(x)
	}
	for ; top > 0 && math.Abs(c.coef[top]) <= 0x1p-56*swing; top-- {
		rem += math.Abs(c.coef[top])
		c.coef[top] = 0
	}
	c.top, c.swing, c.Rem = top, swing*outward, rem*outward+Tiny
}

// AddScaled adds k times a to c, for any k within radius of the one given.
func (c *Curve) AddScaled(k, radius float64, a *Curve) {
	sum, lost := addProduct(c.coef[0], k, a.coef[0])
	top, swing := max(c.top, a.top), 0.0
	for i := 1; i <= top; i++ {
		c.coef[i] += k * a.coef[i]
		swing += math.Abs(c.coef[i])
	}
	if radius != 0 {
		lost += radius * (a.Norm() + a.Rem)
	}
	size := math.Abs(k)
	c.coef[0], c.top, c.swing = sum, top, swing*outward
	c.Rem = (c.Rem+size*a.Rem+lost+0x1p-52*(swing+size*a.swing))*(1+roundoff) + Tiny
}

// Affine sets c to offset + factor*a, for any numbers in those intervals.
func (c *Curve) Affine(offset, factor interval.Interval, a *Curve) {
	k, radius := factor.MidRad()
	c.Start(offset.MidRad())
	c.AddScaled(k, radius, a)
}

// Shift adds k to c.
func (c *Curve) Shift(k float64) {
	sum, lost := addProduct(c.coef[0], 1, k)
	c.coef[0] = sum
	c.Widen(lost)
}

// Widen adds an error to c's remainder.
func (c *Curve) Widen(by float64) { c.Rem = (c.Rem + by) * (1 + roundoff) }

// Multiply sets c to a curve of a*b.
func (c *Curve) Multiply(a, b *Curve) {
	if a.top > b.top {
		a, b = b, a
	}
	c.coef = [degree + 1]float64{}
	// beyond is the size of the terms of b that the one of a carries past the degree.
	var dropped, beyond float64
	for i, x := range a.coef[:a.top+1] {
		row := b.coef[:min(b.top, degree-i)+1]
		to := c.coef[i:][:len(row)]
		for j, y := range row {
			to[j] += x * y
		}
		if i > 0 {
			beyond += math.Abs(b.coef[degree+1-i])
			dropped += math.Abs(x) * beyond
		}
	}
	normA, normB := a.Norm(), b.Norm()
	rounded := 0x1p-52*math.Abs(c.coef[0]) + longRoundoff*(a.swing*normB+b.swing*normA)
	c.finish(min(a.top+b.top, degree), dropped+rounded+normA*b.Rem+normB*a.Rem+a.Rem*b.Rem)
}

// Polynomial sets c to a curve of the sum of coefficients[k] times a to the power k.
func (c *Curve) Polynomial(coefficients []float64, a *Curve) {
	var spare Curve
	now, next := c, &spare
	if len(coefficients)%2 == 1 {
		now, next = next, now
	}
	now.Start(0, 0)
	for k := len(coefficients) - 1; k >= 0; k-- {
		next.Multiply(now, a)
		next.Shift(coefficients[k])
		now, next = next, now
	}
}

// Restrict sets c to a's curve on the stretch centre ± radius, which must lie within -1 and 1.
func (c *Curve) Restrict(a *Curve, centre, radius float64) {
	t := Curve{coef: [degree + 1]float64{centre, radius}, top: 1, swing: radius}
	c.Polynomial(a.coef[:a.top+1], &t)
	c.Widen(a.Rem)
}

// Settle flattens c if r, in which its function lies, says more.
func (c *Curve) Settle(r interval.Interval) {
	if !(2*c.Rem <= r.Hi-r.Lo && c.Known()) {
		c.Flatten(r)
	}
}

// monotone reports whether the polynomial's slope is shown to keep its sign.
func (c *Curve) monotone() bool {
	var rest float64
	for k := 2; k <= c.top; k++ {
		rest += float64(k) * math.Abs(c.coef[k])
	}
	return math.Abs(c.coef[1]) > rest*outward
}

// Sharpen returns the part of r that c allows.
func (c *Curve) Sharpen(r interval.Interval) interval.Interval {
	var above, below float64
	if c.monotone() {
		var odd, even float64
		for k := 1; k <= c.top; k++ {
			odd, even = even+c.coef[k], odd
		}
		if c.top%2 == 0 {
			odd, even = even, odd
		}
		above, below = math.Abs(odd)+even, math.Abs(odd)-even
	} else {
		slope := math.Abs(c.coef[1])
		above, below = parabolaPeak(slope, c.coef[2]), parabolaPeak(slope, -c.coef[2])
		for _, x := range c.coef[3:] {
			above, below = above+math.Abs(x), below+math.Abs(x)
		}
	}
	slack := (c.Rem + 0x1p-51*math.Abs(c.coef[0]) + longRoundoff*c.swing) * outward
	if lo := c.coef[0] - (below + slack); lo > r.Lo {
		r.Lo = lo
	}
	if hi := c.coef[0] + (above + slack); hi < r.Hi {
		r.Hi = hi
	}
	return r
}

// Mean encloses the function's mean over a part of the side that the variable spans.
func (c *Curve) Mean(part, side interval.Interval) interval.Interval {
	mid, radius := side.MidRad()
	if !c.Known() || !(radius > 0 && radius < math.Inf(1)) {
		return interval.Entire()
	}
	// Horner's rounding, and that of the ends, which the slope magnifies by the degree at most.
	doubt := (c.Rem+4*longRoundoff*c.swing)*outward + Tiny
	return interval.Interval{Lo: -doubt, Hi: doubt}.Shift(c.rise((part.Lo-mid)/radius, (part.Hi-mid)/radius)).Shift(c.coef[0])
}

// Area returns the polynomial's integral from a to b.
func (c *Curve) Area(a, b float64) float64 { return (c.coef[0] + c.rise(a, b)) * (b - a) }

// rise returns the mean from a to b of the polynomial less its constant.
func (c *Curve) rise(a, b float64) (mean float64) {
	power, products := 1.0, 1.0 // b^k, and the sum of a^i b^(k-i)
	for k := 1; k <= c.top; k++ {
		power *= b
		products = a*products + power
		mean += c.coef[k] * products * reciprocals[k+1]
	}
	return mean
}

var reciprocals = func() (r [degree + 2]float64) {
	for k := range r {
		r[k] = 1 / float64(k)
	}
	return r
}()

// Crossing returns where a monotone polynomial is nearest to a level, and about how far from there
// the function may meet that level. The blur is infinite if c is not shown to be monotone.
func (c *Curve) Crossing(level float64) (t, blur float64) {
	if !c.monotone() || !c.Known() {
		return 0, math.Inf(1)
	}
	noise := c.Rem + 0x1p-51*math.Abs(c.coef[0]) + longRoundoff*c.swing
	for lo, hi, step := -1.0, 1.0, 0; ; step++ {
		value, slope := c.At(t)
		move := (level - value) / slope
		if move > 0 {
			lo = t
		} else {
			hi = t
		}
		if math.Abs(level-value) <= noise/16 || lo == hi || step == 60 {
			return t, noise / math.Abs(slope)
		}
		if t = max(-1, min(t+move, 1)); !(lo < t && t < hi) && (math.Abs(t) < 1 || step > 8) {
			t = (lo + hi) / 2
		}
	}
}

// Quadratic sets m, of a space of one variable, to a model of c's function.
func (s Space) Quadratic(m *Model, c *Curve) {
	rem := c.Rem
	for _, x := range c.coef[3:] {
		rem += math.Abs(x)
	}
	m.Start(0, rem*outward)
	copy(m.Poly, c.coef[:])
	s.Settle(m, interval.Entire())
}

// Adopt makes c a curve of the function of m, a model in one variable.
func (c *Curve) Adopt(m *Model) {
	c.Start(0, 0)
	c.finish(copy(c.coef[:], m.Poly)-1, m.Rem)
}
