package taylor

import (
	"math"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// A function of a curve is found as the power series that solves its differential equation. What
// the series leaves of that equation, its defect, then bounds its error.
//
// No range enters, so each result holds for every function within the argument's remainder.

// generous covers the error of a bound that is an exponential.
const generous = 1.001

// solve sets c to the series of (1 + αe) y' = (βy + 1 - y₀) e', for y₀ = y(0), where e is a's
// polynomial less its constant, and α and y₀ are 0 or 1. It bounds the integral of the defect's
// magnitude from 0 to any t.
func (c *Curve) solve(a *Curve, alpha, beta, y0 float64) (defect float64) {
	c.Start(y0, 0)
	y, e := &c.coef, &a.coef
	var sloped [degree + 1]float64
	for j := 1; j <= a.top; j++ {
		sloped[j] = beta * float64(j) * e[j]
	}
	norm := y0
	for m := 1; m <= degree; m++ {
		var sum float64
		for j := min(m, a.top); j > 0; j-- {
			sum += (sloped[j&degree] - alpha*float64(m-j)*e[j&degree]) * y[(m-j)&degree]
		}
		y[m] = (1-y0)*e[m] + sum*reciprocals[m]
		norm += math.Abs(y[m])
	}
	var beyond float64
	for j := 1; j <= a.top; j++ {
		beyond += math.Abs(y[degree+1-j])
		defect += (math.Abs(sloped[j])/(degree+1) + alpha*math.Abs(e[j])) * beyond
	}
	return defect + longRoundoff*a.swing*(max(alpha, math.Abs(beta))*norm+1-y0) + Tiny*norm
}

// Exp sets c to a curve of exp(a).
func (c *Curve) Exp(a *Curve) {
	const widest = 40
	if !(a.swing+a.Rem < widest) {
		c.Unknown()
		return
	}
	var y Curve
	defect := y.solve(a, 0, 1, 1)
	y.finish(degree, (defect+a.Rem)*elementary.Exp(a.swing+a.Rem)*generous)
	at := elementary.Exp(a.coef[0])
	c.Start(0, 0)
	c.AddScaled(at, 2*elementary.ExpRelErr*at+0x1p-1070, &y)
}

// relative sets c to a less its constant, over a base. It returns the least of 1 + c, or NaN if
// that may come near 0.
func (c *Curve) relative(a *Curve, base interval.Interval) (room float64) {
	move := *a
	move.coef[0] = 0
	c.Affine(interval.Interval{}, base.Recip(), &move)
	if room = 1 - c.swing - c.Rem; !(room > 0x1p-10) {
		return math.NaN()
	}
	return room
}

// Log sets c to a curve of the logarithm of a plus some constant. The sum lies in base at a's centre,
// and its logarithm in at.
func (c *Curve) Log(a *Curve, base, at interval.Interval) {
	var e Curve
	room := e.relative(a, base)
	if math.IsNaN(room) {
		c.Unknown()
		return
	}
	defect := c.solve(&e, 1, 0, 0)
	centre, radius := at.MidRad()
	c.coef[0] = centre
	c.finish(degree, (defect+e.Rem)/room+radius)
}

// Power sets c to a curve of a to the power k, which lies in at for a's centre.
func (c *Curve) Power(a *Curve, k float64, at interval.Interval) {
	const steepest = 1e9
	var e, y Curve
	room := e.relative(a, interval.Point(a.coef[0]))
	if math.IsNaN(room) || !(math.Abs(k) < steepest) {
		c.Unknown()
		return
	}
	// As 1 + e lies between room and its inverse, so many powers of that bound every ratio.
	growth := elementary.Exp(-(2*math.Abs(k) + 1) * elementary.Log(room))
	defect := y.solve(&e, 1, k, 1)
	y.finish(degree, (defect+math.Abs(k)*e.Rem)*growth*generous)
	c.Affine(interval.Interval{}, at, &y)
}

// Wave sets c to a curve of p cos(e) + q sin(e), where e is a less its centre.
func (c *Curve) Wave(a *Curve, p, q interval.Interval) {
	var cos, sin Curve
	var sloped [degree + 1]float64
	for j := range sloped {
		sloped[j] = float64(j) * a.coef[j]
	}
	cos.coef[0] = 1
	norm := 1.0
	for m := 1; m <= degree; m++ {
		var x, y float64
		for j := min(m, a.top); j > 0; j-- {
			x, y = x-sloped[j]*sin.coef[m-j], y+sloped[j]*cos.coef[m-j]
		}
		cos.coef[m], sin.coef[m] = x*reciprocals[m], y*reciprocals[m]
		norm += math.Abs(cos.coef[m]) + math.Abs(sin.coef[m])
	}
	// The pair solves y' = i e' y, whose solutions keep their magnitude.
	defect, beyond := (longRoundoff*a.swing+Tiny)*norm, 0.0
	for j := 1; j <= a.top; j++ {
		beyond += math.Abs(cos.coef[degree+1-j]) + math.Abs(sin.coef[degree+1-j])
		defect += math.Abs(sloped[j]) / (degree + 1) * beyond
	}
	cos.finish(degree, defect+a.Rem)
	sin.finish(degree, defect+a.Rem)
	c.Affine(interval.Interval{}, p, &cos)
	k, radius := q.MidRad()
	c.AddScaled(k, radius, &sin)
}

// Primitive sets c to a curve of f(a), given that f lies in at for a's centre, and a curve of f'(a)
// that holds for every function within a's remainder.
func (c *Curve) Primitive(a, slope *Curve, at interval.Interval) {
	var rate, product Curve
	for j := 1; j <= a.top; j++ {
		rate.coef[j-1] = float64(j) * a.coef[j]
	}
	rate.finish(max(a.top-1, 0), degree*0x1p-53*a.swing)
	product.Multiply(slope, &rate)
	c.Start(at.MidRad())
	for j := 1; j <= degree; j++ {
		c.coef[j] = product.coef[j-1] * reciprocals[j]
	}
	c.finish(degree, c.Rem+product.Rem+math.Abs(product.coef[degree])+roundoff*product.Norm()+(slope.Norm()+slope.Rem)*a.Rem)
}
