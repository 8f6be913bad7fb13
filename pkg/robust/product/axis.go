package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

// axis is where the atoms may lie along one variable.
type axis struct {
	side    interval.Interval
	integer bool
	// unit is a natural length, and edges are where a formula changes form.
	unit  float64
	edges []float64
	// polar says that a formula depends on the order of magnitude of values near 0.
	polar bool
	// An atom of a symmetric variable lies above the centre, and stands for itself
	// and its mirror image.
	symmetric bool
	centre    float64
}

func (a *axis) endless() bool { return math.IsInf(a.side.Mag(), 1) }

func (s *system) findAxes() {
	g := s.Graph
	nodes := s.formulas()
	tape := g.Tape(nodes...)
	boxes, whole := tape.Modeller(), tape.Whole()
	if slices.ContainsFunc(whole.Sides, interval.Interval.IsEmpty) || !boxes.Narrow(whole, outSupport) {
		return
	}
	boxes.Model(whole.Clone())
	s.ownRange = boxes.Range(outQuantity)
	axes := make([]axis, len(whole.Sides))
	for i, edges := range boxes.Edges(whole.Sides) {
		axes[i] = axis{side: whole.Sides[i], integer: tape.Domain()[i].Integer, edges: edges}
	}
	for _, bend := range g.Bends(nodes...) {
		for _, i := range members(g.Variables(bend.Argument)) {
			a, r := &axes[i], g.Range(bend.Argument)
			a.polar = a.polar || bend.Shape == formula.Pole && !a.integer && r.Mig() <= 1e-3*r.Mag() && a.side.Mig() <= 1e-3*a.side.Mag()
		}
	}
	for _, shape := range s.Class.Shapes {
		if a := &axes[shape.Variable]; !a.symmetric && !a.fold(shape.Centre) {
			return
		}
	}
	points := tape.Evaluator()
	rows := endless.Rows{
		Sides: whole.Sides, Limit: func(r int) float64 { return s.rows[r].limit },
		At: func(x []float64) []float64 { return points.At(x)[outRows:] },
	}
	for i := range axes {
		a := &axes[i]
		if a.unit = min(a.side.Width(), largest); !a.endless() {
			continue
		}
		s.endless, a.unit = true, max(rows.Length(i, a.integer), a.side.Mig())
		for _, x := range a.edges {
			a.unit = max(a.unit, math.Abs(x))
		}
	}
	s.axes = axes
	x := make([]float64, len(axes))
	for i, a := range axes {
		x[i] = max(a.side.Lo, min(-a.unit, a.side.Hi-a.unit)) + a.unit*math.Mod(0.618*float64(i+1), 1)
	}
	if q := math.Abs(points.At(x)[outQuantity]); q < largest {
		s.typical = q
	}
	s.findBlurs(points)
}

// fold keeps the upper half of the part of the axis that is symmetric about a
// centre, and reports whether there is any.
func (a *axis) fold(centre float64) bool {
	if !a.side.Contains(centre) || a.integer && 2*centre != math.Round(2*centre) {
		return false
	}
	a.symmetric, a.centre = true, centre
	lo, hi := centre, min(a.side.Hi, a.mirror(a.side.Lo))
	for a.mirror(hi) < a.side.Lo {
		hi = interval.Down(hi)
	}
	if a.integer {
		lo = math.Ceil(lo)
	}
	a.side = interval.Interval{Lo: lo, Hi: hi}
	return true
}

func (a *axis) mirror(x float64) float64 { return 2*a.centre - x }
