package bounds

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// squareAbout returns the formula's mean square about a centre, given the variables.
func (q Quantity) squareAbout(g *formula.Graph, centre float64) formula.Node {
	square := g.Pow(g.Sub(q.Node, g.Const(centre)), g.Const(2))
	if q.Scatter == nil {
		return square
	}
	return g.Add(square, *q.Scatter)
}

// tail returns the chance of an event given the variables, and a side of a target that its
// mean is beyond exactly when the quantile exceeds the cut. It is the rarer event, which
// keeps its digits.
func (q Quantity) tail(g *formula.Graph, cut float64) (chance formula.Node, beyond side, target float64) {
	relation, beyond, target := formula.Greater, upper, 1-q.Level
	if q.Level < 0.5 {
		relation, beyond, target = formula.LessOrEqual, lower, q.Level
	}
	if q.Scatter == nil {
		return g.Compare(relation, q.Node, g.Const(cut)), beyond, target
	}
	at := g.Const(cut)
	if q.Lognormal {
		at = g.Apply(formula.Log, g.Const(max(cut, math.SmallestNonzeroFloat64)))
	}
	z := g.Div(g.Sub(at, q.Node), g.Apply(formula.Sqrt, *q.Scatter))
	return g.Tail(g.Mul(g.Const(float64(beyond)), z)), beyond, target
}

// within encloses the quantile, whatever the prior.
func (q Quantity) within(g *formula.Graph) interval.Interval {
	if q.Scatter == nil {
		return g.Range(q.Node)
	}
	const slack = 1e-3 // far more than the error of the normal quantile
	z := interval.Interval{Lo: -slack, Hi: slack}.Shift(mathext.NormalQuantile(q.Level))
	r := g.Range(q.Node).Add(g.Range(*q.Scatter).Sqrt().Mul(z))
	if q.Lognormal {
		return r.Exp()
	}
	return r
}
