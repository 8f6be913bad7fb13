package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

// Growth encloses a function far out on an endless box as Coef·r^Order, where r
// is the greatest magnitude among the endless variables. Plain intervals cannot
// tell that x² - x is positive out there; this can.
type Growth struct {
	Coef  interval.Interval
	Order float64
}

// Far computes with Growths for all r from a least value on, which is at least 1.
type Far struct{ least float64 }

// powers encloses r^order.
func (f Far) powers(order float64) span {
	return span{Lo: f.least, Hi: math.Inf(1)}.Pow(interval.Point(order))
}

// raise rewrites a with an order that is no lower than its own.
func (f Far) raise(a Growth, order float64) span {
	if a.Order == order {
		return a.Coef
	}
	return a.Coef.Mul(f.powers(a.Order - order))
}

// Range encloses a's values.
func (f Far) Range(a Growth) interval.Interval { return f.raise(a, 0) }

// Add returns a + b.
func (f Far) Add(a, b Growth) Growth {
	switch {
	case zero(a.Coef):
		return b
	case zero(b.Coef):
		return a
	}
	order := max(a.Order, b.Order)
	return Growth{f.raise(a, order).Add(f.raise(b, order)), order}
}

// Mul returns a * b.
func (Far) Mul(a, b Growth) Growth { return ordered(a.Coef.Mul(b.Coef), a.Order+b.Order) }

// ordered returns a Growth, unless its order might have been rounded. Orders are
// small multiples of 1/256, so that their sums and differences are exact.
func ordered(coef span, order float64) Growth {
	if !whole(256*order) || math.Abs(order) > 1<<20 {
		return Growth{Coef: interval.Entire()}
	}
	return Growth{coef, order}
}

// Exp returns exp(a). If a falls like a power of r, that vanishes faster than any.
func (f Far) Exp(a Growth) Growth {
	const order = 24
	values := f.Range(a)
	// r^order·exp(-c r^k) falls wherever c k r^k > order.
	if a.Order > 0 && values.Hi*a.Order < -order-1 {
		peak := interval.Point(f.least).Log().Scale(order).Shift(values.Hi).Exp()
		return Growth{span{Lo: 0, Hi: peak.Hi}, -order}
	}
	return Growth{Coef: values.Exp()}
}

func (f Far) log(a Growth) Growth {
	// log r / r^order falls from r = e^(1/order) on, and never exceeds 1/order.
	const order = 0.125
	ratio := span{Lo: 0, Hi: 1 / order}
	if f.least > 3000 {
		ratio.Hi = interval.Point(f.least).Log().Mul(f.powers(-order)).Hi
	}
	return f.Add(Growth{Coef: a.Coef.Log()}, Growth{ratio.Scale(a.Order), order})
}

func (f Far) hull(a, b Growth) Growth {
	order := max(a.Order, b.Order)
	return Growth{f.raise(a, order).Hull(f.raise(b, order)), order}
}

// Grow finds the outputs' growth on the last box, which must be given again, at the
// points where variable i has the greatest magnitude of those with an endless
// side. It reports false if the box comes too near the origin.
func (e *Encloser) Grow(box Box, i int) (Far, bool) {
	if e.growths == nil {
		e.growths = make([]Growth, len(e.ranges))
	}
	var far Far
	for j, side := range box.Sides {
		if e.growths[j] = (Growth{Coef: side}); math.IsInf(side.Mag(), 1) {
			far.least = max(far.least, side.Mig())
			var signs span
			if side.Lo < 0 {
				signs.Lo = -1
			}
			if side.Hi > 0 {
				signs.Hi = 1
			}
			if j == i && signs.Width() == 1 {
				signs = interval.Point(signs.Lo + signs.Hi)
			}
			e.growths[j] = Growth{signs, 1}
		}
	}
	if far.least < 1 {
		return far, false
	}
	for n := len(box.Sides); n < len(e.growths); n++ {
		g, r := e.grow(far, Node(n)), e.ranges[n]
		if !(g.Coef.Mag() < math.Inf(1)) || g.Order >= 0 && r.Mag() < math.Inf(1) && (g.Order > 0 || r.Width() < g.Coef.Width()) {
			g = Growth{Coef: r}
		}
		e.growths[n] = g
	}
	return far, true
}

func (e *Encloser) grow(far Far, n Node) Growth {
	s, of := &e.tape.code[n], e.growths
	switch c := &e.tape.affine[n]; {
	case c.parts != nil:
		sum := Growth{Coef: around(c.offset, c.radius)}
		for _, p := range c.parts {
			sum = far.Add(sum, far.Mul(Growth{Coef: around(p.coef, p.radius)}, of[p.node]))
		}
		return sum
	case s.op == opMul:
		return far.Mul(of[s.a], of[s.b])
	case s.op == opDiv:
		return far.Mul(of[s.a], of[s.c])
	case s.op == opWhere || s.op.kink():
		if operand, ok := e.settled(s); ok {
			return of[operand]
		}
		return far.hull(of[s.a], of[s.b])
	case s.op == opUnary:
		switch a := of[s.a]; s.fn {
		case square:
			return ordered(a.Coef.Sqr(), 2*a.Order)
		case Sqrt:
			return ordered(a.Coef.Sqrt(), a.Order/2)
		case power:
			if whole(256 * s.k) {
				return ordered(powerOf(a.Coef, s.k, 0), a.Order*s.k)
			}
		case Exp:
			return far.Exp(a)
		case Log:
			return far.log(a)
		case Log1p:
			return far.log(far.Add(a, Growth{Coef: one}))
		}
	}
	return Growth{Coef: e.ranges[n]}
}

func around(centre, radius float64) span {
	return interval.Point(centre).Add(span{Lo: -radius, Hi: radius})
}

// Growth returns output i's growth from the last Grow.
func (e *Encloser) Growth(i int) Growth { return e.growths[e.tape.outputs[i]] }
