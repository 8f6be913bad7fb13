package robust

import (
	"errors"
	"slices"

	"github.com/bip/bip/internal/conflict"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// contradict ends the search for an admissible prior.
func (s *Search) contradict(proven bool) {
	if s.Pins != nil { // the pins were wrong, since the problem is feasible without them
		s.repin(nil)
		return
	}
	s.Conflict = conflict.New(len(s.problem.Constraints), proven)
	if s.enter(contradiction, 4); s.feasibilityOnly {
		s.Phase = finished
	}
}

func (s *Search) stepConflict() error {
	c := s.Conflict
	if !c.Proven && len(c.Remainders) == 0 {
		// The constraints alone are tried again, without the quantity and the likelihood.
		var clash bool
		if clash, c.Proven = s.clashes(c.Smallest); !clash {
			return s.startFromMember()
		}
	}
	done, err := c.Step(func(members []int) (clash, proven bool, _ error) {
		clash, proven = s.clashes(members)
		return clash, proven, nil
	})
	if done || s.spent() {
		s.Phase = finished
	}
	return err
}

// startFromMember goes back to the search for feasibility with the atoms of a prior
// that meets the constraints alone. If that has been tried, the fault lies with the
// quantity or the likelihood.
func (s *Search) startFromMember() error {
	if s.Restarted || s.member == nil {
		return ErrImprecise
	}
	s.master.truncate(0)
	s.addAtoms(s.member)
	if len(s.master.atoms) < len(s.member) {
		return ErrImprecise
	}
	s.Restarted, s.Conflict, s.Face, s.Base = true, nil, nil, 0
	s.enter(feasibility, 1)
	return nil
}

// clashes reports whether no prior meets these constraints, and whether that is proven.
func (s *Search) clashes(members []int) (clash, proven bool) {
	list := make([]constraints.Constraint, len(members))
	for k, i := range members {
		list[k] = s.problem.Constraints[i]
	}
	class := constraints.Of(list)
	moments, free := class.FixSpreads(s.problem.Graph)
	means := make([]interval.Interval, len(free))
	for i, spread := range free {
		means[i] = s.problem.Graph.Range(spread.F)
	}
	tries := 64
	return s.clashesForMeans(moments, class.Support, free, means, &tries)
}

// clashesForMeans is clashes for variances that have lost the constraint on their
// mean. It cuts the means' ranges until moments that those variances imply clash
// in each part, or it runs out of tries.
func (s *Search) clashesForMeans(moments []constraints.Moment, support []formula.Node, free []constraints.Spread, means []interval.Interval, tries *int) (clash, proven bool) {
	g := s.problem.Graph
	implied, fixed := slices.Clone(moments), slices.Clone(moments)
	for i, spread := range free {
		fixed = append(fixed, spread.WithMean(g, formula.Middle(means[i]))...)
		implied = append(implied, spread.Implied(g, means[i])...)
	}
	if clash, proven = s.infeasible(implied, support); clash || len(free) == 0 {
		return clash, proven
	}
	*tries--
	if clash, _ = s.infeasible(fixed, support); !clash || *tries <= 0 {
		return false, false
	}
	i := *tries % len(free)
	low, high := slices.Clone(means), slices.Clone(means)
	low[i].Hi = formula.Middle(means[i])
	high[i].Lo = low[i].Hi
	if clash, proven = s.clashesForMeans(moments, support, free, low, tries); !clash {
		return false, false
	}
	clash, alsoProven := s.clashesForMeans(moments, support, free, high, tries)
	return clash, proven && alsoProven
}

// infeasible runs a search for any prior with these moments and support.
func (s *Search) infeasible(moments []constraints.Moment, support []formula.Node) (clash, proven bool) {
	g := s.problem.Graph
	p := Problem{Graph: g, Quantity: g.Const(0), LogLikelihood: g.Const(0)}
	if s.problem.Derived != nil {
		p.Derived = &Derivation{Unproven: s.survey}
	}
	trial := newSearch(
		p,
		constraints.Class{Moments: moments, Support: support},
		Options{Budget: s.options.Budget/4 + 1, Seed: s.options.Seed},
	)
	trial.feasibilityOnly = true
	for trial.Phase != finished {
		if _, err := trial.Step(); errors.Is(err, ErrNoPoint) {
			break
		}
		// Without its support constraint a formula may be undefined in places, and
		// those are passed over.
		trial.undefined = nil
	}
	s.evaluations, s.member = s.evaluations+trial.evaluations, trial.Sides[0].Best.Atoms
	return trial.Conflict != nil, trial.Conflict != nil && trial.Conflict.Proven
}
