package averaged

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// A reduction is a problem on its way to one over point masses. Each step replaces
// its formulas by their averages over the small distribution that a point stands for.
type reduction struct {
	g                       *formula.Graph
	logLikelihood, quantity formula.Node
	moments                 []constraints.Moment
	support                 []formula.Node
	robust.Derivation
	// total, if it is not empty, holds a bound on the log likelihood along an endless
	// ray, plus the log of the stretch's length.
	total []formula.Node

	// tolerance is the relative width that enclosures of integrals aim for.
	tolerance float64
	gaps      *gaps
	// landmarks are points on narrow features, and evidences the integrals of the likelihood
	// over the kept variables that are known already.
	landmarks [][]float64
	evidences outcomes
}

func newReduction(p Problem, tolerance float64, gaps *gaps) *reduction {
	r := &reduction{
		g: p.Graph, logLikelihood: p.LogLikelihood, quantity: p.Quantity, moments: slices.Clone(p.Class.Moments),
		tolerance: tolerance / 40, gaps: gaps,
	}
	r.support = conjuncts(p.Graph, p.Class.Support)
	r.Values, r.Logs = []formula.Node{p.Quantity}, []formula.Node{p.LogLikelihood}
	for _, m := range r.moments {
		r.Values = append(r.Values, m.F)
	}
	return r
}

func conjuncts(g *formula.Graph, events []formula.Node) (all []formula.Node) {
	for _, event := range events {
		all = append(all, g.Conjuncts(event)...)
	}
	return all
}

// identity returns the nodes of the first count variables.
func identity(count int) []formula.Node {
	nodes := make([]formula.Node, count)
	for i := range nodes {
		nodes[i] = formula.Node(i)
	}
	return nodes
}

// into returns r's formulas in the graph g, with variable x replaced.
func (r *reduction) into(g *formula.Graph, x int, by formula.Node) *reduction {
	variables := identity(len(g.Domain()))
	variables[x] = by
	c := *r
	c.g, c.moments, c.support, c.Values, c.Logs = g, slices.Clone(r.moments), slices.Clone(r.support), slices.Clone(r.Values), slices.Clone(r.Logs)
	c.total, c.Means = slices.Clone(r.total), slices.Clone(r.Means)
	places := []*formula.Node{&c.logLikelihood, &c.quantity}
	for i := range c.moments {
		places = append(places, &c.moments[i].F)
	}
	for _, list := range [][]formula.Node{c.support, c.Values, c.Logs, c.Means, c.total} {
		for i := range list {
			places = append(places, &list[i])
		}
	}
	nodes := make([]formula.Node, len(places))
	for i, place := range places {
		nodes[i] = *place
	}
	for i, n := range g.Copy(r.g, variables, nodes...) {
		*places[i] = n
	}
	return &c
}

// substitute returns f with variable x replaced.
func substitute(g *formula.Graph, f formula.Node, x int, by formula.Node) formula.Node {
	variables := identity(len(g.Domain()))
	variables[x] = by
	return g.Copy(g, variables, f)[0]
}

// terms returns nodes that add up to f, none of them a sum.
func terms(g *formula.Graph, f formula.Node) (constant formula.Node, multiples, nodes []formula.Node) {
	c, list := g.Linear(f)
	for _, t := range list {
		multiples, nodes = append(multiples, g.Enclosed(t.Coef, t.Bounds)), append(nodes, t.Node)
	}
	return g.Enclosed(c.Coef, c.Bounds), multiples, nodes
}

// mapPowers splits f into its terms that are polynomials in variable x, and the rest.
// In the first it divides each power of x - centre by what divisor gives for its
// degree, and drops it if that is 0.
func mapPowers(g *formula.Graph, f formula.Node, x int, centre float64, divisor func(degree int) int) (mapped, rest formula.Node) {
	constant, multiples, nodes := terms(g, f)
	done, left := []formula.Node{constant}, []formula.Node{}
	offset := g.Sub(g.Var(x), g.Const(centre))
	for i, n := range nodes {
		coefficients := g.Polynomial(n, x, centre)
		if coefficients == nil {
			left = append(left, g.Mul(multiples[i], n))
		}
		for degree, c := range coefficients {
			if v, fixed := g.Constant(c); divisor(degree) != 0 && !(fixed && v == 0 && g.Range(c).IsPoint()) {
				c = g.Div(g.Mul(multiples[i], c), g.Const(float64(divisor(degree))))
				done = append(done, g.Mul(c, g.Pow(offset, g.Const(float64(degree)))))
			}
		}
	}
	if len(left) == len(nodes) && g.Range(constant).IsPoint() {
		return g.Const(0), f
	}
	return total(g, done), total(g, left)
}

// total adds the nodes without multiplying them out, which could cost digits.
func total(g *formula.Graph, nodes []formula.Node) formula.Node {
	sum := g.Const(0)
	for _, n := range nodes {
		sum = g.Add(sum, n)
	}
	return sum
}

// A share is a part of a mixture: the log of its weight times its likelihood, and
// its posterior mean.
type share struct{ log, mean formula.Node }

// mix returns the mixture of two parts, given the log of the odds of the first.
func mix(g *formula.Graph, a, b share, odds formula.Node) share {
	both := share{log: g.LogSum(a.log, b.log), mean: a.mean}
	if a.mean == b.mean {
		return both
	}
	own := g.Range(a.mean).Hull(g.Range(b.mean))
	// Where the data have no chance, a mean may be infinite or undefined.
	ifPossible := func(s share) formula.Node {
		return g.Where(g.Compare(formula.NotEqual, s.log, g.Const(nothing)), s.mean, g.Const(own.Clamp(0)))
	}
	part := func(a share, odds formula.Node) formula.Node {
		if !g.Total(a.mean) || g.Singular(a.mean) {
			a.mean = ifPossible(a)
		}
		return g.Mul(a.mean, g.Apply(formula.Logistic, odds))
	}
	if both.mean = g.Add(part(a, odds), part(b, g.Neg(odds))); g.Singular(a.log) && g.Singular(b.log) {
		both.mean = ifPossible(both)
	}
	if own.Hi < math.Inf(1) {
		both.mean = g.Cap(both.mean, g.Const(own.Hi))
	}
	if own.Lo > math.Inf(-1) {
		both.mean = g.Neg(g.Cap(g.Neg(both.mean), g.Const(-own.Lo)))
	}
	return both
}

// Name and Restrict make the reduced class a single constraint.
func (*reduction) Name() string { return "" }

func (r *reduction) Restrict(class *constraints.Class) {
	class.Moments, class.Support = append(class.Moments, r.moments...), append(class.Support, r.support...)
}
