package interval

import "math"

// series is a power series cut short. Its last coefficient is an interval wide
// enough to stand for all the terms from there on.
type series []coefficient

type coefficient struct {
	Interval
	mid, radius float64
}

// newSeries keeps the first n terms of a series. It serves arguments at which,
// from term n on, the terms alternate and shrink, or each is at most half the
// one before: either way they sum to between 0 and 2 times term n.
func newSeries(n int, term func(k int) Interval) series {
	s := make(series, n+1)
	for k := range s {
		c := &s[k]
		if c.Interval = term(k); k == n {
			c.Interval = c.Mul(Interval{0, 2})
		}
		c.mid, c.radius = c.MidRad()
	}
	return s
}

// at encloses the sum of the whole series at a finite z. The later terms count for little, so
// they are summed in floating point with a running bound on the error, which is far quicker.
func (s series) at(z Interval) Interval {
	const exactTerms = 3
	x, doubt := z.MidRad()
	var value, radius float64
	for k := len(s) - 1; k >= exactTerms; k-- {
		product := value * x
		radius = radius*(math.Abs(x)+doubt) + math.Abs(value)*doubt + s[k].radius
		value = product + s[k].mid
		radius += 0x1p-53*(math.Abs(product)+math.Abs(value)) + 0x1p-1000
	}
	radius *= 1 + 1e-9
	sum := Interval{-radius, radius}.Shift(value)
	for k := exactTerms - 1; k >= 0; k-- {
		sum = sum.Mul(z).Add(s[k].Interval)
	}
	return sum
}

// inverseFactorial encloses 1/n!.
func inverseFactorial(n int) Interval {
	product := Point(1)
	for k := 2; k <= n; k++ {
		product = product.Scale(float64(k))
	}
	return product.Recip()
}

// ratio encloses a/b.
func ratio(a, b float64) Interval { return Point(a).Div(Point(b)) }
