package analysis

import (
	"context"
	"errors"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/robust"
)

// The operations of an [elementPlan]. Their bulk is the study's reduction, if it has a field, and
// then any after a candidate.
var (
	reduceOperation     = newOperation("bounds.reduce", beginReduce)
	rangesOperation     = newOperation("bounds.ranges", beginRanges)
	changesOperation    = newOperation("bounds.changes", beginChanges)
	referencesOperation = newOperation("bounds.references", beginReferences)
)

type reduceRequest struct {
	Fields []string `cbor:"1,keyasint,omitempty"`
	// If Draws is set, the reduction is that after so many outcomes of a candidate.
	Candidate int `cbor:"2,keyasint,omitempty"`
	Draws     int `cbor:"3,keyasint,omitempty"`
}

// A chunk is some elements of a quantity.
type chunk struct {
	Fields   []string    `cbor:"1,keyasint,omitempty"`
	Quantity int         `cbor:"2,keyasint,omitempty"`
	First    int         `cbor:"3,keyasint,omitempty"`
	Count    int         `cbor:"4,keyasint"`
	Change   *changeHead `cbor:"5,keyasint,omitempty"`
}

// reduced returns the task's study, and the reductions in its bulk or else nil.
func (w *workspace) reduced(fields []string) (s *marginal.Study, reduction, after *marginal.Reduction, err error) {
	s, err = remember(w, "bounds.study", func() (*marginal.Study, error) { return marginal.New(w.Parsed, w.at, fields) })
	reductions := []**marginal.Reduction{&reduction, &after}
	if fields == nil {
		reductions = reductions[1:]
	}
	for i := 0; i < len(w.bulk) && err == nil; i++ {
		*reductions[i], err = remember(w, &w.bulk[i][0], func() (*marginal.Reduction, error) {
			r := new(marginal.Reduction)
			return r, r.UnmarshalBinary(w.bulk[i])
		})
	}
	return s, reduction, after, err
}

// reduceRun keeps its reduction as bulk.
type reduceRun struct {
	*marginal.Reducer
	w    *workspace
	hash job.Hash
}

func beginReduce(w *workspace, in reduceRequest) (stepper[job.Hash], error) {
	s, reduction, _, err := w.reduced(in.Fields)
	if err != nil {
		return nil, err
	}
	run := &reduceRun{Reducer: s.NewReducer(), w: w}
	if in.Draws > 0 {
		run.Reducer, err = s.After(in.Candidate, in.Draws, reduction)
	}
	return run, err
}

func (r *reduceRun) Step(ctx context.Context) (bool, error) {
	done, err := r.Reducer.Step(ctx)
	if !done || err != nil {
		return false, err
	}
	data, err := r.MarshalBinary()
	r.hash = r.w.keep(data)
	return true, err
}

func (r *reduceRun) Result() (job.Hash, bool) { return r.hash, false }
func (r *reduceRun) Evaluations() int64       { return r.Factorisations }

// chunkState is the checkpoint of a task that takes the elements of a chunk in turn.
type chunkState[T any] struct {
	Done []T   `cbor:"1,keyasint,omitempty"`
	Work int64 `cbor:"2,keyasint,omitempty"`
	// Search is the checkpoint of the next element, if that has begun.
	Search []byte `cbor:"3,keyasint,omitempty"`
}

// chunkRun searches the range of each element, and concludes a T from it.
type chunkRun[T any] struct {
	chunk
	state  chunkState[T]
	band   *marginal.Band
	search *bounds.Search
	// conclude takes a search, which is nil if it could not begin, and the error that ended it. It
	// reports whether the other elements would only end in the same way.
	conclude func(*bounds.Search, error) (found T, final bool, _ error)
}

func (r *chunkRun[T]) begin(w *workspace, c chunk) error {
	s, reduction, after, err := w.reduced(c.Fields)
	if r.chunk = c; err != nil {
		return err
	}
	variation := marginal.Variation{After: after}
	if c.Change != nil {
		variation.Change, variation.Basis = c.Change.Change, c.Change.Basis
	}
	r.band, err = s.Band(c.Quantity, reduction, variation)
	return err
}

func (r *chunkRun[T]) Step(context.Context) (done bool, err error) {
	if r.search == nil {
		r.search, err = bounds.NewSearch(r.band.Question(r.First+len(r.state.Done)), r.band.Options)
		if err == nil && r.state.Search != nil {
			err = r.search.UnmarshalBinary(r.state.Search)
		}
	}
	if r.state.Search = nil; err == nil {
		if done, err = r.search.Step(); !done && err == nil {
			return false, nil
		}
	}
	found, final, err := r.conclude(r.search, err)
	r.state.Work = r.Evaluations()
	r.state.Done, r.search = append(r.state.Done, found), nil
	return final || len(r.state.Done) == r.Count, err
}

func (r *chunkRun[T]) MarshalBinary() (_ []byte, err error) {
	saved := r.state
	if r.search != nil {
		saved.Search, err = r.search.MarshalBinary()
	}
	return encode(saved), err
}

func (r *chunkRun[T]) UnmarshalBinary(data []byte) error { return decode(data, &r.state) }
func (r *chunkRun[T]) Result() ([]T, bool)               { return r.state.Done, true }
func (r *chunkRun[T]) Progress() float64                 { return float64(len(r.state.Done)) / float64(r.Count) }

func (r *chunkRun[T]) Evaluations() int64 {
	if r.search == nil {
		return r.state.Work
	}
	return r.state.Work + r.search.Result().Evaluations
}

func beginRanges(w *workspace, c chunk) (stepper[[]rangeResult], error) {
	run := new(chunkRun[rangeResult])
	run.conclude = func(search *bounds.Search, err error) (rangeResult, bool, error) {
		if errors.Is(err, robust.ErrNoEvidence) {
			return conflictResult(&Conflict{}), true, nil
		}
		if err != nil {
			return rangeResult{}, true, w.Study.Place.Errorf("%v", err)
		}
		result := storedRange(search, run.band.Scalars)
		if c.First+len(run.state.Done) > 0 { // the first element's points start the changes of all
			result.Range.Points = nil
		}
		return result, result.Conflict != nil, nil
	}
	return run, run.begin(w, c)
}

// changesRun gives the average of its elements. A change that cannot be solved is a result.
type changesRun struct{ chunkRun[insight.Range] }

func beginChanges(w *workspace, c chunk) (stepper[insight.Range], error) {
	s, reduction, _, err := w.reduced(c.Fields)
	if err != nil {
		return nil, err
	}
	run := new(changesRun)
	if s.Predicts(c.Change.Change) {
		return &oneStep[insight.Range]{w: w, do: func(ctx context.Context) (r insight.Range, err error) {
			r, w.evaluations, err = s.Predict(ctx, c.Change.Change.Index, reduction)
			return r, err
		}}, nil
	}
	if err := run.begin(w, c); err != nil {
		unsolved := insight.Answer(robust.Range{}, err, 0)
		return &oneStep[insight.Range]{w: w, do: func(context.Context) (insight.Range, error) { return unsolved, nil }}, nil
	}
	run.conclude = func(search *bounds.Search, err error) (insight.Range, bool, error) {
		var found robust.Range
		if err == nil {
			found = search.Result()
		}
		r := insight.Answer(found, err, run.band.Options.Tolerance)
		return r, r.Empty || r.Reason != "", nil
	}
	return run, nil
}

func (r *changesRun) Result() (_ insight.Range, partial bool) {
	if len(r.state.Done) == 0 {
		return insight.Range{}, false
	}
	return insight.Average(r.state.Done, padded(nil, len(r.state.Done), 1.0)), false
}

// referencesRun takes one element at each step.
type referencesRun struct{ chunkRun[reference] }

func beginReferences(w *workspace, c chunk) (stepper[[]reference], error) {
	run := new(referencesRun)
	return run, run.begin(w, c)
}

func (r *referencesRun) Step(ctx context.Context) (bool, error) {
	mean, evaluations, err := r.band.Reference(ctx, r.First+len(r.state.Done))
	if err != nil {
		return false, err
	}
	r.state.Done, r.state.Work = append(r.state.Done, storedReference(mean)), r.state.Work+evaluations
	return len(r.state.Done) == r.Count, nil
}
