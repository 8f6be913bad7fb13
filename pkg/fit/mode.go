package fit

import (
	"context"

	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/solver/gaussian"
)

// gaussianMode finds the mode of a linear Gaussian posterior, which is its mean. It leaves
// small studies to least squares, which also gives the covariance and the singular values.
func (f *fitter) gaussianMode(ctx context.Context) (solved bool, err error) {
	m, err := linear.Recognise(f.joint)
	if err != nil || !m.Proper() || f.dim <= mostCovariance {
		return false, nil //nolint:nilerr // the study is not of this kind
	}
	problem, err := m.Problem(f.Evaluator, nil)
	if err != nil {
		return false, m.Explain(err)
	}
	form, err := gaussian.Choose(problem, gaussian.Auto)
	if err != nil {
		return false, m.Explain(err)
	}
	posterior, err := gaussian.Solve(ctx, problem, form)
	if err != nil {
		return false, m.Explain(err)
	}
	var s *spread
	if posterior.Form != gaussian.Iterative {
		s = new(spread)
		if s.variances, err = posterior.Variances(ctx); err != nil {
			return false, m.Explain(err)
		}
	}
	f.report(finished(posterior.Mean, "the Gaussian posterior's "+posterior.Form.String()+" form", 0), s, tooLarge)
	return true, nil
}
