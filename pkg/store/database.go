package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/bip/bip/internal/durable"
)

var errFreePages = errors.New("its list of free pages is unreadable")

// openFile opens a bbolt file. If its list of free pages is unreadable, it opens it
// for reading only, which is all that Reclaim needs in order to make a new one.
func (s *Store) openFile(path string, size int64) error {
	options := bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType, NoStatistics: true}
	open := func() (err error) {
		s.db, err = bolt.Open(path, 0o600, &options)
		return err
	}
	if size > 0 { // a panic leaves the file locked, which only a reader's lock makes harmless
		options.ReadOnly, options.PreLoadFreelist = true, true
		err := s.guard(open)
		if options.PreLoadFreelist = false; errors.Is(err, ErrDamaged) {
			s.passOver(errFreePages)
			return s.guard(open)
		} else if err != nil {
			return err
		}
		if err := s.db.Close(); err != nil {
			return err
		}
	}
	options.ReadOnly = false
	if runtime.GOOS != "windows" && strconv.IntSize == 64 {
		// Growing the map waits for readers, such as a backup. Windows would
		// grow the file to the size of the map.
		options.InitialMmapSize = int(size) + 1<<30
	}
	return s.guard(open)
}

// openDatabase sets s.db, which may need closing even after an error.
func (s *Store) openDatabase(path string) error {
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	err := s.openFile(path, size)
	var system syscall.Errno
	switch {
	case err == nil:
	case size == 0:
		return errors.Join(fmt.Errorf("cannot make the store: %w", err), os.RemoveAll(path))
	case errors.Is(err, ErrDamaged):
		return err
	case errors.As(err, &system) || errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("cannot open the store in %s: %w", s.dir, err)
	default:
		return s.damaged(err)
	}

	latest, err := s.checkRoot()
	if errors.Is(err, ErrDamaged) && latest > blankCommit {
		err = s.stepBack(path, size, latest, err)
	} else if err == nil && latest <= blankCommit {
		s.format = Format
		err = errors.Join(s.update(writeFormat), durable.SyncDir(s.dir), durable.SyncDir(filepath.Dir(s.dir)))
	}
	if err != nil {
		return err
	}
	return s.guard(func() error { return s.db.View(s.loadMemo) })
}

// blankCommit is the number of the latest commit in a new bbolt file.
const blankCommit = 1

// checkRoot returns the number of the latest commit, and checks that the page which
// lists its buckets leads to the format and the studies.
func (s *Store) checkRoot() (commit int, err error) {
	err = s.guard(func() error {
		return s.db.View(func(tx *bolt.Tx) error {
			if commit = tx.ID(); commit <= blankCommit {
				return nil
			}
			if err := s.checkFormat(tx); err != nil {
				return err
			}
			if err := revisionTwins[0].require(tx); err != nil && revisionTwins[1].require(tx) != nil {
				return s.damaged(err)
			}
			return nil
		})
	})
	return commit, err
}

// stepBack gives up a commit whose list of buckets is damaged. The one before has a list of
// its own, and lacks only what can be computed again. Failing that, the file is left as it was.
func (s *Store) stepBack(path string, size int64, commit int, damage error) error {
	// The first two pages take turns to name a commit, and bbolt passes over one
	// whose magic number, after the page's header, is wrong.
	const pageHeader = 16
	magic := int64(commit%2*s.db.Info().PageSize + pageHeader)
	if err := errors.Join(s.db.Close(), invertByte(path, magic)); err != nil {
		return errors.Join(damage, err)
	}
	if s.openFile(path, size) == nil {
		if before, err := s.checkRoot(); err == nil && before > blankCommit {
			s.passOver(errors.New("its last change is unreadable, and is undone"))
			return nil
		}
	}
	return errors.Join(damage, invertByte(path, magic))
}

func invertByte(path string, offset int64) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	var b [1]byte
	if _, err = file.ReadAt(b[:], offset); err == nil {
		_, err = file.WriteAt([]byte{^b[0]}, offset)
	}
	return errors.Join(err, file.Close())
}

var formatKey = []byte("format")

func writeFormat(tx *bolt.Tx) error {
	for _, b := range revisionTwins {
		if _, err := b.create(tx); err != nil {
			return err
		}
	}
	return headerTwins.put(tx, formatKey, []byte(strconv.Itoa(Format)))
}

func (s *Store) checkFormat(tx *bolt.Tx) error {
	text, _ := s.getTwin(tx, headerTwins, formatKey)
	format, err := strconv.Atoi(string(text))
	if err != nil {
		return s.damaged(errors.New("it does not say which format it has"))
	}
	if format > Format {
		return fmt.Errorf("%w: %s has format %d and this program reads up to %d; upgrade bip",
			ErrNewerFormat, s.dir, format, Format)
	}
	s.format = format
	return nil
}
