package external

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/job"
)

// UM-Bridge gives a model several input and output vectors, which we lay end to end. Each
// request for a derivative is about one output vector and one input vector.

func (s *server) try(ctx context.Context, call job.Call, limits Limits) (output []float64, calls int, err error) {
	d, err := s.describe(ctx, limits.Since)
	if err == nil {
		err = d.admit(call)
	}
	if err != nil {
		return nil, 0, err
	}
	ask := func(verb string, r request, length int) ([]float64, error) {
		r.Name, r.Input = d.name, split(call.Input, d.inputs)
		timed, cancel := context.WithTimeout(ctx, limits.Timeout)
		defer cancel()
		body, err := s.post(timed, verb, r)
		if !errors.Is(err, errNoServer) {
			calls++
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, limits.late()
		} else if err != nil {
			return nil, err
		}
		numbers, err := readOutput(body)
		if err != nil {
			return nil, err
		}
		return numbers, check(numbers, length)
	}
	switch {
	case call.Weights != nil:
		output, err = sumBlocks(split(call.Weights, d.outputs), d.inputs, func(out, in int, sens []float64) ([]float64, error) {
			return ask("Gradient", request{OutWrt: &out, InWrt: &in, Sens: sens}, d.inputs[in])
		})
	case call.Direction != nil:
		output, err = sumBlocks(split(call.Direction, d.inputs), d.outputs, func(in, out int, vec []float64) ([]float64, error) {
			return ask("ApplyJacobian", request{OutWrt: &out, InWrt: &in, Vec: vec}, d.outputs[out])
		})
	default:
		output, err = ask("Evaluate", request{}, total(d.outputs))
	}
	if err == nil {
		err = check(output, call.Outputs)
	}
	return output, calls, err
}

// admit refuses a call that does not fit the model.
func (d *description) admit(call job.Call) error {
	switch {
	case len(call.Input) != total(d.inputs):
		return lasting{fmt.Errorf("the study gives it %d numbers, and its server takes inputs of the sizes %v", len(call.Input), d.inputs)}
	case call.Weights != nil && !d.offers.Gradient, call.Direction != nil && !d.offers.Directional:
		return lasting{ErrNoDerivative}
	case call.Weights != nil && len(call.Weights) != total(d.outputs):
		return lasting{fmt.Errorf("the study expects %d numbers, and its server gives outputs of the sizes %v", len(call.Weights), d.outputs)}
	}
	return nil
}

// sumBlocks multiplies a block matrix by a vector, given the product of each block with
// its part of that vector. It skips the parts that are zero.
func sumBlocks(parts [][]float64, sizes []int, product func(from, to int, part []float64) ([]float64, error)) ([]float64, error) {
	result := make([]float64, total(sizes))
	for from, part := range parts {
		if !slices.ContainsFunc(part, func(x float64) bool { return x != 0 }) {
			continue
		}
		for to, sum := range split(result, sizes) {
			if len(sum) == 0 {
				continue
			}
			term, err := product(from, to, part)
			if err != nil {
				return nil, err
			}
			floats.Add(sum, term)
		}
	}
	return result, nil
}

func split(values []float64, sizes []int) [][]float64 {
	parts := make([][]float64, len(sizes))
	for i, size := range sizes {
		parts[i], values = values[:size], values[size:]
	}
	return parts
}

func total(sizes []int) (sum int) {
	for _, size := range sizes {
		sum += size
	}
	return sum
}
