package posterior

import (
	"context"
	"encoding"
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
)

// A Crew runs tasks for [Direct].
type Crew interface {
	// Ask returns the outcomes of some tasks that can run side by side. If they
	// are not all done, an outcome may be the best so far, or zero.
	Ask(tasks ...Task) (outcomes []Outcome, done bool, err error)
}

// Ref names bytes that a task has kept.
type Ref [32]byte

// kind is what a task does.
type kind uint8

const (
	// choosing picks the method and, if that draws by chains or particles, searches for modes.
	choosing kind = iota
	// solving gives a summary by quadrature.
	solving
	// drawing makes one segment of one chain, or one block of particles.
	drawing
	// summarising gives the summary of the draws.
	summarising
	// solvingLinear and drawingLinear do all the work on a linear Gaussian study.
	solvingLinear
	drawingLinear
)

// A Task is a pure function of a study and of these fields, of which it sets only those that it needs.
type Task struct {
	Kind kind `cbor:"1,keyasint"`
	// Inputs is what earlier tasks kept. It travels apart from the rest.
	Inputs  []Ref   `cbor:"-"`
	Method  string  `cbor:"2,keyasint,omitempty"`
	Seed    uint64  `cbor:"3,keyasint,omitempty"`
	Sampled bool    `cbor:"4,keyasint,omitempty"`
	Brief   bool    `cbor:"5,keyasint,omitempty"`
	Level   float64 `cbor:"6,keyasint,omitempty"`
	// Insist is set if the user named the method, so that no other may take its place.
	Insist bool `cbor:"7,keyasint,omitempty"`
	// Lead is that of the quadrature that gave up before this choice. It makes the search for modes thorough.
	Lead summary.Numbers `cbor:"14,keyasint,omitempty"`

	Chain      int     `cbor:"8,keyasint,omitempty"`
	Segment    Segment `cbor:"9,keyasint,omitzero"`
	Acceptance float64 `cbor:"10,keyasint,omitempty"`
	// Jump is set if the chains jump between the modes, and do not merely start at them.
	Jump bool `cbor:"13,keyasint,omitempty"`

	// First is the draw at which a block of independent draws starts.
	First int `cbor:"20,keyasint,omitempty"`
	// Few is set if there are too few of them to pay for a factorisation.
	Few bool `cbor:"21,keyasint,omitempty"`

	Layout Layout `cbor:"11,keyasint,omitzero"`
	// Goal is an ESS short of which more draws will be made, so that diagnostics are enough for now.
	Goal float64 `cbor:"12,keyasint,omitempty"`
}

// UsesQuantities reports whether the task depends on the study's quantities.
func (t Task) UsesQuantities() bool { return t.Kind != choosing && t.Kind != drawing }

// Outcome is the small part of a task's result.
type Outcome struct {
	// Kept names the large part, if there is one.
	Kept    *Ref             `cbor:"1,keyasint,omitempty"`
	Choice  *choice          `cbor:"2,keyasint,omitempty"`
	Summary *summary.Summary `cbor:"3,keyasint,omitempty"`
	Tally   *tally           `cbor:"4,keyasint,omitempty"`
	// Plan and Sums are for a linear Gaussian study: how to draw, and the tally of one block.
	Plan *linearPlan `cbor:"20,keyasint,omitempty"`
	Sums *Ref        `cbor:"21,keyasint,omitempty"`
	// Obstacle says why a method could not finish, where another might.
	Obstacle string `cbor:"5,keyasint,omitempty"`
	// Lead is the highest point that quadrature met before its obstacle.
	Lead summary.Numbers `cbor:"8,keyasint,omitempty"`
	// Shortfall is the factor by which the draws must grow to reach the goal, or 0 if they have.
	Shortfall float64 `cbor:"6,keyasint,omitempty"`
	// Conflict names the constraints that kept the task from its work.
	Conflict []string `cbor:"7,keyasint,omitempty"`
}

// Workspace is what a task works with.
type Workspace struct {
	Joint *model.Joint
	// Inputs holds the bytes of [Task.Inputs], which are never changed.
	Inputs [][]byte
	// Keep stores the large part of a result.
	Keep func([]byte) Ref
	// Share returns what compute gives, and may keep that for other tasks on the same study.
	Share func(key any, compute func() (any, error)) (any, error)
}

// share is [Workspace.Share] with types. Nothing that is bound to a simulator is shared.
func share[T any](w *Workspace, key any, compute func() (T, error)) (T, error) {
	if len(w.Joint.Externals) > 0 {
		return compute()
	}
	value, err := w.Share(key, func() (any, error) { return compute() })
	shared, _ := value.(T)
	return shared, err
}

// Run is a task in progress. Its binary form is its whole state between steps,
// which can be restored into a run of the same task that has just begun.
type Run interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	// Step does a little work. If ctx ends or a simulator fails, it leaves a recent state, and the run
	// can go on only from its binary form.
	Step(ctx context.Context) (done bool, err error)
	// Result returns the outcome, or the best so far if there is one.
	Result() (outcome Outcome, ok bool)
	// Progress estimates the share of the work that is done.
	Progress() float64
	Evaluations() int64
}

// Begin starts a task.
func Begin(w *Workspace, t Task) (Run, error) {
	run, err := begin(w, t)
	if len(w.Joint.Supports) == 0 {
		return run, err
	}
	if err != nil {
		run = &oneStep{do: func(*job, context.Context) (Outcome, error) { return Outcome{}, err }}
	}
	return &constrainedRun{Run: run, joint: w.Joint}, nil
}

func begin(w *Workspace, t Task) (Run, error) {
	if t.Kind == drawing || t.Kind == summarising {
		w.Joint = w.Joint.Condensed()
	}
	switch t.Kind {
	case choosing:
		return beginChoice(w, t)
	case solving:
		return &oneStep{job: job{Workspace: w, Task: t}, do: (*job).integrate}, nil
	case drawing:
		return beginDraws(w, t)
	case solvingLinear:
		return &oneStep{job: job{Workspace: w, Task: t}, do: (*job).solveLinear}, nil
	case drawingLinear:
		return &linearDraws{Workspace: w, task: t}, nil
	case summarising:
		return &oneStep{job: job{Workspace: w, Task: t}, do: (*job).summarise}, nil
	}
	return nil, fmt.Errorf("this version has no posterior task of kind %d", t.Kind)
}

// job is a task of one step, with its count of work.
type job struct {
	*Workspace
	Task        Task
	evaluations int64
}

// oneStep runs a job, which ends when its context does and so has nothing to checkpoint.
type oneStep struct {
	job
	do      func(*job, context.Context) (Outcome, error)
	outcome Outcome
	done    bool
}

func (s *oneStep) Step(ctx context.Context) (_ bool, err error) {
	s.outcome, err = s.do(&s.job, ctx)
	s.done = err == nil
	return s.done, err
}

func (s *oneStep) Result() (Outcome, bool)      { return s.outcome, s.done }
func (s *oneStep) Evaluations() int64           { return s.evaluations }
func (*oneStep) Progress() float64              { return 0 }
func (*oneStep) MarshalBinary() ([]byte, error) { return nil, nil }
func (*oneStep) UnmarshalBinary([]byte) error   { return nil }

// keep stores a value as CBOR.
func (w *Workspace) keep(value any) (*Ref, error) {
	data, err := cbor.Marshal(value)
	if err != nil {
		return nil, err
	}
	return new(w.Keep(data)), nil
}

// decoder reads what this package wrote, whose lists may be of any length.
var decoder, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode()
