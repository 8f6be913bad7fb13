package model

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula/array"
)

// An Evaluator computes the expressions of a Joint, in one goroutine. After its first
// use of one, it allocates only for an operator or an external model. It never calls
// an external model at an x outside the ranges.
type Evaluator struct {
	// Evaluations counts the calls of external models if the Joint has any, and
	// otherwise the points at which something other than a constant was computed.
	Evaluations int

	joint *Joint
	// bounded holds the blocks that have a range.
	bounded []*Block
	states  map[*Expr]*state
	last    *state
	err     error
	recent  []evaluation
	// rehearse, if set, is told of each external call in place of the model.
	rehearse func(model string, args [][]float64)
	// columns and row hold a law's arguments while it is drawn from.
	columns [][]float64
	row     []float64
}

// A state is what an evaluator keeps of an expression.
type state struct {
	expr *Expr
	// exact reports that every external model in it has a gradient.
	exact bool
	// constant reports that value never changes.
	constant bool
	// value and slope hold results that are returned.
	value, slope []float64
	machines     [purposes]*array.Machine
	jacobians    []laidOut
}

// A purpose is what a program computes. It is run on the arrays of x, the value, a
// derivative, and the weights or the direction that it is taken with.
type purpose uint8

const (
	forValue purpose = iota
	forGradient
	forPull
	forPush
	forEachPush
	purposes

	// These name the rest of what is derived from an expression.
	forColumns
	forPlan
	forSlopes
	forOffset
	forCurvature
)

const valueArray, slopeArray, givenArray = 1, 2, 3

// noState is that of no expression.
var noState state

// Evaluator returns a new evaluator.
func (j *Joint) Evaluator() *Evaluator {
	v := &Evaluator{joint: j, states: map[*Expr]*state{}, last: &noState}
	for i := range j.Blocks {
		if isBounded(j.Blocks[i].Unknown) {
			v.bounded = append(v.bounded, &j.Blocks[i])
		}
	}
	return v
}

// Err returns the first failure of an external model, or of a prior that is too large to
// compute. From then on, what needs one is NaN, or -Inf as a log-density.
func (v *Evaluator) Err() error { return v.err }

func (v *Evaluator) state(e *Expr) *state {
	if v.last.expr == e {
		return v.last
	}
	s := v.states[e]
	if s == nil {
		values, constant := e.Constant()
		s = &state{expr: e, exact: true, constant: constant, value: make([]float64, e.Len())}
		copy(s.value, values)
		for _, name := range e.externals {
			s.exact = s.exact && v.joint.hasGradient(name)
		}
		v.states[e] = s
	}
	v.last = s
	return s
}

// machine returns the machine for a purpose, or nil if that derivative has no formula.
func (v *Evaluator) machine(s *state, p purpose) *array.Machine {
	if s.machines[p] == nil && (s.exact || p == forValue) {
		if program := s.expr.program(p, v.joint.Dim); program != nil {
			s.machines[p] = program.Machine(v)
		}
	}
	return s.machines[p]
}

func (e *Expr) program(p purpose, dim int) *array.Program {
	return cached(e, request{purpose: p}, func() *array.Program {
		value, all := array.Output{Node: e.node, Array: valueArray, Stride: 1}, array.Span{Len: dim}
		var slope *array.Node
		switch p {
		case forValue:
			return array.Compile(value)
		case forGradient:
			slope = array.Pull(e.node, array.Const(1), all)
		case forPull:
			slope = array.Pull(e.node, array.Input(givenArray, array.Span{Len: e.Len()}), all)
		case forPush:
			slope = array.Push(e.node, array.Input(givenArray, all))
		case forEachPush:
			slope = pushEach(e.node, dim)
		}
		if slope == nil {
			return nil
		}
		return array.Compile(value, array.Output{Node: slope, Array: slopeArray, Stride: 1})
	})
}

// pushEach returns the derivatives of a along each element of x, end to end, or nil if it has none.
func pushEach(a *array.Node, dim int) *array.Node {
	slopes := make([]*array.Node, dim)
	for i := range slopes {
		unit := make([]float64, dim)
		unit[i] = 1
		if slopes[i] = array.Push(a, array.Const(unit...)); slopes[i] == nil {
			return nil
		}
	}
	return array.Join(slopes...)
}

func (v *Evaluator) count() {
	if len(v.joint.Externals) == 0 {
		v.Evaluations++
	}
}

// run runs a machine of an expression, and returns the expression's value.
func (v *Evaluator) run(s *state, m *array.Machine, x, slope, given []float64) []float64 {
	if v.count(); len(s.expr.externals) > 0 && !v.inRange(x) {
		fill(s.value, math.NaN())
		fill(slope, math.NaN())
	} else {
		m.Run(x, s.value, slope, given)
	}
	return s.value
}

func (v *Evaluator) inRange(x []float64) bool {
	for _, b := range v.bounded {
		if !b.holds(b.Of(x)) {
			return false
		}
	}
	return true
}

// holds reports whether values lie within the block's range.
func (b *Block) holds(values []float64) bool {
	low, high := b.Low, b.High
	for _, x := range values {
		if !(x >= low && x <= high) {
			return false
		}
	}
	return true
}

// Value returns the elements of e at x, NaN where they are undefined. The caller must
// not change them, and the evaluator's next use of e may.
func (v *Evaluator) Value(e *Expr, x []float64) []float64 {
	s := v.state(e)
	span, isInput := e.node.Span()
	switch { // The simplest need no program.
	case s.constant:
	case isInput:
		v.count()
		copy(s.value, x[span.Offset:])
	case e.IsModelled():
		v.count()
		e.value.model.Apply(s.value, v.joint.Blocks[e.blocks[0]].Of(x))
	default:
		v.run(s, v.machine(s, forValue), x, nil, nil)
	}
	return s.value
}

// Log returns a log-density at x, and overwrites grad, unless it is nil, with its gradient.
// It is -Inf, with a gradient of 0, outside the ranges of the blocks that it depends on,
// and where it is undefined, as for a negative scale. It is never NaN.
func (v *Evaluator) Log(e *Expr, x, grad []float64) float64 {
	if v.allows(e, x) && (e.gate == nil || v.Log(e.gate, x, nil) > math.Inf(-1)) {
		var value []float64
		if s := v.state(e); grad == nil {
			value = v.Value(e, x)
		} else if m := v.machine(s, forGradient); m != nil {
			value = v.run(s, m, x, grad, nil)
		} else {
			value = v.Pull(e, x, []float64{1}, grad)
		}
		if value[0] > math.Inf(-1) {
			return value[0]
		}
	}
	clear(grad)
	return math.Inf(-1)
}

// allows reports whether the blocks that limit a log-density are within their ranges.
func (v *Evaluator) allows(e *Expr, x []float64) bool {
	for _, b := range e.limits {
		if block := &v.joint.Blocks[b]; !block.holds(block.Of(x)) {
			return false
		}
	}
	return true
}

// LogLikelihood is Log of [Joint.LogLikelihood].
func (v *Evaluator) LogLikelihood(x, grad []float64) float64 {
	return v.Log(v.joint.LogLikelihood, x, grad)
}

// LogPrior is Log of [Joint.LogPrior].
func (v *Evaluator) LogPrior(x, grad []float64) float64 { return v.Log(v.joint.LogPrior, x, grad) }

// LogPosterior is Log of [Joint.LogPosterior].
func (v *Evaluator) LogPosterior(x, grad []float64) float64 {
	return v.Log(v.joint.LogPosterior, x, grad)
}

// Supported reports whether x is within the ranges, is whole where it must be, and meets
// the support constraints.
func (v *Evaluator) Supported(x []float64) bool {
	for i := range v.joint.Blocks {
		if b := &v.joint.Blocks[i]; b.Integer && slices.ContainsFunc(b.Of(x), func(x float64) bool { return x != math.Floor(x) }) {
			return false
		}
	}
	return v.inRange(x) && v.unsupported(x) < 0
}

// unsupported returns the first support constraint that x fails, or -1.
func (v *Evaluator) unsupported(x []float64) int {
	return slices.IndexFunc(v.joint.Supports, func(s Support) bool {
		return slices.ContainsFunc(v.Value(s.Event, x), func(holds float64) bool { return holds != 1 })
	})
}
