package analysis

import (
	"cmp"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// The first byte of a spec, which is a stored study. Every later version must read these.
const (
	// shortSpec is followed by the two parts of [study.Study.Encode].
	shortSpec = 1 + iota
	// longSpec is for a study with long lists, which are read where they lie. It is followed by
	// the study's head, a [storedList] for each, zeros up to a multiple of 8 bytes, and the
	// lists that are not in the submission's bulk.
	longSpec
)

const (
	// longList is the length from which a list of numbers is kept apart from its study's head.
	longList = 4096
	// bulkList is the length from which it is worth a file of its own, and so is never copied.
	bulkList = 1 << 17
)

type storedList struct {
	Hash job.Hash `cbor:"1,keyasint"`
	// Inline is the list's length, or 0 if it is in the bulk.
	Inline int `cbor:"2,keyasint,omitempty"`
}

// outline returns a study without the long lists of its data and models. It keeps
// their names, on which the reading of its formulas depends.
func outline(s study.Study) *study.Study {
	empty := func(d *study.Datum) {
		if len(d.Values) >= longList {
			d.Values, d.Sparse, d.Source.Header = nil, nil, nil
		}
	}
	s.Data, s.Models = slices.Clone(s.Data), slices.Clone(s.Models)
	for i := range s.Data {
		empty(&s.Data[i])
	}
	for i := range s.Models {
		empty(&s.Models[i].Numbers.Datum)
	}
	return &s
}

func (b blobs) encodeSpec(s *study.Study) (spec []byte, bulk []*job.Blob) {
	head, lists := s.Detach(longList)
	if len(lists) == 0 {
		head, blob := s.Encode()
		return append(appendSized([]byte{shortSpec}, head), blob...), nil
	}
	parts, stored := [][]byte{nil}, make([]storedList, len(lists))
	for i, list := range lists {
		blob := b.of(list)
		if stored[i].Hash = blob.Hash; len(list) < bulkList {
			parts, stored[i].Inline = append(parts, blob.Data), len(list)
		} else if !slices.Contains(stored[:i], stored[i]) {
			bulk = append(bulk, blob)
		}
	}
	lead := appendSized(appendSized([]byte{longSpec}, head), encode(stored))
	parts[0] = append(lead, make([]byte, -len(lead)&7)...)
	return slices.Concat(parts...), bulk
}

// readSpec returns the study in a spec, with which it shares memory, and notes the blobs of its lists.
func (b blobs) readSpec(spec []byte, bulk job.BlobReader) (*study.Study, error) {
	if len(spec) > 0 && spec[0] == longSpec {
		return b.readLongSpec(spec, bulk)
	}
	spec, err := afterFormat(spec, shortSpec, "study")
	if err != nil {
		return nil, err
	}
	head, blob, err := cutSized(spec)
	if err != nil {
		return nil, err
	}
	return study.Decode(head, blob)
}

func (b blobs) readLongSpec(spec []byte, bulk job.BlobReader) (*study.Study, error) {
	head, rest, err := cutSized(spec[1:])
	if err != nil {
		return nil, err
	}
	encoded, rest, err := cutSized(rest)
	var stored []storedList
	if err := cmp.Or(err, decode(encoded, &stored)); err != nil {
		return nil, err
	}
	values, lists := numeric.Floats(rest[len(rest)%8:]), make([][]float64, len(stored))
	for i, list := range stored {
		if list.Inline < 0 || list.Inline > len(values) {
			return nil, errCutShort
		}
		if lists[i], values = slices.Clip(values[:list.Inline]), values[list.Inline:]; list.Inline == 0 {
			if lists[i], err = b.fetch(list.Hash, bulk); err != nil {
				return nil, err
			}
		}
		b[keyOf(lists[i])] = &job.Blob{Hash: list.Hash, Data: numeric.Bytes(lists[i])}
	}
	return study.Attach(head, lists)
}
