package analysis

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/internal/numeric"
)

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

func afterFormat(data []byte, format byte, what string) ([]byte, error) {
	switch {
	case len(data) == 0:
		return nil, fmt.Errorf("a stored %s is empty", what)
	case data[0] != format:
		return nil, fmt.Errorf("a stored %s has format %d, and this version reads format %d; use a newer bip", what, data[0], format)
	}
	return data[1:], nil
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

// packed is a list of numbers as bytes. Inside a record it is copied whole, and
// taken apart only if someone looks at it.
type packed []byte

func (p packed) add(values ...float64) packed { return append(p, numeric.Bytes(values)...) }

func (p packed) values() []float64 {
	values := make([]float64, len(p)/8)
	copy(numeric.Bytes(values), p)
	return values
}
