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
	// models serve the steps that do better with the second order: the result, and then the arguments.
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
