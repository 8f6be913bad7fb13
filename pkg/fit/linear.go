package fit

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
)

// denseWork is the most multiplications, in rows times columns times the lesser of them, for
// which a matrix is formed only to be factored.
const denseWork = 1.6e10

// smallWork is as much as takes no time to speak of.
const smallWork = 2e8

// factorable reports whether to factor a matrix rather than iterate. One that is stored
// whole is factored up to a greater size, since its products cost more.
func factorable(a operator.Linear) bool {
	m, n := a.Dims()
	entries, least := float64(m)*float64(n), float64(min(m, n))
	if operator.Cost(a) >= entries/2 {
		return entries*least <= 16*denseWork
	}
	return least <= 50 && entries <= 2e8 || entries*least <= denseWork && entries <= 3e7
}

// isSmall reports whether all the singular values of a matrix cost too little to spare.
func isSmall(a operator.Linear) bool {
	m, n := a.Dims()
	return float64(m)*float64(n)*float64(min(m, n)) <= smallWork
}

// needRoom refuses a factorisation that holds so many rows, if they do not fit in memory.
func needRoom(m, n int, rows float64) error {
	if bytes := 8 * rows * float64(n); bytes > 1e6 {
		return machine.Need(bytes, fmt.Sprintf("the factorisation of a %d x %d model", m, n))
	}
	return nil
}

// reduce factors a linear problem.
func reduce(l *affineMap, by func(mat.Matrix, []float64) *leastsq.System) (*leastsq.System, error) {
	m, n := l.a.Dims()
	if err := needRoom(m, n, 2*float64(m)+6*float64(min(m, n))); err != nil {
		return nil, err
	}
	if scaled, ok := l.a.(operator.Scaled); ok { // The factor is cheaper to scale than a copy of the matrix.
		system := by(operator.View(scaled.Of), l.b)
		system.Scale(scaled.Factor)
		return system, nil
	}
	return by(operator.View(l.a), l.b), nil
}

// iterative returns the limits of a matrix-free solve.
func (f *fitter) iterative(a operator.Linear, tolerance float64) leastsq.Iterative {
	m, n := a.Dims()
	return leastsq.Iterative{Tolerance: tolerance, Budget: cmp.Or(f.Budget, min(max(2e9/(m+n), 2000), 100_000)), Trail: f.Trail}
}

// leastSquares minimises the squares and a penalty, which may be nil. A start that is not
// nil is known to be near.
func (f *fitter) leastSquares(s *squares, penalty *affineMap, start []float64) (found outcome, err error) {
	if !s.affine(f.all) || f.integers() != nil || f.problem.Wall != nil {
		if f.problem.Squares = s.residuals(); penalty != nil {
			f.problem.Squares = stacked(f.problem.Squares, penalty)
		}
		return f.search(nil, start)
	}
	l := f.linearised(s, f.firstStart())
	if penalty != nil {
		l = &affineMap{a: operator.Stack{l.a, penalty.a}, b: slices.Concat(l.b, penalty.b)}
	}
	if f.problem.Squares = l; penalty != nil {
		if found, err = f.invert(l, start); found.X != nil || err != nil {
			return found, err
		}
	}
	if found, err = f.factor(l, penalty != nil); err != nil {
		return found, err
	}
	switch {
	case found.X != nil:
		if f.admits(found.X) {
			return found, nil
		}
		// Of many solutions, a search would end at any. The active set finds that of least norm.
		if start = found.X; (f.Enforce == minimise.Project || found.solution.Rank < f.dim) && len(f.joint.Supports) == 0 {
			f.result.Enforce = minimise.Project
			found.Solver += " with an active set"
			found.X, err = found.system.Bounded(found.solution, f.problem.Low, f.problem.High)
			return found, err
		}
		// The search needs only the triangle, however many rows there were.
		f.problem.Squares = stacked(&affineMap{a: operator.Dense{Matrix: found.system.R}, b: found.system.C}, constant(found.system.Rest))
		if f.Enforce == minimise.Project {
			f.problem.Reduced = found.system
			defer func() { f.problem.Reduced = nil }()
		}
	case !f.ranged() && len(f.joint.Supports) == 0:
		if start == nil && penalty != nil {
			start = f.toward()
		}
		return f.conjugate(l, found, start)
	default:
		if start == nil {
			start = make([]float64, f.dim)
		}
		if units := leastsq.Balance(l.a, 30); units != nil && len(f.joint.Supports) == 0 {
			return f.searchBalanced(l, units, start)
		}
	}
	system, free := found.system, found.solution
	if found, err = f.search(nil, start); err == nil && free != nil && 0 < free.Rank && free.Rank < f.dim && found.Status == Converged {
		found.X, err = f.shortest(system.R, free.Rank, found.X)
	}
	found.system = system
	return found, err
}

// invert solves a large penalised problem within its ranges. X is nil if its normal equations do not serve.
func (f *fitter) invert(l *affineMap, start []float64) (found outcome, err error) {
	m, n := l.a.Dims()
	if n <= mostCovariance || m < n || len(f.joint.Supports) > 0 || f.Enforce != minimise.Project || !factorable(l.a) && !isSparse(l.a) {
		return found, nil
	}
	if err = needRoom(m, n, 3*float64(n)); err != nil {
		return found, err
	}
	guess := make([]float64, n)
	if f.ranged() { // A search that costs less than one factorisation finds most of the bounds that hold.
		copy(guess, start)
		steps := min(math.Pow(float64(n), 3)/(30*(operator.Cost(l.a)+20*float64(n))), 200)
		p := minimise.Problem{Squares: l, Low: f.problem.Low, High: f.problem.High, Costly: true}
		if near, err := minimise.Minimise(&p, guess, minimise.Options{Budget: 1 + int(steps)}); err == nil {
			guess = near.X
		}
	}
	if inverted := leastsq.Invert(l.a, l.b, guess, f.problem.Low, f.problem.High); inverted != nil {
		found = finished(inverted.X, "Cholesky factorisation", 0)
		if found.inverted = inverted; len(inverted.Free) < n {
			found.Solver += " with an active set"
		}
	}
	return found, nil
}

// conjugate solves a large problem without ranges. It starts from the solution of the normal equations, if found has it.
func (f *fitter) conjugate(l *affineMap, found outcome, start []float64) (outcome, error) {
	if found.solution != nil {
		start = found.solution.X
	}
	solver := f.iterative(l.a, 1e-10)
	if solver.Watch = f.Progress.watch; f.rough {
		solver.Tolerance = 1e-7
	}
	solved, err := solver.Solve(l.a, l.b, start)
	if found.X, found.Steps, found.Status, found.Solver = solved.X, solved.Steps, Converged, "matrix-free CGLS"; !solved.Converged {
		found.Status = Stopped
	}
	return found, err
}

// searchBalanced solves a large problem with ranges in units that make its columns alike in length.
func (f *fitter) searchBalanced(l *affineMap, units operator.Diagonal, start []float64) (found outcome, err error) {
	balanced := func(x []float64) []float64 { return floats.DivTo(make([]float64, len(x)), x, units) }
	p := minimise.Problem{Squares: &affineMap{a: operator.Multiply(l.a, units), b: l.b}, Low: balanced(f.problem.Low), High: balanced(f.problem.High)}
	x := make([]float64, f.dim)
	p.Watch = func(z []float64, done float64) {
		for i, v := range z {
			switch x[i] = min(max(v*units[i], f.problem.Low[i]), f.problem.High[i]); v {
			case p.Low[i]:
				x[i] = f.problem.Low[i]
			case p.High[i]:
				x[i] = f.problem.High[i]
			}
		}
		f.Progress.watch(x, done)
	}
	if found.Result, err = minimise.Minimise(&p, balanced(start), minimise.Options{Enforce: f.Enforce, Budget: f.Budget, Trail: f.Trail}); err == nil {
		p.Watch(found.X, 1)
		found.X, found.Starts, found.Solver = x, 1, "L-BFGS"
	}
	return found, err
}

// shortest returns the admissible point of least norm that a model of some rank cannot tell from x,
// or x if the search for it fails.
func (f *fitter) shortest(model *mat.Dense, rank int, x []float64) ([]float64, error) {
	q, _, _ := kernels.PivotedQR(model.T())
	seen := &affineMap{a: operator.Dense{Matrix: mat.DenseCopyOf(q.Columns(rank).T())}, b: make([]float64, rank)}
	seen.a.Apply(seen.b, x)
	p := f.problem
	p.Watch, p.Reduced = nil, nil
	p.Squares = &affineMap{a: operator.Identity(len(x)), b: make([]float64, len(x))}
	p.Terms = append(slices.Clip(p.Terms), minimise.Term{Map: seen, Kind: minimise.Zero, Affine: true})
	found, err := minimise.Minimise(&p, x, minimise.Options{Trail: f.Trail})
	switch {
	case err != nil && !isBadStart(err):
		return nil, err
	case err != nil || found.Status != Converged:
		return x, nil //nolint:nilerr // x fits as well
	}
	return found.X, nil
}

// mostNormal is the most unknowns whose normal equations are formed, where their rows are too many to factor.
const mostNormal = 2500

// isSparse reports whether a matrix has so many zeros that its normal equations are cheap to form.
func isSparse(a operator.Linear) bool {
	m, n := a.Dims()
	entries := operator.Entries(a)
	return 8*entries < float64(m)*float64(n) && entries*entries/float64(m) <= smallWork && n <= mostNormal
}

// factor solves a linear problem without its ranges and constraints, if it is small enough. Plain least squares
// takes QR, unless it is sparse and well-conditioned. Where it is too large for QR, the normal equations give
// the errors and a start, and X is nil.
func (f *fitter) factor(l *affineMap, penalised bool) (found outcome, err error) {
	m, n := l.a.Dims()
	sparse := isSparse(l.a)
	plain := !penalised && !f.ranged() && len(f.joint.Supports) == 0
	direct := factorable(l.a)
	if sparse && !direct || n > mostCovariance && direct && (sparse || !plain) {
		if err = needRoom(m, n, 5*float64(n)); err != nil {
			return found, err
		}
		by := leastsq.ReduceNormal
		if plain && direct {
			by = leastsq.ReduceSparse
		}
		found.system = by(l.a, l.b)
	}
	if found.system == nil && direct {
		by := leastsq.Reduce
		if f.ranged() { // The active set is much quicker on the normal equations.
			by = leastsq.ReduceQuickly
		}
		found.system, err = reduce(l, by)
	}
	if found.system == nil {
		return found, err
	}
	if found.solution, err = found.system.Solve(); err != nil {
		return found, err
	}
	if m*n <= 20_000 && found.solution.Sensitivity > 1e3 {
		found.solution.Refine(operator.View(l.a), l.b)
	}
	found.X, found.Status, found.Solver = found.solution.X, Converged, "QR factorisation"
	if found.system.Normal() {
		found.Solver = "Cholesky factorisation"
	}
	if plain && !direct {
		found.X = nil
	}
	return found, nil
}
