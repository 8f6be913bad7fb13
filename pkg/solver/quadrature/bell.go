package quadrature

import (
	"context"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// A Bell is a smooth density of one or two real variables that has all its mass in one heap, clear of
// the ends of their ranges. Many rows of data mostly make one. An even lattice integrates it with few
// samples, and one audit of the space around the lattice serves for every integral.
type Bell struct {
	// Marginals has one for each variable.
	Marginals []*Marginal
	// Peak lies near the mode. It is nil if there may be several.
	Peak []float64

	graph   *formula.Graph
	lattice *lattice
}

// FindBell looks for a bell about a mode, and returns nil if the density is none or the budget runs out.
// It ignores the
// problem's quantities, and counts evaluations. logDensity is a quicker way to the problem's own, up to
// a constant. The error is the context's.
func FindBell(ctx context.Context, p Problem, logDensity func(x []float64) float64, mode []float64, options Options) (_ *Bell, evaluations int64, _ error) {
	domain := p.Graph.Domain()
	if len(domain) > 2 || len(p.Support) > 0 || slices.ContainsFunc(domain, func(v formula.Variable) bool { return v.Integer }) {
		return nil, 0, nil
	}
	s := &surface{meter: newSolver(ctx, p, options).meter, graph: p.Graph, logDensity: p.LogDensity, quick: logDensity}
	tape := p.Graph.Tape(p.LogDensity)
	s.cost, s.offset = tape.Cost(), tape.Evaluator().At(mode)[0]-logDensity(mode)
	b := s.bell(mode)
	return b, s.evaluations, ctx.Err()
}

// A place has a value for each variable. With only one, the second is ignored.
type place [2]float64

// A surface is a log-density of one or two variables.
type surface struct {
	meter
	graph      *formula.Graph
	logDensity formula.Node
	// cost is that of its tape, and quick plus offset its value.
	cost   int
	quick  func(x []float64) float64
	offset float64
}

func (s *surface) dim() int { return len(s.graph.Domain()) }

// heights returns the log-density at some places. It is NaN outside the ranges.
func (s *surface) heights(places ...place) []float64 {
	heights, domain := make([]float64, len(places)), s.graph.Domain()
	for i := range places {
		at, inner := places[i][:len(domain)], len(domain)-1
		if heights[i] = math.NaN(); s.stop == nil && domain[0].Range.Contains(at[0]) && domain[inner].Range.Contains(at[inner]) {
			heights[i] = s.quick(at) + s.offset
			s.charge(1, s.cost)
		}
	}
	return heights
}

func (s *surface) bell(mode []float64) *Bell {
	var centre place
	copy(centre[:], mode)
	b, concave := &Bell{graph: s.graph}, s.graph.Concave(s.logDensity, 1<<s.dim()-1)
	for v := range s.dim() {
		l := s.settle(centre, v)
		if l == nil {
			return nil
		}
		if b.Marginals = append(b.Marginals, l.marginal()); v > 0 {
			continue
		}
		if !concave && (!s.tailsFall(l) || !newSurround(l).clear()) {
			return nil
		}
		if b.lattice = l; concave || l.peaks() == 1 {
			b.Peak = slices.Clone(mode)
		}
	}
	return b
}

// Mean returns that of a formula, or false if the lattice cannot give it to [Accuracy]. It serves
// for formulas that are smooth and mild, and for events that compare one variable with a number.
func (b *Bell) Mean(q formula.Node) (Mean, bool) {
	g := b.graph
	if d := g.Definition(q); d.Op == formula.OpCompare {
		return b.probability(d)
	}
	l := b.lattice
	places := make([]place, len(l.sites))
	for i, c := range l.sites {
		places[i] = l.place(c)
	}
	if !g.Total(q) || g.Singular(q) || !mild(g, q, places) {
		return Mean{}, false
	}
	values := g.Tape(q).Evaluator()
	sum := l.sum(func(i int) float64 { return values.At(places[i][:l.dim()])[0] })
	mean := Mean{Value: sum.total / l.mass.total}
	mean.Error = (sum.doubt() + math.Abs(mean.Value)*l.mass.doubt()) / l.mass.total
	return mean, mean.Error <= Accuracy*math.Abs(mean.Value)
}

// probability is Mean for a comparison.
func (b *Bell) probability(event formula.Definition) (Mean, bool) {
	const doubt = usualTolerance / 5
	pivot, ok := asAffine(b.graph, event.C)
	if !ok || len(pivot.terms) != 1 {
		return Mean{}, false
	}
	t := pivot.terms[0]
	below := min(b.Marginals[t.Node].Below((event.K-pivot.constant.Mid())/t.Coef), 1)
	value := below*event.Relation.Holds(-t.Coef, 0) + (1-below)*event.Relation.Holds(t.Coef, 0)
	return Mean{Value: value, Error: doubt}, doubt <= Accuracy*value
}

// mild reports whether a formula has only gentle bends about some places, and grows no faster than a power beyond.
func mild(g *formula.Graph, q formula.Node, places []place) bool {
	const utmost = 1e200
	around, whole := make(box, len(g.Domain())), make(box, len(g.Domain()))
	for v, variable := range g.Domain() {
		around[v], whole[v] = interval.Empty(), newLevel(0, v, variable.Range, false).inside
		for _, at := range places {
			around[v] = around[v].Hull(interval.Point(at[v]))
		}
	}
	r := newRanger(g, q, 0)
	if r == nil {
		return false
	}
	ranges, sharp := r.over([]box{around, whole}, gentleSpan)
	return !sharp[0] && ranges.at(1).Mag() < utmost
}

// marginal returns that of the outer variable, whose density between the columns follows from the sampling theorem.
func (l *lattice) marginal() *Marginal {
	const columnsInPanel = 8
	m := &Marginal{Mass: Mass{Log: l.logMass(), Error: l.mass.doubt() / l.mass.total}}
	first := slices.MinFunc(l.sites, byColumn)[0]
	columns := make([]float64, slices.MaxFunc(l.sites, byColumn)[0]-first+1)
	for i, c := range l.sites {
		columns[c[0]-first] += l.density(i) / l.mass.total / l.across[l.outer]
	}
	at := func(column int) float64 { return l.place(site{first + column})[l.outer] }
	level := newLevel(0, l.outer, l.graph.Domain()[l.outer].Range, false)
	for from := 0; from+1 < len(columns); from += columnsInPanel {
		p, samples := new(panel), make([]estimate, points)
		p.reset(stretch{lo: end{x: at(from)}, hi: end{x: at(min(from+columnsInPanel, len(columns)-1))}}, level)
		for i, x := range p.xs[:p.place(level)] {
			samples[i] = sample(elementary.Log(max(between(columns, (x-at(0))/l.across[l.outer]), 0)), 1)
		}
		p.apply(level, samples, usualTolerance)
		level.panels = append(level.panels, p)
	}
	m.keep(level, 0)
	return m
}

// between interpolates values at 0, 1, 2 and so on by the sinc series.
func between(values []float64, x float64) (sum float64) {
	nearest := math.Round(x)
	if x == nearest {
		return values[int(nearest)]
	}
	sine := math.Sin(math.Pi*(x-nearest)) / math.Pi * alternate(int(nearest))
	for i, value := range values {
		sum += value * alternate(i) / (x - float64(i))
	}
	return sine * sum
}

// alternate returns -1 to the power i.
func alternate(i int) float64 { return float64(1 - 2*(i&1)) }
