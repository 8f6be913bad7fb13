package averaged

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// A line averages formulas of one variable over the stretch from a mode to a point z.
// Its outputs are the log of the mean of exp(w), and the mean of f under that weight.
// Their enclosures are rigorous at every z but the mode itself.
type line struct {
	mode float64
	// reach holds the mode and every z.
	reach span
	// tolerance is the least relative width that an enclosure aims for.
	tolerance float64
	gaps      *gaps

	graph  *formula.Graph
	w, f   formula.Node
	cost   int
	points *formula.Differentiator
	boxes  *formula.Tracer
	roots  [2]*cell

	nodes                     [][]float64
	integrands, scratch, fits []taylor.Model
	curves                    [2]taylor.Curve
	lifted                    []taylor.Model

	// The last results.
	at     float64
	values [2]float64
	over   span
	ranges [2]span
	// total encloses the log of the weight's integral, if over is endless.
	total span
}

// newLine returns the line of two formulas of g that depend on variable x alone.
func newLine(g *formula.Graph, x int, w, f formula.Node, mode float64, reach span, tolerance float64, gaps *gaps) *line {
	l := &line{mode: mode, reach: reach, gaps: gaps, at: math.NaN(), over: interval.Empty()}
	var own []formula.Node
	l.graph, own = alone(g, x, w, f)
	l.w, l.f = own[0], own[1]
	t := l.graph.Tape(own...)
	l.cost, l.points, l.boxes = 8*t.Cost()+100, t.Differentiator(), t.Tracer()
	// At the second order, the error falls only with the cube of the number of cells.
	l.tolerance = min(max(tolerance, math.Pow(8*float64(t.Cost())/mostWork, 3)), max(tolerance, 1e-3))
	l.integrands, l.scratch, l.fits = space.Models(2), space.Models(6), space.Models(2)
	for range 3 {
		l.nodes = append(l.nodes, make([]float64, len(rules[0].nodes)+len(rules[1].nodes)))
	}
	return l
}

// alone copies formulas of variable x into a graph that has no other.
func alone(g *formula.Graph, x int, nodes ...formula.Node) (*formula.Graph, []formula.Node) {
	own := formula.NewGraph(g.Domain()[x : x+1])
	return own, own.Copy(g, make([]formula.Node, len(g.Domain())), nodes...)
}

// evaluate returns the outputs at z.
func (l *line) evaluate(z float64) [2]float64 {
	if z = l.reach.Clamp(z); z == l.mode || !(math.Abs(z) < math.Inf(1)) {
		return [2]float64{}
	}
	if z != l.at {
		s, reached := l.upTo(z, estimating, 1e-12)
		l.at, l.values = z, [2]float64{s.scale + math.Log(s.value[weight]/math.Abs(z-l.mode)), s.value[weighted] / s.value[weight]}
		switch {
		case !(reached <= accuracy):
			l.values = [2]float64{math.NaN(), math.NaN()}
		case s.value[weight] == 0:
			l.values = [2]float64{nothing, l.graph.Range(l.f).Clamp(0)}
		case math.IsInf(l.values[weighted], 0):
			l.values[weighted] = math.NaN()
		}
	}
	// Next to a pole at the mode there are too few numbers to integrate over.
	if math.IsNaN(l.values[weight]+l.values[weighted]) && math.Abs(z-l.mode) > 1e-3*math.Abs(l.mode)+1e-30*min(1, l.reach.Width()) {
		l.gaps.note(math.IsInf(l.reach.Mag(), 1) && math.Abs(z-l.mode) > distant, "its integrand overflows, has a pole or is too rough")
	}
	return l.values
}

// series returns output k at z, its derivative and half its second.
func (l *line) series(z float64, k int) [3]float64 {
	values, d := l.evaluate(z), z-l.mode
	if d == 0 || values[weight] == nothing {
		return [3]float64{values[k]}
	}
	l.points.Expand([]float64{l.reach.Clamp(z)}, []float64{1})
	w, f := l.points.Jet(weight), l.points.Jet(weighted)
	// share is the rate at which the weight up to z grows, relative to itself.
	share, lead := math.Exp(w[0]-values[weight])/d, f[0]-values[weighted]
	if share == 0 {
		return [2][3]float64{{values[k], -1 / d, 0.5 / d / d}, {values[k]}}[k]
	}
	// On a stretch where the integrands are straight, the exact forms cancel.
	straight := func(lead, slope, size float64) bool {
		return math.Abs(w[1]*d) < 1e-3 && math.Abs(lead-slope*d/2) <= 1e-3*math.Abs(slope*d)+1e-13*size
	}
	growth := share * (w[1] - share)
	switch {
	case k == weight && straight(share*d-1, w[1], 1+math.Abs(w[0])):
		return [3]float64{values[k], w[1] / 2, w[2]/3 + w[1]*w[1]/24}
	case k == weight:
		return [3]float64{values[k], share - 1/d, (growth + 1/d/d) / 2}
	case straight(lead, f[1], math.Abs(f[0])):
		return [3]float64{values[k], f[1] / 2, f[2]/3 + f[1]*w[1]/12}
	}
	return [3]float64{values[k], share * lead, (growth*lead + share*(f[1]-share*lead)) / 2}
}

// fit sets l.ranges and l.fits to enclosures and models of the outputs over z.
func (l *line) fit(z span) {
	if z == l.over {
		return
	}
	l.over, l.ranges, l.total = z, [2]span{interval.Entire(), interval.Entire()}, interval.Entire()
	l.fits[weight].Unknown()
	l.fits[weighted].Unknown()
	switch {
	case z == interval.Point(l.mode), math.IsInf(z.Mig(), 1):
	case z.Contains(l.mode):
		l.fitAtMode(z)
	default:
		l.fitBeyond(z)
	}
}

// fitAtMode averages the integrands' own models, which hold all the way to the mode.
func (l *line) fitAtMode(z span) {
	scale, ranges := l.model(z)
	if l.ranges = [2]span{l.boxes.Range(weight), l.boxes.Range(weighted)}; !(z.Width() < math.Inf(1)) {
		return
	}
	m, means := place(l.mode, z), l.scratch[:2]
	for k := range means {
		p := l.integrands[k].Poly
		half, third := interval.Point(p[1]).Scale(0.5), interval.Point(p[2]).Div(three)
		slope := half.Add(third.Mul(m))
		assign(&means[k], slope.Mul(m).Shift(p[0]).Add(within(l.integrands[k].Rem)), slope, third)
	}
	l.divide(&l.fits[weighted], &means[weighted], &means[weight], ranges[weight])
	l.logarithm(&means[weight], ranges[weight], scale)
}

// fitBeyond adds the integral of the integrands' models to that up to z's nearer end.
func (l *line) fitBeyond(z span) {
	near, direction := z.Lo, 1.0
	if z.Hi < l.mode {
		near, direction = z.Hi, -1
	}
	distance := func(z span) span { return z.Shift(-l.mode).Abs() }
	outputs := func(s *sum, gone span) [2]span {
		return [2]span{s.bounds[weight].Div(gone).Log().Shift(max(s.boundScale, -math.MaxFloat64)), s.bounds[weighted].Div(s.bounds[weight])}
	}
	if z.IsPoint() {
		s, _ := l.upTo(near, proving, l.tolerance)
		l.ranges = outputs(&s, distance(z))
		return
	}
	// The integral up to a wide box need not be known much better than that across it.
	share := z.Width() / distance(z).Hi
	if !(share < 1) {
		share = min(1, 1/distance(z).Lo)
	}
	s, _ := l.upTo(near, proving, max(l.tolerance, share*share*share/4096))
	scale, ranges := l.model(z)
	// Each mean lies between that up to the near end and the values beyond it.
	for k, before := range outputs(&s, distance(interval.Point(near))) {
		l.ranges[k] = before.Hull(l.boxes.Range(k))
	}
	if !(z.Width() < math.Inf(1)) {
		if l.addTail(&s, z) {
			l.ranges[weighted] = tighten(l.ranges[weighted], outputs(&s, distance(z))[weighted])
			l.total = s.bounds[weight].Log().Shift(s.boundScale)
		}
		return
	}
	top := max(scale, s.boundScale)
	mid, radius := z.MidRad()
	t, by, totals := place(near, z), shrink(scale, top), l.scratch[:2]
	for k := range totals {
		m, step := &l.integrands[k], by.Scale(direction*radius)
		c0, c1, c2 := step.Scale(m.Poly[0]), step.Scale(m.Poly[1]).Scale(0.5), step.Scale(m.Poly[2]).Div(three)
		before, rest := s.bounds[k].Mul(shrink(s.boundScale, top)), within(m.Rem).Mul(by).Scale(z.Width())
		// The cube of the coordinate is within 1/4 of 3/4 of it.
		constant := before.Sub(c2.Mul(t).Add(c1).Mul(t).Add(c0).Mul(t)).Add(rest).Add(c2.Mul(within(0.25)))
		assign(&totals[k], constant, c0.Add(c2.Scale(0.75)), c1)
		ranges[k] = before.Add(ranges[k].Mul(by).Mul(span{Hi: z.Width()}))
	}
	l.divide(&l.fits[weighted], &totals[weighted], &totals[weight], ranges[weight])
	length, mean := &totals[weighted], &l.scratch[2]
	assign(length, distance(interval.Point(mid)), interval.Point(direction*radius), span{})
	l.divide(mean, &totals[weight], length, distance(z))
	l.logarithm(mean, ranges[weight].Div(distance(z)), top)
}

// addTail widens s by what an endless stretch may add, if its weight dies away.
func (l *line) addTail(s *sum, z span) bool {
	if s.boundScale == nothing || l.boxes.Range(weight).Hi > s.boundScale-4 {
		return false
	}
	g := formula.NewGraph([]formula.Variable{{Range: z}})
	own := g.Copy(l.graph, identity(1), l.w, l.f)
	tail := quadrature.Integrand{Graph: g, LogDensity: g.Sub(own[weight], g.Const(s.boundScale))}
	for k, f := range [2]formula.Node{g.Const(1), g.Apply(formula.Abs, own[weighted])} {
		tail.Weight = f
		most, _ := quadrature.Enclose(tail, quadrature.Aim{Absolute: l.tolerance * s.bounds[k].Mag(), Relative: 1, Boxes: 64})
		s.bounds[k] = s.bounds[k].Add([2]span{{Hi: most.Hi}, within(most.Hi)}[k])
	}
	return !s.bounds[weight].IsEmpty()
}

// assign makes m a model of the quadratics with coefficients in the intervals.
func assign(m *taylor.Model, coefficients ...span) {
	var rest span
	m.Start(0, 0)
	for i, c := range coefficients {
		if !(c.Mag() < math.Inf(1)) {
			m.Unknown()
			return
		}
		mid, radius := c.MidRad()
		m.Poly[i], rest = mid, rest.Shift(radius)
	}
	m.Rem = rest.Hi
	space.Measure(m)
}

// divide sets m to a model of a/b, where b lies in r. It takes out the quotient at
// the centre, so that what a and b have in common adds little to the remainder.
func (l *line) divide(m, a, b *taylor.Model, r span) {
	over := b.Reach(space.Sharpen(b, r))
	if m.Unknown(); !(over.Lo > 0 && a.Rem+b.Rem < math.Inf(1)) {
		return
	}
	rest, inverse, product := &l.scratch[3], &l.scratch[4], &l.scratch[5]
	centre, at := a.Poly[0]/b.Poly[0], interval.Point(b.Poly[0]).Recip()
	rest.Start(0, 0)
	rest.AddScaled(1, 0, a)
	rest.AddScaled(-centre, 0, b)
	space.Measure(rest)
	space.Apply(inverse, b, over, taylor.Enclosed(at, at.Sqr().Neg(), at.PowInt(3)), over.Recip().PowInt(4).Scale(6).Hi)
	space.Settle(inverse, over.Recip())
	space.Multiply(product, rest, inverse)
	space.Measure(product)
	m.Start(centre, 0)
	m.AddScaled(1, 0, product)
	space.Settle(m, interval.Entire())
}

// logarithm fits the first output, given the mean weight in units of exp(scale).
func (l *line) logarithm(mean *taylor.Model, r span, scale float64) {
	if scale == nothing {
		l.ranges[weight] = interval.Point(nothing)
		return
	}
	r = space.Sharpen(mean, r)
	l.ranges[weight] = tighten(l.ranges[weight], r.Log().Shift(scale))
	if over := mean.Reach(r); over.Lo > 0 && mean.Rem < math.Inf(1) {
		at := interval.Point(mean.Poly[0])
		series := taylor.Enclosed(at.Log().Shift(scale), at.Recip(), at.Recip().Sqr().Scale(-0.5))
		space.Apply(&l.fits[weight], mean, over, series, over.Recip().PowInt(3).Scale(2).Hi)
		space.Settle(&l.fits[weight], l.ranges[weight])
	}
}
