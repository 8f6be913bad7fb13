package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// Integrand is Weight·exp(LogDensity) on the part of the variables' ranges where
// every event in Support holds, and 0 wherever it is undefined. Integer variables
// are summed over. LogDensity should be shifted so that the integral is far from
// overflow and underflow.
type Integrand struct {
	Graph              *formula.Graph
	Weight, LogDensity formula.Node
	Support            []formula.Node
}

// Aim says when an enclosure is narrow enough: once either width is met, or the
// boxes are spent.
type Aim struct {
	// Absolute is a width, and Relative one as a share of the integral's magnitude.
	Absolute, Relative float64
	// Boxes limits the boxes that are examined. The default is DefaultBoxes.
	Boxes int64
}

// DefaultBoxes is some tens of milliseconds of work on a short formula.
const DefaultBoxes = 20000

// Enclose returns an interval that is proven to contain the integral, and the
// number of boxes that it examined. An end is infinite if a tail or a pole could
// not be bounded. It adds nodes to the graph.
//
// On each box it integrates a Taylor model exactly. With one real variable the model is of high order, and
// kinks and jumps are cut out. Otherwise the width falls with the cube of the boxes' size: with the
// square along a kink, and with the size itself along a jump that is not parallel to an axis.
func Enclose(in Integrand, aim Aim) (integral interval.Interval, boxes int64) {
	g := in.Graph
	c := newCover(g, []formula.Node{g.Mul(in.Weight, g.Apply(formula.Exp, in.LogDensity))}, in.Support)
	_, integral = c.refine(aim, func(x *cell) {
		x.integral = c.integral(0, x.sides)
		x.doubt, x.size = x.integral.Width(), x.integral.Mig()
	})
	return integral, c.examined
}

// cell is a box with an enclosure of its integral.
type cell struct {
	sides    box
	integral interval.Interval
	// doubt is the enclosure's width, and size what that is small beside once only rounding is left.
	doubt, size float64
	across      int     // the variable to cut next, or -1 if none can be
	at          float64 // where to cut it, or NaN for the middle

	// An atlas keeps each integrand's curve, or else a bound on its integral.
	curves []taylor.Curve
	bounds []float64
}

// cover encloses the integrals of some products over boxes. They are its tape's first outputs, and the
// support is the last.
type cover struct {
	tape     *formula.Tape
	products int
	// boxes belongs to the tracer, if there is one real variable, and else to the modeller.
	boxes    *formula.Encloser
	tracer   *formula.Tracer
	modeller *formula.Modeller
	// edges holds, for each variable, the values at which the integrand may change form.
	edges    [][]float64
	examined int64

	current formula.Box
	means   []interval.Interval
}

func oneReal(g *formula.Graph) bool {
	d := g.Domain()
	return len(d) == 1 && !d[0].Integer && !d[0].Range.IsPoint()
}

func newCover(g *formula.Graph, products, support []formula.Node) *cover {
	t := g.Tape(append(products, g.All(support))...)
	c := &cover{tape: t, products: len(products), means: make(box, len(t.Domain()))}
	if oneReal(g) {
		c.tracer = t.Tracer()
		c.boxes = c.tracer.Encloser
	} else {
		c.modeller = t.Modeller()
		c.boxes = c.modeller.Encloser
	}
	c.edges = c.boxes.Edges(t.Whole().Sides)
	return c
}

// refine cuts the cells with most doubt until their sum meets the aim. Each is filled in by
// assess, once its box has been modelled.
func (c *cover) refine(aim Aim, assess func(*cell)) ([]cell, interval.Interval) {
	if aim.Boxes <= 0 {
		aim.Boxes = DefaultBoxes
	}
	cells := []cell{c.examine(c.tape.Whole().Sides, 0, assess)}
	for {
		var sum interval.Interval
		var worst, stuck float64
		for i := range cells {
			if sum = sum.Add(cells[i].integral); cells[i].across >= 0 {
				worst = max(worst, cells[i].doubt)
			} else {
				stuck += cells[i].doubt
			}
		}
		count := float64(len(cells))
		allowed := max(aim.Absolute, aim.Relative*sum.Mig(), 1.25*stuck)
		if sum.Width() <= allowed || worst*count <= allowed/8 || c.examined >= aim.Boxes {
			return cells, sum
		}
		threshold := min(worst, max(worst/8, allowed/count))
		for i := range cells {
			if parent := &cells[i]; parent.across >= 0 && parent.doubt >= threshold && c.examined < aim.Boxes {
				low, high := c.halve(parent, assess)
				cells[i] = low
				cells = append(cells, high)
			}
		}
	}
}

// halve cuts a cell. Smooth halves that both keep its slight doubt are left with rounding, and are not cut again.
func (c *cover) halve(parent *cell, assess func(*cell)) (low, high cell) {
	const slight = 1e-7
	below, above := c.cut(parent)
	low, high = c.examine(below, parent.across+1, assess), c.examine(above, parent.across+1, assess)
	kept := func(x *cell) bool { return x.doubt < slight*x.size && x.doubt/x.size > 0.9*parent.doubt/parent.size }
	if c.tracer != nil && math.IsNaN(parent.at) && kept(&low) && kept(&high) && low.doubt+high.doubt > 0.9*parent.doubt {
		low.across, high.across = -1, -1
	}
	return low, high
}

// summed reports whether variable i is summed over: a range of one point is a
// sum of one term.
func (c *cover) summed(i int) bool {
	v := c.tape.Domain()[i]
	return v.Integer || v.Range.IsPoint()
}

// examine makes the cell of a box. Where nothing shows which variable to cut,
// they take turns, from the given one on.
func (c *cover) examine(sides box, turn int, assess func(*cell)) cell {
	c.examined++
	b := &c.current
	b.Sides, b.Assumed = append(b.Sides[:0], sides...), b.Assumed[:0]
	for i, side := range sides {
		if !c.summed(i) { // faces have no volume, and may lie on the edge of an event
			b.Assumed = append(b.Assumed, formula.Assumption{Pivot: i, Within: side, OpenLo: true, OpenHi: true})
		}
	}
	x := cell{sides: sides, integral: interval.Entire(), doubt: math.Inf(1), at: math.NaN()}
	if c.tracer != nil && c.tracer.Trace(*b) {
		if !c.boxes.Smooth() {
			x.at = c.tracer.Cut()
		}
		assess(&x)
	} else if c.modeller != nil && c.modeller.Model(*b) {
		assess(&x)
	}
	x.across = c.choose(sides, turn)
	return x
}

// integral encloses that of product k over the box that was modelled last.
func (c *cover) integral(k int, sides box) interval.Interval {
	zero := interval.Point(0)
	values, support := c.boxes.Range(k), c.boxes.Range(c.products)
	if values.IsEmpty() || values == zero || !(support.Hi > 0) {
		return zero
	}
	volume, endless := interval.Point(1), 0
	for i, side := range sides {
		if math.IsInf(side.Mag(), 1) {
			endless++
		} else {
			volume = volume.Mul(c.length(i, side))
		}
	}
	switch {
	case endless > 0:
		values = c.tail(k, sides, endless)
	case math.IsInf(values.Mag(), 1):
		values = c.nearPole(k, sides, values)
	case !c.throughout(k):
	case c.tracer != nil:
		values = values.Intersect(c.tracer.Output(k).Mean(sides[0], sides[0]))
	default:
		values = values.Intersect(c.modelMean(k, sides))
	}
	if endless == 0 && !c.throughout(k) {
		values = values.Hull(zero)
	}
	if values.IsEmpty() {
		return interval.Entire()
	}
	return values.Mul(volume)
}

// throughout reports whether the last box lies within the support, with
// product k defined on all of it.
func (c *cover) throughout(k int) bool {
	return c.boxes.Total(k) && c.boxes.Total(c.products) && c.boxes.Range(c.products).Lo == 1
}

// exactIntegers is the magnitude up to which neighbouring boxes share no integer.
const exactIntegers = 1 << 52

// length returns the length of a finite side, or the number of its terms.
func (c *cover) length(i int, side interval.Interval) interval.Interval {
	width := interval.Point(side.Hi).Shift(-side.Lo)
	switch {
	case !c.summed(i):
		return width
	case side.Mag() < exactIntegers || !c.tape.Domain()[i].Integer:
		return width.Shift(1)
	}
	return interval.Interval{Hi: width.Shift(1).Hi}
}

// modelMean encloses the mean of product k's model over a finite box.
func (c *cover) modelMean(k int, sides box) interval.Interval {
	model := c.modeller.Output(k)
	if !(model.Rem+model.Norm() < math.Inf(1)) {
		return interval.Entire()
	}
	mean := interval.Interval{Lo: -model.Rem, Hi: model.Rem}
	at := len(model.Poly)
	for i, side := range slices.Backward(sides) {
		// Rounding may leave a side off the centre of the model's own variable.
		var variance interval.Interval
		c.means[i] = interval.Point(0)
		if mid, radius := side.MidRad(); radius > 0 {
			unit := interval.Point(radius)
			lo, hi := interval.Point(side.Lo).Shift(-mid).Div(unit), interval.Point(side.Hi).Shift(-mid).Div(unit)
			width := hi.Sub(lo)
			if c.means[i], variance = lo.Add(hi).Scale(0.5), width.Sqr(); c.summed(i) {
				variance = variance.Add(width.Scale(2).Div(unit))
			}
			if c.summed(i) && side.Mag() >= exactIntegers {
				return interval.Entire()
			}
		}
		at -= len(sides) - i
		row := interval.Point(model.Poly[1+i])
		for j, other := range c.means[i:] {
			row = row.Add(other.Scale(model.Poly[at+j]))
		}
		mean = mean.Add(row.Mul(c.means[i])).Add(variance.Scale(model.Poly[at]).Div(interval.Point(12)))
	}
	return mean.Shift(model.Poly[0])
}

// tail encloses the integral over a box's endless sides, from the order at which
// product k falls as each in turn is the greatest in magnitude, r.
func (c *cover) tail(k int, sides box, endless int) interval.Interval {
	var sum interval.Interval
	least := 0.0
	for _, side := range sides {
		if math.IsInf(side.Mag(), 1) {
			least = max(least, side.Mig())
		}
	}
	for i, side := range sides {
		if side.Mag() < math.Inf(1) {
			continue
		}
		far, ok := c.boxes.Recede(c.current, i)
		if !ok {
			return interval.Entire()
		}
		// Each other endless side has a length, or a count, of at most 3r.
		growth := far.Power(c.boxes.Growth(k))
		order := growth.Order + float64(endless-1)
		if !(order < -1) {
			return interval.Entire()
		}
		first := interval.Point(least).Pow(interval.Point(order))
		mass := first.Scale(least).Div(interval.Point(-1 - order))
		if c.summed(i) {
			mass = mass.Add(first)
		}
		mass = mass.Scale(2).Mul(interval.Point(3).PowInt(endless - 1))
		sum = sum.Add(growth.Coef.Mul(mass).Hull(interval.Point(0)))
	}
	return sum
}

// nearPole narrows the enclosure of product k's mean over a finite box, where
// it grows towards a face slowly enough to have one.
func (c *cover) nearPole(k int, sides box, mean interval.Interval) interval.Interval {
	for i, side := range sides {
		if c.summed(i) || !(side.Width() < math.Inf(1)) {
			continue
		}
		for _, upper := range [2]bool{false, true} {
			far := c.boxes.Approach(c.current, i, upper)
			if growth := far.Power(c.boxes.Growth(k)); growth.Order < 1 {
				// The mean of r^order is 1/(1 - order), but for the rounding of the width.
				rounding := interval.Interval{Lo: 1 - 0x1p-31, Hi: 1 + 0x1p-50}
				mean = mean.Intersect(growth.Coef.Mul(rounding).Div(interval.Point(1).Shift(-growth.Order)))
			}
		}
	}
	return mean
}

// choose returns the variable across which to cut the last box, or -1: one with
// an edge inside, else the nearest endless one, else the one most to blame.
func (c *cover) choose(sides box, turn int) int {
	best, most := -1, math.Inf(-1)
	endless := slices.ContainsFunc(sides, func(side interval.Interval) bool { return math.IsInf(side.Mag(), 1) })
	for k := range sides {
		i := (turn + k) % len(sides)
		side, merit := sides[i], 0.0
		if _, ok := c.edgeWithin(i, side); ok {
			return i
		}
		switch middle := formula.Middle(side); {
		case side.IsPoint(), !(side.Lo < middle && middle < side.Hi) && !(c.summed(i) && side.Mag() < exactIntegers):
			continue
		case endless && side.Mag() < math.Inf(1):
			continue
		case endless:
			merit = -side.Mig()
		case c.modeller != nil && c.throughout(0):
			merit = c.modeller.Output(0).Blame[i]
		}
		if best < 0 || merit > most {
			best, most = i, merit
		}
	}
	return best
}

// edgeWithin returns the middle one of the edges inside a continuous side.
func (c *cover) edgeWithin(i int, side interval.Interval) (float64, bool) {
	from, _ := slices.BinarySearch(c.edges[i], interval.Up(side.Lo))
	to, _ := slices.BinarySearch(c.edges[i], side.Hi)
	if from >= to || c.summed(i) {
		return 0, false
	}
	return c.edges[i][(from+to)/2], true
}

func (c *cover) cut(x *cell) (low, high box) {
	sides, i := x.sides, x.across
	edge, ok := c.edgeWithin(i, sides[i])
	if !ok {
		edge = x.at
	}
	if !math.IsNaN(edge) {
		low, high = slices.Clone(sides), slices.Clone(sides)
		low[i].Hi, high[i].Lo = edge, edge
		return low, high
	}
	below, above, _ := c.tape.Bisect(formula.Box{Sides: sides}, i)
	return below.Sides, above.Sides
}
