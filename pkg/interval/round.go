package interval

import "math"

// Directed rounding. Each operation is done to nearest, an exact test finds on
// which side of the true result it fell, and it moves one float if need be.
// Products are written float64(a*b), which forbids fusing them with a sum.

const (
	signBit = 1 << 63
	infBits = 0x7ff << 52

	// residualFloor is a magnitude of p above which a*b-p, if it is not zero,
	// is too large to underflow to zero.
	residualFloor = 0x1p-900
)

var inf = math.Inf(1)

// Up returns the least float64 above x. +Inf and NaN are returned unchanged.
func Up(x float64) float64 {
	switch {
	case x == 0:
		return math.SmallestNonzeroFloat64
	case x <= math.MaxFloat64:
		return stepUp(x, 1)
	}
	return x
}

// Down returns the greatest float64 below x. -Inf and NaN are returned unchanged.
func Down(x float64) float64 { return -Up(-x) }

// stepUp moves x up by n floats, which must not take it across zero. It does
// not branch, since the direction of a rounding cannot be predicted.
func stepUp(x float64, n int64) float64 {
	bits := int64(math.Float64bits(x))
	return math.Float64frombits(uint64(bits + n*(bits>>63|1)))
}

func count(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// addDown returns a+b rounded down, and NaN for Inf-Inf. Taking the larger
// operand from the rounded sum is exact (Dekker), so one of the two tests is
// exact; rounding is monotone, so the other never holds falsely.
func addDown(a, b float64) float64 {
	s := a + b
	return stepUp(s, -(count(s-a > b) | count(s-b > a)))
}

// addUp returns a+b rounded up, and NaN for Inf-Inf.
func addUp(a, b float64) float64 {
	s := a + b
	return stepUp(s, count(s-a < b)|count(s-b < a))
}

// excess returns a number with the sign of a*b-p, where p is zero or within a
// few binades of a*b, or either is infinite. It is NaN if a*b-p is undefined.
func excess(a, b, p float64) float64 {
	if math.Abs(p) >= residualFloor {
		return math.FMA(a, b, -p)
	}
	a, ea := math.Frexp(a)
	b, eb := math.Frexp(b)
	return math.FMA(a, b, -math.Ldexp(p, -ea-eb))
}

// mulUp returns a*b rounded up, with 0*Inf = 0.
func mulUp(a, b float64) float64 {
	p := float64(a * b)
	switch {
	case math.Abs(p) >= residualFloor:
		return stepUp(p, count(math.FMA(a, b, -p) > 0))
	case a == 0 || b == 0:
		return 0
	case excess(a, b, p) > 0:
		return Up(p)
	}
	return p
}

// mulDown returns a*b rounded down, with 0*Inf = 0.
func mulDown(a, b float64) float64 { return 0 - mulUp(-a, b) }

// divUp returns a/b rounded up for b >= 0, with 0/0 = 0. Inf/Inf gives the
// upper end of the half-line that its sign allows.
func divUp(a, b float64) float64 {
	q := a / math.Abs(b)
	switch {
	case a == 0:
		return 0
	case math.IsNaN(q):
		return max(a, 0)
	case q == 0 && a > 0 && b < inf, q != 0 && excess(q, b, a) < 0:
		return Up(q)
	}
	return q
}

// divDown is divUp's counterpart.
func divDown(a, b float64) float64 { return 0 - divUp(-a, b) }

// sqrtAt encloses the square root of x >= 0. IEEE 754 has math.Sqrt round correctly.
func sqrtAt(x float64) Interval {
	s := math.Sqrt(x)
	e := excess(s, s, x)
	return Interval{stepUp(s, -count(e > 0)), stepUp(s, count(e < 0))}
}

// power returns x^n for x >= 0 and n > 0, with every product rounded by mul.
func power(x float64, n uint, mul func(a, b float64) float64) float64 {
	for ; n&1 == 0; n >>= 1 {
		x = mul(x, x)
	}
	result := x
	for n >>= 1; n > 0; n >>= 1 {
		x = mul(x, x)
		if n&1 == 1 {
			result = mul(result, x)
		}
	}
	return result
}

// around encloses a constant that the compiler has rounded to nearest.
func around(c float64) Interval { return Interval{Down(c), Up(c)} }

// widen moves v out by n floats each way, stopping at zero and at infinity.
// Each step covers at least 2^-53 of v, and at least one smallest subnormal.
// The sign of v, even that of a zero, is taken to be right.
func widen(v float64, n uint64) Interval {
	size := math.Float64bits(v) &^ signBit
	near := math.Float64frombits(size - min(size, n))
	far := math.Float64frombits(min(size+n, infBits))
	if math.Signbit(v) {
		return Interval{-far, -near}
	}
	return Interval{near, far}
}
