package robust

import (
	"math"
	"slices"
)

// start fills the pool.
func (s *Search) start() {
	if s.sides == nil {
		s.contradict(true)
		return
	}
	s.reach(0)
	for _, x := range s.options.Start {
		x = slices.Clone(x)
		for i, side := range s.sides[:min(len(x), len(s.sides))] {
			if side.IsPoint() { // as it is for a variable that no formula uses
				x[i] = side.Lo
			}
		}
		if s.admits(x, s.climber.within) {
			s.master.add(x)
		}
	}
	if s.RowScale == nil { // a pinned pool is too small to tell
		s.RowScale = s.master.typicalScales()
	}
	s.master.setScales(s.RowScale)
	s.enter(feasibility, 1)
}

// lostInRounding is the shortfall, in scaled rows, below which the limits may well
// be on the edge of the feasible set rather than beyond it.
const lostInRounding = 1e-12

// stepFeasibility looks for an admissible prior by driving the artificial columns
// out of the basis. If they cannot be, the duals lead to a proof that none exists.
func (s *Search) stepFeasibility() error {
	m := s.master
	if s.Proof != nil {
		switch v := s.prove(); {
		case v == undecided && len(m.atoms) == 0 && s.Pins == nil && !s.canWiden():
			if s.AsRows || s.endless {
				return ErrNoPoint
			}
			// Rounding may keep every point from a limit that has joined the support.
			s.AsRows, s.RowScale, s.Proof, s.Phase = true, nil, nil, seeding
			s.compile()
		case v == proven || v == undecided:
			s.exhaustFeasibility(v == proven)
		}
		return nil
	}
	if len(m.atoms) == 0 { // any point of the support refutes this
		s.Proof = s.prover.begin(objective{Offset: 1}, quest{objective: objective{Offset: 1}})
		return nil
	}
	s.reduceShortfall()
	return nil
}

// reduceShortfall does one round of column generation towards feasibility.
func (s *Search) reduceShortfall() {
	m := s.master
	s.Goal = objective{Duals: s.Goal.Duals}
	if s.Rounds == 0 || !s.solve(m.lp.Solve) {
		m.restart()
		s.solve(m.lp.Solve)
	}
	if s.solution.meets(s.rows, strictly) {
		s.becomeFeasible()
		return
	}
	m.readDuals(&s.Goal)
	q := questFor(s.Goal, m.optimum(), 0.5)
	if m.optimum() < -lostInRounding {
		s.Face, s.Slack, s.Blind = &objective{Duals: slices.Clone(s.Goal.Duals)}, -m.optimum(), 0
	} else {
		s.Blind++
	}
	if !s.stalled() && !s.spent() && s.Blind < 64 && (s.price(&q) || !s.provable() && s.explore(&q)) {
		return
	}
	switch {
	case s.solution.meets(s.rows, acceptably):
		s.becomeFeasible()
	case s.Blind > 0 && s.tryPins():
	case s.stalled() || s.spent() || !(m.optimum() < 0):
		s.exhaustFeasibility(false)
	default:
		claim := s.Goal
		claim.Offset = -m.optimum() / 16
		s.Proof = s.prover.begin(claim, questFor(s.Goal, m.optimum(), 0.25))
	}
}

func (s *Search) exhaustFeasibility(proven bool) {
	if !proven && s.canWiden() {
		s.nextStage()
		s.Idle = 0
		return
	}
	s.contradict(proven)
}

// restart makes the basis of the first atom and whatever makes up its shortfall.
func (m *master) restart() {
	lp := m.lp
	clear(lp.Target)
	clear(lp.Cost)
	lp.Target[0], lp.Basis[0] = 1, m.column(0)
	for r := range m.rows {
		if lp.Basis[1+r] = 2 * r; m.outputs(0)[outRows+r] > 0 {
			lp.Basis[1+r]++
		}
	}
	for column := range m.blend() {
		if lp.Barred[column] = false; m.artificial(column) {
			lp.Cost[column] = -1
		}
	}
}

// becomeFeasible bars the artificial columns. What rounding has left on them moves
// into the target, so that later bases are feasible too.
func (s *Search) becomeFeasible() {
	m, lp := s.master, s.master.lp
	approach := s.Face
	s.Face = nil
	s.offer()
	if s.feasibilityOnly {
		s.Phase = finished
		return
	}
	inside := true
	for i, column := range lp.Basis {
		if m.artificial(column) {
			lp.Target[1+column/2] -= lp.Values[i] * lp.Column(column)[1+column/2]
		}
		inside = inside && !m.artificial(column) && s.clearlyPositive(i)
	}
	for column := range m.blend() {
		lp.Cost[column], lp.Barred[column] = 0, m.artificial(column)
	}
	if s.Restarted { // the pool holds only that start
		s.reach(s.Stage)
	}
	s.Base, s.BaseBasis = len(m.atoms), slices.Clone(lp.Basis)
	if inside { // the limits lie strictly within the simplex of the basic columns
		s.beginBounds()
		return
	}
	blend := lp.Column(m.blend())
	for a := range m.atoms {
		for i, v := range lp.Column(m.column(a)) {
			blend[i] += v / float64(len(m.atoms))
		}
	}
	s.Face, lp.Cost[m.blend()], lp.Barred[m.blend()] = approach, 1, false
	s.enter(interiority, 0.1)
}

func (s *Search) clearlyPositive(basic int) bool {
	return s.master.lp.Values[basic] > 16*s.master.lp.Doubt(basic)
}

// stepInteriority tries to give weight to the blend of all the pool's points. If
// it can have none, the limits are on the edge of the feasible set: all admissible
// priors live on one face of it, which the duals describe.
func (s *Search) stepInteriority() {
	m, lp := s.master, s.master.lp
	solved := s.solve(lp.Solve)
	inside := false
	switch i := slices.Index(lp.Basis, m.blend()); {
	case solved && i >= 0 && s.clearlyPositive(i):
		s.Face, inside = nil, true
	case solved && i >= 0:
		m.readDuals(&s.Goal)
		s.Face, s.Slack = &objective{Duals: slices.Clone(s.Goal.Duals)}, math.Abs(m.optimum())
		if !s.stalled() && !s.spent() && s.price(&quest{s.Goal, m.optimum(), m.optimum()}) {
			return
		}
	case s.Slack > 1e3*lostInRounding:
		// Rounding keeps the blend out of the basis. The last duals that were clear of
		// it describe the face, unless they were still far from it.
		s.Face = nil
	}
	if s.Face != nil {
		s.Sides[0].Best, s.Sides[1].Best, s.BestLogEvidence = witness{}, witness{}, math.Inf(-1)
		if s.tryPins() {
			return
		}
	}
	if !inside && solved && s.pinByTangency(s.solution) {
		s.Sides[0].Best, s.Sides[1].Best, s.BestLogEvidence = witness{}, witness{}, math.Inf(-1)
		return
	}
	lp.Cost[m.blend()], lp.Barred[m.blend()] = 0, true
	s.Base = len(m.atoms)
	s.beginBounds()
}
