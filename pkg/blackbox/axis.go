package blackbox

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// An axis maps a variable's range to [-1, 1].
type axis struct {
	formula.Variable
	// logarithmic is set for a positive range that spans a wide ratio. Models of such scales and
	// rates tend to have a pole or a root at 0, and to be smooth in their logarithms.
	logarithmic    bool
	middle, radius float64
}

func newAxis(v formula.Variable) axis {
	const wideRatio = 4
	if v.Integer {
		v.Range = interval.Interval{Lo: math.Ceil(v.Range.Lo), Hi: math.Floor(v.Range.Hi)}
	}
	a := axis{Variable: v, logarithmic: !v.Integer && v.Range.Lo > 0 && v.Range.Hi >= wideRatio*v.Range.Lo}
	lo, hi := a.warp(v.Range.Lo), a.warp(v.Range.Hi)
	if a.middle, a.radius = lo/2+hi/2, hi/2-lo/2; a.radius == 0 {
		a.radius = 1
	}
	return a
}

func (a axis) warp(x float64) float64 {
	if a.logarithmic {
		return formula.Log.At(x, 0)
	}
	return x
}

func (a axis) coordinate(x float64) float64 { return (a.warp(x) - a.middle) / a.radius }

// node is coordinate in a graph.
func (a axis) node(g *formula.Graph, x formula.Node) formula.Node {
	if a.logarithmic {
		x = g.Apply(formula.Log, x)
	}
	return g.Div(g.Sub(x, g.Const(a.middle)), g.Const(a.radius))
}

// value returns the value that the variable can have which is nearest to a coordinate.
func (a axis) value(u float64) float64 {
	x := a.middle + float64(a.radius*u)
	switch {
	case math.Abs(u) >= 1-1e-15:
		x = u * math.Inf(1)
	case a.Integer:
		x = math.Round(x)
	case a.logarithmic:
		x = formula.Exp.At(x, 0)
	}
	return max(a.Range.Lo, min(a.Range.Hi, x)) + 0
}
