package robust

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
)

// checkpoint is a search between steps. The pool's columns are computed again
// from their positions.
type checkpoint struct {
	Version, Dim, Rows int
	State              state
	Overflowed         bool
	Evaluations        int64

	Positions []float64
	// The rest is the linear program's, for the columns that are not atoms.
	Target, Blend, Cost []float64
	Barred              []bool
	Basis               []int
}

// MarshalBinary returns a checkpoint.
func (s *Search) MarshalBinary() ([]byte, error) {
	m, lp := s.master, s.master.lp
	c := checkpoint{
		Version: Version, Dim: s.space.Dim(), Rows: len(s.rows), State: s.state, Evaluations: s.evaluations, Overflowed: s.overflowed,
		Target: lp.Target, Blend: lp.Column(m.blend()), Basis: lp.Basis,
		Cost: lp.Cost[:m.column(0)], Barred: lp.Barred[:m.column(0)],
	}
	for a := range m.atoms {
		c.Positions = append(c.Positions, m.position(a)...)
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(c)
	return data.Bytes(), err
}

// UnmarshalBinary restores a checkpoint into a new search on the same problem
// with the same options.
func (s *Search) UnmarshalBinary(data []byte) error {
	var c checkpoint
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&c); err != nil {
		return fmt.Errorf("unreadable checkpoint: %w", err)
	}
	if c.Version == Version && c.Dim == s.space.Dim() {
		s.state = c.State
		s.compile()
	}
	if c.Version != Version || c.Dim != s.space.Dim() || c.Rows != len(s.rows) {
		return errors.New("the checkpoint is of another problem or version")
	}
	m := s.master
	if s.RowScale != nil {
		m.setScales(s.RowScale)
	}
	for x := range slices.Chunk(c.Positions, max(1, c.Dim)) {
		if !m.add(x) {
			return errors.New("the checkpoint has a point that this problem does not allow")
		}
	}
	copy(m.lp.Target, c.Target)
	copy(m.lp.Column(m.blend()), c.Blend)
	copy(m.lp.Cost, c.Cost)
	copy(m.lp.Barred, c.Barred)
	copy(m.lp.Basis, c.Basis)
	s.evaluations, s.overflowed = c.Evaluations, c.Overflowed
	if s.sides != nil {
		s.climber.within = s.reached(s.Stage)
	}
	return nil
}
