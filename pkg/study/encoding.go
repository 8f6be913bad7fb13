package study

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/internal/numeric"
)

const (
	// formatVersion is the first byte of an encoded study. It rises when a
	// reader of the old version would misread the new.
	formatVersion = 1
	// inlineValues is the longest list of numbers that stays out of the blob.
	inlineValues = 256
)

// envelope is what follows the version byte.
type envelope struct {
	Study *Study `cbor:"1,keyasint"`
	// Moved holds {index, length} for each of Study.lists that is in the blob.
	Moved  [][2]int `cbor:"2,keyasint,omitempty"`
	Digest []byte   `cbor:"3,keyasint,omitempty"`
}

var (
	encoder = must.Get(cbor.EncOptions{ShortestFloat: cbor.ShortestFloat16}.EncMode())
	// A field from a later version may change what the study means, so it is
	// refused rather than skipped. File names need not be UTF-8.
	decoder = must.Get(cbor.DecOptions{
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		MaxArrayElements:  MaxRows,
		UTF8:              cbor.UTF8DecodeInvalid,
	}.DecMode())
)

// Encode returns the stored form of s; equal studies give equal bytes. Long
// lists of numbers go to blob, which is nil when there are none, so that they
// can be kept and sent once. The head holds the blob's digest, and so
// identifies the whole study.
func (s *Study) Encode() (head, blob []byte) {
	e, lists := s.detach(inlineValues + 1)
	if lists != nil {
		blob = numeric.Bytes(slices.Concat(lists...))
		digest := sha256.Sum256(blob)
		e.Digest = digest[:]
	}
	return e.encode(), blob
}

// Decode is the inverse of [Study.Encode].
func Decode(head, blob []byte) (*Study, error) {
	e, err := decodeEnvelope(head)
	if err != nil {
		return nil, err
	}
	if digest := sha256.Sum256(blob); e.Digest != nil && !slices.Equal(e.Digest, digest[:]) {
		return nil, errors.New("the stored study's data are missing or damaged")
	}
	lists := make([][]float64, len(e.Moved))
	for i, moved := range e.Moved {
		if moved[1] < 0 || moved[1] > len(blob)/8 {
			return nil, errMismatch
		}
		lists[i] = make([]float64, moved[1])
		blob = blob[copy(numeric.Bytes(lists[i]), blob):]
	}
	return e.attach(lists)
}

// Detach is [Study.Encode] for a caller that keeps each list of at least long numbers
// by itself. They are not copied, and the head does not identify them.
func (s *Study) Detach(long int) (head []byte, lists [][]float64) {
	e, lists := s.detach(long)
	return e.encode(), lists
}

// Attach is the inverse of [Study.Detach].
func Attach(head []byte, lists [][]float64) (*Study, error) {
	e, err := decodeEnvelope(head)
	if err != nil {
		return nil, err
	}
	return e.attach(lists)
}

func (s *Study) detach(long int) (e envelope, lists [][]float64) {
	e.Study = s.clone()
	for i, list := range e.Study.lists() {
		if len(*list) >= long {
			e.Moved, lists = append(e.Moved, [2]int{i, len(*list)}), append(lists, *list)
			*list = nil
		}
	}
	return e, lists
}

var errMismatch = errors.New("the stored study does not match its data")

func (e envelope) attach(lists [][]float64) (*Study, error) {
	places := e.Study.lists()
	for i, moved := range e.Moved {
		if moved[0] < 0 || moved[0] >= len(places) || i >= len(lists) || len(lists[i]) != moved[1] {
			return nil, errMismatch
		}
		*places[moved[0]] = lists[i]
	}
	return e.Study, nil
}

func (e envelope) encode() []byte {
	return append([]byte{formatVersion}, must.Get(encoder.Marshal(e))...)
}

func decodeEnvelope(head []byte) (envelope, error) {
	e := envelope{Study: new(Study)}
	if len(head) == 0 {
		return e, errors.New("the stored study is empty")
	}
	if head[0] != formatVersion {
		return e, fmt.Errorf("the stored study has format %d, and this version reads format %d; use a newer bip", head[0], formatVersion)
	}
	if err := decoder.Unmarshal(head[1:], &e); err != nil || e.Study == nil {
		return e, errors.Join(errors.New("the stored study is damaged, or was written by a newer bip"), err)
	}
	return e, nil
}
