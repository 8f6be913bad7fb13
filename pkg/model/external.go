package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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

// An outputUse is what formulas say of the length of an external model's result.
type outputUse struct {
	// beside is the length of a column that it goes with, and indexed the least that
	// its indices need.
	beside, indexed int
	// whole is set if it is used other than through an index.
	whole bool
}

// external lowers a call of an external model.
func (c *compiler) external(e *syntax.Call, index int, args []*value) *value {
	m := c.Study.Models[index]
	if c.arrays == nil {
		c.fail("write the model as a formula", "the external model %s cannot be used in this analysis", m.Name)
	}
	use := c.arrays.outputs[index]
	call := &simulation{model: m, outputs: cmp.Or(m.Outputs, use.beside, use.indexed, 1)}
	call.atLeast = m.Outputs == 0 && use.indexed > 0 && !use.whole
	v, nodes := &value{kind: Number, label: c.show(e)}, make([]*array.Node, len(args))
	if call.outputs > 1 || use.indexed > 0 {
		v.rows = call.outputs
	}
	for i, arg := range args {
		nodes[i] = c.array(arg)
	}
	v.node = c.input(array.Call(call, call.outputs, nodes...), interval.Entire(), args...)
	return v
}

// inferOutputs finds how the study's formulas use the results of external models.
func (c *compiler) inferOutputs() {
	c.arrays.outputs = make([]outputUse, len(c.Study.Models))
	if !slices.ContainsFunc(c.Study.Models, func(m study.Model) bool { return m.Kind == study.External && m.Outputs == 0 }) {
		return
	}
	in := inference{c, map[definitionUse]bool{}}
	for _, line := range c.Parsed.likelihood {
		if c.formula = line.Formula; line.observed == nil {
			in.visitRows(line.Expr)
		} else {
			in.visit(line.Expr, outputUse{beside: c.observed(line).rows, whole: true})
		}
	}
	for _, c.formula = range slices.Concat(c.priors, c.quantities, c.candidates, c.Constraints) {
		in.visitRows(c.formula.Expr)
	}
	clear(c.defined)
	clear(c.arrays.calls)
}

// An inference carries what is asked of a formula's length down to the calls in it.
type inference struct {
	*compiler
	seen map[definitionUse]bool
}

type definitionUse struct {
	index int
	outputUse
}

// visitRows visits a formula that is as long as the first column of data in it.
func (in inference) visitRows(e syntax.Expr) {
	use, seen := outputUse{whole: true}, map[symbol]bool{}
	var find func(syntax.Expr) bool
	find = func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.Name:
			if s := in.symbols[e.Name]; s.kind == dataSymbol && !in.Study.Data[s.index].Scalar {
				use.beside = cmp.Or(use.beside, len(in.Study.Data[s.index].Values))
			} else if s.kind == defineSymbol && !seen[s] {
				seen[s] = true
				syntax.Walk(in.defines[s.index].Expr, find)
			}
		case *syntax.Call:
			return !in.mixesRows(e)
		case *syntax.Index, *syntax.Slice, *syntax.Section, *syntax.List:
			return false
		}
		return true
	}
	syntax.Walk(e, find)
	in.visit(e, use)
}

// mixesRows reports whether the length of a call may differ from that of its arguments.
func (in inference) mixesRows(e *syntax.Call) bool {
	_, isModel := in.models[e.Name]
	return isModel || slices.Contains([]string{"sum", "mean", "len", "dot", "diff"}, e.Name) || len(e.Args) == 1 && (e.Name == "min" || e.Name == "max")
}

func (in inference) visit(e syntax.Expr, use outputUse) {
	syntax.Walk(e, func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.Name:
			if s := in.symbols[e.Name]; s.kind == defineSymbol && !in.seen[definitionUse{s.index, use}] {
				outer := in.formula
				in.seen[definitionUse{s.index, use}], in.formula = true, in.defines[s.index]
				in.visit(in.formula.Expr, use)
				in.formula = outer
			}
		case *syntax.Call:
			if i, isModel := in.models[e.Name]; isModel {
				all := &in.arrays.outputs[i]
				*all = outputUse{cmp.Or(all.beside, use.beside), max(all.indexed, use.indexed), all.whole || use.whole}
			}
			if !in.mixesRows(e) {
				return true
			}
			in.visitRows(&syntax.Call{Args: e.Args})
		case *syntax.Index:
			if name, named := e.X.(*syntax.Name); named && statistics[name.Name].isStatistic() && in.symbols[name.Name].kind != defineSymbol {
				in.visitRows(e.At)
			} else {
				in.visit(e.X, in.reaching(e.At, 1))
			}
		case *syntax.Slice:
			in.visit(e.X, in.reaching(e.To, 0))
		case *syntax.List:
			for _, item := range e.Items {
				in.visit(item, outputUse{whole: true})
			}
		default:
			return true
		}
		return false
	})
}

// reaching returns the use of a column up to the greatest of some indices, and so many more.
func (in inference) reaching(at syntax.Expr, more int) outputUse {
	if at == nil || in.Reach(Formula{Expr: at}) != nil {
		return outputUse{whole: true}
	}
	if v := in.plain(at); v.known() && slices.Max(v.numbers) < study.MaxSize {
		return outputUse{indexed: int(slices.Max(v.numbers)) + more}
	}
	return outputUse{}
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
		// A model is spared arguments that are not numbers, and all calls after a failure.
		if v.err == nil && !slices.ContainsFunc(args, func(arg []float64) bool { return !finite(arg) }) {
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
		return nil, m.Place.Errorf("nothing runs the external model %s", m.External).Fix("offer it with --model %s=COMMAND or URL", m.External)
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
		e := evaluation{model: m.Name, result: slices.Clone(result)}
		for _, arg := range args {
			e.args = append(e.args, slices.Clone(arg))
		}
		v.recent = append(v.recent[max(0, len(v.recent)+1-remembered):], e)
	}
	if s.gradient { // the outputs that no formula reads have no weight
		v.Evaluations++
		result, err = simulator.(GradientSimulator).Gradient(args, append(slices.Clip(weights), make([]float64, max(0, len(result)-len(weights)))...))
		if err == nil && len(result) != s.outputs {
			err = fmt.Errorf("the gradient of the model %s has %d values for its %d inputs", m.Name, len(result), s.outputs)
		}
		return result, err
	}
	if len(result) < s.outputs || len(result) > s.outputs && !s.atLeast {
		return nil, m.Place.Errorf("the model %s gave %d values at %.6g, but the study expects %d", m.Name, len(result), excerpt(slices.Concat(args...)), s.outputs).
			Fix("correct the model or, if it is right, give it outputs: %d", len(result))
	}
	return result, nil
}

// excerpt returns the first few of some numbers, for a message.
func excerpt(numbers []float64) []float64 { return numbers[:min(len(numbers), 12)] }

func finite(numbers []float64) bool {
	return !slices.ContainsFunc(numbers, func(x float64) bool { return !reals.holds(x) })
}

func fill(dst []float64, x float64) {
	for i := range dst {
		dst[i] = x
	}
}
