package coordinator

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

const (
	backupPart = 4 << 20
	// backupIdle is how long a backup waits for its client to ask for more.
	backupIdle = 30 * time.Second
)

// backup is a backup on its way to a client. It takes no room on the store's disk.
type backup struct {
	sync.Mutex
	stream io.Reader
	idle   *time.Timer
	// last is the part before next, in case it is asked for again.
	next int
	last []byte
}

func (c *Coordinator) backUp(_ context.Context, request bus.BackupRequest) ([]byte, error) {
	c.mu.Lock()
	b := c.backups[request.Request]
	if b == nil && request.Part == 0 {
		b = c.beginBackup(request.Request)
	}
	c.mu.Unlock()
	if b == nil {
		return nil, errors.New("the backup was interrupted; make it again")
	}
	b.Lock()
	defer b.Unlock()
	b.idle.Stop()
	defer b.idle.Reset(backupIdle)
	if request.Part == b.next {
		part, err := io.ReadAll(io.LimitReader(b.stream, backupPart))
		if err != nil {
			return nil, err
		}
		b.next, b.last = b.next+1, part
	}
	return b.last, nil
}

func (c *Coordinator) beginBackup(id string) *backup {
	reader, writer := io.Pipe()
	abandon := func() {
		reader.Close()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.backups, id)
	}
	c.running.Go(func() {
		defer context.AfterFunc(c.ctx, abandon)()
		writer.CloseWithError(c.Store.Backup(writer))
	})
	c.backups[id] = &backup{stream: reader, idle: time.AfterFunc(backupIdle, abandon)}
	return c.backups[id]
}

func (c *Coordinator) verify(context.Context, bus.Nothing) (job.Audit, error) {
	return c.Store.Verify(), nil
}

// reclaim rewrites the store, and then restores the answers that damage has cost.
func (c *Coordinator) reclaim(context.Context, bus.Nothing) (reclaimed job.Reclaimed, err error) {
	defer c.ask()()
	var audit job.Audit
	err = c.unlocked(func() (err error) {
		if reclaimed, err = c.Store.Reclaim(); err == nil {
			audit = c.Store.Verify()
		}
		return err
	})
	if err != nil || len(audit.Faults) == 0 {
		return reclaimed, err
	}
	for _, s := range c.sortedStudies() {
		for _, r := range s.revisions {
			if err := c.mend(r, r == s.newest()); err != nil {
				return reclaimed, err
			}
		}
	}
	return reclaimed, c.awaitSaved(context.Background())
}

// mend replays a revision's lost answers from its results. If some results are lost
// too, the newest revision goes back to work, and an older one is marked as failed.
func (c *Coordinator) mend(r *revision, newest bool) error {
	release, err := c.hold(r)
	defer release()
	if err != nil {
		return err
	}
	var replayed []job.Answer
	var progress job.Progress
	reader := c.reader(r)
	if err := c.unlocked(func() (err error) { replayed, progress, err = reader.unstored(); return err }); err != nil {
		return err
	}
	if progress.Done == r.Progress.Done {
		return nil
	}
	c.saveBlobs(reader.blobs)
	for _, answer := range replayed {
		if answer.State.Answered() {
			c.saveAnswer(r, answer)
			count(&progress, answer.State)
		}
	}
	progress.Total = r.Progress.Total
	r.Progress = progress
	c.touch(r)
	if r.State.Answered() && progress.Done < progress.Total {
		r.State, r.Failure = job.Failed, &job.Error{Cause: "some of its answers were lost to damage in the store"}
		if newest {
			c.restart(r)
		}
	}
	return c.awaitSaved(context.Background())
}
