package taylor

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

const (
	// roundoff covers the relative error of up to seven roundings.
	roundoff = 0x1p-50
	// outward covers the relative error of a sum of up to 2²⁰ bounds, each of
	// which took a few operations.
	outward = 1 + 0x1p-30
	// mostBlame keeps blame finite, so that shares of it can be compared.
	mostBlame = 1e140
)

// Model stands for a function that is within Rem of Poly on the cube. An
// infinite Rem says nothing.
type Model struct {
	Poly Quadratic
	Rem  float64
	// Blame estimates how much of Rem is due to each variable. It steers
	// subdivision, and no bound rests on it.
	Blame []float64

	// Bounds on the sums of the magnitudes of the linear and the quadratic
	// coefficients. An operand must have been measured since it last changed.
	linear, curved float64
}

// Models returns n models of the function 0.
func (s Space) Models(n int) []Model {
	models, storage := make([]Model, n), make([]float64, n*(s.size+s.dim))
	for i := range models {
		models[i].Poly, models[i].Blame = storage[:s.size:s.size], storage[s.size:][:s.dim:s.dim]
		storage = storage[s.size+s.dim:]
	}
	return models
}

// Variable makes m the model of variable i, which spans the side.
func (s Space) Variable(m *Model, i int, side interval.Interval) {
	m.Start(0, 0)
	if mid, radius := side.MidRad(); radius < math.Inf(1) {
		m.Poly[0], m.Poly[1+i] = mid, radius
	} else {
		m.Rem, m.Blame[i] = radius, mostBlame
	}
	s.Measure(m)
}

// Start makes m the model of a constant within radius of centre.
func (m *Model) Start(centre, radius float64) {
	clear(m.Poly)
	clear(m.Blame)
	m.Poly[0], m.Rem, m.linear, m.curved = centre, radius, 0, 0
}

// Unknown makes m a model that says nothing, and blames no variable.
func (m *Model) Unknown() { m.Start(0, math.Inf(1)) }

// Flatten makes m the model that says only that the function lies in r. It keeps
// the shares of blame.
func (m *Model) Flatten(r interval.Interval) {
	clear(m.Poly)
	m.Rem, m.linear, m.curved = math.Inf(1), 0, 0
	if mid, radius := r.MidRad(); radius < math.Inf(1) && math.Abs(mid) < math.Inf(1) {
		m.Poly[0], m.Rem = mid, radius
	}
	total := Tiny
	for _, b := range m.Blame {
		total += b
	}
	for i, b := range m.Blame {
		m.Blame[i] = b / total * capped(m.Rem)
	}
}

// capped returns x, or mostBlame if x is more than that or NaN.
func capped(x float64) float64 {
	if x < mostBlame {
		return x
	}
	return mostBlame
}

// Norm bounds the magnitude of m's polynomial on the cube.
func (m *Model) Norm() float64 { return math.Abs(m.Poly[0]) + m.linear + m.curved }

// Measure readies m for use as an operand.
func (s Space) Measure(m *Model) {
	var linear, curved float64
	for _, c := range m.Poly[1 : 1+s.dim] {
		linear += math.Abs(c)
	}
	for _, c := range m.Poly[1+s.dim:] {
		curved += math.Abs(c)
	}
	m.linear, m.curved = linear*outward, curved*outward
}

// Settle measures m, whose function lies in r, and flattens it if r alone says more.
func (s Space) Settle(m *Model, r interval.Interval) {
	s.Measure(m)
	if !(2*m.Rem <= r.Hi-r.Lo && m.Rem+m.Norm() < math.Inf(1)) {
		m.Flatten(r)
	}
}

// AddScaled adds k times a to m, for any k within radius of the one given.
func (m *Model) AddScaled(k, radius float64, a *Model) {
	sum, lost := addProduct(m.Poly[0], k, a.Poly[0])
	m.Poly.AddScaled(k, a.Poly)
	m.Poly[0] = sum
	size := math.Abs(k)
	m.linear += size * a.linear
	m.curved += size * a.curved
	if radius != 0 {
		lost += radius * (a.Norm() + a.Rem)
	}
	m.Rem = (m.Rem+size*a.Rem+lost+0x1p-51*(m.linear+m.curved))*(1+roundoff) + Tiny
	m.inherit(size, a)
}

// addProduct returns c + k*a and what rounding loses of it. The errors of constants are found
// exactly, since they may be huge beside the rest and cancel, as in x - 1e11.
func addProduct(c, k, a float64) (sum, lost float64) {
	product := float64(k * a)
	sum = c + product
	back := sum - c
	return sum, math.Abs(math.FMA(k, a, -product)) + math.Abs((c-(sum-back))+(product-back))
}

// inherit adds a's blame, scaled, to m's. Blame that grows too large is scaled
// down as a whole, which keeps its shares.
func (m *Model) inherit(by float64, a *Model) {
	by = capped(by)
	var total float64
	for i, b := range a.Blame[:len(m.Blame)] {
		m.Blame[i] += by * b
		total += m.Blame[i]
	}
	if total > mostBlame {
		for i := range m.Blame {
			m.Blame[i] *= mostBlame / total
		}
	}
}

// blameVariation adds amount to m's blame, shared as a's variation is.
func (s Space) blameVariation(m *Model, amount float64, a *Model) {
	amount = capped(amount)
	per := 1 / (a.linear + a.curved + capped(a.Rem) + Tiny)
	if !(per > 0) {
		return
	}
	at := 1 + s.dim
	for i := range s.dim {
		m.Blame[i] += amount * (per*math.Abs(a.Poly[1+i]) + min(1, per*a.Blame[i]))
		for j := i; j < s.dim; j++ {
			half := amount / 2 * (per * math.Abs(a.Poly[at]))
			m.Blame[i] += half
			m.Blame[j] += half
			at++
		}
	}
}

// Accuse blames the variables that a varies with for a model that is Unknown.
func (s Space) Accuse(m, a *Model) { s.blameVariation(m, 1, a) }

// Widen adds an error that is caused by a's variation to m's remainder.
func (s Space) Widen(m *Model, by float64, a *Model) {
	m.Rem = (m.Rem+by)*(1+roundoff) + Tiny
	s.blameVariation(m, by, a)
}

// Multiply sets m to a model of a*b.
func (s Space) Multiply(m, a, b *Model) {
	s.Product(m.Poly, a.Poly, b.Poly)
	normA, normB := a.Norm(), b.Norm()
	dropped := a.linear*b.curved + a.curved*b.linear + a.curved*b.curved
	m.Rem = (dropped+normA*b.Rem+normB*a.Rem+a.Rem*b.Rem+roundoff*normA*normB)*outward + Tiny
	clear(m.Blame)
	m.inherit(normA+a.Rem+Tiny, b)
	m.inherit(normB+b.Rem+Tiny, a)
	if dropped > 0 {
		s.blameVariation(m, dropped/2, a)
		s.blameVariation(m, dropped/2, b)
	}
}

// Reach returns the hull of m's constant and r.
func (m *Model) Reach(r interval.Interval) interval.Interval {
	return interval.Interval{Lo: min(r.Lo, m.Poly[0]), Hi: max(r.Hi, m.Poly[0])}
}

// Apply sets m to a model of f(a). The series is f's at a's constant, over is
// a.Reach of a's range, and third bounds f's third derivative there.
func (s Space) Apply(m, a *Model, over interval.Interval, f Series, third float64) {
	s.Compose(m.Poly, a.Poly, f.Coef)
	slope, curve := math.Abs(f.Coef[1]), math.Abs(f.Coef[2])
	e := max(over.Hi-a.Poly[0], a.Poly[0]-over.Lo)
	// e² differs from the square of a's linear part by (e - linear)(e + linear).
	rest := a.curved + a.Rem
	dropped := curve*rest*(2*a.linear+rest) + math.Abs(third)/6*e*e*e
	rounded := f.Err[0] + (f.Err[1]+f.Err[2]*e)*e + roundoff*(slope*(a.linear+a.curved)+curve*a.linear*a.linear)
	m.Rem = (slope*a.Rem+dropped+rounded)*outward + Tiny*(1+a.linear)
	clear(m.Blame)
	m.inherit(slope, a)
	s.blameVariation(m, dropped+Tiny, a)
}

// Exp sets m to a model of exp(a), given that a lies in r, and returns its range.
func (s Space) Exp(m, a *Model, r interval.Interval) interval.Interval {
	over, image := a.Reach(r), r.Exp()
	s.Apply(m, a, over, ExpSeries(a.Poly[0]), ExpBound(over))
	s.Settle(m, image)
	return image
}

// Sharpen returns the part of r that the measured model m allows.
func (s Space) Sharpen(m *Model, r interval.Interval) interval.Interval {
	// Each variable's own parabola is bounded exactly, and cross terms by their size.
	var above, below float64
	at := 1 + s.dim
	for i := range s.dim {
		slope, curve := math.Abs(m.Poly[1+i]), m.Poly[at]
		above += parabolaPeak(slope, curve)
		below += parabolaPeak(slope, -curve)
		for _, c := range m.Poly[at+1 : at+s.dim-i] {
			above += math.Abs(c)
			below += math.Abs(c)
		}
		at += s.dim - i
	}
	slack := m.Rem + 0x1p-51*math.Abs(m.Poly[0])
	if lo := m.Poly[0] - (below+slack)*outward; lo > r.Lo {
		r.Lo = lo
	}
	if hi := m.Poly[0] + (above+slack)*outward; hi < r.Hi {
		r.Hi = hi
	}
	return r
}

// parabolaPeak returns the greatest slope*t + curve*t² on [-1, 1], for slope >= 0.
func parabolaPeak(slope, curve float64) float64 {
	if slope < -2*curve {
		return slope / (-4 * curve) * slope
	}
	return slope + curve
}
