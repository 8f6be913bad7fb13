package minimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/resume"
)

const (
	// earlySteps is how many steps must be modest.
	earlySteps = 5
	// mostBends limits the corrections of one step.
	mostBends = 3
)

// descend minimises the objective from x, in at most budget steps.
func (o *objective) descend(trail *resume.Trail, x []float64, budget int) (Result, error) {
	if !o.Dense() {
		return o.quasiNewton(trail, x, budget)
	}
	d := &damped{Result: Result{X: slices.Clone(x), Value: o.valueAhead(x)}, Scale: make([]float64, len(x)), Damping: 1e-3}
	if !numeric.Finite(d.Value) {
		return Result{}, ErrUndefined
	}
	if len(o.penalties) > 0 {
		d.Damping = 0
	}
	first := d.Value
	err := resume.Loop(trail, d, func() (bool, error) {
		s, before := o.model(d.X, &d.Curvature), d.Value
		if d.Steps++; s == nil {
			d.Status = Stalled
		} else if d.Status = d.step(o, s); d.Status != "" && d.Curvature.Carried {
			d.Status, d.Promise, d.Damping = "", 0, 0 // Only the true Hessian can end the search.
		} else if d.Status != "" {
			d.Singular = d.singular(o, s)
		} else if d.Steps >= budget {
			d.Status = Stopped
		}
		if o.show(d.X, before-d.Value, first); d.Status != "" {
			d.Curvature = curvature{}
		}
		return d.Status != "", nil
	})
	r := d.Result
	r.X = slices.Clone(r.X)
	return r, err
}

// damped is the state of Levenberg and Marquardt's method, or of Newton's with the same damping.
type damped struct {
	Result
	// Scale weighs each unknown by how strongly the objective has lately depended on it.
	Scale   []float64
	Damping float64
	// Promise is the gain that the model offered before the last step, if that was undamped.
	Promise float64
	// Gain is what the last step gained. While that falls fast, Newton's method carries its Curvature along.
	Gain      float64
	Curvature curvature
}

// A trial is a step that the model proposes.
type trial struct {
	x []float64
	// gain is the fall of the objective that the model predicts.
	gain float64
	// damped is the system that gave it, if no bound had a say.
	damped *leastsq.System
}

// propose returns the model's best point within the ranges, or one with a NaN gain.
func (d *damped) propose(o *objective, s *leastsq.System, damping float64) trial {
	n := len(d.X)
	low, high := floats.SubTo(make([]float64, n), d.X, o.High), floats.SubTo(make([]float64, n), d.X, o.Low)
	solved := s
	if damping > 0 {
		solved = s.Damped(math.Sqrt(damping), d.Scale)
	}
	var back []float64
	free, err := solved.Solve()
	if err == nil {
		back, err = solved.Bounded(free, low, high)
	}
	if err != nil {
		return trial{x: d.X, gain: math.NaN()}
	}
	t := trial{x: back, gain: s.Gain(back) / 2, damped: solved}
	for i, b := range back {
		switch t.x[i] = d.X[i] - b; b {
		case low[i]:
			t.x[i], t.damped = o.High[i], nil
		case high[i]:
			t.x[i], t.damped = o.Low[i], nil
		}
	}
	leastsq.Clamp(t.x, o.Low, o.High)
	return t
}

// step returns a status once the search has ended.
func (d *damped) step(o *objective, s *leastsq.System) Status {
	var size float64
	for i, length := range s.Norms() {
		if d.Scale[i] = max(length, d.Scale[i]*0.7); d.Scale[i] == 0 {
			d.Scale[i] = 1
		}
		size = math.Hypot(size, length*d.X[i])
	}
	unit := o.Unit(d.Value)
	noise := o.noise(d.Value, size)
	d.Blurred = o.Smooth != nil && size*eps > 1e-3
	t := d.propose(o, s, d.Damping)
	if near := max(noise, 1e-11*unit); t.gain <= near {
		if full := d.propose(o, s, 0); full.gain <= near {
			return d.polish(o, full, noise, 1e-20*unit+eps*eps*size*size)
		}
		// Only the damping holds the step back.
		for t.gain <= near && d.Damping > 0 {
			d.relax(1e-2)
			t = d.propose(o, s, d.Damping)
		}
	}
	d.Promise = 0
	if len(o.penalties) > 0 && d.searchLine(o, s, t) {
		return ""
	}
	for growth := 2.0; t.gain > noise/100 || growth == 2; growth *= 2 {
		if x, value := d.try(o, t); d.Value-value > 1e-4*t.gain {
			agreement := 2*(d.Value-value)/t.gain - 1
			d.relax(max(1-agreement*agreement*agreement, 0.1))
			d.Curvature.Carry = len(o.penalties) == 0 && growth == 2 && math.Abs(agreement-1) < 0.8 && d.Value-value < d.Gain/2
			d.X, d.Value, d.Gain = x, value, d.Value-value
			return ""
		}
		if d.Damping = max(d.Damping*growth, 1e-16); len(o.ahead) > 0 {
			o.gaussNewton(d.X) // A bend needs the Jacobian here.
		}
		d.Curvature.Carry = false
		t = d.propose(o, s, d.Damping)
	}
	if d.propose(o, s, 0).gain <= max(1e-8, 10*o.Accuracy)*unit || d.stationary(o, s, unit) {
		return Converged
	}
	return Stalled
}

// try returns a trial's point and value. Where least squares gains less than the model said,
// it bends the step to follow the valley, by the part of the residuals that the model missed.
func (d *damped) try(o *objective, t trial) ([]float64, float64) {
	if !d.modest(o, t) {
		return nil, math.Inf(1)
	}
	if d.Curvature.Carry { // The model was good, and will hardly need a bend.
		return t.x, o.valueAhead(t.x)
	}
	x, value := t.x, o.tryValue(t.x)
	if o.Squares == nil || len(o.penalties) > 0 || t.damped == nil || d.Damping == 0 {
		return x, value
	}
	for range mostBends {
		if !numeric.Finite(value) || d.Value-value > 0.75*t.gain {
			break
		}
		// The damped normal equations hold at the trial for the model's residuals, but not for the true ones.
		pull, step := make([]float64, len(x)), floats.SubTo(make([]float64, len(x)), t.x, d.X)
		operator.Dense{Matrix: o.jacobian}.Apply(pull, o.residuals)
		for i, scale := range d.Scale {
			pull[i] += d.Damping * scale * scale * step[i]
		}
		t.damped.SolveNormal(pull)
		bent := floats.SubTo(make([]float64, len(x)), x, pull)
		floats.Mul(pull, d.Scale)
		floats.Mul(step, d.Scale)
		if !(floats.Norm(pull, 2) < 0.75*floats.Norm(step, 2)) || !leastsq.Within(bent, o.Low, o.High) {
			break
		}
		better := o.value(bent, nil)
		if !(better < value) {
			break
		}
		x, value = bent, better
	}
	return x, value
}

// noise is a generous bound on the rounding error of a value. size is how large the parts
// are that the unknowns contribute to the residuals.
func (o *objective) noise(value, size float64) float64 {
	const share = 64 * eps
	if o.Squares != nil {
		return share * (math.Abs(value) + size*(math.Sqrt(2*math.Abs(value))+share*size))
	}
	return share * (math.Abs(value) + 1 + size)
}

func (d *damped) relax(factor float64) {
	if d.Damping *= factor; d.Damping < 1e-24 {
		d.Damping = 0
	}
}

// modest reports whether no unknown grows tenfold in an early step. Such a step tends to land
// on a plateau, where an exponential has died and the data no longer see its rate.
func (d *damped) modest(o *objective, t trial) bool {
	if d.Steps > earlySteps || d.Damping > 1e4 {
		return true
	}
	for i, x := range d.X {
		if math.Abs(t.x[i]) > 10*math.Abs(x) && math.Abs(x)*d.Scale[i] > 1e-6*math.Sqrt(o.Unit(d.Value)) {
			return false
		}
	}
	return true
}

// polish takes undamped steps near the minimum, where the objective is too flat to judge
// them, for as long as they shrink.
func (d *damped) polish(o *objective, t trial, noise, negligible float64) Status {
	if d.Promise > 0 && t.gain > 0.9*d.Promise {
		return Converged
	}
	if o.Smooth != nil && len(o.penalties) == 0 && t.gain <= 1e3*negligible && t.damped != nil {
		return Converged // where the Hessian is, which the caller may want again
	}
	last, evaluate := o.Squares != nil && t.gain*t.gain <= negligible*d.Promise || t.gain <= negligible, o.valueAhead
	if last {
		evaluate = o.tryValue
	}
	value := evaluate(t.x)
	if !(value <= d.Value+noise) {
		return Converged
	}
	d.Curvature.Carry = len(o.penalties) == 0 && !last
	if d.X, d.Value, d.Promise, d.Damping = t.x, value, t.gain, 0; last {
		return Converged
	}
	return ""
}

// searchLine moves along a trial step to about the best point. Where penalties switch on
// and off, that does better than damping.
func (d *damped) searchLine(o *objective, s *leastsq.System, t trial) (moved bool) {
	l := newLine(o, len(d.X))
	direction := floats.SubTo(make([]float64, len(d.X)), t.x, d.X)
	share := l.search(d.X, direction, d.Value, kernels.Dot(s.Pull(), direction), 0.1, 1, 0)
	if share == 0 {
		return false
	}
	if d.X, d.Value = l.x, l.value; share == 1 {
		d.X = t.x
		d.relax(0.1)
	} else if share < 1e-3 {
		d.Damping = max(4*d.Damping, 1e-12)
	}
	return true
}

// stationary reports whether the gradient vanishes, though the model is too singular to show it.
func (d *damped) stationary(o *objective, s *leastsq.System, unit float64) bool {
	lengths := s.Norms()
	for i, g := range s.Pull() {
		if !o.held(d.X, i, g) && math.Abs(g) > 1e-7*lengths[i]*math.Sqrt(unit) {
			return false
		}
	}
	return true
}

// singular reports whether some unknown has lost its effect, or only mimics others.
func (d *damped) singular(o *objective, s *leastsq.System) bool {
	free := 0
	for i, length := range s.Norms() {
		if o.Low[i] < d.X[i] && d.X[i] < o.High[i] {
			if free++; length < 1e-7*d.Scale[i] && length*math.Abs(d.X[i]) < 1e-3*math.Sqrt(o.Unit(d.Value)) {
				return true
			}
		}
	}
	coarse := *s
	coarse.Tolerance = max(s.Tolerance, 1e-8)
	solution, err := coarse.Solve()
	return err != nil || solution.Rank < free
}
