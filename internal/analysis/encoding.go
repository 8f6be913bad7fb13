package analysis

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// The first bytes of stored studies and answers. Every later version must read
// these, so the numbers in this package's cbor tags are never changed or reused.
const (
	specFormat = 1
	// largeSpecFormat is for a study with long lists, which are read where they lie: its
	// head, the lists' lengths, zeros up to a multiple of 8 bytes, and then the lists.
	largeSpecFormat = 2
	answerFormat    = 1
)

// Submission returns a study as a coordinator takes it.
func Submission(s *study.Study) job.Submission {
	submission := job.Submission{Name: s.Name, Key: s.Hash(), Spec: encodeSpec(s), Requires: s.Requires, Models: ExternalModels(s)}
	if submission.Spec[0] == largeSpecFormat {
		submission.Outline = encodeSpec(outline(*s))
	}
	return submission
}

// outline returns a study without the long lists of its data and models. It keeps
// their names, on which the reading of its formulas depends.
func outline(s study.Study) *study.Study {
	empty := func(d *study.Datum) {
		if len(d.Values) >= longList {
			d.Values, d.Sparse = nil, nil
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

func encodeSpec(s *study.Study) []byte {
	head, lists := s.Detach(longList)
	if len(lists) == 0 {
		head, blob := s.Encode()
		return append(appendSized([]byte{specFormat}, head), blob...)
	}
	parts, lengths := [][]byte{nil}, []int(nil)
	for _, list := range lists {
		parts, lengths = append(parts, bytesOf(list)), append(lengths, len(list))
	}
	lead := appendSized(appendSized([]byte{largeSpecFormat}, head), encode(lengths))
	parts[0] = append(lead, make([]byte, -len(lead)&7)...)
	return slices.Concat(parts...)
}

func readLargeSpec(spec []byte) (*study.Study, error) {
	head, rest, err := cutSized(spec[1:])
	if err != nil {
		return nil, err
	}
	encoded, rest, err := cutSized(rest)
	var lengths []int
	if err := cmp.Or(err, decode(encoded, &lengths)); err != nil {
		return nil, err
	}
	values, lists := floatsOf(rest[len(rest)%8:]), [][]float64(nil)
	for _, length := range lengths {
		if length < 0 || length > len(values) {
			return nil, errCutShort
		}
		lists, values = append(lists, values[:length:length]), values[length:]
	}
	return study.Attach(head, lists)
}

var errCutShort = errors.New("a stored study is cut short")

func appendSized(data, part []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(part))), part...)
}

// cutSized returns what appendSized added at the start of data, and the rest.
func cutSized(data []byte) (part, rest []byte, err error) {
	length, width := binary.Uvarint(data)
	if width <= 0 || length > uint64(len(data)-width) {
		return nil, nil, errCutShort
	}
	return data[width:][:length], data[width:][length:], nil
}

// ReadSpec returns the study in a [job.Submission.Spec]. The two may share memory.
func ReadSpec(spec []byte) (*study.Study, error) {
	if len(spec) > 0 && spec[0] == largeSpecFormat {
		return readLargeSpec(spec)
	}
	spec, err := afterFormat(spec, specFormat, "study")
	if err != nil {
		return nil, err
	}
	head, blob, err := cutSized(spec)
	if err != nil {
		return nil, err
	}
	return study.Decode(head, blob)
}

func afterFormat(data []byte, format byte, what string) ([]byte, error) {
	switch {
	case len(data) == 0:
		return nil, fmt.Errorf("a stored %s is empty", what)
	case data[0] != format:
		return nil, fmt.Errorf("a stored %s has format %d, and this version reads format %d; use a newer bip", what, data[0], format)
	}
	return data[1:], nil
}

// conflictSection names the only section of an infeasible point's answer.
const conflictSection = "conflict"

// appendSection adds a named value to an answer, which may be nil. An answer is
// its format and then, for each section, a length, a name and a CBOR value.
func appendSection(answer []byte, name string, value any) []byte {
	if answer == nil {
		answer = []byte{answerFormat}
	}
	return appendEncoded(slices.Concat(answer, []byte{byte(len(name))}, []byte(name)), value)
}

// encode returns a value of one of this package's types as CBOR, which cannot fail.
func encode(value any) []byte { return appendEncoded(nil, value) }

func appendEncoded(data []byte, value any) []byte {
	buffer := bytes.NewBuffer(data)
	if err := cbor.MarshalToBuffer(value, buffer); err != nil {
		panic(err)
	}
	return buffer.Bytes()
}

// decoder takes lists as long as a field, and text as the user wrote it.
var decoder, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()

func decode(data []byte, value any) error { return decoder.Unmarshal(data, value) }

func readAnswer(s *study.Study, answer job.Answer) (*Point, error) {
	point := &Point{Index: answer.Point, State: answer.State, Partial: answer.State == job.Running, study: s}
	switch {
	case answer.State == job.Failed:
		point.Failure = string(answer.Body)
	case point.Partial && len(answer.Body) == 0:
	default:
		if err := point.readSections(answer.Body); err != nil {
			return nil, err
		}
	}
	return point, nil
}

func (p *Point) readSections(body []byte) error {
	rest, err := afterFormat(body, answerFormat, "answer")
	for err == nil && len(rest) > 0 {
		end := min(1+int(rest[0]), len(rest))
		name := rest[1:end]
		var value any
		if string(name) == conflictSection {
			value = &p.Conflict
		} else if i := slices.IndexFunc(registry, func(a *analysis) bool { return a.name == string(name) }); i >= 0 {
			found := registry[i].newFinding()
			p.findings, value = append(p.findings, namedFinding{registry[i].name, found}), found
		} else {
			return fmt.Errorf("a stored answer holds the analysis %q, which this version lacks; use a newer bip", name)
		}
		if rest, err = decoder.UnmarshalFirst(rest[end:], value); err != nil {
			return fmt.Errorf("a stored answer cannot be read: %w", err)
		}
	}
	return err
}
