package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/durable"
	"github.com/bip/bip/pkg/job"
)

// Submit hands in a study, or resumes the one with its name and key. When it returns,
// the study is on disk.
func (c *Client) Submit(ctx context.Context, submission job.Submission) (job.Status, error) {
	return bus.Submit.Call(ctx, retrying{c}, bus.SubmitRequest{Submission: submission, Request: rand.Text()})
}

// Adjust adds a revision after revision from, which must be the newest. The study
// keeps its name, and stays paused if it is.
func (c *Client) Adjust(ctx context.Context, ref string, from int, submission job.Submission) (job.Status, error) {
	return bus.Adjust.Call(ctx, retrying{c}, bus.AdjustRequest{
		From: bus.Ref{Study: ref, Revision: from, Request: rand.Text()}, Submission: submission,
	})
}

// Pause stops work on an active study, keeping its checkpoints. Like Resume and Cancel
// it leaves alone a study whose state does not allow it, and returns the state.
func (c *Client) Pause(ctx context.Context, ref string) (job.Status, error) {
	return bus.Pause.Call(ctx, retrying{c}, bus.Ref{Study: ref})
}

// Resume goes on with a paused or cancelled study, or retries what failed.
func (c *Client) Resume(ctx context.Context, ref string) (job.Status, error) {
	return bus.Resume.Call(ctx, retrying{c}, bus.Ref{Study: ref})
}

// Cancel ends an active or paused study, keeping what it has.
func (c *Client) Cancel(ctx context.Context, ref string) (job.Status, error) {
	return bus.Cancel.Call(ctx, retrying{c}, bus.Ref{Study: ref})
}

// leastToDelete is the shortest start of an id that deletes a study. A short name that is
// mistyped, or already deleted, may well be the start of another study's id.
const leastToDelete = 4

// Delete removes a study with all its revisions. Its tasks' results stay until Reclaim.
func (c *Client) Delete(ctx context.Context, ref string) (job.Status, error) {
	// A retry must not come upon another study that the ref has come to mean.
	status, err := bus.Identify.Call(ctx, retrying{c}, bus.Ref{Study: ref})
	if err != nil {
		return status, err
	}
	if ref != status.Name && len(ref) < leastToDelete {
		return status, job.Invalidf("no study has the name %q; to delete %s, whose id begins so, give its id %s", ref, status.Name, status.ID)
	}
	_, err = bus.Delete.Call(ctx, retrying{c}, status.ID)
	return status, err
}

// Status describes a revision.
func (c *Client) Status(ctx context.Context, ref string, revision int) (job.Status, error) {
	return bus.Status.Call(ctx, retrying{c}, bus.StatusRequest{Ref: bus.Ref{Study: ref, Revision: revision}})
}

// List describes every revision of every study, oldest study first.
func (c *Client) List(ctx context.Context) ([]job.Status, error) {
	return bus.List.Call(ctx, retrying{c}, bus.Nothing{})
}

// Spec returns a revision's study as it was submitted.
func (c *Client) Spec(ctx context.Context, ref string, revision int) ([]byte, error) {
	return bus.Spec.Call(ctx, retrying{c}, bus.Ref{Study: ref, Revision: revision})
}

// Outline is Spec for a reader that needs none of the study's large data.
func (c *Client) Outline(ctx context.Context, ref string, revision int) ([]byte, error) {
	return bus.Outline.Call(ctx, retrying{c}, bus.Ref{Study: ref, Revision: revision})
}

// Input returns one of the blobs that a study names.
func (c *Client) Input(ctx context.Context, hash job.Hash) ([]byte, error) {
	return bus.Input.Call(ctx, retrying{c}, hash)
}

// Bulk returns one of the blobs that an answer names.
func (c *Client) Bulk(ctx context.Context, hash job.Hash) ([]byte, error) {
	return bus.Bulk.Call(ctx, retrying{c}, hash)
}

// Answers yields a revision's answers in the order of their points, leaving out the
// points that have nothing yet. Give it the ID and Revision of a [job.Status], so that
// every page is of the same revision. An error ends it.
func (c *Client) Answers(ctx context.Context, ref string, revision int) iter.Seq2[job.Answer, error] {
	return answersOf(func(from int) (bus.AnswersPage, error) {
		return c.page(ctx, bus.Ref{Study: ref, Revision: revision}, from)
	})
}

func (c *Client) page(ctx context.Context, ref bus.Ref, from int) (bus.AnswersPage, error) {
	return bus.Answers.Call(ctx, retrying{c}, bus.AnswersRequest{Ref: ref, From: from})
}

func answersOf(pageFrom func(point int) (bus.AnswersPage, error)) iter.Seq2[job.Answer, error] {
	return func(yield func(job.Answer, error) bool) {
		for from := 0; ; {
			page, err := pageFrom(from)
			if err != nil {
				yield(job.Answer{}, err)
				return
			}
			for _, answer := range page.Answers {
				if !yield(answer, nil) {
					return
				}
			}
			if from = page.Next; from == 0 {
				return
			}
		}
	}
}

// Workers describes the connected workers.
func (c *Client) Workers(ctx context.Context) ([]job.WorkerStatus, error) {
	return bus.Workers.Call(ctx, retrying{c}, bus.Nothing{})
}

// Drain has the workers of a name save checkpoints, hand back their tasks and exit.
func (c *Client) Drain(ctx context.Context, worker string) error {
	_, err := bus.Drain.Call(ctx, retrying{c}, worker)
	return err
}

// Backup writes the store to a new file as a tar archive, and returns its size.
func (c *Client) Backup(ctx context.Context, file string) (size int64, err error) {
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return 0, job.Invalidf("%s already exists; name a new file for the backup", file)
	}
	err = durable.Write(file, func(w io.Writer) error {
		for request := (bus.BackupRequest{Request: rand.Text()}); ; request.Part++ {
			part, err := bus.Backup.Call(ctx, retrying{c}, request)
			if err != nil || len(part) == 0 {
				return err
			}
			if _, err := w.Write(part); err != nil {
				return err
			}
			size += int64(len(part))
		}
	})
	if err != nil {
		return 0, fmt.Errorf("cannot write the backup %s: %w", file, err)
	}
	return size, nil
}

// Verify checks the whole store.
func (c *Client) Verify(ctx context.Context) (job.Audit, error) {
	return bus.Verify.Call(ctx, retrying{c}, bus.Nothing{})
}

// Reclaim drops what only deleted studies used, mends damage, and shrinks the store.
func (c *Client) Reclaim(ctx context.Context) (job.Reclaimed, error) {
	return bus.Reclaim.Call(ctx, retrying{c}, bus.Nothing{})
}

// Rotate replaces the credentials and rewrites the store's connect files. Copies of
// the old files stop working at once.
func (c *Client) Rotate(ctx context.Context) error {
	_, err := bus.Rotate.Call(ctx, retrying{c}, bus.Nothing{})
	return err
}

// Dashboard returns a link that signs one browser in to the coordinator's dashboard.
func (c *Client) Dashboard(ctx context.Context) (string, error) {
	return bus.Dashboard.Call(ctx, retrying{c}, bus.Nothing{})
}
