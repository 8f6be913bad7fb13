// Package bigmath gives tests reference values in high precision. It shares no
// code with package interval and calls no transcendental function of package math.
//
// Arguments must be finite and inside the function's domain, and are never
// changed. A result has the precision of its most precise argument and is right
// in all but its last few bits, unless its function says otherwise.
package bigmath

import (
	"math/big"
	"sync"
)

// Precision is the number of bits that [New] gives.
const Precision = 256

// guard is the number of extra bits carried inside a function.
const guard = 64

// New returns x exactly, with [Precision] bits.
func New(x float64) *big.Float { return new(big.Float).SetPrec(Precision).SetFloat64(x) }

// Add returns x+y.
func Add(x, y *big.Float) *big.Float { return new(big.Float).Add(x, y) }

// Sub returns x-y.
func Sub(x, y *big.Float) *big.Float { return new(big.Float).Sub(x, y) }

// Mul returns x*y.
func Mul(x, y *big.Float) *big.Float { return new(big.Float).Mul(x, y) }

// Div returns x/y.
func Div(x, y *big.Float) *big.Float { return new(big.Float).Quo(x, y) }

// Neg returns -x.
func Neg(x *big.Float) *big.Float { return new(big.Float).Neg(x) }

// Abs returns |x|.
func Abs(x *big.Float) *big.Float { return new(big.Float).Abs(x) }

// Sqrt returns the square root of x.
func Sqrt(x *big.Float) *big.Float { return new(big.Float).Sqrt(x) }

// PowInt returns x^n.
func PowInt(x *big.Float, n int) *big.Float {
	switch {
	case n < 0:
		return Div(whole(1), PowInt(x, -n))
	case n == 0:
		return rounded(whole(1), x.Prec())
	case n%2 == 1:
		return Mul(x, PowInt(x, n-1))
	}
	return PowInt(Mul(x, x), n/2)
}

// Pow returns x^y for x > 0.
func Pow(x, y *big.Float) *big.Float {
	return rounded(Exp(Mul(Log(extended(x, guard)), y)), max(x.Prec(), y.Prec()))
}

// Exp returns e^x. Beyond |x| = 2^20, far outside float64's range, it returns
// the value at the nearer end.
func Exp(x *big.Float) *big.Float {
	const limit = 1 << 20
	y := extended(x, guard)
	if Abs(y).Cmp(whole(limit)) > 0 {
		y.SetInt64(int64(limit * y.Sign()))
	}
	halvings := max(0, exponent(y)+8)
	y = scaled(y, -halvings)
	sum := taylor(rounded(whole(1), y.Prec()), y, func(k int) int { return k })
	for range halvings {
		sum = Mul(sum, sum)
	}
	return rounded(sum, x.Prec())
}

// Log returns the natural logarithm of x.
func Log(x *big.Float) *big.Float {
	// log m = 2 atanh((m-1)/(m+1)) for m in [3/4, 3/2).
	y := extended(x, guard)
	e := exponent(Div(y, big.NewFloat(0.75))) - 1
	m := scaled(y, -e)
	z := Div(Sub(m, whole(1)), Add(m, whole(1)))
	sum := Add(scaled(oddPowers(z, Mul(z, z)), 1), Mul(rounded(ln2(), y.Prec()), whole(e)))
	return rounded(sum, x.Prec())
}

// Log1p returns log(1+x).
func Log1p(x *big.Float) *big.Float {
	if exponent(x) < -int(x.Prec()) {
		return Sub(x, scaled(Mul(x, x), -1))
	}
	return rounded(Log(Add(extended(x, x.Prec()), whole(1))), x.Prec())
}

// Log10 returns the decimal logarithm of x.
func Log10(x *big.Float) *big.Float {
	y := extended(x, guard)
	return rounded(Div(Log(y), Log(rounded(whole(10), y.Prec()))), x.Prec())
}

// Logistic returns 1/(1+e^-x).
func Logistic(x *big.Float) *big.Float { return Div(whole(1), Add(whole(1), Exp(Neg(x)))) }

// Softplus returns log(1+e^x).
func Softplus(x *big.Float) *big.Float {
	if x.Sign() > 0 {
		return Add(x, Softplus(Neg(x)))
	}
	return Log1p(Exp(x))
}

// Sinh returns the hyperbolic sine of x.
func Sinh(x *big.Float) *big.Float {
	if exponent(x) < 0 {
		return taylor(x, Mul(x, x), func(k int) int { return 2 * k * (2*k + 1) })
	}
	return scaled(Sub(Exp(x), Exp(Neg(x))), -1)
}

// Cosh returns the hyperbolic cosine of x.
func Cosh(x *big.Float) *big.Float { return scaled(Add(Exp(x), Exp(Neg(x))), -1) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x *big.Float) *big.Float { return Div(Sinh(x), Cosh(x)) }

// Sin returns the sine of x.
func Sin(x *big.Float) *big.Float {
	r := lessTurns(x)
	return rounded(taylor(r, Neg(Mul(r, r)), func(k int) int { return 2 * k * (2*k + 1) }), x.Prec())
}

// Cos returns the cosine of x.
func Cos(x *big.Float) *big.Float {
	r := lessTurns(x)
	one := rounded(whole(1), r.Prec())
	return rounded(taylor(one, Neg(Mul(r, r)), func(k int) int { return 2 * k * (2*k - 1) }), x.Prec())
}

// Tan returns the tangent of x.
func Tan(x *big.Float) *big.Float { return Div(Sin(x), Cos(x)) }

// lessTurns returns x less a whole multiple of 2π, with guard bits to spare
// even where its sine or cosine nearly vanishes.
func lessTurns(x *big.Float) *big.Float {
	turn := scaled(Pi(), 1)
	turns, _ := Div(x, turn).Int(nil)
	return rounded(Sub(x, Mul(turn, new(big.Float).SetInt(turns))), x.Prec()+2*guard)
}

// Atan returns the arctangent of x.
func Atan(x *big.Float) *big.Float {
	y, halvings := extended(x, guard), 0
	for ; y.Sign() != 0 && exponent(y) > -4; halvings++ {
		y = Div(y, Add(whole(1), Sqrt(Add(whole(1), Mul(y, y)))))
	}
	return rounded(scaled(oddPowers(y, Neg(Mul(y, y))), halvings), x.Prec())
}

// constantBits is the precision of π and log 2, which caps that of every function.
const constantBits = 4096

// Pi returns π to 4096 bits.
func Pi() *big.Float { return new(big.Float).Copy(pi()) }

var (
	pi = sync.OnceValue(func() *big.Float { return scaled(Atan(rounded(whole(1), constantBits)), 2) })

	ln2 = sync.OnceValue(func() *big.Float {
		third := Div(rounded(whole(1), constantBits), whole(3))
		return scaled(oddPowers(third, Mul(third, third)), 1)
	})
)

// taylor sums the series whose term k is term k-1 times z/divisor(k).
func taylor(first, z *big.Float, divisor func(k int) int) *big.Float {
	sum, term := first, first
	for k := 1; !negligible(term, sum); k++ {
		term = Div(Mul(term, z), whole(divisor(k)))
		sum = Add(sum, term)
	}
	return sum
}

// oddPowers sums x·z^k/(2k+1) over k >= 0.
func oddPowers(x, z *big.Float) *big.Float {
	sum, power := x, x
	for k := 1; !negligible(power, sum); k++ {
		power = Mul(power, z)
		sum = Add(sum, Div(power, whole(2*k+1)))
	}
	return sum
}

func negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || exponent(term) < exponent(sum)-int(sum.Prec())
}

func whole(n int) *big.Float                      { return new(big.Float).SetInt64(int64(n)) }
func exponent(x *big.Float) int                   { return x.MantExp(nil) }
func scaled(x *big.Float, e int) *big.Float       { return new(big.Float).SetMantExp(x, e) }
func rounded(x *big.Float, bits uint) *big.Float  { return new(big.Float).SetPrec(bits).Set(x) }
func extended(x *big.Float, bits uint) *big.Float { return rounded(x, x.Prec()+bits) }
