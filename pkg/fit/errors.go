package fit

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/render"
)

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
	f.noteUndetermined(undetermined)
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

func (f *fitter) noteUndetermined(indices []int) {
	if indices != nil {
		f.notef("The data do not determine %s: other values fit as well, so there is no standard error.", f.names(indices))
	}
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
