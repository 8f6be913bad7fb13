package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
)

// mostCovariance is the most unknowns whose covariance matrix is reported.
const mostCovariance = 200

// closeRival is the lead in log-density within which the data hardly tell two optima apart.
const closeRival = 3

const (
	tooLarge = "the problem is too large to factor"
	fewer    = "There are fewer observations than unknowns, so the data do not determine them: other estimates may fit as well."
)

// dataSystem returns the reduced residuals about x, or nil if they are too many to factor.
func (f *fitter) dataSystem(s *squares, x []float64) (*leastsq.System, error) {
	residuals := s.residuals()
	if rows, n := float64(residuals.Len()), float64(len(x)); n > 50 && (rows*n*min(rows, n) > denseWork || rows*n > 3e7) {
		return nil, nil
	}
	if s.affine(f.all) && f.integers() == nil {
		return reduce(f.linearised(s, x), leastsq.Reduce)
	}
	slopes := mat.NewDense(len(x), residuals.Len(), nil)
	b := slices.Clone(residuals.Jacobian(x, slopes))
	floats.Scale(-1, b)
	for i, held := range f.held(x) {
		if row := slopes.RawRowView(i); held && (f.problem.Low[i] == f.problem.High[i] || slices.Contains(f.integers(), i) || !numeric.AllFinite(row)) {
			clear(row)
		} else {
			kernels.Axpy(x[i], row, b)
		}
	}
	system := leastsq.Reduce(slopes.T(), b)
	system.Tolerance = max(system.Tolerance, f.problem.Accuracy)
	return system, nil
}

// squaresSpread returns the spread of a least-squares estimate, or nil where that is too large. It
// also returns the system of the data, if it had to find that.
func (f *fitter) squaresSpread(s *squares, penalty *affineMap, found outcome) (_ *spread, data *leastsq.System, err error) {
	if found.inverted != nil {
		return f.sandwichLarge(found.inverted, len(found.inverted.Free), s, penalty), nil, nil
	}
	data, whole := found.system, found.system
	large := penalty != nil && whole != nil && whole.Normal() && f.dim > mostCovariance
	if large {
		data = nil
	} else if data == nil || penalty != nil {
		if penalty != nil && whole == nil && !factorable(operator.Stack{penalty.a, operator.Identity(len(found.X))}) {
			return nil, nil, nil
		}
		if data, err = f.dataSystem(s, found.X); data == nil {
			return nil, nil, err
		}
	}
	if whole == nil {
		if whole = data; penalty != nil {
			whole = data.With(operator.View(penalty.a), nil)
		}
	}
	if !numeric.AllFinite(whole.R.RawMatrix().Data) {
		return &spread{}, nil, nil
	}
	result, err := f.spreadAt(whole, found)
	if err == nil && large && result.root != nil {
		whole := &leastsq.Inverted{X: found.X, Free: ordinals(f.dim), Inverse: new(mat.Dense)}
		whole.Inverse.Mul(result.root, result.root.T())
		face, solution := result.face, result.solution
		result = f.sandwichLarge(whole, solution.Rank, s, penalty)
		result.face, result.solution = face, solution
	} else if err == nil && !large && penalty != nil {
		result.sandwich(data)
	}
	return result, data, err
}

// reportSquares fills the result of a least-squares problem.
func (f *fitter) reportSquares(s *squares, penalty *affineMap, found outcome) error {
	errors, data, err := f.squaresSpread(s, penalty, found)
	if err == nil && errors != nil && !f.Brief && len(f.data.parts) > 0 {
		var solution *leastsq.Solution
		if s != f.data {
			data = nil
		} else if penalty == nil && errors.face == nil && errors.root != nil {
			solution = errors.solution
		} else if data == found.system {
			solution = found.solution
		}
		err = f.diagnose(found.X, data, solution)
	}
	if err != nil {
		return err
	}
	if errors == nil && f.Method == LeastSquares && f.rows() < f.dim {
		f.notef(fewer)
	}
	if f.Method == LeastSquares && f.result.Condition > 1e5 && f.dim > 20 {
		f.notef("The problem is ill-posed, so noise may swamp this estimate. A method such as tikhonov regularises it.")
	}
	f.report(found, errors, tooLarge)
	return nil
}

// reportDensity fills the result of a general likelihood or posterior.
func (f *fitter) reportDensity(d *density, found outcome) error {
	var errors *spread
	reason := d.irregular
	found.X = d.snapped(found.X)
	switch {
	case reason != "" || found.Status != Converged || found.Kinked:
	case f.dim > 1000:
		reason = tooLarge
	default:
		reason = "the density is not smooth and peaked at the estimate"
		if errors = f.curvatureSpread(d.information(found.Result), found.Result); errors != nil && f.Method != MAP {
			f.result.Rank = errors.rank
		}
	}
	f.report(found, errors, reason)
	return nil
}

// report fills the result from an estimate and its spread. If that is nil, reason says why.
func (f *fitter) report(found outcome, s *spread, reason string) {
	r := f.result
	r.Estimate, r.Status, r.Solver, r.Steps, r.Starts = found.X, found.Status, found.Solver, found.Steps, found.Starts
	if f.exhausted {
		r.Status = Stopped
	}
	switch {
	case r.Status == Unbounded:
		f.notef("There is no best estimate: the fit improves for ever as %s. Keep it away by a range or a prior, or use the posterior analysis.", found.Runaway)
		r.Estimate = slices.Repeat([]float64{math.NaN()}, len(found.X))
		return
	case found.Unsettled:
		f.notef("NOT CONVERGED: after %d starts, better optima were still being found. Give the unknowns a start, or raise starts.", r.Starts)
		s, reason = nil, ""
	case r.Status == Stopped:
		f.notef("NOT CONVERGED: the budget ran out after %s, and the estimate is only the best so far. Raise budget, or regularise.", render.Count(r.Steps, "step"))
		s, reason = nil, ""
	case r.Status == Stalled:
		f.notef("NOT CONVERGED: no step improved the estimate, though it is not a smooth optimum. It is only the best that was found.")
		s, reason = nil, ""
	case found.Kinked:
		s, reason = nil, "the estimate lies on a kink or an edge"
	}
	if found.Runaway != "" {
		f.notef("This is a local maximum: the density rises for ever as %s.", found.Runaway)
	}
	if found.Optima > 1 {
		f.notef("Searches from %d starts found %d different optima. This is the best of them.", found.Starts, found.Optima)
	}
	if found.Lead > 0 && found.Lead < closeRival {
		f.notef("Another optimum fits almost as well, with a log-density only %s lower, which the errors do not allow for.", render.Number(found.Lead, 2))
	}
	if found.Outdone {
		f.notef("This is the optimum that start leads to. Another fits better: remove start to get it.")
	}
	if s != nil && f.Method != MAP {
		r.Freedom = float64(f.rows()) - s.rank
	}
	if slices.ContainsFunc(f.joint.Lines, func(l model.Line) bool { return l.Observed == nil }) && f.unknownSDs == 0 {
		r.Freedom = math.NaN()
	}
	f.describeLines()
	factor := f.noiseFactor()
	switch {
	case s == nil && f.redraws():
	case s == nil && reason != "" && f.simulates():
		f.notef("There are no standard errors: %s. The option draws finds them by simulation.", reason)
	case s == nil && reason != "":
		f.notef("There are no standard errors: %s.", reason)
	case s != nil && math.IsNaN(factor):
		if f.Method == LeastSquares && f.rows() < f.dim {
			f.notef(fewer)
		}
		s = nil
	case s != nil:
		f.fillErrors(s, factor)
	}
	if !f.Brief {
		f.describeQuantities(s, factor)
	}
	f.findRunaways()
}
