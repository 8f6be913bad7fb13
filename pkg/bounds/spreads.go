package bounds

import (
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// mean returns the range of a task's mean. Its class may have spreads, and its
// plausibility is left aside.
func (s *Search) mean(t task) (robust.Range, error) {
	var free []constraints.Spread
	given := t.class
	t.class.Plausible, t.class.Spreads = 0, nil
	for _, spread := range given.Spreads {
		if mean, fixed := given.FixedMean(s.question.Graph, spread.F); fixed {
			t = t.with(squareOf(s.question.Graph, spread, mean))
		} else {
			free = append(free, spread)
		}
	}
	if len(free) == 0 && t.centre != nil {
		return s.greatestVariance(t)
	}
	if len(free) == 0 {
		r, err := s.solve(t)
		if r.Conflict != nil && slices.Contains(r.Conflict.Names, linear{}.Name()) {
			r.Conflict = &robust.Conflict{Proven: r.Conflict.Proven}
		}
		return r, err
	}
	r := robust.Range{Lower: unfinished, Upper: unfinished, BestLogEvidence: math.NaN()}
	for _, d := range sidesOf(t.only) {
		m := meanSearch{Search: s, task: t, side: d, free: free, best: unfinished, closed: math.Inf(-1), proven: true, result: &r}
		err := m.run()
		if err != nil {
			*d.of(&r) = m.best
		}
		if err != nil || r.Conflict != nil {
			return r, err
		}
	}
	return r, nil
}

// survey finds whether a task's class is empty and, roughly, its best evidence.
func (s *Search) survey(t task) (robust.Range, error) {
	t.quantity, t.only = s.question.Graph.Const(0), robust.BothSides
	return s.mean(t)
}

// meanSearch finds one bound over a class in which some spreads have a free mean.
// That class is not convex, so it runs branch and bound over the means: moments that
// the spreads imply on a range of means bound that range, and the class with the
// means fixed gives witnesses.
type meanSearch struct {
	*Search
	task task
	side side
	free []constraints.Spread

	// best was found at bestTolerance, in the box bestMeans.
	best          robust.Bound
	bestTolerance float64
	bestMeans     []interval.Interval
	open          []meanBox
	// closed is the furthest limit of the boxes that are no longer open. proven is
	// cleared by one that only seemed empty, and noEvidence set by one that has priors
	// but none that give the data a chance.
	closed             float64
	proven, noEvidence bool
	result             *robust.Range
}

type meanBox struct {
	means []interval.Interval
	// How far out the box's bound seems to be, and is proven to be at most.
	likely, limit float64
	// tolerance is that of those bounds.
	tolerance float64
}

func (m *meanSearch) run() error {
	const loosest, mostLive = 1e-3, 32
	mostBoxes, tolerance := 400, m.task.tolerance
	m.task.tolerance /= 8
	whole, err := m.meanRanges()
	if err != nil || m.result.Conflict != nil {
		return err
	}
	if slices.ContainsFunc(whole, func(r interval.Interval) bool { return math.IsInf(r.Mag(), 1) }) {
		m.task.budget = witnessBudget / 3 // far out, a proof is not to be expected, and failing is slow
	}
	searched, err := m.moveCentres(whole)
	if err != nil {
		return err
	}
	if searched { // the boxes can only add a proof, and each takes a local search
		mostBoxes = 2
	}
	m.task.tolerance = max(tolerance/8, loosest)
	if err := m.visit(whole, math.Inf(1)); err != nil {
		return err
	}
	own := m.within().Scale(float64(m.side)).Hi
	allowed := func() float64 {
		if gap := allowedGap(m.best, m.bestTolerance); gap > m.bestTolerance*math.Abs(m.best.Value) {
			return gap
		}
		return tolerance * math.Abs(m.best.Value)
	}
	scale := func() float64 { return m.scale(m.best.Value) }
	aim := func() float64 {
		if scale() < math.Abs(m.best.Value) {
			return max(tolerance*scale(), 1e-14*math.Abs(m.best.Value)) / 2
		}
		return allowed() / 2
	}
	settled := true
	for count := 0; len(m.open) > 0 && m.best.Status != robust.Unbounded; count++ {
		next, live := 0, 0
		for i, box := range m.open {
			if box.likely > m.open[next].likely {
				next = i
			}
			if box.likely > m.side.reach(m.best)+aim() {
				live++
			}
		}
		box := m.open[next]
		gap := min(box.likely, own) - m.side.reach(m.best)
		if settled = gap <= aim(); settled || count == mostBoxes || m.spent() || m.astronomical(m.side.reach(m.best)) {
			break
		}
		// Where the bound is much the same for a wide range of means, boxes would only multiply.
		if len(m.free) == 1 && live > mostLive && m.bestMeans != nil && m.bestMeans[0].Width() < math.Inf(1) {
			if err := m.polish(whole[0], tolerance); err != nil {
				return err
			}
			settled = true
			break
		}
		// While the gap is wide, rough bounds serve as well and cost less.
		if m.task.tolerance = max(tolerance/8, loosest); gap < scale() {
			m.task.tolerance = max(tolerance/8, min(loosest, gap/scale()/256))
		}
		m.open, settled = slices.Delete(m.open, next, next+1), true
		if box.tolerance > m.task.tolerance && gap < 4*box.tolerance*scale() {
			err = m.visit(box.means, box.limit)
		} else {
			err = m.split(box, whole)
		}
		if err != nil {
			return err
		}
	}
	if (len(m.open) == 0 || searched) && math.IsInf(m.side.reach(m.best), -1) {
		if m.noEvidence {
			return robust.ErrNoEvidence
		}
		m.result.Conflict = &robust.Conflict{Proven: m.proven && len(m.open) == 0 && math.IsInf(m.closed, -1)}
		return nil
	}
	limit := m.closed
	for _, box := range m.open {
		limit = max(limit, box.limit)
	}
	if !m.proven {
		limit = own
	}
	*m.side.of(m.result) = m.judged(m.side, m.best, min(limit, own), allowed(), settled || searched)
	return nil
}

// within encloses the quantity.
func (m *meanSearch) within() interval.Interval {
	if m.task.centre != nil {
		return interval.Interval{Hi: math.Inf(1)}
	}
	return m.question.Graph.Range(m.task.quantity)
}

// scale returns what the tolerance is a share of at a value. It is less where the quantity's range is narrow beside that.
func (m *meanSearch) scale(value float64) float64 { return min(math.Abs(value), 8*m.within().Width()) }

// meanRanges returns the means that the linear constraints allow.
func (m *meanSearch) meanRanges() ([]interval.Interval, error) {
	g := m.question.Graph
	var means []interval.Interval
	for _, spread := range m.free {
		t := m.task
		t.logLikelihood, t.quantity, t.only, t.centre, t.tracked = g.Const(0), spread.F, robust.BothSides, nil, nil
		r, err := m.mean(t)
		if m.result.Conflict = r.Conflict; err != nil || r.Conflict != nil {
			return nil, err
		}
		means = append(means, g.Range(spread.F).Intersect(interval.Interval{Lo: -lower.limit(r.Lower), Hi: upper.limit(r.Upper)}))
	}
	return means, nil
}

// split cuts a box across the mean whose range is widest beside its whole range.
func (m *meanSearch) split(box meanBox, whole []interval.Interval) error {
	i, widest := 0, 0.0
	for k, mean := range box.means {
		if share := min(mean.Width(), 1e300) / min(whole[k].Width(), 1+mean.Mig()*1e3); share > widest {
			i, widest = k, share
		}
	}
	cut := formula.Middle(box.means[i])
	if !(box.means[i].Lo < cut && cut < box.means[i].Hi) || widest < 1e-16 && whole[i].Width() < math.Inf(1) {
		m.closed = max(m.closed, box.limit)
		return nil
	}
	low, high := slices.Clone(box.means), slices.Clone(box.means)
	low[i].Hi, high[i].Lo = cut, cut
	if err := m.visit(low, box.limit); err != nil {
		return err
	}
	return m.visit(high, box.limit)
}

// visit bounds a box of means, which is part of one with the given limit.
func (m *meanSearch) visit(means []interval.Interval, limit float64) error {
	g := m.question.Graph
	relaxed := m.task
	for i, spread := range m.free {
		for _, moment := range spread.Implied(g, means[i]) {
			relaxed = relaxed.with(derived{Moment: moment})
		}
	}
	bound, empty, err := m.extreme(relaxed)
	if err != nil || empty != nil {
		m.proven = m.proven && (empty == nil || empty.Proven)
		return err
	}
	limit = min(limit, m.side.limit(bound))
	likely := m.side.likely(bound)
	if bound.Status == robust.Converged { // only to its own tolerance, which may be rough
		likely += relaxed.tolerance * m.scale(bound.Value)
	}
	box := meanBox{means, min(limit, likely), limit, relaxed.tolerance}
	if m.open = append(m.open, box); box.likely <= m.side.reach(m.best) {
		return nil
	}
	_, err = m.seekWitness(means, bound.Witness)
	return err
}

// seekWitness looks in a box for a prior that meets the spreads, near the atoms of
// the one that attains the box's bound, if it has any. It returns how far out that prior reaches.
func (m *meanSearch) seekWitness(means []interval.Interval, atoms []robust.Atom) (float64, error) {
	g, t := m.question.Graph, m.task
	// far is set if the box is endless and so far out that floats can barely hold a spread.
	far := false
	for i, spread := range m.free {
		within := means[i]
		mean := formula.Middle(within)
		if atoms != nil && within.Mag() < math.Inf(1) {
			mean = max(within.Lo, min(within.Hi, posteriorOf(g, atoms, g.Const(0), Quantity{Node: spread.F}).mean()))
		}
		far = far || math.IsInf(within.Mag(), 1) && within.Mig() > 1e11*math.Sqrt(max(1, spread.Low, spread.High))
		if spread.Low > 0 { // else any centre will do, since the mean square about it is at least the variance
			t = t.with(derived{Moment: constraints.Moment{F: spread.F, Low: mean, High: mean}, function: "the formula g of a limited spread"})
		}
		t = t.with(squareOf(g, spread, mean))
	}
	bound, _, err := m.extreme(t)
	if gain := m.side.reach(bound) - m.side.reach(m.best); far && gain > 1e-3*math.Abs(bound.Value) && gain < math.Inf(1) {
		bound = unbounded
	}
	if m.side.reach(bound) > m.side.reach(m.best) {
		m.bestMeans = means
	}
	m.offer(bound)
	return m.side.reach(bound), err
}

// polish seeks the best witness around the best box of a single mean.
func (m *meanSearch) polish(whole interval.Interval, tolerance float64) error {
	best := m.bestMeans[0]
	around := interval.Interval{Lo: best.Lo - best.Width(), Hi: best.Hi + best.Width()}.Intersect(whole)
	m.task.tolerance = tolerance / 8
	return goldenSection(around, tolerance, m.spent, func(mean float64) (float64, error) {
		reach, err := m.seekWitness([]interval.Interval{interval.Point(mean)}, nil)
		return -reach, err
	})
}

// offer keeps a bound whose witness meets the spreads, if it is the best so far.
func (m *meanSearch) offer(bound robust.Bound) {
	if m.side.reach(bound) > m.side.reach(m.best) {
		m.best, m.bestTolerance = bound, m.task.tolerance
		if !(m.result.BestLogEvidence >= bound.LogEvidence) {
			m.result.BestLogEvidence = bound.LogEvidence
		}
	}
}

// extreme returns the side's bound for a linear task or, if that has no prior, a conflict.
func (m *meanSearch) extreme(t task) (robust.Bound, *robust.Conflict, error) {
	t.only = m.side.only()
	r, err := m.mean(t)
	if errors.Is(err, robust.ErrNoEvidence) {
		m.noEvidence = true
		return unfinished, &robust.Conflict{Proven: true}, nil
	}
	if isThin(err) {
		return unfinished, &robust.Conflict{}, nil
	}
	if err != nil || r.Conflict != nil {
		return unfinished, r.Conflict, err
	}
	return *m.side.of(&r), nil, nil
}
