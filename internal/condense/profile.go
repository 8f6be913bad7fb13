package condense

import (
	"math"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval/elementary"
)

// negligible exceeds all that underflow can lose in one row, and is far from underflow itself.
const negligible = 1e-150

// A profile is a smooth function φ >= 0, computed for a batch of arguments at a time.
// The errors below are relative, beside a negligible absolute one.
type profile interface {
	// total returns the sum of c φ(u), for c > 0, to within 5 roundings a row and 16 more.
	total(c, u []float64) float64
	// slopes sets φ' and φ''/2 at u, to within 16 roundings, and returns the total.
	slopes(first, second, c, u []float64) float64
	// thirds bounds |φ'''| within reach of u, to within 16 roundings, given φ''/2 at u.
	thirds(third, second, u, reach []float64)
	// extremes moves the ends of stretches to where φ is as low, and as high, as it gets on them.
	extremes(lo, hi []float64)
	// sag bounds -φ''/2 from above.
	sag() float64
	// node builds φ(u).
	node(g *formula.Graph, u formula.Node) formula.Node
}

// sumLogs returns the sum of c log(1 + x), for x >= 0 and c in order. Rows that share
// their c share one logarithm, of a product that is kept less 1 so that a small x keeps its digits.
func sumLogs(c, x []float64) float64 {
	times := func(a, b float64) float64 { return a*(1+b) + b }
	n := len(x)
	if n == 1 {
		return c[0] * elementary.Log1p(x[0])
	}
	if c[0] == c[n-1] {
		var p, q, r, s float64
		rest := x
		for ; len(rest) >= 4; rest = rest[4:] {
			p, q, r, s = times(p, rest[0]), times(q, rest[1]), times(r, rest[2]), times(s, rest[3])
		}
		for _, x := range rest {
			p = times(p, x)
		}
		if all := times(times(p, q), times(r, s)); all < math.Inf(1) {
			return c[0] * elementary.Log1p(all)
		}
	}
	return sumLogs(c[:n/2], x[:n/2]) + sumLogs(c[n/2:], x[n/2:])
}

// growth bounds exp(x) for x from 0 to 1.
func growth(x float64) float64 { return 1 + x + x*x }

// softplus is log(1 + exp(u)), the row of a logistic regression.
type softplus struct{}

func (p softplus) total(c, u []float64) float64 {
	var decays [batch]float64
	return p.decay(decays[:len(u)], c, u)
}

// decay is total, and sets decays to exp(-|u|).
func (softplus) decay(decays, c, u []float64) float64 {
	var ramps [batch]float64
	for i, u := range u {
		ramps[i], decays[i] = positivePart(u), elementary.Exp(-math.Abs(u))
	}
	return kernels.Dot(c, ramps[:len(u)]) + sumLogs(c, decays)
}

func (p softplus) slopes(first, second, c, u []float64) float64 {
	total := p.decay(first, c, u)
	for i, decay := range first {
		larger := 1 / (1 + decay)
		sides := [2]float64{larger, decay * larger}
		first[i], second[i] = sides[math.Float64bits(u[i])>>63], sides[0]*sides[1]/2
	}
	return total
}

// |φ”'| is at most φ”, whose logarithm has a slope within 1 of 0, and peaks at sqrt(3)/18.
func (softplus) thirds(third, second, u, reach []float64) {
	for i, e := range reach {
		if e <= 1 {
			third[i] = min(0.0963, 2*second[i]*growth(e))
		} else {
			third[i] = min(0.0963, elementary.Exp(e-math.Abs(u[i])))
		}
	}
}

func (softplus) extremes(_, _ []float64) {}

func (softplus) sag() float64 { return 0 }

func (softplus) node(g *formula.Graph, u formula.Node) formula.Node {
	return g.Apply(formula.Softplus, u)
}

// exponential is exp(u), the row of a Poisson or a survival regression.
type exponential struct{}

func (exponential) total(c, u []float64) (sum float64) {
	for i, u := range u {
		sum += c[i] * elementary.Exp(u)
	}
	return sum
}

func (exponential) slopes(first, second, c, u []float64) float64 {
	for i, u := range u {
		first[i] = elementary.Exp(u)
		second[i] = first[i] / 2
	}
	return kernels.Dot(c, first)
}

func (exponential) thirds(third, second, u, reach []float64) {
	for i, e := range reach {
		if e <= 1 {
			third[i] = 2 * second[i] * growth(e)
		} else {
			third[i] = elementary.Exp(u[i] + e)
		}
	}
}

func (exponential) extremes(_, _ []float64) {}

func (exponential) sag() float64 { return 0 }

func (exponential) node(g *formula.Graph, u formula.Node) formula.Node {
	return g.Apply(formula.Exp, u)
}

// heavyTail is log(1 + u²), the row of a Student or a Cauchy regression.
type heavyTail struct{}

func (heavyTail) total(c, u []float64) float64 {
	var squares [batch]float64
	for i, u := range u {
		squares[i] = u * u
	}
	return sumLogs(c, squares[:len(u)])
}

func (p heavyTail) slopes(first, second, c, u []float64) float64 {
	for i, u := range u {
		r := 1 / (1 + u*u)
		first[i], second[i] = 2*u*r, ((1-u)*r)*((1+u)*r)
	}
	return p.total(c, u)
}

// φ”' is the real part of 4/(u + i)³. Its size peaks at 2.915, and is under 12|u|.
func (heavyTail) thirds(third, _, u, reach []float64) {
	for i, e := range reach {
		size := math.Abs(u[i])
		nearest := positivePart(size - e)
		square := 1 + nearest*nearest
		third[i] = min(2.915, 12*(size+e), 4/(square*math.Sqrt(square)))
	}
}

func (heavyTail) extremes(lo, hi []float64) {
	for i, l := range lo {
		lo[i], hi[i] = positivePart(l)+positivePart(-hi[i]), max(-l, hi[i])
	}
}

func (heavyTail) sag() float64 { return 0.125 }

func (heavyTail) node(g *formula.Graph, u formula.Node) formula.Node {
	return g.Apply(formula.Log1p, g.Mul(u, u))
}

func positivePart(x float64) float64 { return (x + math.Abs(x)) / 2 }
