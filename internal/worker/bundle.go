package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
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
	grant, err := bus.Claim.Call(w.reporting, w.Link, bus.ClaimRequest{Worker: w.id, Bundle: delivery.Bundle})
	if err != nil {
		delivery.Return()
		bus.Sleep(w.working, retryPause)
		return
	}
	delivery.Settle()
	if len(grant.Tasks) == 0 {
		return
	}

	b := &bundle{worker: w, offer: delivery.Offer, granted: grant.Tasks}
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
		slice = w.report(outcome).Slice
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

// report repeats an outcome until the coordinator has saved it. A leaving worker
// does not wait for a coordinator that cannot save.
func (w *worker) report(outcome bus.Outcome) bus.Receipt {
	for {
		receipt, err := bus.Report.Call(w.reporting, w.Link, outcome)
		if err == nil {
			return receipt
		}
		var answer *job.Error
		if errors.As(err, &answer) {
			w.Log.Info("the coordinator cannot take results", "error", err)
			if !bus.Sleep(w.working, 4*retryPause) {
				return bus.Receipt{}
			}
		} else if !bus.Sleep(w.reporting, retryPause) {
			return bus.Receipt{}
		}
	}
}

// bundle is a claimed offer in progress.
type bundle struct {
	*worker
	offer   bus.Offer
	granted []bus.Granted
	// current is the attempt at granted[0], once begun.
	current *attempt
}

// attempt is a task in progress.
type attempt struct {
	job.Run
	steps   int64
	elapsed time.Duration
}

// errInterrupted ends a slice without blaming the task.
var errInterrupted = errors.New("interrupted")

// work runs the bundle's tasks in order, for one slice or until ctx ends.
func (b *bundle) work(ctx context.Context, slice time.Duration) bus.Outcome {
	outcome := bus.Outcome{Worker: b.id, Bundle: b.offer.Bundle}
	start := time.Now()
	for len(b.granted) > 0 {
		task := b.offer.Tasks[b.granted[0].Index]
		err := b.workOn(ctx, task, start.Add(slice), &outcome)
		if errors.Is(err, errInterrupted) {
			break
		}
		if err != nil {
			outcome.Failures = append(outcome.Failures, bus.Failure{Task: task.ID, Error: *job.AsError(err)})
		}
		b.granted, b.current = b.granted[1:], nil
		if time.Since(start) >= slice {
			break
		}
	}
	outcome.Elapsed = time.Since(start)
	outcome.Continue = outcome.Checkpoint != nil && len(b.offer.Tasks) == 1 && ctx.Err() == nil
	return outcome
}

// workOn steps a task, and adds its result or else its checkpoint to the outcome.
func (b *bundle) workOn(ctx context.Context, task bus.Task, deadline time.Time, outcome *bus.Outcome) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			b.Log.Error("a task crashed", "task", task.ID, "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the task crashed on worker %s: %v", b.Name, cause)
		}
	}()
	if ctx.Err() != nil && b.current == nil {
		return errInterrupted
	}
	start := time.Now()
	if b.current == nil {
		if b.current, err = b.begin(ctx, task, b.granted[0]); err != nil {
			return err
		}
	}
	a, done := b.current, false
	for !done && ctx.Err() == nil {
		if done, err = a.Step(ctx); err != nil && ctx.Err() != nil {
			done = false
			break
		} else if err != nil {
			return err
		}
		if a.steps++; !done && time.Now().After(deadline) {
			break
		}
	}
	body, err := a.Result()
	if err != nil {
		return err
	}
	a.elapsed += time.Since(start)
	if done {
		outcome.Results = append(outcome.Results, job.Result{
			Task: task.ID, Owner: b.offer.Owner, Evaluations: a.Evaluations(), Elapsed: a.elapsed, Body: body,
		})
		return nil
	}
	state, err := a.Checkpoint()
	if err != nil {
		return err
	}
	outcome.Checkpoint = &job.Checkpoint{
		Task: task.ID, Owner: b.offer.Owner, Steps: a.steps, Elapsed: a.elapsed, Progress: a.Progress(), State: state, Best: body,
	}
	return errInterrupted
}

func (b *bundle) begin(ctx context.Context, task bus.Task, granted bus.Granted) (*attempt, error) {
	problem, err := b.problem(ctx, b.offer.Problems[task.Problem])
	if err != nil {
		return nil, err
	}
	a := &attempt{}
	if saved := granted.Checkpoint; saved != nil {
		a.steps, a.elapsed = saved.Steps, saved.Elapsed
		a.Run, err = problem.Resume(task.Input, saved.State, job.Supplies{})
	} else {
		a.Run, err = problem.Begin(task.Input, granted.Start, job.Supplies{})
	}
	return a, err
}
