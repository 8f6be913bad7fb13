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
}

// evidence is the objective whose gain is the likelihood itself.
func evidence() objective { return objective{Level: -1} }

func (o *objective) hasGain() bool { return o.Sign != 0 || o.Level != 0 }

// excess returns Sign·q - Level.
func (o *objective) excess(q float64) float64 {
	if o.Sign == 0 {
		return -o.Level
	}
	return o.Sign*q - o.Level
}

// logGain returns the log of the magnitude of the gain before Shift.
func (o *objective) logGain(q, logL float64) float64 {
	const pole = 1e15 // an infinite quantity outweighs any likelihood but 0
	return min(elementary.Log(math.Abs(o.excess(q))), pole) + logL
}

// Gains beyond gainCap grow only with their logarithm, which keeps them finite
// and in order.
const (
	gainCap    = 1e150
	logGainCap = 150 * math.Ln10
)

// gain returns scale times the gain at a point with quantity q.
func (o *objective) gain(q, logL, scale float64) float64 {
	excess := o.excess(q)
	if excess == 0 {
		return 0
	}
	if exponent := logL - o.Shift; math.Abs(exponent) < 300 {
		if gain := excess * scale * elementary.Exp(exponent); math.Abs(gain) <= gainCap {
			return gain
		}
	}
	log := o.logGain(q, logL) - o.Shift + elementary.Log(scale)
	if log > logGainCap {
		return math.Copysign(gainCap*(1+log-logGainCap), excess)
	}
	return math.Copysign(elementary.Exp(log), excess)
}

// value returns φ from a point's outputs, and the error that rounding may cause.
func (o *objective) value(out []float64) (value, noise float64) {
	value = o.gain(out[outQuantity], out[outLogLikelihood], 1)
	size := math.Abs(value)
	for r, y := range o.Duals {
		price := y * out[outRows+r]
		value -= price
		size += math.Abs(price)
	}
	return value + o.Offset, 16 * epsilon * size
}
