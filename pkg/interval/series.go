package interval

// series is a power series cut short. Its last coefficient is an interval wide
// enough to stand for all the terms from there on.
type series []Interval

// newSeries keeps the first n terms of a series. It serves arguments at which,
// from term n on, the terms alternate and shrink, or each is at most half the
// one before: either way they sum to between 0 and 2 times term n.
func newSeries(n int, coefficient func(k int) Interval) series {
	s := make(series, n+1)
	for k := range s {
		s[k] = coefficient(k)
	}
	s[n] = s[n].Mul(Interval{0, 2})
	return s
}

// at encloses the sum of the whole series at z.
func (s series) at(z Interval) Interval {
	sum := s[len(s)-1]
	for k := len(s) - 2; k >= 0; k-- {
		sum = sum.Mul(z).Add(s[k])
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
