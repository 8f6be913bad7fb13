package bus

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"slices"
)

// A message is gob, which copies a large field several times at each end. Plain bytes
// therefore travel as they are, and so does the cargo of a message that has any: first
// the cargo, then the rest, then the cargo's length.
type (
	laden interface {
		unload() (rest any, cargo []byte)
	}
	loadable interface{ load(cargo []byte) }
)

func encode(message any) ([]byte, error) {
	switch m := message.(type) {
	case []byte:
		return m, nil
	case laden:
		rest, cargo := m.unload()
		data, err := encodeGob(rest)
		return slices.Concat(cargo, data, binary.BigEndian.AppendUint64(nil, uint64(len(cargo)))), err
	}
	return encodeGob(message)
}

func encodeGob(message any) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(message)
	return data.Bytes(), err
}

// decode sets what message points to, which may then share data.
func decode(data []byte, message any) error {
	switch m := message.(type) {
	case *[]byte:
		*m = data
		return nil
	case loadable:
		end := len(data) - 8
		if end < 0 || binary.BigEndian.Uint64(data[end:]) > uint64(end) {
			return fmt.Errorf("unreadable message of %d bytes", len(data))
		}
		size := binary.BigEndian.Uint64(data[end:])
		m.load(data[:size:size])
		data = data[size:end]
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(message); err != nil {
		return fmt.Errorf("unreadable message: %w", err)
	}
	return nil
}
