// Package risk finds how well estimators recover the unknowns from the data that a
// study could give: their bias, their mean squared error, and how often their
// intervals hold the truth.
//
// A linear Gaussian study has these in closed form, from [Exact]. Any other takes a
// [Simulation], whose replicates can be shared out and their tallies merged.
package risk

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/gaussian"
	"github.com/bip/bip/pkg/study"
)

// An Estimator is a way from data to a value of the unknowns.
type Estimator int

// The estimators. A study without a prior has only the first.
const (
	LeastSquares Estimator = iota
	MAP
	PosteriorMean
)

func (e Estimator) String() string { return [...]string{"least_squares", "map", "posterior_mean"}[e] }

// Estimators returns those that a study has.
func Estimators(s *study.Study) []Estimator {
	if len(s.Prior) == 0 {
		return []Estimator{LeastSquares}
	}
	return []Estimator{LeastSquares, MAP, PosteriorMean}
}

// Risk is how one estimator fares. A number that does not exist is NaN. It is stored,
// so the numbers in its tags are never changed or reused.
type Risk struct {
	// Bias is the mean of the estimate less the truth, for each scalar of the unknowns.
	Bias summary.Numbers `cbor:"1,keyasint,omitempty"`
	// MSE sums over the unknowns. Coverage is pooled over those that have an interval.
	MSE      float64 `cbor:"2,keyasint"`
	Coverage float64 `cbor:"3,keyasint"`
	// The Monte Carlo errors are 0, or nil, in closed form.
	BiasError     summary.Numbers `cbor:"4,keyasint,omitempty"`
	MSEError      float64         `cbor:"5,keyasint,omitempty"`
	CoverageError float64         `cbor:"6,keyasint,omitempty"`
	// Failed counts the replicates that gave no estimate, and that the numbers leave out.
	// Failure is the cause of the first.
	Failed  int    `cbor:"7,keyasint,omitempty"`
	Failure string `cbor:"8,keyasint,omitempty"`
	// Doubtful counts the replicates whose posterior came with a warning.
	Doubtful int `cbor:"9,keyasint,omitempty"`
}

// Options say which data are imagined.
type Options struct {
	// Truth holds the values of each unknown, or nil for one that is drawn from its prior.
	Truth [][]float64
	// Size is how many times the whole experiment is made. 0 is once.
	Size int
	// Level is the probability of each interval. 0 is the default.
	Level float64
	Seed  uint64
}

func (o Options) level() float64 { return cmp.Or(o.Level, study.DefaultLevel) }

func (o Options) truth(block int) []float64 {
	if o.Truth == nil {
		return nil
	}
	return o.Truth[block]
}

// OptionsOf returns the options that a study gives, or a [*study.Error] if no data can be
// simulated under them.
func OptionsOf(j *model.Joint) (Options, error) {
	s := j.Study
	o := Options{Truth: make([][]float64, len(j.Blocks)), Level: s.Risk.Level, Seed: s.Seed}
	if len(j.Lines) == 0 {
		return o, s.Risk.Place.Errorf("risk simulates data, and the study has no likelihood").Fix("add one")
	}
	for _, line := range j.Lines {
		switch {
		case line.UnknownSD:
			return o, line.Entry.Place.Errorf("risk cannot simulate data whose sd is left out").Fix("give the sd as a number, or as an unknown with a truth or a prior")
		case line.Family == model.Written:
			return o, line.Entry.Place.Errorf("risk cannot simulate data from a log-likelihood that is written out").Fix("write it as data ~ distribution")
		}
	}
	for i, b := range j.Blocks {
		at := slices.IndexFunc(s.Risk.Truth, func(truth study.Setting) bool { return truth.Datum.Name == b.Name })
		if at >= 0 {
			var err *study.Error
			if o.Truth[i], err = truthOf(b, s.Resolve(s.Risk.Truth[at], j.Swept)); err != nil {
				return o, err
			}
		} else if !b.Prior.Proper {
			return o, s.Risk.Place.Errorf("risk has no truth for %s, and no proper prior to draw one from", b.Name).Fix("give it a prior, or add truth: {%s: VALUE}", b.Name)
		}
	}
	if truth := o.whole(j); truth != nil && !j.Evaluator().Supported(truth) {
		return o, s.Risk.Place.Errorf("the truth breaks a constraint on the support").Fix("change one or the other")
	}
	return o, nil
}

func truthOf(b model.Block, d study.Datum) ([]float64, *study.Error) {
	values := d.Values
	if d.Scalar {
		values = slices.Repeat(values, b.Len)
	}
	if len(values) != b.Len || d.Columns > 1 && b.Columns > 0 && d.Columns != b.Columns {
		return nil, d.Place.Errorf("%s has %s but its truth has %s", b.Name, study.Datum{Values: make([]float64, b.Len), Columns: b.Columns}.ShapeText(), d.ShapeText()).
			Fix("give one number, or one for each element")
	}
	for i, x := range values {
		if x < b.Low || x > b.High || b.Integer && x != math.Floor(x) {
			return nil, d.Place.Errorf("%s cannot take its true value %g", b.ElementName(i), x).Fix("choose a value in its range [%g, %g]", b.Low, b.High)
		}
	}
	return values, nil
}

// whole returns the truth of all the unknowns, or nil unless each has one.
func (o Options) whole(j *model.Joint) []float64 {
	if truth := slices.Concat(o.Truth...); len(truth) == j.Dim {
		return truth
	}
	return nil
}

// mostExact limits the unknowns of a closed form, which costs their cube.
const mostExact = 8192

// Exact returns the risk of each of the study's [Estimators] in closed form. It is nil
// unless the study is linear and Gaussian, with a truth for all its unknowns or none.
func Exact(ctx context.Context, j *model.Joint, o Options) ([]Risk, error) {
	truth := o.whole(j)
	m, notLinear := linear.Recognise(j)
	if applies := notLinear == nil && j.Dim <= mostExact && len(slices.Concat(o.Truth...)) == len(truth); !applies {
		return nil, nil
	}
	problem, err := m.Problem(j.Evaluator(), nil)
	if err != nil || problem.Operator == nil {
		return nil, err
	}
	if o.Size > 1 { // The mean of the repeats is sufficient.
		problem.Operator = operator.Scaled{Factor: math.Sqrt(float64(o.Size)), Of: problem.Operator}
	}
	problem = problem.Keeping(2)
	found, err := gaussian.LeastSquaresRisk(problem, truth, o.level(), unmentioned(j)...)
	risks := []Risk{{Bias: found.Bias, MSE: found.MSE, Coverage: found.Coverage}}
	if err != nil || len(Estimators(j.Study)) == 1 {
		return risks, m.Explain(err)
	}
	found, err = posteriorRisk(ctx, problem, truth, o.level())
	ofMean := Risk{Bias: found.Bias, MSE: found.MSE, Coverage: found.Coverage}
	return append(risks, ofMean, ofMean), m.Explain(err) // The mode is the mean.
}

// unmentioned returns the elements of the unknowns that the likelihood does not mention.
func unmentioned(j *model.Joint) (elements []int) {
	for k, b := range j.Blocks {
		for i := 0; i < b.Len && !slices.ContainsFunc(j.Lines, func(l model.Line) bool { return l.LogDensity.DependsOn(k) }); i++ {
			elements = append(elements, b.Offset+i)
		}
	}
	return elements
}

func posteriorRisk(ctx context.Context, p gaussian.Problem, truth []float64, level float64) (gaussian.Risk, error) {
	form, err := gaussian.Choose(p, gaussian.Auto)
	if err != nil {
		return gaussian.Risk{}, err
	}
	posterior, err := gaussian.Solve(ctx, p, form)
	if err != nil {
		return gaussian.Risk{}, err
	}
	return posterior.Risk(ctx, truth, level)
}
