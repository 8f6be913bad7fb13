package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

const (
	// rateDecay is how much less each earlier beat weighs in a worker's rate.
	rateDecay = 0.7
)

type worker struct {
	bus.Pulse
	joined, lastClaim time.Time
	missed            int
	draining          bool
	holding           map[uint64]*bundle
	finished, recent  int64
	// heaviest names the large data that it was last given work on, and so most likely has.
	heaviest job.Hash
	// rate is tasks a second, averaged over beats whose weights sum to weight.
	rate, weight float64
}

func (w *worker) serves(q *queue) bool {
	return !w.draining &&
		!slices.ContainsFunc(q.requires, func(tag string) bool { return !slices.Contains(w.Tags, tag) }) &&
		!slices.ContainsFunc(q.models, func(m job.Model) bool { return !w.offers(m, q.study) })
}

func (w *worker) offers(m job.Model, study string) bool {
	return (w.Study == "" || w.Study == study) && m.Among(w.Models) >= 0
}

func (c *Coordinator) heartbeat(_ context.Context, pulse bus.Pulse) (bus.Orders, error) {
	if pulse.Engine != c.Engine.Version {
		c.Log.Warn("turned a worker away", "worker", pulse.Name, "algorithm", pulse.Engine, "ours", c.Engine.Version)
		return bus.Orders{Refusal: fmt.Sprintf("it runs algorithm version %q and this worker %q; run the same version of bip on both",
			c.Engine.Version, pulse.Engine)}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.workers[pulse.Worker]
	if w == nil {
		w = &worker{Pulse: pulse, joined: time.Now(), lastClaim: time.Now(), holding: map[uint64]*bundle{}}
		c.workers[pulse.Worker] = w
		c.countSlots()
		if s := c.studies[w.Study]; s != nil && len(s.newest().Models) > 0 {
			c.stop(s.newest()) // which takes it to its own queue
		}
		c.Log.Info("worker joined", "worker", w.Name, "slots", w.Slots, "tags", w.Tags)
	}
	if w.missed = 0; pulse.Leaving && !w.draining {
		w.draining = true
		c.countSlots()
	}
	if pulse.Gone {
		c.Log.Info("worker left", "worker", w.Name)
		c.dismiss(w)
		c.offerOldestAgain()
		return bus.Orders{}, nil
	}

	orders := bus.Orders{Epoch: c.epoch, Drain: w.draining, Beat: c.Beat}
	for _, q := range c.queues {
		if q.prepared && w.serves(q) {
			orders.Queues = append(orders.Queues, q.name)
		}
	}
	for _, b := range w.holding {
		b.unlisted++
	}
	for _, id := range pulse.Holding {
		b := w.holding[id]
		if b != nil {
			b.unlisted = 0
		}
		// A bundle that is still on offer is one that the worker is about to claim.
		if b != nil && b.recalled || b == nil && c.bundles[id] == nil {
			orders.Stop = append(orders.Stop, id)
		}
	}
	for _, b := range w.holding {
		if b.unlisted > 1 { // one heartbeat may have crossed with the claim
			c.release(b)
		}
	}
	return orders, nil
}

// dismiss forgets a worker, and frees what it holds.
func (c *Coordinator) dismiss(w *worker) {
	for _, b := range w.holding {
		c.release(b)
	}
	delete(c.workers, w.Worker)
	c.countSlots()
}

func (c *Coordinator) ageWorkers() {
	for _, w := range c.workers {
		w.weight = rateDecay*w.weight + 1
		w.rate += (float64(w.recent)/c.Beat.Seconds() - w.rate) / w.weight
		w.recent = 0
		if w.missed++; w.missed <= c.Lease {
			continue
		}
		c.Log.Warn("worker lost", "worker", w.Name, "bundles", len(w.holding))
		c.counts.LostWorkers++
		for _, b := range w.holding {
			c.strike(b, "")
		}
		c.dismiss(w)
	}
}

func (c *Coordinator) listWorkers(context.Context, bus.Nothing) (all []job.WorkerStatus, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.workers {
		status := job.WorkerStatus{
			Name: w.Name, Slots: w.Slots, Tags: w.Tags, Draining: w.draining,
			Finished: w.finished, Rate: w.rate, Joined: w.joined.UTC(),
		}
		for _, m := range w.Models {
			status.Models = append(status.Models, m.String())
		}
		for _, b := range w.holding {
			r := b.revision
			status.Running = append(status.Running, job.Assignment{ID: r.ID, Name: r.Name, Revision: r.Number, Tasks: len(b.tasks)})
		}
		slices.SortFunc(status.Running, func(a, b job.Assignment) int { return cmp.Compare(a.ID, b.ID) })
		all = append(all, status)
	}
	slices.SortFunc(all, func(a, b job.WorkerStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Joined.Compare(b.Joined))
	})
	return all, nil
}

func (c *Coordinator) drain(_ context.Context, name string) (bus.Nothing, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := false
	for _, w := range c.workers {
		if w.Name == name {
			w.draining, found = true, true
		}
	}
	if !found {
		return bus.Nothing{}, job.Invalidf("no worker named %q is connected; `bipctl workers` shows them all", name)
	}
	c.countSlots()
	c.hub.Nudge()
	return bus.Nothing{}, nil
}
