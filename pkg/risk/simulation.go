package risk

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/study"
)

// A Simulation draws a truth and data, and tries each estimator on them.
type Simulation struct {
	// Evaluations counts those of the model so far.
	Evaluations int64

	joint   *model.Joint
	options Options
	// evaluator serves every replicate, unless an external model may leave an error in it.
	evaluator *model.Evaluator
}

// NewSimulation returns the simulation of a study.
func NewSimulation(j *model.Joint, o Options) (_ *Simulation, err error) {
	if o.Size > 1 {
		j, err = j.Repeated(o.Size)
	}
	return &Simulation{joint: j, options: o}, err
}

// Replicate returns a tally of one replicate for each of the study's [Estimators].
// It depends only on the study, the options and its number.
func (s *Simulation) Replicate(ctx context.Context, number int) ([]Tally, error) {
	if s.evaluator == nil || len(s.joint.Externals) > 0 {
		s.evaluator = s.joint.Evaluator()
	}
	rng, v := rand.New(rand.NewPCG(s.options.Seed, uint64(number))), s.evaluator
	truth, err := s.drawTruth(rng, v)
	if err != nil {
		return nil, err
	}
	data, err := v.Simulate(rng, truth)
	if err := errors.Join(v.Err(), err); err != nil {
		return nil, err
	}
	j, err := s.observing(data)
	if err != nil {
		return nil, err
	}
	var tallies []Tally
	for _, estimator := range Estimators(j.Study) {
		found, err := s.estimate(ctx, j, estimator, truth, rng.Uint64())
		// Some data leave an estimator without a value, as when a posterior is improper.
		if fault, ok := errors.AsType[*study.Error](err); ok {
			found = estimate{failure: fault.Cause}
		} else if err != nil {
			return nil, err
		}
		tallies = append(tallies, found.tally(truth))
	}
	return tallies, nil
}

// observing returns the study with other data. Its lines keep their laws, which are compiled already.
// Least squares under a known Gaussian noise reads nothing else, and is spared a new density.
func (s *Simulation) observing(data [][]float64) (j *model.Joint, err error) {
	needsDensity := func(line model.Line) bool {
		return line.Family != "normal" || line.Censored != nil || len(line.Args[1].Blocks()) > 0
	}
	if j = new(*s.joint); len(Estimators(j.Study)) == 1 && !slices.ContainsFunc(j.Lines, needsDensity) {
		j.Lines, j.Altered = slices.Clone(j.Lines), true
	} else if j, err = j.WithData(data); err != nil {
		return nil, err
	}
	for i, line := range s.joint.Lines {
		j.Lines[i].Law, j.Lines[i].Observed = line.Law, data[i]
	}
	return j, nil
}

// drawTruth keeps the true values that are given, and draws the rest within the support.
func (s *Simulation) drawTruth(rng *rand.Rand, v *model.Evaluator) ([]float64, error) {
	const tries = 100_000
	x := make([]float64, s.joint.Dim)
	for range tries {
		for _, block := range s.joint.Order {
			if truth := s.options.truth(block); truth != nil {
				copy(s.joint.Blocks[block].Of(x), truth)
			} else if err := v.DrawBlock(rng, block, x); err != nil {
				return nil, err
			}
		}
		if v.Supported(x) || v.Err() != nil {
			return x, v.Err()
		}
	}
	return nil, s.joint.Study.Risk.Place.Errorf("none of %d draws from the prior met the constraints on the support", tries).Fix("give risk a truth for every unknown")
}

func (s *Simulation) estimate(ctx context.Context, j *model.Joint, estimator Estimator, truth []float64, seed uint64) (estimate, error) {
	if estimator == PosteriorMean {
		return s.posteriorMean(ctx, j, truth, seed)
	}
	options := fit.Options{Level: s.options.level(), Brief: true, Evaluator: s.evaluator}
	if j.LogLikelihood != s.joint.LogLikelihood {
		options.Evaluator = j.Evaluator()
	}
	options.Evaluator.Evaluations = 0
	if estimator == MAP {
		options.Method = fit.MAP
	}
	found, err := fit.Solve(ctx, j, options)
	if err != nil {
		return estimate{}, err
	}
	if s.Evaluations += int64(options.Evaluator.Evaluations); found.Status != fit.Converged {
		return estimate{failure: "the fit ended as " + string(found.Status)}, nil
	}
	return estimate{values: found.Estimate, covers: inside(truth, found.Interval)}, nil
}

func (s *Simulation) posteriorMean(ctx context.Context, j *model.Joint, truth []float64, seed uint64) (estimate, error) {
	if weighable(j) {
		space, err := sample.NewSpace(j)
		if h := (&hill{Space: space}); err == nil && space.Continuous() == space.Dim() && space.Dim() == j.Dim {
			mean, below := h.weigh(rand.New(rand.NewPCG(seed, 0)), truth)
			if s.Evaluations += h.evaluations; mean != nil {
				return estimate{values: mean, covers: func(i int) (_, _ bool) { return math.Abs(below[i]-0.5) <= s.options.level()/2, true }}, nil
			}
		}
	}
	found, err := posterior.Solve(ctx, j, posterior.Options{Level: s.options.level(), Seed: seed, Brief: true})
	if err != nil {
		return estimate{}, err
	}
	s.Evaluations += found.Evaluations
	r := found.Summary
	if slices.ContainsFunc(r.Mean, math.IsNaN) {
		return estimate{failure: "the posterior has no mean"}, nil
	}
	return estimate{values: r.Mean, doubtful: r.Warnings != nil, covers: inside(truth, func(i int) (low, high float64) { return r.Low.At(i), r.High.At(i) })}, nil
}
