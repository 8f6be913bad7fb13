package robust

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/internal/conflict"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

type phase uint8

const (
	seeding       phase = iota
	feasibility         // finding any admissible prior
	interiority         // learning whether the limits are on the edge of the feasible set
	bounding            // searching and proving one side
	weighing            // finding the best evidence
	contradiction       // finding a smallest conflict
	finished
)

// state is all of a search's progress but its pool and basis.
type state struct {
	Phase phase
	// Stage says how far out endless sides are searched.
	Stage int
	// RowScale is the master's.
	RowScale []float64
	// Base counts the atoms that both sides start from, with this basis and stage.
	Base      int
	BaseBasis []int
	BaseStage int
	// Face, if set, has duals whose price is 0 on the support of every admissible
	// prior, to within Slack, and positive elsewhere.
	Face  *objective
	Slack float64
	// Pins, if set, confine some variables to a few values each. Pinning is tried once.
	Pins     [][]float64
	PinTried bool

	Side  int
	Sides [2]side
	// Goal is the master's objective, and Proof the claim under way.
	Goal    objective
	Proof   *proof
	Watched [][]float64
	// Rounds counts those of this phase or attempt. Idle counts the last ones that
	// brought no pivot.
	Rounds, Idle int
	// Blind counts the last rounds in which the shortfall from feasibility was lost in rounding.
	Blind int
	// Deadline is the count of evaluations at which this phase or attempt gives up.
	Deadline int64

	// AsRows is set if a limit at the end of its formula's range is to be met only to rounding.
	AsRows bool
	// Restarted is set once the search for feasibility has been given a second start.
	Restarted bool

	BestLogEvidence float64
	Conflict        *conflict.Search
}

// Search finds and proves both bounds of a problem, a little at each Step. Its
// course depends only on the problem and the options, whether or not it is
// saved and restored between steps.
type Search struct {
	state
	problem Problem
	class   constraints.Class
	options Options
	// unpinnedRange encloses the quantity on the problem's own support.
	unpinnedRange interval.Interval

	*system
	master  *master
	climber *climber
	prover  *prover
	// feasibilityOnly ends the search once it knows whether any prior is admissible.
	feasibilityOnly bool
	// survey puts a survey of scattered points in the place of each proof.
	survey bool

	// member is the prior that the last trial of some constraints found, if any.
	member   []Atom
	scratch  []float64
	solution prior
}

// NewSearch returns a search at its start. The error is [ErrFreeMean], or a
// [*formula.UndefinedError] if a formula is undefined where a prior may go.
func NewSearch(problem Problem, options Options) (*Search, error) {
	class := constraints.Of(problem.Constraints)
	moments, free := class.FixSpreads(problem.Graph)
	if len(free) > 0 {
		return nil, ErrFreeMean
	}
	s := newSearch(problem, constraints.Class{Moments: moments, Support: class.Support}, options)
	if err := problem.Graph.FindUndefined(s.nodes[outSupport], s.nodes[outQuantity:]...); err != nil {
		return nil, err
	}
	return s, nil
}

// newSearch returns a search over a class without spreads, which stands for the
// problem's constraints.
func newSearch(problem Problem, class constraints.Class, options Options) *Search {
	s := &Search{problem: problem, class: class, options: options}
	s.compile()
	s.unpinnedRange = s.ownRange
	if !(options.Tolerance > 0) {
		s.options.Tolerance = DefaultTolerance
	}
	if options.Budget <= 0 {
		s.options.Budget = s.defaultBudget()
	}
	s.BestLogEvidence = math.Inf(-1)
	for i := range s.Sides {
		s.Sides[i] = side{Sign: float64(2*i - 1), Status: Searching, Outer: math.NaN()}
	}
	return s
}

// compile makes the system, with the present pins, and an empty pool.
func (s *Search) compile() {
	p, before := s.problem, s.system
	s.system = newSystem(p.Graph, p.Quantity, p.LogLikelihood, s.class.Moments, append(slices.Clip(s.class.Support), pinned(p.Graph, s.Pins)), s.AsRows)
	if s.survey = p.Derived != nil && p.Derived.Unproven; p.Derived != nil && s.sides != nil {
		s.sources = newSources(s.system, p.Graph, p.Derived)
	}
	if s.leeway = s.options.Rounding; s.options.TrustCalls {
		if s.trustCalls(p.Graph, p.Derived); s.endless {
			s.dropRemoteEdges(p.Graph)
		}
	}
	if before != nil {
		s.evaluations = before.evaluations
	}
	s.master, s.climber = newMaster(s.system), newClimber(s.system)
	s.prover = newProver(s.climber)
	if s.sources != nil && s.hasData {
		s.prover.guide = newClimber(newSystem(p.Graph, p.Derived.Guide, p.Graph.Const(0), nil, s.nodes[:1], false))
	}
}

// repin starts the search again with other pins.
func (s *Search) repin(pins [][]float64) {
	s.Pins, s.PinTried, s.Face, s.Watched, s.Base, s.Phase = pins, true, nil, nil, 0, seeding
	s.compile()
}

// provable reports whether a proof is to be expected.
func (s *system) provable() bool { return !s.endless && s.free() <= 3 }

// boxCost is the work in modelling one box, in units of about a nanosecond.
func (s *system) boxCost() int64 { return int64(300 + s.tape.Cost()*(30+3*s.space.Size())) }

func (s *system) defaultBudget() int64 {
	share := int64(1)
	if s.provable() && s.free() > 1 {
		share = 1 << (2 * (s.free() - 1))
	}
	return share * max(25_000, 1e9/s.boxCost())
}

// Step does a little work, and reports whether the search has ended. An error
// is one of this package's or a [*formula.UndefinedError], and ends the search.
func (s *Search) Step() (done bool, err error) {
	switch s.Phase {
	case seeding:
		s.start()
	case feasibility:
		err = s.stepFeasibility()
	case interiority:
		s.stepInteriority()
	case bounding:
		err = s.stepSide()
	case weighing:
		s.stepWeighing()
	case contradiction:
		err = s.stepConflict()
	}
	if s.undefined != nil {
		err = s.undefined
	}
	return s.Phase == finished || err != nil, err
}

// enter begins a phase or an attempt that may use the given share of the budget.
func (s *Search) enter(p phase, share float64) {
	s.Phase, s.Rounds, s.Idle, s.Blind, s.Proof = p, 0, 0, 0, nil
	s.allow(share)
}

func (s *Search) allow(share float64) {
	s.Deadline = s.evaluations + int64(min(share*float64(s.options.Budget), 1<<60))
}

func (s *Search) spent() bool { return s.evaluations >= s.Deadline }

// reach sets the stage, and adds its seeds to the pool.
func (s *Search) reach(stage int) {
	s.Stage, s.climber.within = stage, s.reached(stage)
	random := rand.New(rand.NewPCG(s.options.Seed, uint64(stage)))
	s.seed(s.climber.within, random, func(x []float64) { s.master.add(x) })
}

// solve calls a function that solves the master, and keeps count of the rounds
// in which new columns have changed nothing.
func (s *Search) solve(solver func() bool) bool {
	before := s.master.lp.Pivots
	ok := solver()
	if s.Rounds++; s.master.lp.Pivots != before {
		s.Idle = 0
	} else {
		s.Idle++
	}
	s.solution = s.master.solution(s.solution)
	return ok
}

// stalled reports whether rounding keeps the master from using new columns.
func (s *Search) stalled() bool { return s.Idle > 3 }

// prove advances the proof by one step's work. A point that refutes it is climbed
// from, and joins the pool.
func (s *Search) prove() verdict {
	const stepWork = 2e6
	advance := s.prover.advance
	if s.Proof.Surveying = s.Proof.Surveying || s.survey && len(s.master.atoms) > 0; s.Proof.Surveying {
		advance = s.prover.scatter
	}
	v := advance(s.Proof, min(s.Deadline, s.evaluations+1+stepWork/s.boxCost()))
	if v == unfinished && (!s.spent() || s.extendAttempt()) {
		return v
	}
	f := s.Proof
	if (v == unfinished || v == undecided) && s.sources != nil && !f.Surveying && s.Phase == bounding && s.side().Attempt == required {
		f.Surveying, f.Open = true, nil
		s.allow(budgetShare[tight])
		return unfinished
	}
	if s.Proof = nil; v == unfinished {
		return undecided
	}
	if v == refuted {
		x := s.prover.point
		s.master.add(x)
		if s.admits(x, s.climber.within) {
			s.pursue(&quest{f.Judge, f.Base, f.Threshold}, x, math.NaN())
			s.watch(s.master.position(len(s.master.atoms) - 1))
		} else {
			s.outgrow(x)
		}
	}
	return v
}

// outgrow moves to the first stage that reaches x.
func (s *Search) outgrow(x []float64) {
	for s.Stage < endless.LastStage && !s.admits(x, s.climber.within) {
		s.nextStage()
	}
}

// stepWeighing raises the evidence, to show how badly the witnesses explain the data.
func (s *Search) stepWeighing() {
	const mostRounds, closeEnough = 40, 0.02
	s.Goal.Sign, s.Goal.Level = 0, -1
	if s.solve(func() bool { return s.master.maximise(&s.Goal) }) && s.Rounds < mostRounds && !s.stalled() && !s.spent() {
		s.offer()
		optimum := s.master.optimum()
		if s.price(&quest{s.Goal, optimum, optimum * (1 + closeEnough)}) {
			return
		}
	}
	s.Phase = finished
}

// Result returns the range, or the best so far.
func (s *Search) Result() Range {
	r := Range{Lower: s.Sides[0].bound(), Upper: s.Sides[1].bound(), BestLogEvidence: s.BestLogEvidence, Evaluations: s.evaluations}
	if math.IsInf(r.BestLogEvidence, -1) {
		r.BestLogEvidence = math.NaN()
	}
	// Until a side has its proof, the quantity's own range is all that is proven.
	for i, b := range []*Bound{&r.Lower, &r.Upper} {
		sign := s.Sides[i].Sign
		if own := s.unpinnedRange.Scale(sign).Hi; s.Phase != finished && b.Status == Searching && math.IsNaN(b.Outer) && !math.IsInf(own, 0) {
			b.Outer = sign*own + 0
		}
	}
	if s.Conflict != nil && s.Phase == finished {
		r.Conflict = &Conflict{s.Conflict.Names(func(i int) string { return s.problem.Constraints[i].Name() }), s.Conflict.Proven}
	}
	return r
}

// Points returns the atoms of the best priors so far, as a start for a search on
// a similar problem.
func (s *Search) Points() [][]float64 {
	var points [][]float64
	for i := range s.Sides {
		for _, a := range s.Sides[i].Best.Atoms {
			points = append(points, slices.Clone(a.At))
		}
	}
	return points
}

// Progress estimates the share of the work that is done.
func (s *Search) Progress() float64 {
	switch s.Phase {
	case finished:
		return 1
	case weighing:
		return 0.99
	case bounding:
		left := float64(s.Deadline-s.evaluations) / float64(s.options.Budget)
		return 0.49 * (float64(s.Side) + s.Sides[s.Side].progress(max(0, left)))
	}
	return 0
}
