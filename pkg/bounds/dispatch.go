package bounds

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bip/bip/internal/conflict"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/averaged"
	"github.com/bip/bip/pkg/robust/density"
	"github.com/bip/bip/pkg/robust/product"
)

// task asks for the range of one posterior mean.
type task struct {
	logLikelihood, quantity formula.Node
	class                   constraints.Class
	only                    robust.Sides
	tolerance               float64
	start                   [][]float64
	// rough is set if the bound's proof will not be used, and need only show that the
	// search has not missed the extreme.
	rough bool
	// budget, if set, takes the place of the one in the options.
	budget int64
	// anyPoint lets every variable vary, even those that the question integrates out.
	anyPoint bool
	// threshold, if set, is one more moment.
	threshold *threshold
	// derived holds the last of the class's moments, which the reductions have added.
	derived []derived
	// tracked is as in [robust.ClassProblem].
	tracked *formula.Node
	// centre, if set, asks for the greatest variance in place of the mean. Each search for it
	// starts at this centre, and leaves its last one for the next.
	centre *float64
	// centred holds spreads whose centres a search under independence moves itself.
	centred []centred
}

// with returns t with more moments.
func (t task) with(moments ...derived) task {
	t.class.Moments, t.derived = slices.Clip(t.class.Moments), append(slices.Clip(t.derived), moments...)
	for _, m := range moments {
		t.class.Moments = append(t.class.Moments, m.Moment)
	}
	return t
}

// family is the solver that a class needs.
type family uint8

const (
	points family = iota
	averages
	products
	densities
)

func (q Question) family(class constraints.Class) family {
	switch {
	case slices.ContainsFunc(class.Neighbourhoods, func(n constraints.Neighbourhood) bool { return n.Kind != constraints.Contamination }):
		return densities
	case class.Independence != nil:
		return products
	case class.Shapes != nil || class.Neighbourhoods != nil || len(q.Kept) > 0:
		return averages
	}
	return points
}

// isDirect reports whether one solver answers the question as it stands.
func (q Question) isDirect() bool {
	class := constraints.Of(q.Constraints)
	if q.Quantity.Kind != Mean || class.Plausible > 0 {
		return false
	}
	return !slices.ContainsFunc(class.Spreads, func(s constraints.Spread) bool {
		_, fixed := class.FixedMean(q.Graph, s.F)
		return !fixed
	})
}

// linear is the part of a class that package robust takes.
type linear constraints.Class

func (linear) Name() string { return "" }

func (l linear) Restrict(class *constraints.Class) {
	class.Moments, class.Support = l.Moments, l.Support
}

// newSolver returns the solver of a task whose class has no spreads.
func (s *Search) newSolver(t task) (robust.Solver, error) {
	q, options := s.question, s.options.Options
	options.Only, options.Tolerance, options.Start, options.Rounding = t.only, t.tolerance, t.start, s.rounding
	if t.rough {
		options.ProofTolerance = max(options.ProofTolerance, 1e-4)
	}
	if t.budget > 0 {
		options.Budget = t.budget
	}
	if t.anyPoint {
		q.Kept = nil
	}
	family := q.family(t.class)
	if s.direct && s.asked == 1 && family == points { // it names a conflict itself
		return robust.NewSearch(robust.Problem{Graph: q.Graph, LogLikelihood: t.logLikelihood, Quantity: t.quantity, Constraints: q.Constraints}, options)
	}
	// A solver adds nodes. In a graph of its own, the numbers of later nodes do not
	// depend on which ranges came from a checkpoint.
	q.Graph = q.Graph.Clone()
	switch family {
	case densities:
		return density.New(q.problem(t), options)
	case averages:
		return s.memo.New(q.problem(t), options)
	case products:
		if t.centred != nil {
			return product.New(withCentres(q.problem(t), t.centred), options, 0, 1)
		}
		if !s.direct || s.asked > 1 {
			return product.New(q.problem(t), options, 0, 1)
		}
		return product.New(q.problem(t), options, s.options.Part, max(1, s.options.Parts))
	}
	return robust.NewSearch(robust.Problem{Graph: q.Graph, LogLikelihood: t.logLikelihood, Quantity: t.quantity, Constraints: []constraints.Constraint{linear(t.class)}}, options)
}

// refusal says why no solver takes the class, if none does.
func (q Question) refusal(list []constraints.Constraint) error {
	t := task{logLikelihood: q.LogLikelihood, quantity: q.Quantity.Node, class: constraints.Of(list)}
	t.class.Spreads, t.class.Plausible = nil, 0 // they become moments
	switch q.family(t.class) {
	case products:
		if len(q.Kept) > 0 {
			return errors.New("independent cannot be solved while an unknown keeps its prior; add every unknown to bounds.over")
		}
		return product.Check(q.problem(t))
	case densities:
		return density.Check(q.problem(t))
	case averages:
		return averaged.Check(q.problem(t))
	}
	return nil
}

func (q Question) problem(t task) robust.ClassProblem {
	joint := q.LogPrior
	if len(q.Kept) > 0 {
		joint = q.Graph.Add(joint, q.KeptLogPrior)
	}
	return robust.ClassProblem{
		Graph: q.Graph, LogLikelihood: t.logLikelihood, Quantity: t.quantity, Class: t.class,
		LogPrior: joint, Kept: q.Kept, KeptLogPrior: q.KeptLogPrior, Hidden: q.Hidden, Tracked: t.tracked,
	}
}

func (q Question) solvable(list []constraints.Constraint) bool { return q.refusal(list) == nil }

// Check returns an [*UnsolvableError] if the question's constraints cannot be
// solved together. It names only those that matter.
func Check(q Question) error {
	list := q.Constraints
	err := q.refusal(list)
	if err == nil {
		return nil
	}
	for i := len(list) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(list), i, i+1); fmt.Sprint(q.refusal(fewer)) == err.Error() {
			list = fewer
		}
	}
	unsolvable := &UnsolvableError{Reason: err.Error()}
	for _, c := range list {
		unsolvable.Names = append(unsolvable.Names, c.Name())
	}
	return unsolvable
}

// HasParts reports whether the question's search can be shared out with [Options.Parts].
func HasParts(q Question) bool {
	return q.isDirect() && q.family(constraints.Of(q.Constraints)) == products
}

// freeProducts reports whether a class has independence, and a free mean that only boxes can search.
// Showing such a class to be empty takes thousands of local searches.
func (q Question) freeProducts(list []constraints.Constraint) bool {
	class := constraints.Of(list)
	_, free := class.FixSpreads(q.Graph)
	return q.family(class) == products && len(free) > 0 && !q.canCentre(class, free)
}

// nameConflict finds a smallest set of constraints that clash.
func (s *Search) nameConflict(proven bool) (*robust.Conflict, error) {
	q := s.question
	search := conflict.New(len(q.Constraints), proven)
	for {
		done, err := search.Step(func(members []int) (clash, proven bool, _ error) {
			var list []constraints.Constraint
			for _, i := range members {
				list = append(list, q.Constraints[i])
			}
			if !q.solvable(list) || q.freeProducts(list) && !q.freeProducts(q.Constraints) {
				return false, false, nil
			}
			zero := q.Graph.Const(0)
			class := constraints.Of(list)
			if class.Neighbourhoods == nil && constraints.Of(q.Constraints).Neighbourhoods != nil {
				class.Shapes = nil // they hold of a contamination's free part, not of the whole prior
			}
			r, err := s.survey(task{logLikelihood: zero, class: class, tolerance: s.options.Tolerance})
			if undefined := new(formula.UndefinedError); errors.As(err, &undefined) { // for want of a support constraint
				return false, false, nil
			}
			return r.Conflict != nil, r.Conflict != nil && r.Conflict.Proven, err
		})
		if done {
			return &robust.Conflict{Names: search.Names(func(i int) string { return q.Constraints[i].Name() }), Proven: search.Proven}, err
		}
	}
}
