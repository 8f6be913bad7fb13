package blackbox

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// inspect tries a point at which a formula of the emulator is undefined, and returns that error
// if the real one is too. That point may be on the very edge, so it also tries the extremes of the outputs.
func (s *search) inspect(undefined *formula.UndefinedError) error {
	if _, err := s.emulator.visit([]robust.Atom{{At: undefined.At}}, s.proxy.guesses, s.tolerance(), false); err != nil {
		return err
	}
	g, points := s.question.Graph, [][]float64{undefined.At}
	for _, site := range s.emulator.sites {
		points = append(points, site.extremes(undefined.At)...)
	}
	supported, actual := g.Tape(g.All(constraints.Of(s.question.Constraints).Support)).Evaluator(), g.Tape(s.proxy.real...).Evaluator()
	for i, x := range points {
		if (i == 0 || supported.At(x)[0] == 1) && slices.ContainsFunc(actual.At(x), math.IsNaN) {
			return &formula.UndefinedError{Node: undefined.Node, Variables: undefined.Variables, At: x}
		}
	}
	return nil
}

// doubt takes a round that has found no prior. That stands if it does so again after a wider survey.
func (s *search) doubt(conflict *robust.Conflict, failure error) error {
	noEvidence := errors.Is(failure, robust.ErrNoEvidence)
	switch {
	case len(s.proxy.Constraints) > len(s.question.Constraints) && (conflict == nil || slices.Contains(conflict.Names, clearanceName)):
		s.Clearance = 0
		return nil
	case failure != nil && !noEvidence:
		return fmt.Errorf("%w (an emulator of the external model stood in for it, which may be too rough for this)", failure)
	case s.Ends[0].Best.Witness != nil || s.Ends[1].Best.Witness != nil:
		s.finish()
		return nil
	}
	again := s.NoEvidence || s.Conflict != nil
	if s.NoEvidence, s.Conflict = noEvidence, conflict; conflict != nil {
		clashing := slices.DeleteFunc(slices.Clone(s.question.Constraints), func(c constraints.Constraint) bool { return !slices.Contains(conflict.Names, c.Name()) })
		plain := !calls(s.model, classFormulas(clashing)...) && constraints.Of(clashing).Plausible == 0
		s.Conflict, again = &robust.Conflict{Names: conflict.Names, Proven: conflict.Proven && plain}, again || plain
	}
	if !again {
		if widened, err := s.emulator.widen(); widened || err != nil {
			return err
		}
	}
	s.finish()
	return nil
}

// weigh checks the ends that a round has found.
func (s *search) weigh(found bounds.Answer) error {
	s.Conflict, s.NoEvidence, s.LogThreshold, s.BestLogEvidence = nil, false, found.LogThreshold, found.BestLogEvidence
	s.Start = nil
	integrated, waiting := false, false
	for i, claim := range [2]robust.Bound{found.Lower, found.Upper} {
		e := &s.Ends[i]
		if e.Done {
			continue
		}
		atoms := claim.Witness
		if claim.Description != nil {
			atoms = claim.Description.Atoms
		}
		doubted, err := s.emulator.visit(atoms, s.proxy.guesses, s.tolerance(), s.Rounds > 1)
		if err != nil {
			return err
		}
		claim.Outer, claim.Status = math.NaN(), robust.Weaker(claim.Status, robust.Converged)
		if claim.Witness != nil {
			waiting = s.weighAtoms(e, float64(2*i-1), claim, doubted) && !e.Done || waiting
		} else {
			e.Done = s.close(claim, claim.Value, e.Claim) || claim.Status == robust.Unbounded && e.Best.Status == robust.Unbounded
			e.Best, integrated = claim, integrated || !e.Done
		}
		e.Claim = claim.Value
		for _, a := range slices.Concat(claim.Witness, e.Best.Witness) {
			s.Start = append(s.Start, a.At)
		}
	}
	if s.Quick = !waiting && !integrated && s.canHurry(); !integrated {
		return nil
	}
	// No finite set of calls confirms an integral. It must stay the same when the survey is doubled.
	widened, err := s.emulator.widen()
	if !widened {
		s.finish()
	}
	return err
}

// weighAtoms takes a claim with a discrete witness, on the side that sign points to. It reports
// whether real calls bear the claim out, so that only a thorough search could still move the side.
func (s *search) weighAtoms(e *end, sign float64, claim robust.Bound, doubted bool) (settled bool) {
	if e.Best.Witness == nil && s.Rounds > mostRounds/4 { // the simulator may be noisy
		e.Slack = min(max(4*e.Slack, s.slack(e)), widestSlack)
	}
	slack, flips := s.slack(e), s.flips(claim.Witness)
	if !flips && s.emulator.exact(claim.Witness, s.proxy.guesses) {
		slack = math.Inf(1) // even a mean of 0 that has no size to be relative to is then met
	}
	actual, admissible := confirm(s.question, claim, s.LogThreshold, slack)
	steady := s.close(claim, claim.Value, e.Claim)
	switch {
	case flips && s.Clearance > 0 && s.spent() >= retreat:
		s.Clearance *= max(6, s.tolerance()/s.margin())
	case flips && s.Rounds > 2 && steady:
		s.Clearance *= 8
	}
	if admissible && !(sign*actual.Value < sign*e.Best.Value && !s.close(claim, actual.Value, e.Best.Value)) {
		e.Best = actual
	}
	limit := s.question.Graph.Range(s.question.Quantity.Node).Scale(sign).Hi
	switch {
	case e.Best.Witness == nil:
		return false
	case s.question.Quantity.Kind == bounds.Mean && sign*e.Best.Value >= limit:
		e.Done, e.Best.Status = true, robust.Converged
		return true
	case doubted && (s.Rounds <= 2 || !steady) || sign*claim.Value > sign*e.Best.Value && !s.close(claim, claim.Value, e.Best.Value):
		return false
	case s.Quick:
		return true
	case claim.Status == robust.Stopped && s.options.Budget <= 0:
		// A round that our own budget cut short counts once the next gets no further.
		if !steady {
			return true
		}
		claim.Status = robust.Converged
	}
	if e.Done, e.Best.Status = true, claim.Status; e.Slack > s.tolerance() || s.spent() >= retreat && s.margin() > s.tolerance() {
		e.Best.Status = robust.Stopped
	}
	return true
}

// slack returns the share of a limit's size by which a side's witness may miss it.
func (s *search) slack(e *end) float64 {
	return max(s.tolerance()/32, 3*play, 2*s.emulator.rounding(), e.Slack)
}

// flips reports whether the emulator is wrong about an event at any atom.
func (s *search) flips(atoms []robust.Atom) bool {
	p := s.proxy
	actual, guess := s.question.Graph.Tape(p.real...).Evaluator(), p.Graph.Tape(p.copied...).Evaluator()
	return slices.ContainsFunc(atoms, func(a robust.Atom) bool {
		guessed := guess.At(a.At)
		for i, y := range actual.At(a.At) {
			if p.Graph.IsEvent(p.real[i]) && y != guessed[i] {
				return true
			}
		}
		return false
	})
}

// close reports whether two values for a claim agree within the tolerance.
func (s *search) close(claim robust.Bound, a, b float64) bool {
	size := math.Abs(claim.Value)
	for _, e := range s.Ends { // a value near 0 has no relative error
		if width := math.Abs(e.Claim - claim.Value); width > 0 {
			size = max(size, width/100)
		}
	}
	return math.Abs(a-b) <= s.tolerance()*size
}

// finish stops the sides that have not settled.
func (s *search) finish() {
	for i := range s.Ends {
		if e := &s.Ends[i]; !e.Done {
			e.Done, e.Best.Status = true, robust.Stopped
		}
	}
}
