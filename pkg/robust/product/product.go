// Package product finds the range of a posterior mean over priors under which
// groups of unknowns are independent.
//
// Such a class is not convex, so the search is local, from many starts. Each
// alternates between linear programs that choose one marginal afresh and steps
// that move every atom and weight at once. The outer bounds are those of a wider
// class, which keeps only some moments that independence implies.
package product

import (
	"errors"
	"fmt"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// Problem asks for the range of the posterior mean of Quantity over a class with
// independence, moments, support constraints and symmetry. A search adds nodes to
// the graph.
type Problem = robust.ClassProblem

// Check says why the problem cannot be solved, or returns nil.
func Check(p Problem) error {
	_, err := newLayout(p)
	return err
}

// New returns a search that takes one of several parts of the starts, counted from
// 0. A start's course does not depend on which part it is in, so the best value of
// all parts is the same whether there are 1, 2 or 4, unless part 0 ends early on a certified value.
//
// Only part 0 seeks outer bounds beyond the quantity's own range. A part that finds
// no admissible prior reports a conflict; unless that is proven, another part may
// still find one.
func New(p Problem, o robust.Options, part, parts int) (robust.Solver, error) {
	if parts = max(parts, 1); part < 0 || part >= parts {
		return nil, fmt.Errorf("there is no part %d of %d", part, parts)
	}
	l, err := newLayout(p)
	if err != nil {
		return nil, err
	}
	nodes := []formula.Node{p.Quantity, p.LogLikelihood}
	for _, m := range p.Class.Moments {
		nodes = append(nodes, m.F)
	}
	if err := p.Graph.FindUndefined(p.Graph.All(l.support), nodes...); err != nil {
		return nil, err
	}
	return newSearch(newSystem(l), o, part, parts), nil
}

// refuseKinds names the first kind of constraint that this package does not handle.
func refuseKinds(p Problem) error {
	c, variables := p.Class, p.Graph.Domain()
	switch {
	case len(variables) > mostVariables:
		return fmt.Errorf("independence can be solved for at most %d unknowns, not %d", mostVariables, len(variables))
	case len(c.Neighbourhoods) > 0:
		return errors.New("independence cannot be combined with contamination, a density ratio or density bounds")
	case len(c.Spreads) > 0 || c.Plausible > 0:
		return errors.New("variances and plausibility must be turned into moments before a product is searched")
	}
	centres := map[int]float64{}
	for _, shape := range c.Shapes {
		name := variables[shape.Variable].Name
		if shape.Kind != constraints.Symmetric {
			return fmt.Errorf("independence cannot be combined with a unimodal shape for %s", name)
		}
		if centre, seen := centres[shape.Variable]; seen && centre != shape.Centre {
			return fmt.Errorf("%s cannot be symmetric about both %g and %g", name, centre, shape.Centre)
		}
		centres[shape.Variable] = shape.Centre
	}
	return nil
}
