package coordinator

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

const (
	// probationShare shortens the slices of a task on probation. A task that is merely
	// unlucky then soon shows progress, which clears its strikes.
	probationShare = 20
	// beatWeight is how many bytes of checkpoint a beat of work is worth.
	beatWeight = 8 << 20
)

func (c *Coordinator) claim(_ context.Context, request bus.ClaimRequest) (grant bus.Grant, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w, b := c.workers[request.Worker], c.bundles[request.Bundle]
	if b == nil || b.holder != nil {
		return grant, nil
	}
	if w == nil || !w.serves(b.run.queue) {
		return grant, errors.New("this worker may not take the offer")
	}
	if c.betterElsewhere(b, w) {
		b.run.declined++
		c.withdraw(b)
		return grant, nil
	}
	b.takeOffer()
	if blob := b.heaviest(); blob != nil {
		w.heaviest, b.run.declined = blob.Hash, 0
	}
	b.run.queue.stalled = time.Time{}
	b.holder, w.holding[b.id], w.lastClaim = w, b, time.Now()
	for i, t := range b.tasks {
		if !offerable(t, b.revision) {
			continue
		}
		t.holder = b
		grant.Isolate = grant.Isolate || t.strikes > 0 || t.probation > 0 || time.Since(b.run.struck) < waryBeats*c.Beat
		granted := bus.Granted{Index: i, Bulk: job.Hashes(t.Bulk), Start: t.Start}
		if checkpoint, found := c.checkpoint(t.id, c.Store.Checkpoint); found {
			// A worker in this process must not share what may be on its way to the disk.
			checkpoint.State, checkpoint.Best = bytes.Clone(checkpoint.State), nil
			granted.Start, granted.Checkpoint = nil, &checkpoint
		}
		grant.Tasks = append(grant.Tasks, granted)
	}
	if len(grant.Tasks) == 0 {
		c.release(b)
		return grant, nil
	}
	c.become(b.revision, job.Running)
	c.toSchedule.raise()
	grant.Slice, grant.Sitting = c.slice(b), b.run.sitting
	return grant, nil
}

// slice is how long a worker may go on before it has to report.
func (c *Coordinator) slice(b *bundle) time.Duration {
	if b.tasks[0].probation > 0 {
		return c.Beat / probationShare
	}
	return c.Beat * time.Duration(max(1, b.tasks[0].weight/beatWeight))
}

// report records an outcome, and replies once it is on disk. Results and checkpoints
// are welcome even from a worker that has lost its hold: a task is a pure function.
func (c *Coordinator) report(ctx context.Context, outcome bus.Outcome) (receipt bus.Receipt, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, result := range outcome.Results {
		if outcome.Errand {
			c.endErrand(result)
		} else if !slices.ContainsFunc(result.Bulk, func(hash job.Hash) bool { return !c.Store.Expect(hash) }) {
			c.recordResult(result)
		}
	}
	if outcome.Checkpoint != nil {
		c.recordCheckpoint(*outcome.Checkpoint)
	}
	if w := c.workers[outcome.Worker]; w != nil && w.holding[outcome.Bundle] != nil {
		b := w.holding[outcome.Bundle]
		for _, failure := range outcome.Failures {
			c.recordFailure(failure)
		}
		if outcome.Crash != "" {
			c.Log.Warn("a task ended its process", "id", b.revision.ID, "worker", w.Name, "cause", outcome.Crash)
			c.strike(b, outcome.Crash)
		} else {
			b.account(outcome)
		}
		if outcome.Continue && c.mayContinue(b) {
			receipt.Slice = c.slice(b)
		} else {
			c.release(b)
		}
	}
	c.toSchedule.raise()
	return receipt, c.awaitSaved(ctx)
}

// account notes what a slice cost.
func (b *bundle) account(outcome bus.Outcome) {
	ended := len(outcome.Results) + len(outcome.Failures)
	b.holder.finished += int64(ended)
	b.holder.recent += int64(ended)
	b.tasks[0].probation -= outcome.Elapsed
	run := b.run
	run.usage += outcome.Elapsed
	if cost := max(outcome.Elapsed/time.Duration(max(ended, 1)), 1); run.cost == 0 {
		run.cost = cost
	} else if ended > 0 || cost > run.cost {
		run.cost = (run.cost + cost) / 2
	}
}

// mayContinue lets a long task keep its slot unless another study wants a turn.
func (c *Coordinator) mayContinue(b *bundle) bool {
	t := b.tasks[0]
	if b.recalled || b.holder.draining || len(b.tasks) > 1 || !t.wantedBy(b.revision) || b.solitary && t.probation <= 0 {
		return false
	}
	for _, q := range c.queues {
		if !b.holder.serves(q) {
			continue
		}
		if len(q.line) > 0 {
			return false
		}
		for offer := range q.offers {
			if offer.revision != b.revision && offer.tasks[0].holder == nil {
				return false
			}
		}
	}
	return true
}

// end removes a task that has finished or failed, and returns who waited for it.
func (c *Coordinator) end(t *task) []waiter {
	delete(c.tasks, t.id)
	waiters := t.waiters
	t.waiters, t.holder = nil, nil
	return waiters
}

func (c *Coordinator) recordResult(result job.Result) {
	t := c.tasks[result.Task]
	if t == nil {
		if _, recorded := c.result(result.Task); recorded {
			c.counts.Duplicates++
			return
		}
	}
	b := c.change()
	b.results[result.Task] = result
	b.Results = append(b.Results, result)
	if owner := c.serials[result.Owner]; owner != nil {
		owner.charge(result)
		c.touch(owner)
	}
	if t == nil {
		return
	}
	for _, w := range c.end(t) {
		if !w.point.closed {
			w.fill(result, t.progress)
			c.touch(w.point.revision)
			c.advance(w.point)
		}
	}
}

func (c *Coordinator) recordFailure(failure bus.Failure) {
	if t := c.tasks[failure.Task]; t != nil {
		for _, w := range c.end(t) {
			if w.point.closed {
				continue
			}
			c.failPoint(w.point, &failure.Error)
			// A model that never works would cost each point of a sweep its retries.
			if r := w.point.revision; len(r.Models) > 0 && r.Progress.Failed >= maxCrashed && r.Progress.Failed == r.Progress.Done {
				c.become(r, job.Failed)
			}
		}
	}
}

func (c *Coordinator) recordCheckpoint(checkpoint job.Checkpoint) {
	if old, found := c.checkpoint(checkpoint.Task, c.Store.Milestone); found && old.Steps >= checkpoint.Steps {
		return
	}
	if checkpoint.Progress = min(max(checkpoint.Progress, 0), 1); math.IsNaN(checkpoint.Progress) {
		checkpoint.Progress = 0
	}
	c.change().checkpoints[checkpoint.Task] = checkpoint
	t := c.tasks[checkpoint.Task]
	if t == nil {
		return
	}
	for _, w := range t.waiters {
		gained, r := checkpoint.Progress-t.progress, w.point.revision
		if !w.point.closed {
			w.point.gain(gained)
			c.touch(r)
		} else if r.State == job.Paused { // a pause brings one last checkpoint
			r.Progress.Fraction = min(r.Progress.Fraction+gained/float64(w.point.stage*r.Progress.Total), 1)
			c.touch(r)
		}
	}
	t.progress, t.weight, t.strikes = checkpoint.Progress, len(checkpoint.State)+len(checkpoint.Best), 0
}
