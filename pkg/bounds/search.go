package bounds

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/internal/condense"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/averaged"
)

// Search answers a question, a little at each Step. It is a [robust.Solver].
//
// The reductions are ordinary functions that ask for one range after another. The
// ranges found so far are the checkpoint: each Step runs the reductions again from
// the start, answers from that record, and breaks off when its work is used up.
type Search struct {
	question Question
	options  Options

	record record
	memo   averaged.Memo
	// current is the solver of the first range that is not in the record.
	current     robust.Solver
	currentTask task
	// asked counts the ranges asked for in this Step, and work the solvers' steps.
	asked, work int
	// sideStart is asked as it was when the present side began.
	sideStart int
	// rounding is the relative error of the scaled likelihoods that have been made in this Step.
	rounding float64
	// direct is set if the question is itself one that a solver takes.
	direct bool
	answer Answer
	done   bool
}

type record struct {
	Outcomes []outcome
	// Current is the checkpoint of the range that comes next.
	Current []byte
}

// outcome is a range, or an error that a reduction may get past.
type outcome struct {
	Range robust.Range
	// Verdict is 0, or one more than an index into verdicts.
	Verdict   int
	Undefined *formula.UndefinedError
}

var verdicts = []error{robust.ErrNoEvidence, robust.ErrNoPoint, robust.ErrImprecise}

// conclusion records how a solver ended. It returns any error that cannot be recorded.
func (r *record) conclusion(found robust.Range, err error) error {
	o := outcome{Range: found, Verdict: 1 + slices.IndexFunc(verdicts, func(v error) bool { return errors.Is(err, v) })}
	if err != nil && o.Verdict == 0 && !errors.As(err, &o.Undefined) {
		return err
	}
	r.Outcomes = append(r.Outcomes, o)
	return nil
}

// errBreak unwinds the reductions at the end of a Step's work.
var errBreak = errors.New("the step's work is used up")

// NewSearch returns a search at its start, or an [*UnsolvableError].
func NewSearch(q Question, o Options) (*Search, error) {
	if err := Check(q); err != nil {
		return nil, err
	}
	if !(o.Tolerance > 0) {
		o.Tolerance = robust.DefaultTolerance
	}
	if q.family(constraints.Of(q.Constraints)) != products { // which takes the likelihood factor by factor
		q.LogLikelihood = condense.Sum(q.Graph, q.LogLikelihood)
	}
	s := &Search{question: q, options: o, direct: q.isDirect()}
	s.answer = Answer{Range: robust.Range{Lower: unfinished, Upper: unfinished, BestLogEvidence: math.NaN()}, LogThreshold: math.NaN()}
	return s, nil
}

var unfinished = robust.Bound{Value: math.NaN(), Outer: math.NaN(), LogEvidence: math.NaN(), Status: robust.Searching}

// Solve runs a search to its end.
func Solve(q Question, o Options) (Answer, error) {
	s, err := NewSearch(q, o)
	if err != nil {
		return Answer{}, err
	}
	for {
		if done, err := s.Step(); done {
			return s.Answer(), err
		}
	}
}

// Step does a little work, and reports whether the search has ended. Its errors are
// those of package robust.
func (s *Search) Step() (done bool, err error) {
	if s.done {
		return true, nil
	}
	// A solver that has far to go is stepped without running the reductions again.
	if s.work = 0; s.current != nil {
		if err = s.advance(); err != nil {
			return !errors.Is(err, errBreak), ignoreBreak(err)
		}
	}
	s.asked, s.sideStart, s.rounding = 0, 0, 0
	err = s.reduce()
	s.done = !errors.Is(err, errBreak)
	return s.done, ignoreBreak(err)
}

func ignoreBreak(err error) error {
	if errors.Is(err, errBreak) {
		return nil
	}
	return err
}

// advance steps the current solver until it ends, and records its range.
func (s *Search) advance() error {
	// Running the reductions again costs more as the record grows, so steps get longer.
	for allowed := 8 + len(s.record.Outcomes); s.work < allowed; s.work++ {
		if done, err := s.current.Step(); done || err != nil {
			found := s.current.Result()
			s.current = nil
			return s.record.conclusion(found, err)
		}
	}
	return errBreak
}

// solve returns the range of a mean over a class with linear constraints alone.
func (s *Search) solve(t task) (robust.Range, error) {
	if s.asked++; s.asked > len(s.record.Outcomes) {
		solver, err := s.newSolver(t)
		if err == nil && s.record.Current != nil {
			err = solver.UnmarshalBinary(s.record.Current)
		}
		if s.record.Current = nil; err != nil {
			err = s.record.conclusion(robust.Range{Lower: unfinished, Upper: unfinished}, err)
		} else {
			s.current, s.currentTask = solver, t
			err = s.advance()
		}
		if err != nil {
			return robust.Range{Lower: unfinished, Upper: unfinished}, err
		}
	}
	switch o := s.record.Outcomes[s.asked-1]; {
	case o.Undefined != nil:
		return o.Range, o.Undefined
	case o.Verdict > 0:
		return o.Range, verdicts[o.Verdict-1]
	default:
		return t.explainMoments(o.Range), nil
	}
}

// spent reports whether the present side has asked for so many ranges that the
// reductions, which nest, should settle for what they have.
func (s *Search) spent() bool { return s.asked-s.sideStart > 20_000 }

// reduce sets the answer.
func (s *Search) reduce() error {
	q := s.question
	t := task{
		logLikelihood: q.LogLikelihood, quantity: q.Quantity.Node, class: constraints.Of(q.Constraints),
		only: s.options.Only, tolerance: s.options.Tolerance, start: s.options.Start,
	}
	if s.direct {
		r, err := s.mean(t)
		return s.conclude(r, err)
	}
	feasible, err := s.survey(t)
	if err != nil || feasible.Conflict != nil {
		return s.conclude(feasible, err)
	}
	if t, err = s.withThreshold(t); err != nil {
		return err
	}
	r := robust.Range{Lower: unfinished, Upper: unfinished, BestLogEvidence: feasible.BestLogEvidence}
	for _, side := range sidesOf(t.only) {
		s.sideStart = s.asked
		found, err := s.quantity(t, side)
		if errors.As(err, new(emptyError)) { // only a threshold that was given can do this
			r.Conflict = &robust.Conflict{}
			break
		}
		if errors.Is(err, errBreak) && hasWitness(found) {
			found.Outer, found.Status = math.NaN(), robust.Searching
			*side.of(&s.answer.Range) = found
		}
		if err != nil {
			return err
		}
		*side.of(&r) = found
		s.answer.Range = r
	}
	if r.Lower.Value > r.Upper.Value { // each is within the tolerance of a range with no width
		r.Lower.Value, r.Upper.Value = r.Upper.Value, r.Lower.Value
		r.Lower.Outer, r.Upper.Outer = min(r.Lower.Outer, r.Lower.Value), max(r.Upper.Outer, r.Upper.Value)
	}
	return s.conclude(r, nil)
}

// quantity returns one bound of the question's quantity or, with errBreak, the best so far.
func (s *Search) quantity(t task, d side) (robust.Bound, error) {
	switch q := s.question.Quantity; q.Kind {
	case Variance:
		return s.variance(t, d)
	case Deviation:
		b, err := s.variance(t, d)
		b.Value, b.Outer = math.Sqrt(b.Value), float64(d)*interval.Point(b.Outer).Sqrt().Scale(float64(d)).Hi+0
		return b, err
	case Quantile:
		return s.quantile(t, d, q.Level)
	case Evidence:
		return s.evidence(t, d)
	}
	return s.extreme(t, d)
}

// conclude makes a range the answer, and names its conflict if it has one.
func (s *Search) conclude(r robust.Range, err error) error {
	if err == nil && r.Conflict != nil && r.Conflict.Names == nil {
		r.Conflict, err = s.nameConflict(r.Conflict.Proven)
	}
	if err == nil {
		s.answer.Range = r
	}
	return err
}

// Answer returns the answer, or the best so far.
func (s *Search) Answer() Answer {
	a, q := s.found(), s.question
	if !q.Estimated && q.Hidden == nil {
		return a
	}
	for _, b := range []*robust.Bound{&a.Lower, &a.Upper} {
		if b.Description != nil && q.Discrete() {
			b.Witness, b.Description = b.Description.Atoms, nil
		}
		if q.Estimated {
			b.Outer, b.Status = math.NaN(), robust.Weaker(b.Status, robust.Converged)
		}
	}
	if a.Conflict != nil && q.Estimated && constraints.Of(q.Constraints).Plausible > 0 {
		a.Conflict = &robust.Conflict{Names: a.Conflict.Names}
	}
	return a
}

func (s *Search) found() Answer {
	a := s.answer
	if s.direct && s.current != nil && len(s.record.Outcomes) == 0 {
		a.Range = s.currentTask.explainMoments(s.current.Result())
		a.Conflict = nil
		return a
	}
	a.Evaluations = 0
	for _, o := range s.record.Outcomes {
		a.Evaluations += o.Range.Evaluations
	}
	return a
}

// Result returns the answer's range.
func (s *Search) Result() robust.Range { return s.Answer().Range }

// Points returns the atoms of the best priors so far, as a start for a search on a
// similar question.
func (s *Search) Points() [][]float64 {
	r := s.Result()
	return append(pointsOf(r.Lower), pointsOf(r.Upper)...)
}

func pointsOf(b robust.Bound) [][]float64 {
	const most = 64
	var points [][]float64
	for _, a := range b.Witness[:min(most, len(b.Witness))] {
		points = append(points, a.At)
	}
	return points
}

// Progress estimates the share of the work that is done.
func (s *Search) Progress() float64 {
	const usualRanges = 40
	switch count := float64(len(s.record.Outcomes)); {
	case s.done:
		return 1
	case s.direct && s.current != nil && count == 0:
		return s.current.Progress()
	default:
		return count / (count + usualRanges)
	}
}

// MarshalBinary returns a checkpoint.
func (s *Search) MarshalBinary() (_ []byte, err error) {
	saved := s.record
	if s.current != nil {
		if saved.Current, err = s.current.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	var data bytes.Buffer
	err = gob.NewEncoder(&data).Encode(saved)
	return data.Bytes(), err
}

// UnmarshalBinary restores a checkpoint into a new search on the same question with
// the same options.
func (s *Search) UnmarshalBinary(data []byte) error {
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&s.record); err != nil {
		return fmt.Errorf("unreadable checkpoint: %w", err)
	}
	return nil
}
