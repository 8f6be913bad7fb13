package analysis

import "github.com/bip/bip/pkg/job"

// A sequel is an analysis that builds on the bounds, in as many stages as it needs.
//
// It keeps nothing between stages. It is run from its start for each, and asks the
// ledger for the results that it wants. Those that are missing are the next stage,
// and what it returns meanwhile is the best so far.
type sequel func(l *ledger, base *boundsFinding) (finding, error)

// ledger holds the results of one point's later stages.
type ledger struct {
	// at holds the point's value on each axis of the sweep.
	at      []float64
	entries map[any]*entry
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

type namedSequel struct {
	name string
	sequel
}

// follow replays the sequels over the results of their stages. It adds their
// findings to the body of the first stage, and returns the tasks that they still want.
func (p *plan) follow(point int, body []byte, results [][]byte) ([]byte, []job.Task, error) {
	first, err := readAnswer(p.study, job.Answer{Point: point, Body: body})
	if err != nil {
		return nil, nil, err
	}
	l := &ledger{at: first.At(), entries: map[any]*entry{}}
	findings := make([]finding, len(p.sequels))
	for {
		for i, s := range p.sequels {
			if findings[i], err = s.sequel(l, boundsAt(first)); err != nil {
				return nil, nil, atPoint(p.study, point, err)
			}
		}
		if len(results) == 0 || len(l.awaited) == 0 {
			break
		}
		if results, err = l.settle(results); err != nil {
			return nil, nil, err
		}
	}
	for i, s := range p.sequels {
		body = appendSection(body, s.name, findings[i])
	}
	var tasks []job.Task
	for _, e := range l.awaited {
		tasks = append(tasks, e.tasks()...)
	}
	return body, tasks, nil
}
