package linear

import (
	"context"
	"errors"
	"math"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
)

const (
	// mostEvaluations limits the quadrature of a vector quantity, which is then left to draws.
	mostEvaluations = 2e7
	// The mass beyond farTail standard deviations is 2e-19.
	farTail   = 9
	undefined = "its formula is undefined where the posterior has mass"
)

// element is a function whose random variables are centre plus a lower triangular root times white noise.
type element struct {
	*function
	centre, root []float64
}

// integrate returns a statistic of the function, with the white noise kept within a reach.
func (e element) integrate(ctx context.Context, s model.Statistic, reach float64) (quadrature.Mean, error) {
	variables := make([]formula.Variable, len(e.random))
	for i := range variables {
		variables[i] = formula.Variable{Name: "z", Range: interval.Interval{Lo: -reach, Hi: reach}}
	}
	g := formula.NewGraph(variables)
	p := bounds.Posterior{Graph: g, LogPrior: g.Const(0), LogLikelihood: g.Const(0)}
	inputs, root := make([]formula.Node, len(e.centre)), e.root
	for i, centre := range e.centre {
		inputs[i] = g.Const(centre)
	}
	for k, i := range e.random {
		for l := range k + 1 {
			inputs[i], root = g.Add(inputs[i], g.Mul(g.Const(root[0]), g.Var(l))), root[1:]
		}
		p.LogPrior = g.Sub(p.LogPrior, g.Mul(g.Const(0.5), g.Mul(g.Var(k), g.Var(k))))
	}
	quantity := bounds.QuantityOf(model.Quantity{Kind: s.Kind, Node: g.Copy(e.Graph, inputs, e.Node)[0], Level: s.Level})
	found, err := p.References(ctx, []bounds.Quantity{quantity})
	if e.evaluations += p.Evaluations; errors.As(err, new(*formula.UndefinedError)) {
		return quadrature.Mean{Reason: undefined}, nil
	}
	if err != nil {
		return quadrature.Mean{}, err
	}
	return found[0], nil
}

// statistic integrates over the whole line, and reports whether that settled the value or that there is none.
// A Gaussian reaches everywhere, so where there is none, as for the logarithm of a surely positive
// number, it takes a value that the far tails do not move.
func (e element) statistic(ctx context.Context, s model.Statistic) (_ quadrature.Mean, settled bool, _ error) {
	whole, err := e.integrate(ctx, s, math.Inf(1))
	pole := whole.Reason != "" && s.Kind != model.Quantile && e.Graph.Singular(e.Node)
	if err != nil || !pole && whole.Reason != undefined && whole.Reason != quadrature.Diverges {
		return whole, err == nil && whole.Reason == "", err
	}
	wide, err := e.integrate(ctx, s, farTail)
	if err == nil && wide.Reason == "" {
		var narrow quadrature.Mean
		narrow, err = e.integrate(ctx, s, farTail-1)
		if narrow.Reason == "" && math.Abs(wide.Value-narrow.Value) <= quadrature.Accuracy*math.Abs(wide.Value)+wide.Error+narrow.Error {
			e.trimmed = true
			return wide, err == nil, err
		}
	}
	whole.Value, whole.Error = math.NaN(), math.NaN()
	return whole, err == nil, err
}
