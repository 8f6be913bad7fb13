package insight

import (
	"context"
	"errors"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// Tail is the probability that the posterior predictive leaves on each side of an
// observation's outcomes.
const Tail = 0.025

// Predict returns the central 95% of the posterior predictive of a candidate that is
// an observation, under the study's prior and its support constraints, and the
// evaluations spent. The error is the context's.
func Predict(ctx context.Context, m *model.Model, candidate int) (_ Range, evaluations int64, _ error) {
	o := m.Candidates[candidate].Observation
	r := Range{Observed: true, Whole: o.Whole}
	p, err := newPredictive(m, candidate)
	for side, level := range [2]float64{Tail, 1 - Tail} {
		var end quadrature.Mean
		if err == nil {
			end, err = p.Invert(ctx, interval.Interval{Lo: o.Least, Hi: o.Most}, o.Whole, level, p.survival)
		}
		if err == nil && end.Reason != "" {
			err = errors.New(end.Reason)
		}
		r.Ends[side] = End{Value: end.Value, Doubt: end.Error, Status: robust.Converged}
	}
	if err != nil {
		r = Unsolved("its outcomes cannot be predicted: " + err.Error())
	}
	return r, p.Evaluations, ctx.Err()
}

// predictive is the posterior of the unknowns, with the observation's survival
// function. Where that has no formula, the outcome is one more unknown.
type predictive struct {
	bounds.Posterior
	survival func(y float64) formula.Node
}

func newPredictive(m *model.Model, candidate int) (p predictive, err error) {
	o := m.Candidates[candidate].Observation
	p.survival = func(y float64) formula.Node {
		log, _ := o.LogSurvival(y)
		return m.Graph.Apply(formula.Exp, log)
	}
	if _, closed := o.LogSurvival(0.5); !closed || o.Whole {
		var outcome formula.Node
		if m, outcome, err = m.WithOutcome(candidate); err != nil {
			return p, err
		}
		p.survival = func(y float64) formula.Node { return m.Graph.Compare(formula.Greater, outcome, m.Graph.Const(y)) }
	}
	if m.NoReference != "" {
		return p, errors.New(m.NoReference)
	}
	list, err := constraints.Read(m)
	p.Posterior = bounds.Posterior{Graph: m.Graph, LogPrior: m.LogPrior, LogLikelihood: m.LogLikelihood, Support: constraints.Of(list).Support}
	return p, err
}
