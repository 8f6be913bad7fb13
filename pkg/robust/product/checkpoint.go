package product

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/bip/bip/pkg/robust"
)

// checkpoint is a search between steps.
type checkpoint struct {
	Version, Variables, Rows, Part, Parts int

	State       state
	Evaluations int64
	Overflowed  bool
	Relaxed     []byte
}

func (s *search) header() checkpoint {
	return checkpoint{Version: robust.Version, Variables: len(s.axes), Rows: len(s.rows), Part: s.part, Parts: s.parts}
}

// MarshalBinary returns a checkpoint.
func (s *search) MarshalBinary() (data []byte, err error) {
	c := s.header()
	c.State, c.Evaluations, c.Overflowed = s.state, s.evaluations, s.overflowed
	if s.relaxed != nil {
		if c.Relaxed, err = s.relaxed.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	var buffer bytes.Buffer
	err = gob.NewEncoder(&buffer).Encode(c)
	return buffer.Bytes(), err
}

// UnmarshalBinary restores a checkpoint into a new search on the same problem with
// the same options.
func (s *search) UnmarshalBinary(data []byte) (err error) {
	var c checkpoint
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&c); err != nil {
		return fmt.Errorf("unreadable checkpoint: %w", err)
	}
	if h := s.header(); c.Version != h.Version || c.Variables != h.Variables || c.Rows != h.Rows || c.Part != h.Part || c.Parts != h.Parts {
		return errors.New("the checkpoint is of another problem or version")
	}
	s.state, s.evaluations, s.overflowed, s.relaxed = c.State, c.Evaluations, c.Overflowed, nil
	if len(c.Relaxed) == 0 {
		return nil
	}
	if s.relaxed, err = s.relax(); err != nil {
		return err
	}
	return s.relaxed.UnmarshalBinary(c.Relaxed)
}
