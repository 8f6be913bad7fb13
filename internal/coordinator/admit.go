package coordinator

import (
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// An active revision waits in line, as a record alone, until its first turn is near. It is
// then loaded and has a run until it is stopped. A long line so costs little time or memory.

// lookahead is how many more runs than a queue has slots may be waiting for their first turn.
const lookahead = 8

// enlist puts a revision in line, if it is active and lacks a run.
func (c *Coordinator) enlist(r *revision) {
	if !r.State.Active() || r.run != nil {
		return
	}
	q := c.queueFor(r)
	if r.awaited == q {
		return
	}
	if len(q.line) >= lookahead {
		r.plan = nil
	}
	q.line, r.awaited = append(q.line, r), q
}

// admit loads the first revisions in a queue's line, as far as there is room.
func (c *Coordinator) admit(q *queue) {
	room := q.slots + lookahead - q.loading
	for r := range q.running {
		if run := r.run; run.cost == 0 && run.offered+len(run.ready)+len(run.unplanned) > 0 {
			room--
		}
	}
	for i := 0; i < len(q.line) && room > 0; {
		r := q.line[i]
		wanted := r.awaited == q && r.State.Active() && r.run == nil && c.covers(r)
		if wanted && (!r.saved.State.Active() || r.loading || r.held) {
			i++
			continue
		}
		if q.line = slices.Delete(q.line, i, i+1); r.awaited == q {
			r.awaited = nil
		}
		if wanted {
			c.load(r, q)
			room--
		}
	}
}

// load starts to read what a revision needs in order to run.
func (c *Coordinator) load(r *revision, q *queue) {
	record, previous, plan, stops := r.Revision, c.previous(r), r.plan, r.stops
	r.loading, r.plan = true, nil
	q.loading++
	c.running.Go(func() {
		answered, progress, err := c.readAnswered(record)
		if plan == nil && err == nil {
			plan, err = c.storedPlan(record, previous)
		}
		doubtful := false
		if err == nil {
			doubtful, err = c.mustRecheck(record)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		defer c.toSchedule.raise()
		r.loading = false
		q.loading--
		switch {
		case r.stops != stops:
		case err != nil:
			c.fail(r, err)
		default:
			r.Progress = progress
			r.run = &run{
				plan: plan, scope: c.scope(&record), queue: q, answered: answered,
				open: map[*point]bool{}, bundles: map[*bundle]bool{}, slow: plan.large,
				sitting: bus.Sitting{ID: rand.Uint64(), Owner: r.Serial, Models: r.Models, Journals: r.Journals},
			}
			if q.running[r] = true; doubtful {
				c.recheck(r)
			}
			c.concludeIfAnswered(r)
		}
	})
}

func (c *Coordinator) readAnswered(record store.Revision) (answered []bool, progress job.Progress, err error) {
	answered = make([]bool, record.Progress.Total)
	progress = job.Progress{Total: record.Progress.Total}
	for from := 0; ; {
		page, err := c.Store.Answers(record.Serial, from, pageSize)
		if len(page) == 0 {
			return answered, progress, err
		}
		for _, answer := range page {
			answered[answer.Point], from = true, answer.Point+1
			count(&progress, answer.State)
		}
	}
}

// stop drops a revision's interest in its tasks. Workers that hold its bundles are
// told to hand them back, and whoever else wants those tasks then goes on with them.
// If it is still active, it goes back in line.
func (c *Coordinator) stop(r *revision) {
	defer c.enlist(r)
	if r.stops++; r.run == nil {
		return
	}
	r.Progress.Fraction = r.fraction()
	for p := range r.run.open {
		c.closePoint(p)
	}
	recall := false
	for b := range r.run.bundles {
		if b.holder == nil {
			c.withdraw(b)
		} else {
			b.recalled = true
			recall = recall || slices.ContainsFunc(b.tasks, func(t *task) bool { return t.holder == b })
		}
	}
	delete(r.run.queue.running, r)
	r.run = nil
	if recall {
		c.hub.Nudge()
	}
}
