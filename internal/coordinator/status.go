package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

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
		if !r.saved.State.Active() || !c.covers(r) || ctx.Err() != nil {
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

// lacking says which of a revision's requirements no worker meets, given that none meets them all.
func (c *Coordinator) lacking(r *revision) string {
	offered := func(m job.Model) bool {
		for _, w := range c.workers {
			if !w.draining && w.offers(m, r.ID) {
				return true
			}
		}
		return false
	}
	if missing := slices.DeleteFunc(slices.Clone(r.Models), offered); len(missing) > 0 {
		return fmt.Sprintf("no connected worker offers the model %s; start one with --model %[1]s=COMMAND or --model %[1]s=URL", missing[0])
	}
	var needs []string
	if len(r.Requires) > 0 {
		needs = append(needs, "the tags "+strings.Join(r.Requires, ", "))
	}
	for _, m := range r.Models {
		needs = append(needs, "the model "+m.String())
	}
	if len(needs) == 0 {
		return "no worker is connected"
	}
	return "no connected worker offers " + strings.Join(needs, " and ")
}
