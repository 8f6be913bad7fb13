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
	return new(Surveys).NewSolver(m, q, o)
}

// NewSolver is [NewSolver] for a search that shares its surveys.
func (all *Surveys) NewSolver(m *model.Model, q bounds.Question, o bounds.Options) (Solver, error) {
	if !calls(m, formulasOf(q)...) {
		return bounds.NewSearch(q, o)
	}
	if err := cmp.Or(Check(m), bounds.Check(q)); err != nil {
		return nil, err
	}
	o.Tolerance = cmp.Or(o.Tolerance, robust.DefaultTolerance)
	s := &search{model: m, question: q, options: o, surveys: all, emulator: newEmulator(m, constraints.Of(q.Constraints).Support, formulasOf(q))}
	s.Start, s.LogThreshold, s.BestLogEvidence, s.Clearance = o.Start, math.NaN(), math.NaN(), 1
	s.Quick = s.canHurry()
	all.recall(s.emulator)
	for i := range s.Ends {
		none := robust.Bound{Value: math.NaN(), Outer: math.NaN(), LogEvidence: math.NaN(), Status: robust.Searching}
		s.Ends[i] = end{Best: none, Claim: math.NaN(), Done: o.Only == sideOnly[1-i]}
	}
	return s, nil
}

// Solve runs a search to its end.
func Solve(m *model.Model, q bounds.Question, o bounds.Options) (bounds.Answer, error) {
	return new(Surveys).Solve(m, q, o)
}

// Solve is [Solve] for a search that shares its surveys.
func (all *Surveys) Solve(m *model.Model, q bounds.Question, o bounds.Options) (bounds.Answer, error) {
	s, err := all.NewSolver(m, q, o)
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
	mostLocal = 1600
	// retreat is the share of either limit from which a side gives up digits, to get a witness that holds.
	retreat = 0.75
	// roundBudget is far more than a search over point masses needs, and the rest would go on a proof.
	// quickBudget is enough to follow the atoms of the last round.
	roundBudget, quickBudget = 8000, 1000
	// quickParts is how many times fewer starts a quick round has under independence.
	quickParts = 32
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
	surveys  *Surveys
	// proxy and round are those of the present round, once it has begun.
	proxy *proxy
	round *bounds.Search
}

// state is a search's progress but for its tables and its round. Its slices are never changed in place.
type state struct {
	Rounds int
	// Quick says that the next round is a short search from the last one's atoms. Only a thorough one ends a side.
	Quick bool
	Ends  [2]end
	Start [][]float64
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

// open returns the sides that are not done.
func (s *search) open() robust.Sides {
	if i := slices.IndexFunc(s.Ends[:], func(e end) bool { return e.Done }); i >= 0 {
		return sideOnly[1-i]
	}
	return robust.BothSides
}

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
	} else if s.Quick {
		s.Quick, err = false, nil
	} else {
		err = s.doubt(found.Conflict, err)
	}
	if s.spent() >= 1 && err == nil && !s.done() {
		err = s.useSamples()
		s.finish()
	}
	return err
}

// spent returns the share of the rounds, or of a site's samples around atoms, that is used up.
func (s *search) spent() float64 {
	share := float64(s.Rounds) / mostRounds
	for _, site := range s.emulator.sites {
		share = max(share, float64(len(site.Local))/mostLocal)
	}
	return share
}

// tolerance is the study's, unless an emulator or the outputs have too few digits for that.
func (s *search) tolerance() float64 { return max(s.options.Tolerance, 1e-7, 4*s.emulator.rounding()) }

// margin is the share of an output's size by which atoms keep clear of the edges of events.
func (s *search) margin() float64 { return s.Clearance * max(1e-10, s.emulator.rounding()/4) }

// canHurry reports whether the length of a round is ours to choose, and a short one still has a witness to check.
func (s *search) canHurry() bool {
	q := s.question
	return s.options.Budget <= 0 && q.Discrete() && (constraints.Of(q.Constraints).Independence == nil || bounds.HasParts(q))
}

func (s *search) begin() (err error) {
	if s.proxy = s.emulator.proxy(s.question); s.Rounds == 0 {
		s.surveys.keep(s.emulator)
	}
	if s.Clearance > 0 && s.question.Discrete() {
		s.proxy.keepClear(formula.Node(s.question.Graph.Len()), s.margin(), s.Clearance*10*fineWidth)
	}
	options := s.options
	options.Tolerance = max(options.Tolerance, play)
	options.Start, options.Part, options.Parts = s.Start, 0, 1
	// A proof on an emulator is worth only what it finds on its way, which is no finer than the survey.
	options.ProofTolerance, options.TrustCalls = max(options.ProofTolerance, min(s.emulator.error(), 1e-4)), true
	switch {
	case !s.canHurry():
	case bounds.HasParts(s.question):
		if s.Quick {
			options.Parts = quickParts
		}
	case s.Quick:
		options.Budget = quickBudget
	default:
		options.Budget = roundBudget
	}
	options.Only = s.open()
	if s.round, err = bounds.NewSearch(s.proxy.Question, options); err == nil && s.Round != nil {
		err = s.round.UnmarshalBinary(s.Round)
	}
	s.Round = nil
	return err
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
