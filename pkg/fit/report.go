package fit

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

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
	tooLarge = "the problem is too large to factor; the posterior analysis gives errors at any size"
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
		if row := slopes.RawRowView(i); held && (f.problem.Low[i] == f.problem.High[i] || slices.Contains(f.integers(), i) || math.IsNaN(floats.Sum(row)*0)) {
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
	if err == nil && large {
		result.sandwichLarge(f.linearised(s, found.X).a, penalty.a)
	} else if err == nil && penalty != nil {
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
		f.notef("There is no best estimate: the density rises for ever as %s. Keep it away by a range or a prior, or use the posterior analysis.", found.Runaway)
		r.Estimate = slices.Repeat([]float64{math.NaN()}, len(found.X))
		return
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

// noiseFactor returns what turns a spread into the covariance, and sets the intervals' reach.
func (f *fitter) noiseFactor() float64 {
	r := f.result
	if r.EstimatedSD = f.unknownSDs > 0 && f.Method != MAP; !r.EstimatedSD {
		r.Critical = distuv.UnitNormal.Quantile((1 + r.Level) / 2)
		return 1
	}
	if !(r.Freedom > 1e-6) {
		if !math.IsNaN(r.Freedom) {
			f.notef("There are no standard errors: no degrees of freedom are left to estimate the sd. Give the sd, or more data.")
		}
		return math.NaN()
	}
	r.Critical = studentReach(r.Level, r.Freedom)
	switch {
	case f.problem.Smooth != nil: // its curvature has each sd at its maximum, which is too small
		return float64(f.rows()) / r.Freedom
	case f.unknownSDs < len(f.joint.Lines):
		f.notef("There are no standard errors: only some lines give their sd.")
		return math.NaN()
	}
	if r.ResidualSquares == 0 {
		f.notef("The model fits the data exactly, so the estimated sd and the errors are 0.")
	}
	return r.ResidualSquares / r.Freedom
}

// lastReach holds a level, degrees of freedom and their reach. The quantile costs as much as
// a small fit, and repeated fits all want the same one.
var lastReach atomic.Pointer[[3]float64]

func studentReach(level, freedom float64) float64 {
	last := lastReach.Load()
	if last == nil || last[0] != level || last[1] != freedom {
		last = &[3]float64{level, freedom, distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + level) / 2)}
		lastReach.Store(last)
	}
	return last[2]
}

func (f *fitter) fillErrors(s *spread, factor float64) {
	r, n := f.result, f.dim
	r.StdError = s.elementVariances(n)
	var bound, pinned, undetermined []int
	integers := f.integers()
	for i, held := range f.held(r.Estimate) {
		switch variance := r.StdError[i]; {
		case slices.Contains(integers, i):
		case held:
			bound = append(bound, i)
		case len(f.joint.Supports) > 0 && (s.face != nil && variance == 0 || s.root == nil && s.solution == nil && s.variances == nil):
			pinned = append(pinned, i)
		case !(variance > 0):
			undetermined = append(undetermined, i)
		default:
			r.StdError[i] = math.Sqrt(factor * variance)
			continue
		}
		r.StdError[i] = math.NaN()
	}
	if undetermined != nil {
		f.notef("The data do not determine %s: other values fit as well, so there is no standard error.", f.names(undetermined))
	}
	for _, fixed := range []struct {
		indices []int
		how     string
	}{{bound, "On a bound"}, {pinned, "Fixed by the constraints"}, {integers, "Integer"}} {
		if fixed.indices != nil {
			f.notef("%s, and so without a standard error: %s. The other errors take that as known.", fixed.how, f.names(fixed.indices))
		}
	}
	switch {
	case f.Method == MAP && f.problem.Smooth != nil:
		f.notef("The errors come from the curvature at the mode, as if the posterior were normal.")
	case f.Method.Parameter() != "":
		f.notef("The errors show the noise alone. They leave out the bias of regularisation, which is often larger.")
	}
	if f.Brief || n > mostCovariance || s.root == nil {
		return
	}
	var covariance mat.Dense
	covariance.Mul(s.root, s.root.T())
	covariance.Apply(func(i, j int, v float64) float64 { return factor*v + 0*r.StdError[i]*r.StdError[j] }, &covariance) // NaN spreads
	r.Covariance = covariance.RawMatrix().Data
}

// names lists the first few of some unknowns.
func (f *fitter) names(indices []int) string {
	const most = 5
	var names []string
	for _, i := range indices[:min(len(indices), most)] {
		names = append(names, f.name(i))
	}
	if len(indices) > most {
		names = append(names, fmt.Sprintf("%d more", len(indices)-most))
	}
	return render.List(names)
}
