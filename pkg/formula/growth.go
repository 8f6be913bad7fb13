package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

// Growth encloses a function as Coef·r^Order + Log·log r, where r grows without
// end: far out on an endless box, or on the way to a pole. Plain intervals cannot
// tell that x² - x is positive out there, or that x·log x is small near 0.
type Growth struct {
	Coef  interval.Interval
	Order float64
	Log   interval.Interval
}

// Far computes with Growths for all r from a least value on, which is at least 1.
type Far struct{ least float64 }

// Orders are small multiples of 1/orderGrain, so that their sums are exact.
const orderGrain = 256

// ordered returns coef·r^order, unless the order might have been rounded.
func ordered(coef span, order float64) Growth {
	if !whole(orderGrain*order) || math.Abs(order) > 1<<20 {
		return Growth{Coef: interval.Entire()}
	}
	return Growth{Coef: coef, Order: order}
}

// powers encloses r^order.
func (f Far) powers(order float64) span {
	return span{Lo: f.least, Hi: math.Inf(1)}.Pow(interval.Point(order))
}

// raise returns the coefficient of a's power for another order.
func (f Far) raise(a Growth, order float64) span {
	if a.Order == order {
		return a.Coef
	}
	return a.Coef.Mul(f.powers(a.Order - order))
}

// Power rewrites a without its logarithm.
func (f Far) Power(a Growth) Growth {
	if zero(a.Log) {
		return a
	}
	// log r / r^order falls from r = e^(1/order) on, and never exceeds 1/order.
	const order = 0.125
	ratio := span{Lo: 0, Hi: 1 / order}
	if f.least > 3000 {
		ratio.Hi = interval.Point(f.least).Log().Mul(f.powers(-order)).Hi
	}
	return f.Add(Growth{Coef: a.Coef, Order: a.Order}, Growth{Coef: ratio.Mul(a.Log), Order: order})
}

// Add returns a + b.
func (f Far) Add(a, b Growth) Growth {
	order := max(a.Order, b.Order)
	switch {
	case zero(a.Coef):
		order = b.Order
	case zero(b.Coef):
		order = a.Order
	}
	return Growth{f.raise(a, order).Add(f.raise(b, order)), order, a.Log.Add(b.Log)}
}

// Scale returns k * a.
func (Far) Scale(k interval.Interval, a Growth) Growth {
	return Growth{k.Mul(a.Coef), a.Order, k.Mul(a.Log)}
}

// Mul returns a * b.
func (f Far) Mul(a, b Growth) Growth {
	a, b = f.Power(a), f.Power(b)
	return ordered(a.Coef.Mul(b.Coef), a.Order+b.Order)
}

// Exp returns exp(a).
func (f Far) Exp(a Growth) Growth {
	const steep, steepest = 24, 64
	if a.Log.Hi < -steepest { // the rest of the power is greatest at the least r, and keeps the coefficient finite
		rest := interval.Point(f.least).Log().Mul(interval.Point(a.Log.Hi).Shift(steepest))
		a.Log = span{Lo: math.Inf(-1), Hi: -steepest}
		a = f.Add(a, Growth{Coef: span{Lo: math.Inf(-1), Hi: rest.Hi}})
	}
	values := f.raise(a, 0)
	g := Growth{Coef: values.Exp()}
	// An exponent that falls like a power of r beats any power: r^steep·exp(-c r^k)
	// falls wherever c k r^k > steep.
	if a.Order > 0 && values.Hi*a.Order < -steep-1 {
		g = Growth{Coef: span{Lo: 0, Hi: interval.Point(f.least).Log().Scale(steep).Shift(values.Hi).Exp().Hi}, Order: -steep}
	}
	order := math.Ceil(a.Log.Hi*orderGrain) / orderGrain
	if a.Log != interval.Point(order) {
		g.Coef.Lo = 0
	}
	return ordered(g.Coef, g.Order+order)
}

// Hull returns a Growth that encloses both a and b.
func (f Far) Hull(a, b Growth) Growth {
	order := max(a.Order, b.Order)
	return Growth{f.raise(a, order).Hull(f.raise(b, order)), order, a.Log.Hull(b.Log)}
}

func (f Far) log(a Growth) Growth {
	a = f.Power(a)
	return Growth{Coef: a.Coef.Log(), Log: interval.Point(a.Order)}
}
