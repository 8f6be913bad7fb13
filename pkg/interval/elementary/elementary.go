// Package elementary computes exponentials and logarithms of float64 with a
// derived bound on their error over the whole range, which package math does
// not offer. NaN and Inf follow math's conventions.
//
// The derivations count in u = 2^-53, the greatest relative error of one
// rounding. They hold whether or not the compiler fuses a product with a sum,
// since that only removes a rounding.
package elementary

import "math"

// A result differs from the true value y by at most its bound times |y|, plus
// one smallest subnormal if it underflows. It is infinite only if a value
// within that bound overflows.
const (
	// RelErr holds for Exp, Log, Log1p, Logistic and Softplus alike.
	RelErr = 5 * 0x1p-53
	// ExpRelErr is the sharper bound for Exp.
	ExpRelErr = 1.25 * 0x1p-53
	// LogRelErr is the sharper bound for Log and Log1p.
	LogRelErr = 2.5 * 0x1p-53
)

// ln 2 in two parts. The first has 35 bits, so its product with an integer
// below 2^18 is exact.
const (
	ln2Hi = 0x1.62e42fefcp-1
	ln2Lo = math.Ln2 - ln2Hi
)

// pair is a number to twice the usual precision: hi + lo.
type pair struct{ hi, lo float64 }

// Exp returns e^x.
//
// With x = k·ln2/128 + r and |r| < 0.00271, e^x = 2^(k/128)·(1+p) for
// p = e^r - 1. The first step of the reduction is exact and the second errs by
// 0.003u. The Taylor polynomial is 0.005u short of p, and rounding it, scaling
// it and adding the table's low part cost 0.003u each, as does leaving out that
// part's product with p. The last sum adds u: under 1.03u in all.
func Exp(x float64) float64 {
	const toInteger = 0x1.8p52 // adding it rounds to a whole number
	if !(math.Abs(x) < 746) {
		if x < 0 {
			return 0
		}
		return x * math.Inf(1)
	}
	shifted := x*(128/math.Ln2) + toInteger
	k, whole := int32(math.Float64bits(shifted)), shifted-toInteger
	r := x - whole*(ln2Hi/128) - whole*(ln2Lo/128)
	r2 := r * r
	p := r + r2*((1.0/2+r*(1.0/6))+r2*(1.0/24+r*(1.0/120)))
	t := &powersOfTwo[k&127]
	y := t.hi + (t.lo + t.hi*p)
	e := k >> 7
	if -1022 <= e && e <= 1023 {
		return float64(y * twoTo(e))
	}
	return float64(y * twoTo(e/2) * twoTo(e-e/2)) // only the second product rounds
}

// twoTo returns 2^e for e from -1022 to 1023.
func twoTo(e int32) float64 { return math.Float64frombits(uint64(e+1023) << 52) }

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	switch {
	case 0x1p-1022 <= x && x <= math.MaxFloat64:
		return logPlus(x, 0, 0)
	case x == 0:
		return math.Inf(-1)
	case x < 0:
		return math.NaN()
	case x < 1:
		return logPlus(x*0x1p54, -54, 0)
	}
	return x
}

// Log1p returns log(1+x).
//
// Near 0 it is the polynomial of logPlus, within 1.1u. Elsewhere 1+x = w+d
// exactly, and log(1+x) is log w + d/w to within u², against a result above 1/257.
func Log1p(x float64) float64 {
	switch {
	case math.Abs(x) < 0x1p-54:
		return x
	case math.Abs(x) < 1.0/256:
		return x + log1pLessLinear(x)
	case -1 < x && x < 0x1p53:
		w := 1 + x
		return logPlus(w, 0, (x-(w-1))/w)
	}
	return Log(1 + x)
}

// logPlus returns log(x·2^e) + small for a positive normal x and |small| <= u.
//
// With x·2^e = 2^k·m, m in [181/256, 362/256), and c the multiple of 1/128
// nearest to m, the result y is k·ln2 + log c + log(1+r) for r = (m-c)/c, and
// |r| < min(0.0056, 1.01|y|). The leading parts of the first two terms are
// multiples of 2^-35, so their sum is exact; it is 0 or larger than r, so the
// error of adding r is recovered exactly. What remains is 1.02u from the
// division, 0.2u from cutting the series short, 0.05u from rounding the low
// parts and u from the last sum: under 2.3u in all.
func logPlus(x float64, e int64, small float64) float64 {
	const (
		lowestBits = 0x3fe6a00000000000 // 181/256
		toMultiple = 0x1p45             // adding it rounds to a multiple of 1/128
	)
	bits := int64(math.Float64bits(x))
	binades := (bits - lowestBits) >> 52
	m := math.Float64frombits(uint64(bits - binades<<52))
	shifted := m + toMultiple
	c := shifted - toMultiple
	t := &logarithms[math.Float64bits(shifted)&255-firstLogarithm]
	r := (m - c) / c
	k := float64(binades + e)
	lead := k*ln2Hi + t.hi
	sum := lead + r
	return sum + ((lead - sum + r) + (k*ln2Lo + t.lo + small) + log1pLessLinear(r))
}

// log1pLessLinear returns log(1+r) - r by its Taylor polynomial.
func log1pLessLinear(r float64) float64 {
	r2 := r * r
	return r2 * ((-1.0/2 + r*(1.0/3)) + r2*((-1.0/4+r*(1.0/5))+r2*(-1.0/6+r*(1.0/7))))
}

// Logistic returns 1/(1+e^-x). Exp's error reaches the result undiminished at
// worst, and a sum and a quotient add u each: under 3.1u.
func Logistic(x float64) float64 {
	e := Exp(-math.Abs(x))
	if x < 0 {
		return e / (1 + e)
	}
	return 1 / (1 + e)
}

// Softplus returns log(1+e^x). Log1p does not magnify Exp's error, and the sum
// has no cancellation: under 1.03u + 2.3u + u.
func Softplus(x float64) float64 {
	return max(x, 0) + Log1p(Exp(-math.Abs(x)))
}
