package insight

import (
	"context"
	"errors"
	"math"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// levels holds the probabilities of the quantiles between which an observation's outcomes lie.
var levels = [2]float64{0.025, 0.975}

// Predict returns the central 95% of the posterior predictive of a candidate that is
// an observation, under the study's prior and its support constraints, and the
// evaluations spent. The error is the context's, or an external model's.
func Predict(ctx context.Context, m *model.Model, candidate int) (_ Range, evaluations int64, _ error) {
	p := &predictor{ctx: ctx, observation: m.Candidates[candidate].Observation}
	r, err := p.byFormula(m)
	if errors.Is(err, errNoFormula) {
		r, err = p.byJoining(m, candidate)
	}
	if m.Err() != nil {
		return Range{}, p.evaluations, m.Err()
	}
	return p.conclude(r, err)
}

// PredictNormal is [Predict] for a number that is normal, given the unknowns.
func PredictNormal(ctx context.Context, m *model.Model, mean, sd formula.Node) (_ Range, evaluations int64, _ error) {
	g, p := m.Graph, &predictor{ctx: ctx, observation: &model.Observation{Least: math.Inf(-1), Most: math.Inf(1)}}
	return p.conclude(p.central(m, func(y float64) formula.Node {
		return survival(g, g.Apply(formula.LogTail, g.Div(g.Sub(g.Const(y), mean), sd)))
	}))
}

func (p *predictor) conclude(r Range, err error) (Range, int64, error) {
	if err != nil {
		r = Unsolved("its outcomes cannot be predicted: " + err.Error())
	}
	return r, p.evaluations, p.ctx.Err()
}

// survival returns a chance from its log. Far out in a tail only the side of the quantile
// matters, and a floor spares the quadrature from seeking seven digits there.
func survival(g *formula.Graph, log formula.Node) formula.Node {
	const logFloor = -20
	return g.Apply(formula.Exp, g.Max(log, g.Const(logFloor)))
}

var errNoFormula = errors.New("no formula gives the survival function")

type predictor struct {
	ctx         context.Context
	observation *model.Observation
	evaluations int64
}

// byFormula averages the observation's survival function, or the chance of each count,
// over the posterior.
func (p *predictor) byFormula(m *model.Model) (Range, error) {
	g, o := m.Graph, p.observation
	if o.Whole && numeric.Finite(o.Least) {
		return p.byCounting(m)
	}
	if _, closed := o.LogSurvival(0.5); !closed || o.Whole {
		return Range{}, errNoFormula
	}
	return p.central(m, func(y float64) formula.Node {
		log, _ := o.LogSurvival(y)
		return survival(g, log)
	})
}

// byCounting gives up on counts that are large.
func (p *predictor) byCounting(m *model.Model) (Range, error) {
	const batch, mostBelow, most = 8, 200, 1000
	posterior, err := posteriorOf(m)
	if err != nil {
		return Range{}, err
	}
	defer func() { p.evaluations += posterior.Evaluations }()
	r, o := Range{Observed: true, Whole: true}, p.observation
	side, total := 0, 0.0
	for first := o.Least; first-o.Least < [2]float64{mostBelow, most}[side]; first += batch {
		counts := make([]bounds.Quantity, batch)
		for i := range counts {
			counts[i].Node = m.Graph.Apply(formula.Exp, o.LogDensity(first+float64(i)))
		}
		chances, err := posterior.References(p.ctx, counts)
		if err != nil {
			return r, err
		}
		for i, chance := range chances {
			if chance.Reason != "" {
				return r, errNoFormula
			}
			total += chance.Value
			for total >= levels[side]*(1-quadrature.Accuracy) {
				r.Ends[side] = End{Value: first + float64(i), Status: robust.Converged}
				if side++; side == len(levels) {
					return r, nil
				}
			}
		}
	}
	return r, errNoFormula
}

// byJoining makes the outcome one more unknown, which costs a dimension.
func (p *predictor) byJoining(m *model.Model, candidate int) (Range, error) {
	joint, outcome, err := m.WithOutcome(candidate)
	if err != nil {
		return Range{}, err
	}
	g := joint.Graph
	return p.central(joint, func(y float64) formula.Node { return g.Compare(formula.Greater, outcome, g.Const(y)) })
}

func posteriorOf(m *model.Model) (*bounds.Posterior, error) {
	if m.NoReference != "" {
		return nil, errors.New(m.NoReference)
	}
	list, err := constraints.Read(m)
	if err != nil {
		return nil, err
	}
	posterior := &bounds.Posterior{Graph: m.Graph, LogPrior: m.LogPrior, LogLikelihood: m.LogLikelihood, Support: constraints.Of(list).Support}
	return posterior, blackbox.Emulate(m, posterior)
}

func (p *predictor) central(m *model.Model, survival func(y float64) formula.Node) (Range, error) {
	posterior, err := posteriorOf(m)
	if err != nil {
		return Range{}, err
	}
	o := p.observation
	r := Range{Observed: true, Whole: o.Whole}
	defer func() { p.evaluations += posterior.Evaluations }()
	for side, level := range levels {
		end, err := posterior.Invert(p.ctx, interval.Interval{Lo: o.Least, Hi: o.Most}, o.Whole, level, survival)
		if err != nil {
			return r, err
		}
		if end.Reason != "" {
			return r, errors.New(end.Reason)
		}
		r.Ends[side] = End{Value: end.Value, Doubt: end.Error, Status: robust.Converged}
	}
	return r, nil
}
