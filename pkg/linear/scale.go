package linear

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/gaussian"
)

// Scale is a factor on standard deviations: a scalar formula of the hyperparameters to a power, or 1 if Of is nil.
type Scale struct {
	Of    *model.Expr
	Power float64
}

func (s Scale) at(v *model.Evaluator, x []float64) float64 {
	if s.Of == nil {
		return 1
	}
	return math.Pow(v.Value(s.Of, x)[0], s.Power)
}

func (s Scale) equal(t Scale) bool {
	if s.Of == nil || t.Of == nil || s.Power != t.Power {
		return s == t
	}
	a, isBlock := s.Of.Block()
	b, alsoBlock := t.Of.Block()
	return s.Of == t.Of || isBlock && alsoBlock && a == b
}

// scaleOf writes the first argument of a Gaussian law's spread as a scale and constant weights. The
// weights are nil if that cannot be done.
func scaleOf(law *model.Law) (_ Scale, weights []float64) {
	_, spread := parts(law)
	if values, constant := spread[0].Constant(); constant {
		return Scale{}, values
	}
	of, weights, ok := spread[0].Factor()
	if ok && weights == nil {
		weights = []float64{1}
	}
	power := 1.0
	if family, isField := law.Field.(field.Gaussian); isField {
		power = math.Log2(family.Scale(4)) / 2
	} else if law.Family == "mvnormal" {
		power = 0.5
	}
	return Scale{of, power}, weights
}

// commonScale returns the one scale by which the hyperparameters change the covariances of some laws.
func commonScale(laws []*model.Law) (common Scale, ok bool) {
	for i, law := range laws {
		scale, weights := scaleOf(law)
		_, spread := parts(law)
		if weights == nil || i > 0 && !scale.equal(common) || slices.ContainsFunc(spread[1:], func(e *model.Expr) bool { return len(e.Blocks()) > 0 }) {
			return Scale{}, false
		}
		common = scale
	}
	return common, true
}

// Scaling is how the hyperparameters act on a model that one reduction serves.
type Scaling struct {
	Prior, Noise Scale
	// Shifts is set if they also move the prior's mean or the data's offset.
	Shifts bool
}

// At returns the scales at the hyperparameters in x.
func (s Scaling) At(v *model.Evaluator, x []float64) gaussian.Scales {
	return gaussian.Scales{Prior: s.Prior.at(v, x), Noise: s.Noise.at(v, x)}
}

// Scaling reports whether the hyperparameters only scale the prior, scale the noise and shift the means.
func (m *Model) Scaling() (s Scaling, ok bool) {
	var priorOK, noiseOK bool
	s.Prior, priorOK = commonScale(m.priors())
	s.Noise, noiseOK = commonScale(m.lines())
	for _, mean := range slices.Concat(m.priorMeans(), m.lineMeans()) {
		if len(mean.Slopes(m.Blocks)) > 0 {
			return s, false
		}
		s.Shifts = s.Shifts || slices.ContainsFunc(mean.Blocks(), func(b int) bool { return !slices.Contains(m.Blocks, b) })
	}
	return s, priorOK && noiseOK && m.Proper()
}

// unitProblem returns the problem at scales of 1, with the means that x gives.
func (m *Model) unitProblem(v *model.Evaluator, x []float64) (gaussian.Problem, error) {
	p := m.at(v, x)
	p.unit = true
	return p.problem()
}

// Reduce reduces a model that has a Scaling, at scales of 1 and with the means that x gives. widest is as for gaussian.Reduce.
func (m *Model) Reduce(v *model.Evaluator, x []float64, widest float64) (*gaussian.Reduction, error) {
	problem, err := m.unitProblem(v, x)
	if err != nil {
		return nil, err
	}
	r, err := gaussian.Reduce(problem, widest)
	return r, m.Explain(err)
}

// shift returns a reduction of the model with the means that x gives.
func (m *Model) shift(r *gaussian.Reduction, v *model.Evaluator, x []float64) (*gaussian.Reduction, error) {
	problem, err := m.unitProblem(v, x)
	if err != nil {
		return nil, err
	}
	r, err = r.With(problem.Data, problem.Mean)
	return r, m.Explain(err)
}
