package coordinator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

const (
	// busTimeout bounds one request to JetStream.
	busTimeout = 3 * time.Second
	// An offer that is overdue is looked for in its queue. One that is ignored by an
	// idle worker is made again, wherever it is.
	overdueBeats = 2
	ignoredBeats = 8
)

// queue holds the offers that require one set of tags and models.
type queue struct {
	name     string
	requires []string
	models   []job.Model
	// study is set if the queue is that study's own, for the sake of a worker that offers models to it alone.
	study string
	// slots counts those of the workers that can serve it.
	slots  int
	offers map[*bundle]bool
	// Its active revisions are in line, loading or running.
	line    []*revision
	loading int
	running map[*revision]bool
	// prepared says that it has been made in JetStream, and trouble why it cannot be.
	prepared bool
	trouble  error
	// stalled is since when its offers have been getting lost, with none claimed.
	stalled time.Time
}

func (c *Coordinator) queueFor(r *revision) *queue {
	study := ""
	if len(r.Models) > 0 && c.hasOwnWorker(r.ID) {
		study = r.ID
	}
	name := bus.QueueFor(study, r.Requires, r.Models...)
	q := c.queues[name]
	if q == nil {
		q = &queue{name: name, requires: r.Requires, models: r.Models, study: study, offers: map[*bundle]bool{}, running: map[*revision]bool{}}
		c.queues[name] = q
		c.countSlots()
	}
	return q
}

func (c *Coordinator) hasOwnWorker(study string) bool {
	for _, w := range c.workers {
		if w.Study == study {
			return true
		}
	}
	return false
}

// dropSpentQueues forgets the queues of studies that no longer use them, which workers would go on pulling from.
func (c *Coordinator) dropSpentQueues() {
	maps.DeleteFunc(c.queues, func(_ string, q *queue) bool { return q.study != "" && len(q.line)+q.loading+len(q.running) == 0 })
}

func (c *Coordinator) countSlots() {
	for _, q := range c.queues {
		q.slots = 0
		for _, w := range c.workers {
			if w.serves(q) {
				q.slots += w.Slots
			}
		}
	}
	c.toSchedule.raise()
}

// publishLoop sends offers out, so that a slow bus never holds the lock. It leaves
// whatever goes wrong to reconcile.
func (c *Coordinator) publishLoop() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.toPublish:
		}
		c.mu.Lock()
		outbox := c.outbox
		c.outbox = nil
		unprepared := map[*queue]bool{}
		for _, b := range outbox {
			if !b.run.queue.prepared {
				unprepared[b.run.queue] = true
			}
		}
		c.mu.Unlock()

		for q := range unprepared {
			c.prepare(q)
		}
		for _, b := range outbox {
			if err := c.hub.Publish(b.run.queue.name, b.message()); err != nil && c.ctx.Err() == nil {
				c.Log.Debug("cannot publish an offer", "error", err)
			}
		}
		c.mu.Lock()
		for _, b := range outbox {
			b.published = time.Now()
		}
		c.mu.Unlock()
	}
}

func (c *Coordinator) prepare(q *queue) {
	ctx, cancel := context.WithTimeout(c.ctx, busTimeout)
	defer cancel()
	err := c.hub.Prepare(ctx, q.name)
	c.mu.Lock()
	defer c.mu.Unlock()
	if q.trouble = nil; err == nil {
		q.prepared = true
		c.hub.Nudge()
	} else if c.ctx.Err() == nil && c.hub.Connected() {
		q.trouble = fmt.Errorf("JetStream does not take work: %w", err)
		c.Log.Warn("cannot make a work queue; trying again", "error", err)
	}
}

func (c *Coordinator) reconcileLoop() {
	for bus.Sleep(c.ctx, c.Beat) {
		c.mu.Lock()
		queues := slices.Collect(maps.Values(c.queues))
		c.mu.Unlock()
		for _, q := range queues {
			c.reconcile(q)
		}
	}
}

// replace makes a queue anew, and the whole stream if no other queue moves either.
// A cluster that has lost servers can bring back a queue that swallows every offer.
// It releases mu meanwhile.
func (c *Coordinator) replace(q *queue) {
	othersMove := false
	for _, w := range c.workers {
		othersMove = othersMove || w.lastClaim.After(q.stalled)
	}
	c.mu.Unlock()
	defer c.mu.Lock()
	ctx, cancel := context.WithTimeout(c.ctx, busTimeout)
	defer cancel()
	var err error
	if othersMove {
		err = c.hub.DiscardQueue(ctx, q.name)
	} else {
		err = c.hub.DiscardStream(ctx)
	}
	c.Log.Warn("replacing a work queue that delivers nothing", "error", err)
	c.prepare(q)
}

// offerOldestAgain repeats the offers that may have been on their way to a worker as it left.
// JetStream would hold them back until their acknowledgement was overdue.
func (c *Coordinator) offerOldestAgain() {
	const oldest = 4
	for _, q := range c.queues {
		offers := slices.SortedFunc(maps.Keys(q.offers), func(a, b *bundle) int { return a.made.Compare(b.made) })
		for _, b := range offers[:min(len(offers), oldest)] {
			c.withdraw(b)
		}
	}
}

// reconcile makes a queue's offers again if JetStream has lost any.
func (c *Coordinator) reconcile(q *queue) {
	now := time.Now()
	overdue := func(beats time.Duration) (bundles []*bundle) {
		for b := range q.offers {
			if !b.published.IsZero() && now.Sub(b.published) > beats*c.Beat {
				bundles = append(bundles, b)
			}
		}
		return bundles
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if q.slots == 0 || len(overdue(overdueBeats)) == 0 {
		return
	}

	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, busTimeout)
	backlog, err := c.hub.Backlog(ctx, q.name)
	cancel()
	if err != nil {
		c.prepare(q)
	}
	c.mu.Lock()

	lost := overdue(overdueBeats)
	ignored := len(overdue(ignoredBeats)) > 0 && slices.ContainsFunc(slices.Collect(maps.Values(c.workers)), func(w *worker) bool {
		return w.serves(q) && len(w.holding) < w.Slots && now.Sub(w.lastClaim) > ignoredBeats*c.Beat
	})
	if backlog >= len(lost) && !ignored {
		return
	}
	if q.stalled.IsZero() {
		q.stalled = now
	} else if now.Sub(q.stalled) > ignoredBeats*c.Beat {
		c.replace(q)
		q.stalled, lost = time.Now(), slices.Collect(maps.Keys(q.offers))
	}
	c.Log.Info("offering work again", "bundles", len(lost))
	c.counts.LostOffers += int64(len(lost))
	for _, b := range lost {
		c.withdraw(b)
	}
}
