package formula

import (
	"math"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// Tracer is a [Modeller] of high order, for a tape of one variable. Where the formulas are smooth,
// halving a stretch gains four or five digits.
type Tracer struct {
	*Encloser
	own []taylor.Curve
	// curves points to each step's curve: its own, or the operand's that it selects.
	curves []*taylor.Curve
	// models serve the steps that have only the second order: the result, and then the arguments.
	models []taylor.Model
}

// A Traceable is a [Function] that has models of high order.
type Traceable interface {
	// Trace sets c, which starts as unknown, to a curve of the function. Proofs rest on it.
	Trace(c *taylor.Curve, args []*taylor.Curve, ranges []interval.Interval)
}

var oneVariable = taylor.NewSpace(1)

// Tracer returns a new tracer of t, which must have one variable.
func (t *Tape) Tracer() *Tracer {
	tr := &Tracer{Encloser: t.Encloser(), own: make([]taylor.Curve, len(t.code)), curves: make([]*taylor.Curve, len(t.code))}
	for n := range tr.own {
		tr.curves[n] = &tr.own[n]
		if t.code[n].op == OpConst {
			tr.own[n].Flatten(tr.ranges[n])
		}
	}
	return tr
}

// Trace is Enclose with curves, which also sharpen the ranges.
func (t *Tracer) Trace(box Box) bool {
	if !t.narrow(box) {
		return false
	}
	t.own[0].Variable(box.Sides[0])
	for n := 1; n < len(t.own); n++ {
		s := &t.tape.code[n]
		if s.op == OpConst {
			continue
		}
		r, f := t.enclose(s)
		if s.op == OpCall {
			r = t.call(&t.own[n], s, r)
		} else {
			t.curves[n] = t.build(Node(n), r)
		}
		t.ranges[n], t.flags[n] = t.curves[n].Sharpen(r), f
		if t.limited[n] && !t.obey(Node(n)) {
			return false
		}
	}
	return true
}

// build returns a curve of step n, whose values lie in r.
func (t *Tracer) build(n Node, r span) *taylor.Curve {
	s, curve := &t.tape.code[n], &t.own[n]
	if operand, ok := t.alias(s); ok && r.Lo < r.Hi {
		return t.curves[operand]
	}
	switch c := &t.tape.affine[n]; {
	case !(r.Lo < r.Hi):
		curve.Unknown()
	case c.parts != nil:
		curve.Start(c.offset, c.radius)
		for _, p := range c.parts {
			curve.AddScaled(p.coef, p.radius, t.curves[p.node])
		}
	case s.op == OpMul:
		curve.Multiply(t.curves[s.a], t.curves[s.b])
	case s.op == OpDiv:
		curve.Multiply(t.curves[s.a], t.curves[s.c])
	case s.op == OpUnary:
		if s.fn.Trace(curve, t.curves[s.a], s.k); !(8*curve.Rem < r.Hi-r.Lo) {
			t.lower(curve, s, r)
		}
	case s.op.kink():
		share, excess := t.chord(s)
		above, below := s.sides()
		curve.Start(excess/2, math.Abs(excess)/2+taylor.Tiny)
		curve.AddScaled(share, 0, t.curves[above])
		curve.AddScaled(1-share, 0, t.curves[below])
	default:
		curve.Unknown()
	}
	curve.Settle(r)
	return curve
}

// quadratics returns room for a model of the second order, and then those of the nodes.
func (t *Tracer) quadratics(nodes ...Node) (result *taylor.Model, args []*taylor.Model) {
	if len(t.models) <= len(nodes) {
		t.models = oneVariable.Models(1 + len(nodes))
	}
	args = make([]*taylor.Model, len(nodes))
	for i, n := range nodes {
		args[i] = &t.models[1+i]
		oneVariable.Quadratic(args[i], t.curves[n])
	}
	t.models[0].Unknown()
	return &t.models[0], args
}

// lower gives a function of one argument a model of the second order, if that is the better one.
func (t *Tracer) lower(curve *taylor.Curve, s *step, r span) {
	if !(r.Hi-r.Lo < math.Inf(1)) || !t.curves[s.a].Known() {
		return
	}
	model, args := t.quadratics(s.a)
	if s.compose(oneVariable, model, args[0], t.ranges[s.a]) && !(curve.Rem <= model.Rem) {
		curve.Adopt(model)
	}
}

func (t *Tracer) call(curve *taylor.Curve, s *step, r span) span {
	ranges := arguments(s, t.rangeOf)
	curve.Unknown()
	if f, ok := s.function.(Traceable); ok {
		f.Trace(curve, arguments(s, func(n Node) *taylor.Curve { return t.curves[n] }), ranges)
	}
	if !(8*curve.Rem < r.Hi-r.Lo) {
		model, args := t.quadratics(arguments(s, func(n Node) Node { return n })...)
		if tighter := s.function.Model(oneVariable, model, args, ranges); !tighter.IsEmpty() {
			r = r.Intersect(tighter)
		}
		if !(curve.Rem <= model.Rem) {
			curve.Adopt(model)
		}
	}
	curve.Settle(r)
	return r
}

// Output returns the curve of output i over the last stretch. It holds at the points where the
// output is defined.
func (t *Tracer) Output(i int) *taylor.Curve { return t.curves[t.tape.outputs[i]] }

// Cut returns where best to cut the last stretch: just short of where a comparison or a kink
// changes, if its curve shows that, so that a second cut leaves it in a sliver. Else it is the [Middle].
func (t *Tracer) Cut() float64 {
	const sharp = 0.02
	side := t.ranges[0]
	mid, radius := side.MidRad()
	best, nearest := Middle(side), math.Inf(1)
	if len(t.tape.switches) > 0 {
		t.markLive()
	}
	for _, n := range t.tape.switches {
		s := &t.tape.code[n]
		if !t.live[n] || !t.open(s) {
			continue
		}
		at, blur := t.curves[s.c].Crossing(s.k)
		cut := mid + radius*at - math.Copysign(4*blur*radius+0x1p-51*math.Abs(mid), at)
		if s.c == 0 {
			cut = s.k
		}
		if blur < sharp && math.Abs(at) < nearest && side.Lo < cut && cut < side.Hi {
			best, nearest = cut, math.Abs(at)
		}
	}
	return best
}

// Trace sets c to a curve of fn(a), as [Func.At] has it. That is unknown for Lgamma and LogTail.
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
