package coordinator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// ask takes the locks for a request that changes a study, and returns what frees them.
func (c *Coordinator) ask() (done func()) {
	c.asking.Lock()
	c.mu.Lock()
	return func() {
		c.mu.Unlock()
		c.asking.Unlock()
	}
}

// unlocked runs slow work without mu. It fails if memory was rebuilt meanwhile,
// since the caller's revisions are then stale.
func (c *Coordinator) unlocked(work func() error) error {
	failures := c.counts.FailedCommits
	c.mu.Unlock()
	err := work()
	c.mu.Lock()
	if c.counts.FailedCommits != failures {
		return errors.Join(err, c.trouble)
	}
	return err
}

// acknowledge saves a request's changes, and describes the revision.
func (c *Coordinator) acknowledge(r *revision) (job.Status, error) {
	if c.next.changed {
		c.next.Irreplaceable = true
	}
	// The next request must see this one whole, even if its client has gone.
	if err := c.awaitSaved(context.Background()); err != nil {
		return job.Status{}, err
	}
	c.toSchedule.raise()
	return c.describe(r), nil
}

func tagSet(tags []string) []string { return slices.Compact(slices.Sorted(slices.Values(tags))) }

func (c *Coordinator) submit(_ context.Context, request bus.SubmitRequest) (job.Status, error) {
	defer c.ask()()
	for i, s := range c.named(request.Name) {
		r := s.newest()
		if r.Key != request.Key || r.Engine != c.Engine.Version || !slices.Equal(r.Requires, tagSet(request.Requires)) {
			continue
		}
		stale := r.State.Answered() && slices.ContainsFunc(r.Models, unversioned)
		if r.Request != request.Request && (stale || request.Fresh && (!r.Fresh || r.State.Answered())) {
			return c.revise(r, nil, request.Submission, request.Request, job.Queued)
		}
		if i > 0 {
			r.Submitted = time.Now().UTC()
			c.touch(r)
		}
		c.restart(r)
		return c.acknowledge(r)
	}
	record := store.Revision{ID: fmt.Sprintf("%016x", mathrand.Uint64()), Name: request.Name, Number: 1, State: job.Queued}
	r, specs, err := c.draft(record, nil, request.Submission, request.Request)
	if err != nil {
		return job.Status{}, err
	}
	return c.add(r, specs)
}

func (c *Coordinator) adjust(_ context.Context, request bus.AdjustRequest) (job.Status, error) {
	defer c.ask()()
	s, err := c.findStudy(request.From.Study, toChange)
	if err != nil {
		return job.Status{}, err
	}
	for _, r := range s.revisions {
		if r.Request == request.From.Request {
			return c.acknowledge(r)
		}
	}
	old, state := s.newest(), job.Queued
	if old.Number != request.From.Revision {
		return job.Status{}, fmt.Errorf("someone else made revision %d of %s meanwhile; look at it, and adjust again", old.Number, old.ID)
	}
	if old.State == job.Paused {
		state = job.Paused
	}
	return c.revise(old, &old.Revision, request.Submission, request.From.Request, state)
}

// hold stops work on a revision, saves what it has, and returns what lets it go on.
func (c *Coordinator) hold(r *revision) (release func(), err error) {
	r.held = true
	c.stop(r)
	failures := c.counts.FailedCommits
	if err = c.awaitSaved(context.Background()); c.counts.FailedCommits != failures {
		err = c.trouble // r is stale
	}
	return func() { r.held = false; c.toSchedule.raise() }, err
}

// revise ends a study's newest revision, keeping its best answers so far, and adds another.
// earlier is as for draft.
func (c *Coordinator) revise(old *revision, earlier *store.Revision, submission job.Submission, request string, state job.State) (job.Status, error) {
	release, err := c.hold(old)
	defer release()
	if err != nil {
		return job.Status{}, err
	}
	var unfinished []job.Answer
	reader := c.reader(old)
	if !old.State.Answered() {
		if err := c.unlocked(func() (err error) { unfinished, _, err = reader.unstored(); return err }); err != nil {
			return job.Status{}, err
		}
	}

	record := store.Revision{ID: old.ID, Name: old.Name, Number: old.Number + 1, State: state, Salt: old.Salt, Previous: old.Previous}
	if old.Progress.Done > old.Progress.Failed || len(unfinished) > 0 {
		record.Previous = old.Number
	}
	r, specs, err := c.draft(record, earlier, submission, request)
	if err != nil {
		return job.Status{}, err
	}
	c.saveBlobs(reader.blobs)
	for _, answer := range unfinished {
		answer.State = job.Running
		c.saveAnswer(old, answer)
	}
	c.become(old, job.Cancelled)
	return c.add(r, specs)
}

// draft completes the record of a new revision, and has the engine check its study. It
// goes on with the journals of earlier, which may be nil. It returns the specs to save.
func (c *Coordinator) draft(record store.Revision, earlier *store.Revision, submission job.Submission, request string) (*revision, []*job.Blob, error) {
	record.Key, record.Note, record.Requires = submission.Key, submission.Note, tagSet(submission.Requires)
	record.Engine, record.Request = c.Engine.Version, request
	if submission.Fresh {
		record.Fresh, record.Salt, record.Previous = true, rand.Text(), 0
	}
	record.Models = submission.Models
	openJournals(&record, earlier)
	r := &revision{Revision: record}
	previous := c.previous(r)
	if previous != nil && !slices.Equal(previous.Journals, r.Journals) { // its numbers are another model's
		r.Previous, previous = 0, nil
	}
	var spec *job.Blob
	err := c.unlocked(func() (err error) {
		spec = job.NewBlob(submission.Spec)
		r.plan, err = c.makePlan(submission, previous)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	now := time.Now().UTC()
	r.Serial, r.Spec, r.Progress.Total, r.Created, r.Submitted = c.newSerial(), spec.Hash, r.plan.Points(), now, now
	specs := []*job.Blob{spec}
	if len(submission.Outline) > 0 {
		outline := job.NewBlob(submission.Outline)
		r.Outline, specs = outline.Hash, append(specs, outline)
	}
	for _, blob := range submission.Bulk {
		if r.Bulk = append(r.Bulk, blob.Hash); earlier == nil || !slices.Contains(earlier.Bulk, blob.Hash) {
			specs = append(specs, blob)
		}
	}
	return r, specs, nil
}

func (c *Coordinator) add(r *revision, specs []*job.Blob) (job.Status, error) {
	c.change().Specs = append(c.change().Specs, specs...)
	c.touch(r)
	c.wanted[r.ID] = true
	return c.acknowledge(r)
}
