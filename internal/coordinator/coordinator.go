// Package coordinator turns stored studies into offers of work, and workers'
// reports into stored answers.
//
// The store is the truth. Memory runs a little ahead of it: changes collect in a
// batch that one goroutine commits, and nobody is told of a change until its batch
// is on disk. If a commit fails, memory is rebuilt from the store, just as after a
// restart.
package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// DefaultBeat is the time between a worker's heartbeats. The other times that
// scheduling depends on are multiples of it.
const DefaultBeat = time.Second

// Options holds what a coordinator works with.
type Options struct {
	Store  *store.Store
	Engine job.Engine
	Log    *slog.Logger
	// Beat is DefaultBeat if zero.
	Beat time.Duration
	// Lease is how many heartbeats a worker may miss before its work goes to others, and 6 if zero.
	Lease int
}

// Coordinator answers clients from the moment it is made, and hands out work once
// it is told to [Coordinator.Schedule].
type Coordinator struct {
	Options
	epoch   string
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	toSave, toSchedule, toPublish signal

	// asking lets one request at a time change a study, and is taken before mu.
	asking sync.Mutex

	mu         sync.Mutex
	hub        *bus.Hub
	studies    map[string]*study
	serials    map[uint64]*revision
	lastSerial uint64
	// firstSerial is above every number that an earlier coordinator gave out.
	firstSerial uint64
	// Scheduling covers every study, or else the wanted: those asked for since the start.
	everything bool
	wanted     map[string]bool
	active     map[*revision]bool
	tasks      map[job.Hash]*task
	bundles    map[uint64]*bundle
	queues     map[string]*queue
	workers    map[string]*worker
	outbox     []*bundle
	backups    map[string]*backup
	receipts   map[uint64]receipt

	next, saving *batch
	// settled is closed, and replaced, when a revision's saved state changes.
	settled chan struct{}
	trouble error
	// troubled is when a commit last failed.
	troubled time.Time
	counts   Counts
}

// signal wakes a goroutine, and never blocks.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// New reads the studies from the store.
func New(options Options) (*Coordinator, error) {
	options.Beat, options.Lease = cmp.Or(options.Beat, DefaultBeat), cmp.Or(options.Lease, 6)
	records, err := options.Store.Revisions()
	if err != nil {
		return nil, err
	}
	c := &Coordinator{
		Options: options, epoch: rand.Text(),
		toSave: make(signal, 1), toSchedule: make(signal, 1), toPublish: make(signal, 1),
		wanted: map[string]bool{}, queues: map[string]*queue{}, workers: map[string]*worker{},
		backups: map[string]*backup{}, next: newBatch(), settled: make(chan struct{}),
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.rebuild(records)
	c.firstSerial = c.newSerial()
	c.running.Go(c.saveLoop)
	return c, nil
}

// rebuild forgets all that is not in the records.
func (c *Coordinator) rebuild(records []store.Revision) {
	for r := range c.active {
		c.stop(r)
	}
	for _, q := range c.queues {
		q.line = nil
	}
	for _, w := range c.workers {
		clear(w.holding)
	}
	c.studies, c.serials, c.active = map[string]*study{}, map[uint64]*revision{}, map[*revision]bool{}
	c.tasks, c.bundles, c.receipts = map[job.Hash]*task{}, map[uint64]*bundle{}, map[uint64]receipt{}
	for _, record := range records {
		c.register(&revision{Revision: record, saved: record})
	}
}

// Schedule starts to hand out work through a hub: that of every stored study, or
// only that of the studies which are submitted or resumed while c lives.
func (c *Coordinator) Schedule(hub *bus.Hub, everything bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hub, c.everything = hub, everything
	c.running.Go(c.scheduleLoop)
	c.running.Go(c.publishLoop)
	c.running.Go(c.reconcileLoop)
	c.toSchedule.raise()
}

// Close stops the coordinator, once no handler is running. It leaves the store open.
func (c *Coordinator) Close() {
	c.cancel()
	c.running.Wait()
}

// Handlers returns what answers each verb of clients and workers, apart from Rotate.
func (c *Coordinator) Handlers() bus.Handlers {
	h := bus.Handlers{}
	bus.Submit.Handle(h, c.submit)
	bus.Adjust.Handle(h, c.adjust)
	bus.Pause.Handle(h, c.pause)
	bus.Resume.Handle(h, c.resume)
	bus.Cancel.Handle(h, c.cancelStudy)
	bus.Identify.Handle(h, c.identify)
	bus.Delete.Handle(h, c.deleteStudy)
	bus.Status.Handle(h, c.status)
	bus.List.Handle(h, c.list)
	bus.Spec.Handle(h, c.spec)
	bus.Outline.Handle(h, c.outline)
	bus.Input.Handle(h, c.input)
	bus.Bulk.Handle(h, c.bulk)
	bus.Answers.Handle(h, c.answers)
	bus.Outlines.Handle(h, several(c.outline, func(outline []byte) int { return len(outline) }))
	bus.FirstPages.Handle(h, several(c.firstPage, sizeOfPage))
	bus.Workers.Handle(h, c.listWorkers)
	bus.Drain.Handle(h, c.drain)
	bus.Backup.Handle(h, c.backUp)
	bus.Verify.Handle(h, c.verify)
	bus.Reclaim.Handle(h, c.reclaim)
	bus.Heartbeat.Handle(h, c.heartbeat)
	bus.Claim.Handle(h, c.claim)
	bus.Fetch.Handle(h, c.fetch)
	bus.Put.Handle(h, c.put)
	bus.Report.Handle(h, c.report)
	bus.Pages.Handle(h, c.pages)
	bus.PageBody.Handle(h, c.pageBody)
	bus.Record.Handle(h, c.record)
	bus.Changed.Handle(h, c.changed)
	bus.Spare.Handle(h, c.countSpare)
	bus.Delegate.Handle(h, c.delegate)
	return h
}
