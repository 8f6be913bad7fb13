package analysis

import (
	"errors"
	"sync"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// plan implements [job.Plan]. Its first stage is the tasks of its parts, if it has
// any, and the later ones are those of its sequels.
type plan struct {
	study *study.Study
	parts []part
	// opening counts the tasks of the first stage.
	opening int
	sequels []namedSequel
	// earlier returns a point's counterpart in the previous revision, or nil.
	earlier func(point int) *Point
	// parsed is needed only to explain a fault.
	parsed func() (*model.Parsed, error)
}

type part struct {
	name string
	planner
}

func newPlan(spec []byte, bulk job.BlobReader, previous *job.Previous) (job.Plan, error) {
	shared := blobs{}
	s, err := shared.readSpec(spec, bulk)
	if err != nil {
		return nil, err
	}
	p := &plan{
		study:   s,
		earlier: shared.earlierPoints(s, previous, bulk),
		parsed:  sync.OnceValues(func() (*model.Parsed, error) { return model.Parse(s) }),
	}
	for _, a := range analysesOf(s) {
		next := part{name: a.name}
		if a.plan != nil {
			next.planner = a.plan(s, shared)
		}
		if next.planner == nil {
			p.sequels = append(p.sequels, namedSequel{a.name, a.follow(s, shared)})
			continue
		}
		p.parts, p.opening = append(p.parts, next), p.opening+len(next.templates())
	}
	return p, nil
}

// earlierPoints gives nil for what cannot be read, since a task can always start cold.
func (b blobs) earlierPoints(s *study.Study, previous *job.Previous, bulk job.BlobReader) func(point int) *Point {
	none := func(int) *Point { return nil }
	if previous == nil {
		return none
	}
	earlier, err := b.readSpec(previous.Spec, bulk)
	if err != nil {
		return none
	}
	counterpart := Counterparts(s, earlier)
	return func(point int) *Point {
		other, ok := counterpart(point)
		if !ok {
			return nil
		}
		found, _ := readAnswer(earlier, job.Answer{Point: other, Body: previous.Answer(other)})
		return found
	}
}

func (p *plan) Points() int { return p.study.Sweep.Count() }

func (p *plan) Next(point int, results [][]byte) (job.Step, error) {
	if len(results) == 0 && p.opening > 0 {
		return job.Step{Tasks: p.tasks(point)}, nil
	}
	for _, result := range results[:p.opening] {
		if isFault(result) {
			return job.Step{}, p.explain(point, storedFault(result))
		}
	}
	body, conflict, err := p.merge(results)
	if conflict != nil {
		return job.Step{Body: appendSection(nil, conflictSection, conflict), Infeasible: true}, nil
	}
	if p.sequels == nil || err != nil {
		return job.Step{Body: body}, err
	}
	body, l, err := p.follow(point, body, results[p.opening:])
	if conflict, ok := errors.AsType[*Conflict](err); ok {
		return job.Step{Body: appendSection(nil, conflictSection, conflict), Infeasible: true}, nil
	}
	if err != nil {
		return job.Step{}, err
	}
	return l.step(body), nil
}

func (p *plan) Partial(point int, results [][]byte) ([]byte, error) {
	body, _, err := p.merge(results)
	if len(results) > p.opening && err == nil {
		body, _, err = p.follow(point, body, results[p.opening:])
	}
	return body, err
}

func (p *plan) tasks(point int) []job.Task {
	var tasks []job.Task
	at, earlier := p.study.Sweep.At(point), p.earlier(point)
	for _, part := range p.parts {
		first := len(tasks)
		for _, t := range part.templates() {
			tasks = append(tasks, t.task(at))
		}
		if earlier != nil && earlier.find(part.name) != nil {
			part.warm(tasks[first:], earlier.study, earlier.find(part.name))
		}
	}
	return tasks
}

// merge returns the body of a point's answer, or else its conflict.
func (p *plan) merge(results [][]byte) (body []byte, _ *Conflict, _ error) {
	for _, part := range p.parts {
		values := make([][]byte, len(part.templates()))
		for i := range min(len(values), len(results)) {
			values[i], results = valueOf(results[0]), results[1:]
		}
		found, conflict, err := part.merge(values)
		if conflict != nil || err != nil {
			return nil, conflict, err
		}
		body = appendSection(body, part.name, found)
	}
	return body, nil, nil
}
