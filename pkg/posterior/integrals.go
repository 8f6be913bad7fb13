package posterior

import (
	"context"
	"errors"
	"math"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// findQuantities leaves to draws those that quadrature cannot give, and long vectors.
func (in *integrator) findQuantities(ctx context.Context) error {
	const mostElements = 64
	// They share p, which condenses a long likelihood once.
	p := new(bounds.Posterior)
	defer func() { in.evaluations += p.Evaluations }()
	for _, statistic := range in.Joint.Quantities {
		var q summary.Quantity
		if statistic.Kind == model.Evidence {
			q = evidenceQuantity(in.Joint, in.summary.LogEvidence)
		} else if statistic.Of.Len() <= mostElements && len(in.Joint.Externals) == 0 {
			var err error
			if q, err = in.quantity(ctx, p, statistic); err != nil {
				return err
			}
		}
		in.summary.Quantities = append(in.summary.Quantities, q)
	}
	return nil
}

func (in *integrator) quantity(ctx context.Context, p *bounds.Posterior, statistic model.Statistic) (summary.Quantity, error) {
	q := summary.Quantity{Vector: !statistic.Of.IsScalar()}
	for i := range statistic.Of.Len() {
		found, ok := in.readOff(statistic, array.Slice(statistic.Of.Node(), array.Span{Offset: i, Len: 1}))
		if !ok {
			return in.integrateQuantity(ctx, p, statistic)
		}
		q.Value, q.Error = append(q.Value, found.Value), append(q.Error, found.Error)
	}
	return q, nil
}

// readOff returns an element of a statistic, if a marginal or the bell's lattice gives it.
func (in *integrator) readOff(statistic model.Statistic, element *array.Node) (quadrature.Mean, bool) {
	if scalar, ok := element.Span(); ok && statistic.Kind == model.Quantile {
		return quadrature.Mean{Value: in.marginals[scalar.Offset].quantile(statistic.Level), Error: in.summary.QuantileError[scalar.Offset]}, true
	}
	if in.bell != nil && statistic.Kind == model.Mean {
		return in.bell.Mean(element)
	}
	return quadrature.Mean{}, false
}

// integrateQuantity takes the adaptive rule to each element of a statistic.
func (in *integrator) integrateQuantity(ctx context.Context, p *bounds.Posterior, statistic model.Statistic) (summary.Quantity, error) {
	if err := in.unroll(); errors.As(err, new(obstacle)) {
		return summary.Quantity{}, nil
	} else if err != nil {
		return summary.Quantity{}, err
	}
	p.Graph, p.LogPrior, p.LogLikelihood, p.Support = in.model.Graph, in.model.LogPrior, in.model.LogLikelihood, in.problem.Support
	nodes, err := nodesOf(in.model, statistic.Entry)
	if err != nil {
		return summary.Quantity{}, err
	}
	q := summary.Quantity{Vector: !statistic.Of.IsScalar()}
	for _, node := range nodes {
		found, err := p.References(ctx, []bounds.Quantity{bounds.QuantityOf(model.Quantity{Kind: statistic.Kind, Node: node, Level: statistic.Level})})
		switch {
		case err != nil:
			return q, err
		case found[0].Reason == quadrature.Diverges:
			found[0].Value, found[0].Error, q.Reason = math.NaN(), math.NaN(), found[0].Reason
		case found[0].Reason != "":
			return summary.Quantity{}, nil
		}
		q.Value, q.Error = append(q.Value, found[0].Value), append(q.Error, found[0].Error)
	}
	return q, nil
}
