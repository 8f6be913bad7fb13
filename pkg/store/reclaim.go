package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/internal/durable"
	"github.com/bip/bip/pkg/job"
)

// Reclaim rewrites the store without what only deleted studies used, and without
// damaged records, and gives the space back. It needs room for a copy of what stays.
// Reads go on meanwhile, and commits wait.
func (s *Store) Reclaim() (job.Reclaimed, error) {
	defer s.survey()()
	s.writing.Lock()
	defer s.writing.Unlock()

	reclaimed := job.Reclaimed{BytesBefore: s.Size()}
	path := filepath.Join(s.dir, databaseFile)
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return reclaimed, err
	}
	defer os.Remove(draft)

	c := copier{from: s, to: &Store{dir: s.dir, log: s.log}}
	err := c.to.openDatabase(draft)
	if err == nil {
		err = s.view(c.copyAll)
	}
	var kept map[string]job.Hash
	if err == nil {
		err = c.to.view(func(tx *bolt.Tx) error { kept = c.to.files(tx, c.revisions, s.passOver); return nil })
	}
	if c.to.db != nil {
		err = errors.Join(err, c.to.db.Close())
	}
	if err != nil {
		return reclaimed, fmt.Errorf("cannot copy what is to stay, so the store is as it was: %w", err)
	}

	s.replacing.Lock()
	defer s.replacing.Unlock()
	// Whether or not the draft takes its place, there is a whole store to reopen.
	err = errors.Join(s.db.Close(), os.Rename(draft, path), durable.SyncDir(s.dir))
	closed := s.db
	if failure := s.openDatabase(path); failure != nil && s.db == nil {
		s.db, err = closed, errors.Join(err, failure)
	}
	if err == nil {
		err = s.removeFilesBut(kept)
	}
	reclaimed.Results, reclaimed.Evaluations, reclaimed.BytesAfter = c.dropped.Results, c.dropped.Evaluations, s.Size()
	return reclaimed, err
}

// Size returns the bytes that the store's data takes.
func (s *Store) Size() (size int64) {
	if info, err := os.Stat(filepath.Join(s.dir, databaseFile)); err == nil {
		size = info.Size()
	}
	blobs, _ := os.ReadDir(filepath.Join(s.dir, blobFolder)) // most stores have none
	for _, blob := range blobs {
		if info, err := blob.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// copier moves what is worth keeping to a new store, a batch at a time.
type copier struct {
	from, to  *Store
	batch     Batch
	size      int
	err       error
	revisions []Revision
	dropped   job.Reclaimed
}

// grew commits the batch once it is large.
func (c *copier) grew(size int) {
	if c.size += size; c.size >= 8<<20 {
		c.commit()
	}
}

func (c *copier) commit() {
	if c.err == nil {
		c.err = c.to.Commit(&c.batch)
	}
	c.batch, c.size = Batch{Answers: map[uint64][]job.Answer{}}, 0
}

func (c *copier) copyAll(tx *bolt.Tx) (err error) {
	s := c.from
	if c.revisions, err = s.readRevisions(tx, s.passOver); err != nil {
		return err
	}
	c.batch = Batch{Revisions: c.revisions, Answers: map[uint64][]job.Answer{}}
	for hash := range specsOf(c.revisions) {
		spec, err := s.readSpec(tx, hash)
		if err != nil {
			return err
		}
		c.batch.Specs = append(c.batch.Specs, &job.Blob{Hash: hash, Data: spec})
		c.grew(len(spec))
	}
	c.copyAnswers(tx)
	c.copyResults(tx)
	c.copyCheckpoints(tx)
	c.copyJournals(tx)
	c.batch.Irreplaceable = true
	c.commit()
	return c.err
}

// sound reports whether blobs pass their checksums.
func (c *copier) sound(blobs []job.Hash) bool {
	return !slices.ContainsFunc(blobs, func(hash job.Hash) bool { return c.from.checkFile(blobName(hash), hash) != nil })
}

func (c *copier) copyAnswers(tx *bolt.Tx) {
	s, living := c.from, map[uint64]bool{}
	for _, revision := range c.revisions {
		living[revision.Serial] = true
	}
	for encoded, pack := range s.records(tx, answerBucket, nil, s.passOver) {
		key := decodeAnswerKey(encoded)
		if !living[key.serial] {
			continue
		}
		for answer := range s.answersIn(key, pack, 0) {
			if c.sound(answer.Bulk) {
				c.batch.Answers[key.serial] = append(c.batch.Answers[key.serial], answer)
				c.grew(len(answer.Body))
			}
		}
	}
}

func (c *copier) copyResults(tx *bolt.Tx) {
	s, used := c.from, map[uint64]bool{}
	for _, revision := range c.revisions {
		used[revision.Serial] = true
		for _, lender := range revision.Lenders {
			used[lender] = true
		}
	}
	for _, pack := range s.records(tx, resultBucket, nil, s.passOver) {
		for f := fields(pack); len(f) > 0; {
			stored := f.result()
			if !used[stored.Owner] {
				c.dropped.Results++
			} else if result, found := s.completeResult(stored); found && c.sound(result.Bulk) {
				c.batch.Results = append(c.batch.Results, result)
				c.grew(len(result.Task) + len(result.Body))
			}
		}
	}
}

// copyCheckpoints keeps all or none, since any unfinished study may resume from any.
func (c *copier) copyCheckpoints(tx *bolt.Tx) {
	s, unfinished := c.from, map[string]bool{}
	for _, revision := range c.revisions {
		if unfinished[revision.ID] = true; revision.State.Answered() {
			delete(unfinished, revision.ID)
		}
	}
	if len(unfinished) == 0 {
		return
	}
	for key, payload := range s.records(tx, checkpointBucket, nil, s.passOver) {
		stored := (*fields)(&payload).checkpoint()
		stored.Task = job.Hash(key)
		if checkpoint, found := s.complete(stored); found {
			c.batch.Checkpoints = append(c.batch.Checkpoints, checkpoint)
			c.grew(len(checkpoint.State) + len(checkpoint.Best))
		}
	}
}

func (c *copier) copyJournals(tx *bolt.Tx) {
	s, used := c.from, map[job.Hash]bool{}
	for _, revision := range c.revisions {
		for _, journal := range revision.Journals {
			used[journal] = true
		}
	}
	for key, payload := range s.records(tx, journalBucket, nil, s.passOver) {
		page, v := decodePage(key, payload)
		if !used[page.Journal] {
			c.dropped.Evaluations += len(page.Keys) / job.KeySize
		} else if body, found := s.body(v); found {
			page.Body = body
			c.batch.Pages = append(c.batch.Pages, page)
			c.grew(len(page.Keys) + len(body))
		}
	}
}
