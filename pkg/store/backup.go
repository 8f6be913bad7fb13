package store

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Backup writes the store as it stands to w, while commits go on. The backup is a
// tar archive, and unpacking it into an empty folder restores the store.
func (s *Store) Backup(w io.Writer) error {
	defer s.survey()()
	a := archive{tar.NewWriter(w), s.dir}
	err := s.view(func(tx *bolt.Tx) error {
		if err := a.begin(databaseFile, tx.Size()); err != nil {
			return err
		}
		if _, err := tx.WriteTo(a); err != nil {
			return err
		}
		revisions, err := s.readRevisions(tx, s.passOver)
		if err != nil {
			return err
		}
		files, specs := s.files(tx, revisions, s.passOver), specsOf(revisions)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			hash, source := files[name], name
			if copies := specNames(hash); specs[hash] {
				sound := slices.IndexFunc(copies[:], func(name string) bool { return s.checkFile(name, hash) == nil })
				if sound < 0 {
					return s.lostSpec(hash)
				}
				source = copies[sound]
			}
			if err := a.add(name, source); errors.Is(err, fs.ErrNotExist) {
				s.passOver(err)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.Close()
}

// archive is a backup of the store in dir.
type archive struct {
	*tar.Writer
	dir string
}

func (a archive) begin(name string, size int64) error {
	return a.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: time.Now()})
}

// add copies the store's file source, under a name.
func (a archive) add(name, source string) error {
	file, err := os.Open(filepath.Join(a.dir, source))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = a.begin(name, info.Size())
	}
	if err == nil {
		_, err = io.Copy(a, file)
	}
	return err
}
