package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/interval/elementary"
)

// nothing is the logarithm of zero.
var nothing = math.Inf(-1)

// logSmallest is the logarithm of the least positive float64.
const logSmallest = -745

// estimate is an integral, or one value of an integrand, in a form that neither
// overflows nor underflows.
type estimate struct {
	size  float64 // the logarithm of the integral of the absolute value
	share float64 // the integral itself as a multiple of that, from -1 to 1
	error float64 // the logarithm of the absolute error
	flaw  flaw    // why more work would not reduce the error
}

var zero = estimate{size: nothing, error: nothing}

// bound returns the estimate of something known only to be below exp(size).
func bound(size float64) estimate { return estimate{size: size, error: size} }

func (e estimate) isBound() bool { return e == bound(e.size) }

// within reports whether the error is at most a share of the size.
func (e estimate) within(share float64) bool {
	return e.error == nothing || e.error-e.size <= elementary.Log(share)
}

// usable reports whether the estimate is accurate, or spoilt only a little by
// rounding, which may yet cancel in a mean.
func (e estimate) usable() bool {
	return e.within(Accuracy) || e.flaw <= narrow && e.within(1e-3)
}

// plus adds two estimates. The flaw of the sum is that of the larger error.
func (e estimate) plus(other estimate) estimate {
	if other.error > e.error {
		e.flaw = other.flaw
	}
	e.error = logSum(e.error, other.error)
	if other.size > e.size {
		e.size, e.share, other.size, other.share = other.size, other.share, e.size, e.share
	}
	if gap := other.size - e.size; gap > -40 {
		ratio := elementary.Exp(gap)
		e.size += elementary.Log1p(ratio)
		e.share = (e.share + ratio*other.share) / (1 + ratio)
	}
	return e
}

// logSum returns log(exp(a) + exp(b)).
func logSum(a, b float64) float64 {
	if gap := -math.Abs(a - b); gap > -40 {
		return max(a, b) + elementary.Softplus(gap)
	}
	return max(a, b)
}

// flaw is what keeps an error from shrinking.
type flaw uint8

const (
	sound flaw = iota
	noisy
	narrow
	rough
	infinite
	endless
	undefined
)

func (f flaw) refusal() refusal {
	switch f {
	case narrow:
		return "the integrand has a pole, or a feature too narrow for double precision"
	case rough:
		return "the integrand varies too quickly to be followed"
	case infinite:
		return "the integrand is infinite, or too large for double precision, where the posterior has mass"
	case endless:
		return Diverges
	}
	return "rounding in the formulas leaves fewer than seven correct digits"
}
