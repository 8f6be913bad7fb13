package coordinator

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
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
