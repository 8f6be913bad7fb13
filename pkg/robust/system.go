package robust

import (
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// The outputs of a system's tape. One for each row follows.
const (
	outSupport = iota
	outQuantity
	outLogLikelihood
	outRows
)

const (
	epsilon = 0x1p-52
	// largest is the greatest magnitude of a formula at a point that a prior may use.
	largest = 1e300
)

// ErrFreeMean means that a variance is constrained while its mean is not fixed.
var ErrFreeMean = errors.New("a constraint on a variance needs another that fixes the mean")

// row is a moment constraint in the form E[h] = 0 or E[h] <= 0, where h is the
// difference between a formula and its limit.
type row struct {
	equal bool
	// limit is the magnitude from which the rounding of h is judged.
	limit float64
}

// system is a problem compiled to one tape, with its evaluators.
type system struct {
	tape  *formula.Tape
	nodes []formula.Node // the tape's outputs
	rows  []row
	space taylor.Space

	// sides enclose the support. They are nil if it is proven to be empty.
	sides   []interval.Interval
	integer []bool
	// anyInteger and endless say whether some variable is an integer, or has no end.
	anyInteger, endless bool
	// unit is a natural length for each variable.
	unit  []float64
	edges [][]float64
	// ownRange encloses the quantity on the support.
	ownRange interval.Interval
	hasData  bool

	points *formula.Differentiator
	boxes  *formula.Modeller
	// evaluations counts calls of both; undefined is the first NaN that they met.
	evaluations int64
	undefined   *formula.UndefinedError
	// overflowed is set once a point is passed over because a formula overflows there.
	overflowed bool
	clean      []float64
	point      formula.Box
	gauge      *gauge
	// leeway is the options' Rounding.
	leeway float64
	// sources, if set, are checked for accuracy in place of the outputs.
	sources *sources
	// trusted marks the outputs, or the sources, that need no such check.
	trusted map[int]bool
}

func newSystem(g *formula.Graph, quantity, logLikelihood formula.Node, moments []constraints.Moment, events []formula.Node, asRows bool) *system {
	support := g.All(events)
	s := &system{nodes: []formula.Node{support, quantity, logLikelihood}, space: taylor.NewSpace(len(g.Domain()))}
	for _, m := range moments {
		s.addMoment(g, m, asRows)
	}
	_, fixed := g.Constant(logLikelihood)
	s.hasData = !fixed
	s.tape = g.Tape(s.nodes...)
	s.points, s.boxes = s.tape.Differentiator(), s.tape.Modeller()
	s.clean = make([]float64, len(s.nodes))

	whole := s.tape.Whole()
	if slices.ContainsFunc(whole.Sides, interval.Interval.IsEmpty) || !s.boxes.Narrow(whole, outSupport) {
		return s
	}
	s.sides = whole.Sides
	var used formula.VariableSet
	for _, n := range s.nodes {
		used |= g.Variables(n)
	}
	for i, v := range s.tape.Domain() {
		if !used.Has(i) {
			s.sides[i] = interval.Point(s.sides[i].Clamp(0))
		}
		s.integer = append(s.integer, v.Integer)
		s.anyInteger = s.anyInteger || v.Integer
		s.endless = s.endless || math.IsInf(s.sides[i].Mag(), 1)
	}
	s.boxes.Model(whole.Clone())
	if s.ownRange = s.boxes.Range(outQuantity); !g.IsEvent(quantity) && g.Switches(quantity) != nil {
		s.ownRange = s.ownRange.Intersect(rangeByCases(g.Tape(quantity), s.sides))
	}
	s.edges = s.boxes.Edges(s.sides)
	s.findUnits()
	s.findTypical()
	s.point = whole.Clone()
	return s
}

// rangeByCases encloses a tape's output within the sides. Taking its first few kinks and
// comparisons case by case shows that max(x, -x/2) is never negative.
func rangeByCases(tape *formula.Tape, sides []interval.Interval) interval.Interval {
	const mostBoxes = 16
	models, all := tape.Modeller(), interval.Empty()
	open := []formula.Box{{Sides: slices.Clone(sides)}}
	for i := 0; i < len(open); i++ {
		if !models.Model(open[i]) {
			continue
		}
		forks := models.Fork()
		if forks == nil || len(open) >= mostBoxes {
			all = all.Hull(models.Range(0))
			continue
		}
		for _, a := range forks {
			open = append(open, open[i].Assuming(a))
		}
	}
	return all
}

// addMoment adds a moment's rows. A limit at the end of the formula's own range
// is met only by priors that keep the formula there, so it joins the support, unless asRows.
func (s *system) addMoment(g *formula.Graph, m constraints.Moment, asRows bool) {
	own, low, high := g.Range(m.F), g.Const(m.Low), g.Const(m.High)
	add := func(h formula.Node, equal bool, limit float64) {
		if g.IsEvent(m.F) { // only the limit itself is rounded
			limit /= 8
		}
		s.nodes, s.rows = append(s.nodes, h), append(s.rows, row{equal, math.Abs(limit)})
	}
	// The enclosure of a call at a point is too wide to settle a comparison.
	switch support, exact := &s.nodes[outSupport], !g.HasCall(m.F) && (!asRows || g.IsEvent(m.F)); {
	case m.High == own.Lo && exact:
		*support = g.And(*support, g.Compare(formula.LessOrEqual, m.F, high))
	case m.Low == own.Hi && exact:
		*support = g.And(*support, g.Compare(formula.GreaterOrEqual, m.F, low))
	case m.Low == m.High:
		add(g.Sub(m.F, high), true, m.High)
	default:
		if !(m.High >= own.Hi) && m.High < math.Inf(1) {
			add(g.Sub(m.F, high), false, m.High)
		}
		if !(m.Low <= own.Lo) && m.Low > math.Inf(-1) {
			add(g.Sub(low, m.F), false, m.Low)
		}
	}
}

// core returns the part of a side that is within a unit of its point nearest to 0.
func (s *system) core(i int) interval.Interval {
	return s.sides[i].Intersect(interval.Interval{Lo: -s.unit[i], Hi: s.unit[i]}.Shift(s.sides[i].Clamp(0)))
}

// free returns the number of variables that can vary.
func (s *system) free() (count int) {
	for _, side := range s.sides {
		if !side.IsPoint() {
			count++
		}
	}
	return count
}
