package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// maxFaults is the number of faults that an audit lists.
const maxFaults = 100

// Verify reads the whole store, while commits go on. It checks every checksum, that
// each result is recorded once and can be found, that each revision has its study
// and its answers, and bbolt's own structure.
func (s *Store) Verify() job.Audit {
	defer s.survey()()
	a := auditor{store: s}

	// The memo and the transaction must show the same moment.
	s.writing.Lock()
	unindexed := maps.Clone(s.memo.unindexed)
	a.check(s.guard(func() (err error) {
		a.tx, err = s.db.Begin(false)
		return err
	}))
	s.writing.Unlock()
	if a.tx == nil {
		return a.Audit
	}
	a.check(s.guard(a.buckets))
	a.check(s.guard(a.studies))
	a.check(s.guard(func() error { a.results(unindexed); return nil }))
	for range s.records(a.tx, checkpointBucket, nil, a.check) {
		a.Checkpoints++
	}
	for _, payload := range s.records(a.tx, journalBucket, nil, a.check) {
		a.Evaluations += len((*fields)(&payload).bytes()) / job.KeySize
	}
	a.check(a.tx.Rollback())
	if len(a.Faults) == 0 { // bbolt's check is not safe on unreadable pages
		a.check(s.checkPages())
	}
	return a.Audit
}

// checkPages holds commits back, since bbolt's check reads the live list of free pages.
func (s *Store) checkPages() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.db.IsReadOnly() {
		return errFreePages
	}
	return s.view(func(tx *bolt.Tx) (first error) {
		// The check would list every page that a damaged length claims.
		pages := int(tx.Size()) / s.db.Info().PageSize
		for id := 0; id < pages; id++ {
			page, err := tx.Page(id)
			if err != nil {
				return err
			}
			if page.Type != "free" && id > 1 {
				if id += page.OverflowCount; id >= pages {
					return fmt.Errorf("page %d reaches beyond the file", page.ID)
				}
			}
		}
		for err := range tx.Check(bolt.WithKVStringer(lengths{})) {
			if first == nil {
				first = err
			}
		}
		return first
	})
}

// lengths shows keys and values in bbolt's messages without reading them.
type lengths struct{}

func (lengths) KeyToString(key []byte) string       { return fmt.Sprint(len(key), " bytes") }
func (l lengths) ValueToString(value []byte) string { return l.KeyToString(value) }

type auditor struct {
	job.Audit
	store *Store
	tx    *bolt.Tx
}

func (a *auditor) check(err error) {
	if err != nil && len(a.Faults) < maxFaults {
		a.Faults = append(a.Faults, err.Error())
	}
}

func (a *auditor) buckets() error {
	unread := slices.Concat(headerTwins[:], specTwins[:], []bucket{markBucket})
	for _, b := range unread {
		for range a.store.records(a.tx, b, nil, a.check) {
			continue // reading a record checks it
		}
	}
	for _, b := range headerTwins {
		if _, found := a.store.get(a.tx, b, formatKey); !found {
			a.check(fmt.Errorf("%q lacks the format", b))
		}
	}
	known := slices.Concat(unread, revisionTwins[:], []bucket{answerBucket, checkpointBucket, resultBucket, journalBucket, indexBucket})
	return a.tx.ForEach(func(name []byte, records *bolt.Bucket) error {
		b := bucket(name[:min(len(name), 32)])
		if !slices.Contains(known, b) {
			return fmt.Errorf("there is an unknown bucket %q", b)
		}
		for key := range a.store.entries(a.tx, b, nil, a.check) {
			if records.Get(key) == nil {
				return fmt.Errorf("the tree of %q does not lead to all its records", b)
			}
		}
		return nil
	})
}

func (a *auditor) studies() error {
	revisions, err := a.store.readRevisions(a.tx, a.check)
	if err != nil {
		return err
	}
	a.Revisions = len(revisions)
	for hash := range specsOf(revisions) {
		_, first := a.store.get(a.tx, specTwins[0], hash[:])
		_, second := a.store.get(a.tx, specTwins[1], hash[:])
		if first != second {
			a.check(fmt.Errorf("one copy of the study %.12s is missing", hash))
		}
	}
	files := a.store.files(a.tx, revisions, func(error) {}) // each bucket has its own check
	for _, name := range slices.Sorted(maps.Keys(files)) {
		a.check(a.store.checkFile(name, files[name]))
	}

	final := map[uint64]int{}
	var before answerKey
	for encoded := range a.store.records(a.tx, answerBucket, nil, a.check) {
		key := decodeAnswerKey(encoded)
		if key.serial == before.serial && key.first <= before.last {
			a.check(fmt.Errorf("point %d has two answers", key.first))
		}
		before = key
		a.Answers += key.last - key.first + 1
		if !key.provisional {
			final[key.serial] += key.last - key.first + 1
		}
	}
	for _, r := range revisions {
		if want := r.Progress.Done - r.Progress.Failed; final[r.Serial] != want {
			a.check(fmt.Errorf("revision %d of %s has %d of its %d answers", r.Number, r.ID, final[r.Serial], want))
		}
	}
	return nil
}

func (a *auditor) results(unindexed map[uint64]uint64) {
	found := 0
	for key, pack := range a.store.records(a.tx, resultBucket, nil, a.check) {
		for f := fields(pack); len(f) > 0; a.Results++ {
			task := f.result().Task
			indexed := indexedPack(a.tx, task)
			if indexed != 0 {
				found++
			}
			if cmp.Or(unindexed[indexKey(task)], indexed) != binary.BigEndian.Uint64(key) {
				a.check(fmt.Errorf("result %.12s is recorded twice, or missing from the index", task))
			}
		}
	}
	for range a.store.entries(a.tx, indexBucket, nil, a.check) {
		found--
	}
	if found < 0 {
		a.check(errors.New("the index lists results that are missing"))
	}
}
