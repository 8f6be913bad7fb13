package external

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/job"
)

// Simulator is an external model as package model calls it: a model.BatchSimulator and,
// if it has derivatives, a model.GradientSimulator.
type Simulator interface {
	Evaluate(args [][]float64) ([]float64, error)
	Prefetch(calls [][][]float64) error
}

// NewSimulator returns the simulator that makes its calls through caller. outputs is the
// length that a result must have, or 0 if any will do.
func NewSimulator(caller job.Simulator, outputs int) (Simulator, error) {
	offers, err := caller.Derivatives()
	s := simulator{caller, outputs, offers}
	if offers.Gradient || offers.Directional {
		return differentiable{s}, err
	}
	return s, err
}

type simulator struct {
	caller  job.Simulator
	outputs int
	offers  job.Derivatives
}

func (s simulator) one(call job.Call) ([]float64, error) {
	outputs, err := s.caller.Call(call)
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}

func (s simulator) Evaluate(args [][]float64) ([]float64, error) {
	return s.one(job.Call{Input: slices.Concat(args...), Outputs: s.outputs})
}

func (s simulator) Prefetch(calls [][][]float64) error {
	batch := make([]job.Call, len(calls))
	for i, args := range calls {
		batch[i] = job.Call{Input: slices.Concat(args...), Outputs: s.outputs}
	}
	_, err := s.caller.Call(batch...)
	return err
}

type differentiable struct{ simulator }

// Gradient works from the Jacobian's columns if it must, or if it is being asked for a
// row of a Jacobian that has fewer columns than rows. The other rows are then saved calls.
func (d differentiable) Gradient(args [][]float64, weights []float64) ([]float64, error) {
	input := slices.Concat(args...)
	gradient := make([]float64, len(input))
	switch nonzero := floats.Count(func(w float64) bool { return w != 0 }, weights); {
	case nonzero == 0:
		return gradient, nil
	case d.offers.Gradient && (!d.offers.Directional || nonzero > 1 || len(weights) <= len(input)):
		return d.one(job.Call{Input: input, Weights: weights, Outputs: len(input)})
	}
	calls := make([]job.Call, len(input))
	for i := range calls {
		calls[i] = job.Call{Input: input, Direction: make([]float64, len(input)), Outputs: len(weights)}
		calls[i].Direction[i] = 1
	}
	columns, err := d.caller.Call(calls...)
	for i, column := range columns {
		gradient[i] = floats.Dot(column, weights)
	}
	return gradient, err
}
