package model

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/study"
)

// A Call is a call of an external model in a [Model]'s graph. Equal calls are one.
//
// Its outputs are nodes with values and nothing else: no derivatives and no enclosures.
// Package blackbox puts formulas that a solver can search in their place.
type Call struct {
	Model study.Model
	// Inputs holds the arguments, end to end.
	Inputs, Outputs []formula.Node

	simulation *simulation
	set        *callSet
	lengths    []int
}

// A callSet holds the calls in one graph.
type callSet struct {
	list []*Call
	*running
}

// running is what the simulators of a [Model] have done.
type running struct {
	simulators map[string]Simulator
	results    map[callKey][]float64
	err        error
}

type callKey struct{ model, input string }

// Calls returns the calls in the formulas that have been read, inner ones first.
func (m *Model) Calls() []*Call { return m.compiler.calls.list }

// Use has the graph call simulators, by the names of the study's models, once for each
// input. Without them, and after a failure, the outputs of a [Call] are NaN.
func (m *Model) Use(simulators map[string]Simulator) {
	*m.compiler.calls.running = running{simulators: simulators, results: map[callKey][]float64{}}
}

// Err returns the first failure of a simulator since [Model.Use].
func (m *Model) Err() error { return m.compiler.calls.err }

// unrolledCall makes v the result of a call in a graph of scalars.
func (c *compiler) unrolledCall(v *value, s *simulation, args []*value) *value {
	call := &Call{Model: s.model, simulation: s, set: c.calls}
	for _, arg := range args {
		c.checkUnrolled(arg.rows)
		for row := range max(arg.rows, 1) {
			call.Inputs = append(call.Inputs, c.at(arg, row))
		}
		call.lengths = append(call.lengths, max(arg.rows, 1))
	}
	same := func(other *Call) bool {
		return other.Model.Name == s.model.Name && slices.Equal(other.Inputs, call.Inputs)
	}
	if i := slices.IndexFunc(c.calls.list, same); i >= 0 {
		call = c.calls.list[i]
	} else {
		c.checkUnrolled(s.outputs)
		operands := call.Inputs
		if !slices.ContainsFunc(operands, func(n formula.Node) bool { return c.g.Variables(n) != 0 }) {
			operands = append(slices.Clip(operands), c.g.Var(0)) // or the graph would want its value now
		}
		for i := range s.outputs {
			call.Outputs = append(call.Outputs, c.g.Call(output{call, i}, operands...))
		}
		c.calls.list = append(c.calls.list, call)
	}
	if v.rows == 0 {
		v.node = call.Outputs[0]
	} else {
		v.element, v.choice = func(row int) formula.Node { return call.Outputs[row] }, ordinals(v.rows)
	}
	return v
}

// callsExternal reports whether a scalar is computed from an external model.
func (c *compiler) callsExternal(v *value) bool {
	if c.arrays != nil {
		return len(c.expr(v).externals) > 0
	}
	return slices.ContainsFunc(c.calls.list, func(call *Call) bool { return c.g.Needs([]formula.Node{c.at(v, 0)}, call.Outputs[:1])[0] })
}

// Evaluate returns the outputs at each of some inputs, which it announces together to a
// [BatchSimulator]. They are nil for an input that is not finite, and must not be changed.
func (c *Call) Evaluate(inputs [][]float64) ([][]float64, error) {
	if batch, ok := c.set.simulators[c.Model.Name].(BatchSimulator); ok && c.set.err == nil {
		var calls [][][]float64
		announced := map[callKey]bool{}
		for _, input := range inputs {
			if key := c.key(input); numeric.AllFinite(input) && c.set.results[key] == nil && !announced[key] {
				calls, announced[key] = append(calls, c.arguments(input)), true
			}
		}
		if len(calls) > 1 {
			c.set.err = batch.Prefetch(calls)
		}
	}
	results := make([][]float64, len(inputs))
	for i, input := range inputs {
		results[i] = c.result(input)
	}
	return results, c.set.err
}

func (c *Call) key(input []float64) callKey {
	return callKey{c.Model.Name, string(numeric.Bytes(input))}
}

func (c *Call) arguments(input []float64) [][]float64 {
	args := make([][]float64, len(c.lengths))
	for i, length := range c.lengths {
		args[i], input = input[:length:length], input[length:]
	}
	return args
}

func (c *Call) result(input []float64) []float64 {
	r := c.set.running
	if r.results == nil || r.err != nil || !numeric.AllFinite(input) {
		return nil
	}
	key := c.key(input)
	if known := r.results[key]; known != nil {
		return known
	}
	simulator, args := r.simulators[c.Model.Name], c.arguments(input)
	if simulator == nil {
		r.err = notOffered(c.Model)
		return nil
	}
	result, err := simulator.Evaluate(args)
	if err == nil {
		err = c.simulation.checkLength(args, result)
	}
	if r.err = err; err != nil {
		return nil
	}
	result = slices.Clone(result[:len(c.Outputs)])
	r.results[key] = result
	return result
}

// output is a [formula.Function] of which nothing is known but its values.
type output struct {
	call  *Call
	index int
}

func (o output) Value(args []float64) float64 {
	if result := o.call.result(args[:len(o.call.Inputs)]); result != nil {
		return result[o.index]
	}
	return math.NaN()
}

func (output) Expand(_ taylor.Space, jet taylor.Quadratic, _ []taylor.Quadratic) {
	fill(jet, math.NaN())
}

func (output) Enclose([]interval.Interval) interval.Interval { return interval.Entire() }

func (output) Model(taylor.Space, *taylor.Model, []*taylor.Model, []interval.Interval) interval.Interval {
	return interval.Entire()
}

func (output) Singular() bool { return false }
func (output) Cost() int      { return 1 }
