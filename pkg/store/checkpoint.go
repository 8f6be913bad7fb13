package store

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// storedCheckpoint lacks State and Best if they are in a file. The file begins with
// the task and its steps, so that no other record can name it.
type storedCheckpoint struct {
	job.Checkpoint
	file *job.Hash
}

func (f *fields) checkpoint() storedCheckpoint {
	c := job.Checkpoint{
		Owner:    f.uvarint(),
		Steps:    int64(f.uvarint()),
		Elapsed:  time.Duration(f.uvarint()),
		Progress: math.Float64frombits(binary.BigEndian.Uint64(f.take(8))),
	}
	state := f.value()
	c.State, c.Best = state.inline, f.bytes()
	return storedCheckpoint{c, state.file}
}

// Checkpoint returns a task's latest checkpoint. One that is damaged counts as missing.
func (s *Store) Checkpoint(task job.Hash) (job.Checkpoint, bool) {
	s.discarding.RLock()
	defer s.discarding.RUnlock()
	stored, found := s.findCheckpoint(task)
	if !found {
		return job.Checkpoint{}, false
	}
	return s.complete(stored)
}

// Milestone is [Store.Checkpoint] for a caller that needs neither State nor Best.
func (s *Store) Milestone(task job.Hash) (job.Checkpoint, bool) {
	stored, found := s.findCheckpoint(task)
	return stored.Checkpoint, found && s.whole(stored)
}

func (s *Store) whole(c storedCheckpoint) bool { return c.file == nil || s.hasBlob(*c.file) }

func (s *Store) findCheckpoint(task job.Hash) (stored storedCheckpoint, found bool) {
	s.memo.Lock()
	known := s.memo.checkpointed[task]
	s.memo.Unlock()
	if !known {
		return stored, false
	}
	err := s.view(func(tx *bolt.Tx) error {
		stored, found = s.readCheckpoint(tx, task)
		stored.State, stored.Best = bytes.Clone(stored.State), bytes.Clone(stored.Best)
		return nil
	})
	if err != nil {
		s.passOver(err)
	}
	return stored, found
}

func (s *Store) readCheckpoint(tx *bolt.Tx, task job.Hash) (stored storedCheckpoint, found bool) {
	payload, found := s.get(tx, checkpointBucket, task[:])
	if found {
		stored = (*fields)(&payload).checkpoint()
		stored.Task = task
	}
	return stored, found
}

// complete reads a checkpoint's file, if it has one.
func (s *Store) complete(c storedCheckpoint) (job.Checkpoint, bool) {
	if c.file == nil {
		return c.Checkpoint, true
	}
	contents, found := s.body(value{file: c.file})
	if !found {
		return job.Checkpoint{}, false
	}
	f := fields(contents[len(c.Task)+8:])
	c.Best = f.bytes()
	c.State = f
	return c.Checkpoint, true
}

// putCheckpoint saves a checkpoint, unless a later one is there.
func (w *writer) putCheckpoint(c job.Checkpoint) (err error) {
	if old, found := w.readCheckpoint(w.tx, c.Task); found && old.Steps >= c.Steps && w.whole(old) {
		return nil
	} else if old.file != nil && old.Steps != c.Steps {
		w.obsolete = append(w.obsolete, *old.file)
	}
	state := value{inline: c.State}
	if len(c.State)+len(c.Best) > maxInline {
		if state, err = w.newValue(slices.Concat(c.Task[:], number(uint64(c.Steps)), appendBytes(nil, c.Best), c.State), nil); err != nil {
			return err
		}
		c.Best = nil
	}
	payload := binary.AppendUvarint(nil, c.Owner)
	payload = binary.AppendUvarint(payload, uint64(c.Steps))
	payload = binary.AppendUvarint(payload, uint64(c.Elapsed))
	payload = binary.BigEndian.AppendUint64(payload, math.Float64bits(c.Progress))
	return checkpointBucket.put(w.tx, c.Task[:], appendBytes(appendValue(payload, state), c.Best))
}

func (w *writer) deleteCheckpoint(task job.Hash) error {
	if old, _ := w.readCheckpoint(w.tx, task); old.file != nil {
		w.obsolete = append(w.obsolete, *old.file)
	}
	return checkpointBucket.delete(w.tx, task[:])
}

// discard removes the files of checkpoints that have been replaced, or leaves them to
// a later commit while a reader may want them. The caller holds s.writing.
func (s *Store) discard(files []job.Hash) {
	if s.discards = append(s.discards, files...); len(s.discards) == 0 || !s.discarding.TryLock() {
		return
	}
	defer s.discarding.Unlock()
	for _, hash := range s.discards {
		_ = os.Remove(filepath.Join(s.dir, blobName(hash))) // failing that, Reclaim does
	}
	s.discards = nil
}
