package bounds

import (
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// varianceSearch finds one bound of a posterior variance, which is the least of
// E[(f - c)²] over the centres c.
type varianceSearch struct {
	*Search
	task task
	f    Quantity
	side side
	// means holds the posterior means that were reached, and centres all that are possible.
	means, centres interval.Interval
	tolerance      float64
	best           robust.Bound
}

func (s *Search) variance(t task, d side) (robust.Bound, error) {
	v := varianceSearch{Search: s, task: t, f: s.question.Quantity, side: d, tolerance: t.tolerance, best: unfinished}
	v.task.tolerance /= 8
	low, err := s.extreme(v.task, lower)
	if err != nil {
		return low, err
	}
	high, err := s.extreme(v.task, upper)
	if err != nil {
		return high, err
	}
	v.means = interval.Interval{Lo: -lower.reach(low), Hi: max(upper.reach(high), -lower.reach(low))}
	v.centres = interval.Interval{Lo: -lower.limit(low), Hi: upper.limit(high)}
	if v.means.IsEmpty() || math.IsInf(v.means.Lo, 1) {
		return d.judged(unfinished, math.Inf(1), 0, false), nil
	}
	if v.means.Mag() > astronomical { // the search stays near the finite end
		near := max(-astronomical, min(astronomical, max(v.means.Lo, min(v.means.Hi, 0))))
		v.means = v.means.Intersect(interval.Point(near).Add(interval.Interval{Lo: -1, Hi: 1}.Scale(1e3 * (1 + math.Abs(near)))))
	}
	if d == lower {
		return v.least()
	}
	return v.greatest()
}

// about returns the side's bound of the mean square about a centre, and offers its witness.
func (v *varianceSearch) about(centre float64, more ...constraints.Moment) (robust.Bound, error) {
	g, t := v.question.Graph, v.task.with(more...)
	t.quantity = v.f.squareAbout(g, centre)
	b, err := v.extreme(t, v.side)
	offer := b
	switch {
	case err != nil, b.Status == robust.Unbounded:
		return b, err
	case b.Witness != nil:
		offer.Value, v.task.start = posteriorOf(g, b.Witness, t.logLikelihood, v.f).variance(), pointsOf(b)
	case v.side == upper && more == nil && !v.means.IsPoint():
		return b, nil // its variance is less than this, by an unknown amount
	}
	if v.side.reach(offer) > v.side.reach(v.best) {
		v.best = offer
	}
	return b, nil
}

func (v *varianceSearch) allowed() float64 { return v.tolerance * v.best.Value }

// sample is the least mean square about a centre: as it seems, and at least.
type sample struct{ centre, likely, limit float64 }

// dip returns the least that the least mean square can be between two centres, given
// its values there, and where. Less c², it is concave in the centre c.
func dip(a, b, atA, atB float64) (least, where float64) {
	width := interval.Point(b).Shift(-a)
	share := max(0, min(1, 0.5+(atA-atB)/(2*width.Hi*width.Hi)))
	if math.IsNaN(share) {
		return min(atA, atB), a
	}
	// The floor is a convex parabola in the share, so it lies above its tangent.
	u, rise, square := interval.Point(share), interval.Point(atB).Shift(-atA), width.Sqr()
	value := u.Mul(rise).Shift(atA).Add(u.Mul(u.Shift(-1)).Mul(square))
	slope := rise.Add(u.Scale(2).Shift(-1).Mul(square))
	return value.Add(slope.Mul(interval.Interval{Lo: 0, Hi: 1}.Sub(u))).Lo, a + share*(b-a)
}

// least runs branch and bound over the centre.
func (v *varianceSearch) least() (robust.Bound, error) {
	const mostCentres = 300
	var samples []sample
	add := func(at int, centre float64) error {
		b, err := v.about(centre)
		samples = slices.Insert(samples, at, sample{centre, max(0, -lower.likely(b)), max(0, -lower.limit(b))})
		return err
	}
	ends, complete := v.means, v.centres.Width() <= 2*v.means.Width()+1e-3*v.means.Mag()+1e-9
	if complete {
		ends = v.centres
	}
	for i, end := range [2]float64{ends.Lo, ends.Hi} {
		if err := add(i, end); err != nil {
			return unfinished, err
		}
	}
	for {
		next, lowest, centre, limit := 0, math.Inf(1), 0.0, math.Inf(1)
		for i, b := range samples[1:] {
			a := samples[i]
			if likely, where := dip(a.centre, b.centre, a.likely, b.likely); likely < lowest {
				next, lowest, centre = i+1, likely, where
			}
			proven, _ := dip(a.centre, b.centre, a.limit, b.limit)
			limit = min(limit, proven)
		}
		settled := v.best.Value-max(lowest, 0) <= v.allowed()/2 || math.Sqrt(v.best.Value) < 1e-9*ends.Width()+1e-14*ends.Mag()
		if settled = settled || !(samples[next-1].centre < centre && centre < samples[next].centre); settled || len(samples) == mostCentres || v.spent() {
			if !complete {
				limit = 0
			}
			return lower.judged(v.best, -max(limit, 0), v.allowed(), settled || v.best.Value-lowest < 1e-3*v.best.Value), nil
		}
		if err := add(next, centre); err != nil {
			return unfinished, err
		}
	}
}

// greatest finds the centre about which the greatest mean square is least. That
// bounds every variance and, if the class is convex, some prior with its mean there
// attains it.
func (v *varianceSearch) greatest() (robust.Bound, error) {
	// No variance seems to pass seems, and none can pass limit.
	seems, limit, logEvidence := math.Inf(1), math.Inf(1), 0.0
	closed := func() bool {
		return seems-v.best.Value <= v.allowed() || v.best.Status == robust.Unbounded || v.spent()
	}
	share := v.tolerance / 16
	if !v.convex() { // the least may lie well above the bound, so there is no use in closing in on it
		share = 0.03
	}
	bound := func(centre float64) (float64, error) {
		b, err := v.about(centre)
		if b.Status == robust.Unbounded && math.IsInf(seems, 1) { // one finite mean square bounds them all
			v.best = unbounded
		}
		seems, limit, logEvidence = min(seems, upper.likely(b)), min(limit, upper.limit(b)), b.LogEvidence
		return upper.reach(b), err
	}
	// Centres that are far apart can be told apart by rough bounds, which cost less.
	exact, finest, last := v.task, v.task.tolerance, math.Inf(1)
	v.task.rough = true
	centre, err := v.settle(bound, closed)
	if err == nil && !closed() {
		centre, err = goldenSection(v.means, share, closed, func(centre float64) (float64, error) {
			v.task.tolerance, last = max(finest, min(1e-3, (centre-last)*(centre-last)/min(seems, 1e300)/16)), centre
			return bound(centre)
		})
	}
	if v.task = exact; err == nil && v.best.Status != robust.Unbounded && (v.convex() || closed()) {
		_, err = bound(centre)
	}
	// withMean returns minus the greatest variance of a posterior with this mean.
	withMean := func(mean float64) (float64, error) {
		g := v.question.Graph
		b, err := v.about(mean, constraints.Moment{F: g.Mul(g.Sub(v.f.Node, g.Const(mean)), v.scaledLikelihood(logEvidence))})
		if errors.Is(err, errEmpty) || errors.Is(err, robust.ErrNoEvidence) || isThin(err) {
			return math.Inf(1), nil
		}
		return -upper.reach(b), err
	}
	if err == nil && !closed() && !math.IsNaN(logEvidence) {
		if v.question.family(v.task.class) != densities { // whose every witness is an integral
			v.task.budget = witnessBudget
		}
		if v.task.rough = true; v.task.threshold != nil {
			inner := *v.task.threshold
			inner.necessary, v.task.threshold = inner.sufficient, &inner
		}
		if _, err = withMean(centre); err == nil && !closed() && !v.convex() {
			_, err = goldenSection(v.means, v.tolerance, closed, withMean)
		}
	}
	if err == nil && limit-v.best.Value > v.allowed() && v.best.Witness != nil { // its own mean is the likeliest centre to prove it
		v.task = exact
		_, err = bound(posteriorOf(v.question.Graph, v.best.Witness, v.task.logLikelihood, v.f).mean())
	}
	return upper.judged(v.best, limit, v.allowed(), !v.spent() && (!v.convex() || seems-v.best.Value <= 1e-4*seems)), err
}

// settle moves the centre to the mean of the best witness a few times. That closes the gap where the
// variance is mostly scatter, since the extreme prior then hardly depends on the centre.
func (v *varianceSearch) settle(bound func(centre float64) (float64, error), closed func() bool) (centre float64, err error) {
	const rounds = 4
	centre = v.means.Mid()
	for round := 0; v.f.Scatter != nil && round < rounds; round++ {
		if _, err = bound(centre); err != nil || closed() || v.best.Witness == nil {
			break
		}
		centre = posteriorOf(v.question.Graph, v.best.Witness, v.task.logLikelihood, v.f).mean()
	}
	return centre, err
}

// witnessBudget is enough to find a prior, where its proof is not needed.
const witnessBudget = 30_000

func (v *varianceSearch) convex() bool {
	_, free := v.task.class.FixSpreads(v.question.Graph)
	return len(free) == 0 && v.task.class.Independence == nil
}

// goldenSection returns where in a range f is least, to a share of its width, unless
// it is told that it has done enough.
func goldenSection(within interval.Interval, share float64, enough func() bool, f func(float64) (float64, error)) (float64, error) {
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
	return best, err
}
