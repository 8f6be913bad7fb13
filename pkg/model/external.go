package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/study"
)

// A Simulator is an external model. It must not keep or change its arguments.
type Simulator interface {
	// Evaluate returns the outputs, given one slice for each argument of the call.
	Evaluate(args [][]float64) ([]float64, error)
}

// A GradientSimulator is a Simulator that offers derivatives.
type GradientSimulator interface {
	Simulator
	// Gradient returns the gradient of weights·outputs, for all arguments end to end.
	Gradient(args [][]float64, weights []float64) ([]float64, error)
}

// A BatchSimulator is a Simulator that gains by knowing its next calls, which it may
// then make side by side.
type BatchSimulator interface {
	Simulator
	// Prefetch is given the arguments of some calls of Evaluate that will follow.
	Prefetch(calls [][][]float64) error
}

// Prefetch tells each [BatchSimulator] the calls that e will make at some points. It
// leaves out points where [Evaluator.Log] would make none, and calls whose arguments
// come from another call.
func (v *Evaluator) Prefetch(e *Expr, points [][]float64) {
	for _, m := range v.joint.Study.Models {
		simulator, ok := v.joint.simulators[m.Name].(BatchSimulator)
		if !ok || !slices.Contains(e.externals, m.Name) || v.err != nil {
			continue
		}
		var calls [][][]float64
		for _, x := range points {
			if e.gate == nil || v.Log(e.gate, x, nil) > math.Inf(-1) {
				v.rehearse = func(model string, args [][]float64) {
					if model == m.Name {
						calls = append(calls, cloneAll(args))
					}
				}
				v.Value(e, x)
				v.rehearse = nil
			}
		}
		if len(calls) > 1 {
			v.err = simulator.Prefetch(calls)
		}
	}
}

func cloneAll(args [][]float64) [][]float64 {
	copies := make([][]float64, len(args))
	for i, arg := range args {
		copies[i] = slices.Clone(arg)
	}
	return copies
}

// external lowers a call of an external model.
func (c *compiler) external(e *syntax.Call, index int, args []*value) *value {
	m := c.Study.Models[index]
	use, call := c.outputs[index], &simulation{model: m}
	call.outputs, call.atLeast = use.length(m)
	v, nodes := &value{kind: Number, label: c.show(e)}, make([]*array.Node, len(args))
	if call.outputs > 1 || use.indexed > 0 {
		v.rows = call.outputs
	}
	if c.arrays == nil {
		return c.unrolledCall(v, call, args)
	}
	for i, arg := range args {
		nodes[i] = c.array(arg)
	}
	v.node = c.input(array.Call(call, call.outputs, nodes...), interval.Entire(), args...)
	return v
}

// A simulation is a call of an external model or, with gradient set, of its gradient,
// whose last argument is the weights.
type simulation struct {
	model   study.Model
	outputs int
	// atLeast allows more outputs, which no formula reads.
	atLeast  bool
	gradient bool
}

func (s *simulation) Pull(args []*array.Node, weights *array.Node) *array.Node {
	if s.gradient {
		return nil
	}
	inputs := 0
	for _, arg := range args {
		inputs += arg.Len()
	}
	return array.Call(&simulation{model: s.model, outputs: inputs, gradient: true}, inputs, append(slices.Clip(args), weights)...)
}

func (s *simulation) Start(environment any) func(dst []float64, args [][]float64) {
	v := environment.(*Evaluator)
	return func(dst []float64, args [][]float64) {
		var result []float64
		switch {
		case v.err != nil || slices.ContainsFunc(args, func(arg []float64) bool { return !numeric.AllFinite(arg) }):
			// A model is spared all calls after a failure, and arguments that are not numbers.
		case v.rehearse != nil:
			v.rehearse(s.model.Name, args)
		default:
			result, v.err = s.run(v, args)
		}
		if copy(dst, result) < len(dst) {
			fill(dst, math.NaN())
		}
	}
}

// An evaluation is a call that an evaluator remembers.
type evaluation struct {
	model  string
	args   [][]float64
	result []float64
}

// remembered is the number of calls that an evaluator keeps, so that the likelihood,
// its gradient and the quantities at one point share theirs.
const remembered = 8

func (s *simulation) run(v *Evaluator, args [][]float64) (result []float64, err error) {
	m := s.model
	simulator := v.joint.simulators[m.Name]
	if simulator == nil {
		return nil, notOffered(m)
	}
	var weights []float64
	if s.gradient {
		args, weights = args[:len(args)-1], args[len(args)-1]
	}
	i := slices.IndexFunc(v.recent, func(e evaluation) bool { return e.model == m.Name && slices.EqualFunc(e.args, args, slices.Equal) })
	if i >= 0 {
		result = v.recent[i].result
	} else {
		v.Evaluations++
		if result, err = simulator.Evaluate(args); err != nil {
			return nil, err
		}
		v.recent = append(v.recent[max(0, len(v.recent)+1-remembered):], evaluation{m.Name, cloneAll(args), slices.Clone(result)})
	}
	if s.gradient { // the outputs that no formula reads have no weight
		v.Evaluations++
		result, err = simulator.(GradientSimulator).Gradient(args, append(slices.Clip(weights), make([]float64, max(0, len(result)-len(weights)))...))
		if err == nil && len(result) != s.outputs {
			err = fmt.Errorf("the gradient of the model %s has %d values for its %d inputs", m.Name, len(result), s.outputs)
		}
		return result, err
	}
	if err := s.checkLength(args, result); err != nil {
		return nil, err
	}
	return result, nil
}

func notOffered(m study.Model) error {
	return m.Place.Errorf("nothing runs the external model %s", m.External).Fix("offer it with --model %s=COMMAND or URL", m.External)
}

func (s *simulation) checkLength(args [][]float64, result []float64) error {
	if m := s.model; len(result) < s.outputs || len(result) > s.outputs && !s.atLeast {
		return m.Place.Errorf("the model %s gave %d values at %.6g, but the study expects %d", m.Name, len(result), excerpt(slices.Concat(args...)), s.outputs).
			Fix("correct the model or, if it is right, give it outputs: %d", len(result))
	}
	return nil
}

// excerpt returns the first few of some numbers, for a message.
func excerpt(numbers []float64) []float64 { return numbers[:min(len(numbers), 12)] }

func fill(dst []float64, x float64) {
	for i := range dst {
		dst[i] = x
	}
}
