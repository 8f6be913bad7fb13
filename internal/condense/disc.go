package condense

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

type span = interval.Interval

// smoothness remembers which nodes are made only of steps that [discs] can follow.
type smoothness struct {
	g     *formula.Graph
	known map[formula.Node]bool
}

func (s smoothness) has(n formula.Node) bool {
	smooth, known := s.known[n]
	if known {
		return smooth
	}
	switch d := s.g.Definition(n); d.Op {
	case formula.OpConst, formula.OpVar, formula.OpSum, formula.OpAdd, formula.OpSub, formula.OpNeg, formula.OpMul, formula.OpDiv, formula.OpPow:
		smooth = true
	case formula.OpCall:
		_, smooth = d.Function.(*regression)
	case formula.OpUnary:
		smooth = stray(d.Func, d.K, interval.Point(1), interval.Point(1), 0.5) < math.Inf(1)
	}
	for _, operand := range s.g.Operands(n) {
		smooth = smooth && s.has(operand)
	}
	s.known[n] = smooth
	return smooth
}

// discs bounds a formula of one variable on discs of the complex plane.
type discs struct {
	// steps are the formula's, in order, and the encloser has an output for each.
	steps    []formula.Definition
	nodes    []formula.Node
	encloser *formula.Encloser
	// values and radii are indexed by node.
	values []span
	radii  []float64
}

func newDiscs(g *formula.Graph, f formula.Node) *discs {
	d := &discs{nodes: steps(g, f), values: make([]span, f+1), radii: make([]float64, f+1)}
	for _, n := range d.nodes {
		d.steps = append(d.steps, g.Definition(n))
	}
	d.encloser = g.Tape(d.nodes...).Encloser()
	return d
}

// about returns the formula at a real centre, and how far it can be from that within a radius of
// the centre. That is infinite or NaN unless the formula is shown to be analytic there.
func (d *discs) about(centre, radius float64) (value span, far float64) {
	d.encloser.Enclose(formula.PointBox([]float64{centre}))
	v, r := d.values, d.radii
	product := func(a, b formula.Node) float64 { return v[a].Mag()*r[b] + v[b].Mag()*r[a] + r[a]*r[b] }
	for i := range d.steps {
		s := &d.steps[i]
		value, far = d.encloser.Range(i), 0
		switch s.Op {
		case formula.OpConst:
		case formula.OpVar:
			far = radius
		case formula.OpSum:
			for _, t := range s.Terms {
				far += t.Bounds.Mag() * r[t.Node]
			}
		case formula.OpAdd, formula.OpSub:
			far = r[s.A] + r[s.B]
		case formula.OpNeg:
			far = r[s.A]
		case formula.OpMul:
			far = product(s.A, s.B)
		case formula.OpDiv:
			far = product(s.A, s.C)
		case formula.OpPow:
			far = r[s.C]
		case formula.OpUnary:
			far = stray(s.Func, s.K, v[s.A], value, r[s.A])
		case formula.OpCall:
			args, radii := make([]span, len(s.Terms)), make([]float64, len(s.Terms))
			for j, t := range s.Terms {
				args[j], radii[j] = v[t.Node], r[t.Node]
			}
			far = s.Function.(*regression).stray(args, radii)
		default:
			far = math.Inf(1)
		}
		const rounding, underflow = 1 + 1e-6, 1e-300 // far more than any one step's
		v[d.nodes[i]], r[d.nodes[i]] = value, far*rounding+underflow
	}
	return value, r[d.nodes[len(d.nodes)-1]]
}

// stray bounds |fn(z) - fn(c)| for complex z within r of a real c in at, given fn's values there.
// Each bound is r times one on the derivative, and is infinite near a singularity.
func stray(fn formula.Func, k float64, at, value span, r float64) float64 {
	// room returns the disc's distance from a singularity that is so far from its centre.
	room := func(distance float64) float64 { return max(0, 0.999*distance-r) }
	switch fn {
	case formula.Square:
		return r * (2*at.Mag() + r)
	case formula.Exp:
		return r * value.Mag() * interval.Point(r).Exp().Hi
	case formula.Log, formula.Log10:
		return r / room(at.Lo)
	case formula.Log1p:
		return r / room(1+at.Lo)
	case formula.Deviance:
		return r/room(at.Lo) + r
	case formula.Sqrt:
		return r / math.Sqrt(room(at.Lo))
	case formula.Power:
		size := span{Lo: room(at.Lo), Hi: at.Mag() + r}
		if k == math.Trunc(k) {
			size.Lo = room(at.Mig())
		}
		if size.Lo > 0 || k == math.Trunc(k) && k > 0 {
			return r * math.Abs(k) * size.Pow(interval.Point(k).Shift(-1)).Hi
		}
	case formula.Sin, formula.Cos:
		return r * interval.Point(r).Exp().Hi
	case formula.Softplus, formula.Logistic: // within π/2 of the real axis, |logistic| <= 1
		if r <= 1.5 {
			return r
		}
	case formula.Lgamma: // by Binet's formula, digamma is within 1/Re z of log z
		size := span{Lo: room(at.Lo), Hi: at.Hi + r}
		return r * (size.Log().Mag() + math.Pi/2 + 1/size.Lo)
	}
	return math.Inf(1)
}
