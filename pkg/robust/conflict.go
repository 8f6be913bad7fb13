package robust

import (
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// conflictSearch looks for a smallest set of constraints that no prior meets.
//
// Whenever some constraints can be met together, every conflict includes one of
// the others. So a smallest set that touches all such remainders either is a
// smallest conflict, or can be met and yields one more remainder.
type conflictSearch struct {
	Remainders [][]int
	// Smallest is the smallest conflict so far.
	Smallest []int
	Proven   bool
}

func (c *conflictSearch) result(list []constraints.Constraint) *Conflict {
	conflict := &Conflict{Names: []string{}, Proven: c.Proven}
	for _, i := range c.Smallest {
		conflict.Names = append(conflict.Names, list[i].Name())
	}
	slices.Sort(conflict.Names)
	return conflict
}

// contradict ends the search for an admissible prior.
func (s *Search) contradict(proven bool) {
	if s.Pins != nil { // the pins were wrong, since the problem is feasible without them
		s.repin(nil)
		return
	}
	s.Conflict = &conflictSearch{Proven: proven}
	if s.feasibilityOnly {
		s.Phase = finished
		return
	}
	for i := range s.problem.Constraints {
		s.Conflict.Smallest = append(s.Conflict.Smallest, i)
	}
	s.enter(contradiction, 4)
}

func (s *Search) stepConflict() error {
	c := s.Conflict
	if !c.Proven && len(c.Remainders) == 0 {
		// The constraints alone are tried again, without the quantity and the likelihood.
		var clash bool
		if clash, c.Proven = s.clashes(c.Smallest); !clash {
			return ErrImprecise
		}
	}
	s.narrowConflict()
	return nil
}

// narrowConflict tries a smallest set that could be a conflict.
func (s *Search) narrowConflict() {
	c := s.Conflict
	subset, ok := hittingSet(c.Remainders, len(c.Smallest)-1)
	if !ok || s.spent() {
		s.Phase = finished
		return
	}
	clashes := func(members []int) bool {
		clash, proven := s.clashes(members)
		if clash && len(members) < len(c.Smallest) {
			c.Smallest, c.Proven = slices.Clone(members), proven
		}
		return clash
	}
	if clashes(subset) {
		s.Phase = finished
		return
	}
	var remainder []int
	for i := range s.problem.Constraints {
		switch larger := append(slices.Clip(subset), i); {
		case slices.Contains(subset, i):
		case len(larger) == len(s.problem.Constraints) || clashes(larger):
			remainder = append(remainder, i)
		default:
			subset = larger
		}
	}
	c.Remainders = append(c.Remainders, remainder)
}

// hittingSet returns a smallest set, of at most limit members, that has a member
// of each of the sets.
func hittingSet(sets [][]int, limit int) ([]int, bool) {
	for size := 0; size <= limit; size++ {
		if found, ok := extend(sets, nil, size); ok {
			return found, true
		}
	}
	return nil, false
}

func extend(sets [][]int, chosen []int, room int) ([]int, bool) {
	var missed []int
	for _, set := range sets {
		touched := slices.ContainsFunc(set, func(i int) bool { return slices.Contains(chosen, i) })
		if !touched && (missed == nil || len(set) < len(missed)) {
			missed = set
		}
	}
	if missed == nil || room == 0 {
		return chosen, missed == nil
	}
	for _, i := range missed {
		if found, ok := extend(sets, append(slices.Clip(chosen), i), room-1); ok {
			return found, true
		}
	}
	return nil, false
}

// clashes reports whether no prior meets these constraints, and whether that is proven.
func (s *Search) clashes(members []int) (clash, proven bool) {
	list := make([]constraints.Constraint, len(members))
	for k, i := range members {
		list[k] = s.problem.Constraints[i]
	}
	class := constraints.Of(list)
	moments, free := fixSpreads(s.problem.Graph, class)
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
		mean := means[i]
		middle := formula.Middle(mean)
		square := squareAbout(g, spread.F, middle)
		fixed = append(fixed, constraints.Moment{F: spread.F, Low: middle, High: middle}, constraints.Moment{F: square, Low: spread.Low, High: spread.High})
		implied = append(implied, constraints.Moment{F: spread.F, Low: mean.Lo, High: mean.Hi}, constraints.Moment{F: square, Low: spread.Low, High: math.Inf(1)})
		if mean.Mag() < math.Inf(1) { // its mean is the variance plus (E - lo)(E - hi)
			chord := g.Mul(g.Sub(spread.F, g.Const(mean.Lo)), g.Sub(spread.F, g.Const(mean.Hi)))
			implied = append(implied, constraints.Moment{F: chord, Low: math.Inf(-1), High: spread.High})
		}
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
	trial := newSearch(
		Problem{Graph: g, Quantity: g.Const(0), LogLikelihood: g.Const(0)},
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
	s.evaluations += trial.evaluations
	return trial.Conflict != nil, trial.Conflict != nil && trial.Conflict.Proven
}
