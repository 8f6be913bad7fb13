package store

import (
	"bytes"
	"encoding/binary"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

func pageKey(journal job.Hash, n uint64) []byte { return append(journal[:], number(n)...) }

// Pages returns a journal's pages in order, from a number on and without their bodies,
// and stops soon after their keys fill size bytes. It returns none only when there
// are no more. Those that are damaged are left out.
func (s *Store) Pages(journal job.Hash, from uint64, size int) (pages []job.Page, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		for key, payload := range s.records(tx, journalBucket, pageKey(journal, from), s.passOver) {
			if !bytes.HasPrefix(key, journal[:]) {
				break
			}
			page, _ := decodePage(key, payload)
			page.Keys = bytes.Clone(page.Keys)
			pages = append(pages, page)
			if size -= len(page.Keys); size <= 0 {
				break
			}
		}
		return nil
	})
	return pages, err
}

// PageBody returns the body of a journal's page, or nil if it is missing or damaged.
func (s *Store) PageBody(journal job.Hash, n uint64) (body []byte, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		if payload, found := s.get(tx, journalBucket, pageKey(journal, n)); found {
			_, v := decodePage(pageKey(journal, n), bytes.Clone(payload))
			body, _ = s.body(v)
		}
		return nil
	})
	return body, err
}

func decodePage(key []byte, f fields) (job.Page, value) {
	journal := job.Hash(key)
	return job.Page{Journal: journal, Number: binary.BigEndian.Uint64(key[len(journal):]), Keys: f.bytes()}, f.value()
}

func (w *writer) putPage(page job.Page) error {
	body, err := w.newValue(page.Body, nil)
	if err != nil {
		return err
	}
	return journalBucket.put(w.tx, pageKey(page.Journal, page.Number), appendValue(appendBytes(nil, page.Keys), body))
}
