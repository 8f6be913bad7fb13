package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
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
// On each box it integrates a Taylor model exactly, so the width falls with the
// cube of the boxes' size: with the square along a kink, and with the size itself
// along a jump that is not parallel to an axis.
func Enclose(in Integrand, aim Aim) (integral interval.Interval, boxes int64) {
	if aim.Boxes <= 0 {
		aim.Boxes = DefaultBoxes
	}
	c := newCover(in)
	cells := []cell{c.examine(c.tape.Whole().Sides, 0)}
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
			return sum, c.examined
		}
		threshold := min(worst, max(worst/8, allowed/count))
		for i := range cells {
			if parent := cells[i]; parent.across >= 0 && parent.doubt >= threshold && c.examined < aim.Boxes {
				low, high := c.cut(parent.sides, parent.across)
				cells[i] = c.examine(low, parent.across+1)
				cells = append(cells, c.examine(high, parent.across+1))
			}
		}
	}
}

// cell is a box with an enclosure of its integral.
type cell struct {
	sides    box
	integral interval.Interval
	doubt    float64 // the enclosure's width
	across   int     // the variable to cut next, or -1 if none can be
}

// The outputs of a cover's tape.
const (
	productOutput = iota
	supportOutput
)

// cover encloses an integrand's integral over boxes.
type cover struct {
	tape     *formula.Tape
	modeller *formula.Modeller
	// edges holds, for each variable, the values at which the integrand may change form.
	edges    [][]float64
	examined int64

	current formula.Box
	means   []interval.Interval
}

func newCover(in Integrand) *cover {
	g := in.Graph
	support := g.All(in.Support)
	t := g.Tape(g.Mul(in.Weight, g.Apply(formula.Exp, in.LogDensity)), support)
	c := &cover{tape: t, modeller: t.Modeller(), means: make(box, len(t.Domain()))}
	c.edges = c.modeller.Edges(t.Whole().Sides)
	return c
}

// summed reports whether variable i is summed over: a range of one point is a
// sum of one term.
func (c *cover) summed(i int) bool {
	v := c.tape.Domain()[i]
	return v.Integer || v.Range.IsPoint()
}

// examine makes the cell of a box. Where nothing shows which variable to cut,
// they take turns, from the given one on.
func (c *cover) examine(sides box, turn int) cell {
	c.examined++
	b := &c.current
	b.Sides, b.Assumed = append(b.Sides[:0], sides...), b.Assumed[:0]
	for i, side := range sides {
		if !c.summed(i) { // faces have no volume, and may lie on the edge of an event
			b.Assumed = append(b.Assumed, formula.Assumption{Pivot: i, Within: side, OpenLo: true, OpenHi: true})
		}
	}
	m, integral := c.modeller, interval.Entire()
	if m.Model(*b) {
		integral = c.integral(sides)
	}
	if integral.IsEmpty() {
		integral = interval.Entire()
	}
	return cell{sides, integral, integral.Width(), c.choose(sides, turn)}
}

// integral encloses the integral over the box that was modelled last.
func (c *cover) integral(sides box) interval.Interval {
	m, zero := c.modeller, interval.Point(0)
	values, support := m.Range(productOutput), m.Range(supportOutput)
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
		return c.tail(sides, endless).Mul(volume)
	case math.IsInf(values.Mag(), 1):
		values = c.nearPole(sides, values)
	case c.throughout():
		values = values.Intersect(c.modelMean(sides))
	}
	if !c.throughout() {
		values = values.Hull(zero)
	}
	return values.Mul(volume)
}

// throughout reports whether the last box lies within the support, with the
// product defined on all of it.
func (c *cover) throughout() bool {
	m := c.modeller
	return m.Total(productOutput) && m.Total(supportOutput) && m.Range(supportOutput).Lo == 1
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

// modelMean encloses the mean of the product's model over a finite box.
func (c *cover) modelMean(sides box) interval.Interval {
	model := c.modeller.Output(productOutput)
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
// the product falls as each in turn is the greatest in magnitude, r.
func (c *cover) tail(sides box, endless int) interval.Interval {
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
		far, ok := c.modeller.Recede(c.current, i)
		if !ok {
			return interval.Entire()
		}
		// Each other endless side has a length, or a count, of at most 3r.
		growth := far.Power(c.modeller.Growth(productOutput))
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

// nearPole narrows the enclosure of the product's mean over a finite box, where
// it grows towards a face slowly enough to have one.
func (c *cover) nearPole(sides box, mean interval.Interval) interval.Interval {
	for i, side := range sides {
		if c.summed(i) || !(side.Width() < math.Inf(1)) {
			continue
		}
		for _, upper := range [2]bool{false, true} {
			far := c.modeller.Approach(c.current, i, upper)
			if growth := far.Power(c.modeller.Growth(productOutput)); growth.Order < 1 {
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
	blame := c.modeller.Output(productOutput).Blame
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
		case c.throughout():
			merit = blame[i]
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

func (c *cover) cut(sides box, i int) (low, high box) {
	if edge, ok := c.edgeWithin(i, sides[i]); ok {
		low, high = slices.Clone(sides), slices.Clone(sides)
		low[i].Hi, high[i].Lo = edge, edge
		return low, high
	}
	below, above, _ := c.tape.Bisect(formula.Box{Sides: sides}, i)
	return below.Sides, above.Sides
}
