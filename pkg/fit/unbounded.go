package fit

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
	"github.com/bip/bip/pkg/solver/resume"
)

// collapse is the factor by which a scale must have changed to be suspected of running away.
const collapse = 1e6

// judge marks a search that ended only because the floats did, with the density still rising.
func (f *fitter) judge(found *outcome) {
	if f.problem.Smooth == nil {
		return
	}
	if found.Runaway = f.collapsedScale(found); found.Runaway == "" {
		found.Runaway = f.runaway(found)
	}
	if found.Runaway != "" {
		found.Status = Unbounded
	}
}

// collapsedScale says which law has narrowed to nothing, if any has.
func (f *fitter) collapsedScale(found *outcome) string {
	narrowed := func(law model.Law) bool {
		_, scale := centre(law)
		if scale == nil || found.Status == Converged && !found.Blurred {
			return false
		}
		before := floats.Min(f.valueOf(scale, f.firstStart()))
		return collapse*floats.Min(f.valueOf(scale, found.X)) < before
	}
	for _, line := range f.joint.Lines {
		if line.UnknownSD && f.fitsExactly(line, found.X) || narrowed(line.Law) {
			return "the noise of " + line.Name + " goes to 0"
		}
	}
	for _, b := range f.blocks {
		if f.Method == MAP && narrowed(b.Prior.Law) {
			return "the spread of the prior of " + b.Name + " goes to 0"
		}
	}
	return ""
}

// runaway says which unknown is on its way to 0, a bound or infinity, with the density still
// rising in proportion.
func (f *fitter) runaway(found *outcome) string {
	start, further := f.firstStart(), slices.Clone(found.X)
	for _, b := range f.blocks {
		for i := b.Offset; i < b.Offset+b.Len && b.Len <= 100; i++ {
			x, limit := found.X[i], math.NaN()
			for _, edge := range []float64{0, f.problem.Low[i], f.problem.High[i]} {
				if distance := math.Abs(start[i] - edge); collapse*math.Abs(x-edge) < distance && !math.IsInf(distance, 0) {
					limit, further[i] = edge, (x+edge)/2
				}
			}
			if math.Abs(x) > collapse*max(math.Abs(start[i]), 1) {
				limit, further[i] = x*math.Inf(1), min(max(2*x, f.problem.Low[i]), f.problem.High[i])
			}
			rising := func() bool { return f.problem.Holds(further) && f.problem.Value(further) < found.Value-1e-3 }
			if !math.IsNaN(limit) && (math.IsInf(found.Value, -1) || found.Blurred && limit == f.problem.Low[i] || rising()) {
				return f.name(i) + " goes to " + render.Number(limit, render.UsualDigits)
			}
			further[i] = x
		}
	}
	return ""
}

// followValleys marks a search that ended in a valley which falls ever more gently all the way to infinity,
// as when a saturating curve is fitted to a straight line. Each unknown in turn leads, and the others follow.
func (f *fitter) followValleys(found *outcome) error {
	lost := found.Singular || found.Kinked || found.Status == Stalled || found.Status == Stopped && f.Budget == 0
	if !lost || found.Status == Unbounded || f.dim > minimise.MostDirect || f.Method.Parameter() != "" || len(f.joint.Externals) > 0 {
		return nil
	}
	for _, i := range f.free(found.X) {
		endless, err := resume.Once(f.Trail, func() (bool, error) { return f.fallsForEver(*found, i) })
		if err != nil {
			return err
		}
		if *endless {
			found.Status, found.Runaway = Unbounded, f.name(i)+" goes to "+render.Number(found.X[i]*math.Inf(1), render.UsualDigits)
			break
		}
	}
	return nil
}

// fallsForEver reports whether the best value with element i held is no worse further out, and rises
// by degrees further in. A valley that is level, and then ends, has finite optima.
func (f *fitter) fallsForEver(found outcome, i int) (bool, error) {
	const stride, strides = 20, 10
	if x := found.X[i]; x == 0 || x > 0 && !math.IsInf(f.problem.High[i], 1) || x < 0 && !math.IsInf(f.problem.Low[i], -1) {
		return false, nil
	}
	defer f.fixIntegers(found.X)()
	p, x := f.problem, slices.Clone(found.X)
	p.Low, p.High, p.Watch = slices.Clone(p.Low), slices.Clone(p.High), nil
	rise := func(factor float64) (float64, error) {
		x[i] *= factor
		p.Low[i], p.High[i] = x[i], x[i]
		r, err := minimise.Minimise(&p, x, minimise.Options{Enforce: f.Enforce, Budget: scoutSteps, Trail: f.Trail})
		if isBadStart(err) {
			return math.Inf(1), nil
		}
		copy(x, r.X)
		return (r.Value - found.Value) / p.Unit(found.Value), err
	}
	if further, err := rise(4); err != nil || !(further < 1e-4) {
		return false, err
	}
	copy(x, found.X)
	last := 0.0
	for range strides {
		if next := x[i] / stride; next < f.problem.Low[i] || next > f.problem.High[i] {
			break
		}
		now, err := rise(1. / stride)
		if err != nil || !(now < 1e-2) {
			return 1e-6 < last && now > last, err
		}
		last = now
	}
	return false, nil
}

// findRunaways looks for unknowns whose fit improves all the way to infinity, as a slope
// does when it separates successes from failures. They seem to have converged, with huge errors.
func (f *fitter) findRunaways() {
	r := f.result
	if r.Starts == 0 || r.StdError == nil || f.Method.Parameter() != "" || f.problem.Smooth == nil && f.data.affine(f.all) {
		return
	}
	var loose []int
	nearer, further := slices.Clone(r.Estimate), slices.Clone(r.Estimate)
	for i, held := range f.held(r.Estimate) {
		if x := r.Estimate[i]; !held && !(r.StdError[i] < 100*math.Abs(x)) && f.problem.Low[i] <= 4*x && 4*x <= f.problem.High[i] {
			loose, nearer[i], further[i] = append(loose, i), x/1e12, 4*x
		}
	}
	if loose == nil {
		return
	}
	leastsq.Clamp(nearer, f.problem.Low, f.problem.High)
	here, unit := f.problem.Value(r.Estimate), 1.0
	if f.problem.Smooth == nil {
		unit = here
	}
	if f.problem.Holds(further) && f.problem.Value(further) <= here+1e-9*unit && f.problem.Value(nearer) > here+1e-3*unit {
		r.Status, r.Estimate, r.Covariance, r.Quantities = Unbounded, slices.Clone(r.Estimate), nil, nil
		r.Notes = []string{fmt.Sprintf("There is no finite best value of %s: the fit is as good or better all the way to infinity. Give a range, or a prior with method: map.", f.names(loose))}
		for _, i := range loose {
			r.Estimate[i], r.StdError[i] = math.NaN(), math.NaN()
		}
	}
}
