package bigmath

import (
	"math/big"
	"sync"
)

// Erf returns the error function of x. Beyond |x| = 12, where it is within
// 2^-200 of ±1, it returns the value at the nearer end.
func Erf(x *big.Float) *big.Float {
	const limit = 12
	y := extended(x, guard)
	if Abs(y).Cmp(whole(limit)) > 0 {
		y.SetInt64(int64(limit * y.Sign()))
	}
	// erf x = 2/√π · e^(-x²) · Σ x(2x²)^k / (1·3·…·(2k+1))
	square := Mul(y, y)
	sum := taylor(y, scaled(square, 1), func(k int) int { return 2*k + 1 })
	return rounded(Div(scaled(Mul(sum, Exp(Neg(square))), 1), Sqrt(rounded(pi(), y.Prec()))), x.Prec())
}

const (
	gammaBits     = 384
	stirlingFrom  = 128
	stirlingTerms = 40 // the next is below 2^-370 from stirlingFrom on
)

// stirling holds B₂ₖ/(2k(2k-1)) for k >= 1, by the Akiyama-Tanigawa triangle.
var stirling = sync.OnceValue(func() (coefficients []*big.Float) {
	var row []*big.Rat
	for n := int64(0); n <= 2*stirlingTerms; n++ {
		row = append(row, big.NewRat(1, n+1))
		for j := n; j > 0; j-- {
			row[j-1].Sub(row[j-1], row[j]).Mul(row[j-1], big.NewRat(j, 1))
		}
		if n > 0 && n%2 == 0 {
			c := new(big.Rat).Quo(row[0], big.NewRat(n*(n-1), 1))
			coefficients = append(coefficients, new(big.Float).SetPrec(gammaBits).SetRat(c))
		}
	}
	return coefficients
})

var halfLogTwoPi = sync.OnceValue(func() *big.Float {
	return scaled(Log(rounded(scaled(pi(), 1), gammaBits)), -1)
})

// Lgamma returns log Γ(x) for x > 0, to 2^-360 of max(1, |result|) at best.
func Lgamma(x *big.Float) *big.Float {
	if x.Cmp(whole(1)) == 0 || x.Cmp(whole(2)) == 0 {
		return new(big.Float).SetPrec(x.Prec())
	}
	y, product := rounded(x, gammaBits), whole(1)
	for ; y.Cmp(whole(stirlingFrom)) < 0; y = Add(y, whole(1)) {
		product = Mul(product, y)
	}
	sum := Add(Sub(Mul(Sub(y, big.NewFloat(0.5)), Log(y)), y), halfLogTwoPi())
	power, square := y, Mul(y, y)
	for _, c := range stirling() {
		sum, power = Add(sum, Div(c, power)), Mul(power, square)
	}
	return rounded(Sub(sum, Log(product)), x.Prec())
}

// Digamma returns the derivative of Lgamma, to about 110 bits.
func Digamma(x *big.Float) *big.Float { return derivative(Lgamma, x) }

// Trigamma returns the second derivative of Lgamma, to about 110 bits.
func Trigamma(x *big.Float) *big.Float { return derivative(Digamma, x) }

// Tetragamma returns the third derivative of Lgamma, to about 110 bits.
func Tetragamma(x *big.Float) *big.Float { return derivative(Trigamma, x) }

// derivative takes a central difference over 2^-60 of x.
func derivative(f func(*big.Float) *big.Float, x *big.Float) *big.Float {
	y := rounded(x, gammaBits)
	h := scaled(y, -60)
	return rounded(Div(Sub(f(Add(y, h)), f(Sub(y, h))), scaled(h, 1)), x.Prec())
}
