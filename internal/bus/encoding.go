package bus

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"slices"
)

// A message is gob, which copies a large field several times at each end. Plain bytes
// therefore travel as they are, and so does the cargo of a message that has any: first
// the cargo's pieces, then the rest and their lengths as gob, then the cargo's length.
type (
	laden interface {
		unload() (rest any, cargo [][]byte)
	}
	// A loadable says where its cargo goes, once the rest of it is there.
	loadable interface{ holds() []*[]byte }
)

func encode(message any) ([]byte, error) {
	switch m := message.(type) {
	case []byte:
		return m, nil
	case laden:
		rest, cargo := m.unload()
		lengths, size := make([]int, len(cargo)), 0
		for i, piece := range cargo {
			lengths[i], size = len(piece), size+len(piece)
		}
		data, err := encodeGob(rest, lengths)
		return slices.Concat(append(cargo, data, binary.BigEndian.AppendUint64(nil, uint64(size)))...), err
	}
	return encodeGob(message)
}

func encodeGob(values ...any) ([]byte, error) {
	var data bytes.Buffer
	encoder := gob.NewEncoder(&data)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}

// decode sets what message points to, which may then share data.
func decode(data []byte, message any) (err error) {
	switch m := message.(type) {
	case *[]byte:
		*m = data
	case loadable:
		err = load(data, m)
	default:
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(message)
	}
	if err != nil {
		return fmt.Errorf("unreadable message: %w", err)
	}
	return nil
}

func load(data []byte, message loadable) error {
	end := len(data) - 8
	if end < 0 || binary.BigEndian.Uint64(data[end:]) > uint64(end) {
		return io.ErrUnexpectedEOF
	}
	cargo := data[:binary.BigEndian.Uint64(data[end:])]
	decoder := gob.NewDecoder(bytes.NewReader(data[len(cargo):end]))
	var lengths []int
	if err := cmp.Or(decoder.Decode(message), decoder.Decode(&lengths)); err != nil {
		return err
	}
	for i, hold := range message.holds() {
		if i >= len(lengths) || lengths[i] < 0 || lengths[i] > len(cargo) {
			return io.ErrUnexpectedEOF
		}
		*hold, cargo = slices.Clip(cargo[:lengths[i]]), cargo[lengths[i]:]
	}
	return nil
}
