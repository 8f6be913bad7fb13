package model

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/study"
)

// A spike makes a continuous prior with point masses into a density, so that no
// solver needs to know of them. It adds an integer variable that picks a part of
// the prior: k for the k'th point, and 0 for the rest. Formulas see that point in
// place of the scalar's own variable, which then follows a spare density that
// nothing else depends on.
type spike struct {
	scalar, variable int
	// prior is the scalar's, of which row is the element.
	prior Formula
	row   int
	calls []*syntax.Call
}

// pointCalls returns the points within a distribution.
func pointCalls(e syntax.Expr) []*syntax.Call {
	if call, ok := callOf(e, "point"); ok {
		return []*syntax.Call{call}
	}
	if call, ok := callOf(e, "mixture"); ok && len(call.Args) == 3 {
		return append(pointCalls(call.Args[1]), pointCalls(call.Args[2])...)
	}
	return nil
}

// unrolling holds the variables of a Model's graph: the scalars, then those of the spikes.
type unrolling struct {
	// scalars holds Study.Scalars, and first the index there of each unknown.
	scalars   []study.Unknown
	first     []int
	variables []formula.Variable
	spikes    []spike
}

func (p *Parsed) unroll() (r unrolling) {
	for _, u := range p.Study.Unknowns {
		r.first, r.scalars = append(r.first, len(r.scalars)), append(r.scalars, u.Scalars()...)
	}
	for _, u := range r.scalars {
		r.variables = append(r.variables, formula.Variable{Name: u.Name, Range: interval.Interval{Lo: u.Low, Hi: u.High}, Integer: u.Integer})
	}
	for _, prior := range p.priors {
		index, calls := p.symbols[syntax.Fold(prior.Name)].index, pointCalls(prior.Expr)
		u := p.Study.Unknowns[index]
		if calls == nil || u.Integer {
			continue
		}
		for row, scalar := range u.Scalars() {
			r.spikes = append(r.spikes, spike{scalar: r.first[index] + row, variable: len(r.variables), prior: prior, row: row, calls: calls})
			r.variables = append(r.variables, formula.Variable{Name: "the part of the prior of " + scalar.Name, Range: interval.Interval{Hi: float64(len(calls))}, Integer: true})
		}
	}
	return r
}

func (r *unrolling) spikeOf(scalar int) (spike, bool) {
	if i := slices.IndexFunc(r.spikes, func(s spike) bool { return s.scalar == scalar }); i >= 0 {
		return r.spikes[i], true
	}
	return spike{}, false
}

// placeUnknowns finds the node that formulas see for each scalar.
func (c *compiler) placeUnknowns() {
	for i := range c.scalars {
		c.unknowns = append(c.unknowns, c.g.Var(i))
	}
	c.atoms = make([][]float64, len(c.scalars))
	for _, s := range c.spikes {
		c.formula = s.prior
		for k, call := range s.calls {
			at := c.pointPlace(call).number(s.row)
			c.atoms[s.scalar] = append(c.atoms[s.scalar], at)
			c.unknowns[s.scalar] = c.g.Where(c.picks(s, k+1), c.g.Const(at), c.unknowns[s.scalar])
		}
		clear(c.defined) // they may have seen a scalar's own variable
	}
}

// picks returns the event that a spike's variable picks the given part.
func (c *compiler) picks(s spike, part int) formula.Node {
	return c.g.Compare(formula.Equal, c.g.Var(s.variable), c.g.Const(float64(part)))
}

// addSpike returns the log-density of a scalar and its spike's variable, given
// that of the continuous part.
func (c *compiler) addSpike(s spike, l *law, logDensity formula.Node) formula.Node {
	side := c.variables[s.scalar].Range
	if side.IsPoint() {
		logDensity = c.logTruth(false)
	}
	for k, call := range s.calls {
		weight := l.weigh(s.row, func(part *law, _ []formula.Node) formula.Node { return c.logTruth(part.call == call) })
		logDensity = c.g.Where(c.picks(s, k+1), c.g.Add(weight, c.spareDensity(c.g.Var(s.scalar), side)), logDensity)
	}
	return logDensity
}

// spareDensity returns the log of a smooth density that has mass 1 on a range.
func (c *compiler) spareDensity(x formula.Node, side interval.Interval) formula.Node {
	g := c.g
	decay := func(distance formula.Node, end float64) formula.Node {
		scale := g.Const(max(1, math.Abs(end)))
		return g.Neg(g.Add(g.Div(distance, scale), g.Apply(formula.Log, scale)))
	}
	switch low, high := g.Const(side.Lo), g.Const(side.Hi); {
	case side.IsPoint():
		return g.Const(0)
	case math.IsInf(side.Lo, 0) && math.IsInf(side.Hi, 0):
		pi := g.Mul(g.Const(4), g.Apply(formula.Atan, g.Const(1)))
		return g.Neg(g.Mul(pi, g.Mul(x, x)))
	case math.IsInf(side.Hi, 0):
		return decay(g.Sub(x, low), side.Lo)
	case math.IsInf(side.Lo, 0):
		return decay(g.Sub(high, x), side.Hi)
	default:
		return g.Neg(g.Apply(formula.Log, g.Sub(high, low)))
	}
}

// PointMasses returns where the prior of a continuous scalar has point masses.
// If it has any, the graph has one more variable, an integer that is k at the
// k'th of them and 0 elsewhere.
func (m *Model) PointMasses(scalar int) (at []float64, variable int) {
	s, _ := m.compiler.spikeOf(scalar)
	return m.compiler.atoms[scalar], s.variable
}

// ScalarsAt returns the values of Study.Scalars at a point of the graph.
func (m *Model) ScalarsAt(point []float64) []float64 {
	values := slices.Clone(point[:len(m.compiler.scalars)])
	for _, s := range m.compiler.spikes {
		if k := int(point[s.variable]); k > 0 {
			values[s.scalar] = m.compiler.atoms[s.scalar][k-1]
		}
	}
	return values
}
