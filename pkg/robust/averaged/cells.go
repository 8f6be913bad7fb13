package averaged

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

type span = interval.Interval

// nothing is the logarithm of 0.
var nothing = math.Inf(-1)

// The two integrands of a line, and the outputs of its tape that they are made of.
const (
	weight   = iota // exp(w), from w
	weighted        // f·exp(w), from f
)

// purpose says which error of a sum matters.
type purpose uint8

const (
	estimating purpose = iota
	proving
)

// A sum holds both integrals over some cells.
type sum struct {
	// value and size estimate the integrals, and those of their magnitudes, in units
	// of exp(scale). bounds enclose them in units of exp(boundScale).
	scale, boundScale float64
	value, size       [2]float64
	bounds            [2]span
	// err is the log of the error, and worst that of the greatest error of a cell that
	// can be cut.
	err, worst [2]float64
	cells      int
}

func (a sum) plus(b sum) sum {
	s := sum{scale: max(a.scale, b.scale), boundScale: max(a.boundScale, b.boundScale), cells: a.cells + b.cells}
	for _, part := range [2]*sum{&a, &b} {
		by, within := math.Exp(part.scale-s.scale), shrink(part.boundScale, s.boundScale)
		for k := range 2 {
			if s.bounds[k] = s.bounds[k].Add(part.bounds[k].Mul(within)); by > 0 {
				s.value[k] += by * part.value[k]
				s.size[k] += by * part.size[k]
			}
		}
	}
	for k := range 2 {
		s.err[k], s.worst[k] = logSum(a.err[k], b.err[k]), max(a.worst[k], b.worst[k])
	}
	return s
}

// shrink encloses exp(from - to).
func shrink(from, to float64) span {
	if from == to {
		return interval.Point(1)
	}
	return interval.Point(from).Shift(-to).Exp()
}

func logSum(a, b float64) float64 {
	if a, b = max(a, b), min(a, b); b > a-12 {
		return a + math.Log1p(math.Exp(b-a))
	}
	return a
}

// A cell is a stretch of a line. Cells form a tree that grows on demand, and what
// they remember never changes a result.
type cell struct {
	over span
	own  sum
	// errs are the logs of own's errors, for each purpose.
	errs [2][2]float64
	// remainder is the log of the models' remainders, and inherited the parent's.
	remainder, inherited [2]float64
	// cut is where the cell is halved, or NaN if that would not help.
	cut float64

	halves [2]*cell
	// stub is the part of the cell up to the last point asked for.
	stub *cell
	sums []knownSum
}

// A grain asks for cells whose errors are at most exp(level).
type grain struct {
	purpose purpose
	level   [2]float64
}

type knownSum struct {
	grain grain
	sum   sum
}

func (c *cell) tooCoarse(g grain) bool {
	return !math.IsNaN(c.cut) && (c.errs[g.purpose][weight] > g.level[weight] || c.errs[g.purpose][weighted] > g.level[weighted])
}

// rule is a Gauss-Legendre rule on [0, 1].
type rule struct{ nodes, weights []float64 }

func newRule(n int) rule {
	r := rule{make([]float64, n), make([]float64, n)}
	quad.Legendre{}.FixedLocations(r.nodes, r.weights, 0, 1)
	return r
}

// The first rule gives a cell's estimate, and the second checks it.
var rules = [2]rule{newRule(8), newRule(5)}

var space = taylor.NewSpace(1)

// model sets l.curves and l.integrands to models of the integrands, in units of exp(scale), on a
// stretch without its ends. It returns their ranges too.
func (l *line) model(over span) (scale float64, ranges [2]span) {
	box := formula.Box{Sides: []span{over}, Assumed: []formula.Assumption{{Within: over, OpenLo: true, OpenHi: true}}}
	l.boxes.Trace(box)
	w, f := l.boxes.Range(weight), l.boxes.Range(weighted)
	if scale, l.curves = w.Hi, [2]taylor.Curve{}; scale > nothing {
		if math.IsInf(scale, 1) {
			scale = 0
		}
		if f.IsEmpty() {
			f = interval.Entire()
		}
		ranges[weight] = w.Shift(-scale).Exp()
		ranges[weighted] = ranges[weight].Mul(f)
		exponent := *l.boxes.Output(weight)
		exponent.Shift(-scale)
		l.curves[weight].Exp(&exponent)
		l.curves[weight].Settle(ranges[weight])
		l.curves[weighted].Multiply(&l.curves[weight], l.boxes.Output(weighted))
		l.curves[weighted].Settle(ranges[weighted])
	} else {
		scale = nothing
	}
	for k := range l.curves {
		space.Quadratic(&l.integrands[k], &l.curves[k])
		space.Settle(&l.integrands[k], ranges[k])
	}
	return scale, ranges
}

// place encloses the coordinate of x in the models of a stretch.
func place(x float64, over span) span {
	mid, radius := over.MidRad()
	return interval.Point(x).Shift(-mid).Div(interval.Point(radius))
}

func within(radius float64) span { return span{Lo: -radius, Hi: radius} }

var three = interval.Point(3)

func (l *line) newCell(over span, inherited [2]float64) *cell {
	c := &cell{over: over, inherited: inherited, cut: formula.Middle(over), own: sum{cells: 1}}
	width := interval.Point(over.Hi).Shift(-over.Lo)
	if !(width.Hi < math.Inf(1)) {
		c.remainder = [2]float64{width.Hi, width.Hi}
		c.errs = [2][2]float64{c.remainder, c.remainder}
		return c
	}
	var ranges [2]span
	c.own.boundScale, ranges = l.model(over)
	smooth, f := l.boxes.Smooth(), l.boxes.Range(weighted)
	disagreement := l.estimate(c)
	const overflow, underflow = 1e290, 1e-290
	if !(over.Lo < c.cut && c.cut < over.Hi) || f.Mig() > overflow {
		c.cut = math.NaN()
	}
	for k := range 2 {
		m, mean := &l.integrands[k], tighten(ranges[k], l.curves[k].Mean(over, over))
		c.own.bounds[k] = mean.Mul(width)
		c.remainder[k] = c.own.boundScale + math.Log(mean.Width())
		proven := c.remainder[k] + math.Log(width.Hi)
		estimated := proven
		switch {
		case math.IsInf(proven, 1):
			// Near a pole there is no bound, and the cell's own size stands for its error.
			if width.Hi <= 1e-6*max(over.Mag(), min(1, l.reach.Width())) || math.IsNaN(c.cut) {
				proven, estimated = nothing, c.own.scale+math.Log(min(c.own.size[k], math.MaxFloat64))
			}
		case math.IsNaN(c.cut) || mean.Mag() < underflow:
			proven, estimated = nothing, nothing
		case smooth && c.remainder[k] > inherited[k]-0.1 && mean.Width() < accuracy*mean.Mig():
			// What is left is rounding, or doubt about a constant.
			proven, estimated = nothing, min(proven, c.own.scale+math.Log(disagreement[k]))
		case smooth && c.remainder[k] < inherited[k]-math.Log(4):
			// The remainder falls as a smooth function's does, so the rule's higher order
			// counts. That of a spike would not fall.
			share := m.Rem / (math.Abs(m.Poly[1]) + math.Abs(m.Poly[2]) + m.Rem)
			estimated = min(proven, max(proven+3*math.Log(share), c.own.scale+math.Log(disagreement[k])))
		}
		if math.IsNaN(estimated) {
			estimated = proven
		}
		c.errs[proving][k], c.errs[estimating][k] = proven, estimated
	}
	return c
}

// tighten returns the part of r within other, which may have been lost to overflow.
func tighten(r, other span) span {
	if both := r.Intersect(other); !both.IsEmpty() {
		return both
	}
	return r
}

// estimate applies the rules to a cell, and returns how far they differ.
func (l *line) estimate(c *cell) (disagreement [2]float64) {
	inner := span{Lo: interval.Up(c.over.Lo), Hi: interval.Down(c.over.Hi)}
	if inner.IsEmpty() { // the mode itself may be an exception
		inner = interval.Point(c.over.Hi)
		if c.over.Lo < l.mode {
			inner = interval.Point(c.over.Lo)
		}
	}
	x, width := l.nodes[0][:0], c.over.Hi-c.over.Lo
	for _, r := range rules {
		for _, t := range r.nodes {
			x = append(x, inner.Clamp(c.over.Lo+t*width))
		}
	}
	l.points.Batch(l.nodes[:1], l.nodes[1:])
	w, f := l.nodes[1+weight], l.nodes[1+weighted]
	if c.own.scale = slices.Max(w); c.own.scale == nothing {
		return disagreement
	}
	var values, sizes [2][2]float64
	for i, r := range rules {
		for j, share := range r.weights {
			if mass := width * share * math.Exp(w[j]-c.own.scale); mass != 0 {
				for k, v := range [2]float64{mass, mass * f[j]} {
					values[i][k] += v
					sizes[i][k] += math.Abs(v)
				}
			}
		}
		w, f = w[len(r.nodes):], f[len(r.nodes):]
	}
	c.own.value, c.own.size = values[0], sizes[0]
	return [2]float64{math.Abs(values[0][0] - values[1][0]), math.Abs(values[0][1] - values[1][1])}
}

func (l *line) half(c *cell, i int) *cell {
	if c.halves[i] == nil {
		c.halves[i] = l.newCell([2]span{{Lo: c.over.Lo, Hi: c.cut}, {Lo: c.cut, Hi: c.over.Hi}}[i], c.remainder)
	}
	return c.halves[i]
}

// mostCells ends the refinement of an integrand that is too rough.
const mostCells = 20_000

// uncut returns the sum over a cell as it stands.
func (c *cell) uncut(p purpose) sum {
	s := c.own
	if s.err, s.worst = c.errs[p], c.errs[p]; math.IsNaN(c.cut) {
		s.worst = [2]float64{nothing, nothing}
	}
	return s
}

// whole returns the sum over a finite cell.
func (l *line) whole(c *cell, g grain) sum {
	if !c.tooCoarse(g) {
		return c.uncut(g.purpose)
	}
	for i := range c.sums {
		if c.sums[i].grain == g {
			return c.sums[i].sum
		}
	}
	s := l.whole(l.half(c, 0), g)
	if s.cells > mostCells {
		s = s.plus(l.half(c, 1).uncut(g.purpose))
	} else {
		s = s.plus(l.whole(l.half(c, 1), g))
	}
	const remembered = 12
	if len(c.sums) == remembered {
		c.sums = slices.Delete(c.sums, 0, 1)
	}
	c.sums = append(c.sums, knownSum{g, s})
	return s
}

// part returns the sum over a cell from its end nearer the mode up to z.
func (l *line) part(c *cell, z float64, g grain) sum {
	near, stretch := 0, span{Lo: c.over.Lo, Hi: z}
	if z < l.mode {
		near, stretch = 1, span{Lo: z, Hi: c.over.Hi}
	}
	switch {
	case stretch == c.over:
		return l.whole(c, g)
	case !c.tooCoarse(g):
		if c.stub == nil || c.stub.over != stretch {
			c.stub = l.newCell(stretch, c.inherited)
		}
		return l.whole(c.stub, g)
	case l.half(c, near).over.Contains(z):
		return l.part(c.halves[near], z, g)
	}
	return l.whole(c.halves[near], g).plus(l.part(l.half(c, 1-near), z, g))
}

// upTo integrates from the mode to z, which is another point. It refines until the
// errors are within tolerance of the sizes, and returns the share that they came to.
func (l *line) upTo(z float64, p purpose, tolerance float64) (s sum, reached float64) {
	i, side := 1, span{Lo: l.mode, Hi: l.reach.Hi}
	if z < l.mode {
		i, side = 0, span{Lo: l.reach.Lo, Hi: l.mode}
	}
	if l.roots[i] == nil {
		l.roots[i] = l.newCell(side, [2]float64{math.NaN(), math.NaN()})
	}
	// negligible is the log of a mean that counts as 0.
	const mostPasses, longestStep, negligible = 500, 8, -290 * math.Ln10
	g := grain{p, [2]float64{math.MaxFloat64, math.MaxFloat64}}
	for range mostPasses {
		s = l.part(l.roots[i], z, g)
		before, noise := g, 0.0
		if s.scale > nothing { // a huge log likelihood has few digits left
			noise = 4e-15 * math.Abs(s.scale)
		}
		reached = 0
		for k := range 2 {
			if s.err[k] == nothing {
				continue
			}
			share := s.err[k] - s.scale - max(math.Log(s.size[k]), math.Log(s.size[weight])+negligible) - noise
			reached = max(reached, math.Exp(share)-noise)
			// Levels are even numbers, so that sums are found again.
			if excess := share - math.Log(tolerance+noise); excess > 0 && s.worst[k]+math.Log(float64(s.cells)) > s.err[k]-3 {
				g.level[k] = min(g.level[k], interval.Down(s.worst[k]), 2*math.Floor((s.worst[k]-min(excess, longestStep))/2))
			}
		}
		if g == before || s.cells > mostCells {
			break
		}
	}
	return s, reached
}
