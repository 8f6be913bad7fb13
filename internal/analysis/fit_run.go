package analysis

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"

	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/resume"
)

// fitting steps a fit, which runs as a coroutine from one of its pauses to the next.
type fitting struct {
	joint   *model.Joint
	options fit.Options
	// saved is where the next coroutine begins.
	saved   fitCheckpoint
	running *fitRun
	// progress outlasts a coroutine that is interrupted.
	progress *fit.Progress
	outcome  *fitOutcome
}

type fitCheckpoint struct {
	Trail       []byte `cbor:"1,keyasint,omitempty"`
	Evaluations int64  `cbor:"2,keyasint,omitempty"`
}

// fitRun is a coroutine of [fit.Solve]. It does not refer to its [fitting], so that it
// can be ended when a worker drops that.
type fitRun struct {
	trail     resume.Trail
	evaluator *model.Evaluator
	// earlier counts the evaluations before it began.
	earlier int64
	next    func() (struct{}, bool)
	cancel  context.CancelFunc
	result  *fit.Result
	err     error
}

var errDropped = errors.New("the fit was dropped")

func (f *fitting) start() error {
	ctx, cancel := context.WithCancel(context.Background())
	r := &fitRun{evaluator: f.joint.Evaluator(), earlier: f.saved.Evaluations, cancel: cancel}
	if f.saved.Trail != nil {
		if err := r.trail.UnmarshalBinary(f.saved.Trail); err != nil {
			return err
		}
	}
	joint, options := f.joint, f.options
	options.Trail, options.Progress, options.Evaluator = &r.trail, f.progress, r.evaluator
	var stop func()
	r.next, stop = iter.Pull(func(yield func(struct{}) bool) {
		r.trail.Pause = func() error {
			if !yield(struct{}{}) {
				return errDropped
			}
			return nil
		}
		r.result, r.err = fit.Solve(ctx, joint, options)
	})
	runtime.AddCleanup(f, func(stop func()) { stop() }, stop)
	f.running = r
	return nil
}

func (f *fitting) Step(ctx context.Context) (done bool, err error) {
	if f.running == nil {
		if err := f.start(); err != nil {
			return false, err
		}
	}
	r := f.running
	stop := context.AfterFunc(ctx, r.cancel)
	_, paused := r.next()
	interrupted := !stop()
	if conflict, ok := errors.AsType[*fit.ConflictError](r.err); ok {
		f.outcome = &fitOutcome{Conflict: conflict.Names}
		return true, nil
	}
	if !paused && r.err == nil {
		f.outcome = &fitOutcome{Result: r.result}
		return true, nil
	}
	// An external call that fails in mid-step spoils the trail, so there each sound state is saved.
	if external := len(f.joint.Externals) > 0; external && paused || !external && interrupted {
		err = f.save()
	}
	if paused && !interrupted {
		return false, err
	}
	f.running = nil
	return false, cmp.Or(err, ctx.Err(), r.err)
}

func (f *fitting) save() (err error) {
	f.saved.Evaluations = f.Evaluations()
	f.saved.Trail, err = f.running.trail.MarshalBinary()
	return err
}

func (f *fitting) MarshalBinary() (_ []byte, err error) {
	if f.running != nil {
		err = f.save()
	}
	return encode(f.saved), err
}

func (f *fitting) UnmarshalBinary(data []byte) error { return decode(data, &f.saved) }

func (f *fitting) Progress() float64 { return f.progress.Share }

func (f *fitting) Result() (fitOutcome, bool) {
	if f.outcome != nil {
		return *f.outcome, true
	}
	soFar := f.progress.SoFar()
	return fitOutcome{Result: soFar}, soFar != nil
}

func (f *fitting) Evaluations() int64 {
	if f.running == nil {
		return f.saved.Evaluations
	}
	return f.running.earlier + int64(f.running.evaluator.Evaluations)
}
