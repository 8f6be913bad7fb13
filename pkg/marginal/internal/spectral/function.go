package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// Sums makes the nodes of a grid's sums. Like the graph, they serve one goroutine.
type Sums struct {
	graph   *formula.Graph
	grid    *Grid
	cosines []*mat.Dense
	args    []formula.Node
	proven  bool
	terms   int
	made    map[Sum]formula.Node
}

// NewSums returns the sums at a place in the grid's cube, and at a ratio whose range is positive and
// finite. If proven, their enclosures hold for the true problem. If not, they are those of the
// computed sums and their interpolants.
func NewSums(g *formula.Graph, grid *Grid, place []formula.Node, ratio formula.Node, proven bool) *Sums {
	s := &Sums{g, grid, grid.cosines(), append(slices.Clip(place), ratio), proven, terms, map[Sum]formula.Node{}}
	if g.Range(ratio) == interval.Point(1) && grid.Table == nil {
		s.terms = 1
	}
	return s
}

// Node returns the node of a sum.
func (s *Sums) Node(sum Sum) formula.Node {
	n, ok := s.made[sum]
	if !ok {
		f := &function{surface: newSurface(s.grid, s.cosines, sum, s.proven, s.terms), limits: interval.Entire(), ratios: s.graph.Range(s.args[len(s.args)-1])}
		if sum.kind == productSum && sum.a == sum.b {
			f.limits.Lo = 0
		}
		if s.graph.Variables(s.args[0]) == 0 && len(s.args) == 1 {
			n = s.graph.Call(fixed{f.Value([]float64{f.ratios.Mid()}), f.Enclose([]interval.Interval{f.ratios})}, s.graph.Var(0))
		} else {
			n = s.graph.Call(f, s.args...)
		}
		s.made[sum] = n
	}
	return n
}

// fixed is a sum that depends on nothing. A graph would fold it to a constant, whose wide enclosure a
// search would take for lost digits. As a call of an argument that it ignores, it is trusted like the others.
type fixed struct {
	value  float64
	bounds interval.Interval
}

func (fixed) Singular() bool                                                    { return false }
func (fixed) Cost() int                                                         { return 1 }
func (f fixed) Value([]float64) float64                                         { return f.value }
func (f fixed) Enclose([]interval.Interval) interval.Interval                   { return f.bounds }
func (fixed) Expand(_ taylor.Space, jet taylor.Quadratic, _ []taylor.Quadratic) { clear(jet) }

func (f fixed) Model(_ taylor.Space, m *taylor.Model, _ []*taylor.Model, _ []interval.Interval) interval.Interval {
	m.Start(f.bounds.MidRad())
	return f.bounds
}

// function is a surface as a [formula.Function].
type function struct {
	*surface
	// limits encloses its values, and ratios its last argument.
	limits, ratios interval.Interval
	jet            jet
	last           expansion
	quadratics     []taylor.Quadratic
	models         []taylor.Model
}

// An expansion is a function over a box: within rest of a quadratic in the distances from the
// box's middle, of which that of the ratio is in units of the middle piece's centre.
type expansion struct {
	box    []interval.Interval
	middle [MostAxes + 1]float64
	unit   float64
	jet    jet
	// rest is the sum of what each axis is to blame for.
	rest  [MostAxes + 1]float64
	total float64
	hull  interval.Interval
}

func (*function) Singular() bool { return false }

func (f *function) Cost() int { return 8 + f.grid.size(0)*f.terms/16 }

// inside returns a copy of a point whose ratio is within its range, in spite of rounding.
func (f *function) inside(arg func(axis int) float64) (point [MostAxes + 1]float64, ok bool) {
	for axis := range f.ratioAxis() + 1 {
		if point[axis] = arg(axis); math.IsNaN(point[axis]) {
			return point, false
		}
	}
	point[f.ratioAxis()] = max(f.ratios.Lo, min(f.ratios.Hi, point[f.ratioAxis()]))
	return point, true
}

func (f *function) Value(args []float64) float64 {
	point, ok := f.inside(func(axis int) float64 { return args[axis] })
	if !ok {
		return math.NaN()
	}
	f.at(&f.jet, point[:], 0)
	return max(f.jet[0], f.limits.Lo)
}

func (f *function) Expand(space taylor.Space, jet taylor.Quadratic, args []taylor.Quadratic) {
	clear(jet)
	point, ok := f.inside(func(axis int) float64 { return args[axis][0] })
	if !ok {
		return
	}
	if len(f.quadratics) == 0 || len(f.quadratics[0]) != len(jet) {
		f.quadratics = slices.Collect(slices.Chunk(make(taylor.Quadratic, (len(args)+1)*len(jet)), len(jet)))
	}
	p, product := f.at(&f.jet, point[:], 2), f.quadratics[len(args)]
	for i, step := range f.quadratics[:len(args)] {
		clear(step)
		step.AddScaled(f.perUnit(i, p.centre), args[i])
		step[0] = 0
		jet.AddScaled(f.jet[along(i)], step)
		for j, other := range f.quadratics[:i+1] {
			space.Product(product, step, other)
			jet.AddScaled(f.jet[along(i)+along(j)], product)
		}
	}
}

func (f *function) perUnit(axis int, centre float64) float64 {
	if axis == f.ratioAxis() {
		return 1 / centre
	}
	return 1
}

// over returns the expansion over a box. Its hull is empty if the box is.
func (f *function) over(box []interval.Interval) *expansion {
	e, last := &f.last, f.ratioAxis()
	if slices.Equal(e.box, box) {
		return e
	}
	e.box, e.hull, e.total = append(e.box[:0], box...), interval.Empty(), math.Inf(1)
	var reach [MostAxes + 1]float64
	ratios := box[last].Intersect(f.ratios)
	for axis, side := range box {
		if axis == last {
			side = ratios
		}
		if side.IsEmpty() {
			return e
		}
		e.middle[axis], reach[axis] = side.MidRad()
	}
	first, final := pieceOf(ratios.Lo), pieceOf(ratios.Hi)
	for index := first; index <= final; index++ {
		e.hull = e.hull.Hull(f.piece(index).hull)
	}
	const mostPieces = 6
	if e.hull = e.hull.Intersect(f.limits); final-first >= mostPieces {
		return e
	}
	middle := f.at(&e.jet, e.middle[:], 2)
	e.unit, e.rest = middle.centre, [MostAxes + 1]float64{}
	reach[last] /= e.unit
	for k, code := range f.thirds {
		var bound float64
		for index := first; index <= final; index++ {
			p := f.piece(index)
			bound = max(bound, p.thirds[k]*power(e.unit/p.centre, order(code, last)))
		}
		for axis := range box {
			bound *= power(reach[axis], order(code, axis))
		}
		for axis := range box {
			e.rest[axis] += generous * bound * float64(order(code, axis)) / 3
		}
	}
	var doubt, swing float64
	for index := first; index <= final; index++ {
		doubt = max(doubt, f.piece(index).doubt)
	}
	e.rest[last] += generous * (doubt + middle.slack*(1+reach[last]*(1+reach[last])))
	e.total = 0
	for i := range box {
		e.total, swing = e.total+e.rest[i], swing+math.Abs(e.jet[along(i)])*reach[i]
		for j := range i + 1 {
			swing += math.Abs(e.jet[along(i)+along(j)]) * reach[i] * reach[j]
		}
	}
	e.hull = e.hull.Intersect(around(e.jet[0], generous*(swing+e.total)))
	return e
}

func power(x float64, n int) float64 { return [4]float64{1, x, x * x, x * x * x}[n] }

func (f *function) Enclose(args []interval.Interval) interval.Interval { return f.over(args).hull }

func (f *function) Model(space taylor.Space, m *taylor.Model, args []*taylor.Model, ranges []interval.Interval) interval.Interval {
	e := f.over(ranges)
	if !(e.total < math.Inf(1)) { // only a narrower ratio can help, and an unknown model would blame the axes too
		if middle, radius := e.hull.MidRad(); radius < math.Inf(1) {
			m.Start(middle, 0)
			space.Widen(m, radius, args[f.ratioAxis()])
		}
		return e.hull
	}
	if len(f.models) == 0 || len(f.models[0].Poly) != space.Size() {
		f.models = space.Models(len(args) + 2)
	}
	shifted, product := &f.models[len(args)], &f.models[len(args)+1]
	m.Start(e.jet[0], 0)
	for i, arg := range args {
		step, scale := &f.models[i], f.perUnit(i, e.unit)
		shifted.Start(-e.middle[i], 0)
		shifted.AddScaled(1, 0, arg)
		step.Start(0, 0)
		step.AddScaled(scale, roundoff*scale, shifted)
		space.Measure(step)
		m.AddScaled(e.jet[along(i)], 0, step)
		for j := range i + 1 {
			space.Multiply(product, step, &f.models[j])
			space.Measure(product)
			m.AddScaled(e.jet[along(i)+along(j)], 0, product)
		}
		space.Widen(m, e.rest[i], arg)
	}
	return e.hull
}
