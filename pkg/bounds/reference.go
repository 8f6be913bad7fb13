package bounds

import (
	"context"
	"math"
	"slices"

	"github.com/bip/bip/internal/condense"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// Posterior is the one posterior of a prior that is cut to some support events.
type Posterior struct {
	Graph                   *formula.Graph
	LogPrior, LogLikelihood formula.Node
	Support                 []formula.Node
	// StandIns, if set, replaces nodes of the formulas, as for [formula.Graph.Substitute].
	StandIns map[formula.Node]formula.Node
	// Evaluations counts the work done so far.
	Evaluations int64
}

func (p *Posterior) problem(logDensity formula.Node, quantities ...formula.Node) quadrature.Problem {
	nodes := slices.Concat([]formula.Node{logDensity}, p.Support, quantities)
	if p.StandIns != nil {
		nodes = p.Graph.Substitute(p.Graph, p.StandIns, nodes...)
	}
	return quadrature.Problem{Graph: p.Graph, LogDensity: nodes[0], Support: slices.Clip(nodes[1:][:len(p.Support)]), Quantities: nodes[1+len(p.Support):]}
}

func (p *Posterior) means(ctx context.Context, budget int64, nodes ...formula.Node) ([]quadrature.Mean, error) {
	r, err := quadrature.Expect(ctx, p.problem(p.Graph.Add(p.LogPrior, p.LogLikelihood), nodes...), quadrature.Options{Budget: budget})
	p.Evaluations += r.Evaluations
	return r.Means, err
}

func (p *Posterior) mean(ctx context.Context, budget int64, f formula.Node) (quadrature.Mean, error) {
	means, err := p.means(ctx, budget, f)
	if err != nil {
		return quadrature.Mean{}, err
	}
	return means[0], nil
}

// References returns each quantity's value by quadrature, or why it has none.
func (p *Posterior) References(ctx context.Context, quantities []Quantity) ([]quadrature.Mean, error) {
	if p.StandIns == nil {
		p.LogLikelihood = condense.Sum(p.Graph, p.LogLikelihood)
	}
	nodes := make([]formula.Node, len(quantities))
	for i, q := range quantities {
		if nodes[i] = q.Node; q.Kind == Evidence || q.Kind == Quantile {
			nodes[i] = p.Graph.Const(0)
		}
	}
	values, err := p.means(ctx, 0, nodes...)
	for i := 0; i < len(values) && err == nil; i++ {
		switch q := quantities[i]; {
		case values[i].Reason != "":
		case q.Kind == Variance, q.Kind == Deviation:
			values[i], err = p.spread(ctx, q, values[i].Value)
		case q.Kind == Quantile:
			values[i], err = p.quantile(ctx, q)
		case q.Kind == Evidence:
			values[i], err = p.evidence(ctx)
		}
	}
	return values, err
}

func (p *Posterior) spread(ctx context.Context, q Quantity, mean float64) (quadrature.Mean, error) {
	v, err := p.mean(ctx, 0, q.squareAbout(p.Graph, mean))
	if q.Kind == Deviation && v.Value > 0 {
		v.Value, v.Error = math.Sqrt(v.Value), v.Error/math.Sqrt(v.Value)/2
	}
	return v, err
}

func (p *Posterior) evidence(ctx context.Context) (quadrature.Mean, error) {
	var log, doubt float64
	for i, logDensity := range [2]formula.Node{p.LogPrior, p.Graph.Add(p.LogPrior, p.LogLikelihood)} {
		mass, err := quadrature.LogMass(ctx, p.problem(logDensity), quadrature.Options{})
		if p.Evaluations += mass.Evaluations; err != nil || mass.Reason != "" {
			return quadrature.Mean{Reason: mass.Reason}, err
		}
		log, doubt = log+float64(2*i-1)*mass.Log, doubt+mass.Error
	}
	return quadrature.Mean{Value: math.Exp(log), Error: doubt * math.Exp(log)}, nil
}

// Quantile returns the least value that f does not exceed with the given probability.
func (p *Posterior) Quantile(ctx context.Context, f formula.Node, level float64) (quadrature.Mean, error) {
	return p.quantile(ctx, Quantity{Kind: Quantile, Node: f, Level: level})
}

func (p *Posterior) quantile(ctx context.Context, q Quantity) (quadrature.Mean, error) {
	return p.locate(ctx, q.within(p.Graph), false, func(cut float64) (formula.Node, side, float64) { return q.tail(p.Graph, cut) })
}

// Invert returns a quantile of a number that lies within a range, and may be whole.
// Given the unknowns, survival is the probability that it exceeds a cut.
func (p *Posterior) Invert(ctx context.Context, within interval.Interval, whole bool, level float64, survival func(cut float64) formula.Node) (quadrature.Mean, error) {
	if whole {
		within.Lo--
	}
	return p.locate(ctx, within, whole, func(cut float64) (formula.Node, side, float64) { return survival(cut), upper, 1 - level })
}

// locate closes in on a quantile, given what [Quantity.tail] gives for each cut.
func (p *Posterior) locate(ctx context.Context, within interval.Interval, whole bool, tailAt func(cut float64) (formula.Node, side, float64)) (quadrature.Mean, error) {
	const mostCuts, budget = 200, quadrature.DefaultBudget / 16
	b, unit := newBracket(within), unitWithin(within, p.Graph.Tape(p.LogPrior, p.LogLikelihood).Magnitudes())
	for cuts := 0; cuts < mostCuts; cuts++ {
		aim := quadrature.Accuracy / 8 * min(max(b.Mig(), 1e-9*unit), within.Width())
		if b.Width() <= aim && b.atLo-b.atHi > 3e-6 { // the distribution is narrow beside its values, or has an atom here
			aim *= 1e-7
		}
		if whole && math.Floor(b.Hi) <= math.Floor(b.Lo)+1 {
			return quadrature.Mean{Value: math.Floor(b.Hi)}, nil
		}
		if b.closed(aim) {
			value, doubt := b.MidRad()
			if short := math.Round(value); b.Contains(short) { // as the quantile of a count is
				value = short + 0
			}
			return quadrature.Mean{Value: value, Error: doubt}, nil
		}
		cut := b.next(aim)
		event, sign, target := tailAt(cut)
		mass, err := p.mean(ctx, budget, event)
		if err != nil || mass.Reason != "" {
			return mass, err
		}
		b.update(cut, straightened(float64(sign)*(mass.Value-target)-tie*target, mass.Value, target))
	}
	return quadrature.Mean{Reason: "the quantile could not be located"}, nil
}
