package journal

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
)

const (
	// slowCall is the time from which a call is saved at once. Quicker ones wait for the
	// task's checkpoint, but no longer than maxDelay, nor until they fill more than maxUnsaved.
	slowCall   = 20 * time.Millisecond
	maxDelay   = time.Second / 2
	maxUnsaved = 4 << 20
)

// Account makes the calls of one bundle, and charges them to its revision.
type Account struct {
	*Library
	ctx     context.Context
	bundle  uint64
	sitting bus.Sitting
	// Simulators is set once the account is open.
	Simulators map[job.Model]job.Simulator

	// calling keeps the bundle to the one call at a time that its slot is for.
	calling sync.Mutex

	mu sync.Mutex
	// These are not yet saved, and have been collecting since begun.
	drafts []*draft
	size   int
	calls  int64
	begun  time.Time
	// failure is the first that a task has been given since it was last taken.
	failure error
	// due says that they are to be saved as soon as the coordinator has taken those before.
	// saving is set meanwhile, and progress signals each change.
	due, saving bool
	progress    sync.Cond
}

// Account returns that of a bundle. Its calls end with ctx.
func (l *Library) Account(ctx context.Context, bundle uint64, sitting bus.Sitting) *Account {
	a := &Account{Library: l, ctx: ctx, bundle: bundle, sitting: sitting}
	a.progress.L = &a.mu
	return a
}

// Open reads the models' journals, and rechecks those that have no version.
func (a *Account) Open() error {
	if a.Simulators != nil {
		return nil
	}
	simulators := map[job.Model]job.Simulator{}
	for i, m := range a.sitting.Models {
		offer := m.Among(a.Offered)
		if offer < 0 {
			return fmt.Errorf("this worker does not offer the model %s", m)
		}
		s := &simulator{Account: a, Model: m, model: a.models[offer], book: a.book(a.sitting.Journals[i])}
		sitting := a.sitting.ID
		if m.Version != "" {
			sitting = 0
		}
		s.trust = s.book.trustIn(sitting)
		s.limits = external.Limits{Timeout: m.Timeout, Since: s.trust.since}
		if err := s.catchUp(0); err != nil {
			return err
		}
		simulators[m] = s
	}
	a.Simulators = simulators
	return nil
}

func (a *Account) noting(err error) error {
	if err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.failure = cmp.Or(a.failure, err)
	}
	return err
}

// TakeFailure returns the first error that a simulator has given since it was last called.
func (a *Account) TakeFailure() (failure error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	failure, a.failure = a.failure, nil
	return failure
}

func (a *Account) charge(calls int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls += int64(calls)
}

// enter notes a call that took some time, and starts to save it if that is due.
func (a *Account) enter(b *book, k key, call job.Call, output []float64, took time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.drafts) == 0 {
		a.begun = time.Now()
	}
	var d *draft
	for _, open := range a.drafts {
		if open.book == b && open.size < pageSize {
			d = open
		}
	}
	if d == nil {
		d = &draft{book: b}
		a.drafts = append(a.drafts, d)
	}
	a.size -= d.size
	d.add(k, call, output)
	if a.size += d.size; took >= slowCall || a.size >= maxUnsaved || time.Since(a.begun) >= maxDelay {
		a.startSaving()
	}
	for a.size >= maxUnsaved {
		a.progress.Wait()
	}
}

// Save returns once every call so far is on disk, or the worker has given up trying.
func (a *Account) Save() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.drafts) > 0 || a.calls > 0 {
		a.startSaving()
	}
	for a.saving {
		a.progress.Wait()
	}
}

// startSaving keeps one request under way at most, so a busy coordinator gets fewer and
// larger ones. The caller holds mu.
func (a *Account) startSaving() {
	if a.due = true; !a.saving {
		a.saving = true
		go a.saveWhileDue()
	}
}

func (a *Account) saveWhileDue() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.due {
		drafts, calls := a.drafts, a.calls
		a.drafts, a.size, a.calls, a.due = nil, 0, 0, false
		a.progress.Broadcast()
		a.mu.Unlock()
		a.record(drafts, calls)
		a.mu.Lock()
	}
	a.saving = false
	a.progress.Broadcast()
}

func (a *Account) record(drafts []*draft, calls int64) {
	request := bus.RecordRequest{Request: rand.Uint64(), Owner: a.sitting.Owner, Calls: calls}
	for _, d := range drafts {
		request.Pages = append(request.Pages, job.Page{Journal: d.book.id, Number: d.book.firstUnread(), Keys: d.keys, Body: encode(d.entries)})
	}
	if numbers, err := bus.Record.Call(a.lasting, a.caller, request); err == nil {
		for i, d := range drafts {
			d.book.saved(d, numbers[i])
		}
	}
}
