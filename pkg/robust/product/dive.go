package product

import (
	"math"

	"github.com/bip/bip/pkg/formula"
)

// stranded reports whether the run has the worst score that the quantity allows. No one
// marginal may then gain by moving, as when an event needs them all in one corner.
func (s *search) stranded() bool {
	r := s.Run
	return s.Goal != evidence && r.Best != nil && s.score(r.Best) <= s.ownRange.Scale(s.sign()).Lo
}

// dive returns a random point of the support where the quantity is not at its worst, or
// nil if it finds none. Interval arithmetic steers it, so narrow places are found too.
func (s *search) dive() []float64 {
	const mostCuts = 100
	g := s.Graph
	better := g.Compare(formula.Greater, s.Quantity, g.Const(s.ownRange.Lo))
	if s.Goal == lower {
		better = g.Compare(formula.Less, s.Quantity, g.Const(s.ownRange.Hi))
	}
	if g.IsEvent(s.Quantity) {
		if better = s.Quantity; s.Goal == lower {
			better = g.Not(better)
		}
	}
	tape := g.Tape(g.And(better, g.All(s.support)))
	boxes, points, x := tape.Encloser(), tape.Evaluator(), make([]float64, len(s.axes))
	whole := tape.Whole()
	for i, side := range whole.Sides {
		reach := s.within(i).Mag() + 2*math.Abs(s.axes[i].centre)
		whole.Sides[i].Lo, whole.Sides[i].Hi = max(side.Lo, -reach), min(side.Hi, reach)
	}
	stack := []formula.Box{whole}
	for cut := 0; cut < mostCuts && len(stack) > 0; cut++ {
		box := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if s.evaluations += 2; !boxes.Narrow(box, 0) {
			continue
		}
		for i, side := range box.Sides {
			share := s.random.Float64()
			if x[i] = side.Lo*(1-share) + side.Hi*share; s.axes[i].integer {
				x[i] = math.Round(x[i])
			}
		}
		if points.At(x)[0] == 1 {
			return x
		}
		first, second, ok := tape.Bisect(box, cut%len(x))
		if s.random.IntN(2) == 0 {
			first, second = second, first
		}
		if stack = append(stack, first); ok {
			stack = append(stack, second)
		}
	}
	return nil
}
