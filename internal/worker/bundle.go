package worker

import (
	"context"
	"errors"
	"sync"

	"github.com/bip/bip/internal/bus"
)

// serve claims an offer and runs it, in a slot that has been taken for it.
func (w *worker) serve(delivery *bus.Delivery) {
	defer func() { <-w.unsaved }()
	part := w.keepCompany(delivery.Solitary)
	var c *cell
	vacate := sync.OnceFunc(func() {
		if c != nil {
			w.cells.put(c)
		}
		part()
		<-w.slots
	})
	defer vacate()

	ctx, held := w.hold(delivery.Bundle)
	if !held {
		delivery.Settle()
		return
	}
	defer w.drop(delivery.Bundle)
	grant, err := bus.Claim.Call(w.reporting, w.caller, bus.ClaimRequest{Worker: w.id, Bundle: delivery.Bundle})
	if err != nil {
		if delivery.Return(); !errors.Is(err, bus.ErrUnreachable) {
			bus.Sleep(w.working, retryPause)
		}
		return
	}
	delivery.Settle()
	if len(grant.Tasks) == 0 {
		return
	}

	b := &bundle{worker: w, offer: delivery.Offer, granted: grant.Tasks, sitting: grant.Sitting}
	defer b.endAttempt()
	if grant.Isolate {
		c = w.takeCell()
	}
	for slice := grant.Slice; slice > 0; {
		var outcome bus.Outcome
		if c != nil {
			outcome = c.work(ctx, b, slice)
		} else {
			outcome = b.work(ctx, slice)
		}
		w.mu.Lock()
		outcome.Continue = outcome.Continue && w.solitaries == 0
		w.mu.Unlock()
		if !outcome.Continue && !delivery.Solitary {
			vacate()
		}
		b.puts.Wait()
		receipt, err := bus.Report.Call(w.reporting, insistent{w}, outcome)
		if slice = receipt.Slice; err != nil {
			return
		}
	}
}

// keepCompany waits until a bundle may run, and returns what to call afterwards.
func (w *worker) keepCompany(solitary bool) (part func()) {
	if !solitary {
		w.company.RLock()
		return w.company.RUnlock
	}
	wait := func(change int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.solitaries += change
	}
	wait(+1)
	defer wait(-1)
	w.company.Lock()
	return w.company.Unlock
}

// hold lists a bundle in heartbeats, unless it is there already. The context ends
// when the bundle is to be handed back.
func (w *worker) hold(bundle uint64) (ctx context.Context, held bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holding[bundle] != nil {
		return nil, false
	}
	ctx, w.holding[bundle] = context.WithCancel(w.working)
	return ctx, true
}

func (w *worker) drop(bundle uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holding[bundle]()
	delete(w.holding, bundle)
}

// insistent is a [bus.Caller] that repeats a request until it succeeds or its context
// ends. A leaving worker does not wait for a coordinator that cannot save.
type insistent struct{ *worker }

func (w insistent) Call(ctx context.Context, verb string, request, reply any) error {
	for backoff := (bus.Backoff{}); ; {
		err := w.caller.Call(ctx, verb, request, reply)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if !errors.Is(err, bus.ErrUnreachable) && !errors.Is(err, bus.ErrRefused) {
			w.Log.Info("the coordinator cannot take results", "error", err)
			if !bus.Sleep(w.working, 4*retryPause) {
				return err
			}
		}
		if !bus.Sleep(ctx, backoff.Next()) {
			return ctx.Err()
		}
	}
}
