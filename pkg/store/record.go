package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"

	bolt "go.etcd.io/bbolt"
)

// bucket names a top-level bbolt bucket. One that does not exist yet is empty.
type bucket string

// twins is a pair of buckets that hold the same records.
type twins [2]bucket

const (
	answerBucket     bucket = "answers"
	checkpointBucket bucket = "checkpoints"
	resultBucket     bucket = "results"
	indexBucket      bucket = "index"
	markBucket       bucket = "marks"
)

var (
	headerTwins   = twins{"header", "header.copy"}
	revisionTwins = twins{"revisions", "revisions.copy"}
	specTwins     = twins{"specs", "specs.copy"}
)

// recordVersion starts every record, and a checksum ends it.
const recordVersion = 1

// packSize is the size at which a record of many results or answers is closed.
const packSize = 32 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, contents []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, contents)
}

func (b bucket) create(tx *bolt.Tx) (*bolt.Bucket, error) {
	return tx.CreateBucketIfNotExists([]byte(b))
}

func (b bucket) put(tx *bolt.Tx, key, payload []byte) error {
	records, err := b.create(tx)
	if err != nil {
		return err
	}
	value := append(append(make([]byte, 0, len(payload)+5), recordVersion), payload...)
	return records.Put(key, binary.BigEndian.AppendUint32(value, checksum(key, value)))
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
		if end < 1 || checksum(key, value[:end]) != binary.BigEndian.Uint32(value[end:]) || value[0] != recordVersion {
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

// entries yields a bucket's raw keys and values, from a key on. An unreadable page
// ends it, and is reported to broken.
func (s *Store) entries(tx *bolt.Tx, b bucket, from []byte, broken func(error)) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var cursor *bolt.Cursor
		for {
			var key, value []byte
			err := s.guard(func() error {
				if cursor != nil {
					key, value = cursor.Next()
				} else if records := tx.Bucket([]byte(b)); records != nil {
					cursor = records.Cursor()
					key, value = cursor.Seek(from)
				}
				return nil
			})
			if err != nil {
				broken(err)
			}
			if key == nil || !yield(key, value) {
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
