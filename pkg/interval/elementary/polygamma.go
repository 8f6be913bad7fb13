package elementary

import "math"

// asymptotic is where the series below reach full precision.
const asymptotic = 12

// Digamma returns the derivative of log Γ for x >= 0, and NaN below. It is good
// to about 1e-15 times max(1, |result|), with no proven bound.
func Digamma(x float64) float64 {
	if x < 0 {
		return math.NaN()
	}
	sum := 0.0
	for x = math.Abs(x); x < asymptotic; x++ {
		sum += 1 / x
	}
	z := 1 / (x * x)
	tail := z * (1.0/12 - z*(1.0/120-z*(1.0/252-z*(1.0/240-z*(1.0/132-z*(691.0/32760-z/12))))))
	return Log(x) - 0.5/x - tail - sum
}

// Trigamma returns the second derivative of log Γ for x >= 0, and NaN below. It
// is good to about 1e-15 of the result, with no proven bound.
func Trigamma(x float64) float64 {
	if x < 0 {
		return math.NaN()
	}
	sum := 0.0
	for ; x < asymptotic; x++ {
		sum += 1 / (x * x)
	}
	z := 1 / (x * x)
	tail := z * (1.0/6 - z*(1.0/30-z*(1.0/42-z*(1.0/30-z*(5.0/66-z*(691.0/2730-z*(7.0/6)))))))
	return sum + (1+0.5/x+tail)/x
}
