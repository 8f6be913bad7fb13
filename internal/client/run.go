package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
)

// progressInterval is the time between reports of progress.
const progressInterval = 200 * time.Millisecond

// errUnattended says that a study is active and nobody works on it.
var errUnattended = errors.New("no coordinator is working on the study; " +
	"start `coordinator` and a `worker` on this store, or use `bipctl run`")

// Wait returns once a study's newest revision is no longer active. Meanwhile it calls
// progress, which may be nil, a few times a second. It outlasts a coordinator that is
// reached through a connect file and restarts.
func (c *Client) Wait(ctx context.Context, ref string, progress func(job.Status)) (job.Status, error) {
	status, err := c.Status(ctx, ref, 0)
	if err != nil {
		return status, err
	}
	return c.follow(ctx, status, progress, func(status job.Status) error {
		if status.Unattended {
			return errUnattended
		}
		return nil
	})
}

// follow waits for a study, for as long as check allows.
func (c *Client) follow(ctx context.Context, status job.Status, progress func(job.Status), check func(job.Status) error) (job.Status, error) {
	for status.State.Active() {
		if err := errors.Join(ctx.Err(), check(status)); err != nil {
			return status, err
		}
		next, err := bus.Status.Call(ctx, retrying{c}, bus.StatusRequest{Ref: bus.Ref{Study: status.ID}, Linger: progressInterval})
		switch {
		case errors.Is(err, bus.ErrUnreachable):
			status.Waiting = err.Error()
		case err != nil && job.AsError(err).Invalid:
			return status, fmt.Errorf("%s was deleted", status.Name)
		case err != nil:
			return status, err
		default:
			status = next
		}
		if progress != nil && status.State.Active() && !status.Unattended && ctx.Err() == nil {
			progress(status)
		}
	}
	return status, nil
}

// RunOptions describes the worker that [Client.Work] brings.
type RunOptions struct {
	// Slots is the number of CPUs unless it is positive.
	Slots  int
	Tags   []string
	Models []external.Offer
	// CellArgs are as for [worker.Options].
	CellArgs []string
	// Progress is as for [Client.Wait].
	Progress func(job.Status)
}

// Lack is something that a study requires and a worker does not offer.
type Lack struct{ What, Remedy string }

// Lacks returns the first of some tags and models that this worker does not offer, or nil.
func (o RunOptions) Lacks(tags []string, models []job.Model) *Lack {
	for _, tag := range tags {
		if !slices.Contains(o.Tags, tag) {
			return &Lack{"a worker with the tag " + tag, fmt.Sprintf("add --tag %s if this machine will do", tag)}
		}
	}
	offered := external.Models(o.Models)
	for _, m := range models {
		if m.Among(offered) < 0 {
			return &Lack{"the external model " + m.String(), fmt.Sprintf("add --model %s=COMMAND or --model %[1]s=URL", m)}
		}
	}
	return nil
}

// Run is Submit and then Work.
func (c *Client) Run(ctx context.Context, submission job.Submission, options RunOptions) (job.Status, error) {
	status, err := c.Submit(context.WithoutCancel(ctx), submission)
	if err != nil {
		return status, err
	}
	return c.Work(ctx, status, options)
}

// Work works on a study, given its present status, until it is no longer active. With
// a live owner it lends its slots to that owner; otherwise it is the coordinator too.
// If ctx ends, it pauses the study, saves checkpoints, and returns ctx's error.
func (c *Client) Work(ctx context.Context, status job.Status, options RunOptions) (job.Status, error) {
	lasting := context.WithoutCancel(ctx)
	r := &runner{Client: c, offer: options}
	status, err := c.follow(ctx, status, r.show, func(status job.Status) error { return r.attend(lasting, status) })
	if ctx.Err() != nil && status.State.Active() {
		if paused, failure := c.Pause(lasting, status.ID); failure != nil {
			err = fmt.Errorf("cannot pause the study: %w", failure)
		} else if status, err = paused, nil; paused.State == job.Paused {
			err = ctx.Err()
		}
	}
	r.dismiss()
	if status.State == job.Paused && ctx.Err() != nil { // now with the last checkpoints
		if latest, failure := c.Status(lasting, status.ID, status.Revision); failure == nil {
			status = latest
		}
	}
	return status, err
}

// runner keeps a worker, and if need be a coordinator, at a study's service.
type runner struct {
	*Client
	offer RunOptions
	// stop ends the worker, whose error then comes through stopped.
	stop    context.CancelFunc
	stopped chan error
}

// attend makes sure that the study is being worked on, whoever owns the store by now.
func (r *runner) attend(ctx context.Context, status job.Status) error {
	select {
	case err := <-r.stopped:
		if r.stopped = nil; err != nil {
			return err
		}
	default:
	}
	if r.host != nil && !r.working {
		if err := r.takeCharge(status); err != nil {
			return err
		}
	}
	if r.stop == nil {
		r.hire(status.ID)
	}
	if status.Unattended {
		if _, err := r.Resume(ctx, status.ID); err != nil {
			return err
		}
	}
	if r.host != nil {
		return r.host.Health()
	}
	return nil
}

// show passes a status on. A lack of workers is no news while this one is joining.
func (r *runner) show(status job.Status) {
	if status.Unstaffed && r.stopped != nil && r.offer.Lacks(status.Requires, status.Models) == nil {
		status.Unstaffed, status.Waiting = false, ""
	}
	if r.offer.Progress != nil {
		r.offer.Progress(status)
	}
}

// takeCharge has this process coordinate the study.
func (r *runner) takeCharge(status job.Status) error {
	if lack := r.offer.Lacks(status.Requires, status.Models); lack != nil {
		return job.Invalidf("the study is queued, and requires %s; %s, or else start a coordinator and such a worker", lack.What, lack.Remedy)
	}
	r.working = true
	return r.serve()
}

// hire starts the worker. If the store changes hands, the worker follows the new owner.
// Its models are for one study, since another run may give their names to other programs.
func (r *runner) hire(study string) {
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	r.stop, r.stopped = stop, stopped
	options := worker.Options{
		Link: r.newLink(), Engine: r.options.Engine, Log: r.options.Log,
		Slots: max(r.offer.Slots, 0), Tags: r.offer.Tags, Models: r.offer.Models, Study: study, CellArgs: r.offer.CellArgs,
	}
	if r.host != nil {
		options.Local = r.host.Local
	}
	go func() {
		stopped <- worker.Run(ctx, options)
	}()
}

// dismiss has the worker hand back what it holds: to this process, if the run that
// owned the store has ended meanwhile.
func (r *runner) dismiss() {
	if r.stop != nil {
		r.stop()
	}
	for r.stopped != nil {
		select {
		case <-r.stopped: //nolint:errcheck // the study is past needing the worker
			return
		case <-time.After(lockPause):
		}
		if r.host == nil && r.options.Connect == "" && !r.lasting {
			_ = r.findOwner() // failing that, the worker gives up after a while
		}
		if r.host != nil {
			_ = r.serve()
		}
	}
}
