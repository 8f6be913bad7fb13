// Package density finds the range of a posterior mean over the priors whose
// density is tied to a base prior's, by a ratio or by bounds, and that meet some
// moment constraints.
//
// An extreme density is at its upper limit where a pricing function is positive,
// and at its lower limit elsewhere. The search collects such densities: a small
// linear program mixes those found so far, and its duals price the next. Mixing
// also settles ties, where the pricing function is 0 on a whole region. The final
// duals give one integral, whose rigorous enclosure proves the bound.
package density

import (
	"cmp"
	"errors"
	"math"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// Problem asks for the range of the posterior mean of Quantity over a class with
// one density neighbourhood, and no kept variables.
type Problem = robust.ClassProblem

// Check says why a problem cannot be solved, as far as its form shows.
func Check(p Problem) error {
	c := p.Class
	var near constraints.Neighbourhood
	for _, n := range c.Neighbourhoods {
		if n.Kind != constraints.Contamination {
			near = n
		}
	}
	name := "density_bounds"
	if near.Kind == constraints.DensityRatio {
		name = "density_ratio"
	}
	var why string
	switch {
	case near.Kind == constraints.Contamination:
		return errors.New("the class has neither density_ratio nor density_bounds")
	case len(c.Neighbourhoods) > 1:
		why = "cannot be combined with contamination, or with another density_ratio or density_bounds"
	case len(c.Shapes) > 0:
		why = "cannot be combined with unimodal or symmetric"
	case len(c.Independence) > 0:
		why = "cannot be combined with independent"
	case len(p.Kept) > 0:
		why = "covers every unknown, so bounds.over must leave none out"
	case len(c.Spreads) > 0 || c.Plausible > 0:
		why = "needs spreads and plausible to be given as moments"
	case math.IsInf(near.High, 1):
		why = "needs a finite upper limit; a density of at least a times the prior's is contamination(1 - a)"
	case !(0 <= near.Low && near.Low <= near.High && near.High > 0):
		why = "needs a lower limit from 0 up to a positive upper limit"
	case near.Kind == constraints.DensityRatio && near.Low == 0:
		why = "needs a finite ratio"
	case near.Kind == constraints.DensityBounds && (near.Low > 1 || near.High < 1):
		why = "needs limits on either side of 1"
	default:
		return nil
	}
	return errors.New(name + " " + why)
}

// New returns a search at its start. It has no use for the options' Seed and
// Start. The error is [Check]'s, or a [*formula.UndefinedError].
func New(p Problem, options robust.Options) (robust.Solver, error) {
	if err := Check(p); err != nil {
		return nil, err
	}
	g, near := p.Graph, p.Class.Neighbourhoods[0]
	s := &search{options: options, low: near.Low, high: near.High}
	s.options.Tolerance = cmp.Or(options.Tolerance, robust.DefaultTolerance)

	given := formulas{Graph: g, support: p.Class.Support, logPrior: p.LogPrior, logLikelihood: p.LogLikelihood, quantity: p.Quantity}
	if constant, ok := g.Constant(p.LogLikelihood); ok && math.Abs(constant) < math.Inf(1) {
		s.logConstant, given.logLikelihood = constant, g.Const(0)
	}
	if p.Tracked != nil {
		given.tracked = []formula.Node{*p.Tracked}
	}
	for i, m := range p.Class.Moments {
		given.moments = append(given.moments, m.F)
		s.limit(i, m.Low, m.High)
	}
	if s.normalised = near.Kind == constraints.DensityBounds; s.normalised {
		s.limit(totalMass, 1, 1)
		if near.Low == 1 || near.High == 1 { // only the base prior itself has mass 1
			s.low, s.high = 1, 1
		}
	}

	support := g.All(given.support)
	if err := g.FindUndefined(support, append([]formula.Node{p.Quantity, p.LogLikelihood}, given.moments...)...); err != nil {
		return nil, err
	}
	s.formulas = given.fresh()
	return s, nil
}

// totalMass stands in place of a moment's number for the integral of the density.
const totalMass = -1

// row is the condition sign·(moment - limit) <= 0.
type row struct {
	moment      int
	sign, limit float64
}

// limit adds the rows for low <= moment <= high.
func (s *search) limit(moment int, low, high float64) {
	if low > math.Inf(-1) {
		s.rows = append(s.rows, row{moment, -1, low})
	}
	if high < math.Inf(1) {
		s.rows = append(s.rows, row{moment, 1, high})
	}
}
