package bounds

import (
	"math"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/averaged"
)

// OverPoints returns the question as one problem over point masses, with only moments and support
// constraints, or nil if it is not one. Under a shape or a contamination, a point stands for a small
// distribution, as in package averaged. A plausible class needs the question's LogThreshold.
func (q Question) OverPoints() *robust.Problem {
	g, t := q.Graph, task{logLikelihood: q.LogLikelihood, quantity: q.Quantity.Node, class: constraints.Of(q.Constraints)}
	moments, free := t.class.FixSpreads(g)
	if q.Quantity.Kind != Mean || free != nil || t.class.Plausible > 0 && q.LogThreshold == nil {
		return nil
	}
	if t.class.Plausible > 0 {
		moments = append(moments, constraints.Moment{F: g.Apply(formula.Exp, g.Sub(q.LogLikelihood, g.Const(*q.LogThreshold))), Low: 1, High: math.Inf(1)})
	}
	t.class.Moments, t.class.Spreads, t.class.Plausible = moments, nil, 0
	switch q.family(t.class) {
	case points:
		return &robust.Problem{Graph: g, LogLikelihood: t.logLikelihood, Quantity: t.quantity, Constraints: []constraints.Constraint{linear(t.class)}}
	case averages:
		reduced, _ := averaged.Reduce(q.problem(t))
		return reduced
	}
	return nil
}
