package fit

import (
	"slices"

	"github.com/bip/bip/internal/conflict"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/minimise"
	"github.com/bip/bip/pkg/study"
)

// A ConflictError names a smallest set of support constraints that no search could meet together
// within the ranges. That is not a proof that they clash.
type ConflictError struct {
	// Names is sorted.
	Names []string
	place study.Place
}

func (e *ConflictError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the conflict as a [*study.Error].
func (e *ConflictError) Unwrap() error {
	return e.place.Errorf("the search found no values within the ranges that meet %s", render.List(e.Names)).
		Fix("see that they can hold together, or give a start that meets them")
}

// infeasible returns the error of a fit that found no admissible point.
func (f *fitter) infeasible() error {
	supports := f.joint.Supports
	clashes := func(members []int) (clash, proven bool, err error) {
		var chosen []model.Support
		for _, i := range members {
			chosen = append(chosen, supports[i])
		}
		return !f.canMeet(chosen), false, f.Evaluator.Err()
	}
	search := conflict.New(len(supports), false)
	if clash, _, _ := clashes(search.Smallest); !clash {
		return f.errorf("the search found no values of the unknowns that make the data possible").Fix("widen the noise or the ranges, or give a start that does")
	}
	for done := false; !done; {
		var err error
		if done, err = search.Step(clashes); err != nil {
			return err
		}
	}
	return &ConflictError{search.Names(func(i int) string { return supports[i].Name }), supports[search.Smallest[0]].Place}
}

// canMeet reports whether a search from some start finds a point that meets the constraints.
func (f *fitter) canMeet(supports []model.Support) bool {
	const starts = 8
	p := minimise.Problem{Squares: constant(0), Low: f.problem.Low, High: f.problem.High, Groups: f.problem.Groups}
	f.constrain(&p, supports)
	proposer := f.newProposer(nil)
	for attempt := range starts {
		start := f.firstStart()
		if attempt > 0 {
			start = proposer.scattered(proposer.begin(proposal{number: attempt, everywhere: true}))
		}
		if _, err := minimise.Minimise(&p, start, minimise.Options{Budget: 1}); err == nil || len(supports) == 0 {
			return true
		}
		if p.Wall == nil && !slices.ContainsFunc(p.Terms, func(t minimise.Term) bool { return !t.Affine }) {
			break // one start is as good as another
		}
	}
	return false
}
