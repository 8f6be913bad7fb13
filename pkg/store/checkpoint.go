package store

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// Checkpoint returns a task's latest checkpoint. One that is damaged counts as missing.
func (s *Store) Checkpoint(task job.Hash) (checkpoint job.Checkpoint, found bool) {
	s.memo.Lock()
	known := s.memo.checkpointed[task]
	s.memo.Unlock()
	if !known {
		return checkpoint, false
	}
	err := s.view(func(tx *bolt.Tx) error {
		if payload, ok := s.get(tx, checkpointBucket, task[:]); ok {
			checkpoint, found = decodeCheckpoint(task, bytes.Clone(payload)), true
		}
		return nil
	})
	if err != nil {
		s.passOver(err)
	}
	return checkpoint, found
}

func decodeCheckpoint(task job.Hash, f fields) job.Checkpoint {
	return job.Checkpoint{
		Task:     task,
		Owner:    f.uvarint(),
		Steps:    int64(f.uvarint()),
		Elapsed:  time.Duration(f.uvarint()),
		Progress: math.Float64frombits(binary.BigEndian.Uint64(f.take(8))),
		State:    f.bytes(),
		Best:     f.bytes(),
	}
}

// putCheckpoint saves a checkpoint, unless a later one is there.
func (s *Store) putCheckpoint(tx *bolt.Tx, c job.Checkpoint) error {
	if old, found := s.get(tx, checkpointBucket, c.Task[:]); found && decodeCheckpoint(c.Task, old).Steps >= c.Steps {
		return nil
	}
	payload := binary.AppendUvarint(nil, c.Owner)
	payload = binary.AppendUvarint(payload, uint64(c.Steps))
	payload = binary.AppendUvarint(payload, uint64(c.Elapsed))
	payload = binary.BigEndian.AppendUint64(payload, math.Float64bits(c.Progress))
	return checkpointBucket.put(tx, c.Task[:], appendBytes(appendBytes(payload, c.State), c.Best))
}
