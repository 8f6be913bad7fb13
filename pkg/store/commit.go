package store

import (
	"maps"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// Batch is a set of changes that are saved together or not at all, in the order
// of its fields.
type Batch struct {
	Specs     []*job.Blob
	Revisions []Revision
	// Results are recorded once: a task's first result stays, and ends its checkpoint.
	Results []job.Result
	// Checkpoints only move forward.
	Checkpoints []job.Checkpoint
	// Answers is keyed by the revision's serial number. Commit sorts each list.
	Answers map[uint64][]job.Answer
	// Retry names revisions whose failed and unfinished answers are to go.
	Retry []uint64
	// Delete names revisions that are to go, with their answers.
	Delete []uint64
	// Irreplaceable marks a batch that holds a user's request, which no worker
	// could compute again.
	Irreplaceable bool
}

// Commit saves a batch, and returns when it is on disk.
func (s *Store) Commit(batch *Batch) error {
	s.writing.Lock()
	defer s.writing.Unlock()

	if len(s.memo.unindexed) >= maxUnindexed {
		if err := s.extendIndex(); err != nil {
			return err
		}
	}
	added := make(map[uint64]uint64, len(batch.Results))
	var checkpointed []job.Hash
	err := s.update(func(tx *bolt.Tx) (err error) {
		if err := s.putStudies(tx, batch); err != nil {
			return err
		}
		if checkpointed, err = s.putWork(tx, batch, added); err != nil {
			return err
		}
		return s.putOutcomes(tx, batch)
	})
	if err != nil {
		return err
	}

	s.memo.Lock()
	maps.Copy(s.memo.unindexed, added)
	for _, task := range checkpointed {
		s.memo.checkpointed[task] = true
	}
	for _, result := range batch.Results {
		delete(s.memo.checkpointed, result.Task)
	}
	s.memo.Unlock()

	if batch.Irreplaceable {
		// bbolt falls back on the commit before, in silence, if the page that
		// names the latest is damaged. After one more commit both hold the batch.
		return s.update(func(*bolt.Tx) error { return nil })
	}
	return nil
}

func (s *Store) putStudies(tx *bolt.Tx, batch *Batch) error {
	for _, spec := range batch.Specs {
		if err := s.putSpec(tx, spec); err != nil {
			return err
		}
	}
	for _, revision := range batch.Revisions {
		if err := putRevision(tx, revision); err != nil {
			return err
		}
	}
	return nil
}

// putWork saves results and checkpoints, and returns the tasks of the checkpoints.
func (s *Store) putWork(tx *bolt.Tx, batch *Batch, added map[uint64]uint64) (checkpointed []job.Hash, err error) {
	if err := s.putResults(tx, batch.Results, added); err != nil {
		return nil, err
	}
	for _, result := range batch.Results {
		if !s.memo.checkpointed[result.Task] {
			continue
		}
		if err := checkpointBucket.delete(tx, result.Task[:]); err != nil {
			return nil, err
		}
	}
	for _, checkpoint := range batch.Checkpoints {
		if _, finished := added[indexKey(checkpoint.Task)]; finished || s.hasResult(tx, checkpoint.Task) {
			continue
		}
		if err := s.putCheckpoint(tx, checkpoint); err != nil {
			return nil, err
		}
		checkpointed = append(checkpointed, checkpoint.Task)
	}
	return checkpointed, nil
}

func (s *Store) putOutcomes(tx *bolt.Tx, batch *Batch) error {
	for serial, answers := range batch.Answers {
		if err := putAnswers(tx, serial, answers); err != nil {
			return err
		}
	}
	for _, serial := range batch.Retry {
		if err := s.deleteAnswers(tx, serial, func(key answerKey) bool { return key.provisional }); err != nil {
			return err
		}
	}
	for _, serial := range batch.Delete {
		if err := s.deleteRevision(tx, serial); err != nil {
			return err
		}
	}
	return nil
}
