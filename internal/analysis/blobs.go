package analysis

import (
	"unsafe"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// blobs holds the blob of each long list that has been met, so that none is hashed twice.
type blobs map[listKey]*job.Blob

// A listKey knows a list by its memory.
type listKey struct {
	first  *float64
	length int
}

func keyOf(list []float64) listKey { return listKey{unsafe.SliceData(list), len(list)} }

func (b blobs) of(list []float64) *job.Blob {
	key := keyOf(list)
	if b[key] == nil {
		b[key] = job.NewBlob(numeric.Bytes(list))
	}
	return b[key]
}

// hash is [study.Study.Hash].
func (b blobs) hash(s *study.Study) job.Hash {
	return s.HashWith(func(list []float64) [len(job.Hash{})]byte { return b.of(list).Hash })
}

// fetch reads a list from bulk, unless it is in memory.
func (b blobs) fetch(hash job.Hash, bulk job.BlobReader) ([]float64, error) {
	for _, known := range b {
		if known.Hash == hash {
			return numeric.Floats(known.Data), nil
		}
	}
	data, err := bulk(hash)
	return numeric.Floats(data), err
}
