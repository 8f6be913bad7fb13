package store

import (
	"bytes"
	"cmp"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// Spec returns the study, the outline or the bulk that a revision names by its hash.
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
	for _, name := range specNames(hash) {
		spec, err := s.readFile(name, hash)
		if err == nil {
			return spec, nil
		}
		s.passOver(err)
	}
	return nil, s.lostSpec(hash)
}

func (s *Store) lostSpec(hash job.Hash) error {
	return s.damaged(fmt.Errorf("both copies of the study %.12s are unreadable", hash))
}

// specNames returns the names of a large spec's two files, within the store.
func specNames(hash job.Hash) [2]string { return [2]string{blobName(hash), blobName(hash) + ".copy"} }

// putSpec writes whichever copies of a spec are missing or damaged.
func (s *Store) putSpec(tx *bolt.Tx, spec *job.Blob) error {
	if len(spec.Data) <= maxInline {
		return specTwins.put(tx, spec.Hash[:], spec.Data)
	}
	names, second := specNames(spec.Hash), make(chan error)
	go func() { second <- s.writeFile(names[1], spec.Hash, spec.Data) }()
	return cmp.Or(s.writeFile(names[0], spec.Hash, spec.Data), <-second)
}

func specsOf(revisions []Revision) map[job.Hash]bool {
	specs := map[job.Hash]bool{}
	for _, revision := range revisions {
		specs[revision.Spec] = true
		if revision.Outline != (job.Hash{}) {
			specs[revision.Outline] = true
		}
		for _, hash := range revision.Bulk {
			specs[hash] = true
		}
	}
	return specs
}
