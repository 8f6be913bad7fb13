package fit

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/minimise"
	"github.com/bip/bip/pkg/solver/resume"
)

// scoutSteps is the budget of a search from a random start. Only the best is carried on.
const scoutSteps = 150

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
	if !f.problem.Dense() {
		found.Solver = "L-BFGS"
	} else if f.problem.Squares != nil {
		found.Solver = "Levenberg-Marquardt"
	}
	f.judge(&found)
	return found, nil
}

// scouting is the state of a search from many starts.
type scouting struct {
	Best outcome
	// Ends holds the value at the end of each search that converged to a clear minimum.
	Ends     []float64
	Attempts int
	// Impossible reports that a start failed for its constraints.
	Impossible bool
	Runaway    string
}

// failure returns why no search could begin.
func (s *scouting) failure() error {
	if s.Impossible {
		return minimise.ErrInfeasible
	}
	return minimise.ErrUndefined
}

// scout searches from the study's start. It goes on to random ones if some unknown has no
// start, or if that search ends badly.
func (f *fitter) scout(guide *squares) (outcome, error) {
	started := !slices.ContainsFunc(f.blocks, func(b model.Block) bool { return !hasStart(b) && !b.Integer && b.Len <= 20 })
	// The first attempts begin at the study's start, with the guide and without.
	work := f.rows() * f.dim * f.dim * (1 + 10*len(f.problem.Terms))
	own, most := 1, min(max(20_000_000/work, 6), 60)
	if guide != nil && len(guide.parts) > 0 {
		own = 2
	}
	if len(f.joint.Externals) > 0 {
		most = 4
	}
	if most += own - 1; f.Starts > 0 {
		most = f.Starts + own - 1
	} else if f.dim > 50 {
		most = own
	}
	// So many searches must end at the best optimum for it to be trusted.
	enough := 4
	if f.rows()*f.dim <= 1000 {
		enough = 8
	}
	var s scouting
	err := resume.Loop(f.Trail, &s, func() (bool, error) {
		var found outcome
		var err error
		switch {
		case s.Attempts == 0:
			found, err = f.descend(guide, f.firstStart(), f.Budget)
		case s.Attempts < own:
			if f.problem.Dense() && (started || s.Best.Status != Converged) {
				found, err = f.descend(nil, f.firstStart(), f.Budget)
			}
		default:
			near := []*squares{guide, nil}[s.Attempts%2]
			found, err = f.descend(near, f.scatteredStart(s.Attempts, started || s.Attempts%4 == 3), min(cmp.Or(f.Budget, scoutSteps), scoutSteps))
		}
		if err != nil && !isBadStart(err) {
			return false, err
		}
		s.Attempts, s.Impossible = s.Attempts+1, s.Impossible || errors.Is(err, minimise.ErrInfeasible)
		if err == nil && found.X != nil {
			f.record(&s, found)
		}
		if s.Attempts >= most || s.Attempts < own || f.Starts > 0 {
			return s.Attempts >= most, nil
		}
		agreeing := len(slices.DeleteFunc(slices.Clone(s.Ends), func(v float64) bool { return !f.same(v, s.Best.Value) }))
		if s.Attempts == own && started && f.problem.Wall == nil {
			return agreeing > 0 || s.Best.Status == Stopped && f.Budget > 0, nil
		}
		return agreeing >= enough && (agreeing == len(s.Ends) || s.Attempts >= most/2), nil
	})
	best := s.Best
	if err != nil || best.X == nil {
		return best, cmp.Or(err, s.failure())
	}
	if best.Status == Stopped && best.Steps <= scoutSteps && cmp.Or(f.Budget, math.MaxInt) > scoutSteps {
		best, err = f.descend(nil, best.X, f.Budget)
	}
	best.Starts, best.Runaway = s.Attempts-own+1, cmp.Or(best.Runaway, s.Runaway)
	best.Optima = len(slices.CompactFunc(slices.Sorted(slices.Values(s.Ends)), f.same))
	return best, err
}

// same reports whether two values of the objective differ by nothing that matters.
func (f *fitter) same(a, b float64) bool {
	floor := 1e-8
	if f.problem.Smooth == nil {
		floor = 0
		for _, part := range f.data.parts {
			size := part.minus.values[0] / f.data.sd
			floor += 1e-24 * float64(part.Len()) * size * size
		}
	}
	return math.Abs(a-b) <= max(1e-9, f.problem.Accuracy)*math.Abs(a)+floor
}

// record keeps the better of two ends. A local maximum is better than a density that rises
// for ever, and of equal ends the first that converged is kept.
func (f *fitter) record(s *scouting, found outcome) {
	if s.Runaway = cmp.Or(s.Runaway, found.Runaway); found.Status == Converged && !found.Singular {
		s.Ends = append(s.Ends, found.Value)
	}
	switch best := s.Best; {
	case best.X == nil:
	case found.Status == Unbounded && best.Status == Converged, best.Status == Unbounded && found.Status != Converged:
		return
	case found.Status == Unbounded || best.Status == Unbounded:
	case f.same(best.Value, found.Value):
		if best.Status == Converged || found.Status != Converged {
			return
		}
	case found.Value > best.Value:
		return
	}
	s.Best = found
}
