package store

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// value is a body of any size within a record, with the blobs that go with it.
type value struct {
	// The body is inline, unless file names a blob.
	inline []byte
	file   *job.Hash
	bulk   []job.Hash
}

// A value is a byte string, unless it begins with one of these lengths, which no
// record can have. A hash follows each: that of a bulk blob, before the rest of the
// value, or that of the body.
const (
	bulkMark = 1<<31 + iota
	fileMark
)

func appendValue(to []byte, v value) []byte {
	for _, hash := range v.bulk {
		to = append(binary.AppendUvarint(to, bulkMark), hash[:]...)
	}
	if v.file != nil {
		return append(binary.AppendUvarint(to, fileMark), v.file[:]...)
	}
	return appendBytes(to, v.inline)
}

func (f *fields) value() (v value) {
	for {
		switch length := f.uvarint(); length {
		case bulkMark:
			v.bulk = append(v.bulk, f.hash())
		case fileMark:
			v.file = new(f.hash())
			return v
		default:
			v.inline = f.take(int(length))
			return v
		}
	}
}

// blobs returns all that the value names.
func (v value) blobs() []job.Hash {
	if v.file == nil {
		return v.bulk
	}
	return append(slices.Clip(v.bulk), *v.file)
}

// newValue puts a large body in a file.
func (s *Store) newValue(body []byte, bulk []job.Hash) (value, error) {
	if len(body) <= maxInline {
		return value{inline: body, bulk: bulk}, nil
	}
	hash := job.NewBlob(body).Hash
	return value{file: &hash, bulk: bulk}, s.writeFile(blobName(hash), hash, body)
}

// body returns a value's body, provided that none of its blobs is missing.
func (s *Store) body(v value) (body []byte, found bool) {
	for _, hash := range v.bulk {
		if !s.hasBlob(hash) {
			s.passOver(fmt.Errorf("file %s is missing", blobName(hash)))
			return nil, false
		}
	}
	if v.file == nil {
		return v.inline, true
	}
	body, err := s.Blob(*v.file)
	if err != nil {
		s.passOver(err)
	}
	return body, err == nil
}

// values yields every value in the store's sound records.
func (s *Store) values(tx *bolt.Tx, damaged func(error)) iter.Seq[value] {
	readers := map[bucket]func(*fields) value{
		answerBucket:     func(f *fields) value { f.take(1); return f.value() },
		resultBucket:     func(f *fields) value { return f.result().value },
		checkpointBucket: func(f *fields) value { return value{file: f.checkpoint().file} },
		journalBucket:    func(f *fields) value { f.bytes(); return f.value() },
	}
	return func(yield func(value) bool) {
		for b, read := range readers {
			for _, payload := range s.records(tx, b, nil, damaged) {
				for f := fields(payload); len(f) > 0; {
					if !yield(read(&f)) {
						return
					}
				}
			}
		}
	}
}

// files returns the hash of each file that the records name, by the file's name.
func (s *Store) files(tx *bolt.Tx, revisions []Revision, damaged func(error)) map[string]job.Hash {
	files := map[string]job.Hash{}
	for hash := range specsOf(revisions) {
		if _, inline := s.getTwin(tx, specTwins, hash[:]); !inline {
			for _, name := range specNames(hash) {
				files[name] = hash
			}
		}
	}
	for v := range s.values(tx, damaged) {
		for _, hash := range v.blobs() {
			files[blobName(hash)] = hash
		}
	}
	return files
}
