package condense

import (
	"math"

	"github.com/bip/bip/pkg/interval/elementary"
)

// tally is a sum of terms that are not negative. But for underflow, it is within doubt of sum + lost.
type tally struct{ sum, lost, doubt float64 }

// plus keeps what its addition loses, so the doubt does not grow with the length of a sum.
func (a tally) plus(b tally) tally {
	sum := a.sum + b.sum
	if !(sum < math.Inf(1)) {
		return tally{sum: sum}
	}
	lost := min(a.sum, b.sum) - (sum - max(a.sum, b.sum))
	return tally{sum, a.lost + b.lost + lost, a.doubt + b.doubt + ulp*(math.Abs(a.lost)+math.Abs(b.lost)+math.Abs(lost))}
}

func (a tally) value() float64 { return a.sum + a.lost }

// weigh returns the sum of c x, for x that are good to two roundings.
func weigh(c, x []float64) tally {
	roundings := float64(len(x)/4 + 9)
	var p, q, r, s float64
	for ; len(x) >= 4 && len(c) >= 4; c, x = c[4:], x[4:] {
		p, q, r, s = p+c[0]*x[0], q+c[1]*x[1], r+c[2]*x[2], s+c[3]*x[3]
	}
	for i, x := range x {
		p += c[i] * x
	}
	sum := (p + q) + (r + s)
	return tally{sum: sum, doubt: sum * (roundings * ulp / 2)}
}

// weighLogs returns the sum of c log(1 + x), for c in order and x >= 0 that are good to two roundings.
// Rows with the same c share one logarithm, of a product that is kept less 1 so that a small x
// keeps its digits. That is good to five roundings a row.
func weighLogs(c, x []float64) tally {
	n := len(x)
	if c[0] == c[n-1] {
		const likelyToOverflow = 1e3
		if x[0] < likelyToOverflow {
			if log := elementary.Log1p(productLessOne(x)); log < math.Inf(1) {
				return tally{sum: c[0] * log, doubt: c[0] * (float64(5*n+10)*min(1, log) + 4*log) * (ulp / 2)}
			}
		}
		log := logOfProduct(x)
		return tally{sum: c[0] * log, doubt: c[0] * (float64(5*n+10) + 6*log) * (ulp / 2)}
	}
	return weighLogs(c[:n/2], x[:n/2]).plus(weighLogs(c[n/2:], x[n/2:]))
}

// logOfProduct returns the log of the product of 1 + x over a batch. It keeps the exponents apart, and so cannot overflow.
func logOfProduct(x []float64) float64 {
	const fraction, bias = 1<<52 - 1, 1023
	p, q, exponents := 1.0, 1.0, 0
	for _, x := range x {
		if !(x < math.Inf(1)) {
			return x
		}
		bits := math.Float64bits(1 + x)
		p, q, exponents = q, p*math.Float64frombits(bits&fraction|bias<<52), exponents+int(bits>>52)-bias
	}
	return elementary.Log(p*q) + float64(exponents)*math.Ln2
}

func productLessOne(x []float64) float64 {
	if len(x) == 1 {
		return x[0]
	}
	times := func(a, b float64) float64 { return a*(1+b) + b }
	var p, q, r, s float64
	for ; len(x) >= 4; x = x[4:] {
		p, q, r, s = times(p, x[0]), times(q, x[1]), times(r, x[2]), times(s, x[3])
	}
	for _, x := range x {
		p = times(p, x)
	}
	return times(times(p, q), times(r, s))
}
