package blackbox

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/scatter"
)

// A root writes an output as From + Sign·z^Power, for a z that is smooth where the output is not: where it
// leaves a break with an infinite slope, as sqrt(max(0, ·)) does, or at a resonance. A spline through the
// output itself would overshoot wildly. The zero root leaves the output as it is.
type root struct{ From, Sign, Power float64 }

// choosePower returns the root under which positive outputs are far nearer to polynomials, if there is one.
// The powers are those of a resonance's amplitude, of its energy, and of something like an exponential.
func choosePower(survey []sample) root {
	const gain = 100
	if !positive(survey) {
		return root{}
	}
	roots := []root{{}, {0, 1, -0.5}, {0, 1, -1}, {0, 1, 16}}
	var variants []sample
	for _, s := range survey {
		variant := sample{X: s.X}
		for _, r := range roots {
			for _, y := range s.Y[:min(len(s.Y), mostOutputs)] {
				variant.Y = append(variant.Y, r.straighten(y))
			}
		}
		variants = append(variants, variant)
	}
	errors := scatter.NewPolynomial(variants).Errors
	var worst []float64
	for own := range slices.Chunk(errors, len(errors)/len(roots)) {
		worst = append(worst, slices.Max(own))
	}
	worst[0] /= gain
	return roots[floats.MinIdx(worst)]
}

// positive reports whether every output is far enough from 0 and from infinity to be raised to a power.
func positive(samples []sample) bool {
	return !slices.ContainsFunc(samples, func(s sample) bool { return !(floats.Min(s.Y) > 1e-40 && floats.Max(s.Y) < 1e40) })
}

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

// limits returns those of z, given the output's and the greatest value that has been seen.
func (r root) limits(y interval.Interval, greatest float64) interval.Interval {
	if r.Power == 0 {
		return y
	}
	if r.Power < 0 { // a fit that dipped to 0 would make a pole
		y.Hi = min(y.Hi, 100*greatest)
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
