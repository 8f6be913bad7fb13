package fit

import (
	"errors"
	"math"

	"github.com/bip/bip/pkg/solver/minimise"
)

// search minimises the problem. guide, if not nil, is a least-squares problem whose solution
// is a good start. Given a start, it makes one local search.
func (f *fitter) search(guide *squares, start []float64) (found outcome, err error) {
	if start == nil && f.Start != nil {
		start = f.firstStart()
	}
	if start != nil {
		defer f.fixIntegers(start)()
		found, err = f.descend(nil, start, f.Budget)
	} else {
		found, err = f.searchIntegers(guide)
	}
	if err == nil && found.Status == Stalled && f.dim <= minimise.MostDirect && !f.hasEquality() {
		var direct minimise.Result
		direct, err = minimise.Direct(f.Trail, &f.problem, found.X)
		found.X, found.Value, found.Status, found.Kinked = direct.X, direct.Value, direct.Status, true
		found.Solver += ", then direct search"
		f.judge(&found)
	}
	if err == nil && start == nil {
		err = f.followValleys(&found)
	}
	switch {
	case errors.Is(err, minimise.ErrInfeasible):
		return found, f.infeasible()
	case errors.Is(err, minimise.ErrUndefined):
		return found, f.errorf("the model is undefined, or the data are impossible, at every start that was tried").Fix("give the unknowns a start or a range where they are not")
	}
	return found, err
}

func isBadStart(err error) bool {
	return errors.Is(err, minimise.ErrInfeasible) || errors.Is(err, minimise.ErrUndefined)
}

// descend makes one local search.
func (f *fitter) descend(guide *squares, start []float64, budget int) (found outcome, err error) {
	options := minimise.Options{Enforce: f.Enforce, Budget: budget, Trail: f.Trail}
	if guide != nil && len(guide.parts) > 0 {
		rough := minimise.Problem{Squares: guide.residuals(), Low: f.problem.Low, High: f.problem.High, Accuracy: f.problem.Accuracy}
		if rough.Dense() && guide.residuals().Len() > f.dim {
			near, err := minimise.Minimise(&rough, start, minimise.Options{Budget: budget, Trail: f.Trail})
			if err != nil && !isBadStart(err) {
				return found, err
			}
			if err == nil && !math.IsInf(f.problem.Value(near.X), 1) {
				start = near.X
			}
		}
	}
	if found.Result, err = minimise.Minimise(&f.problem, start, options); err != nil {
		return found, err
	}
	found.Starts, found.Solver = 1, "Newton's method"
	switch {
	case f.problem.Reduced != nil && found.Steps == 0:
		found.Solver = "an active set"
	case !f.problem.Dense():
		found.Solver = "L-BFGS"
	case f.problem.Squares != nil:
		found.Solver = "Levenberg-Marquardt"
	}
	f.judge(&found)
	return found, nil
}
