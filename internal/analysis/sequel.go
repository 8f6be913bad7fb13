package analysis

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/bip/bip/pkg/job"
)

// A sequel is an analysis that takes as many stages as it needs, after the bounds if the study has them.
//
// It keeps nothing between stages. It is run from its start for each, and asks the
// ledger for the results that it wants. Those that are missing are the next stage,
// and what it returns meanwhile is the best so far, or nil.
type sequel func(l *ledger) (finding, error)

// ledger holds the results of one point's later stages.
type ledger struct {
	// at holds the point's value on each axis of the sweep.
	at []float64
	// bounds is what the first stage found, or nil.
	bounds *boundsFinding
	// elements is set, with bounds, once a sequel has found those in the first stage's place.
	elements *elementPlan
	// earlier returns the point's counterpart in the previous revision, or nil. It may be only the best so far.
	earlier func() *Point
	// attached names what tasks have kept that must last as long as the answer does.
	attached map[job.Hash]bool
	entries  map[any]*entry
	// awaited holds the entries of the stage that is being gathered, in order.
	awaited []*entry
}

// entry is a few tasks whose results make one value.
type entry struct {
	count int
	tasks func() []job.Task
	read  func(results [][]byte) (any, error)
	value any
}

// request is what a sequel wants of the ledger: some tasks, and what their results amount to.
type request[T any] struct {
	count int
	tasks func() []job.Task
	// read takes results as [job.Plan.Partial] does.
	read func(results [][]byte) (T, error)
}

// ask returns the value under a key, if its tasks have run. A key that is new has its
// request added to the next stage.
func ask[T any](l *ledger, key any, describe func() request[T]) (value T, known bool) {
	e := l.entries[key]
	if e == nil {
		r := describe()
		e = &entry{count: r.count, tasks: r.tasks, read: func(results [][]byte) (any, error) { return r.read(results) }}
		l.entries[key], l.awaited = e, append(l.awaited, e)
	}
	value, known = e.value.(T)
	return value, known
}

// settle reads the results of the awaited stage, and returns the later ones.
func (l *ledger) settle(results [][]byte) (rest [][]byte, err error) {
	for _, e := range l.awaited {
		if e.value, err = e.read(results[:e.count]); err != nil {
			return nil, err
		}
		results = results[e.count:]
	}
	l.awaited = l.awaited[:0]
	return results, nil
}

// step returns the stage that the sequels want or, if they want none, the answer.
func (l *ledger) step(body []byte) job.Step {
	step := job.Step{Body: body}
	for _, e := range l.awaited {
		step.Tasks = append(step.Tasks, e.tasks()...)
	}
	if step.Tasks == nil {
		step.Bulk = stored(slices.SortedFunc(maps.Keys(l.attached), func(a, b job.Hash) int { return bytes.Compare(a[:], b[:]) }))
	}
	return step
}

type namedSequel struct {
	name string
	sequel
}

// follow replays the sequels over the results of their stages. It adds their
// findings to the body of the first stage, and returns the ledger with what they still want.
func (p *plan) follow(point int, body []byte, results [][]byte) (_ []byte, _ *ledger, err error) {
	l := &ledger{at: p.study.Sweep.At(point), earlier: sync.OnceValue(func() *Point { return p.earlier(point) }), attached: map[job.Hash]bool{}, entries: map[any]*entry{}}
	if body != nil {
		first, err := readAnswer(p.study, job.Answer{Point: point, Body: body})
		if err != nil {
			return nil, nil, err
		}
		l.bounds = boundsAt(first)
	}
	findings := make([]finding, len(p.sequels))
	for {
		for i, s := range p.sequels {
			if findings[i], err = s.sequel(l); err != nil {
				return nil, nil, p.explain(point, err)
			}
		}
		if len(results) == 0 || len(l.awaited) == 0 {
			break
		}
		if results, err = l.settle(results); err != nil {
			return nil, nil, p.explain(point, err)
		}
	}
	for i, s := range p.sequels {
		if findings[i] != nil {
			body = appendSection(body, s.name, findings[i])
		}
	}
	return body, l, nil
}
