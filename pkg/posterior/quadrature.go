package posterior

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// obstacle is why quadrature could not finish.
type obstacle string

func (o obstacle) Error() string { return string(o) }

// integrator finds a summary by quadrature.
type integrator struct {
	*job
	model   *model.Model
	problem quadrature.Problem
	options quadrature.Options
	// bell is set if the posterior is one, and long if adaptive quadrature would take longer than draws.
	bell *quadrature.Bell
	long bool
	// highest is the highest point that an integral met before it gave up.
	highest []float64

	marginals []*marginal
	mass      quadrature.Mass
	summary   *summary.Summary
}

// The limits, for one unknown and for two, within which a sampler would not beat quadrature many times over.
var (
	mostRows   = [...]int{1: 100_000, 2: 50_000}
	mostEffort = [...]int{1: math.MaxInt, 2: 10_000}
)

// leastBellEffort is that of about twenty rows. Fewer seldom make a bell, and cost little anyhow.
const leastBellEffort = 150

// rowsOf counts the observations that each evaluation must visit.
func rowsOf(j *model.Joint) (rows int) {
	for i, line := range j.Condensed().Lines {
		if line.LogDensity == j.Lines[i].LogDensity {
			rows += len(line.Observed)
		}
	}
	return rows
}

func (j *job) integrate(ctx context.Context) (Outcome, error) {
	const tooLong, leastEvaluations = "the likelihood is too long", 20_000
	optional, dim := !j.Task.Insist && sample.Check(j.Joint, sample.Suggest(j.Joint)) == nil, j.Joint.Dim
	if optional && sizeOf(j.Joint) > mostRows[dim] && rowsOf(j.Joint) > mostRows[dim] {
		return Outcome{Obstacle: tooLong}, nil
	}
	m, err := scalarForm(j.Joint)
	if err != nil && optional {
		return Outcome{Obstacle: err.Error()}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	effort := m.Graph.Tape(m.LogLikelihood).Effort()
	in := &integrator{
		job: j, model: m, summary: &summary.Summary{Method: Quadrature, Level: j.Task.Level},
		problem: quadrature.Problem{Graph: m.Graph, LogDensity: m.Graph.Add(m.LogPrior, m.LogLikelihood)},
		options: quadrature.Options{Budget: max(quadrature.DefaultBudget/2, leastEvaluations*int64(effort))},
	}
	if in.problem.Support, err = supportOf(j.Joint, m); err != nil {
		return Outcome{}, err
	}
	if j.Task.Insist {
		in.options.Budget *= 40
	}
	if in.long = optional && effort > mostEffort[dim]; effort >= leastBellEffort {
		if err := in.findBell(ctx, effort); err != nil {
			return Outcome{}, err
		}
	}
	if in.long && in.bell == nil {
		return Outcome{Obstacle: tooLong}, nil
	}
	outcome, err := in.run(ctx)
	why, stopped := errors.AsType[obstacle](err)
	switch {
	case !stopped:
		return outcome, err
	case why == quadrature.Massless, why == quadrature.Improper && !properPrior(j.Joint):
		return Outcome{}, refuse(j.Joint, "%s", why)
	case j.Task.Insist:
		return Outcome{}, refuse(j.Joint, "quadrature could not finish: %s", why).Fix("leave the method to auto")
	}
	return Outcome{Obstacle: string(why), Lead: in.highest}, nil
}

// findBell tries the lattice rule about the MAP.
func (in *integrator) findBell(ctx context.Context, effort int) error {
	const briefEvaluations = 15_000 // a third of those that draws would take
	options := in.options
	if in.long {
		options.Budget = briefEvaluations * int64(effort)
	}
	if hasPointMasses(in.Joint) || integersOf(in.Joint) != nil || in.problem.Support != nil {
		return nil
	}
	j := in.Joint.Condensed()
	evaluator := j.Evaluator()
	top, err := fit.Solve(ctx, j, fit.Options{Method: fit.MAP, Brief: true, Evaluator: evaluator})
	if in.evaluations += int64(evaluator.Evaluations); err != nil { // The adaptive rule names any fault.
		return ctx.Err()
	}
	bell, evaluations, err := quadrature.FindBell(ctx, in.problem, func(x []float64) float64 { return evaluator.LogPosterior(x, nil) }, top.Estimate, options)
	in.bell, in.evaluations = bell, in.evaluations+evaluations
	return err
}

func (in *integrator) run(ctx context.Context) (Outcome, error) {
	for i := range in.Joint.Dim {
		if err := in.describe(ctx, i); err != nil {
			return Outcome{}, err
		}
	}
	if in.Task.Brief {
		return Outcome{Summary: in.summary}, nil
	}
	for _, step := range []func(context.Context) error{in.findEvidence, in.findQuantities, in.findModes} {
		if err := step(ctx); err != nil {
			return Outcome{}, err
		}
	}
	var plots []summary.Marginal
	for _, m := range in.marginals {
		plots = append(plots, m.plot())
	}
	kept, err := in.keep(plots)
	return Outcome{Summary: in.summary, Kept: kept}, err
}

func (in *integrator) marginalise(ctx context.Context, p quadrature.Problem, variable int) (*quadrature.Marginal, error) {
	if in.bell != nil {
		return in.bell.Marginals[variable], nil
	}
	m, err := quadrature.Marginalise(ctx, p, variable, in.options)
	if in.evaluations += m.Evaluations; err == nil && m.Reason != "" {
		in.highest, err = m.Highest, obstacle(m.Reason)
	}
	return m, err
}

// describe adds one scalar to the summary.
func (in *integrator) describe(ctx context.Context, scalar int) error {
	g, p, m := in.model.Graph, in.problem, &marginal{share: 1}
	atoms, part := in.model.PointMasses(scalar)
	if len(atoms) > 0 {
		parts, err := in.marginalise(ctx, p, part)
		if err != nil {
			return err
		}
		for k, atom := range atoms {
			if i, _ := slices.BinarySearch(m.atoms, atom); parts.Density(float64(k+1)) > 0 {
				m.atoms, m.masses = slices.Insert(m.atoms, i, atom), slices.Insert(m.masses, i, parts.Density(float64(k+1)))
			}
		}
		in.mass, m.share = parts.Mass, parts.Density(0)
		p.Support = append(slices.Clip(p.Support), g.Compare(formula.Equal, g.Var(part), g.Const(0)))
	}
	var mean, variance float64
	if m.share > 0 {
		var err error
		if m.spread, err = in.marginalise(ctx, p, scalar); err != nil {
			return err
		}
		if m.nodes = m.spread.Nodes(); len(atoms) == 0 {
			in.mass = m.spread.Mass
		}
		if mean, variance, err = in.moments(ctx, p, scalar, m); err != nil {
			return err
		}
	}
	in.marginals = append(in.marginals, m)
	in.add(scalar, m, mean, variance)
	return nil
}

// moments returns the mean and variance of the part of a marginal that follows its integral.
func (in *integrator) moments(ctx context.Context, p quadrature.Problem, scalar int, m *marginal) (mean, variance float64, _ error) {
	const faint, slight = 1e-9, 1e-7
	for _, node := range m.nodes {
		mean += node.Weight * node.At
	}
	var inTails float64
	for _, node := range m.nodes {
		term := node.Weight * (node.At - mean) * (node.At - mean)
		if below := m.spread.Below(node.At); below < faint || below-node.Weight > 1-faint {
			inTails += term
		}
		variance += term
	}
	if in.bell != nil || math.Abs(floats.Sum(weights(m.nodes))-1) < faint && inTails <= slight*variance {
		return mean, variance, nil
	}
	// The nodes were placed for the mass. A moment that rests on the tails needs its own, if it exists.
	g, moments := in.model.Graph, [2]float64{math.NaN(), math.NaN()}
	median := (&marginal{share: 1, spread: m.spread, nodes: m.nodes}).quantile(0.5)
	for k := range moments {
		p.Quantities = []formula.Node{g.Pow(g.Sub(g.Var(scalar), g.Const(median)), g.Const(float64(k+1)))}
		mass, averages, err := quadrature.Integrate(ctx, p, quadrature.Accuracy/10, in.options)
		switch in.evaluations += mass.Evaluations; {
		case err != nil:
			return 0, 0, err
		case mass.Reason == quadrature.Diverges:
			in.summary.Notes = append(in.summary.Notes, fmt.Sprintf("%s has tails too heavy for %s to exist", in.Joint.Name(scalar), [2]string{"a mean or an sd", "an sd"}[k]))
			return median + moments[0], math.NaN(), nil
		case mass.Reason != "":
			return 0, 0, obstacle(mass.Reason)
		}
		moments[k] = averages[0].Value
	}
	return median + moments[0], moments[1] - moments[0]*moments[0], nil
}

func weights(nodes []quadrature.Node) []float64 {
	list := make([]float64, len(nodes))
	for i, node := range nodes {
		list[i] = node.Weight
	}
	return list
}

// add appends a marginal to the summary, given the moments of the part that follows its integral.
func (in *integrator) add(scalar int, m *marginal, partMean, partVariance float64) {
	mean := m.share*partMean + floats.Dot(m.atoms, m.masses)
	variance := m.share * (partVariance + (partMean-mean)*(partMean-mean))
	for i, atom := range m.atoms {
		variance += m.masses[i] * (atom - mean) * (atom - mean)
	}
	s, median := in.summary, m.quantile(0.5)
	low, high := m.quantile((1-s.Level)/2), m.quantile((1+s.Level)/2)
	// A value that is an end of the range, or 0, to well within its error is given as that.
	doubt := quadrature.Accuracy * (high - low)
	lows, highs := in.Joint.Ranges()
	tidy := func(x float64) float64 {
		for _, round := range [3]float64{lows[scalar], highs[scalar], 0} {
			if math.Abs(x-round) < 1e-3*quadrature.Accuracy*min(math.Abs(median-low), math.Abs(high-median)) {
				return round
			}
		}
		return x
	}
	s.Mean, s.SD, s.Median = append(s.Mean, tidy(mean)), append(s.SD, math.Sqrt(variance)), append(s.Median, tidy(median))
	s.Low, s.High, s.MAD = append(s.Low, low), append(s.High, high), append(s.MAD, m.mad(median))
	s.MeanError, s.SDError, s.QuantileError = append(s.MeanError, doubt), append(s.SDError, doubt), append(s.QuantileError, 10*doubt)
	if !in.Task.Brief {
		set := m.hpd(s.Level)
		for i := range set {
			set[i] = [2]float64{tidy(set[i][0]), tidy(set[i][1])}
		}
		s.HPD.Add(set)
	}
}

func (in *integrator) findEvidence(ctx context.Context) error {
	if !hasEvidence(in.Joint) {
		return nil
	}
	p := in.problem
	p.LogDensity = in.model.LogPrior
	prior, err := quadrature.LogMass(ctx, p, in.options)
	if in.evaluations += prior.Evaluations; err == nil && prior.Reason == "" {
		in.summary.LogEvidence = &summary.Estimate{Value: in.mass.Log - prior.Log, Error: in.mass.Error + prior.Error}
	}
	return err
}

// findQuantities leaves to draws those that quadrature cannot give, and long vectors.
func (in *integrator) findQuantities(ctx context.Context) error {
	const mostElements = 64
	// They share p, which condenses a long likelihood once.
	p := &bounds.Posterior{Graph: in.model.Graph, LogPrior: in.model.LogPrior, LogLikelihood: in.model.LogLikelihood, Support: in.problem.Support}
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
	nodes, err := nodesOf(in.model, statistic.Entry)
	if err != nil {
		return summary.Quantity{}, err
	}
	q := summary.Quantity{Vector: !statistic.Of.IsScalar()}
	for _, node := range nodes {
		if scalar, ok := in.model.Scalar(node); ok && statistic.Kind == model.Quantile {
			q.Value, q.Error = append(q.Value, in.marginals[scalar].quantile(statistic.Level)), append(q.Error, in.summary.QuantileError[scalar])
			continue
		}
		if in.bell != nil && statistic.Kind == model.Mean {
			if mean, ok := in.bell.Mean(node); ok {
				q.Value, q.Error = append(q.Value, mean.Value), append(q.Error, mean.Error)
				continue
			}
		}
		if in.long {
			return summary.Quantity{}, nil
		}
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
