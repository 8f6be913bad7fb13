package fit

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/solver/minimise"
	"github.com/bip/bip/pkg/solver/resume"
)

const (
	// scoutSteps is the budget of a search from a start that the study does not give. Only the best is carried on.
	scoutSteps = 100
	// scoutWork limits all of them together, in slopes of one row in one unknown.
	scoutWork = 1e9
	// decisiveLead is the lead in log-density with which an optimum of some rows is trusted for all.
	decisiveLead = 30
	// externalStarts is the number of searches through an external model.
	externalStarts = 4
)

// scouts reports whether the unknowns are few enough for other starts to be tried unasked.
func (f *fitter) scouts() bool {
	return f.dim <= 50 || f.dim <= 120 && !f.started() && !slices.ContainsFunc(f.blocks, isLong)
}

// scouting is the state of a search from many starts.
type scouting struct {
	Best outcome
	// Ends holds the value at the end of each search that converged to a clear minimum.
	Ends []float64
	// Fruitless counts the Attempts since the best was last bettered.
	Attempts, Fruitless int
	Work                float64
	// Patterned reports that the best leaves residuals that are plainly not noise.
	Patterned bool
	// Home is the optimum that the study's start leads to, where it fits so poorly that others are tried.
	Home outcome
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

// A scout searches from the study's start and then from others, which are in turn new and
// changes to one part of the best so far.
type scout struct {
	*fitter
	scouting
	// guide is as for [fitter.descend], and residuals stand for the objective. Either may be nil.
	guide     *squares
	residuals minimise.Map
	// own counts the searches from the study's start: with the guide and without.
	own int
	// pilot is the end of a search on some of the rows, if there was one.
	pilot    *outcome
	proposer *proposer
}

// scout searches from the study's start. It goes on to others if some unknown has no start, or if
// that search ends badly.
func (f *fitter) scout(guide *squares) (best outcome, err error) {
	s := &scout{fitter: f, residuals: f.problem.Squares, own: 1}
	if guide != nil && len(guide.parts) > 0 {
		s.guide, s.residuals, s.own = guide, guide.residuals(), 2
	}
	if s.pilot, err = f.pilot(); err != nil {
		return best, err
	}
	if err := resume.Loop(f.Trail, &s.scouting, s.step); err != nil || s.Best.X == nil {
		return s.Best, cmp.Or(err, s.failure())
	}
	return s.conclude()
}

// step makes one search, and reports whether it is the last.
func (s *scout) step() (done bool, err error) {
	if s.Attempts > 0 || !s.started() {
		s.Progress.allot(1 / float64(4+2*s.dim))
	}
	if s.Best.X != nil {
		s.problem.Watch = func(_ []float64, done float64) { s.Progress.watch(s.Best.X, done) }
	}
	found, tried, err := s.attempt()
	if s.problem.Watch = s.Progress.watch; err != nil && !isBadStart(err) {
		return false, err
	}
	s.Attempts, s.Fruitless, s.Impossible = s.Attempts+1, s.Fruitless+1, s.Impossible || errors.Is(err, minimise.ErrInfeasible)
	s.Work += float64((tried + 4*found.Steps*(1+2*len(s.problem.Terms))) * (s.rows() + 100) * s.dim)
	if err == nil && found.X != nil && s.record(&s.scouting, found) {
		if s.Attempts <= s.own && s.Starts == 0 && s.started() && found.clear() {
			if s.Home = (outcome{}); s.poor(found.X) && !s.peaked() {
				s.Home = found
			}
		}
		s.Fruitless, s.Patterned = 0, s.mayGoOn() && s.patterned(found.X)
	}
	return s.finished(), nil
}

// conclude returns the end to report. A start may be meant to pick one optimum, so it gives way only to
// one that leaves nothing but noise.
func (s *scout) conclude() (best outcome, err error) {
	best = s.Best
	if home := s.Home; home.X != nil && (s.Patterned || s.same(home.Value, best.Value)) {
		home.Outdone = !s.same(home.Value, best.Value)
		return home, nil
	}
	if best.X = s.plainest(best); best.Status == Stopped && best.Steps <= scoutSteps && cmp.Or(s.Budget, math.MaxInt) > scoutSteps {
		best, err = s.descend(nil, best.X, s.Budget)
	}
	// The work ran out while better optima still turned up, and the best is plainly not yet the whole story.
	if s.Starts == 0 && s.spent() && s.Patterned && s.optima() > 1 && 2*s.Fruitless < s.Attempts && best.Status == Converged {
		best.Status, best.Unsettled = Stopped, true
	}
	best.Starts, best.Optima, best.Lead, best.Runaway = s.Attempts-s.own+1, s.optima(), s.lead(best.Value), cmp.Or(best.Runaway, s.Runaway)
	if s.pilot != nil {
		best.Starts, best.Optima = best.Starts+s.pilot.Starts-1, max(best.Optima, s.pilot.Optima)
	}
	return best, err
}

// attempt makes the next search, if it is needed, and says how many points were tried for its start.
func (s *scout) attempt() (found outcome, tried int, err error) {
	switch {
	case s.Attempts == 0:
		found, err = s.descendFirst()
		return found, 0, err
	case s.Attempts < s.own:
		if s.problem.Dense() && (s.started() && s.pilot == nil || s.Best.Status != Converged) {
			found, err = s.descend(nil, s.firstStart(), s.budget(s.started()))
		}
		return found, 0, err
	case s.proposer == nil:
		s.proposer = s.newProposer(s.residuals)
	}
	asked, guide := s.nextProposal(), s.guide
	if !asked.guided {
		guide = nil
	}
	start, tried, err := s.proposer.propose(asked)
	if err == nil {
		found, err = s.descend(guide, start, s.budget(false))
	}
	return found, tried, err
}

// nextProposal varies the kind of start from one search to the next, and tries harder as they go on.
func (s *scout) nextProposal() proposal {
	n := s.Attempts - s.own + 1
	// A linear guide always leads to the same point, and outliers may mislead any.
	asked := proposal{number: n, everywhere: s.started() || n%8 == 7, guided: s.guide == nil || n%4 != 3 && !s.guide.affine(s.all), guesses: min(6+2*n, 40)}
	if s.Best.X != nil && s.Best.Status != Unbounded && (s.pilot != nil || n%2 == 0 || n > 8 && n%4 == 1) {
		asked.from = s.Best.X
	}
	switch {
	case len(s.joint.Externals) > 0:
		asked.from, asked.guesses = nil, 1
	case !s.scouts():
		asked.guesses = 0
	case s.pilot != nil:
		asked.guesses = 20
	case n%5 == 0: // Good guesses all tend to the same optimum.
		asked.guesses = 2
	}
	return asked
}

// budget returns the steps of a search, which are few unless it starts where the study says.
func (s *scout) budget(started bool) int {
	if started || !s.scouts() {
		return s.Budget
	}
	return min(cmp.Or(s.Budget, scoutSteps), scoutSteps)
}

// descendFirst searches from the end of the pilot, or else from the study's start. A pilot that was
// given a start must prove near the optimum, lest its few rows lead away from the one that was meant.
func (s *scout) descendFirst() (outcome, error) {
	const nearSteps = 8
	if s.pilot != nil {
		budget := 0
		if s.started() {
			budget = nearSteps
		}
		found, err := s.descend(nil, s.pilot.X, budget)
		if err != nil && !isBadStart(err) || err == nil && (found.clear() || !s.started()) {
			return found, err
		}
	}
	return s.descend(s.guide, s.firstStart(), s.budget(s.started()))
}

// mayGoOn reports whether more starts can follow the study's own.
func (s *scout) mayGoOn() bool {
	settled := s.Best.clear() && s.Home.X == nil || s.Best.Status == Stopped && s.Budget > 0
	enough := s.Attempts <= s.own && s.problem.Wall == nil && settled && (s.started() || s.peaked())
	return s.scouts() && !enough
}

// spent reports whether the work has run out. Many unknowns that leave a pattern are allowed more.
func (s *scout) spent() bool {
	return s.Work > scoutWork && (!s.Patterned || s.Work > scoutWork*float64(s.dim)/10)
}

// finished reports whether further searches are unlikely to do better, or would cost too much.
func (s *scout) finished() bool {
	searches := s.Attempts - s.own + 1
	switch {
	case searches < 1 || s.Starts > 0:
		return searches >= max(s.Starts, 1)
	case !s.mayGoOn():
		return true
	case len(s.joint.Externals) > 0 || s.spent():
		return searches >= externalStarts
	}
	agreeing := len(slices.DeleteFunc(slices.Clone(s.Ends), func(v float64) bool { return !s.same(v, s.Best.Value) }))
	// Each reason to doubt the best doubles the patience. Without residuals, nothing vouches for one of several optima.
	rivals, patience := s.optima() > 1 || s.pilot != nil && s.pilot.Optima > 1 && s.pilot.Lead < decisiveLead, 1
	for _, doubt := range []bool{rivals, agreeing == 0, s.Patterned, rivals && (s.Patterned || s.residuals == nil)} {
		if doubt {
			patience *= 2
		}
	}
	switch {
	case s.pilot != nil && agreeing > 0 && (!rivals || s.residuals == nil):
		return s.residuals == nil || s.Fruitless >= (patience-1)*(1+s.dim/3)
	case patience == 1 && agreeing >= 4+min(len(s.blocks)/3, 4), s.Home.X != nil && !rivals && agreeing >= 3:
		return true
	}
	return s.Fruitless >= (4+s.dim)*max(patience, 2)
}
