package product

import (
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/internal/condense"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// joint returns the constraints that are about the given variables alone, without
// independence, on the nodes that adopt gives for their formulas.
func (s *system) joint(variables set, adopt func(...formula.Node) []formula.Node) (list []constraints.Constraint) {
	g := s.Graph
	for _, m := range s.Class.Moments {
		if g.Variables(m.F)&^variables == 0 {
			list = append(list, constraints.NewMoment("", adopt(m.F)[0], m.Low, m.High))
		}
	}
	for _, event := range s.Class.Support {
		if g.Variables(event)&^variables == 0 {
			list = append(list, constraints.NewSupport("", adopt(event)[0]))
		}
	}
	for _, i := range members(variables) {
		if a := &s.axes[i]; a.symmetric && !a.endless() {
			list = append(list, constraints.NewMoment("", adopt(g.Var(i))[0], a.centre, a.centre))
		}
	}
	return list
}

// implied returns some of the moments that independence implies. If E[f] = 0 and h is
// about other groups, then E[fh] = 0; if E[f] <= 0 and E[h] <= 0, then E[fh] >= 0.
func (s *system) implied() (list []constraints.Constraint) {
	const mostRows = 16
	g := s.Graph
	var single []row
	for _, fa := range s.factors {
		for _, r := range fa.ownRows {
			single = append(single, s.rows[r])
		}
	}
	linked := func(span set) bool {
		return slices.ContainsFunc(s.blocks, func(b *block) bool { return span&^b.span == 0 })
	}
	for queue := slices.Clone(single); len(queue) > 0; queue = queue[1:] {
		for _, next := range single {
			p := queue[0]
			if next.span <= p.span || !linked(p.span|next.span) {
				continue
			}
			if len(s.rows)+len(list) >= mostRows {
				return list
			}
			// A mean that is only limited may be infinite, and so may not be multiplied.
			h, span, equal := g.Mul(p.h, next.h), p.span|next.span, p.equal || next.equal
			switch {
			case (!p.equal || !next.equal) && !(g.Range(h).Mag() < math.Inf(1)):
			case equal:
				list, queue = append(list, constraints.NewMoment("", h, 0, 0)), append(queue, row{h: h, equal: true, span: span})
			default:
				list = append(list, constraints.NewMoment("", h, 0, math.Inf(1)))
			}
		}
	}
	return list
}

// worthRelaxing reports whether the joint class may prove anything. With many variables tied together it
// proves no bound, but it may still show that constraints across groups clash.
func (s *system) worthRelaxing() bool {
	const mostTied = 12
	return !slices.ContainsFunc(s.components, func(c set) bool { return len(members(c)) > mostTied }) ||
		slices.ContainsFunc(s.support, s.crosses) || slices.ContainsFunc(s.rows, func(r row) bool { return s.crosses(r.h) })
}

// relax returns a search over the joint class with those moments.
func (s *search) relax() (*robust.Search, error) {
	options := s.options
	options.Budget = max(200, min(options.Budget/8, relaxedBudget))
	return robust.NewSearch(robust.Problem{
		Graph: s.Graph, LogLikelihood: condense.Sum(s.Graph, s.LogLikelihood), Quantity: s.Quantity,
		Constraints: append(s.joint(union(s.groups), func(nodes ...formula.Node) []formula.Node { return nodes }), s.implied()...),
	}, options)
}

// relaxedBudget is the most evaluations for each side of the relaxed class.
const relaxedBudget = 2000

// anchor finds points on which the constraints of factor f can be met or, for f beyond
// the last, those of all factors without independence. A marginal that its own
// constraints confine to a few values is pinned to them, or it could gain by rounding.
func (s *search) anchor(f int) error {
	variables := union(s.groups)
	if f < len(s.factors) {
		if variables = s.groups[f]; s.factors[f].own < 0 {
			return nil
		}
	} else if !slices.ContainsFunc(s.support, s.crosses) {
		return nil
	}
	indices := members(variables)
	g, adopt := s.isolate(indices)
	list := s.joint(variables, adopt)
	if len(list) == 0 {
		return nil
	}
	problem := robust.Problem{Graph: g, LogLikelihood: g.Const(0), Quantity: g.Const(0), Constraints: list}
	search, err := robust.NewSearch(problem, robust.Options{Budget: 10 * relaxedBudget, Seed: s.options.Seed, Only: robust.UpperSide})
	if err != nil {
		// A formula may be undefined where only other groups' constraints forbid.
		return nil //nolint:nilerr
	}
	for done := false; !done; {
		if done, err = search.Step(); err != nil {
			return binding(err)
		}
	}
	r := search.Result()
	s.evaluations += r.Evaluations
	s.Empty = r.Conflict != nil && r.Conflict.Proven
	for _, a := range r.Upper.Witness {
		x := make([]float64, len(s.axes))
		for j, i := range indices {
			x[i] = a.At[j]
			s.Units[i] += a.Weight * math.Abs(x[i])
		}
		s.Anchors[f] = append(s.Anchors[f], x)
	}
	for j, pins := range search.Pins {
		if len(pins) > 0 {
			s.Pins[indices[j]] = pins
		}
	}
	return nil
}

// binding returns the error of a search on a wider class if it holds for the product too.
func binding(err error) error {
	if errors.Is(err, robust.ErrNoPoint) {
		return err
	}
	return nil
}
