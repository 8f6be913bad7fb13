// Package bip does from Go what bipctl does: it runs studies, hands them to a
// coordinator, steers them and reads their results. Work is stored and shared with
// bipctl, so nothing is computed twice.
//
// To solve a study with no store, call packages bounds, fit or posterior instead.
package bip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// Options say where studies are kept.
type Options struct {
	// Store is a folder, which is made if need be. The default is ".bip".
	Store string
	// Connect is a coordinator's connect file. It takes the place of Store.
	Connect string
}

// A Client makes one request at a time. While it is open on a store that has no
// coordinator, it owns the store and serves other clients.
//
// A ref is a study's id, a unique start of it, or its name.
type Client struct{ inner *client.Client }

// Open returns a client, which must be closed.
func Open(ctx context.Context, o Options) (*Client, error) {
	inner, err := client.Open(ctx, client.Options{Store: cmp.Or(o.Store, ".bip"), Connect: o.Connect, Engine: analysis.Engine(), Create: true})
	if err != nil {
		return nil, err
	}
	return &Client{inner}, nil
}

// Close gives up the store or the connection.
func (c *Client) Close() error { return c.inner.Close() }

// Submit checks a study and queues it, or resumes it if it is known. A fault of
// the study is a [*study.Error].
func (c *Client) Submit(ctx context.Context, s *study.Study) (job.Status, error) {
	submission, err := analysis.Prepare(s)
	if err != nil {
		return job.Status{}, err
	}
	for _, blob := range submission.Bulk { // The caller may reuse its arrays while the study runs.
		blob.Data = slices.Clone(blob.Data)
	}
	return c.inner.Submit(ctx, submission)
}

// Adjust queues a new revision of a study, which reuses what the changes do not touch.
func (c *Client) Adjust(ctx context.Context, ref string, changes study.Changes) (job.Status, error) {
	old, err := c.Status(ctx, ref)
	if err != nil {
		return old, err
	}
	return analysis.Adjust(ctx, c.inner, ref, old, "", changes)
}

// Worker describes this process as a worker.
type Worker struct {
	// Slots defaults to the number of CPUs.
	Slots int
	Tags  []string
	// Models holds the external models that it offers. See [external.ParseOffers].
	Models []external.Offer
	// Progress, if set, is called a few times a second.
	Progress func(job.Status)
}

// Run is [Client.Submit] and then [Client.Work].
func (c *Client) Run(ctx context.Context, s *study.Study, w Worker) (*Result, error) {
	status, err := c.Submit(ctx, s)
	if err != nil {
		return nil, err
	}
	return c.Work(ctx, status.ID, w)
}

// Work computes a queued study in this process, beside any other workers, and returns
// its result. If ctx ends, it pauses the study and returns ctx's error. A study that
// ends in any other way without an answer gives both a result and [ErrUnfinished].
func (c *Client) Work(ctx context.Context, ref string, w Worker) (*Result, error) {
	status, err := c.Status(ctx, ref)
	if err == nil {
		status, err = c.inner.Work(ctx, status, client.RunOptions{Slots: w.Slots, Tags: w.Tags, Models: w.Models, Progress: w.Progress})
	}
	return c.conclude(ctx, status, err)
}

// Wait is [Client.Work] for a study that a coordinator's workers compute. If ctx ends, they go on.
func (c *Client) Wait(ctx context.Context, ref string) (*Result, error) {
	status, err := c.inner.Wait(ctx, ref, nil)
	return c.conclude(ctx, status, err)
}

// ErrUnfinished is the error of a study that failed, or that was paused or cancelled by another client.
var ErrUnfinished = errors.New("the study did not finish")

func (c *Client) conclude(ctx context.Context, status job.Status, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	result, err := c.Result(ctx, status.ID, status.Revision)
	switch {
	case err != nil || status.State.Answered():
		return result, err
	case status.Failure != nil:
		return result, fmt.Errorf("%w: %w", ErrUnfinished, status.Failure)
	}
	return result, fmt.Errorf("%w: it is %s", ErrUnfinished, status.State)
}

// Status describes a study's newest revision.
func (c *Client) Status(ctx context.Context, ref string) (job.Status, error) {
	return c.inner.Status(ctx, ref, 0)
}

// List describes every revision of every study, oldest study first.
func (c *Client) List(ctx context.Context) ([]job.Status, error) { return c.inner.List(ctx) }

// Pause stops work on a study, and keeps its checkpoints.
func (c *Client) Pause(ctx context.Context, ref string) (job.Status, error) {
	return c.inner.Pause(ctx, ref)
}

// Resume queues a paused or cancelled study again, or retries what failed.
func (c *Client) Resume(ctx context.Context, ref string) (job.Status, error) {
	return c.inner.Resume(ctx, ref)
}

// Cancel ends a study, and keeps what it has.
func (c *Client) Cancel(ctx context.Context, ref string) (job.Status, error) {
	return c.inner.Cancel(ctx, ref)
}

// Delete removes a study with all its revisions.
func (c *Client) Delete(ctx context.Context, ref string) (job.Status, error) {
	return c.inner.Delete(ctx, ref)
}
