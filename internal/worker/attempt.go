package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/journal"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/job"
)

// bundle is a claimed offer in progress.
type bundle struct {
	*worker
	offer   bus.Offer
	granted []bus.Granted
	sitting bus.Sitting
	// current is the attempt at granted[0], once begun, and preparation its problem's.
	current     *attempt
	preparation *preparation
	// account makes the calls to external models, once a task has begun.
	account *journal.Account
	// puts must be waited for before an outcome is reported.
	puts sync.WaitGroup
}

// attempt is a task in progress.
type attempt struct {
	job.Run
	steps   int64
	elapsed time.Duration
}

// errInterrupted ends a slice without blaming the task.
var errInterrupted = errors.New("interrupted")

// work runs the bundle's tasks in order, for one slice or until ctx ends. ctx is the
// same for each slice.
func (b *bundle) work(ctx context.Context, slice time.Duration) bus.Outcome {
	defer machine.Occupy()()
	outcome := bus.Outcome{Worker: b.id, Bundle: b.offer.Bundle, Errand: b.offer.Problems[0].Kind == bus.ErrandKind}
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
		b.endAttempt()
		if b.granted = b.granted[1:]; time.Since(start) >= slice {
			break
		}
	}
	if b.account != nil {
		b.account.Save()
	}
	outcome.Elapsed = time.Since(start)
	outcome.Continue = outcome.Checkpoint != nil && len(b.offer.Tasks) == 1 && ctx.Err() == nil
	return outcome
}

func (b *bundle) endAttempt() {
	if b.preparation != nil {
		b.problems.leave(b.preparation)
	}
	b.current, b.preparation = nil, nil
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
	if outcome.Errand {
		body, err := b.runErrand(ctx)
		if err == nil {
			outcome.Results = []job.Result{{Task: task.ID, Owner: b.offer.Owner, Elapsed: time.Since(start), Body: body}}
		}
		return unlessStopped(ctx, err)
	}
	if b.current == nil {
		b.current, err = b.begin(ctx, task, b.granted[0])
		if err = cmp.Or(b.modelFailure(), err); err != nil {
			return unlessStopped(ctx, err)
		}
	}
	done, err := b.advance(ctx, deadline)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	return b.note(ctx, task.ID, done, start, outcome)
}

// modelFailure returns the error of an external model, if one has failed or been stopped.
// Whatever the task has made of that, its state is not to be saved. It goes on from its
// last checkpoint, through calls that are.
func (b *bundle) modelFailure() error {
	if b.account == nil {
		return nil
	}
	return b.account.TakeFailure()
}

// unlessStopped keeps a task from being blamed for an error that stopping it has caused.
func unlessStopped(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil || errors.Is(err, journal.ErrChanged) {
		return errInterrupted
	}
	return err
}

// advance steps until the task is done, the deadline has passed or ctx has ended.
func (b *bundle) advance(ctx context.Context, deadline time.Time) (done bool, err error) {
	for a := b.current; !done && ctx.Err() == nil; {
		done, err = a.Step(ctx)
		if failure := b.modelFailure(); failure != nil {
			return false, failure
		} else if err != nil && ctx.Err() != nil {
			return false, nil //nolint:nilerr // a step that is stopped leaves the state as it was
		} else if err != nil {
			return false, err
		}
		if a.steps++; time.Now().After(deadline) {
			break
		}
	}
	return done, nil
}

// note adds the current attempt, which has been at work since start, to the outcome.
func (b *bundle) note(ctx context.Context, task job.Hash, done bool, start time.Time, outcome *bus.Outcome) error {
	a := b.current
	body, err := a.Result()
	if err = cmp.Or(b.modelFailure(), err); err != nil {
		return unlessStopped(ctx, err)
	}
	if done {
		var made []*job.Blob
		if bulky, is := a.Run.(job.BulkyRun); is {
			made = bulky.Bulk()
		}
		a.elapsed += time.Since(start)
		largest := len(body)
		for _, blob := range made {
			largest = max(largest, len(blob.Data))
		}
		if err := b.checkSendable(largest); err != nil {
			return err
		}
		b.put(made, b.granted[0].Bulk)
		outcome.Results = append(outcome.Results, job.Result{
			Task: task, Owner: b.offer.Owner, Evaluations: a.Evaluations(), Elapsed: a.elapsed, Body: body, Bulk: job.Hashes(made),
		})
		return nil
	}
	a.elapsed += time.Since(start)
	state, err := a.Checkpoint()
	if err = cmp.Or(err, b.checkSendable(len(state)+len(body))); err != nil {
		return err
	}
	outcome.Checkpoint = &job.Checkpoint{
		Task: task, Owner: b.offer.Owner, Steps: a.steps, Elapsed: a.elapsed, Progress: a.Progress(), State: state, Best: body,
	}
	return errInterrupted
}

// checkSendable fails a task whose output of so many bytes would be refused, however often it were sent.
func (w *worker) checkSendable(size int) error {
	const envelope = 1 << 20
	if w.Local == nil && size > bus.MaxRequest-envelope {
		return fmt.Errorf("the task has %d bytes to save, and worker %s can send under %d at once; make the problem smaller, or use `bipctl run` alone",
			size, w.Name, bus.MaxRequest)
	}
	return nil
}

func (b *bundle) begin(ctx context.Context, task bus.Task, granted bus.Granted) (*attempt, error) {
	bulk, err := b.blobs(ctx, granted.Bulk)
	if err != nil {
		return nil, err
	}
	key := b.offer.Problems[task.Problem]
	b.preparation = b.problems.take(key, granted.Bulk)
	problem, err := b.prepare(ctx, b.preparation, key)
	if err != nil {
		return nil, err
	}
	supplies := job.Supplies{Bulk: bulk}
	if len(b.sitting.Models) > 0 {
		if err := b.openAccount(ctx); err != nil {
			return nil, err
		}
		supplies.Models = b.account.Simulators
	}
	a := &attempt{}
	if saved := granted.Checkpoint; saved != nil {
		a.steps, a.elapsed = saved.Steps, saved.Elapsed
		a.Run, err = problem.Resume(task.Input, saved.State, supplies)
	} else {
		a.Run, err = problem.Begin(task.Input, granted.Start, supplies)
	}
	return a, err
}

func (b *bundle) openAccount(ctx context.Context) error {
	if b.account == nil {
		b.account = b.library.Account(ctx, b.offer.Bundle, b.sitting)
	}
	return b.account.Open()
}

func (b *bundle) runErrand(ctx context.Context) ([]byte, error) {
	if err := b.openAccount(ctx); err != nil {
		return nil, err
	}
	return b.account.RunErrand(b.granted[0].Start)
}
