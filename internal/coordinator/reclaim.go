package coordinator

import (
	"context"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

func (c *Coordinator) verify(context.Context, bus.Nothing) (job.Audit, error) {
	return c.Store.Verify(), nil
}

// reclaim rewrites the store, and then restores the answers that damage has cost.
func (c *Coordinator) reclaim(context.Context, bus.Nothing) (reclaimed job.Reclaimed, err error) {
	defer c.ask()()
	var audit job.Audit
	err = c.unlocked(func() (err error) {
		if reclaimed, err = c.Store.Reclaim(); err == nil {
			audit = c.Store.Verify()
		}
		return err
	})
	if err != nil || len(audit.Faults) == 0 {
		return reclaimed, err
	}
	for _, s := range c.sortedStudies() {
		for _, r := range s.revisions {
			if err := c.mend(r, r == s.newest()); err != nil {
				return reclaimed, err
			}
		}
	}
	return reclaimed, c.awaitSaved(context.Background())
}

// mend replays a revision's lost answers from its results. If some results are lost
// too, the newest revision goes back to work, and an older one is marked as failed.
func (c *Coordinator) mend(r *revision, newest bool) error {
	release, err := c.hold(r)
	defer release()
	if err != nil {
		return err
	}
	var replayed []job.Answer
	var progress job.Progress
	reader := c.reader(r)
	if err := c.unlocked(func() (err error) { replayed, progress, err = reader.unstored(); return err }); err != nil {
		return err
	}
	if progress.Done == r.Progress.Done {
		return nil
	}
	c.saveBlobs(reader.blobs)
	for _, answer := range replayed {
		if answer.State.Answered() {
			c.saveAnswer(r, answer)
			count(&progress, answer.State)
		}
	}
	progress.Total = r.Progress.Total
	r.Progress = progress
	c.touch(r)
	if r.State.Answered() && progress.Done < progress.Total {
		r.State, r.Failure = job.Failed, &job.Error{Cause: "some of its answers were lost to damage in the store"}
		if newest {
			c.restart(r)
		}
	}
	return c.awaitSaved(context.Background())
}
