package condense

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval/elementary"
)

// negligible exceeds all that underflow can lose in one row, and is far from underflow itself.
const negligible = 1e-150

// A profile is a smooth function φ >= 0, computed for a batch of arguments at a time.
// The errors below are relative, beside a negligible absolute one.
type profile interface {
	// total returns the sum of c φ(u), for c > 0.
	total(c, u []float64) tally
	// slopes sets φ' and φ''/2 at u, to within 16 roundings, and returns the total.
	slopes(first, second, c, u []float64) tally
	// thirds bounds |φ'''| within reach of u, to within 16 roundings, given φ''/2 at u.
	thirds(third, second, u, reach []float64)
	// extremes moves the ends of stretches to where φ is as low, and as high, as it gets on them.
	extremes(lo, hi []float64)
	// steepest bounds |φ'| at the complex numbers within reach of u. It is infinite near a singularity.
	steepest(u, reach float64) float64
	// sag bounds -φ''/2 from above.
	sag() float64
	// node builds φ(u).
	node(g *formula.Graph, u formula.Node) formula.Node
	// trace sets c to a curve of φ(u).
	trace(c, u *taylor.Curve)
}

// growth bounds exp(x) for x from 0 to 1.
func growth(x float64) float64 { return 1 + x + x*x }

// softplus is log(1 + exp(u)), the row of a logistic regression.
type softplus struct{}

func (p softplus) total(c, u []float64) tally {
	var decays [batch]float64
	return p.decay(decays[:len(u)], c, u)
}

// decay is total, and sets decays to exp(-|u|).
func (softplus) decay(decays, c, u []float64) tally {
	var ramps [batch]float64
	for i, u := range u {
		ramps[i], decays[i] = positivePart(u), elementary.Exp(-math.Abs(u))
	}
	return weigh(c, ramps[:len(u)]).plus(weighLogs(c, decays))
}

func (p softplus) slopes(first, second, c, u []float64) tally {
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

func (softplus) steepest(_, reach float64) float64 {
	return stray(formula.Softplus, 0, span{}, span{}, reach) / reach
}

func (softplus) sag() float64 { return 0 }

func (softplus) node(g *formula.Graph, u formula.Node) formula.Node {
	return g.Apply(formula.Softplus, u)
}

func (softplus) trace(c, u *taylor.Curve) { formula.Softplus.Trace(c, u, 0) }

// exponential is exp(u), the row of a Poisson or a survival regression.
type exponential struct{}

func (p exponential) total(c, u []float64) tally {
	var first, second [batch]float64
	return p.slopes(first[:len(u)], second[:len(u)], c, u)
}

func (exponential) slopes(first, second, c, u []float64) tally {
	for i, u := range u {
		first[i] = elementary.Exp(u)
		second[i] = first[i] / 2
	}
	return weigh(c, first)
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

func (exponential) steepest(u, reach float64) float64 { return elementary.Exp(u + reach) }

func (exponential) sag() float64 { return 0 }

func (exponential) node(g *formula.Graph, u formula.Node) formula.Node {
	return g.Apply(formula.Exp, u)
}

func (exponential) trace(c, u *taylor.Curve) { c.Exp(u) }

// heavyTail is log(1 + u²), the row of a Student or a Cauchy regression.
type heavyTail struct{}

func (heavyTail) total(c, u []float64) tally {
	var squares [batch]float64
	for i, u := range u {
		squares[i] = u * u
	}
	return weighLogs(c, squares[:len(u)])
}

func (p heavyTail) slopes(first, second, c, u []float64) tally {
	for i, u := range u {
		r := 1 / (1 + u*u)
		first[i], second[i] = 2*u*r, ((1-u)*r)*((1+u)*r)
	}
	return p.total(c, u)
}

// φ”' is the real part of 4/(u + i)³. Its size is under 4√2/((1 + u²)(1 + |u|)), and under 12|u|.
func (heavyTail) thirds(third, _, u, reach []float64) {
	for i, e := range reach {
		size := math.Abs(u[i])
		nearest := positivePart(size - e)
		if third[i] = 5.66 / ((1 + nearest*nearest) * (1 + nearest)); size+e < 0.001 {
			third[i] = 12 * (size + e)
		}
	}
}

func (heavyTail) extremes(lo, hi []float64) {
	for i, l := range lo {
		lo[i], hi[i] = positivePart(l)+positivePart(-hi[i]), max(-l, hi[i])
	}
}

func (heavyTail) steepest(u, reach float64) float64 {
	return 2 / positivePart(0.999*math.Sqrt(1+u*u)-reach)
}

func (heavyTail) sag() float64 { return 0.125 }

func (heavyTail) node(g *formula.Graph, u formula.Node) formula.Node {
	return g.Apply(formula.Log1p, g.Mul(u, u))
}

func (heavyTail) trace(c, u *taylor.Curve) {
	var square taylor.Curve
	square.Multiply(u, u)
	formula.Log1p.Trace(c, &square, 0)
}

func positivePart(x float64) float64 { return (x + math.Abs(x)) / 2 }
