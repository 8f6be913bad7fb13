package coordinator

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

const (
	// fullBatch is the size, in bytes of answers, at which planning waits for the disk.
	fullBatch = 8 << 20
	// answerOverhead is about what an answer takes beside its body.
	answerOverhead = 64
	// troubleBeats is how long a failed commit is held against the store.
	troubleBeats = 5
)

// batch collects the changes for one commit.
type batch struct {
	store.Batch
	changed     bool
	size        int
	revisions   map[*revision]bool
	results     map[job.Hash]job.Result
	checkpoints map[job.Hash]job.Checkpoint

	done chan struct{} // closed when err is set
	err  error
}

func newBatch() *batch {
	return &batch{
		Batch:     store.Batch{Answers: map[uint64][]job.Answer{}},
		revisions: map[*revision]bool{}, results: map[job.Hash]job.Result{},
		checkpoints: map[job.Hash]job.Checkpoint{}, done: make(chan struct{}),
	}
}

// change returns the batch to put a change in.
func (c *Coordinator) change() *batch {
	if !c.next.changed {
		c.next.changed = true
		c.toSave.raise()
	}
	return c.next
}

// touch has a revision's record saved.
func (c *Coordinator) touch(r *revision) { c.change().revisions[r] = true }

func (c *Coordinator) saveAnswer(r *revision, answer job.Answer) {
	b := c.change()
	b.Answers[r.Serial] = append(b.Answers[r.Serial], answer)
	b.size += len(answer.Body) + answerOverhead
	c.touch(r)
}

// awaitSaved returns once every change so far is on disk. It releases mu meanwhile.
func (c *Coordinator) awaitSaved(ctx context.Context) error {
	b := c.next
	if !b.changed {
		if b = c.saving; b == nil {
			return nil
		}
	}
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// result finds a task's result, saved or about to be.
func (c *Coordinator) result(id job.Hash) (job.Result, bool) {
	for _, b := range [...]*batch{c.next, c.saving} {
		if b != nil {
			if result, found := b.results[id]; found {
				return result, true
			}
		}
	}
	return c.Store.Result(id)
}

// checkpoint finds a task's latest checkpoint, about to be saved or else by asking the store.
func (c *Coordinator) checkpoint(id job.Hash, stored func(job.Hash) (job.Checkpoint, bool)) (job.Checkpoint, bool) {
	for _, b := range [...]*batch{c.next, c.saving} {
		if b != nil {
			if checkpoint, found := b.checkpoints[id]; found {
				return checkpoint, true
			}
		}
	}
	return stored(id)
}

func (c *Coordinator) saveLoop() {
	for {
		select {
		case <-c.toSave:
			if !c.save() {
				bus.Sleep(c.ctx, c.Beat)
			}
		case <-c.ctx.Done():
			c.save()
			return
		}
	}
}

// save commits the batch that has collected, and reports whether all is well.
func (c *Coordinator) save() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.next
	if !b.changed {
		return true
	}
	c.saving, c.next = b, newBatch()
	revisions := slices.Collect(maps.Keys(b.revisions))
	for _, r := range revisions {
		r.Updated = time.Now().UTC()
		r.Progress.Fraction = r.fraction()
		b.Revisions = append(b.Revisions, r.Revision)
	}
	b.Checkpoints = slices.Collect(maps.Values(b.checkpoints))

	c.mu.Unlock()
	b.err = c.Store.Commit(&b.Batch)
	c.mu.Lock()

	defer close(b.done)
	defer c.toSchedule.raise()
	c.saving = nil
	if b.err != nil {
		c.recoverFrom(b.err)
		return false
	}
	c.counts.Commits++
	c.counts.Results += int64(len(b.Results))
	for i, r := range revisions {
		c.publishRecord(r, b.Revisions[i])
	}
	return true
}

// publishRecord shows clients a revision as it has just been saved.
func (c *Coordinator) publishRecord(r *revision, record store.Revision) {
	before := r.saved
	r.saved = record
	if before.Serial == 0 {
		c.register(r)
	}
	if before.State != record.State {
		c.Log.Info("study", "id", r.ID, "name", r.Name, "revision", r.Number, "state", record.State)
		c.announce()
	}
}

func (c *Coordinator) announce() {
	close(c.settled)
	c.settled = make(chan struct{})
}

// recoverFrom drops the changes that came after a failed commit, along with it.
// Workers still hold the results, and report them again.
func (c *Coordinator) recoverFrom(failure error) {
	c.Log.Error("cannot save", "error", failure)
	c.trouble, c.troubled = failure, time.Now()
	c.counts.FailedCommits++
	c.next.err = failure
	close(c.next.done)
	c.next = newBatch()

	records, err := c.Store.Revisions()
	if err != nil {
		for _, s := range c.sortedStudies() {
			for _, r := range s.revisions {
				records = append(records, r.saved)
			}
		}
	}
	c.rebuild(records)
	c.announce()
}

func (c *Coordinator) recentTrouble() error {
	if time.Since(c.troubled) > troubleBeats*c.Beat {
		return nil
	}
	return c.trouble
}
