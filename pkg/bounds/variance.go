package bounds

import (
	"math"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// varianceSearch finds one bound of a posterior variance, which is the least of
// E[(f - c)²] over the centres c.
type varianceSearch struct {
	*Search
	task      task
	f         Quantity
	side      side
	tolerance float64
	best      robust.Bound
}

func (s *Search) newVarianceSearch(t task, d side) *varianceSearch {
	return &varianceSearch{Search: s, task: t, f: s.question.Quantity, side: d, tolerance: t.tolerance, best: unfinished}
}

func (s *Search) variance(t task, d side) (robust.Bound, error) {
	if d == lower {
		return s.newVarianceSearch(t, d).least()
	}
	own := s.question.Graph.Range(t.quantity)
	centre := own.Clamp(0)
	if own.Mag() < math.Inf(1) {
		centre = own.Mid()
	}
	if t.class.Independence != nil {
		return s.newVarianceSearch(t, d).greatest(&centre)
	}
	// Without independence, the class is convex wherever its free means are held.
	t.centre = &centre
	return s.extreme(t, d)
}

// member is an admissible prior, as a bound whose value is its variance.
type member struct {
	robust.Bound
	// mean is its posterior mean, or NaN if that and the variance are not known.
	mean float64
}

// finest is the tolerance of the mean squares on which the result rests.
func (v *varianceSearch) finest() float64 { return v.tolerance / 8 }

func (v *varianceSearch) allowed() float64 { return v.tolerance * v.best.Value }

// about returns the side's bound of the mean square about a centre, and its witness, which it
// offers.
func (v *varianceSearch) about(centre, tolerance float64, more ...derived) (robust.Bound, member, error) {
	g, t := v.question.Graph, v.task.with(more...)
	offset := g.Sub(v.f.Node, g.Const(centre))
	t.quantity, t.tracked, t.tolerance = v.f.squareAbout(g, centre), &offset, tolerance
	b, err := v.extreme(t, v.side)
	found := member{b, math.NaN()}
	switch {
	case err != nil, b.Status == robust.Unbounded:
		return b, found, err
	case b.Witness != nil:
		p := posteriorOf(g, b.Witness, t.logLikelihood, v.f)
		found.Value, found.mean = p.variance(), p.mean()
	case b.Description != nil && t.class.Independence == nil:
		shift := b.Description.TrackedMean
		found.Bound = explained(b, "The quantity here is (f - centre)^2, where f is the formula whose spread is bounded.", "centre", centre)
		if found.Value, found.mean = max(0, b.Value-shift*shift), centre+shift; !(shift*shift <= 100*found.Value) && v.side == lower {
			found.Value = b.Value // the variance has lost digits, and is less than this
		}
	case v.side == upper && more == nil: // its variance is less than this, by an unknown amount
		return b, found, nil
	}
	v.task.start = pointsOf(b)
	v.offer(found)
	return b, found, nil
}

func (v *varianceSearch) offer(m member) {
	if v.side.reach(m.Bound) > v.side.reach(v.best) {
		v.best = m.Bound
	}
}

// means returns the posterior means that priors were found to reach, and all that are possible.
// The first is finite or empty.
func (v *varianceSearch) means(tolerance float64) (reached, possible interval.Interval, err error) {
	t := v.task
	t.tolerance = tolerance
	low, err := v.extreme(t, lower)
	if err != nil {
		return reached, possible, err
	}
	high, err := v.extreme(t, upper)
	reached = interval.Interval{Lo: -lower.reach(low), Hi: max(upper.reach(high), -lower.reach(low))}
	possible = interval.Interval{Lo: -lower.limit(low), Hi: upper.limit(high)}
	if low.Status == robust.Certified && high.Status == robust.Certified {
		return possible, possible, err
	}
	if math.IsInf(reached.Lo, 1) {
		reached = interval.Empty()
	} else if v.astronomical(reached.Mag()) { // the search stays near the finite end
		near := max(-leastAstronomical, min(leastAstronomical, reached.Clamp(0)))
		reached = reached.Intersect(interval.Point(near).Add(interval.Interval{Lo: -1, Hi: 1}.Scale(1e3 * (1 + math.Abs(near)))))
	}
	return reached, possible, err
}

// goldenSection seeks the least of f in a range, to a share of its width, unless it is told
// that it has done enough.
func goldenSection(within interval.Interval, share float64, enough func() bool, f func(float64) (float64, error)) error {
	const step = 2 - math.Phi
	near, far := within.Lo, within.Hi
	best := near + step*(far-near)
	least, err := f(best)
	for err == nil && !enough() && math.Abs(far-near) > share*within.Width() {
		x := best + step*(far-best)
		if x == best {
			break
		}
		var value float64
		if value, err = f(x); value < least {
			near, best, least = best, x, value
		} else {
			near, far = x, near
		}
	}
	return err
}
