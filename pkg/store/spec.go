package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/internal/durable"
	"github.com/bip/bip/pkg/job"
)

const (
	blobFolder = "blobs"
	// maxInlineSpec is the size above which a spec is a file. bbolt copies a large
	// value whenever its neighbour changes.
	maxInlineSpec = 128 << 10
)

// Spec returns the study that a revision names by its hash.
func (s *Store) Spec(hash job.Hash) (spec []byte, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		spec, err = s.readSpec(tx, hash)
		return err
	})
	return spec, err
}

func (s *Store) readSpec(tx *bolt.Tx, hash job.Hash) ([]byte, error) {
	if spec, found := s.getTwin(tx, specTwins, hash[:]); found {
		return bytes.Clone(spec), nil
	}
	for _, name := range blobNames(hash) {
		spec, err := s.readBlob(name, hash)
		if err == nil {
			return spec, nil
		}
		s.passOver(err)
	}
	return nil, s.damaged(fmt.Errorf("both copies of the study %.12s are unreadable", hash))
}

// blobNames returns the names of a large spec's two files, within the store.
func blobNames(hash job.Hash) [2]string {
	name := blobFolder + "/" + hash.String()
	return [2]string{name, name + ".copy"}
}

func (s *Store) readBlob(name string, hash job.Hash) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if err == nil && job.NewBlob(data).Hash != hash {
		return nil, fmt.Errorf("file %s fails its checksum", name)
	}
	return data, err
}

// putSpec writes whichever copies of a spec are missing or damaged.
func (s *Store) putSpec(tx *bolt.Tx, spec *job.Blob) error {
	if len(spec.Data) <= maxInlineSpec {
		return specTwins.put(tx, spec.Hash[:], spec.Data)
	}
	if err := errors.Join(os.MkdirAll(filepath.Join(s.dir, blobFolder), 0o700), durable.SyncDir(s.dir)); err != nil {
		return err
	}
	for _, name := range blobNames(spec.Hash) {
		if _, err := s.readBlob(name, spec.Hash); err == nil {
			continue
		}
		if err := durable.WriteFile(filepath.Join(s.dir, name), spec.Data); err != nil {
			return err
		}
	}
	return nil
}
