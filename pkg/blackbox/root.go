package blackbox

import (
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// A root tells how an output leaves a break with an infinite slope, as sqrt(max(0, ·)) does: it is
// From + Sign·z^Power, for a z that is smooth there. A spline through the output itself would
// overshoot wildly. The zero root leaves the output as it is.
type root struct{ From, Sign, Power float64 }

// findRoot tries both sides of one crossing of a break.
func (s *site) findRoot(b breakLine, c crossing) (root, error) {
	const near, far = 1e-5, 1e-3
	direction, width, list := along(c[1].X, -1, c[0].X), c.width(), []crossing{c}
	if err := s.narrow(list, fineWidth, func(_ crossing, s sample) int { return b.side(s) }); err != nil {
		return root{}, err
	}
	for _, sign := range [2]float64{1, -1} {
		at, err := s.sample([][]float64{along(list[0][0].X, sign*near/width, direction), along(list[0][0].X, sign*far/width, direction)})
		if err != nil {
			return root{}, err
		}
		if at = made(at); len(at) == 2 {
			ratio := (at[1].Y[b.Output] - b.Level) / (at[0].Y[b.Output] - b.Level)
			if power := formula.Log.At(ratio, 0) / formula.Log.At(far/near, 0); 0.15 < power && power < 0.9 {
				return root{b.Level, sign, power}, nil
			}
		}
	}
	return root{}, nil
}

// straighten returns z for a value of the output.
func (r root) straighten(y float64) float64 {
	if r.Power == 0 {
		return y
	}
	return formula.Power.At(r.Sign*(y-r.From), 1/r.Power)
}

// limits returns those of z, given the output's.
func (r root) limits(y interval.Interval) interval.Interval {
	if r.Power == 0 {
		return y
	}
	a, b := r.straighten(y.Lo), r.straighten(y.Hi)
	return interval.Interval{Lo: max(min(a, b), 1e-100), Hi: max(a, b)}
}

func (r root) output(z float64) float64 {
	if r.Power == 0 {
		return z
	}
	return r.From + float64(r.Sign*formula.Power.At(z, r.Power))
}

// node is output in a graph.
func (r root) node(g *formula.Graph, z formula.Node) formula.Node {
	if r.Power == 0 {
		return z
	}
	return g.Add(g.Const(r.From), g.Mul(g.Const(r.Sign), g.Pow(z, g.Const(r.Power))))
}
