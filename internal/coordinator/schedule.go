package coordinator

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
)

const (
	// bundleTime is how much work a bundle of quick tasks should hold. With many slots
	// it holds more, up to maxBundleTime, so that only reportRate come back a second.
	bundleTime    = 150 * time.Millisecond
	maxBundleTime = 500 * time.Millisecond
	reportRate    = 250
	maxBundle     = 1024
	// minBundleTime is the least work that is worth a bundle's messages and its commit.
	minBundleTime = 6 * time.Millisecond
	// maxOpenPoints bounds a revision's window.
	maxOpenPoints = 32 << 10
	// pointsPerTurn is how many points a revision opens before others get the lock.
	pointsPerTurn = 2 * maxBundle
	// usageDecay is the share of a revision's usage that is remembered after a beat.
	usageDecay = 0.85
)

// bundle is a group of one revision's tasks, on offer or held by a worker.
type bundle struct {
	id       uint64
	revision *revision
	run      *run
	tasks    []*task
	solitary bool
	// published is when it went to its queue, and zero before.
	made, published time.Time

	holder *worker
	// recalled asks the holder to hand it back.
	recalled bool
	// unlisted counts the holder's heartbeats in a row that left it out.
	unlisted int
}

func (c *Coordinator) scheduleLoop() {
	beats := time.NewTicker(c.Beat)
	defer beats.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-beats.C:
			c.beat()
		case <-c.toSchedule:
		}
		c.schedule()
	}
}

// beat is the passing of time. Counting beats, not seconds, means that the time when
// the coordinator was itself stopped or cut off is not held against any worker.
func (c *Coordinator) beat() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range c.queues {
		for r := range q.running {
			r.run.usage = time.Duration(float64(r.run.usage) * usageDecay)
		}
	}
	maps.DeleteFunc(c.receipts, func(_ uint64, r receipt) bool { return time.Since(r.made) > receiptLife })
	c.dropSpentQueues()
	if c.hub.Connected() {
		c.ageWorkers()
	}
}

func (c *Coordinator) schedule() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range c.queues {
		c.share(q)
		c.admit(q)
	}
}

// share gives each of a queue's runs a turn, the least served first. A run offers
// nothing while one that has had much less is waiting.
func (c *Coordinator) share(q *queue) {
	revisions := slices.SortedFunc(maps.Keys(q.running), func(a, b *revision) int {
		return cmp.Or(cmp.Compare(a.run.usage, b.run.usage), cmp.Compare(a.Serial, b.Serial))
	})
	var leastWaiting *run
	for _, r := range revisions {
		run, window := r.run, 0
		if q.slots > 0 && (leastWaiting == nil || run.usage < leastWaiting.usage+bundleTime) {
			window = max(2, 1+q.slots/len(revisions))
		}
		c.fill(r, max(1, (window-run.offered)*r.bundleSize()))
		for r.run != nil && run.offered < window && c.offer(r) {
			continue
		}
		if leastWaiting == nil && run.offered > 0 {
			leastWaiting = run
		}
	}
}

// bundleSize aims at bundleTime, but shares out the last tasks among all the slots.
func (r *revision) bundleSize() int {
	run := r.run
	if run.cost == 0 {
		return 1
	}
	share := (len(run.ready) + len(run.answered) - run.next) / max(1, 2*run.queue.slots)
	// Quick tasks may lead to slow ones, until a point has been through all its stages.
	if r.Progress.Done > 0 && r.Work.Seconds > 0 {
		share = max(share, int(minBundleTime.Seconds()/r.Work.Seconds*float64(r.Work.Tasks-r.Work.Reused)))
	}
	work := min(max(bundleTime, time.Duration(run.queue.slots)*time.Second/reportRate), maxBundleTime)
	return max(1, min(int(work/run.cost), maxBundle, share))
}

// fill opens points until enough tasks are ready.
func (c *Coordinator) fill(r *revision, enough int) {
	run := r.run
	for len(run.ready) > 0 && !offerable(run.ready[0], r) {
		run.ready = run.ready[1:]
	}
	for opened := 0; r.run != nil && len(run.ready)+len(run.unplanned) < enough && run.next < len(run.answered); opened++ {
		if run.shut || len(run.open) >= maxOpenPoints || c.next.size >= fullBatch {
			return
		}
		if opened == pointsPerTurn {
			c.toSchedule.raise()
			return
		}
		c.openPoint(r)
	}
}

func offerable(t *task, r *revision) bool { return t.holder == nil && t.wantedBy(r) }

// offer bundles a revision's first ready tasks, and reports whether there were any.
func (c *Coordinator) offer(r *revision) bool {
	const taskOverhead = 96
	run := r.run
	b := &bundle{id: rand.Uint64(), revision: r, run: run, made: time.Now()}
	size, room := r.bundleSize(), c.hub.OfferSize()
	for ; len(run.ready) > 0 && len(b.tasks) < size; run.ready = run.ready[1:] {
		t := run.ready[0]
		if !offerable(t, r) {
			continue
		}
		room -= len(t.Input) + taskOverhead
		if len(b.tasks) > 0 && (room < 0 || t.probation > 0 || t.isErrand()) {
			break
		}
		b.tasks = append(b.tasks, t)
		if t.probation > 0 || t.isErrand() {
			size, b.solitary = 1, t.strikes >= solitaryStrikes
		}
	}
	if len(b.tasks) == 0 {
		return false
	}
	c.bundles[b.id], run.bundles[b], run.queue.offers[b] = b, true, true
	run.offered++
	c.outbox = append(c.outbox, b)
	c.toPublish.raise()
	return true
}

// message needs no lock: it reads only what never changes.
func (b *bundle) message() bus.Offer {
	offer := bus.Offer{Bundle: b.id, Owner: b.revision.Serial, Solitary: b.solitary, Tasks: make([]bus.Task, len(b.tasks))}
	problems := map[bus.Problem]int{}
	for i, t := range b.tasks {
		problem := bus.Problem{Kind: t.Kind, Blob: t.Problem.Hash}
		index, known := problems[problem]
		if !known {
			index, problems[problem] = len(offer.Problems), len(offer.Problems)
			offer.Problems = append(offer.Problems, problem)
		}
		offer.Tasks[i] = bus.Task{ID: t.id, Problem: index, Input: t.Input}
	}
	return offer
}

// takeOffer removes a bundle from those on offer.
func (b *bundle) takeOffer() {
	delete(b.run.queue.offers, b)
	b.run.offered--
}

// withdraw voids an offer. Its message may still be delivered, and is then declined.
func (c *Coordinator) withdraw(b *bundle) {
	b.takeOffer()
	delete(c.bundles, b.id)
	delete(b.run.bundles, b)
	b.run.ready = slices.Concat(b.tasks, b.run.ready)
	c.toSchedule.raise()
}

// release ends a worker's hold on a bundle. The unfinished tasks are next in line
// for every revision that wants them.
func (c *Coordinator) release(b *bundle) {
	delete(c.bundles, b.id)
	delete(b.run.bundles, b)
	delete(b.holder.holding, b.id)
	returned := map[*revision][]*task{}
	for _, t := range b.tasks {
		if t.holder != b {
			continue
		}
		t.holder = nil
		c.forgetIfIdle(t)
		for _, r := range t.revisions() {
			returned[r] = append(returned[r], t)
		}
	}
	for r, tasks := range returned {
		r.run.ready = append(tasks, r.run.ready...)
	}
	c.toSchedule.raise()
}
