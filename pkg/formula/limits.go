package formula

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

// line is a step that equals start + slope/r, if ok.
type line struct {
	start, slope span
	ok           bool
}

// Growth returns output i's growth from the last Recede or Approach.
func (e *Encloser) Growth(i int) Growth { return e.growths[e.tape.outputs[i]] }

func (e *Encloser) startGrowths(box Box) {
	if e.growths == nil {
		e.growths, e.lines = make([]Growth, len(e.ranges)), make([]line, len(e.ranges))
	}
	for j, side := range box.Sides {
		e.growths[j], e.lines[j] = Growth{Coef: side}, line{}
	}
}

// Recede finds the outputs' growth on the last box, which must be given again, at
// the points where variable i has the greatest magnitude of those with an endless
// side. That magnitude is r. It reports false if the box comes too near the origin.
func (e *Encloser) Recede(box Box, i int) (Far, bool) {
	e.startGrowths(box)
	var far Far
	for j, side := range box.Sides {
		if side.Mag() < math.Inf(1) {
			continue
		}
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
		e.growths[j] = Growth{Coef: signs, Order: 1}
	}
	if far.least >= 1 {
		e.growAll(far)
	}
	return far, far.least >= 1
}

// Approach finds the outputs' growth on the last box, which must be given again, as
// variable i nears one end of its finite side. r is the side's width over the
// distance to that end.
func (e *Encloser) Approach(box Box, i int, upper bool) Far {
	e.startGrowths(box)
	side := box.Sides[i]
	end, slope := side.Lo, interval.Point(side.Hi).Shift(-side.Lo).Hi
	if upper {
		end, slope = side.Hi, -slope
	}
	if e.lines[i] = (line{interval.Point(end), interval.Point(slope), true}); end == 0 {
		e.growths[i] = Growth{Coef: interval.Point(slope), Order: -1}
	}
	far := Far{least: 1}
	e.growAll(far)
	return far
}

func (e *Encloser) growAll(far Far) {
	for n := len(e.tape.variables); n < len(e.growths); n++ {
		e.lines[n] = line{}
		g, r := e.grow(far, Node(n)), e.ranges[n]
		grows := g.Order > 0 || !zero(g.Log)
		if !(g.Coef.Mag() < math.Inf(1)) || r.Mag() < math.Inf(1) && (grows || g.Order == 0 && r.Width() < g.Coef.Width()) {
			g = Growth{Coef: r}
		}
		e.growths[n] = g
	}
}

func (e *Encloser) grow(far Far, n Node) Growth {
	s, of := &e.tape.code[n], e.growths
	switch {
	case e.tape.affine[n].parts != nil:
		return e.growSum(far, n)
	case s.op == OpMul:
		return far.Mul(of[s.a], of[s.b])
	case s.op == OpDiv:
		return far.Mul(of[s.a], of[s.c])
	case s.op == OpWhere || s.op.kink():
		if operand, ok := e.settled(s); ok {
			return of[operand]
		}
		return far.Hull(of[s.a], of[s.b])
	case s.op == OpCall:
		if f, ok := s.function.(StandIn); ok {
			inner, box := f.Original(), Box{Sides: arguments(s, e.rangeOf)}
			inner.Enclose(box)
			inner.startGrowths(box)
			for i, t := range s.terms {
				inner.growths[i], inner.lines[i] = of[t.node], e.lines[t.node]
			}
			inner.growAll(far)
			return inner.Growth(0)
		}
	case s.op == OpUnary:
		switch a := far.Power(of[s.a]); s.fn {
		case Square:
			return ordered(a.Coef.Sqr(), 2*a.Order)
		case Sqrt:
			return ordered(a.Coef.Sqrt(), a.Order/2)
		case Power:
			if whole(orderGrain * s.k) {
				return ordered(powerOf(a.Coef, s.k, 0), a.Order*s.k)
			}
		case Exp:
			return far.Exp(of[s.a])
		case Logistic: // it is less than the exponential
			if g := far.Exp(of[s.a]); g.Order < 0 {
				g.Coef.Lo = 0
				return g
			}
		case Log:
			return far.log(a)
		case Log1p:
			if l := e.lines[s.a]; l.ok && l.start == one.Neg() {
				return far.log(Growth{Coef: l.slope, Order: -1})
			}
			return far.log(far.Add(a, Growth{Coef: one}))
		}
	}
	return Growth{Coef: e.ranges[n]}
}

// growSum is grow for an affine step. It notices one that vanishes at the end that
// is approached, as 1 - p does at 1.
func (e *Encloser) growSum(far Far, n Node) Growth {
	c := &e.tape.affine[n]
	sum := Growth{Coef: around(c.offset, c.radius)}
	l := line{start: sum.Coef, ok: true}
	for _, p := range c.parts {
		k, part := around(p.coef, p.radius), e.lines[p.node]
		sum = far.Add(sum, far.Scale(k, e.growths[p.node]))
		l = line{l.start.Add(k.Mul(part.start)), l.slope.Add(k.Mul(part.slope)), l.ok && part.ok}
	}
	if e.lines[n] = l; l.ok && zero(l.start) {
		return Growth{Coef: l.slope, Order: -1}
	}
	return sum
}

func around(centre, radius float64) span {
	return interval.Point(centre).Add(span{Lo: -radius, Hi: radius})
}
