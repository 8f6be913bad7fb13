package study

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"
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
	encoder = must(cbor.EncOptions{ShortestFloat: cbor.ShortestFloat16}.EncMode())
	// A field from a later version may change what the study means, so it is
	// refused rather than skipped. File names need not be UTF-8.
	decoder = must(cbor.DecOptions{
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		MaxArrayElements:  MaxRows,
		UTF8:              cbor.UTF8DecodeInvalid,
	}.DecMode())
)

// must is for calls that fail only if this package's own types or options are wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Encode returns the stored form of s; equal studies give equal bytes. Long
// lists of numbers go to blob, which is nil when there are none, so that they
// can be kept and sent once. The head holds the blob's digest, and so
// identifies the whole study.
func (s *Study) Encode() (head, blob []byte) {
	head, lists := s.digest()
	for _, list := range lists {
		blob = must(binary.Append(blob, binary.LittleEndian, list))
	}
	return head, blob
}

// digest returns the head of [Study.Encode], and the lists that make its blob.
func (s *Study) digest() (head []byte, lists [][]float64) {
	e, lists := s.detach(inlineValues + 1)
	if lists != nil {
		digest, buffer := sha256.New(), []byte(nil)
		for _, list := range lists {
			for chunk := range slices.Chunk(list, 4096) {
				buffer = must(binary.Append(buffer[:0], binary.LittleEndian, chunk))
				digest.Write(buffer)
			}
		}
		e.Digest = digest.Sum(nil)
	}
	return e.encode(), lists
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
		blob = blob[must(binary.Decode(blob, binary.LittleEndian, lists[i])):]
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

func (e envelope) encode() []byte { return append([]byte{formatVersion}, must(encoder.Marshal(e))...) }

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

// lists returns every list of numbers in s, in a fixed order.
func (s *Study) lists() []*[]float64 {
	var lists []*[]float64
	for i := range s.Data {
		lists = append(lists, &s.Data[i].Values)
	}
	for i := range s.Sweep {
		lists = append(lists, &s.Sweep[i].List)
	}
	for i := range s.Unknowns {
		lists = append(lists, &s.Unknowns[i].Starts)
	}
	for _, d := range s.arrays()[len(s.Data):] {
		if lists = append(lists, &d.Values); d.Sparse != nil {
			lists = append(lists, &d.Sparse.Cells)
		}
	}
	return lists
}

// arrays returns the data of s, and then those of its variants and its settings.
func (s *Study) arrays() []*Datum {
	var arrays []*Datum
	for i := range s.Data {
		arrays = append(arrays, &s.Data[i])
	}
	for _, variant := range s.Stability.Against {
		for i := range variant.Data {
			arrays = append(arrays, &variant.Data[i])
		}
	}
	for _, setting := range s.settings() {
		arrays = append(arrays, &setting.Datum)
	}
	return arrays
}

// Sources returns each file that the study's numbers came from, once.
func (s *Study) Sources() []Source {
	var sources []Source
	for _, d := range s.arrays() {
		if d.Source.Digest != nil && !slices.ContainsFunc(sources, func(known Source) bool { return known.File == d.Source.File }) {
			sources = append(sources, d.Source)
		}
	}
	return sources
}

// Values counts the numbers in the study's data, models and options.
func (s *Study) Values() (count int) {
	for _, d := range s.arrays() {
		count += len(d.Values)
	}
	return count
}

// clone copies s deeply enough that its entries can be changed. Lists of
// numbers are shared.
func (s *Study) clone() *Study {
	c := *s
	c.Unknowns = slices.Clone(s.Unknowns)
	c.Data = slices.Clone(s.Data)
	c.Defines = slices.Clone(s.Defines)
	c.Likelihood = slices.Clone(s.Likelihood)
	c.Prior = slices.Clone(s.Prior)
	c.Constraints = slices.Clone(s.Constraints)
	c.Quantities = slices.Clone(s.Quantities)
	c.Sweep = slices.Clone(s.Sweep)
	c.NextExperiment.Candidates = slices.Clone(s.NextExperiment.Candidates)
	c.Models = slices.Clone(s.Models)
	c.Risk.Truth = slices.Clone(s.Risk.Truth)
	c.Stability.Against = slices.Clone(s.Stability.Against)
	for i := range c.Stability.Against {
		variant := &c.Stability.Against[i]
		variant.Data, variant.Models = slices.Clone(variant.Data), slices.Clone(variant.Models)
	}
	for _, d := range c.arrays() {
		if d.Sparse != nil {
			d.Sparse = new(*d.Sparse)
		}
	}
	return &c
}

// Content returns s with only what decides its numbers: no name, places,
// sources, unusable columns or required tags. Its encoding suits the key of a
// cached result.
func (s *Study) Content() *Study {
	c := s.clone()
	c.Name, c.Place, c.Requires = "", Place{}, nil
	for _, name := range analysisNames {
		*c.listing(name).place = Place{}
	}
	c.Data = slices.DeleteFunc(c.Data, func(d Datum) bool { return d.Fault != nil })
	for _, d := range c.arrays() {
		d.Place, d.Source = Place{}, Source{}
	}
	models := [][]Model{c.Models}
	for i, variant := range c.Stability.Against {
		c.Stability.Against[i].Place, models = Place{}, append(models, variant.Models)
	}
	for _, list := range models {
		for i := range list {
			list[i].Place = Place{}
		}
	}
	for i := range c.Unknowns {
		c.Unknowns[i].Place = Place{}
	}
	for i := range c.Constraints {
		c.Constraints[i].Place = Place{}
	}
	for i := range c.Sweep {
		c.Sweep[i].Place = Place{}
	}
	for _, entries := range [][]Entry{c.Defines, c.Likelihood, c.Prior, c.Quantities, c.NextExperiment.Candidates} {
		for i := range entries {
			entries[i].Place = Place{}
		}
	}
	return c
}

// Hash identifies a study by its [Study.Content], its required tags and the
// bytes of its data files. Its name, comments, layout and paths do not count.
func (s *Study) Hash() [sha256.Size]byte {
	content := s.Content()
	content.Requires = s.Requires
	text, _ := content.digest()
	for _, d := range s.arrays() {
		text = append(text, d.Source.Digest...)
	}
	return sha256.Sum256(text)
}
