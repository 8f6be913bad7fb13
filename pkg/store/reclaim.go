package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/internal/durable"
	"github.com/bip/bip/pkg/job"
)

// Reclaim rewrites the store without what only deleted studies used, and without
// damaged records, and gives the space back. It needs room for a copy of what stays.
// Reads go on meanwhile, and commits wait.
func (s *Store) Reclaim() (job.Reclaimed, error) {
	s.surveying.Lock()
	defer s.surveying.Unlock()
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
		err = s.removeBlobsBut(c.specs)
	}
	reclaimed.Results, reclaimed.BytesAfter = c.dropped, s.Size()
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

func (s *Store) removeBlobsBut(specs map[job.Hash]bool) error {
	kept := map[string]bool{}
	for hash := range specs {
		for _, name := range blobNames(hash) {
			kept[filepath.Base(name)] = true
		}
	}
	blobs, err := os.ReadDir(filepath.Join(s.dir, blobFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, blob := range blobs {
		// The folder may have been the user's before it was the store's.
		name := []byte(blob.Name())
		ours := new(job.Hash).UnmarshalText(bytes.TrimSuffix(name, []byte(".copy"))) == nil
		if ours && !kept[blob.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, blobFolder, blob.Name())))
		}
	}
	return err
}

// copier moves what is worth keeping to a new store, a batch at a time.
type copier struct {
	from, to *Store
	batch    Batch
	size     int
	err      error
	specs    map[job.Hash]bool
	dropped  int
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

func (c *copier) copyAll(tx *bolt.Tx) error {
	s := c.from
	revisions, err := s.readRevisions(tx, s.passOver)
	if err != nil {
		return err
	}
	c.batch = Batch{Revisions: revisions, Answers: map[uint64][]job.Answer{}}
	c.specs = specsOf(revisions)
	for hash := range c.specs {
		spec, err := s.readSpec(tx, hash)
		if err != nil {
			return err
		}
		c.batch.Specs = append(c.batch.Specs, &job.Blob{Hash: hash, Data: spec})
		c.grew(len(spec))
	}

	living, used, unfinished := map[uint64]bool{}, map[uint64]bool{}, false
	newest := map[string]Revision{}
	for _, revision := range revisions {
		living[revision.Serial], used[revision.Serial], newest[revision.ID] = true, true, revision
		for _, lender := range revision.Lenders {
			used[lender] = true
		}
	}
	for _, revision := range newest {
		unfinished = unfinished || !revision.State.Answered()
	}

	for encoded, pack := range s.records(tx, answerBucket, nil, s.passOver) {
		if key := decodeAnswerKey(encoded); living[key.serial] {
			c.batch.Answers[key.serial] = appendAnswers(c.batch.Answers[key.serial], key, pack)
			c.grew(len(pack))
		}
	}
	for _, pack := range s.records(tx, resultBucket, nil, s.passOver) {
		for f := fields(pack); len(f) > 0; {
			if result := f.result(); used[result.Owner] {
				c.batch.Results = append(c.batch.Results, result)
			} else {
				c.dropped++
			}
		}
		c.grew(len(pack))
	}
	if unfinished { // any unfinished study may resume from any checkpoint
		for key, payload := range s.records(tx, checkpointBucket, nil, s.passOver) {
			c.batch.Checkpoints = append(c.batch.Checkpoints, decodeCheckpoint(job.Hash(key), payload))
			c.grew(len(payload))
		}
	}
	c.batch.Irreplaceable = true
	c.commit()
	return c.err
}
