package coordinator

import (
	"context"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

// restart asks for whatever a revision still lacks, failed points included.
func (c *Coordinator) restart(r *revision) {
	c.wanted[r.ID] = true
	c.enlist(r)
	if c.become(r, job.Queued) {
		r.afresh, r.replays = 0, 0
		r.Progress.Done -= r.Progress.Failed
		if r.Progress.Failed > 0 {
			r.Progress.Fraction = 0
		}
		r.Progress.Failed, r.Failure = 0, nil
		c.change().Retry = append(c.change().Retry, r.Serial)
	}
}

// steer applies a change to a study's newest revision. A change that its state does
// not allow, such as pausing what is done, leaves it as it is.
func (c *Coordinator) steer(ref bus.Ref, change func(*revision)) (job.Status, error) {
	defer c.ask()()
	s, err := c.findStudy(ref.Study, toChange)
	if err != nil {
		return job.Status{}, err
	}
	change(s.newest())
	return c.acknowledge(s.newest())
}

func (c *Coordinator) pause(_ context.Context, ref bus.Ref) (job.Status, error) {
	return c.steer(ref, func(r *revision) { c.become(r, job.Paused) })
}

func (c *Coordinator) resume(_ context.Context, ref bus.Ref) (job.Status, error) {
	return c.steer(ref, c.restart)
}

func (c *Coordinator) cancelStudy(_ context.Context, ref bus.Ref) (job.Status, error) {
	return c.steer(ref, func(r *revision) { c.become(r, job.Cancelled) })
}

func (c *Coordinator) identify(_ context.Context, ref bus.Ref) (job.Status, error) {
	return c.steer(ref, func(*revision) {})
}

func (c *Coordinator) deleteStudy(_ context.Context, id string) (_ bus.Nothing, err error) {
	defer c.ask()()
	if s := c.studies[id]; s != nil {
		c.become(s.newest(), job.Cancelled)
		for _, r := range s.revisions {
			c.change().Delete = append(c.change().Delete, r.Serial)
			delete(c.serials, r.Serial)
		}
		delete(c.studies, id)
		c.Log.Info("deleted a study", "id", id)
		_, err = c.acknowledge(s.newest())
	}
	return bus.Nothing{}, err
}
