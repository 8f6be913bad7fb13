package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// bucket names a top-level bbolt bucket. One that does not exist yet is empty.
type bucket string

// twins is a pair of buckets that hold the same records.
type twins [2]bucket

const (
	answerBucket     bucket = "answers"
	checkpointBucket bucket = "checkpoints"
	resultBucket     bucket = "results"
	journalBucket    bucket = "journals"
	indexBucket      bucket = "index"
	markBucket       bucket = "marks"
)

// The names of twins sort far apart, so that one damaged name cannot hide both.
var (
	headerTwins   = twins{"header", "copy.header"}
	revisionTwins = twins{"revisions", "copy.revisions"}
	specTwins     = twins{"specs", "copy.specs"}
)

// recordVersion starts every record, and a checksum ends it.
const recordVersion = 1

// packSize is the size at which a record of many results or answers is closed.
const packSize = 32 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers a record's place too, so that a damaged tree cannot pass one record
// off as another.
func (b bucket) checksum(key, contents []byte) uint32 {
	place := crc32.Update(crc32.Checksum([]byte(b), castagnoli), castagnoli, key)
	return crc32.Update(place, castagnoli, contents)
}

// ballast is the key of a run of zeros in each bucket, which makes bbolt give the bucket
// pages of its own. It would otherwise copy a small one to the heap, where a damaged
// offset brings down the garbage collector instead of raising a fault that can be caught.
var ballast = []byte{0}

func (b bucket) create(tx *bolt.Tx) (*bolt.Bucket, error) {
	if records := tx.Bucket([]byte(b)); records != nil {
		return records, nil
	}
	records, err := tx.CreateBucket([]byte(b))
	if err == nil {
		err = records.Put(ballast, make([]byte, tx.DB().Info().PageSize/4))
	}
	return records, err
}

func (b bucket) require(tx *bolt.Tx) error {
	if tx.Bucket([]byte(b)) == nil {
		return fmt.Errorf("%q is missing", b)
	}
	return nil
}

func (b bucket) put(tx *bolt.Tx, key, payload []byte) error {
	records, err := b.create(tx)
	if err != nil {
		return err
	}
	value := append(append(make([]byte, 0, len(payload)+5), recordVersion), payload...)
	return records.Put(key, binary.BigEndian.AppendUint32(value, b.checksum(key, value)))
}

func (b bucket) delete(tx *bolt.Tx, key []byte) error {
	if records := tx.Bucket([]byte(b)); records != nil {
		return records.Delete(key)
	}
	return nil
}

func (t twins) put(tx *bolt.Tx, key, payload []byte) error {
	return errors.Join(t[0].put(tx, key, payload), t[1].put(tx, key, payload))
}

// unseal checks a stored value and returns its payload, which lasts only as long as
// the transaction.
func (s *Store) unseal(b bucket, key, value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	err := s.guard(func() error { // a damaged length may reach beyond the file
		if end < 1 || b.checksum(key, value[:end]) != binary.BigEndian.Uint32(value[end:]) || value[0] != recordVersion {
			return fmt.Errorf("record %x in %q fails its checksum", key[:min(len(key), 32)], b)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return value[1:end], nil
}

// get returns the payload under key, if it is there and sound.
func (s *Store) get(tx *bolt.Tx, b bucket, key []byte) (payload []byte, found bool) {
	err := s.guard(func() error {
		records := tx.Bucket([]byte(b))
		if records == nil {
			return nil
		}
		value := records.Get(key)
		if value == nil {
			return nil
		}
		var err error
		payload, err = s.unseal(b, key, value)
		found = err == nil
		return err
	})
	if err != nil {
		s.passOver(err)
	}
	return payload, found
}

func (s *Store) getTwin(tx *bolt.Tx, t twins, key []byte) ([]byte, bool) {
	if payload, found := s.get(tx, t[0], key); found {
		return payload, true
	}
	return s.get(tx, t[1], key)
}

// maxStumbles is how many unreadable entries in a row end a walk through a bucket.
const maxStumbles = 64

// entries yields a bucket's raw keys and values, from a key on. It reports what it
// cannot read to broken, and steps over it if it can.
func (s *Store) entries(tx *bolt.Tx, b bucket, from []byte, broken func(error)) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var cursor *bolt.Cursor
		for stumbles := 0; stumbles < maxStumbles; {
			var key, value []byte
			err := s.guard(func() error {
				if cursor != nil {
					key, value = cursor.Next()
				} else if records := tx.Bucket([]byte(b)); records != nil {
					cursor = records.Cursor()
					key, value = cursor.Seek(from)
				}
				if bytes.Equal(key, ballast) && value != nil {
					key, value = cursor.Next()
				}
				return nil
			})
			if err != nil {
				broken(err)
				stumbles++
			} else if stumbles = 0; key == nil || !yield(key, value) {
				return
			}
		}
	}
}

// records yields the keys and payloads of a bucket's sound records, from a key on,
// and reports the others to damaged.
func (s *Store) records(tx *bolt.Tx, b bucket, from []byte, damaged func(error)) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, payload []byte) bool) {
		for key, value := range s.entries(tx, b, from, damaged) {
			if payload, err := s.unseal(b, key, value); err != nil {
				damaged(err)
			} else if !yield(key, payload) {
				return
			}
		}
	}
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func appendBytes(to, data []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(data))), data...)
}

// fields reads a payload front to back. The payload has passed its checksum, so it
// is well formed; were it not, the panic would surface as damage.
type fields []byte

func (f *fields) take(n int) []byte {
	taken := (*f)[:n:n]
	*f = (*f)[n:]
	return taken
}

func (f *fields) uvarint() uint64 {
	value, n := binary.Uvarint(*f)
	f.take(n)
	return value
}

func (f *fields) bytes() []byte { return f.take(int(f.uvarint())) }

func (f *fields) hash() job.Hash { return job.Hash(f.take(len(job.Hash{}))) }
