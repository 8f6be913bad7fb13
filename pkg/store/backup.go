package store

import (
	"archive/tar"
	"io"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// Backup writes the store as it stands to w, while commits go on. The backup is a
// tar archive, and unpacking it into an empty folder restores the store.
func (s *Store) Backup(w io.Writer) error {
	s.surveying.Lock()
	defer s.surveying.Unlock()
	archive := tar.NewWriter(w)
	begin := func(name string, size int64) error {
		return archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: time.Now()})
	}
	err := s.view(func(tx *bolt.Tx) error {
		if err := begin(databaseFile, tx.Size()); err != nil {
			return err
		}
		if _, err := tx.WriteTo(archive); err != nil {
			return err
		}
		revisions, err := s.readRevisions(tx, s.passOver)
		if err != nil {
			return err
		}
		for hash := range specsOf(revisions) {
			spec, err := s.readSpec(tx, hash)
			if err != nil {
				return err
			}
			if len(spec) <= maxInlineSpec {
				continue
			}
			for _, name := range blobNames(hash) {
				if err := begin(name, int64(len(spec))); err != nil {
					return err
				}
				if _, err := archive.Write(spec); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func specsOf(revisions []Revision) map[job.Hash]bool {
	specs := map[job.Hash]bool{}
	for _, revision := range revisions {
		specs[revision.Spec] = true
	}
	return specs
}
