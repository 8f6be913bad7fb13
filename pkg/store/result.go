package store

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// Results are appended in numbered packs, and an index leads from the start of a
// task's hash to its pack. Hashes scatter, so indexing each commit would rewrite a
// page per result. The newest packs are instead indexed in memory, from a mark on,
// and join the stored index together.

// maxUnindexed is the number of results that may wait to join the stored index, and
// maxBacklog the size of their packs, which opening a store has to read.
const (
	maxUnindexed = 32 << 10
	maxBacklog   = 32 << 20
)

// indexedKey marks the number of the last pack that the stored index covers.
var indexedKey = []byte("indexed")

// memo is what the store remembers of its own contents.
type memo struct {
	sync.Mutex
	unindexed    map[uint64]uint64 // index key to pack number
	backlog      int
	checkpointed map[job.Hash]bool
	// lastRead holds the pack that was read last. Tasks are looked up in much the
	// order they were stored in.
	lastRead map[job.Hash]storedResult
}

// storedResult has its Body and Bulk in value.
type storedResult struct {
	job.Result
	value value
}

func indexKey(task job.Hash) uint64 { return binary.BigEndian.Uint64(task[:]) }

func (s *Store) loadMemo(tx *bolt.Tx) error {
	unindexed, checkpointed := map[uint64]uint64{}, map[job.Hash]bool{}
	var indexed uint64
	backlog := 0
	if mark, found := s.get(tx, markBucket, indexedKey); found {
		indexed = binary.BigEndian.Uint64(mark)
	}
	for key, pack := range s.records(tx, resultBucket, number(indexed+1), s.passOver) {
		backlog += len(pack)
		for f := fields(pack); len(f) > 0; {
			unindexed[indexKey(f.result().Task)] = binary.BigEndian.Uint64(key)
		}
	}
	for key := range s.records(tx, checkpointBucket, nil, s.passOver) {
		checkpointed[job.Hash(key)] = true
	}
	s.memo.Lock()
	defer s.memo.Unlock()
	s.memo.unindexed, s.memo.backlog, s.memo.checkpointed, s.memo.lastRead = unindexed, backlog, checkpointed, nil
	return nil
}

func appendResult(pack []byte, r job.Result, v value) []byte {
	pack = append(pack, r.Task[:]...)
	pack = binary.AppendUvarint(pack, r.Owner)
	pack = binary.AppendUvarint(pack, uint64(r.Evaluations))
	pack = binary.AppendUvarint(pack, uint64(r.Elapsed))
	return appendValue(pack, v)
}

func (f *fields) result() storedResult {
	return storedResult{job.Result{
		Task:        f.hash(),
		Owner:       f.uvarint(),
		Evaluations: int64(f.uvarint()),
		Elapsed:     time.Duration(f.uvarint()),
	}, f.value()}
}

// Result returns a task's recorded result. One that is damaged counts as missing.
func (s *Store) Result(task job.Hash) (job.Result, bool) {
	if stored, found := s.findResult(task); found {
		return s.completeResult(stored)
	}
	return job.Result{}, false
}

func (s *Store) completeResult(r storedResult) (_ job.Result, found bool) {
	r.Body, found = s.body(r.value)
	r.Bulk = r.value.bulk
	return r.Result, found
}

func (s *Store) findResult(task job.Hash) (result storedResult, found bool) {
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	// The memo is read before the transaction begins, so that the transaction
	// sees whatever has left the memo for the stored index.
	result, found, pack := s.memo.recall(task)
	if found {
		return result, true
	}
	err := s.guard(func() error {
		return s.db.View(func(tx *bolt.Tx) error {
			result, found = s.readResult(tx, task, pack)
			return nil
		})
	})
	if err != nil {
		s.passOver(err)
	}
	return result, found
}

// recall returns a task's result if it is at hand, or else the number of its pack
// if that is not in the stored index, or else 0.
func (m *memo) recall(task job.Hash) (result storedResult, found bool, pack uint64) {
	m.Lock()
	defer m.Unlock()
	result, found = m.lastRead[task]
	return result, found, m.unindexed[indexKey(task)]
}

func indexedPack(tx *bolt.Tx, task job.Hash) uint64 {
	if index := tx.Bucket([]byte(indexBucket)); index != nil {
		if value := index.Get(task[:8]); len(value) == 8 {
			return binary.BigEndian.Uint64(value)
		}
	}
	return 0
}

// readResult looks in the given pack or, for 0, in the one that the index names.
// The index needs no checksum, since the pack holds the whole hash.
func (s *Store) readResult(tx *bolt.Tx, task job.Hash, pack uint64) (storedResult, bool) {
	if pack == 0 {
		if pack = indexedPack(tx, task); pack == 0 {
			return storedResult{}, false
		}
	}
	payload, _ := s.get(tx, resultBucket, number(pack))
	results := map[job.Hash]storedResult{}
	for f := fields(bytes.Clone(payload)); len(f) > 0; {
		result := f.result()
		results[result.Task] = result
	}
	s.memo.Lock()
	defer s.memo.Unlock()
	s.memo.lastRead = results
	result, found := results[task]
	return result, found
}

func (s *Store) hasResult(tx *bolt.Tx, task job.Hash) bool {
	_, found, pack := s.memo.recall(task)
	if !found {
		_, found = s.readResult(tx, task, pack)
	}
	return found
}

// putResults appends the results that are new. One that is not may yet mend a file.
func (w *writer) putResults(results []job.Result) error {
	if len(results) == 0 {
		return nil
	}
	packs, err := resultBucket.create(w.tx)
	if err != nil {
		return err
	}
	packs.FillPercent = 1
	var pack []byte
	for i, result := range results {
		v, err := w.newValue(result.Body, result.Bulk)
		if err != nil {
			return err
		}
		if !w.finished(result.Task) {
			w.added[indexKey(result.Task)] = packs.Sequence() + 1
			pack = appendResult(pack, result, v)
		}
		if len(pack) >= packSize || len(pack) > 0 && i == len(results)-1 {
			n, err := packs.NextSequence()
			if err != nil {
				return err
			}
			if err := resultBucket.put(w.tx, number(n), pack); err != nil {
				return err
			}
			w.packed, pack = w.packed+len(pack), pack[:0]
		}
	}
	return nil
}

func (w *writer) finished(task job.Hash) bool {
	_, added := w.added[indexKey(task)]
	return added || w.hasResult(w.tx, task)
}

// extendIndex makes the stored index cover every pack. Each entry may touch a page
// of its own, so it takes several transactions to bound the memory. The caller holds
// s.writing, and may therefore read the unindexed results without the memo's lock.
func (s *Store) extendIndex() error {
	const entriesPerCommit = 4096
	entries := s.memo.unindexed
	last := slices.Max(slices.Collect(maps.Values(entries)))
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(entries)), entriesPerCommit) {
		err := s.update(func(tx *bolt.Tx) error {
			index, err := indexBucket.create(tx)
			for i := 0; i < len(keys) && err == nil; i++ {
				err = index.Put(number(keys[i]), number(entries[keys[i]]))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := s.update(func(tx *bolt.Tx) error { return markBucket.put(tx, indexedKey, number(last)) }); err != nil {
		return err
	}
	s.memo.Lock()
	defer s.memo.Unlock()
	clear(s.memo.unindexed)
	s.memo.backlog = 0
	return nil
}
