package quadrature

import (
	"context"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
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

	lattice *lattice
}

// A Heap is a density that may be a bell.
type Heap struct {
	// LogDensity is a formula of one or two real variables, which have the Ranges.
	LogDensity *array.Node
	Ranges     []interval.Interval
	// Audited is LogDensity in the form that is enclosed. It is nil for one that is concave, and needs no audit.
	Audited *array.Node
}

// FindBell looks for a bell about a mode. It returns nil if the density is none, or if finding out
// would take a third as many evaluations as draws do. The error is the context's.
func FindBell(ctx context.Context, h Heap, mode []float64) (_ *Bell, evaluations int64, _ error) {
	const mostEvaluations, leastBudget = 15_000, DefaultBudget / 10
	s := &surface{Heap: h, cost: h.LogDensity.Cost(), value: valueOf(h.LogDensity)}
	s.meter = meter{ctx: ctx, limit: max(leastBudget, mostEvaluations*int64(s.cost))}
	b := s.bell(mode)
	return b, s.evaluations, ctx.Err()
}

// valueOf compiles a scalar formula.
func valueOf(a *array.Node) func(x []float64) float64 {
	machine, result := array.Compile(array.Output{Node: a, Array: 1, Stride: 1}).Machine(nil), make([]float64, 1)
	return func(x []float64) float64 {
		machine.Run(x, result)
		return result[0]
	}
}

// A place has a value for each variable. With only one, the second is ignored.
type place [2]float64

// A surface is a heap that counts its evaluations, each of which has the cost.
type surface struct {
	Heap
	meter
	cost  int
	value func(x []float64) float64
}

func (s *surface) dim() int { return len(s.Ranges) }

// heights returns the log-density at some places. It is NaN outside the ranges.
func (s *surface) heights(places ...place) []float64 {
	heights := make([]float64, len(places))
	for i := range places {
		at, inner := places[i][:s.dim()], s.dim()-1
		if heights[i] = math.NaN(); s.stop == nil && s.Ranges[0].Contains(at[0]) && s.Ranges[inner].Contains(at[inner]) {
			heights[i] = s.value(at)
			s.charge(1, s.cost)
		}
	}
	return heights
}

// encloser returns one whose second side is the second variable less slant times the first, or nil.
func (s *surface) encloser(a *array.Node, slant float64) *array.Encloser {
	return array.NewEncloser(a, [][]float64{{1, slant}, {0, 1}}[:s.dim()])
}

func (s *surface) bell(mode []float64) *Bell {
	var centre place
	copy(centre[:], mode)
	b := new(Bell)
	for v := range s.dim() {
		l := s.settle(centre, v)
		if l == nil {
			return nil
		}
		if b.Marginals = append(b.Marginals, l.marginal()); v > 0 {
			continue
		}
		if s.Audited != nil && (!s.tailsFall(l) || !newSurround(l).clear()) {
			return nil
		}
		if b.lattice = l; s.Audited == nil || l.peaks() == 1 {
			b.Peak = slices.Clone(mode)
		}
	}
	return b
}

// Mean returns that of a scalar formula, or false if the lattice cannot give it to [Accuracy]. It serves
// for formulas that are smooth and mild, and for events that compare one variable with a number.
func (b *Bell) Mean(q *array.Node) (Mean, bool) {
	if x, relation, k, ok := q.Comparison(); ok {
		return b.probability(x, relation, k)
	}
	l := b.lattice
	if !l.mild(q) {
		return Mean{}, false
	}
	value := valueOf(q)
	sum := l.sum(func(i int) float64 {
		at := l.place(l.sites[i])
		return value(at[:])
	})
	mean := Mean{Value: sum.total / l.mass.total}
	mean.Error = (sum.doubt() + math.Abs(mean.Value)*l.mass.doubt()) / l.mass.total
	return mean, mean.Error <= Accuracy*math.Abs(mean.Value)
}

// probability is Mean for a comparison.
func (b *Bell) probability(x *array.Node, relation formula.Relation, k float64) (Mean, bool) {
	const doubt = usualTolerance / 5
	variable, ok := x.Span()
	if !ok {
		return Mean{}, false
	}
	below := min(b.Marginals[variable.Offset].Below(k), 1)
	value := below*relation.Holds(0, 1) + (1-below)*relation.Holds(1, 0)
	return Mean{Value: value, Error: doubt}, doubt <= Accuracy*value
}

// mild reports whether a formula has only gentle bends about the lattice, and grows no faster than a power beyond.
func (l *lattice) mild(q *array.Node) bool {
	const utmost = 1e200
	e := l.encloser(q, 0)
	if e == nil {
		return false
	}
	around, whole := slices.Repeat(box{interval.Empty()}, l.dim()), make(box, l.dim())
	for v, side := range l.Ranges {
		whole[v] = newLevel(0, v, side, false, 1).side
		for _, c := range l.sites {
			around[v] = around[v].Hull(interval.Point(l.place(c)[v]))
		}
	}
	lo, hi := e.Over(whole)
	return e.Features(around) <= gentleSpan && max(-lo, hi) < utmost
}

// marginal returns that of the outer variable, whose density between the columns follows from the sampling theorem.
func (l *lattice) marginal() *Marginal {
	const columnsInPanel = 8
	m := &Marginal{Mass: Mass{Log: l.logMass(), Error: l.mass.doubt() / l.mass.total}}
	first, count := l.columns()
	columns := make([]float64, count)
	for i, c := range l.sites {
		columns[c[0]-first] += l.density(i) / l.mass.total / l.across[l.outer]
	}
	at := func(column int) float64 { return l.place(site{first + int32(column)})[l.outer] }
	level := newLevel(0, l.outer, l.Ranges[l.outer], false, 1)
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
func alternate[T int | int32](i T) float64 { return float64(1 - 2*(i&1)) }
