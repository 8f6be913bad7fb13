package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

// side is the progress on one bound. It works with Sign times the quantity, so
// that greater is always further out.
type side struct {
	Sign   float64
	Best   witness
	Outer  float64
	Status Status

	Attempt attempt
	// Before is the value at the start of the attempt, and Settled is set once
	// pricing has found nothing more in it.
	Before  float64
	Settled bool
	// Explored is set while the last round has explored in vain.
	Explored bool
	// Barred is set if a point with too few digits to be used was proven to lead further out.
	Barred bool
	// Stages holds the value reached before each widening of endless sides.
	Stages []float64
}

func (d *side) value() float64 { return d.Sign * d.Best.Summary.Mean }

func (d *side) bound() Bound {
	b := Bound{Value: math.NaN(), Outer: d.Sign*d.Outer + 0, Status: d.Status, LogEvidence: math.NaN()}
	if d.Best.found() && d.Status != Unbounded {
		b.Value, b.LogEvidence = d.Best.Summary.Mean, d.Best.Summary.LogEvidence
		for _, a := range d.Best.Atoms {
			b.Witness = append(b.Witness, Atom{a.Weight, slices.Clone(a.At)})
		}
		slices.SortFunc(b.Witness, func(a, b Atom) int { return cmp.Or(slices.Compare(a.At, b.At), cmp.Compare(a.Weight, b.Weight)) })
	}
	return b
}

// progress returns the share of the side's work that is done, given the share of
// the budget that its attempt has left.
func (d *side) progress(left float64) float64 {
	for a := d.Attempt + 1; a <= loose; a++ {
		left += budgetShare[a]
	}
	return max(0, 1-left)
}

func (s *Search) side() *side { return &s.Sides[s.Side] }

// ownLimit returns the end of the quantity's own range on a side.
func (s *Search) ownLimit(d *side) float64 { return s.ownRange.Scale(d.Sign).Hi }

// offer makes the master's solution the witness of each side on which it is the
// best so far.
func (s *Search) offer() {
	p := s.solution
	if s.Face != nil {
		p = s.withoutStrays(p)
	}
	if !p.meets(s.rows, acceptably) {
		return
	}
	summary := s.summarise(p)
	if math.IsInf(summary.LogEvidence, -1) {
		return
	}
	s.BestLogEvidence = max(s.BestLogEvidence, summary.LogEvidence)
	for i := range s.Sides {
		d := &s.Sides[i]
		// Distant atoms must earn their place.
		bar := d.value()
		if s.Phase == bounding && s.Stage > 0 && d.Best.found() {
			bar += s.gaps(d).aim / 64
		}
		if d.Status == Searching && (!d.Best.found() || d.Sign*summary.Mean > bar && (i == s.Side || len(s.side().Stages) == 0)) {
			d.Best.keep(p, summary)
		}
	}
}

// beginBounds takes a first look at the upper side, so that the width of the range
// is roughly known, and begins the lower.
func (s *Search) beginBounds() {
	s.BaseStage = s.Stage
	s.rewind()
	if upper := &s.Sides[1]; upper.Best.found() {
		s.Goal.Sign, s.Goal.Level = 1, upper.value()
		if s.solve(func() bool { return s.master.maximise(&s.Goal) }) {
			s.offer()
		}
	}
	if s.options.Only == UpperSide {
		s.beginSide(1)
	} else {
		s.beginSide(0)
	}
}

// rewind returns the master to the pool and basis that both sides start from.
func (s *Search) rewind() {
	s.master.truncate(s.Base)
	copy(s.master.lp.Basis, s.BaseBasis)
	s.Stage, s.climber.within, s.Watched = s.BaseStage, s.reached(s.BaseStage), nil
}

func (s *Search) beginSide(i int) {
	s.Side = i
	s.rewind()
	s.addAtoms(s.side().Best.Atoms)
	s.beginAttempt(tight)
}

func (s *Search) addAtoms(atoms []Atom) {
	for _, a := range atoms {
		s.master.add(a.At)
	}
}

func (s *Search) beginAttempt(a attempt) {
	d := s.side()
	d.Attempt, d.Before, d.Settled = a, d.value(), false
	s.enter(bounding, budgetShare[a])
	s.Goal.Sign, s.Goal.Level = d.Sign, math.Inf(-1)
}

// extendAttempt turns a tight attempt that is out of budget into the required one,
// if that would only start the same proof again.
func (s *Search) extendAttempt() bool {
	d := s.side()
	if g := s.gaps(d); s.Phase != bounding || d.Attempt != tight || g.of(required) > 4*g.of(tight) || s.endless {
		return false
	}
	d.Attempt = required
	s.allow(budgetShare[required])
	return true
}

func (s *Search) canWiden() bool { return s.endless && s.Stage < endless.LastStage }

// nextStage widens the search of endless sides.
func (s *Search) nextStage() {
	if d := s.side(); s.Phase == bounding && d.Best.found() {
		d.Stages = append(d.Stages, d.value())
	}
	s.reach(s.Stage + 1)
}

// stepSide does one round of column generation, or one step of a proof.
func (s *Search) stepSide() error {
	d := s.side()
	if s.Proof != nil {
		f := s.Proof
		claim, v := f.Claim, s.prove()
		d.Barred = d.Barred || f.Barred && d.Attempt >= required
		switch {
		case claim.Sign == 0 && v == proven:
			return ErrNoEvidence
		case v == proven:
			s.accept(claim.Level)
		case v == undecided:
			s.retreat()
		}
		return nil
	}
	s.master.purge(s.Base)
	if !s.optimise() {
		s.rewind()
		s.addAtoms(d.Best.Atoms)
		s.retreat()
		return nil
	}
	if !d.Best.found() {
		s.seekEvidence()
		return nil
	}
	gap := s.gaps(d).of(d.Attempt)
	switch {
	case math.IsInf(d.value(), -1) && !s.stalled() && s.price(&quest{s.Goal, s.master.optimum(), s.master.optimum()}):
	case math.IsInf(d.value(), 0):
		s.finishSide(Unbounded)
	case s.ownLimit(d)-d.value() <= gap/64, s.ownLimit(d) == 0 && s.hasSunk(d) && s.nearlyZero(d, sunk):
		s.accept(s.ownLimit(d))
	case s.hasSunk(d) && s.runsAway(d):
		s.finishSide(Unbounded)
	case s.spent() || s.stalled() && s.Idle > 6:
		s.retreat()
	default:
		s.priceOrProve(gap)
	}
	return nil
}

// seekEvidence looks for any admissible prior that gives the data a chance.
func (s *Search) seekEvidence() {
	switch q := questFor(s.Goal, s.master.optimum(), 1); {
	case s.spent() || s.Idle > 6:
		s.retreat()
	case !s.price(&q):
		s.Proof = s.prover.begin(s.Goal, q)
	}
}

// priceOrProve adds columns while climbing finds any that matter, and then begins
// the proof.
func (s *Search) priceOrProve(gap float64) {
	d, optimum := s.side(), s.master.optimum()
	judge := s.Goal
	judge.Level, judge.Lift = d.value()+judgeShare*gap, judge.Lift/2
	q := questFor(judge, optimum, 0.5)
	// What was not found at a narrow gap will not be found at a loose one.
	repeat := d.Explored && d.Attempt == loose && d.value() == d.Before && !s.endless
	if d.Explored = false; !s.stalled() && s.price(&q) {
		return
	}
	if !s.stalled() && !repeat && (s.free() > 3 || d.Attempt > tight && !s.survey) {
		if d.Explored = !s.explore(&q); !d.Explored {
			return
		}
	}
	// A better prior that the master has found, but that rounding has spoilt, leaves the search open.
	d.Settled = optimum <= 0 || s.Face != nil || s.Pins != nil || !(d.Sign*s.summarise(s.solution).Mean > d.value()+s.gaps(d).needed)
	if s.ownLimit(d)-d.value() <= claimShare*gap {
		s.accept(s.ownLimit(d))
		return
	}
	claim := judge
	claim.Level = d.value() + max(claimShare*gap, judgeShare*gap+s.doubt(d), s.options.ProofTolerance*gap/s.options.Tolerance)
	s.Proof = s.prover.begin(claim, questFor(judge, optimum, 0.25))
	s.Proof.NearFirst = d.Attempt > tight
}

// doubt returns the least gap that the enclosures of a derived problem leave room to
// prove. A narrower claim would fail before it had searched the support.
func (s *Search) doubt(d *side) (gap float64) {
	if s.sources == nil || s.survey {
		return 0
	}
	for _, a := range d.Best.Atoms {
		s.boxes.Model(formula.PointBox(a.At))
		q, logL := s.boxes.Range(outQuantity), s.boxes.Range(outLogLikelihood)
		part := a.Weight * math.Exp(logL.Lo-d.Best.Summary.LogEvidence) * (q.Width() + logL.Width()*q.Shift(-d.Best.Summary.Mean).Mag())
		if part < math.Inf(1) {
			gap += 2 * part
		}
	}
	// A far wider one, as a singular atom asks for, would hold before it had searched anything.
	const widest = 0.01
	return min(gap, widest*max(d.Best.Summary.MeanSize, s.gaps(d).width))
}

// accept ends the side with a proven outer bound.
func (s *Search) accept(outer float64) {
	d := s.side()
	d.Outer = min(outer, s.ownLimit(d))
	d.Before, d.Settled = d.value(), true
	s.finishSide("")
}

// retreat follows a failure to prove: it searches further out, or aims for a wider gap.
func (s *Search) retreat() {
	d := s.side()
	if s.endless && s.stalled() {
		s.master.stretch()
	}
	switch next := d.Attempt + 1; {
	case s.canWiden() && !s.levelledOff(d):
		s.nextStage()
		s.enter(bounding, budgetShare[tight])
	case !d.Best.found():
		s.finishSide("")
	case s.runsAway(d):
		s.finishSide(Unbounded)
	case next < loose, next == loose && !(s.survey && d.Settled && d.value() == d.Before):
		s.beginAttempt(next)
	default:
		s.finishSide("")
	}
}

// levelledOff reports whether the last widening gained nothing in a derived problem,
// whose distant points are too dear to search without cause.
func (s *Search) levelledOff(d *side) bool {
	n := len(d.Stages)
	return s.sources != nil && n > 0 && d.value()-d.Stages[n-1] <= s.gaps(d).aim
}

// finishSide tidies the witness, decides the status unless one is given, and
// moves on.
func (s *Search) finishSide(status Status) {
	d := s.side()
	if d.Status = status; status == "" {
		d.Status = s.judge(d)
	}
	if s.Side == 0 && s.options.Only == BothSides {
		s.beginSide(1)
		return
	}
	if !s.hasData || s.options.Only != BothSides {
		s.Phase = finished
		return
	}
	s.addAtoms(s.Sides[0].Best.Atoms)
	s.enter(weighing, 0.1)
}
