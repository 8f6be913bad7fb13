package bounds

import (
	"math"
	"strings"

	"github.com/bip/bip/pkg/robust"
)

// quantileSearch finds one bound of a quantile. The quantile exceeds a cut exactly
// when the probability beyond the cut is great enough, so the bound is where the
// extreme of that probability crosses the level.
type quantileSearch struct {
	*Search
	task  task
	f     Quantity
	side  side
	level float64

	best robust.Bound
	// Measured outward: some prior reaches the start of the bracket, none was found
	// to pass its end, and none can pass the limit.
	bracket bracket
	limit   float64
	// spread is the greatest standard deviation of the formula under a witness.
	spread float64
	// nearest is the least relative distance of a probability from its target.
	nearest float64
	// leapt is set if the last witness's quantile was well past its cut, so that it may be the
	// answer. unsure is set if the end of the bracket comes from a search that was cut short.
	leapt, unsure bool
}

func (s *Search) quantile(t task, d side, level float64) (robust.Bound, error) {
	const mostCuts = 200
	own := s.question.Quantity.within(s.question.Graph).Scale(float64(d))
	q := quantileSearch{Search: s, task: t, f: s.question.Quantity, side: d, level: level, best: unfinished, bracket: newBracket(own), limit: own.Hi, nearest: 1}
	q.task.tolerance, q.task.rough = max(t.tolerance/16, 1e-10), true
	zero := nearZero * unitWithin(own, s.question.magnitudes())
	allowed := func(value float64) float64 { return max(t.tolerance*math.Abs(value), zero) }
	aimAt := func(size float64) float64 { // finer where the values are close together beside their size
		width := own.Width()
		if q.spread > 0 {
			width = min(width, max(100*q.spread, 1e-13*size/t.tolerance))
		}
		return min(allowed(size), t.tolerance*width) / 4
	}
	aim := func() float64 { return aimAt(q.bracket.Mig()) }
	for q.bracket.cuts < mostCuts && !s.spent() && !q.bracket.closed(aim()) && !s.astronomical(q.bracket.Lo) {
		cut := q.bracket.next(aim())
		probe := q.leapt && q.f.Scatter == nil
		switch reach := d.reach(q.best); {
		case q.f.Scatter != nil && q.best.Witness != nil && reach >= q.bracket.Lo:
			// The prior that is extreme just past one quantile gives the next, and they converge fast.
			cut = reach + 0.9*max(aim(), min(allowed(reach), t.tolerance*q.spread)/4)
		case probe:
			cut = reach + 0.9*aimAt(math.Abs(reach))
		}
		if err := q.try(cut); err != nil {
			return q.best, err
		}
		q.leapt = !probe && d.reach(q.best) > cut+aim()
	}
	var err error
	if math.IsNaN(q.best.Value) && own.Lo > math.Inf(-1) { // every prior attains the formula's own near end
		err = q.try(own.Lo - max(1, math.Abs(own.Lo)))
	}
	settled := q.bracket.closed(aim()) && !q.unsure
	if reach := d.reach(q.best); err == nil && settled && q.limit-reach > allowed(reach) {
		q.task.rough = false
		err = q.try(reach + 0.9*allowed(reach))
	}
	if math.IsInf(q.limit, 1) && d.reach(q.best) > 1e20 { // it may be the searches' reach that has ended
		settled = false
	}
	return q.judged(d, q.best, q.limit, allowed(q.best.Value), settled), err
}

// try finds whether some prior's quantile passes a cut, which is measured outward.
func (q *quantileSearch) try(cut float64) error {
	g, t := q.question.Graph, q.task
	event, beyond, target := q.f.tail(g, float64(q.side)*cut+0)
	d := beyond * q.side
	t.quantity = event
	// A rough bound costs less, and decides any cut that is far from the root.
	if nearest := min(q.nearest, 1); t.rough && (q.f.Scatter == nil || q.best.Witness == nil) {
		t.tolerance = max(t.tolerance, min(1e-4, nearest*nearest/16))
	}
	b, err := q.extreme(t, d)
	if err == nil && t.tolerance > q.task.tolerance && math.Abs(b.Value-target) < 2*t.tolerance*target {
		t.tolerance = q.task.tolerance
		b, err = q.extreme(t, d)
	}
	if err != nil {
		return err
	}
	var attained float64 // the witness's own quantile
	if b.Witness != nil {
		values := posteriorOf(g, b.Witness, t.logLikelihood, q.f)
		attained, q.spread = values.quantile(q.level), max(q.spread, math.Sqrt(values.variance()))
		if q.f.Lognormal {
			attained = math.Exp(attained)
			q.spread = attained * math.Sqrt(values.variance())
		}
	}
	// A tie counts as a quantile at or below the cut.
	surplus := d.reach(b) - float64(d)*target - float64(q.side)*tie*target
	if distance := math.Abs(surplus) / target; distance < q.nearest {
		q.nearest = distance
	}
	surplus = straightened(surplus, b.Value, target)
	// A quantile that passes the cut reaches past, and one that does not stays at short.
	short, past := cut, cut
	if f := q.f.Node; q.f.Scatter == nil && (g.IsEvent(f) || int(f) < len(g.Domain()) && g.Domain()[f].Integer) {
		if short = math.Floor(cut); q.side == lower {
			short = math.Ceil(cut) - 1
		}
		past = short + 1
	}
	if !(surplus > 0) {
		if q.bracket.update(short, surplus); d.limit(b) < float64(d)*target {
			q.limit = min(q.limit, short)
		}
		q.unsure = b.Status == robust.Stopped && q.limit > short
		if q.f.Scatter == nil || b.Witness == nil {
			return nil
		}
	} else {
		q.bracket.update(past, surplus)
	}
	if b.Value = float64(q.side)*q.bracket.Lo + 0; b.Witness != nil {
		b.Value = attained
	}
	if q.side.reach(b) > q.side.reach(q.best) {
		sentence := "The quantity here is 1 where f > cut, and 0 elsewhere, where f is the formula whose quantile is bounded."
		if beyond == lower {
			sentence = strings.Replace(sentence, ">", "<=", 1)
		}
		q.best, q.task.start = explained(b, sentence, "cut", float64(q.side)*cut+0), pointsOf(b)
		q.bracket.raise(q.side.reach(b))
	}
	return nil
}
