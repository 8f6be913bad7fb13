package robust

import (
	"math"

	"github.com/bip/bip/pkg/interval/elementary"
)

// objective is the function that prices a point x:
//
//	φ(x) = (Sign·q(x) - Level)·exp(log L(x) - Shift) - Σ Duals[r]·h_r(x) + Offset
//
// The first term is the point's gain. Every admissible prior makes the sum's mean
// at most 0, so if φ <= 0 everywhere with no offset, none has a posterior mean of
// Sign·q beyond Level. With no gain and a positive offset, none exists.
type objective struct {
	Sign, Level, Shift float64
	// Duals are not negative for inequalities.
	Duals  []float64
	Offset float64
	// Lift raises each gain by this share of its magnitude. Duals found with it
	// leave a margin even at an atom of weight 1e-14, where a uniform one is lost
	// in rounding. Proofs ignore it.
	Lift float64
	// perLikelihood divides φ by the shifted likelihood. The result is how much
	// further out the level could be before the point stops being useful.
	perLikelihood bool
}

func (o *objective) hasGain() bool { return o.Sign != 0 || o.Level != 0 }

// excess returns Sign·q - Level, lifted.
func (o *objective) excess(q float64) float64 {
	if o.Sign == 0 {
		return -o.Level
	}
	excess := o.Sign*q - o.Level
	return excess * (1 + math.Copysign(o.Lift, excess))
}

// logGain returns the log of the magnitude of the gain before Shift.
func (o *objective) logGain(q, logL float64) float64 {
	return logMagnitude(o.excess(q)) + logL
}

// Products beyond productCap grow only with their logarithm, which keeps them
// finite and in order.
const (
	productCap    = 1e150
	logProductCap = 150 * math.Ln10
)

// timesExp returns factor·scale·exp(exponent), capped.
func timesExp(factor, scale, exponent float64) float64 {
	if factor == 0 {
		return 0
	}
	if math.Abs(exponent) < 300 {
		if product := factor * scale * elementary.Exp(exponent); math.Abs(product) <= productCap && product != 0 {
			return product
		}
	}
	log := logMagnitude(factor) + exponent + elementary.Log(scale)
	if log > logProductCap {
		return math.Copysign(productCap*(1+min(log-logProductCap, 1e100)), factor)
	}
	if factor > 0 && log > math.Inf(-1) { // any gain at all beats a prior under which the data are impossible
		return max(elementary.Exp(log), math.SmallestNonzeroFloat64)
	}
	return math.Copysign(elementary.Exp(log), factor)
}

func logMagnitude(x float64) float64 {
	const pole = 1e15 // an infinite quantity outweighs any likelihood but 0
	return min(elementary.Log(math.Abs(x)), pole)
}

// gain returns scale times the gain at a point with quantity q.
func (o *objective) gain(q, logL, scale float64) float64 {
	return timesExp(o.excess(q), scale, logL-o.Shift)
}

// value returns φ from a point's outputs, and the error that rounding may cause.
func (o *objective) value(out []float64) (value, noise float64) {
	var size float64
	for r, y := range o.Duals {
		price := y * out[outRows+r]
		value -= price
		size += math.Abs(price)
	}
	value += o.Offset
	if o.perLikelihood && math.IsInf(out[outLogLikelihood], -1) {
		return math.Inf(-1), 0
	}
	if o.perLikelihood {
		return o.excess(out[outQuantity]) + timesExp(value, 1, o.Shift-out[outLogLikelihood]), 0
	}
	gain := o.gain(out[outQuantity], out[outLogLikelihood], 1)
	return value + gain, 16 * epsilon * (size + math.Abs(gain))
}
