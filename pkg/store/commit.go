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
	// Blobs are those that Answers name and the store may lack.
	Blobs []*job.Blob
	// Pages hold evaluations of external models.
	Pages []job.Page
	// Results are recorded once: a task's first result stays, and ends its checkpoint.
	Results []job.Result
	// Checkpoints only move forward.
	Checkpoints []job.Checkpoint
	// Answers is keyed by the revision's serial number. Commit sorts each list.
	Answers map[uint64][]job.Answer
	// Retry names revisions whose failed and unfinished answers are to go.
	Retry []uint64
	// Clear names revisions whose answers are all to go.
	Clear []uint64
	// Delete names revisions that are to go, with their answers.
	Delete []uint64
	// Irreplaceable marks a batch that holds a user's request, which no worker
	// could compute again.
	Irreplaceable bool
}

// writer puts a batch in a transaction, and notes what follows once that is committed.
type writer struct {
	*Store
	tx *bolt.Tx
	// added leads from the index keys of new results to their packs, of packed bytes in all.
	added  map[uint64]uint64
	packed int
	// checkpointed holds the tasks of new checkpoints, and obsolete the files of old ones.
	checkpointed, obsolete []job.Hash
}

// Commit saves a batch, and returns when it is on disk.
func (s *Store) Commit(batch *Batch) error {
	s.writing.Lock()
	defer s.writing.Unlock()

	if len(s.memo.unindexed) >= maxUnindexed || s.memo.backlog >= maxBacklog {
		if err := s.extendIndex(); err != nil {
			return err
		}
	}
	w := &writer{Store: s, added: make(map[uint64]uint64, len(batch.Results))}
	err := s.update(func(tx *bolt.Tx) error {
		w.tx = tx
		for _, put := range []func(*Batch) error{w.putStudies, w.putParts, w.putWork, w.putOutcomes} {
			if err := put(batch); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	w.remember(batch)

	if batch.Irreplaceable {
		// Damage to the page that names the latest commit, or to its list of buckets, means
		// going back to the one before. After one more change both hold the batch.
		return s.update(writeFormat)
	}
	return nil
}

// remember brings what the store keeps in memory up to date with a committed batch.
func (w *writer) remember(batch *Batch) {
	w.format = Format
	w.discard(w.obsolete)

	w.memo.Lock()
	maps.Copy(w.memo.unindexed, w.added)
	w.memo.backlog += w.packed
	for _, task := range w.checkpointed {
		w.memo.checkpointed[task] = true
	}
	for _, result := range batch.Results {
		delete(w.memo.checkpointed, result.Task)
	}
	w.memo.Unlock()

	w.expected.Lock()
	defer w.expected.Unlock()
	for _, result := range batch.Results {
		for _, hash := range result.Bulk {
			delete(w.expected.blobs, hash)
		}
	}
}

func (w *writer) putStudies(batch *Batch) error {
	if w.format < Format {
		if err := writeFormat(w.tx); err != nil {
			return err
		}
	}
	for _, spec := range batch.Specs {
		if err := w.putSpec(w.tx, spec); err != nil {
			return err
		}
	}
	for _, revision := range batch.Revisions {
		if err := putRevision(w.tx, revision); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) putParts(batch *Batch) error {
	for _, blob := range batch.Blobs {
		if err := w.writeFile(blobName(blob.Hash), blob.Hash, blob.Data); err != nil {
			return err
		}
	}
	for _, page := range batch.Pages {
		if err := w.putPage(page); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) putWork(batch *Batch) error {
	if err := w.putResults(batch.Results); err != nil {
		return err
	}
	for _, result := range batch.Results {
		if !w.memo.checkpointed[result.Task] {
			continue
		}
		if err := w.deleteCheckpoint(result.Task); err != nil {
			return err
		}
	}
	for _, checkpoint := range batch.Checkpoints {
		if w.finished(checkpoint.Task) {
			continue
		}
		if err := w.putCheckpoint(checkpoint); err != nil {
			return err
		}
		w.checkpointed = append(w.checkpointed, checkpoint.Task)
	}
	return nil
}

func (w *writer) putOutcomes(batch *Batch) error {
	for serial, answers := range batch.Answers {
		if err := w.putAnswers(serial, answers); err != nil {
			return err
		}
	}
	for _, serial := range batch.Retry {
		if err := w.deleteAnswers(w.tx, serial, func(key answerKey) bool { return key.provisional }); err != nil {
			return err
		}
	}
	for _, serial := range batch.Clear {
		if err := w.deleteAnswers(w.tx, serial, anyAnswer); err != nil {
			return err
		}
	}
	for _, serial := range batch.Delete {
		if err := w.deleteRevision(w.tx, serial); err != nil {
			return err
		}
	}
	return nil
}
