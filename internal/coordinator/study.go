package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// study holds the saved revisions that share an id, oldest first.
type study struct {
	revisions []*revision
}

func (s *study) newest() *revision { return s.revisions[len(s.revisions)-1] }

type revision struct {
	// The embedded record is the present one. Clients see only the saved one.
	store.Revision
	saved store.Revision

	// plan is kept from when a submission is checked until work on it starts.
	plan *guardedPlan
	// run is set while the revision is being worked on.
	run             *run
	inLine, loading bool
	// held keeps work from starting while a request reshapes the revision.
	held bool
	// stops counts how often work was stopped, which voids any loading under way.
	stops int
	// afresh and replays count how often, since work was last asked for, a model was
	// found changed and a blob lost.
	afresh, replays int
}

// register makes a saved revision known.
func (c *Coordinator) register(r *revision) {
	s := c.studies[r.ID]
	if s == nil {
		s = &study{}
		c.studies[r.ID] = s
	}
	s.revisions = append(s.revisions, r)
	c.serials[r.Serial], c.lastSerial = r, max(c.lastSerial, r.Serial)
	if r.State.Active() {
		c.active[r] = true
	}
	c.enlist(r)
}

// become moves a revision to a state, if the state table allows it.
func (c *Coordinator) become(r *revision, state job.State) bool {
	if !r.State.CanBecome(state) {
		return false
	}
	r.State = state
	c.touch(r)
	if state.Active() {
		c.active[r] = true
		c.enlist(r)
	} else {
		c.stop(r)
		delete(c.active, r)
	}
	return true
}

// fail ends a whole revision.
func (c *Coordinator) fail(r *revision, cause error) {
	if c.become(r, job.Failed) {
		r.Failure = job.AsError(cause)
	}
}

func (r *revision) fraction() float64 {
	if r.run == nil {
		return max(r.Progress.Fraction, float64(r.Progress.Done)/float64(r.Progress.Total))
	}
	return min(max(float64(r.Progress.Done)+r.run.underWay, 0)/float64(r.Progress.Total), 1)
}

func (c *Coordinator) sortedStudies() []*study {
	return slices.SortedFunc(maps.Values(c.studies), func(a, b *study) int {
		return cmp.Compare(a.revisions[0].Serial, b.revisions[0].Serial)
	})
}

// named returns the studies of a name, the one submitted last first.
func (c *Coordinator) named(name string) (studies []*study) {
	for _, s := range c.studies {
		if s.newest().Name == name {
			studies = append(studies, s)
		}
	}
	slices.SortFunc(studies, func(a, b *study) int { return b.newest().Submitted.Compare(a.newest().Submitted) })
	return studies
}

// purpose says whether a name that several studies share may mean the latest of them.
type purpose bool

const (
	toRead   purpose = true
	toChange purpose = false
)

func (c *Coordinator) findStudy(ref string, p purpose) (*study, error) {
	if s := c.studies[ref]; s != nil {
		return s, nil
	}
	matches := c.named(ref)
	if len(matches) > 0 && p == toRead {
		return matches[0], nil
	}
	if len(matches) == 0 && ref != "" {
		matches = slices.DeleteFunc(c.sortedStudies(), func(s *study) bool { return !strings.HasPrefix(s.newest().ID, ref) })
	}
	switch len(matches) {
	case 0:
		return nil, job.Invalidf("no study has the name or id %q; `bipctl list` shows them all", ref)
	case 1:
		return matches[0], nil
	}
	var choices []string
	for _, s := range matches[:min(len(matches), 8)] {
		choices = append(choices, fmt.Sprintf("%s (%s)", s.newest().ID, s.newest().saved.State))
	}
	return nil, job.Invalidf("%q could mean any of %d studies; give an id, such as %s", ref, len(matches), strings.Join(choices, ", "))
}

func (c *Coordinator) findRevision(ref bus.Ref) (*revision, error) {
	s, err := c.findStudy(ref.Study, toRead)
	switch {
	case err != nil:
		return nil, err
	case ref.Revision == 0:
		return s.newest(), nil
	case ref.Revision < 0 || ref.Revision > len(s.revisions):
		return nil, job.Invalidf("study %s has no revision %d; its newest is %d", s.newest().ID, ref.Revision, len(s.revisions))
	}
	return s.revisions[ref.Revision-1], nil
}

// describe reports a revision as it is on disk, and why it waits.
func (c *Coordinator) describe(r *revision) job.Status {
	saved := &r.saved
	status := job.Status{
		ID: saved.ID, Name: saved.Name, Revision: saved.Number, Revisions: saved.Number,
		State: saved.State, Progress: saved.Progress, Work: saved.Work, Note: saved.Note,
		Requires: saved.Requires, Models: saved.Models, Afresh: saved.Afresh, Algorithm: saved.Engine,
		Failure: saved.Failure, Created: saved.Created, Updated: saved.Updated,
	}
	if s := c.studies[r.ID]; s != nil {
		status.Revisions = len(s.revisions)
	}
	if !status.State.Active() {
		return status
	}
	if r.run != nil {
		status.Retries = r.run.retries
	}
	trouble := c.recentTrouble()
	switch {
	case trouble != nil:
		status.Waiting = trouble.Error()
	case !c.covers(r):
		status.State, status.Unattended = job.Queued, true
		status.Waiting = "no coordinator is working on it; start one on this store, or use `bipctl run`"
	case c.queueFor(r).slots == 0:
		status.Unstaffed, status.Waiting = true, c.lacking(r)
	case c.queueFor(r).trouble != nil:
		status.Waiting = c.queueFor(r).trouble.Error()
	}
	return status
}

// covers reports whether this coordinator hands out a revision's work.
func (c *Coordinator) covers(r *revision) bool {
	return c.hub != nil && (c.everything || c.wanted[r.ID])
}

func (c *Coordinator) status(ctx context.Context, request bus.StatusRequest) (job.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, request.Linger)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		r, err := c.findRevision(request.Ref)
		if err != nil {
			return job.Status{}, err
		}
		if !r.saved.State.Active() || ctx.Err() != nil {
			return c.describe(r), nil
		}
		settled := c.settled
		c.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
}

func (c *Coordinator) list(context.Context, bus.Nothing) (all []job.Status, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sortedStudies() {
		for _, r := range s.revisions {
			all = append(all, c.describe(r))
		}
	}
	return all, nil
}

func (c *Coordinator) spec(_ context.Context, ref bus.Ref) ([]byte, error) {
	c.mu.Lock()
	r, err := c.findRevision(ref)
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return c.Store.Spec(r.Spec)
}

func (c *Coordinator) outline(_ context.Context, ref bus.Ref) ([]byte, error) {
	c.mu.Lock()
	r, err := c.findRevision(ref)
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return c.Store.Spec(cmp.Or(r.Outline, r.Spec))
}

// newSerial returns a number above that of every revision and page so far, deleted ones included.
func (c *Coordinator) newSerial() uint64 {
	c.lastSerial = max(c.lastSerial+1, uint64(time.Now().UnixMicro()))
	return c.lastSerial
}
