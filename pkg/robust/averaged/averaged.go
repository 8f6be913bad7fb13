// Package averaged finds the range of a posterior mean over classes of priors whose
// extreme members are small distributions, each indexed by a point:
//
//   - a symmetric prior is a mixture of mirrored pairs;
//   - a unimodal one is a mixture of uniform distributions with one end at the mode;
//   - a contaminated one is a mixture of points, each mixed with the base prior;
//   - one that keeps some variables' prior is a mixture of that prior at points of the others.
//
// Each formula is replaced by its average over that distribution, and package robust
// searches over the points. A bound is certified only if every integral is enclosed.
package averaged

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// Problem asks for the range of the posterior mean of Quantity over a class with
// shapes, contamination, moments and support. Solving it adds nodes to the graph.
type Problem = robust.ClassProblem

// The work doubles with each symmetric variable, and grows a hundredfold with each
// that is integrated over.
const (
	mostMirrors    = 8
	mostIntegrated = 2
)

// plan is what a class makes each point stand for.
type plan struct {
	mirrors []*reflection
	ray     *ray
	kept    []int
	hidden  []int
	// eps is the weight of the part that is not the base prior.
	eps float64
}

// Check says why a problem cannot be solved, if its form shows that.
func Check(p Problem) error {
	_, err := newPlan(p)
	return err
}

func newPlan(p Problem) (plan, error) {
	g, class := p.Graph, p.Class
	pl := plan{kept: p.Kept, hidden: p.Hidden, eps: 1}
	if len(class.Independence) > 0 || len(class.Spreads) > 0 || class.Plausible > 0 {
		return pl, errors.New("only moments and support can be combined with shapes, contamination and unknowns that are integrated out")
	}
	for _, n := range class.Neighbourhoods {
		switch {
		case n.Kind != constraints.Contamination:
			return pl, errors.New("a limit on the density cannot be combined with shapes, contamination or unknowns that are integrated out")
		case !(n.High >= 0 && n.High <= 1):
			return pl, fmt.Errorf("the share of a contamination must be from 0 to 1, not %v", n.High)
		case len(class.Shapes) > 0 && n.High != class.Neighbourhoods[0].High:
			return pl, errors.New("a shape cannot apply to two different contaminations; keep one of them")
		}
		pl.eps = min(pl.eps, n.High)
	}
	for i, s := range class.Shapes {
		if slices.Contains(class.Shapes[:i], s) {
			continue
		}
		v := g.Domain()[s.Variable]
		switch {
		case slices.Contains(p.Kept, s.Variable):
			return pl, fmt.Errorf("%s keeps its own prior, so it cannot be given a shape; list it in over", v.Name)
		case slices.ContainsFunc(class.Shapes, func(t constraints.Shape) bool { return t.Variable == s.Variable && t.Centre != s.Centre }):
			return pl, fmt.Errorf("the shapes of %s must have the same centre", v.Name)
		case s.Kind == constraints.Symmetric:
			pl.mirrors = append(pl.mirrors, &reflection{Shape: s})
		case v.Integer:
			return pl, fmt.Errorf("unimodal needs a continuous unknown, and %s takes separate values", v.Name)
		case pl.ray != nil:
			return pl, fmt.Errorf("only one unknown can be unimodal, not both %s and %s", g.Domain()[pl.ray.variable].Name, v.Name)
		default:
			pl.ray = &ray{variable: s.Variable, mode: s.Centre}
		}
	}
	return pl, pl.checkIntegrals(p)
}

func (pl plan) checkIntegrals(p Problem) error {
	g := p.Graph
	continuous := slices.DeleteFunc(slices.Clone(p.Kept), func(i int) bool { return g.Domain()[i].Integer })
	switch {
	case len(g.Domain()) > 63:
		return errors.New("shapes, contamination and integrating out are limited to 63 unknowns")
	case len(pl.mirrors) > mostMirrors:
		return fmt.Errorf("at most %d unknowns can be symmetric", mostMirrors)
	case len(continuous) > mostIntegrated && pl.coupled(p, continuous):
		return fmt.Errorf("at most %d continuous unknowns can be integrated out together, not %s; list some in over", mostIntegrated, names(g, continuous))
	case pl.ray == nil:
		return nil
	}
	x := pl.ray.variable
	name := g.Domain()[x].Name
	for _, event := range conjuncts(g, p.Class.Support) {
		switch cuts := slices.ContainsFunc(p.Kept, g.Variables(event).Has); {
		case cuts && dependence(g, event, p.KeptLogPrior).Has(x):
			return fmt.Errorf("the support cuts the prior of %s by an amount that depends on the unimodal %s", names(g, p.Kept), name)
		case !cuts && !pl.ray.confinable(g, event):
			return fmt.Errorf("a support constraint that ties the unimodal %s to other unknowns must be an inequality that is linear or convex in %[1]s", name)
		}
	}
	return nil
}

// coupled reports whether the densities tie together too many of the variables.
func (plan) coupled(p Problem, variables []int) bool {
	g := p.Graph
	_, _, nodes := terms(g, g.Add(p.KeptLogPrior, p.LogLikelihood))
	nodes = append(nodes, p.Class.Support...)
	for _, i := range variables {
		group := g.Variables(g.Var(i))
		for range variables {
			for _, n := range nodes {
				if slices.ContainsFunc(variables, (g.Variables(n) & group).Has) {
					group |= g.Variables(n)
				}
			}
		}
		if len(slices.DeleteFunc(slices.Clone(variables), func(j int) bool { return !group.Has(j) })) > mostIntegrated {
			return true
		}
	}
	return false
}

func names(g *formula.Graph, variables []int) string {
	var list []string
	for _, i := range variables {
		list = append(list, g.Domain()[i].Name)
	}
	return strings.Join(list, ", ")
}

// New returns a search at its start. The error is Check's, a [*formula.UndefinedError],
// or the reason why a prior cannot be integrated.
func New(p Problem, o robust.Options) (robust.Solver, error) { return new(Memo).New(p, o) }

// New is like the package's, but draws on the integrals of earlier searches.
func (m *Memo) New(p Problem, o robust.Options) (robust.Solver, error) {
	if !(o.Tolerance > 0) {
		o.Tolerance = robust.DefaultTolerance
	}
	if err := Check(p); err != nil {
		return nil, err
	}
	s := &solver{problem: p, memo: m}
	if len(p.Kept) > 0 {
		s.landmarks = scout{p, o.Seed}.landmarks()
	}
	reduced, err := s.reduce(p, max(o.Tolerance, o.ProofTolerance))
	if err != nil {
		return nil, err
	}
	o.Start = slices.Concat(o.Start, withImages(s.landmarks, s.mirrors))
	if o.Budget <= 0 && s.ray != nil && !reduced.Derived.Unproven {
		// A box costs far more here, so the usual least budget would be too long.
		o.Budget = max(1500, 1e7/int64(reduced.Graph.Tape(reduced.LogLikelihood, reduced.Quantity).Cost()+500)) << (2 * min(2, len(s.domain)-1))
	}
	if s.Search, err = robust.NewSearch(*reduced, o); err != nil {
		return nil, err
	}
	return s, nil
}

// Reduce returns the problem over point masses that a search solves. Its errors are those of [New].
func Reduce(p Problem) (*robust.Problem, error) {
	return (&solver{memo: new(Memo)}).reduce(p, robust.DefaultTolerance)
}

// reduce encloses integrals closely enough for a proof with the given tolerance. If that is 0,
// there is to be no proof.
func (s *solver) reduce(p Problem, tolerance float64) (*robust.Problem, error) {
	pl, err := newPlan(p)
	if err != nil {
		return nil, err
	}
	s.plan, s.domain, s.own = pl, p.Graph.Domain(), p.Graph.Range(p.Quantity)
	r := newReduction(p, tolerance, &s.gaps)
	known, support := s.memo.of(p), p.Graph.All(r.support)
	r.landmarks, r.evidences = s.landmarks, known.evidences
	if err := p.Graph.FindUndefined(support, r.Values...); err != nil {
		return nil, err
	}
	if !known.defined {
		if err := p.Graph.FindUndefined(support, r.Logs...); err != nil {
			return nil, err
		}
		known.defined = true
	}
	var b *base
	if pl.eps < 1 {
		if b, err = newBase(p, r.tolerance, len(p.Kept) == 0 && tolerance > 0); err != nil {
			return nil, err
		}
		s.unproven, s.evaluations = !r.contaminateMoments(b, pl.eps, pl.mirrors) || !b.proven, b.evaluations
	}
	if pl.eps > 0 {
		if r, err = s.average(r, p); err != nil {
			return nil, err
		}
	}
	if r.Guide = r.logLikelihood; b != nil {
		r.contaminate(b, pl.eps)
	}
	s.unproven = s.unproven || r.Unproven
	return &robust.Problem{Graph: r.g, LogLikelihood: r.logLikelihood, Quantity: r.quantity, Constraints: []constraints.Constraint{r}, Derived: &r.Derivation}, nil
}

// average applies the shapes and integrates out the kept variables.
func (pl plan) average(r *reduction, p Problem) (*reduction, error) {
	if pl.ray != nil || len(pl.kept) > 0 {
		// The integrals keep state, so they stay out of the caller's graph.
		g := formula.NewGraph(p.Graph.Domain())
		// The order of nodes affects rounding, so those of the memo's integrals come first.
		first := g.Copy(p.Graph, identity(len(g.Domain())), append([]formula.Node{p.KeptLogPrior, p.LogLikelihood}, p.Class.Support...)...)
		r = r.into(g, 0, g.Var(0))
		if err := r.spread(pl.kept, first[0], pl.ray); err != nil {
			return nil, err
		}
	}
	for _, s := range pl.mirrors {
		r = r.mirror(s)
	}
	return r, nil
}
