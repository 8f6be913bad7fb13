package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/formula"
)

// A plane is a constant and a multiple of each variable.
type plane [3]float64

func (p plane) plus(times float64, q plane) plane {
	return plane{p[0] + float64(times*q[0]), p[1] + float64(times*q[1]), p[2] + float64(times*q[2])}
}

// planesOf returns each node as a plane, which has NaNs unless it is affine.
func planesOf(g *formula.Graph, slant float64) []plane {
	planes, curved := make([]plane, g.Len()), plane{math.NaN(), math.NaN(), math.NaN()}
	constant := func(n formula.Node) bool { return planes[n][1] == 0 && planes[n][2] == 0 }
	for n := range planes {
		switch d, p := g.Definition(formula.Node(n)), &planes[n]; {
		case d.Op == formula.OpVar:
			*p = [2]plane{{0, 1, 0}, {0, slant, 1}}[n]
		case d.Op == formula.OpConst, d.Op == formula.OpSum:
			p[0] = d.K
			for _, t := range d.Terms {
				*p = p.plus(t.Coef, planes[t.Node])
			}
		case d.Op == formula.OpAdd:
			*p = planes[d.A].plus(1, planes[d.B])
		case d.Op == formula.OpSub:
			*p = planes[d.A].plus(-1, planes[d.B])
		case d.Op == formula.OpNeg:
			*p = p.plus(-1, planes[d.A])
		case d.Op == formula.OpMul && constant(d.A):
			*p = p.plus(planes[d.A][0], planes[d.B])
		case d.Op == formula.OpMul && constant(d.B):
			*p = p.plus(planes[d.B][0], planes[d.A])
		case d.Op == formula.OpDiv && constant(d.B):
			*p = p.plus(1/planes[d.B][0], planes[d.A])
		default:
			*p = curved
		}
	}
	return planes
}
