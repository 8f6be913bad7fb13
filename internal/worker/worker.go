// Package worker runs a coordinator's tasks in a fixed number of slots.
//
// A worker keeps nothing that matters. It may join, leave or die at any time, and
// waits for ever for a coordinator that it cannot reach.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/cache"
	"github.com/bip/bip/internal/journal"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
)

const (
	// retryPause is the time between attempts to get work.
	retryPause = 250 * time.Millisecond
	// grace is how long a leaving worker tries to hand back what it holds.
	grace = 10 * time.Second
)

// MaxSlots is well above the cores of any one machine.
const MaxSlots = 4096

// Options describes a worker.
type Options struct {
	// Link is the worker's alone, and it closes it.
	Link *bus.Link
	// Local is the coordinator, if it is in this process. Only offers, heartbeats and
	// nudges then go by Link.
	Local  bus.Caller
	Engine job.Engine
	// Name defaults to the host's name and the process id.
	Name string
	// Slots defaults to the number of CPUs that the process may use.
	Slots int
	Tags  []string
	// Models are the external models that it offers: to every study, or only to that whose id is Study.
	Models []external.Offer
	Study  string
	// Cache is how many bytes of blobs it keeps for later tasks. The default is a quarter
	// of the memory that the process may use.
	Cache int
	Log   *slog.Logger
	// CellArgs are the arguments that make this program call [RunCell]. Without them,
	// a task that ends its process always takes the worker with it.
	CellArgs []string
	// CellLog gets the cells' standard error. It may be nil.
	CellLog io.Writer
}

type worker struct {
	Options
	id string
	// working ends when the worker is to leave, and reporting a little later.
	working, reporting context.Context
	leave              context.CancelCauseFunc

	// A bundle takes a place in slots while it runs, and one in unsaved until the
	// coordinator has its outcome, so that a slot does not wait for the disk.
	slots, unsaved chan struct{}
	// company is held exclusively by a solitary bundle.
	company  sync.RWMutex
	problems problems
	caller   bus.Caller
	cache    *cache.Cache[job.Hash, []byte]
	// fetching has one place, so that slots which want the same blob fetch it once.
	// putting has one for each blob on its way to the store.
	fetching, putting chan struct{}
	library           *journal.Library
	cells             cells
	busy              sync.WaitGroup

	mu      sync.Mutex
	holding map[uint64]context.CancelFunc
	// solitaries counts the bundles that wait to have the worker to themselves.
	solitaries int
	// pullers holds what ends the puller of each queue of one epoch.
	pullers map[string]context.CancelFunc
	epoch   string
}

var errDrained = errors.New("drained")

// newWorker returns a worker that works until ctx ends, and reports until reporting does.
func newWorker(ctx, reporting context.Context, options Options, remote bus.Caller) *worker {
	machine.SetSlots(options.Slots)
	w := &worker{
		Options: options, id: rand.Text(), reporting: reporting, caller: remote,
		slots: make(chan struct{}, options.Slots), unsaved: make(chan struct{}, 3*options.Slots),
		fetching: make(chan struct{}, 1), putting: make(chan struct{}, maxPuts),
		holding: map[uint64]context.CancelFunc{}, pullers: map[string]context.CancelFunc{},
	}
	if w.Local != nil {
		w.caller, w.Cache = w.Local, nearCache
	}
	w.cache = cache.New[job.Hash, []byte](cmp.Or(w.Cache, cacheSize()))
	w.library = journal.NewLibrary(reporting, insistent{w}, w.Models)
	w.working, w.leave = context.WithCancelCause(ctx)
	return w
}

// Run works until ctx ends or the coordinator drains the worker, and then saves
// checkpoints and hands its tasks back. It returns an error if it is turned away.
func Run(ctx context.Context, options Options) error {
	defer options.Link.Close()
	if options.Name == "" {
		host, _ := os.Hostname()
		options.Name = fmt.Sprintf("%s-%d", cmp.Or(host, "worker"), os.Getpid())
	}
	options.Slots = cmp.Or(options.Slots, runtime.GOMAXPROCS(0))
	reporting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	w := newWorker(ctx, reporting, options, options.Link)
	defer w.library.Close()
	defer w.cells.closeIdle(0)
	defer w.leave(nil)

	beating, stopBeating := context.WithCancel(w.reporting)
	var heart sync.WaitGroup
	heart.Go(func() { w.beat(beating) })

	<-w.working.Done()
	w.mu.Lock() // after this, obey starts no more pullers
	joined := w.epoch != ""
	w.mu.Unlock()
	cause := context.Cause(w.working)
	turnedAway := !errors.Is(cause, errDrained) && ctx.Err() == nil
	if turnedAway {
		giveUp()
	}
	defer time.AfterFunc(grace, giveUp).Stop()
	// A step that outlasts the grace could no longer report, and is not waited for.
	idle := make(chan struct{})
	go func() {
		w.busy.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(grace + retryPause):
	}
	stopBeating()
	heart.Wait()
	if turnedAway {
		return cause
	}
	if joined { // if this is lost, the coordinator notices after a few beats
		pulse := w.pulse()
		pulse.Gone = true
		_, _ = bus.Heartbeat.Call(w.reporting, w.Link, pulse)
	}
	w.Log.Info("left")
	return nil
}
