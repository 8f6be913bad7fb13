package formula

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula/taylor"
)

// Modeller bounds a tape's outputs over boxes by Taylor models: quadratics with
// a proven remainder. The remainder shrinks with the cube of a box's width, and
// terms that cancel in a formula cancel in its model too.
//
// Variable i is mid + radius*t[i], with mid and radius from its side's MidRad.
type Modeller struct {
	*Encloser
	space taylor.Space
	own   []taylor.Model
	// models points to each step's model: its own, or the operand's that it selects.
	models []*taylor.Model
	// idle marks the steps that Focus has left out, or is nil. They keep the enclosures that whole has.
	idle  []bool
	whole *Encloser
}

// Modeller returns a new modeller of t.
func (t *Tape) Modeller() *Modeller {
	space := taylor.NewSpace(len(t.variables))
	m := &Modeller{Encloser: t.Encloser(), space: space, own: space.Models(len(t.code)), models: make([]*taylor.Model, len(t.code))}
	for n := range m.own {
		m.models[n] = &m.own[n]
		if t.code[n].op == OpConst {
			m.own[n].Flatten(m.ranges[n])
		}
	}
	return m
}

// Focus saves Model the work on outputs that are not wanted. Those that are defined and bounded on all
// of the variables' ranges are given that bound, on whatever box within them.
func (m *Modeller) Focus(wanted func(output int) bool) {
	t := m.tape
	kept := slices.Clone(t.steering)
	for i, n := range t.outputs {
		if !wanted(i) && m.whole == nil {
			m.whole = t.Encloser()
			m.whole.Enclose(t.Whole())
		}
		if wanted(i) || !m.whole.Total(i) || !(m.whole.Range(i).Mag() < math.Inf(1)) {
			kept = append(kept, n)
		}
	}
	if m.idle = nil; len(kept) == len(t.steering)+len(t.outputs) {
		return
	}
	m.idle = needed(t.code, kept)
	for n, used := range m.idle {
		if m.idle[n] = !used && n >= len(t.variables) && t.code[n].op != OpConst; m.idle[n] {
			m.models[n] = &m.own[n]
			m.own[n].Unknown()
		}
	}
}

// Model is Enclose with Taylor models, which also sharpen the ranges.
func (m *Modeller) Model(box Box) bool {
	if !m.narrow(box) {
		return false
	}
	for i, side := range box.Sides {
		m.space.Variable(&m.own[i], i, side)
	}
	for n := len(box.Sides); n < len(m.own); n++ {
		if m.idle != nil && m.idle[n] {
			m.ranges[n], m.flags[n] = m.whole.ranges[n], m.whole.flags[n]
			continue
		}
		s := &m.tape.code[n]
		if s.op == OpConst {
			continue
		}
		r, f := m.enclose(s)
		if s.op == OpCall {
			r = m.call(&m.own[n], s, r)
		} else {
			m.models[n] = m.build(Node(n), r)
		}
		m.ranges[n], m.flags[n] = m.space.Sharpen(m.models[n], r), f
		if m.limited[n] && !m.obey(Node(n)) {
			return false
		}
	}
	return true
}

// build returns a model of step n, whose values lie in r.
func (m *Modeller) build(n Node, r span) *taylor.Model {
	s, model := &m.tape.code[n], &m.own[n]
	if operand, ok := m.alias(s); ok && r.Lo < r.Hi {
		return m.models[operand]
	}
	switch c := &m.tape.affine[n]; {
	case r.IsPoint() || r.IsEmpty():
		model.Flatten(r)
		clear(model.Blame)
		return model
	case c.parts != nil:
		model.Start(c.offset, c.radius)
		for _, p := range c.parts {
			model.AddScaled(p.coef, p.radius, m.models[p.node])
		}
	case s.op == OpMul:
		m.space.Multiply(model, m.models[s.a], m.models[s.b])
	case s.op == OpDiv:
		m.space.Multiply(model, m.models[s.a], m.models[s.c])
	case s.op == OpUnary:
		if !s.compose(m.space, model, m.models[s.a], m.ranges[s.a]) {
			m.giveUp(model, s)
		}
	case s.op.kink():
		m.blend(model, s)
	default:
		m.giveUp(model, s)
	}
	m.space.Settle(model, r)
	return model
}

// giveUp leaves a step with no polynomial, and blames what its operands vary with.
func (m *Modeller) giveUp(model *taylor.Model, s *step) {
	model.Unknown()
	if s.op == OpWhere {
		m.space.Accuse(model, m.models[s.c])
		return
	}
	s.operands(func(n Node) { m.space.Accuse(model, m.models[n]) })
}

// alias returns the operand that a step equals throughout the last box, if there is one.
func (e *enclosures) alias(s *step) (Node, bool) {
	switch {
	case s.op == OpPow:
		return s.c, e.flags[s.c]&partial == 0
	case s.op == OpCap:
		return s.a, e.flags[s.a]&partial == 0
	case s.op == OpWhere || s.op.kink():
		return e.settled(s)
	}
	return none, false
}

// compose models o's function of an argument that lies in r. It reports false if the function is not smooth there.
func (o *operation) compose(space taylor.Space, model, argument *taylor.Model, r span) bool {
	over := argument.Reach(r)
	if from, pole := o.domain(); over.Lo < from || over.Contains(pole) {
		return false
	}
	f := &functions[o.fn]
	space.Apply(model, argument, over, f.series(argument.Poly[0], o.k), f.third(over, o.k))
	return true
}

// chord describes a kink that lies within the last box: the step exceeds share times its side above,
// plus the rest times its side below, by something between 0 and excess.
func (e *enclosures) chord(s *step) (share, excess float64) {
	// The step is below + gap*max(0, d), where d is the pivot less the threshold.
	d := e.ranges[s.c].Shift(-s.k)
	rest := 1 - d.Hi/(d.Hi-d.Lo)
	share = 1 - rest // so that the two add up to 1 exactly
	excess = roundUp(max(-share*d.Lo, rest*d.Hi))
	switch s.op {
	case OpAbs:
		return share, 2 * excess
	case OpMin:
		return share, -excess
	}
	return share, excess
}

// blend models a kink by its chord.
func (m *Modeller) blend(model *taylor.Model, s *step) {
	share, excess := m.chord(s)
	above, below := s.sides()
	model.Start(excess/2, 0)
	model.AddScaled(share, 0, m.models[above])
	model.AddScaled(1-share, 0, m.models[below])
	m.space.Widen(model, max(excess, -excess)/2, m.models[s.c])
}

// Output returns the model of output i over the last box. It holds at the points
// where the output is defined.
func (m *Modeller) Output(i int) *taylor.Model { return m.models[m.tape.outputs[i]] }

// PivotModel returns the model of a's pivot over the last box.
func (m *Modeller) PivotModel(a Assumption) *taylor.Model { return m.models[a.Pivot] }
