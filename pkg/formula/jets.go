package formula

import "github.com/bip/bip/pkg/formula/taylor"

// Differentiator computes a tape's outputs with their first and second
// derivatives. At a kink or a jump they are those of the piece that the point
// belongs to.
type Differentiator struct {
	*Evaluator
	space   taylor.Space
	storage []float64
	// jets holds each step's derivatives. A step that selects an operand shares
	// that operand's.
	jets []taylor.Quadratic
}

// Differentiator returns a new differentiator of t.
func (t *Tape) Differentiator() *Differentiator {
	space := taylor.NewSpace(len(t.variables))
	d := &Differentiator{
		Evaluator: t.Evaluator(),
		space:     space,
		storage:   make([]float64, len(t.code)*space.Size()),
		jets:      make([]taylor.Quadratic, len(t.code)),
	}
	for n := range d.jets {
		d.jets[n] = d.storage[n*space.Size():][:space.Size()]
		d.jets[n][0] = t.code[n].k
	}
	return d
}

// Expand returns the outputs at x, and finds their derivatives with respect to
// t, where variable i is x[i] + scale[i]*t[i].
func (d *Differentiator) Expand(x, scale []float64) []float64 {
	outputs := d.At(x)
	for i := range x {
		d.jets[i][0], d.jets[i][1+i] = x[i], scale[i]
	}
	for n := len(x); n < len(d.jets); n++ {
		s, jet := &d.tape.code[n], d.jets[n]
		switch parts := d.tape.affine[n].parts; {
		case parts != nil:
			clear(jet)
			for _, p := range parts {
				jet.AddScaled(p.coef, d.jets[p.node])
			}
		case s.op == OpMul:
			d.space.Product(jet, d.jets[s.a], d.jets[s.b])
		case s.op == OpDiv:
			d.space.Product(jet, d.jets[s.a], d.jets[s.c])
		case s.op == OpUnary:
			d.space.Compose(jet, d.jets[s.a], functions[s.fn].series(d.value(s.a), s.k).Coef)
		case s.op == OpCall:
			s.function.Expand(d.space, jet, arguments(s, func(n Node) taylor.Quadratic { return d.jets[n] }))
		case s.op != OpConst && !s.op.logical():
			d.jets[n] = d.jets[d.selected(s)]
			continue
		}
		jet[0] = d.value(Node(n))
	}
	return outputs
}

// selected returns the operand whose value a selecting step has at the last point.
func (e *Evaluator) selected(s *step) Node {
	switch {
	case s.op == OpPow:
		return s.c
	case s.op == OpWhere && e.value(s.c) != 1:
		return s.b
	case s.op.kink():
		above, below := s.sides()
		if e.value(s.c) >= s.k {
			return above
		}
		return below
	}
	return s.a
}

// Jet returns output i's Taylor polynomial from the last Expand.
func (d *Differentiator) Jet(i int) taylor.Quadratic { return d.jets[d.tape.outputs[i]] }

// Gradient returns output i's first derivatives from the last Expand.
func (d *Differentiator) Gradient(i int) []float64 { return d.space.Linear(d.Jet(i)) }

// PivotJet returns the Taylor polynomial of a's pivot from the last Expand.
func (d *Differentiator) PivotJet(a Assumption) taylor.Quadratic { return d.jets[a.Pivot] }
