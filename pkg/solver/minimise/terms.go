package minimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/resume"
)

// finestStep is the relative step at which L-BFGS has converged on a smooth problem.
const finestStep = 1e-10

// rounds is the state of the method of multipliers.
type rounds struct {
	Result
	Penalties []penalty
	// Errors holds how far each term was from exact after the last round, relative to its size.
	Errors []float64
	// Sizes holds the greatest size that each term has had.
	Sizes []float64
	Count int
}

// solve minimises from a point that meets the constraints.
func (p *Problem) solve(x []float64, o Options) (Result, error) {
	if len(p.Terms) == 0 {
		return (&objective{Problem: p, tolerance: finestStep}).descend(o.Trail, x, o.Budget)
	}
	r := &rounds{Result: Result{X: x}, Errors: slices.Repeat([]float64{1}, len(p.Terms)), Sizes: make([]float64, len(p.Terms))}
	for _, term := range p.Terms {
		r.Penalties = append(r.Penalties, p.firstPenalty(term, x, o.Enforce == Reject))
	}
	goal := max(1e-12, p.Accuracy*p.Accuracy)
	if !p.Dense() {
		goal = min(max(4e-12*float64(len(x)), 1e-9), 1e-6)
	}
	err := resume.Loop(o.Trail, r, func() (bool, error) {
		// Early rounds are solved loosely, since their multipliers are still wrong.
		tolerance := max(min(1e-4, floats.Max(r.Errors)/100), goal/10)
		inner := &objective{Problem: p, penalties: r.Penalties, tolerance: tolerance}
		found, err := inner.descend(o.Trail, r.X, o.Budget-r.Steps)
		if err != nil {
			return false, err
		}
		found.Steps += r.Steps
		r.Result, r.Count = found, r.Count+1
		switch worst := r.update(inner, found.Value); {
		case worst <= 1e-6 && o.Enforce == Reject && (found.Status == Stalled || found.Blurred):
			r.Status, r.Blurred = Converged, false // The barrier has come within rounding of the edge.
		case worst <= goal && (p.Dense() || tolerance <= goal):
		case found.Blurred:
			r.Status = Stalled
		case r.Steps >= o.Budget:
			r.Status = Stopped
		case r.Count >= 100:
			r.Status = Stalled
		default:
			r.Status = ""
		}
		return r.Status != "", nil
	})
	if err != nil {
		return Result{}, err
	}
	result := r.Result
	if result.X, err = p.restore(r.X, o, false); err != nil {
		if r.Status == Converged {
			return Result{}, err
		}
		result.X = x
	}
	for k, penalty := range r.Penalties {
		multipliers := slices.Clone(penalty.Multipliers)
		if penalty.Barrier > 0 {
			for i, t := range p.Terms[k].Value(result.X) {
				if -t > 1e-7*r.Sizes[k] {
					multipliers[i] = 0
				}
			}
		}
		result.Multipliers = append(result.Multipliers, multipliers)
	}
	result.Value = p.Value(result.X)
	return result, nil
}

// firstPenalty makes a term about as stiff as the smooth part is along its gradients.
func (p *Problem) firstPenalty(term Term, x []float64, barrier bool) penalty {
	first := penalty{Stiffness: 1, Multipliers: make([]float64, term.Len())}
	smooth, rows := &objective{Problem: p}, float64(term.Len())
	if term.Kind == Absolute {
		first.Stiffness = 1 / max(floats.Norm(term.Value(x), 1)/rows, 1)
		return first
	}
	grad, direction := make([]float64, len(x)), make([]float64, len(x))
	unit := smooth.Unit(smooth.value(x, grad))
	if barrier && term.Kind == AtMostZero {
		first.Barrier = max(0.1*unit/rows, 1e-300)
		return first
	}
	term.Pull(x, signs(make([]float64, term.Len()), 1), direction)
	gain := kernels.Dot(direction, direction) / rows
	curvature := smooth.bend(x, grad, direction, nudge(x)/floats.Norm(direction, math.Inf(1)))
	size := p.size(term, x)
	for _, stiffness := range []float64{unit / (size * size), 10 * curvature / gain} {
		if stiffness > 0 && numeric.Finite(stiffness) {
			first.Stiffness = stiffness
		}
	}
	return first
}

// size returns how large the parts are that add up to a term's values, which sets their
// rounding error.
func (p *Problem) size(term Term, x []float64) (size float64) {
	const share = 1e-6
	here := slices.Clone(term.Value(x))
	for _, pattern := range [][]float64{signs(make([]float64, len(x)), 2), slices.Repeat([]float64{-1}, len(x))} {
		for i := range pattern {
			pattern[i] = x[i] * (1 + share*pattern[i])
		}
		leastsq.Clamp(pattern, p.Low, p.High)
		if change := floats.Distance(term.Value(pattern), here, math.Inf(1)) / share; change > size && numeric.Finite(change) {
			size = change
		}
	}
	return size
}

// update moves the multipliers after a round, stiffens the penalties that converge slowly,
// and returns the worst error.
func (r *rounds) update(o *objective, value float64) float64 {
	wanted, growth := 0.01, 10.0
	if !o.Dense() { // Stiffness slows L-BFGS, though not Newton's method.
		wanted, growth = 0.4, 2
	}
	for k, term := range o.Terms {
		p, size := &r.Penalties[k], o.size(term, r.X)
		var shift, gap, total float64
		for i, t := range term.Value(r.X) {
			_, slope, _ := p.at(term.Kind, i, t)
			shift = max(shift, math.Abs(slope-p.Multipliers[i])/p.Stiffness)
			gap, total = gap+math.Abs(t)-slope*t, total+math.Abs(t)
			p.Multipliers[i] = slope
		}
		r.Sizes[k] = max(r.Sizes[k], size, shift, 1e-300)
		e := shift / r.Sizes[k]
		switch rows := float64(term.Len()); {
		case p.Barrier > 0:
			e = p.Barrier * rows / max(o.Unit(value), 1e-300)
			p.Barrier /= 10
		case term.Kind == Absolute: // The duality gap bounds what is left to gain.
			e = max(gap-4*eps*size*rows, 0) / (total + 1)
		}
		if e > wanted*r.Errors[k] && e > 1e-13 {
			p.Stiffness *= growth
		}
		r.Errors[k] = e
	}
	return floats.Max(r.Errors)
}
