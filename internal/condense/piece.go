package condense

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// A function that is within M of a constant on a disc with discRadius times a stretch's half
// width, which holds the Bernstein ellipse ρ = 4, is within 4Mρ^-degree/(ρ - 1) of its interpolant
// at Chebyshev's points (Trefethen, Approximation Theory and Approximation Practice, 8.2).
const (
	degree     = 24
	discRadius = 2.126
	truncation = 4.0 / 3 / (1 << (2 * degree))
	// lebesgue bounds a polynomial of that degree by its values at those points.
	lebesgue = 3.1
)

// points encloses Chebyshev's points on [-1, 1], from 1 down.
var points = func() (s [degree + 1]span) {
	pi := span{Lo: math.Pi, Hi: interval.Up(math.Pi)}
	for j := range s {
		s[j] = pi.Scale(float64(j)).Div(interval.Point(degree)).Cos()
	}
	return s
}()

// piece is a polynomial in s = (x - mid)/radius, for s from -1 to 1.
type piece struct {
	mid, radius float64
	// taylor[k] holds the coefficients of the kth derivative over k!, and norms[k] bounds it.
	taylor [5][]float64
	norms  [5]float64
	// doubt bounds the distance from the function.
	doubt float64
}

// newPiece interpolates a function on a stretch, given its enclosures and how far it strays
// on the stretch's disc.
func newPiece(over span, enclose func(span) span, stray float64) *piece {
	p := new(piece)
	p.mid, p.radius = over.MidRad()
	var values [degree + 1]span
	for j, s := range points {
		values[j] = enclose(s.Scale(p.radius).Shift(p.mid))
	}
	coefficients := interpolate(values)
	for j, s := range points {
		var at span
		for _, c := range slices.Backward(coefficients) {
			at = at.Mul(s).Shift(c)
		}
		p.doubt = max(p.doubt, values[j].Sub(at).Mag())
	}
	p.doubt = 1.001 * (lebesgue*p.doubt + truncation*stray)
	for k := range p.taylor {
		p.taylor[k] = coefficients
		coefficients = nil
		for power, c := range p.taylor[k] {
			if p.norms[k] += 1.001 * math.Abs(c); power > 0 {
				coefficients = append(coefficients, c*float64(power)/float64(k+1))
			}
		}
	}
	return p
}

// interpolate returns the powers' coefficients of a polynomial near the values at the points.
// Nothing rests on its accuracy, which is measured afterwards.
func interpolate(values [degree + 1]span) []float64 {
	centre := values[degree/2].Mid()
	var series [degree + 1]float64
	var noise float64
	for j, v := range values {
		weight := 2.0 / degree
		if j == 0 || j == degree {
			weight /= 2
		}
		for k := range series {
			turn := j * k % (2 * degree)
			series[k] += weight * (v.Mid() - centre) * points[min(turn, 2*degree-turn)].Mid()
		}
		noise = max(noise, v.Width()/16)
	}
	series[0], series[degree] = series[0]/2+centre, series[degree]/2
	last := degree
	for last > 0 && math.Abs(series[last]) < noise {
		last--
	}
	// before and now hold successive Chebyshev polynomials, starting from T₋₁ = s and T₀ = 1.
	before, now, sum := [degree + 2]float64{1: 1}, [degree + 2]float64{1}, make([]float64, last+1)
	for _, c := range series[:last+1] {
		next := [degree + 2]float64{-before[0]}
		for power := range sum {
			sum[power] += c * now[power]
			next[power+1] = 2*now[power] - before[power+1]
		}
		before, now = now, next
	}
	return sum
}

// term returns the kth Taylor coefficient in s at x, for k up to 3, and a bound on its rounding.
func (p *piece) term(k int, x float64) (value, rounding float64) {
	s := (x - p.mid) / p.radius
	for _, c := range slices.Backward(p.taylor[k]) {
		value = value*s + c
	}
	return value, 0x1p-52 * ((degree+8)*p.norms[k] + 2*float64(k+1)*p.norms[k+1])
}

// near returns a quadratic for the function on a part of the stretch.
func (p *piece) near(x span) quadratic {
	mid, radius := x.MidRad()
	q, unit, per := quadratic{centre: mid}, interval.Point(1), interval.Point(p.radius).Recip()
	for k := range q.terms {
		value, rounding := p.term(k, mid)
		q.terms[k], unit = within(rounding).Shift(value).Mul(unit), unit.Mul(per)
	}
	third, rounding := p.term(3, mid)
	reach := radius / p.radius
	q.remainder = 1.001 * (p.doubt + reach*reach*reach*(math.Abs(third)+rounding+reach*p.norms[4]))
	offset := x.Shift(-mid)
	q.values = q.terms[0].Add(q.terms[1].Mul(offset)).Add(q.terms[2].Mul(offset.Sqr())).Add(within(q.remainder))
	return q
}

func within(radius float64) span { return span{Lo: -radius, Hi: radius} }

// quadratic says that, on some stretch, a function lies in values, and is within remainder of a
// polynomial in x - centre whose coefficients lie in terms.
type quadratic struct {
	centre, remainder float64
	terms             [3]span
	values            span
}
