package array

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// An Encloser is interval arithmetic on whole vectors. The ends of a range are formulas of the ends
// of a box, so they run as fast as any other. It ignores rounding, and so serves searches and
// audits, but no proof. An end that is NaN may be anything.
type Encloser struct {
	ranges, features *Machine
	ends             []float64
}

// NewEncloser takes a scalar formula of a short x. Side k of a box holds the multiples of axes[k]
// that go into x. It returns nil if the formula has a step that it cannot bound.
func NewEncloser(a *Node, axes [][]float64) *Encloser {
	e := &enclosing{axes: axes, planes: map[*Node]plane{}, done: map[*Node]ends{}, rounded: map[*Node]bool{}, features: zero}
	for part := range parts(a) {
		// A mixture is max + softplus(min - max), whose kinks cancel and whose bend watches the gap.
		if part.op != opSoftplus {
			continue
		}
		if gap := part.args[0]; gap.op == opSub && gap.args[0].op == opMin && gap.args[1].op == opMax && slices.Equal(gap.args[0].args, gap.args[1].args) {
			e.rounded[gap.args[0]], e.rounded[gap.args[1]], e.rounded[gap] = true, true, true
		}
	}
	whole := e.of(a)
	if e.failed {
		return nil
	}
	return &Encloser{
		ranges:   Compile(Output{Node: whole.lo, Array: 1, Stride: 1}, Output{Node: whole.hi, Array: 1, Offset: 1, Stride: 1}).Machine(nil),
		features: Compile(Output{Node: e.features, Array: 1, Stride: 1}).Machine(nil),
		ends:     make([]float64, 2*len(axes)+2),
	}
}

func (e *Encloser) run(m *Machine, box []interval.Interval) []float64 {
	for k, side := range box {
		e.ends[2*k], e.ends[2*k+1] = side.Lo, side.Hi
	}
	results := e.ends[2*len(box):]
	m.Run(e.ends, results)
	return results
}

// Over returns the formula's range over a box.
func (e *Encloser) Over(box []interval.Interval) (lo, hi float64) {
	results := e.run(e.ranges, box)
	return results[0], results[1]
}

// Features returns the most features that any exponential, step, logarithm or wave has room for
// within a box. It is infinite if the box may hold an edge or a kink.
func (e *Encloser) Features(box []interval.Interval) float64 { return e.run(e.features, box)[0] }

// ends are those of a node's range, element by element.
type ends struct{ lo, hi *Node }

func (r ends) rising(f func(*Node) *Node) ends { return ends{f(r.lo), f(r.hi)} }

func (r ends) abs() ends {
	return ends{greater(greater(r.lo, Mul(minusOne, r.hi)), zero), greater(Mul(minusOne, r.lo), r.hi)}
}

// holds is 1 where k is within the range, and else 0.
func (r ends) holds(k float64) *Node {
	return apply(opAnd, compare(formula.LessOrEqual, r.lo, k), compare(formula.GreaterOrEqual, r.hi, k))
}

func (r ends) plus(s ends) ends { return ends{Add(r.lo, s.lo), Add(r.hi, s.hi)} }

func (r ends) times(s ends) ends {
	if s.lo == s.hi {
		r, s = s, r
	}
	if c := r.lo.bare(); c.op == opConst && r.lo == r.hi {
		if slices.Min(c.values) >= 0 {
			return ends{apply(opTimes, c, s.lo), apply(opTimes, c, s.hi)}
		}
		return hull(apply(opTimes, c, s.lo), apply(opTimes, c, s.hi))
	}
	return hull(apply(opTimes, r.lo, s.lo), apply(opTimes, r.lo, s.hi), apply(opTimes, r.hi, s.lo), apply(opTimes, r.hi, s.hi))
}

func hull(values ...*Node) ends {
	r := ends{values[0], values[0]}
	for _, v := range values[1:] {
		r = ends{lesser(r.lo, v), greater(r.hi, v)}
	}
	return r
}

func lesser(a, b *Node) *Node { return apply(opMin, a, b) }

func greater(a, b *Node) *Node { return apply(opMax, a, b) }

// enclosing builds the ends of a formula's parts, and what its features are counted by.
type enclosing struct {
	axes   [][]float64
	planes map[*Node]plane
	done   map[*Node]ends
	// rounded marks the kinks that cancel each other, and the gap between them.
	rounded  map[*Node]bool
	features *Node
	failed   bool
}

func (e *enclosing) of(a *Node) ends {
	r, ok := e.done[a]
	if !ok {
		if r = e.enclose(a); r.lo.n < a.n || r.hi.n < a.n {
			r = r.rising(func(end *Node) *Node { return Spread(end, a.n) })
		}
		e.done[a] = r
	}
	return r
}

func (e *enclosing) enclose(a *Node) ends {
	if p := e.plane(a); p != nil {
		r := ends{p[len(e.axes)], p[len(e.axes)]}
		for k, slope := range p[:len(e.axes)] {
			if !slope.bare().is(0) {
				r = r.plus(ends{slope, slope}.times(ends{Input(0, Span{2 * k, 1}), Input(0, Span{2*k + 1, 1})}))
			}
		}
		return r
	}
	x, y := a.args[0], a.args[len(a.args)-1]
	switch a.op {
	case opMin, opMax:
		if !e.rounded[a] {
			e.watchEdge(e.of(Sub(x, y)).holds(0))
		}
		fallthrough
	case opAdd, opAnd, opOr, opSpread, opSlice, opPlace, opSum:
		var los, his []*Node
		for _, arg := range a.args {
			los, his = append(los, e.of(arg).lo), append(his, e.of(arg).hi)
		}
		return ends{a.on(los), a.on(his)}
	case opSub:
		if e.rounded[a] {
			return e.of(Sub(x.args[0], x.args[1])).abs().times(ends{minusOne, minusOne})
		}
		return ends{Sub(e.of(x).lo, e.of(y).hi), Sub(e.of(x).hi, e.of(y).lo)}
	case opMul, opTimes:
		return e.of(x).times(e.of(y))
	case opDot:
		return e.of(Spread(apply(opTimes, x, y), x.n)).rising(Sum)
	case opDiv:
		return e.of(x).times(e.reciprocal(y))
	case opSquare:
		return e.of(x).abs().rising(func(end *Node) *Node { return apply(opSquare, end) })
	case opAbs:
		e.watchEdge(e.of(x).holds(0))
		return e.of(x).abs()
	case opCompare:
		undecided, atLo := e.of(x).holds(y.values[0]), compare(a.relation, e.of(x).lo, y.values[0])
		e.watchEdge(undecided)
		return ends{Mul(atLo, Sub(one, undecided)), greater(atLo, undecided)}
	case opWhere:
		test, yes, no := e.of(x), e.of(a.args[1]), e.of(y)
		choose := func(yes, no, either *Node) *Node {
			return apply(opWhere, test.lo, yes, apply(opWhere, test.hi, either, no))
		}
		return ends{choose(yes.lo, no.lo, lesser(yes.lo, no.lo)), choose(yes.hi, no.hi, greater(yes.hi, no.hi))}
	case opPow:
		return e.of(apply(opExp, apply(opTimes, y, apply(opLog, x))))
	case opLinear:
		return e.linear(a)
	}
	return e.function(a)
}

func (e *enclosing) reciprocal(a *Node) ends {
	r := e.of(a)
	if r.lo == r.hi {
		inverse := div(one, r.lo)
		return ends{inverse, inverse}
	}
	e.watch(formula.Pole, r)
	pole := r.holds(0)
	return ends{apply(opWhere, pole, Const(math.Inf(-1)), div(one, r.hi)), apply(opWhere, pole, Const(math.Inf(1)), div(one, r.lo))}
}

// linear takes a map of a short vector a column at a time.
func (e *enclosing) linear(a *Node) ends {
	const mostColumns = 8
	x, sum := a.args[0], zero
	if x.n > mostColumns {
		return e.fail()
	}
	for k := range x.n {
		unit := make([]float64, x.n)
		unit[k] = 1
		sum = Add(sum, Mul(Apply(a.linear, Const(unit...)), Slice(x, Span{k, 1})))
	}
	return e.of(sum)
}

func (e *enclosing) fail() ends {
	e.failed = true
	return ends{zero, zero}
}

// on returns a's step on other operands. It serves the steps that are linear or rise with each operand.
func (a *Node) on(args []*Node) *Node {
	for i, arg := range args {
		args[i] = Spread(arg.bare(), max(arg.bare().n, a.args[i].n))
	}
	switch a.op {
	case opSpread:
		return Spread(args[0], a.n)
	case opSlice:
		return Slice(args[0], Span{a.offset, a.n})
	case opPlace:
		return place(a.n, args, a.offsets)
	case opLinear:
		return Apply(a.linear, args[0])
	case opSum:
		return Sum(args[0])
	case opDot:
		return Sum(apply(opTimes, args...))
	}
	return each(a.operation, args...)
}
