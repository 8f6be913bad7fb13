package blackbox

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
)

// A Solver is a [bounds.Search] or its like.
type Solver interface {
	robust.Solver
	Answer() bounds.Answer
	Points() [][]float64
}

// NewSolver returns a search for a question on a model's graph, which is a [bounds.Search] if the
// question calls no external model. [model.Model.Use] gives it the simulators.
//
// If one fails, Step returns [model.Model.Err] and leaves the search as it was, to be checkpointed.
func NewSolver(m *model.Model, q bounds.Question, o bounds.Options) (Solver, error) {
	if !calls(m, formulasOf(q)...) {
		return bounds.NewSearch(q, o)
	}
	if err := cmp.Or(Check(m), bounds.Check(q)); err != nil {
		return nil, err
	}
	o.Tolerance = cmp.Or(o.Tolerance, robust.DefaultTolerance)
	s := &search{model: m, question: q, options: o, emulator: newEmulator(m, constraints.Of(q.Constraints).Support, formulasOf(q))}
	s.Start, s.LogThreshold, s.BestLogEvidence, s.Clearance = o.Start, math.NaN(), math.NaN(), 1
	for i := range s.Ends {
		none := robust.Bound{Value: math.NaN(), Outer: math.NaN(), LogEvidence: math.NaN(), Status: robust.Searching}
		s.Ends[i] = end{Best: none, Claim: math.NaN(), Done: o.Only == sideOnly[1-i]}
	}
	return s, nil
}

// Solve runs a search to its end.
func Solve(m *model.Model, q bounds.Question, o bounds.Options) (bounds.Answer, error) {
	s, err := NewSolver(m, q, o)
	if err != nil {
		return bounds.Answer{}, err
	}
	for {
		if done, err := s.Step(); done || err != nil {
			return s.Answer(), err
		}
	}
}

var sideOnly = [2]robust.Sides{robust.LowerSide, robust.UpperSide}

const (
	// mostRounds limits the searches of the emulator.
	mostRounds = 40
	// mostLocal limits the samples around atoms, since a fit costs the cube of their number.
	mostLocal = 1500
	// roundBudget is far more than a search over point masses needs, and the rest would go on a proof.
	roundBudget = 8000
	// widestSlack is the most by which a witness may ever miss a limit, relative to its size.
	widestSlack = 1e-4
)

// A search asks the emulator for the range, checks the answer with real calls, and asks again.
type search struct {
	state
	model    *model.Model
	question bounds.Question
	options  bounds.Options
	emulator *emulator
	// proxy and round are those of the present round, once it has begun.
	proxy *proxy
	round *bounds.Search
}

// state is a search's progress but for its tables and its round. Its slices are never changed in place.
type state struct {
	Rounds int
	Ends   [2]end
	Start  [][]float64
	// Clearance multiplies the margin that atoms keep from the edges of events. 0 is none.
	Clearance float64
	// Conflict and NoEvidence are the last round's verdicts.
	Conflict   *robust.Conflict
	NoEvidence bool

	LogThreshold, BestLogEvidence float64
	Evaluations                   int64
	// Round is the checkpoint of a round that is under way.
	Round []byte
}

// An end is the progress of one side.
type end struct {
	// Best is confirmed by real calls or, if its witness is not discrete, the emulator's latest.
	Best robust.Bound
	// Claim is the emulator's value in the last round.
	Claim float64
	// Slack, if set, is the share by which a witness may miss a limit, since none has met them closely.
	Slack float64
	Done  bool
}

func (s *search) done() bool { return s.Ends[0].Done && s.Ends[1].Done }

func (s *search) tables() (tables []table) {
	for _, site := range s.emulator.sites {
		tables = append(tables, site.table)
	}
	return tables
}

func (s *search) restore(saved state, tables []table) {
	s.state = saved
	for i, site := range s.emulator.sites {
		site.table = tables[i]
	}
}

func (s *search) Step() (done bool, err error) {
	saved, tables := s.state, s.tables()
	if !s.done() {
		err = s.advance()
	}
	if failure := s.model.Err(); failure != nil {
		s.restore(saved, tables)
		s.round, s.Round = nil, nil
		return false, failure
	}
	if err == nil && s.done() && s.NoEvidence {
		err = robust.ErrNoEvidence
	}
	return s.done() || err != nil, err
}

func (s *search) advance() error {
	if surveyed, err := s.emulator.survey(); !surveyed {
		return err
	}
	if s.round == nil {
		if err := s.begin(); err != nil {
			return err
		}
	}
	done, err := s.round.Step()
	if !done {
		return nil
	}
	found := s.round.Answer()
	s.round, s.Rounds, s.Evaluations = nil, s.Rounds+1, s.Evaluations+found.Evaluations
	if undefined, ok := errors.AsType[*formula.UndefinedError](err); ok {
		err = s.inspect(undefined)
	} else if err == nil && found.Conflict == nil {
		err = s.weigh(found)
	} else {
		err = s.doubt(found.Conflict, err)
	}
	if s.Rounds >= mostRounds || slices.ContainsFunc(s.emulator.sites, func(s *site) bool { return len(s.Local) > mostLocal }) {
		s.finish()
	}
	return err
}

// tolerance is the study's, unless an emulator or the outputs have too few digits for that.
func (s *search) tolerance() float64 { return max(s.options.Tolerance, 1e-7, 4*s.emulator.rounding()) }

func (s *search) begin() (err error) {
	s.proxy = s.emulator.proxy(s.question)
	if s.Clearance > 0 && s.question.Discrete() {
		s.proxy.keepClear(formula.Node(s.question.Graph.Len()), s.Clearance*max(1e-10, s.emulator.rounding()/4))
	}
	options := s.options
	options.Tolerance = max(options.Tolerance, play)
	options.Start, options.Part, options.Parts = s.Start, 0, 1
	// A proof on an emulator is worth only what it finds on its way, which is no finer than the survey.
	options.ProofTolerance, options.TrustCalls = max(options.ProofTolerance, min(s.emulator.error(), 1e-4)), true
	if options.Budget <= 0 && s.question.Discrete() && constraints.Of(s.question.Constraints).Independence == nil {
		options.Budget = roundBudget
	}
	for i, e := range s.Ends {
		if e.Done {
			options.Only = sideOnly[1-i]
		}
	}
	if s.round, err = bounds.NewSearch(s.proxy.Question, options); err == nil && s.Round != nil {
		err = s.round.UnmarshalBinary(s.Round)
	}
	s.Round = nil
	return err
}

// inspect tries a point at which a formula of the emulator is undefined, and returns that error
// if the real one is too.
func (s *search) inspect(undefined *formula.UndefinedError) error {
	if _, err := s.emulator.visit([]robust.Atom{{At: undefined.At}}, s.proxy.guesses, s.tolerance(), false); err != nil {
		return err
	}
	if slices.ContainsFunc(s.question.Graph.Tape(s.proxy.real...).Evaluator().At(undefined.At), math.IsNaN) {
		return undefined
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
	integrated := false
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
			s.weighAtoms(e, float64(2*i-1), claim, doubted)
		} else {
			e.Done = s.close(claim, claim.Value, e.Claim) || claim.Status == robust.Unbounded && e.Best.Status == robust.Unbounded
			e.Best, integrated = claim, integrated || !e.Done
		}
		e.Claim = claim.Value
		for _, a := range slices.Concat(claim.Witness, e.Best.Witness) {
			s.Start = append(s.Start, a.At)
		}
	}
	if !integrated {
		return nil
	}
	// No finite set of calls confirms an integral. It must stay the same when the survey is doubled.
	widened, err := s.emulator.widen()
	if !widened {
		s.finish()
	}
	return err
}

// weighAtoms takes a claim with a discrete witness, on the side that sign points to.
func (s *search) weighAtoms(e *end, sign float64, claim robust.Bound, doubted bool) {
	slack, flips := max(s.tolerance()/32, 3*play, 2*s.emulator.rounding()), s.flips(claim.Witness)
	if e.Best.Witness == nil && s.Rounds > mostRounds/4 { // the simulator may be noisy
		e.Slack = min(max(4*e.Slack, slack), widestSlack)
	}
	if slack = max(slack, e.Slack); !flips && s.emulator.exact(claim.Witness, s.proxy.guesses) {
		slack = math.Inf(1) // even a mean of 0 that has no size to be relative to is then met
	}
	real, admissible := confirm(s.question, claim, s.LogThreshold, slack)
	steady := s.close(claim, claim.Value, e.Claim)
	if flips && s.Rounds > 2 && steady {
		s.Clearance *= 8
	}
	if admissible && !(sign*real.Value < sign*e.Best.Value && !s.close(claim, real.Value, e.Best.Value)) {
		e.Best = real
	}
	limit := s.question.Graph.Range(s.question.Quantity.Node).Scale(sign).Hi
	switch {
	case e.Best.Witness == nil:
	case s.question.Quantity.Kind == bounds.Mean && sign*e.Best.Value >= limit:
		e.Done, e.Best.Status = true, robust.Converged
	case (!doubted || s.Rounds > 2 && steady) && (sign*claim.Value <= sign*e.Best.Value || s.close(claim, claim.Value, e.Best.Value)):
		// A round that our own budget cut short counts once the next gets no further.
		if claim.Status == robust.Stopped && s.options.Budget <= 0 {
			if !steady {
				return
			}
			claim.Status = robust.Converged
		}
		if e.Done, e.Best.Status = true, claim.Status; e.Slack > s.tolerance() {
			e.Best.Status = robust.Stopped
		}
	}
}

// flips reports whether the emulator is wrong about an event at any atom.
func (s *search) flips(atoms []robust.Atom) bool {
	p := s.proxy
	real, guess := s.question.Graph.Tape(p.real...).Evaluator(), p.Graph.Tape(p.copied...).Evaluator()
	return slices.ContainsFunc(atoms, func(a robust.Atom) bool {
		guessed := guess.At(a.At)
		for i, y := range real.At(a.At) {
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

func (s *search) Answer() bounds.Answer {
	a := bounds.Answer{LogThreshold: s.LogThreshold}
	a.BestLogEvidence, a.Evaluations = s.BestLogEvidence, s.Evaluations
	for i, b := range [2]*robust.Bound{&a.Lower, &a.Upper} {
		if *b = s.Ends[i].Best; !s.Ends[i].Done {
			b.Status = robust.Searching
		}
	}
	if s.done() {
		a.Conflict = s.Conflict
	}
	return a
}

func (s *search) Result() robust.Range { return s.Answer().Range }

func (s *search) Points() (points [][]float64) {
	for _, e := range s.Ends {
		for _, a := range e.Best.Witness[:min(len(e.Best.Witness), 4*mostRefined)] {
			points = append(points, a.At)
		}
	}
	return points
}

func (s *search) Progress() float64 {
	const usualRounds = 2
	if s.done() {
		return 1
	}
	return float64(s.Rounds) / float64(s.Rounds+usualRounds)
}

type checkpoint struct {
	State  state
	Tables []table
}

func (s *search) MarshalBinary() (_ []byte, err error) {
	saved := checkpoint{s.state, s.tables()}
	if s.round != nil {
		if saved.State.Round, err = s.round.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	var data bytes.Buffer
	err = gob.NewEncoder(&data).Encode(saved)
	return data.Bytes(), err
}

func (s *search) UnmarshalBinary(data []byte) error {
	var saved checkpoint
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&saved); err != nil {
		return fmt.Errorf("unreadable checkpoint: %w", err)
	}
	if len(saved.Tables) != len(s.emulator.sites) {
		return errors.New("the checkpoint is of another problem")
	}
	s.restore(saved.State, saved.Tables)
	return nil
}
