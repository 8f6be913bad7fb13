package coordinator

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

// An errand is a task that no plan has asked for. It is offered and leased like any
// other, for a point of its own, but its outcome goes to a function and not to the store.

var noProblem = job.NewBlob(nil)

func (t *task) isErrand() bool { return t.Kind == bus.ErrandKind }

// sendErrand has a worker make some calls for a running revision. Unless the point is
// closed first, done then gets the result or the failure.
func (c *Coordinator) sendErrand(r *revision, calls []byte, done func([]byte, *job.Error)) (*point, *task) {
	p := &point{revision: r, errand: done}
	t := &task{
		Task: job.Task{Kind: bus.ErrandKind, Problem: noProblem, Start: calls},
		id:   job.NewBlob([]byte(rand.Text())).Hash, waiters: []waiter{{point: p}}, wanted: 1,
	}
	p.awaited, c.tasks[t.id], r.run.open[p] = []*task{t}, t, true
	r.run.ready = append(r.run.ready, t)
	c.toSchedule.raise()
	return p, t
}

// endErrand passes on a worker's result of an errand, if it is still wanted.
func (c *Coordinator) endErrand(result job.Result) {
	if owner := c.serials[result.Owner]; owner != nil {
		owner.Work.Seconds += result.Elapsed.Seconds()
	}
	if t := c.tasks[result.Task]; t != nil {
		if p := c.end(t)[0].point; !p.closed {
			c.closePoint(p)
			p.errand(result.Body, nil)
		}
	}
}

// spare counts the slots that could take an errand of a held bundle at once.
func (c *Coordinator) spare(bundle uint64) (idle int) {
	b := c.bundles[bundle]
	if b == nil || b.run != b.revision.run {
		return 0
	}
	for _, w := range c.workers {
		if w.serves(b.run.queue) {
			idle += max(w.Slots-len(w.holding), 0)
		}
	}
	return max(idle-len(b.run.queue.offers)-len(b.run.ready), 0)
}

func (c *Coordinator) countSpare(_ context.Context, bundle uint64) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spare(bundle), nil
}

// delegate waits for an errand only while a worker holds it. The task that asked can
// make the calls itself, so it never waits for a slot.
func (c *Coordinator) delegate(ctx context.Context, request bus.DelegateRequest) (reply bus.ErrandReply, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spare(request.Bundle) == 0 {
		return reply, nil
	}
	done := make(chan struct{})
	p, t := c.sendErrand(c.bundles[request.Bundle].revision, request.Calls, func(body []byte, failure *job.Error) {
		reply = bus.ErrandReply{Outputs: body, Failure: failure}
		close(done)
	})
	for !p.closed {
		c.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(c.Beat / 2):
		}
		c.mu.Lock()
		if !p.closed && (t.holder == nil || ctx.Err() != nil || c.bundles[request.Bundle] == nil) {
			c.closePoint(p)
		}
	}
	return reply, nil
}
