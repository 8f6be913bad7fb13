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

// Pieces are the bytes of one message, end to end. They spare a large one a copy.
type Pieces [][]byte

func (p Pieces) size() (size int) {
	for _, piece := range p {
		size += len(piece)
	}
	return size
}

// part returns the bytes from an offset on, but at most so many.
func (p Pieces) part(offset, most int) (part []byte) {
	for _, piece := range p {
		passed := min(offset, len(piece))
		piece, offset = piece[passed:], offset-passed
		if piece = piece[:min(len(piece), most-len(part))]; len(part) == 0 {
			part = slices.Clip(piece)
		} else {
			part = append(part, piece...)
		}
	}
	return part
}

func encode(message any) (Pieces, error) {
	switch m := message.(type) {
	case []byte:
		return Pieces{m}, nil
	case laden:
		rest, cargo := m.unload()
		lengths := make([]int, len(cargo))
		for i, piece := range cargo {
			lengths[i] = len(piece)
		}
		data, err := encodeGob(rest, lengths)
		return append(cargo, binary.BigEndian.AppendUint64(data, uint64(Pieces(cargo).size()))), err
	}
	data, err := encodeGob(message)
	return Pieces{data}, err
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
