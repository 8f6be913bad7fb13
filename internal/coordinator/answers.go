package coordinator

import (
	"context"
	"fmt"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// pageSize is about how many bytes of answers are read at once.
const pageSize = 2 << 20

// reader reads a revision's answers from the store alone, and needs no lock. Where
// a point that was begun has no stored answer, because it is unfinished or the answer
// is damaged, it replays the plan over the results and checkpoints that there are.
type reader struct {
	*Coordinator
	record store.Revision
	plan   *guardedPlan // made at the first replay
	// blobs holds the bulk of the answers that it has replayed.
	blobs []*job.Blob
}

func (c *Coordinator) reader(r *revision) *reader {
	record := r.saved
	record.Reached = r.Reached
	return &reader{Coordinator: c, record: record}
}

func (c *Coordinator) answers(ctx context.Context, request bus.AnswersRequest) (bus.AnswersPage, error) {
	c.mu.Lock()
	_ = c.awaitSaved(ctx) // what could not be saved is simply not there
	r, err := c.findRevision(request.Ref)
	if err != nil {
		c.mu.Unlock()
		return bus.AnswersPage{}, err
	}
	reader := c.reader(r)
	c.mu.Unlock()

	var page bus.AnswersPage
	page.Next, err = reader.page(request.From, func(answer job.Answer, _ bool) { page.Answers = append(page.Answers, answer) })
	if err != nil || !reader.record.State.Answered() {
		return page, err
	}
	missing := reader.record.Progress.Total - request.From
	if page.Next != 0 {
		missing = page.Next - request.From
	}
	for _, answer := range page.Answers {
		if answer.State.Answered() {
			missing--
		}
	}
	if missing > 0 {
		err = fmt.Errorf("%w: %d answers of %s are unreadable; `bipctl reclaim` has them computed again",
			store.ErrDamaged, missing, reader.record.ID)
	}
	return page, err
}

func (c *Coordinator) firstPage(ctx context.Context, ref bus.Ref) (bus.AnswersPage, error) {
	return c.answers(ctx, bus.AnswersRequest{Ref: ref})
}

func sizeOfPage(page bus.AnswersPage) (size int) {
	for _, answer := range page.Answers {
		size += len(answer.Body) + answerOverhead
	}
	return size
}

// several reads from each revision in turn, until the replies fill pageSize.
func several[Reply any](read func(context.Context, bus.Ref) (Reply, error), size func(Reply) int) func(context.Context, []bus.Ref) ([]Reply, error) {
	return func(ctx context.Context, refs []bus.Ref) (replies []Reply, _ error) {
		for room := pageSize; room > 0 && len(replies) < len(refs); {
			reply, err := read(ctx, refs[len(replies)])
			if err != nil && len(replies) == 0 {
				return nil, err
			} else if err != nil {
				return replies, nil //nolint:nilerr // it comes again, once that revision is the first
			}
			replies, room = append(replies, reply), room-size(reply)
		}
		return replies, nil
	}
}

// page passes on the answers from a point on, for a while, and returns the point to
// go on from, or 0 at the end.
func (r *reader) page(from int, found func(answer job.Answer, stored bool)) (next int, err error) {
	stored, err := r.Store.Answers(r.record.Serial, from, pageSize)
	if err != nil {
		return 0, err
	}
	end := r.record.Reached
	if len(stored) > 0 {
		end = stored[len(stored)-1].Point + 1
	}
	point := from
	for replayed := 0; point < end && replayed < pageSize; point++ {
		if len(stored) > 0 && stored[0].Point == point {
			found(stored[0], true)
			stored = stored[1:]
			continue
		}
		if r.plan == nil {
			if r.plan, err = r.storedPlan(r.record, nil); err != nil {
				return 0, err
			}
		}
		if answer, known := r.replay(point); known {
			found(answer, false)
			replayed += len(answer.Body)
		}
	}
	if point < end || point < r.record.Reached {
		return point, nil
	}
	return 0, nil
}

// unstored returns the answers that only a replay gives, and counts the stored ones.
func (r *reader) unstored() (answers []job.Answer, stored job.Progress, err error) {
	for from := 0; ; {
		from, err = r.page(from, func(answer job.Answer, isStored bool) {
			if isStored {
				count(&stored, answer.State)
			} else {
				answers = append(answers, answer)
			}
		})
		if from == 0 {
			return answers, stored, err
		}
	}
}

// replay gives a point's answer or its best so far. An error in the plan leaves it
// unknown: running the point is what reports that.
func (r *reader) replay(point int) (answer job.Answer, known bool) {
	scope := r.scope(&r.record)
	var results [][]byte
	for finished := true; finished; {
		step, err := r.plan.Next(point, results)
		if err != nil {
			return answer, false
		}
		if len(step.Tasks) == 0 {
			r.blobs = append(r.blobs, step.Bulk...)
			return answerOf(point, step), true
		}
		for _, task := range step.Tasks {
			id := task.ID(scope)
			checkpoint, _ := r.Store.Checkpoint(id) // first, since a result ends it
			body := checkpoint.Best
			if result, found := r.Store.Result(id); found {
				body = result.Body
			} else {
				finished = false
			}
			if len(body) == 0 {
				body = nil
			}
			results, known = append(results, body), known || body != nil
		}
	}
	if !known {
		return answer, false
	}
	body, err := r.plan.Partial(point, results)
	return job.Answer{Point: point, State: job.Running, Body: body}, err == nil
}

func answerOf(point int, step job.Step) job.Answer {
	answer := job.Answer{Point: point, State: job.Done, Body: step.Body, Bulk: job.Hashes(step.Bulk)}
	if step.Infeasible {
		answer.State = job.Infeasible
	}
	return answer
}

// count adds an answer to a revision's progress.
func count(progress *job.Progress, state job.State) {
	switch state {
	case job.Running:
		return
	case job.Infeasible:
		progress.Infeasible++
	case job.Failed:
		progress.Failed++
	}
	progress.Done++
}
