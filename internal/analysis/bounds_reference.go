package analysis

import (
	"context"
	"math"
	"slices"

	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// reference is a quantity's value under the study's own prior and its
// support constraints. Where there is a Reason, the numbers are NaN.
type reference struct {
	Value  float64 `cbor:"1,keyasint"`
	Error  float64 `cbor:"2,keyasint"`
	Reason string  `cbor:"3,keyasint,omitempty"`
}

func noReference(reason string) reference {
	return reference{Value: math.NaN(), Error: math.NaN(), Reason: reason}
}

func storedReference(mean quadrature.Mean) reference {
	if mean.Reason != "" {
		return noReference(mean.Reason)
	}
	return reference{Value: mean.Value, Error: mean.Error}
}

// referenceRun implements [job.Run]. It is one step, which the quadrature's
// budget keeps to seconds and a pause cuts short, so it has nothing to checkpoint.
type referenceRun struct {
	model      *model.Model
	posterior  bounds.Posterior
	quantities []bounds.Quantity
	result     []byte
}

func beginReference(m *model.Model, _ *blackbox.Surveys, _, _ []byte) (job.Run, error) {
	if m.NoReference != "" {
		return settled(encode(slices.Repeat([]reference{noReference(m.NoReference)}, len(m.Quantities)))), nil
	}
	list := make([]constraints.Constraint, len(m.Constraints))
	for i, written := range m.Constraints {
		var err error
		if list[i], err = constraints.ReadOne(m, written); err != nil {
			return nil, err
		}
	}
	run := &referenceRun{model: m, posterior: bounds.Posterior{Graph: m.Graph, LogPrior: m.LogPrior, LogLikelihood: m.LogLikelihood, Support: constraints.Of(list).Support}}
	for _, quantity := range m.Quantities {
		run.quantities = append(run.quantities, bounds.QuantityOf(quantity))
	}
	return run, nil
}

func (r *referenceRun) Step(ctx context.Context) (bool, error) {
	found, err := blackbox.References(ctx, r.model, &r.posterior, r.quantities)
	if err != nil {
		return false, err
	}
	references := make([]reference, len(found))
	for i, mean := range found {
		references[i] = storedReference(mean)
	}
	r.result = encode(references)
	return true, nil
}

func (r *referenceRun) Checkpoint() ([]byte, error) { return nil, nil }
func (r *referenceRun) Result() ([]byte, error)     { return r.result, nil }
func (r *referenceRun) Progress() float64           { return 0 }
func (r *referenceRun) Evaluations() int64          { return r.posterior.Evaluations }
