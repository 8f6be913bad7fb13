// Package stability measures how far a posterior moves when its study changes.
//
// Distances are Hellinger's, with d² = ½∫(√p - √q)², so they run from 0 for equal
// posteriors to 1 for those that share nothing. A linear Gaussian study has them in
// closed form, and one with a single unknown by quadrature. Any other needs draws, such as
// package posterior gives.
package stability

import (
	"context"
	"errors"
	"math"
	"reflect"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/gaussian"
	"github.com/bip/bip/pkg/study"
)

// A Measure is a distance or a Lipschitz constant. It is stored, so the numbers in
// its tags are never changed or reused.
type Measure struct {
	// Value is NaN if there is none, and Reason then says why.
	Value float64 `cbor:"1,keyasint"`
	// Error is that of the draws or the quadrature, and 0 in closed form.
	Error  float64 `cbor:"2,keyasint,omitempty"`
	Reason string  `cbor:"3,keyasint,omitempty"`
}

func none(reason string) Measure {
	return Measure{Value: math.NaN(), Error: math.NaN(), Reason: reason}
}

// Comparable refuses two studies whose posteriors are not densities on one space.
func Comparable(p, q *model.Joint) *study.Error {
	const remedy = "keep the unknowns as they are, and make a model coarser inside its own matrix or program"
	if len(p.Blocks) != len(q.Blocks) {
		return q.Study.Place.Errorf("there are other unknowns, so the two posteriors cannot be compared").Fix(remedy)
	}
	for i, a := range p.Blocks {
		switch b := q.Blocks[i]; {
		case a.Name != b.Name || a.Len != b.Len || a.Integer != b.Integer:
			return b.Place.Errorf("%s is not the same unknown, so the two posteriors cannot be compared", b.Name).Fix(remedy)
		case !reflect.DeepEqual(a.Prior.Atoms, b.Prior.Atoms):
			return b.Place.Errorf("the prior of %s has other point masses, so the two posteriors cannot be compared", b.Name).Fix("keep each point, and change its weight")
		}
	}
	return nil
}

// ExactHellinger returns the distance between the posteriors of two [Comparable]
// studies, or nil if it takes draws.
func ExactHellinger(ctx context.Context, p, q *model.Joint) (*Measure, error) {
	var problems [2]gaussian.Problem
	for i, j := range []*model.Joint{p, q} {
		m, ok := gaussianModel(j)
		if !ok {
			return integrateHellinger(ctx, p, q)
		}
		var err error
		if problems[i], err = m.Problem(j.Evaluator(), nil); err != nil {
			return nil, err
		}
	}
	// Whatever else stands in the way of the closed form, drawing either gets past or explains.
	switch d, err := gaussian.Hellinger(ctx, problems[0], problems[1]); {
	case err == nil:
		return &Measure{Value: d}, nil
	case errors.As(err, new(*machine.MemoryError)): // the machine must not choose the method
		return nil, err
	}
	return nil, ctx.Err()
}

// ExactLipschitz is [Lipschitz] in closed form or by quadrature, or nil if it takes draws.
func ExactLipschitz(ctx context.Context, j *model.Joint) (*Measure, error) {
	if len(j.Lines) == 0 {
		return new(none("the study has no data")), nil
	}
	m, ok := gaussianModel(j)
	if !ok {
		return integrateLipschitz(ctx, j)
	}
	if problem, err := m.Problem(j.Evaluator(), nil); err == nil {
		if c, ok := problem.Lipschitz(); ok {
			return &Measure{Value: c}, nil
		}
	}
	posterior, err := m.Solve(ctx, linear.Auto)
	if err != nil {
		return nil, err
	}
	c, err := posterior.Lipschitz(ctx)
	return &Measure{Value: c}, m.Explain(err)
}

func gaussianModel(j *model.Joint) (*linear.Model, bool) {
	m, err := linear.Recognise(j)
	return m, err == nil
}
