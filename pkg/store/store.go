// Package store keeps studies and their results in a folder: one bbolt file, and
// a file for each large value. One process owns a store at a time.
//
// Every record carries a format version and a checksum. What a user handed in is
// kept twice; everything else can be computed again. A damaged record is therefore
// reported and passed over, and never returned as data. docs/architecture.md
// describes the format.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// Format is the version of the layout that this package writes.
const Format = 2

const (
	databaseFile = "bip.db"
	lockFile     = "lock"
)

// Errors that callers tell apart. They arrive wrapped, with the place and a remedy.
var (
	ErrMissing     = errors.New("there is no store")
	ErrLocked      = errors.New("another process owns the store")
	ErrDamaged     = errors.New("the store is damaged")
	ErrNewerFormat = errors.New("the store has a newer format")
)

// Options says how to open a store.
type Options struct {
	// Create makes the store if there is none.
	Create bool
	// Log hears of damaged records that were passed over. It may be nil.
	Log *slog.Logger
}

// Store is an open store. It is safe for concurrent use, and the bytes that it
// returns are the caller's to keep but not to change.
type Store struct {
	dir  string
	log  *slog.Logger
	lock *flock.Flock

	surveying sync.Mutex   // held by whatever walks the whole store
	writing   sync.Mutex   // held by whatever changes it
	replacing sync.RWMutex // held to use db, and exclusively to replace it
	db        *bolt.DB
	memo      memo
	// format is what the header says. The first commit raises it.
	format int

	// discarding is held to read checkpoints' files, and exclusively to remove the discards.
	discarding sync.RWMutex
	discards   []job.Hash
	expected   struct {
		sync.Mutex
		blobs map[job.Hash]bool
	}
}

// survey keeps the files in place for a walk through the whole store, until done is called.
func (s *Store) survey() (done func()) {
	s.surveying.Lock()
	s.discarding.RLock()
	return func() {
		s.discarding.RUnlock()
		s.surveying.Unlock()
	}
}

// Open takes ownership of the store in dir, without waiting for another owner.
func Open(dir string, options Options) (*Store, error) {
	path := filepath.Join(dir, databaseFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if !options.Create {
			return nil, fmt.Errorf("%w in %s; name one with --store, or run a study first", ErrMissing, dir)
		}
		if err := makeFolder(dir); err != nil {
			return nil, fmt.Errorf("cannot make the store: %w", err)
		}
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the store: %w", err)
	}
	s := &Store{dir: dir, log: options.Log, lock: flock.New(filepath.Join(dir, lockFile))}
	s.expected.blobs = map[job.Hash]bool{}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the store: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%w in %s; stop it, or use another --store", ErrLocked, dir)
	}
	if err := s.openDatabase(path); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// makeFolder makes a new or empty folder private. One that holds the user's other
// files keeps its mode, and the store's own files are private either way.
func makeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err == nil && len(entries) == 0 {
		_ = os.Chmod(dir, 0o700) // an administrator's folder may not be ours to change
	}
	return err
}

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// Close gives the store up. Every commit is already on disk.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.replacing.Lock()
	defer s.replacing.Unlock()
	var err error
	if s.db != nil {
		err = s.db.Close()
	}
	return errors.Join(err, s.lock.Unlock())
}

func (s *Store) view(read func(*bolt.Tx) error) error {
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	return s.guard(func() error { return s.db.View(read) })
}

// update runs a write transaction. The caller holds s.writing, or s is not yet shared.
func (s *Store) update(write func(*bolt.Tx) error) error {
	err := s.guard(func() error {
		return s.db.Update(func(tx *bolt.Tx) error {
			s.db.AllocSize = int(min(max(tx.Size()/4, 128<<10), 16<<20)) // a small store stays small
			return write(tx)
		})
	})
	switch {
	case err == nil || errors.Is(err, ErrDamaged):
		return err
	case s.db.IsReadOnly():
		return s.damaged(errFreePages)
	}
	return s.unwritable(err)
}

func (s *Store) unwritable(cause error) error {
	return fmt.Errorf("cannot write to the store in %s: %w; free some space or quota, "+
		"and what was saved before is safe", s.dir, cause)
}

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("%w: %s: %w; run `bipctl verify`, and `bipctl reclaim` to mend it, or restore a backup",
		ErrDamaged, s.dir, cause)
}

// guard turns the panics and memory faults with which bbolt meets a damaged page
// into errors.
func (s *Store) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = s.damaged(fmt.Errorf("unreadable page (%v)", cause))
		}
	}()
	return use()
}

// passOver reports damage that the caller can do without.
func (s *Store) passOver(cause error) {
	if !errors.Is(cause, ErrDamaged) {
		cause = s.damaged(cause)
	}
	s.log.Warn("passed over a damaged record", "error", cause)
}
