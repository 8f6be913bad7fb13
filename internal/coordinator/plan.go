package coordinator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// makePlan has the engine read a study. It may be slow, and needs no lock.
func (c *Coordinator) makePlan(study job.Submission, previous *store.Revision) (_ *guardedPlan, err error) {
	large := len(study.Spec) > largeRead
	bulk := func(hash job.Hash) ([]byte, error) {
		large = true
		if data, err := study.ReadBulk(hash); err == nil {
			return data, nil
		}
		return c.Store.Spec(hash)
	}
	var source *job.Previous
	if previous != nil {
		source = &job.Previous{Answer: c.answerFinder(previous.Serial)}
		if source.Spec, err = c.Store.Spec(previous.Spec); err != nil {
			return nil, err
		}
	}
	defer contain(&err)
	plan, err := c.Engine.Plan(study.Spec, bulk, source)
	if err != nil {
		return nil, err
	}
	if points := plan.Points(); points < 1 || points > job.MaxPoints {
		return nil, job.Invalidf("the study has %d points, and must have from 1 to %d", points, job.MaxPoints)
	}
	return &guardedPlan{plan, c.Engine.Kernels, large}, nil
}

// storedPlan is makePlan for a revision that has been saved.
func (c *Coordinator) storedPlan(record store.Revision, previous *store.Revision) (*guardedPlan, error) {
	spec, err := c.Store.Spec(record.Spec)
	if err != nil {
		return nil, err
	}
	return c.makePlan(job.Submission{Spec: spec}, previous)
}

// previous returns the record of the revision that gives r its warm starts, or nil.
func (c *Coordinator) previous(r *revision) *store.Revision {
	if r.Previous == 0 {
		return nil
	}
	return new(c.studies[r.ID].revisions[r.Previous-1].Revision)
}

// scope keeps the tasks of other algorithm versions, of fresh runs and of other external models apart.
func (c *Coordinator) scope(record *store.Revision) job.Hash {
	text := fmt.Appendf(nil, "%q %q", c.Engine.Version, record.Salt)
	for _, journal := range record.Journals {
		text = append(text, journal[:]...)
	}
	return job.NewBlob(text).Hash
}

// answerFinder returns [job.Previous.Answer] for a revision. It keeps the answers
// that it read last, since points are mostly asked for in order.
func (c *Coordinator) answerFinder(serial uint64) func(point int) []byte {
	var page []job.Answer
	from, to := 0, -1
	return func(point int) []byte {
		if point < from || point > to {
			page, _ = c.Store.Answers(serial, point, 1) // a cold start will do instead
			if from, to = point, job.MaxPoints; len(page) > 0 {
				to = page[len(page)-1].Point
			}
		}
		i, found := slices.BinarySearchFunc(page, point, func(a job.Answer, point int) int { return cmp.Compare(a.Point, point) })
		if !found || page[i].State == job.Failed {
			return nil
		}
		return page[i].Body
	}
}

// guardedPlan keeps one study's faulty plan from harming the others.
type guardedPlan struct {
	job.Plan
	kernels map[string]job.Kernel
	// large says that its study is.
	large bool
}

func (p guardedPlan) Next(point int, results [][]byte) (step job.Step, err error) {
	defer contain(&err)
	step, err = p.Plan.Next(point, results)
	for _, task := range step.Tasks {
		if p.kernels[task.Kind] == nil || task.Problem == nil || len(task.Input) > job.MaxInput {
			return job.Step{}, fmt.Errorf("the plan asks for a task of kind %q that no worker could be given", task.Kind)
		}
	}
	return step, err
}

func (p guardedPlan) Partial(point int, results [][]byte) (body []byte, err error) {
	defer contain(&err)
	return p.Plan.Partial(point, results)
}

// contain, when deferred, turns a panic into an error.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("planning crashed: %v", cause)
	}
}
