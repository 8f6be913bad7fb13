package formula

import (
	"math"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// Trace sets c to a curve of fn(a), as [Func.At] has it.
func (fn Func) Trace(c, a *taylor.Curve, k float64) {
	if c.Unknown(); !a.Known() {
		return
	}
	centre := interval.Point(a.Centre())
	at := func() span { return fn.Over(centre, k) }
	var p, q taylor.Curve
	switch fn {
	case Exp:
		c.Exp(a)
	case Log:
		c.Log(a, centre, at())
	case Log1p:
		c.Log(a, centre.Shift(1), at())
	case Log10:
		Log.Trace(&p, a, 0)
		c.Affine(span{}, log10E, &p)
	case Square:
		c.Multiply(a, a)
	case Sqrt:
		c.Power(a, 0.5, at())
	case Power:
		if whole(k) && k > 0 && k <= shortPower {
			c.Polynomial(monomials[shortPower-int(k):], a)
		} else {
			c.Power(a, k, at())
		}
	case Sin:
		c.Wave(a, centre.Sin(), centre.Cos())
	case Cos:
		c.Wave(a, centre.Cos(), centre.Sin().Neg())
	case Cosh:
		p.Affine(span{}, one.Neg(), a)
		q.Exp(&p)
		p.Exp(a)
		c.Start(0, 0)
		c.AddScaled(0.5, 0, &p)
		c.AddScaled(0.5, 0, &q)
	case Logistic: // 1/(1 + exp(-a)), or exp(a)/(1 + exp(a))
		q.Affine(span{}, interval.Point(math.Copysign(1, -centre.Lo)), a)
		p.Exp(&q)
		q = p
		q.Shift(1)
		if Power.Trace(c, &q, -1); math.Signbit(centre.Lo) {
			q = *c
			c.Multiply(&p, &q)
		}
	case Lgamma:
		traceLgamma(c, a)
	case LogTail:
		traceLogTail(c, a)
	case Tan, Atan, Sinh, Tanh, Erf, Softplus, Deviance:
		fn.traceSlope(&p, a)
		c.Primitive(a, &p, at())
	}
}

// monomials ends in the coefficients of each short power.
var monomials = [shortPower + 1]float64{shortPower: 1}

// traceSlope sets c to a curve of fn'(a).
func (fn Func) traceSlope(c, a *taylor.Curve) {
	var p, q taylor.Curve
	switch fn {
	case Tan:
		Cos.Trace(&p, a, 0)
		Power.Trace(c, &p, -2)
	case Atan:
		p.Multiply(a, a)
		p.Shift(1)
		Power.Trace(c, &p, -1)
	case Sinh:
		Cosh.Trace(c, a, 0)
	case Tanh:
		Cosh.Trace(&p, a, 0)
		Power.Trace(c, &p, -2)
	case Erf:
		p.Polynomial([]float64{0, 0, -1}, a)
		q.Exp(&p)
		c.Affine(span{}, erfSlope, &q)
	case Softplus:
		Logistic.Trace(c, a, 0)
	default: // Deviance's is (1 - a)/a
		Power.Trace(&p, a, -1)
		q.Affine(one, one.Neg(), a)
		c.Multiply(&p, &q)
	}
}

// stirling holds the coefficients of z (lgamma z - (z - 1/2) log z + z - log(2π)/2) in powers of 1/z².
// From stirlingFrom on, the first term left out and the rounding of these come to less than stirlingError.
var stirling = []float64{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156}

const stirlingFrom, stirlingError = 10, 1e-16

var halfLogTwoPi = one.Atan().Scale(8).Log().Scale(0.5)

// traceLgamma steps the argument up until Stirling's series serves.
func traceLgamma(c, a *taylor.Curve) {
	least := a.Sharpen(interval.Entire()).Lo
	if !(least > 0) {
		return
	}
	var p, q, r taylor.Curve
	z := *a
	c.Start(halfLogTwoPi.MidRad())
	for steps := 0.0; least < stirlingFrom-steps; steps++ {
		Log.Trace(&p, &z, 0)
		c.AddScaled(-1, 0, &p)
		z.Shift(1)
	}
	Power.Trace(&p, &z, -1)
	q.Multiply(&p, &p)
	r.Polynomial(stirling, &q)
	q.Multiply(&p, &r)
	c.AddScaled(1, 0, &q)
	c.AddScaled(-1, 0, &z)
	Log.Trace(&p, &z, 0)
	z.Shift(-0.5)
	q.Multiply(&z, &p)
	c.AddScaled(1, 0, &q)
	c.Widen(stirlingError)
}

// traceLogTail integrates the normal density, in units of the tail at the centre.
func traceLogTail(c, a *taylor.Curve) {
	x := a.Centre()
	at, slope, _ := logTailDerivatives(interval.Point(x))
	var p, q taylor.Curve
	move := *a
	move.Shift(-x)
	p.Polynomial([]float64{0, -x, -0.5}, &move)
	q.Exp(&p)
	p.Affine(span{}, slope, &q)
	q.Primitive(a, &p, span{})
	c.Log(&q, one, at)
}
