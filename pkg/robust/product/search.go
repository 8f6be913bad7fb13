package product

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/quadratic"
)

type phase uint8

const (
	anchoring phase = iota
	relaxing
	running
	finished
)

// goal is what a run seeks.
type goal uint8

const (
	lower goal = iota
	upper
	evidence
)

const (
	// evidenceStarts is the number of starts that seek the best evidence.
	evidenceStarts = 2
	// mostHints is the number of a side's starts that the relaxed class may lead.
	mostHints = 2
	// mostRelaxedSteps ends a relaxed search that pivots for long on few evaluations.
	mostRelaxedSteps = 200
)

// best is the furthest that the runs of one side have come.
type best struct {
	Prior *prior
	// Gain is that of its run's last cycle, and Runaway says that it has no bound.
	Gain    float64
	Runaway bool
	// Outer is proven, and Relaxed is the value of the relaxed class, or NaN.
	Outer, Relaxed float64
}

// state is all of a search's progress but that of the relaxed class.
type state struct {
	Phase phase
	// Anchors holds points for each factor, and then for all. Anchored counts those done.
	Anchors  [][][]float64
	Anchored int
	// Pins, where set, confine a variable to a few values. Units are the sizes of
	// the variables at the anchors.
	Pins  [][]float64
	Units []float64
	// Hints are the atoms of the relaxed class's extreme priors, the most extreme first.
	Hints [evidence + 1][][]float64
	// RelaxedSteps counts the steps of the relaxed class's search.
	RelaxedSteps int
	// Empty says that the class is proven to be empty.
	Empty bool

	Goal goal
	// Start numbers the run. Those below 0 are led by a hint each, and are all in part 0.
	Start int
	Run   *run
	// Tallies are those of the present goal.
	Tallies [lanes]tally
	Best    [2]best
	// Met says that some prior has met the constraints.
	Met             bool
	BestLogEvidence float64
}

type search struct {
	state
	*system
	options     robust.Options
	part, parts int

	relaxed *robust.Search
	windows *windows
	source  *rand.PCG
	random  *rand.Rand
	// steppers holds one for each number of coordinates.
	steppers map[int]*quadratic.Stepper
	// programs holds one for each number of rows, and numbers is scratch for a plan.
	programs map[int]*program
	numbers  arena
}

func newSearch(sys *system, options robust.Options, part, parts int) *search {
	s := &search{system: sys, options: options, part: part, parts: parts, source: rand.NewPCG(0, 0)}
	s.random, s.steppers, s.programs = rand.New(s.source), map[int]*quadratic.Stepper{}, map[int]*program{}
	if !(options.Tolerance > 0) {
		s.options.Tolerance = robust.DefaultTolerance
	}
	if options.Budget <= 0 {
		s.options.Budget = int64(float64(lanes*s.fewest*(1+s.patience)*len(s.factors)) * max(20_000, 300*s.combinations))
	}
	s.Anchors, s.Pins, s.Units = make([][][]float64, len(s.factors)+1), make([][]float64, len(s.axes)), make([]float64, len(s.axes))
	s.Start, s.BestLogEvidence = part, math.Inf(-1)
	s.Best[lower].Outer, s.Best[upper].Outer = s.ownRange.Lo, s.ownRange.Hi
	s.Best[lower].Relaxed, s.Best[upper].Relaxed = math.NaN(), math.NaN()
	if s.axes == nil {
		s.Phase, s.Empty = finished, true
	} else {
		s.windows = sys.newWindows()
	}
	return s
}

// Step does a little work, and reports whether the search has ended.
func (s *search) Step() (done bool, err error) {
	const stepEffort = 2e6
	switch s.Phase {
	case anchoring:
		err = s.anchor(s.Anchored)
		if s.Anchored++; s.Anchored == len(s.Anchors) {
			if s.Phase = running; s.part == 0 && s.worthRelaxing() {
				s.Phase = relaxing
			}
		}
	case relaxing:
		err = s.stepRelaxed()
	case running:
		s.work = 0
		for from := s.evaluations; s.Phase == running && s.work+(s.evaluations-from)*int64(200+s.effort) < stepEffort; {
			s.stepRun()
		}
	}
	if s.Empty {
		s.Phase = finished
	}
	if err == nil && s.Phase == finished && s.Met && math.IsInf(s.BestLogEvidence, -1) && s.parts == 1 {
		err = robust.ErrNoEvidence
	}
	return s.Phase == finished || err != nil, err
}

func (s *search) stepRelaxed() (err error) {
	if s.relaxed == nil {
		if s.relaxed, err = s.relax(); err != nil {
			s.Phase = running
			return binding(err)
		}
	}
	done, err := s.relaxed.Step()
	if s.RelaxedSteps++; !done && s.RelaxedSteps < mostRelaxedSteps {
		return nil
	}
	r := s.relaxed.Result()
	s.evaluations += r.Evaluations
	s.Phase, s.relaxed = running, nil
	quantity := s.Graph.Tape(s.Quantity).Evaluator()
	for side, b := range [2]robust.Bound{r.Lower, r.Upper} {
		s.Best[side].Relaxed = b.Value
		for _, a := range b.Witness {
			s.Hints[side] = append(s.Hints[side], a.At)
		}
		slices.SortStableFunc(s.Hints[side], func(x, y []float64) int { return (1 - 2*side) * cmp.Compare(quantity.At(x)[0], quantity.At(y)[0]) })
	}
	s.Start = s.firstStart()
	if errors.Is(err, robust.ErrNoEvidence) {
		return err
	}
	if err != nil {
		return binding(err)
	}
	s.Empty = r.Conflict != nil && r.Conflict.Proven
	if outer := &s.Best[lower].Outer; r.Conflict == nil && r.Lower.Outer > *outer {
		*outer = r.Lower.Outer
	}
	if outer := &s.Best[upper].Outer; r.Conflict == nil && r.Upper.Outer < *outer {
		*outer = r.Upper.Outer
	}
	return nil
}

// wanted returns the number of starts, in all parts, that a goal takes.
func (s *search) wanted(g goal) int {
	switch only := s.options.Only; {
	case g == evidence && s.hasData:
		return evidenceStarts
	case g == evidence, g == lower && only == robust.UpperSide, g == upper && only == robust.LowerSide:
		return 0
	}
	return s.starts()
}

// starts returns the most that a side takes.
func (s *search) starts() int { return lanes * s.most }

func (s *search) stepRun() {
	if s.Run == nil {
		if max(s.Start, 0) >= s.wanted(s.Goal) || s.Goal != evidence && s.atLimit(s.Goal) {
			if s.Goal == evidence {
				s.Phase = finished
			} else {
				s.Goal++
				s.Start, s.Tallies = s.firstStart(), [lanes]tally{}
			}
			return
		}
		if s.Start >= 0 && s.enough(s.Tallies[s.Start%lanes]) {
			s.Start += s.parts
			return
		}
		s.Run = &run{Record: math.Inf(-1), Forgone: math.Inf(-1), Deadline: s.evaluations + max(1, s.options.Budget/int64(lanes*s.fewest))}
	}
	r := s.Run
	r.Moves++
	s.source.Seed(mix(s.options.Seed), mix(uint64(s.Goal)<<60|uint64(s.Start+mostHints)<<40|r.Moves))
	if !s.move() {
		return
	}
	if s.Met = s.Met || r.Best != nil; s.Goal != evidence && s.leads(r) {
		b := &s.Best[s.Goal]
		b.Prior, b.Gain, b.Runaway = r.Best, max(r.Gain, r.Forgone-s.score(r.Best)), b.Runaway || s.runsAway(r)
	}
	if s.Start >= 0 && r.Best != nil {
		s.Tallies[s.Start%lanes].add(s.score(r.Best), s.margin(r.Best))
	}
	if s.Run = nil; s.Start < 0 {
		s.Start++
	} else {
		s.Start += s.parts
	}
}

func (s *search) firstStart() int { return s.part - min(len(s.Hints[s.Goal]), mostHints) }

// mix spreads the bits of a small number, so that neighbouring seeds are unrelated.
func mix(x uint64) uint64 { return rand.NewPCG(x, x^0x9e3779b97f4a7c15).Uint64() }

// leads reports whether a run has the best prior so far for its side.
func (s *search) leads(r *run) bool {
	b := s.Best[s.Goal].Prior
	return r.Best != nil && !math.IsInf(s.score(r.Best), -1) && (b == nil || s.score(r.Best) > s.score(b))
}

// atLimit reports whether a side has reached the end of the quantity's own range or, to the resolution
// of the search, the certified value of the relaxed class.
func (s *search) atLimit(side goal) bool {
	b, sign := &s.Best[side], s.sign()
	if b.Prior == nil {
		return false
	}
	value := b.Prior.Total.Mean
	return sign*value >= s.ownRange.Scale(sign).Hi ||
		sign*(b.Relaxed-value) <= s.resolution(b.Prior) && math.Abs(b.Outer-value) <= s.options.Tolerance*math.Abs(value)
}

// Progress estimates the share of the work that is done.
func (s *search) Progress() float64 {
	if s.Phase == finished {
		return 1
	}
	var done, all int
	for g := lower; g <= evidence; g++ {
		if all += s.wanted(g); g < s.Goal {
			done += s.wanted(g)
		}
	}
	return float64(done+min(max(s.Start-s.part, 0), s.wanted(s.Goal))) / float64(all+1)
}
