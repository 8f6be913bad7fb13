package product

import (
	"cmp"
	"math"
	"slices"
)

// run is the local search from one start.
type run struct {
	// Prior is the present one, and Best the best admissible one so far.
	Prior, Best *prior
	// Admissible says that the present prior meets the constraints.
	Admissible bool
	// Order lists the factors that this cycle has still to visit. Then it climbs in
	// each component; Climbed counts those done.
	Order   []int
	Climbed int
	Climb   *climb
	// Before is the score at the start of this cycle.
	Before float64
	Cycles int
	// Stage says how far out endless ranges are searched. Stages holds the scores at
	// the ends of the earlier ones.
	Stage  int
	Stages []float64
	// Gain is that of the last cycle that improved on the best prior, or might have.
	Gain float64
	// Kicks counts the kicks since the best score was last Record.
	Kicks  int
	Record float64
	// Focus, if set, holds the variables near the last kick. No others move until that has paid.
	Focus set
	// Unkicked holds the marginals that the kick started from.
	Unkicked []marginal
	// Quiet holds the variables whose marginals were chosen after the last change around them.
	Quiet set
	// Sprouts counts the ways, four for each variable, in which a new atom has been tried.
	Sprouts int
	// Forgone is the best score of a prior that was passed over as blurred.
	Forgone float64
	// Dived says that it has been stranded, and has started again.
	Dived bool
	// Moves counts the steps, each of which has its own random numbers.
	Moves    uint64
	Deadline int64
}

// sign returns the direction in which the quantity is pushed, or 0 if the evidence is.
func (s *search) sign() float64 { return [...]float64{lower: -1, upper: 1, evidence: 0}[s.Goal] }

// noise is the share of the quantity's magnitude that meeting the moments only to
// rounding may add to its mean. A score leaves it out, or huge terms that cancel would pay.
const noise = 1e-11

// score returns what the present goal maximises.
func (s *search) score(p *prior) float64 {
	if s.Goal == evidence || math.IsInf(p.Total.LogEvidence, -1) {
		return p.Total.LogEvidence
	}
	return s.sign()*p.Total.Mean - noise*p.Total.MeanSize
}

// resolution returns the least gain in the score that is worth seeking.
func (s *search) resolution(p *prior) float64 {
	if s.Goal == evidence {
		return 1e-3
	}
	size := p.Total.MeanSize
	return max(s.options.Tolerance/64*min(size, s.ownRange.Width()), 16*epsilon*size)
}

// margin returns the difference from a prior's score within which another is taken for the same extreme.
func (s *search) margin(p *prior) float64 { return 1e4 * s.resolution(p) }

// adopt makes p the present prior unless it is worse. If only doubt about rounding
// stands in the way, it returns the doubtful point and the variables that matter there.
func (s *search) adopt(p *prior, changed set) ([]float64, set) {
	r := s.Run
	if !s.admissible(&p.Total) {
		if !r.Admissible {
			r.Prior = p
		}
		return nil, 0
	}
	if r.Admissible && !(s.score(p) >= s.score(r.Prior)-4*epsilon*p.Total.MeanSize) {
		return nil, 0
	}
	if s.blurred(&p.Total) {
		r.Forgone = max(r.Forgone, s.score(p))
		return nil, 0
	}
	switch { // the present prior and the best have been checked
	case r.Admissible:
		changed = s.differing(changed, p.Marginals, r.Prior.Marginals)
	case r.Best != nil:
		changed = s.differing(union(s.groups), p.Marginals, r.Best.Marginals)
	default:
		changed = union(s.groups)
	}
	x, span := s.doubtful(p, changed)
	if x == nil {
		s.accept(p)
	}
	return x, span
}

// accept makes an admissible prior the present one.
func (s *search) accept(p *prior) {
	r := s.Run
	r.Prior, r.Admissible = p, true
	if r.Best == nil || s.score(p) >= s.score(r.Best)-4*epsilon*p.Total.MeanSize {
		r.Best = p
	}
	s.BestLogEvidence = max(s.BestLogEvidence, p.Total.LogEvidence)
}

// move takes one step of the run, and reports whether it has ended.
func (s *search) move() (ended bool) {
	r := s.Run
	if len(r.Order) == 0 {
		defer func(before *prior) {
			if r.Prior != before {
				r.Quiet = 0
			}
		}(r.Prior)
	}
	switch {
	case r.Prior == nil:
		var target []float64
		if s.Start < 0 {
			target = s.Hints[s.Goal][-1-s.Start]
		}
		s.scatter(target)
		s.beginCycle()
	case r.Admissible && s.Goal != evidence && !math.IsInf(s.score(r.Prior), -1) && s.sign()*r.Prior.Total.Mean >= s.ownRange.Scale(s.sign()).Hi:
		r.Gain = 0
		return true
	case s.evaluations >= r.Deadline:
		if r.Kicks <= s.patience/2 {
			r.Gain = math.Inf(1)
		}
		return true
	case len(r.Order) > 0:
		s.visit(r.Order[0])
		r.Order = r.Order[1:]
	case !r.Admissible:
		// Constraints across groups may need several marginals to move together.
		all := &climb{Span: union(s.groups), Scale: s.scales(r.Prior.Marginals, union(s.groups))}
		if p := s.restore(all, s.moved(all, r.Prior.Marginals, make([]float64, len(all.Scale))), 4); p != nil && p.Total.Fault == 0 {
			s.adopt(p, all.Span)
		}
		return s.endCycle()
	case r.Climb != nil:
		if !s.advance(r.Climb) {
			r.Climb = nil
		}
	case r.Climbed < len(s.components):
		if span := s.components[r.Climbed] & s.moving(); span != 0 && s.stirred(span) {
			s.merge(span)
			r.Climb = s.newClimb(span)
		}
		r.Climbed++
	default:
		return s.endCycle()
	}
	return false
}

func (s *search) beginCycle() {
	r := s.Run
	r.Climbed, r.Before = 0, math.Inf(-1)
	if r.Admissible {
		r.Before = s.score(r.Prior)
	}
	r.Order = slices.DeleteFunc(s.random.Perm(len(s.factors)), func(f int) bool { return len(s.factors[f].blocks) == 0 || s.groups[f]&s.moving() == 0 })
}

// moving returns the variables that the present cycle may change.
func (s *search) moving() set { return cmp.Or(s.Run.Focus, union(s.groups)) }

// visit chooses a marginal afresh, if that may lead anywhere. Smooth formulas seldom gain
// from a second try with nothing changed, so that is left to the kicks if there are any.
func (s *search) visit(f int) {
	r, before := s.Run, s.Run.Prior
	if !s.stirred(s.factors[f].neighbours) || r.Quiet&s.groups[f] != 0 {
		return
	}
	if s.rechoose(f); r.Prior != before {
		r.Quiet &^= s.factors[f].neighbours
	}
	if s.smooth && s.patience > 0 && !s.endless && r.Admissible {
		r.Quiet |= s.groups[f]
	}
}

// stirred reports whether some variables may have anything to answer. Near a kick, they have not
// while their marginals are those that had settled before it.
func (s *search) stirred(variables set) bool {
	r := s.Run
	return r.Focus == 0 || s.differing(variables, r.Prior.Marginals, r.Unkicked) != 0
}

// differing returns the groups, of those with some of the variables, in which two products differ.
func (s *system) differing(variables set, a, b []marginal) (found set) {
	for f, group := range s.groups {
		if group&variables != 0 && !a[f].same(b[f]) {
			found |= group
		}
	}
	return found
}

// endCycle begins another cycle, or reports that the run has ended.
func (s *search) endCycle() (ended bool) {
	const mostCycles, mostBlind = 40, 4
	r := s.Run
	r.Cycles++
	settled := r.Cycles >= mostBlind
	if score := s.score(r.Prior); r.Admissible && !math.IsInf(score, -1) {
		gain, behind := score-r.Before, s.score(r.Best)-score
		// A kick that has led back to the record has nothing more to show.
		back := s.smooth && r.Focus != 0 && math.Abs(score-r.Record) <= s.resolution(r.Prior)
		if behind <= s.resolution(r.Prior) && !back {
			r.Gain = gain
		}
		// A prior that is well behind the best, and gaining slowly, will not catch up.
		settled = back || gain <= max(s.resolution(r.Prior), behind/4) || r.Cycles >= mostCycles
		// An earlier start has shown that no marginal leads on from here.
		if s.smooth && s.patience == 0 && !s.endless && s.Start >= 0 && s.Tallies[s.Start%lanes].has(score, s.resolution(r.Prior)) {
			settled, r.Gain = true, 0
		}
	}
	if settled && s.moving() != union(s.groups) && r.Admissible && s.score(r.Prior) > r.Record+s.resolution(r.Prior) {
		r.Focus, r.Cycles, settled = 0, 0, false
	}
	if !settled {
		s.beginCycle()
		return false
	}
	r.Focus, r.Unkicked = 0, nil
	if r.Cycles = 0; !r.Dived && s.stranded() {
		r.Dived = true
		if target := s.dive(); target != nil {
			s.scatter(target)
			s.beginCycle()
			return false
		}
	}
	if r.Best != nil && r.Stage == 0 && s.patience > 0 {
		switch margin := s.margin(r.Best); {
		case s.score(r.Best) > r.Record+margin:
			r.Kicks, r.Record = 0, s.score(r.Best)
		case r.Admissible && s.score(r.Prior) > r.Record-margin: // all ways may lead here
			r.Kicks += 3
		default:
			r.Kicks++
		}
	}
	if r.Best != nil {
		r.Prior, r.Admissible = r.Best, true
	}
	switch {
	case r.Best != nil && r.Stage == 0 && r.Kicks < s.patience:
		s.kick()
	case r.Best != nil && r.Stage == 0 && s.sprout():
	case s.endless && r.Stage < lastStage:
		r.Stage, r.Stages = r.Stage+1, append(r.Stages, s.score(r.Prior))
		s.beginCycle()
	default:
		return true
	}
	return false
}
