package bounds

import (
	"errors"
	"math"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// ErrNoBestEvidence means that plausibility has nothing to be measured against.
var ErrNoBestEvidence = errors.New("the evidence has no greatest value, so plausible has no threshold; keep the likelihood finite, as by starting a scale's range above 0")

// threshold is the condition that the prior mean of a scaled likelihood is high enough.
// The best evidence is known only within a gap, so there are two limits.
type threshold struct {
	// logUnit is the log of what the likelihood is divided by.
	logUnit float64
	// Every plausible prior meets necessary. Every prior that meets sufficient is
	// plausible, if sure.
	necessary, sufficient float64
	sure                  bool
}

func (s *Search) scaledLikelihood(shift float64) formula.Node {
	g := s.question.Graph
	_, terms := g.Linear(s.question.LogLikelihood)
	count := float64(len(terms)) // each adds to the width of a sum's enclosure, and so does a stand-in
	s.rounding = max(s.rounding, min(1e-3, 1e-7+0x1p-48*(count+256)*(count+math.Abs(shift))))
	return g.Apply(formula.Exp, g.Sub(s.question.LogLikelihood, g.Const(shift)))
}

// withThreshold turns the plausibility of a task's class into a threshold.
func (s *Search) withThreshold(t task) (task, error) {
	alpha := t.class.Plausible
	if alpha == 0 {
		return t, nil
	}
	if given := s.question.LogThreshold; given != nil {
		t.threshold, s.answer.LogThreshold = &threshold{*given, 1, 1, true}, *given
		return t, nil
	}
	exact := t
	exact.tolerance = max(t.tolerance/64*min(1, 10*(1-alpha)), 1e-12) // near 1, the class hangs on the last digits
	best, shift, err := s.scaledEvidence(exact, upper)
	if err != nil {
		return t, err
	}
	if !(best.Value > 0) {
		return t, ErrNoBestEvidence
	}
	t.start = append(pointsOf(best), t.start...)
	least := interval.Point(best.Value).Scale(min(alpha, 1-1e-11)).Lo
	t.threshold = &threshold{shift, least, least, false}
	if enough := interval.Point(best.Outer).Scale(alpha).Hi; best.Status == robust.Certified && enough < best.Value {
		t.threshold.sufficient, t.threshold.sure = enough, true
	}
	s.answer.LogThreshold = shift + math.Log(t.threshold.sufficient)
	return t, nil
}

// extreme returns one bound of a task's mean, or an [emptyError].
func (s *Search) extreme(t task, d side) (robust.Bound, error) {
	t.only = d.only()
	solve := func(t task) (robust.Bound, error) {
		r, err := s.mean(t)
		if err == nil && r.Conflict != nil {
			err = emptyError{r.Conflict}
		}
		return *d.of(&r), err
	}
	th := t.threshold
	if th == nil {
		return solve(t)
	}
	atLeast := func(limit float64) task {
		return t.with(derived{
			constraints.Moment{F: s.scaledLikelihood(th.logUnit), Low: limit, High: math.Inf(1)},
			"the true likelihood over exp(log_unit_#)", map[string]float64{"log_unit": th.logUnit},
		})
	}
	if th.necessary == th.sufficient {
		b, err := solve(atLeast(th.necessary))
		if !th.sure && b.Status == robust.Certified {
			b.Status = robust.Converged
		}
		return b, err
	}
	tolerance := t.tolerance
	t.tolerance /= 2
	inner, err := solve(atLeast(th.sufficient))
	if err != nil {
		return inner, err
	}
	t.start = pointsOf(inner)
	outer, err := solve(atLeast(th.necessary))
	return s.judged(d, inner, d.limit(outer), allowedGap(inner, tolerance), inner.Status != robust.Stopped), err
}

// scaledEvidence returns one bound of the evidence over exp(shift), for a shift
// that keeps it within floating point.
func (s *Search) scaledEvidence(t task, d side) (b robust.Bound, shift float64, err error) {
	g := s.question.Graph
	// The likelihood's peak is sought in logs, where no spike can hide by underflow.
	peak, err := s.solve(task{
		logLikelihood: g.Const(0), quantity: t.logLikelihood, class: constraints.Class{Support: t.class.Support},
		only: robust.UpperSide, tolerance: 1e-9, anyPoint: true,
	})
	if err != nil {
		return b, 0, err
	}
	t.start = append(pointsOf(peak.Upper), t.start...)
	rough, err := s.survey(t)
	if shift = rough.BestLogEvidence; err != nil || math.IsNaN(shift) {
		return unfinished, 0, err
	}
	rounds := 64
	if d == lower && math.IsInf(g.Range(t.logLikelihood).Lo, -1) { // the evidence may really be 0
		rounds = 3
	}
	t.logLikelihood = g.Const(0)
	for round := 1; ; round++ {
		t.quantity = s.scaledLikelihood(shift)
		if b, err = s.extreme(t, d); err != nil || !(b.Value < 1e-100 || b.Value > 1e100) || round == rounds {
			return b, shift, err
		}
		shift += math.Log(max(b.Value, 1e-280))
		t.start = pointsOf(b)
	}
}

// evidence returns one bound of the evidence.
func (s *Search) evidence(t task, d side) (robust.Bound, error) {
	b, shift, err := s.scaledEvidence(t, d)
	if err != nil {
		return unfinished, err
	}
	if math.IsNaN(b.Value) {
		return b, nil
	}
	b = explained(b, "The quantity here is the true likelihood over exp(log_unit), and the likelihood itself counts as 1.", "log_unit", shift)
	b.LogEvidence = shift + math.Log(b.Value)
	b.Value = math.Exp(b.LogEvidence)
	if !math.IsNaN(b.Outer) {
		outer := interval.Point(max(b.Outer, 0)).Log().Shift(shift).Exp().Scale(float64(d)).Hi
		b.Outer = float64(d)*max(outer, d.reach(b)) + 0
	}
	if math.IsInf(b.LogEvidence, -1) {
		b.LogEvidence = math.NaN()
	}
	if b.Value > math.MaxFloat64 { // only its logarithm can be given
		b.Value, b.Outer, b.Status = math.MaxFloat64, math.NaN(), robust.Stopped
	}
	return b, nil
}
