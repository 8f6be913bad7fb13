package analysis

import (
	"context"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// changeKind is that of a task that solves an [insight.Change] to a study with one
// quantity and at most one candidate. Its result is an [insight.Range].
const changeKind = "change"

// changeHead leads the input of such a task. The warm start is in it, and so is part
// of the task's identity: the differences that make a price must share one.
type changeHead struct {
	Change insight.Change `cbor:"1,keyasint"`
	Basis  insight.Basis  `cbor:"2,keyasint"`
}

// now returns a range as package insight takes it.
func (r *quantityRange) now(s *study.Study) insight.Range {
	return insight.NewRange(r.Lower.bound(), r.Upper.bound(), s.Bounds.Tolerance)
}

// basis returns what changes take over from a range of a study with so many scalars.
func (r *quantityRange) basis(scalars int) insight.Basis {
	const mostNumbers = 1024
	points := r.Points.values()
	points = points[:min(len(points), mostNumbers/scalars*scalars)]
	return insight.Basis{LogThreshold: r.LogThreshold, Start: slices.Collect(slices.Chunk(points, scalars))}
}

// changeSolver returns a solver that has the ledger's tasks answer changes to a
// template's study, whose own range is base.
func changeSolver(l *ledger, t *template, base *quantityRange, scalars int) insight.Solver {
	type key struct {
		*template
		insight.Change
	}
	return func(c insight.Change) insight.Range {
		return askRange(l, key{t, c}, func() request[insight.Range] {
			return request[insight.Range]{count: 1, read: readChange, tasks: func() []job.Task {
				head := changeHead{c, base.basis(scalars)}
				return []job.Task{t.taskWith(encode(head), l.at)}
			}}
		})
	}
}

func askRange(l *ledger, key any, describe func() request[insight.Range]) insight.Range {
	if r, known := ask(l, key, describe); known {
		return r
	}
	return insight.Pending()
}

func readChange(results [][]byte) (r insight.Range, err error) {
	switch {
	case results[0] == nil:
		return insight.Pending(), nil
	case isFault(results[0]):
		return faultRange(results[0])
	}
	return r, cbor.Unmarshal(results[0], &r)
}

// faultRange gives the reason for a task's fault, without its place in the task's own study.
func faultRange(result []byte) (insight.Range, error) {
	var f fault
	if err := cbor.Unmarshal(result[1:], &f); err != nil {
		return insight.Range{}, err
	}
	if f.At != nil {
		return insight.Unsolved(insight.Undefined), nil
	}
	return insight.Unsolved("the class that is left cannot be solved; --off shows why"), nil
}

func beginChange(w *workspace, head, _, checkpoint []byte) (job.Run, error) {
	var h changeHead
	if err := decode(head, &h); err != nil {
		return nil, err
	}
	return solver(h.begin).start(w, nil, nil, checkpoint)
}

func (h changeHead) begin(m *model.Model, surveys *blackbox.Surveys, _, checkpoint []byte) (job.Run, error) {
	if h.Change.Predicts(m) {
		return &predictRun{model: m}, nil
	}
	if len(m.Graph.Domain()) != len(m.Study.Scalars()) { // stored points lack the hidden variables
		h.Basis.Start = nil
	}
	question, options, err := h.Change.Question(m, 0, h.Basis)
	run := &changeRun{model: m, change: h.Change, question: question, tolerance: options.Tolerance}
	if err == nil {
		run.search, err = surveys.NewSolver(m, question, options)
	}
	if err != nil {
		return settled(encode(insight.Answer(robust.Range{}, err, 0))), nil
	}
	if len(checkpoint) > 0 {
		err = run.search.UnmarshalBinary(checkpoint)
	}
	return run, err
}

// changeRun implements [job.Run]. A change that cannot be solved is a result, not a
// failure, and there is no best so far.
type changeRun struct {
	model     *model.Model
	change    insight.Change
	question  bounds.Question
	search    blackbox.Solver
	tolerance float64
	result    []byte
}

func (r *changeRun) Step(context.Context) (bool, error) {
	done, err := r.search.Step()
	if r.model.Err() != nil {
		return false, err
	}
	if done || err != nil {
		found := r.search.Result()
		answer := insight.Answer(found, err, r.tolerance)
		if err == nil {
			answer.Rates = r.change.Rates(r.model, r.question, found)
		}
		r.result = encode(answer)
	}
	return r.result != nil, nil
}

func (r *changeRun) Checkpoint() ([]byte, error) { return r.search.MarshalBinary() }
func (r *changeRun) Result() ([]byte, error)     { return r.result, nil }
func (r *changeRun) Progress() float64           { return r.search.Progress() }
func (r *changeRun) Evaluations() int64          { return r.search.Result().Evaluations }

// predictRun implements [job.Run] in one step, which a pause cuts short.
type predictRun struct {
	model *model.Model
	settled
	evaluations int64
}

func (r *predictRun) Step(ctx context.Context) (bool, error) {
	found, evaluations, err := insight.Predict(ctx, r.model, 0)
	if err == nil {
		r.settled, r.evaluations = encode(found), evaluations
	}
	return err == nil, err
}

func (r *predictRun) Progress() float64  { return 0 }
func (r *predictRun) Evaluations() int64 { return r.evaluations }
