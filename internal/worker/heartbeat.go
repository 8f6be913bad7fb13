// Package worker runs a coordinator's tasks in a fixed number of slots.
//
// A worker keeps nothing that matters. It may join, leave or die at any time, and
// waits for ever for a coordinator that it cannot reach.
package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
)

func (w *worker) pulse() bus.Pulse {
	w.mu.Lock()
	defer w.mu.Unlock()
	return bus.Pulse{
		Worker: w.id, Name: w.Name, Engine: w.Engine.Version, Slots: w.Slots, Tags: w.Tags, Models: w.library.Offered, Study: w.Study,
		Holding: slices.Collect(maps.Keys(w.holding)), Leaving: w.working.Err() != nil,
	}
}

// beat sends heartbeats until ctx ends, and acts on the replies. It sees the last one
// through, which could otherwise arrive after the farewell and have the worker join again.
func (w *worker) beat(ctx context.Context) {
	complaint, backoff := "", bus.Backoff{}
	for {
		orders, err := bus.Heartbeat.Call(w.reporting, w.Link, w.pulse())
		pause := backoff.Next()
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, bus.ErrUnreachable):
			if err.Error() != complaint {
				complaint = err.Error()
				w.Log.Info("waiting for the coordinator", "error", err)
			}
		case err != nil:
			w.leave(err)
			return
		case orders.Refusal != "":
			w.leave(fmt.Errorf("%w: %s", bus.ErrRefused, orders.Refusal))
			return
		default:
			w.obey(orders)
			pause, complaint, backoff = orders.Beat, "", bus.Backoff{}
		}
		w.problems.forgetUnused()
		w.library.Tidy()
		w.cells.closeIdle(cellLife)
		select {
		case <-ctx.Done():
			return
		case <-w.Link.Nudged():
		case <-time.After(pause):
		}
	}
}

func (w *worker) obey(orders bus.Orders) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if orders.Drain {
		w.leave(errDrained)
	}
	if w.working.Err() != nil {
		return
	}
	for _, bundle := range orders.Stop {
		if stop := w.holding[bundle]; stop != nil {
			stop()
		}
	}
	for queue, stop := range w.pullers {
		if orders.Epoch != w.epoch || !slices.Contains(orders.Queues, queue) {
			stop()
			delete(w.pullers, queue)
		}
	}
	if orders.Epoch != w.epoch {
		w.epoch = orders.Epoch
		w.Log.Info("joined", "worker", w.Name, "slots", w.Slots, "tags", w.Tags, "models", w.library.Offered)
	}
	for _, queue := range orders.Queues {
		if w.pullers[queue] == nil {
			ctx, stop := context.WithCancel(w.working)
			w.pullers[queue] = stop
			w.busy.Go(func() { w.pull(ctx, w.Link.Puller(queue)) })
		}
	}
}
