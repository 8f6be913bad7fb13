package posterior

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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
	// optional tells that a sampler can take over.
	optional bool
	// bell is set if the posterior is one. The rest serve the adaptive rule.
	bell    *quadrature.Bell
	model   *model.Model
	effort  int
	problem quadrature.Problem
	options quadrature.Options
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
	in := &integrator{job: j, summary: &summary.Summary{Method: Quadrature, Level: j.Task.Level}}
	in.optional = !j.Task.Insist && sample.Check(j.Joint, sample.Suggest(j.Joint)) == nil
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

// unroll compiles what the adaptive rule works on, once. Its error is an [obstacle] if draws would do better.
func (in *integrator) unroll() error {
	const tooLong, leastEvaluations = obstacle("the likelihood is too long"), 20_000
	j := in.Joint
	if in.model == nil {
		if in.optional && sizeOf(j) > mostRows[j.Dim] && rowsOf(j) > mostRows[j.Dim] {
			return tooLong
		}
		m, err := scalarForm(j)
		if err != nil && in.optional {
			return obstacle(err.Error())
		} else if err != nil {
			return err
		}
		in.model, in.effort = m, m.Graph.Tape(m.LogLikelihood).Effort()
		in.problem = quadrature.Problem{Graph: m.Graph, LogDensity: m.Graph.Add(m.LogPrior, m.LogLikelihood)}
		if in.options.Budget = max(quadrature.DefaultBudget/2, leastEvaluations*int64(in.effort)); in.Task.Insist {
			in.options.Budget *= 40
		}
		if in.problem.Support, err = supportOf(j, m); err != nil {
			return err
		}
	}
	if in.optional && in.effort > mostEffort[j.Dim] {
		return tooLong
	}
	return nil
}

func (in *integrator) run(ctx context.Context) (Outcome, error) {
	if err := in.findBell(ctx); err != nil {
		return Outcome{}, err
	}
	for i := range in.Joint.Dim {
		if in.bell != nil {
			in.describeBell(i)
		} else if err := in.describe(ctx, i); err != nil {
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
	m, err := quadrature.Marginalise(ctx, p, variable, in.options)
	if in.evaluations += m.Evaluations; err == nil && m.Reason != "" {
		in.highest, err = m.Highest, obstacle(m.Reason)
	}
	return m, err
}

// describe adds one scalar to the summary.
func (in *integrator) describe(ctx context.Context, scalar int) error {
	if err := in.unroll(); err != nil {
		return err
	}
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
	in.add(scalar, m, mean, variance)
	return nil
}

// moments returns the mean and variance of the part of a marginal that follows its integral.
func (in *integrator) moments(ctx context.Context, p quadrature.Problem, scalar int, m *marginal) (mean, variance float64, _ error) {
	const faint, slight = 1e-9, 1e-7
	mean, variance = m.moments()
	var inTails float64
	for _, node := range m.nodes {
		if below := m.spread.Below(node.At); below < faint || below-node.Weight > 1-faint {
			inTails += node.Weight * (node.At - mean) * (node.At - mean)
		}
	}
	complete := math.Abs(floats.Sum(weights(m.nodes))-1) < faint
	if complete && inTails <= slight*variance {
		return mean, variance, nil
	}
	// The nodes were placed for the mass. A moment that rests on the tails needs its own, if it exists.
	g, moments := in.model.Graph, [2]float64{math.NaN(), math.NaN()}
	median := (&marginal{share: 1, spread: m.spread, nodes: m.nodes}).quantile(0.5)
	var reasons [2]string
	for k := 1; k >= 0; k-- {
		p.Quantities = []formula.Node{g.Pow(g.Sub(g.Var(scalar), g.Const(median)), g.Const(float64(k+1)))}
		mass, averages, err := quadrature.Integrate(ctx, p, quadrature.Accuracy/10, in.options)
		if in.evaluations += mass.Evaluations; err != nil {
			return 0, 0, err
		}
		if reasons[k] = mass.Reason; mass.Reason == "" {
			moments[k] = averages[0].Value
		}
		// By Cauchy and Schwarz, faint tails that add so little to the second moment cannot move the mean.
		if own := moments[1] - (mean-median)*(mean-median); complete && math.Abs(own-variance) <= 10*slight*variance {
			return mean, own, nil
		}
	}
	for k, reason := range reasons {
		if reason == quadrature.Diverges {
			in.summary.Notes = append(in.summary.Notes, fmt.Sprintf("%s has tails too heavy for %s to exist", in.Joint.Name(scalar), [2]string{"a mean or an sd", "an sd"}[k]))
			return median + moments[0], math.NaN(), nil
		} else if reason != "" {
			return 0, 0, obstacle(reason)
		}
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
	in.marginals = append(in.marginals, m)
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
	if in.bell != nil { // whose priors are normalised
		in.summary.LogEvidence = &summary.Estimate{Value: in.mass.Log, Error: in.mass.Error}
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
