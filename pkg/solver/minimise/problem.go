// Package minimise finds a local minimum of a sum of squares or a smooth function, plus
// absolute values, within ranges and constraints.
//
// Small problems take Levenberg–Marquardt or Newton steps, and large ones L-BFGS steps.
// Absolute values and constraints become smooth terms of an augmented Lagrangian, whose
// multipliers make the result exact.
package minimise

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/resume"
)

const eps = 0x1p-52

// A Map is a differentiable function with several values. They are NaN where it is
// undefined, and last until its next call.
type Map interface {
	Len() int
	Value(x []float64) []float64
	// Pull sets grad to the gradient of weights·Value(x).
	Pull(x, weights, grad []float64)
	// Jacobian sets row j of dst to the derivatives by x[j], and returns the value.
	Jacobian(x []float64, dst *mat.Dense) []float64
}

// A Function is smooth, and on the scale of a negative log-likelihood: a change of 1 matters.
type Function interface {
	// Value is +Inf or NaN where the function is undefined. It sets grad unless that is nil.
	Value(x, grad []float64) float64
	Hessian(x []float64, dst *mat.SymDense)
}

// Kind says what a [Term] does with the values of its map.
type Kind int

// The kinds of terms.
const (
	Absolute   Kind = iota // adds their absolute values to the objective
	AtMostZero             // keeps them at 0 or below
	Zero                   // keeps them at 0, to rounding
)

// A Term is a part of a problem that is not smooth.
type Term struct {
	Map
	Kind Kind
	// Affine reports that the map has no curvature.
	Affine bool
}

// A Problem is to minimise ½‖Squares(x)‖² or else Smooth(x), with its Terms. Absolute
// terms need Smooth.
type Problem struct {
	Squares Map
	Smooth  Function
	Terms   []Term
	// Reduced, if set, is Squares as a linear system. Linear constraints are then kept by an active set.
	Reduced *leastsq.System
	// Low and High are the ranges, outside which nothing is evaluated. Where they are
	// equal, the unknown is fixed.
	Low, High []float64
	// Allowed, if set, must hold at the result too, such as the strictness of an inequality.
	Allowed func(x []float64) bool
	// Wall, if set, must hold at every step. A search stalls where it meets it.
	Wall func(x []float64) bool
	// Accuracy is the relative error of derivatives that are not exact.
	Accuracy float64
	// Groups holds the sizes of runs of unknowns that have like units. Nil is one run.
	Groups []int
	// Costly reports that a Hessian costs too many gradients, so that steps are L-BFGS at any size.
	Costly bool
	// Watch, if set, is shown each step's point, with a guess at the share of the way that is done.
	Watch func(x []float64, done float64)
}

// show tells Watch of a step. It goes by how many digits of the first value have settled.
func (p *Problem) show(x []float64, gain, first float64) {
	if p.Watch != nil && gain > 0 {
		p.Watch(x, math.Log(gain/p.Unit(first))/math.Log(eps))
	} else if p.Watch != nil {
		p.Watch(x, 0)
	}
}

// Enforce is how ranges and inequalities are kept. All lead to the same minimum.
type Enforce string

// The ways to keep them. Since the last two cannot reach a bound, their last steps are projected.
const (
	// Project, the default, ends steps on the ranges. It meets constraints by multipliers,
	// and then projects the result on them.
	Project Enforce = "project"
	// Transform searches in logarithms and logits of the unknowns.
	Transform Enforce = "transform"
	// Reject shortens a step that leaves the ranges, and keeps inequalities by a barrier.
	Reject Enforce = "reject"
)

// Options adjust a search.
type Options struct {
	Enforce Enforce
	// Budget limits the steps; 0 chooses by the size of the problem.
	Budget int
	Trail  *resume.Trail
}

// Status says why a search ended.
type Status string

// The ends of a search.
const (
	Converged Status = "converged"
	// Stopped means that the budget ran out.
	Stopped Status = "stopped"
	// Stalled means that no step helped, though the derivatives say that one should.
	Stalled Status = "stalled"
)

// A Result is where a search ended. It meets the ranges and constraints whatever its status.
type Result struct {
	X      []float64
	Value  float64
	Status Status
	Steps  int
	// Singular reports that the objective is flat in some direction, as on a plateau.
	Singular bool
	// Blurred reports that Smooth is so sharp there that the rounding of X changes it by much.
	Blurred bool
	// Multipliers holds those of each term. A constraint that does not hold the result has 0.
	Multipliers [][]float64
}

// The errors of a search that cannot begin.
var (
	ErrUndefined  = errors.New("the objective is not finite at the start")
	ErrInfeasible = errors.New("no point was found that meets the constraints")
)

// Dense reports whether the problem is small enough for steps that factor a matrix.
func (p *Problem) Dense() bool {
	n, rows, most := len(p.Low), 0, 1000
	if p.Squares != nil {
		rows = p.Squares.Len()
	}
	for _, t := range p.Terms {
		// Terms take many more steps, and kinks the most.
		if rows, most = rows+t.Len(), min(most, 600); t.Kind == Absolute {
			most = 260
		}
	}
	return !p.Costly && (n <= 50 || n <= most && rows*n*n <= 4e9)
}

// Minimise searches from start, which it first moves into the ranges and constraints.
func Minimise(p *Problem, start []float64, o Options) (Result, error) {
	if o.Budget == 0 {
		o.Budget = p.budget()
	}
	x := slices.Clone(start)
	leastsq.Clamp(x, p.Low, p.High)
	if r, ok := p.quadratic(x); ok {
		var err error
		if r.X, err = p.restore(r.X, o, false); err == nil {
			r.Value = p.Value(r.X)
			return r, nil
		} else if !errors.Is(err, ErrInfeasible) {
			return Result{}, err
		}
	}
	x, err := p.restore(x, o, o.Enforce == Reject)
	if err != nil {
		return Result{}, err
	}
	var inside Result
	if o.Enforce == Transform || o.Enforce == Reject && len(p.Terms) == 0 {
		if inside, err = p.fromInside(x, o); err != nil {
			return Result{}, err
		}
		x = inside.X
	}
	r, err := p.solve(x, o)
	r.Steps += inside.Steps
	return r, err
}

func (p *Problem) budget() int {
	if p.Dense() {
		return 5000
	}
	return min(max(1e9/len(p.Low), 3000), 200_000)
}

// Value returns the objective, whether or not x meets the constraints.
func (p *Problem) Value(x []float64) float64 {
	value := (&objective{Problem: p}).value(x, nil)
	for _, t := range p.Terms {
		if t.Kind == Absolute {
			for _, v := range t.Value(x) {
				value += math.Abs(v)
			}
		}
	}
	return value
}

// Holds reports whether x meets the inequalities, Allowed and Wall.
func (p *Problem) Holds(x []float64) bool {
	for _, t := range p.Terms {
		if t.Kind == AtMostZero && slices.ContainsFunc(t.Value(x), func(v float64) bool { return !(v <= 0) }) {
			return false
		}
	}
	return (p.Allowed == nil || p.Allowed(x)) && (p.Wall == nil || p.Wall(x))
}
