package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// lanes is how many boxes a ranger takes at once.
const lanes = 16

// A reach holds the ends of a node's range over each of those boxes.
type reach struct{ lo, hi [lanes]float64 }

func (r *reach) at(lane int) interval.Interval {
	return interval.Interval{Lo: r.lo[lane], Hi: r.hi[lane]}
}

func (r *reach) fill(value float64) {
	for i := range lanes {
		r.lo[i], r.hi[i] = value, value
	}
}

func (r *reach) add(factor float64, x *reach) {
	lo, hi := &x.lo, &x.hi
	if factor < 0 {
		lo, hi = hi, lo
	}
	for i := range lanes {
		r.lo[i] += float64(factor * lo[i])
		r.hi[i] += float64(factor * hi[i])
	}
}

func (r *reach) multiply(a, b *reach) {
	for i := range lanes {
		p, q, s, t := a.lo[i]*b.lo[i], a.lo[i]*b.hi[i], a.hi[i]*b.lo[i], a.hi[i]*b.hi[i]
		if a.lo[i] > 0 && b.lo[i] > 0 {
			r.lo[i], r.hi[i] = p, t
		} else if sum := p + q + s + t; !math.IsNaN(sum) {
			r.lo[i], r.hi[i] = min(p, q, s, t), max(p, q, s, t)
		} else {
			r.set(i, a.known(i).Mul(b.known(i)))
		}
	}
}

// known returns a lane's range, with infinite ends for those that are NaN.
func (r *reach) known(lane int) interval.Interval {
	x := interval.Interval{Lo: min(r.lo[lane], math.MaxFloat64), Hi: max(r.hi[lane], -math.MaxFloat64)}
	if math.IsNaN(x.Lo) {
		x.Lo = math.Inf(-1)
	}
	if math.IsNaN(x.Hi) {
		x.Hi = math.Inf(1)
	}
	return x
}

func (r *reach) set(lane int, x interval.Interval) { r.lo[lane], r.hi[lane] = x.Lo, x.Hi }

func (r *reach) function(fn formula.Func, k float64, x *reach) {
	switch fn {
	case formula.Square:
		for i := range lanes {
			switch lo, hi := x.lo[i], x.hi[i]; {
			case lo > 0:
				r.lo[i], r.hi[i] = lo*lo, hi*hi
			case hi < 0:
				r.lo[i], r.hi[i] = hi*hi, lo*lo
			default:
				r.lo[i], r.hi[i] = 0, max(lo*lo, hi*hi)
			}
		}
	case formula.Exp, formula.Log, formula.Log1p, formula.Sqrt, formula.Atan, formula.Tanh, formula.Erf, formula.Logistic, formula.Softplus:
		for i := range lanes {
			r.lo[i], r.hi[i] = fn.At(x.lo[i], k), fn.At(x.hi[i], k)
		}
	case formula.Sin, formula.Cos:
		crest := math.Pi / 2
		if fn == formula.Cos {
			crest = 0
		}
		for i := range lanes {
			from, to := x.lo[i], x.hi[i]
			passes := func(phase float64) bool { return !(math.Floor((to-phase)/(2*math.Pi))*2*math.Pi+phase < from) }
			a, b := fn.At(from, k), fn.At(to, k)
			if r.lo[i], r.hi[i] = min(a, b), max(a, b); passes(crest) {
				r.hi[i] = 1
			}
			if passes(crest + math.Pi) {
				r.lo[i] = -1
			}
		}
	case formula.Deviance:
		for i := range lanes {
			lo, hi := fn.At(x.lo[i], k), fn.At(x.hi[i], k)
			switch {
			case x.lo[i] > 1:
				r.lo[i], r.hi[i] = hi, lo
			case x.hi[i] < 1:
				r.lo[i], r.hi[i] = lo, hi
			default:
				r.lo[i], r.hi[i] = min(lo, hi), 0
			}
		}
	default:
		for i := range lanes {
			r.set(i, fn.Over(x.known(i), k))
		}
	}
}
