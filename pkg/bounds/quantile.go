package bounds

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// quantity returns one bound of the question's quantity.
func (s *Search) quantity(t task, d side) (robust.Bound, error) {
	switch q := s.question.Quantity; q.Kind {
	case Variance:
		return s.variance(t, d)
	case Deviation:
		b, err := s.variance(t, d)
		b.Value, b.Outer = math.Sqrt(b.Value), float64(d)*interval.Point(b.Outer).Sqrt().Scale(float64(d)).Hi+0
		return b, err
	case Quantile:
		return s.quantile(t, d, q.Level)
	case Evidence:
		return s.evidence(t, d)
	}
	return s.extreme(t, d)
}

// quantileSearch finds one bound of a quantile. The quantile exceeds a cut exactly
// when the probability beyond the cut is great enough, so the bound is where the
// extreme of that probability crosses the level.
type quantileSearch struct {
	*Search
	task  task
	f     formula.Node
	side  side
	level float64

	best robust.Bound
	// Measured outward: some prior reaches the start of the bracket, none was found
	// to pass its end, and none can pass the limit.
	bracket interval.Interval
	limit   float64
	// surplus holds by how much the probability passed the level at the bracket's ends.
	surplus [2]float64
}

func (s *Search) quantile(t task, d side, level float64) (robust.Bound, error) {
	const mostCuts = 200
	own := s.question.Graph.Range(t.quantity).Scale(float64(d))
	q := quantileSearch{Search: s, task: t, f: t.quantity, side: d, level: level, best: unfinished, bracket: own, limit: own.Hi}
	q.surplus, q.task.tolerance = [2]float64{math.NaN(), math.NaN()}, max(t.tolerance/64, 1e-10)
	// The gap is relative to the value or, if that is 0, to the size of the formula.
	allowed := func() float64 { return t.tolerance * max(math.Abs(q.best.Value), 1e-6*min(1, own.Width())) }
	aim := func() float64 { return min(allowed(), t.tolerance*own.Width()) / 4 }
	settled := false
	for cuts := 0; cuts < mostCuts && !settled && !(q.bracket.Lo > astronomical); cuts++ {
		cut := formula.Middle(q.bracket)
		// Two cuts in three aim just beside the secant's root, on alternate sides.
		if share := q.surplus[0] / (q.surplus[0] - q.surplus[1]); cuts%3 != 0 && share >= 0 && share <= 1 {
			if secant := q.bracket.Lo + share*q.bracket.Width() + float64(2*(cuts%3)-3)*aim()/3; q.bracket.Lo < secant && secant < q.bracket.Hi {
				cut = secant
			}
		}
		if err := q.try(cut); err != nil {
			return unfinished, err
		}
		middle := formula.Middle(q.bracket)
		settled = q.bracket.Width() <= aim() || !(q.bracket.Lo < middle && middle < q.bracket.Hi)
		if math.IsNaN(q.best.Value) && (settled || q.bracket.Hi-own.Lo <= t.tolerance*own.Width()) && own.Lo > math.Inf(-1) {
			// No prior passes the formula's own near end, so any prior attains it.
			if err := q.try(own.Lo - max(1, math.Abs(own.Lo))); err != nil {
				return unfinished, err
			}
		}
	}
	if reach := d.reach(q.best); settled && q.limit-reach > allowed() {
		if err := q.try(reach + 0.9*allowed()); err != nil {
			return unfinished, err
		}
	}
	return d.judged(q.best, q.limit, allowed(), settled), nil
}

// try finds whether some prior's quantile passes a cut, which is measured outward.
func (q *quantileSearch) try(cut float64) error {
	// The smaller of the two probabilities is used, since it keeps its digits.
	g, t := q.question.Graph, q.task
	at := float64(q.side)*cut + 0
	relation, d, target := formula.Greater, q.side, 1-q.level
	if q.level < 0.5 {
		relation, d, target = formula.LessOrEqual, -q.side, q.level
	}
	t.quantity = g.Compare(relation, q.f, g.Const(at))
	b, err := q.extreme(t, d)
	if err != nil {
		return err
	}
	// A tie counts as at or below the cut.
	surplus, proven := d.reach(b)-float64(d)*target-float64(q.side)*tie*target, d.limit(b) < float64(d)*target
	if !(surplus > 0) {
		if cut <= q.bracket.Hi {
			q.bracket.Hi, q.surplus[1] = max(cut, q.bracket.Lo), surplus
		}
		if proven {
			q.limit = min(q.limit, cut)
		}
		return nil
	}
	if b.Value = float64(q.side)*max(cut, q.bracket.Lo) + 0; b.Witness != nil {
		b.Value = posteriorOf(g, b.Witness, t.logLikelihood, q.f).quantile(q.level)
	}
	if q.side.reach(b) > q.side.reach(q.best) {
		q.best, q.task.start = b, pointsOf(b)
	}
	q.bracket.Lo, q.surplus[0] = max(q.bracket.Lo, cut, q.side.reach(b)), surplus
	q.bracket.Hi = max(q.bracket.Hi, q.bracket.Lo)
	return nil
}
