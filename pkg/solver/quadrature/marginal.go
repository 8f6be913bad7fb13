package quadrature

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/interval/elementary"
)

// Marginal is the distribution of one variable, as the polynomials through the
// samples of its integral. Its methods may be called only if it has no Reason.
type Marginal struct {
	// Mass is that of the whole density.
	Mass
	// Whole reports that the variable takes only whole values, or only one.
	Whole  bool
	pieces []piece
}

// piece is a panel that has mass, scaled so that all of them have mass 1.
type piece struct {
	*panel
	before, mass float64
	// short is set for a sum whose samples are all of its terms.
	short bool
	// values holds the density on the panel's scale at the samples, and series its Legendre coefficients.
	values, series column
}

// Marginalise integrates out all variables but one. It ignores the problem's
// quantities. The graph and the error are as for [Expect].
func Marginalise(ctx context.Context, p Problem, variable int, options Options) (*Marginal, error) {
	s, m := newSolver(ctx, p, options), new(Marginal)
	s.outermost = 1 << variable
	var err error
	s.factors, err = factorise(p)
	for i := 0; i < len(s.factors) && err == nil; i++ {
		f := s.factors[i]
		if err = s.weigh(f, usualTolerance); err == nil && f.variables&s.outermost != 0 {
			m.keep(s.outer, f.logMass)
		}
	}
	m.Mass, err = s.mass(err)
	return m, err
}

func (m *Marginal) keep(l *level, logMass float64) {
	slices.SortFunc(l.panels, func(a, b *panel) int { return cmp.Compare(a.lo.x, b.lo.x) })
	m.Whole = l.integer
	var before float64
	for _, p := range l.panels {
		next := piece{panel: p, before: before, mass: p.share * elementary.Exp(p.size-logMass), short: l.short(p.stretch)}
		if !p.measured || !(next.mass > 0) {
			continue
		}
		for i, height := range p.heights[:p.count] {
			next.values[i] = elementary.Exp(height-logMass) * p.slopes[i]
		}
		for k := range next.series {
			next.series[k] = dot(&rule().legendre[k], &next.values)
		}
		next.series[last] *= float64(last) / (2*last + 1)
		m.pieces, before = append(m.pieces, next), before+next.mass
	}
}

// from returns the last piece that starts at or below x, or nil.
func (m *Marginal) from(x float64) *piece {
	if i := sort.Search(len(m.pieces), func(i int) bool { return m.pieces[i].lo.x > x }); i > 0 {
		return &m.pieces[i-1]
	}
	return nil
}

// Below returns the probability of a value of at most x.
func (m *Marginal) Below(x float64) float64 {
	if m.Whole {
		x = math.Floor(x)
	}
	p := m.from(x)
	switch {
	case p == nil:
		return 0
	case x >= p.hi.x:
		return p.before + p.mass
	case p.short:
		return p.before + floats.Sum(p.values[:int(x-p.lo.x)+1])
	}
	density, within := p.at(x)
	switch {
	case p.lo.kind == beyond: // it holds what lies below it too
		within += p.mass - p.series[0]
	case m.Whole:
		within += (p.values[0]/p.slopes[0] + density) / 2
	}
	return p.before + min(max(within, 0), p.mass)
}

// Density returns the density at x or, if the variable is whole, its probability.
func (m *Marginal) Density(x float64) float64 {
	p := m.from(x)
	switch {
	case p == nil || x > p.hi.x:
		return 0
	case p.short:
		return p.values[int(x-p.lo.x)]
	}
	density, _ := p.at(x)
	return density
}

// at returns the density at x, and its integral from the start of the piece.
func (p *piece) at(x float64) (density, integral float64) {
	s := p.unchart(x)
	var legendre [points + 1]float64
	polynomials(legendre[:], 2*s-1)
	density, integral = p.series[0], p.series[0]*s
	for k := 1; k < points; k++ {
		density += p.series[k] * legendre[k]
		integral += p.series[k] * (legendre[k+1] - legendre[k-1]) / float64(4*k+2)
	}
	if _, slope := p.chart(s); slope > 0 {
		return max(density/slope, 0), integral
	}
	return 0, integral
}

// unchart is the inverse of [panel.locate].
func (p *panel) unchart(x float64) float64 {
	along := min(max((x-p.lo.x)/p.span, 0), 1)
	switch {
	case p.logarithmic:
		return elementary.Log((x-p.anchor)/(p.lo.x-p.anchor)) / p.span
	case p.lo.turns && p.hi.turns:
		return 0.5 - math.Sin(math.Asin(1-2*along)/3)
	case p.lo.turns:
		return math.Sqrt(along)
	case p.hi.turns:
		return 1 - math.Sqrt(1-along)
	}
	return along
}

// Node is a point at which a marginal was sampled. The sum of Weight·f(At) over
// all of them is the mean of a smooth f, unless that rests on the far tails.
type Node struct{ At, Density, Weight float64 }

// Nodes returns the samples in rising order. They follow every turn of the density.
// Those of a whole variable may lie between its values, where it has very many.
func (m *Marginal) Nodes() []Node {
	var nodes []Node
	step := 0.0
	if m.Whole {
		step = 1
	}
	for k, p := range m.pieces {
		if k > 0 && m.pieces[k-1].hi.x+step < p.lo.x { // a hole
			nodes = append(nodes, Node{At: (m.pieces[k-1].hi.x + p.lo.x) / 2})
		}
		for i, x := range p.xs[:p.count] {
			node := Node{At: x, Density: m.Density(x), Weight: p.values[i]}
			if p.slopes[i] > 0 {
				node.Density = p.values[i] / p.slopes[i]
			}
			if !p.short {
				node.Weight *= rule().weights[i]
			}
			if !p.short && m.Whole && i%last == 0 {
				node.Weight += node.Density / 2
			}
			nodes = append(nodes, node)
		}
	}
	return nodes
}
