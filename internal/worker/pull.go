// Package worker runs a coordinator's tasks in a fixed number of slots.
//
// A worker keeps nothing that matters. It may join, leave or die at any time, and
// waits for ever for a coordinator that it cannot reach.
package worker

import (
	"context"

	"github.com/bip/bip/internal/bus"
)

// pull takes offers from one queue, never more than there are free slots.
func (w *worker) pull(ctx context.Context, puller *bus.Puller) {
	failing := false
	for w.takeSlot(ctx) {
		w.freeSlot() // other queues may use it while this one is empty
		delivery, err := puller.Next(ctx)
		if err != nil && bus.Sleep(ctx, retryPause) && !failing {
			w.Log.Info("waiting for the work queue", "error", err)
		}
		failing = err != nil
		if delivery == nil {
			continue
		}
		// If another queue was quicker, this one is next, provided that is soon.
		soon, cancel := context.WithTimeout(ctx, bus.AckWait/2)
		if w.takeSlot(soon) {
			w.busy.Go(func() { w.serve(delivery) })
		} else {
			delivery.Return()
		}
		cancel()
	}
}

func (w *worker) takeSlot(ctx context.Context) bool {
	if !take(ctx, w.slots) {
		return false
	}
	if !take(ctx, w.unsaved) {
		<-w.slots
		return false
	}
	return true
}

func (w *worker) freeSlot() {
	<-w.slots
	<-w.unsaved
}

func take(ctx context.Context, places chan struct{}) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case places <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
