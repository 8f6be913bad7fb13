package fit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
)

// maximise finds the maximum of the likelihood or of the posterior.
func (f *fitter) maximise(ctx context.Context) (err error) {
	// Lines with different unknown noise weigh each other, so they are no plain sum of squares.
	s, exact := f.data, f.gaussian && (f.unknownSDs == 0 || len(f.joint.Lines) == 1 && f.Method != MAP)
	if f.Method == MAP && f.unknownSDs == 0 {
		if solved, err := f.gaussianMode(ctx); solved || err != nil {
			return err
		}
		var whole bool
		if s, whole, err = f.withPriors(); err != nil {
			return err
		}
		exact = exact && whole
	}
	var found outcome
	if exact = exact && len(s.parts) > 0; exact {
		if found, err = f.leastSquares(s, nil, nil); err != nil {
			return err
		}
		if f.Method != MAP || s.affine(f.all) {
			return f.reportSquares(s, nil, found)
		}
	}
	d, err := f.newDensity()
	if err == nil && !exact {
		found, err = f.search(s, nil)
	}
	if err != nil {
		return err
	}
	return f.reportDensity(d, found)
}

// An outcome is where a fit ended, and how.
type outcome struct {
	minimise.Result
	Solver string
	// Starts counts the searches, and Optima the different ends that they converged to.
	Starts, Optima int
	// Lead is by how much the log-density beats that of the next best optimum, or 0.
	Lead float64
	// Outdone reports that a better optimum was passed over for that of the study's start.
	Outdone bool
	// Runaway says along what way some search found the density to rise for ever.
	Runaway string
	// Kinked reports that the end is not a smooth minimum.
	Kinked bool

	// system is the reduced problem of a linear fit, and solution its unconstrained one.
	system   *leastsq.System
	solution *leastsq.Solution
}

// clear reports whether a search converged to a minimum that is not on a plateau.
func (o outcome) clear() bool { return o.Status == Converged && !o.Singular }

// denseWork is the most multiplications, in rows times columns times the lesser of them, for
// which a matrix is formed only to be factored.
const denseWork = 1.6e10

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

// reduce factors a linear problem.
func reduce(l *affineMap, by func(mat.Matrix, []float64) *leastsq.System) (*leastsq.System, error) {
	m, n := l.a.Dims()
	if err := machine.Need(8*(2*float64(m)+6*float64(min(m, n)))*float64(n), fmt.Sprintf("the factorisation of a %d x %d model", m, n)); err != nil {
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
	f.problem.Squares, found.Status = l, Converged
	switch {
	case factorable(l.a):
		if found, err = f.factor(l); err != nil || f.admits(found.X) {
			return found, err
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
	case !f.ranged() && len(f.joint.Supports) == 0:
		if start == nil && penalty != nil {
			start = f.toward()
		}
		tolerance := 1e-10
		if f.rough {
			tolerance = 1e-7
		}
		solver := f.iterative(l.a, tolerance)
		solver.Watch = f.Progress.watch
		solved, err := solver.Solve(l.a, l.b, start)
		if found.X, found.Steps, found.Solver = solved.X, solved.Steps, "matrix-free CGLS"; !solved.Converged {
			found.Status = Stopped
		}
		return found, err
	case start == nil:
		start = make([]float64, f.dim)
	}
	system, free := found.system, found.solution
	if found, err = f.search(nil, start); err == nil && free != nil && 0 < free.Rank && free.Rank < f.dim && found.Status == Converged {
		found.X, err = f.shortest(system.R, free.Rank, found.X)
	}
	found.system = system
	return found, err
}

// shortest returns the admissible point of least norm that a model of some rank cannot tell from x,
// or x if the search for it fails.
func (f *fitter) shortest(model *mat.Dense, rank int, x []float64) ([]float64, error) {
	q, _, _ := kernels.PivotedQR(model.T())
	seen := &affineMap{a: operator.Dense{Matrix: mat.DenseCopyOf(q.Columns(rank).T())}, b: make([]float64, rank)}
	seen.a.Apply(seen.b, x)
	p := f.problem
	p.Watch = nil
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

// factor solves a linear problem without its ranges and constraints.
func (f *fitter) factor(l *affineMap) (found outcome, err error) {
	by := leastsq.Reduce
	if f.ranged() { // The active set is much quicker on the normal equations.
		by = leastsq.ReduceQuickly
	}
	if found.system, err = reduce(l, by); err != nil {
		return found, err
	}
	if found.solution, err = found.system.Solve(); err != nil {
		return found, err
	}
	if m, n := l.a.Dims(); m*n <= 20_000 && found.solution.Sensitivity > 1e3 {
		found.solution.Refine(operator.View(l.a), l.b)
	}
	found.X, found.Status, found.Solver = found.solution.X, Converged, "QR factorisation"
	if found.system.Normal() {
		found.Solver = "Cholesky factorisation"
	}
	return found, nil
}
