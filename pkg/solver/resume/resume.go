// Package resume lets an ordinary function with nested loops be saved between two
// steps, and carried on later to the same bits.
//
// Each long loop is a call of [Loop], with all its progress in one value. A saved
// [Trail] holds those values. To carry on, the function is run again from its start:
// the code between loops is repeated, and each loop takes up its saved value.
package resume

import (
	"bytes"
	"encoding/gob"
	"errors"
)

// A Trail records the loops of one run of a deterministic function. A nil Trail
// records nothing and never pauses.
type Trail struct {
	// Pause, if set, is called between steps, when the trail may be saved. An error
	// from it ends every loop.
	Pause func() error

	loops []loop
	saved []savedLoop
}

type loop struct {
	state any
	done  bool
}

type savedLoop struct {
	State []byte
	Done  bool
}

// Loop calls step until it is done. The exported fields of state must hold all its
// progress. A step may run loops of its own, if it changes state only after the last
// of them. The trail keeps state until the enclosing step ends, so whatever a second
// run would read from it must be left as it is.
func Loop[S any](t *Trail, state *S, step func() (done bool, err error)) error {
	if t == nil {
		for {
			if done, err := step(); done || err != nil {
				return err
			}
		}
	}
	depth := len(t.loops)
	t.loops = append(t.loops, loop{state: state})
	if len(t.saved) > 0 {
		*state = *new(S) // gob leaves out zero fields
		if err := gob.NewDecoder(bytes.NewReader(t.saved[0].State)).Decode(state); err != nil {
			return err
		}
		t.loops[depth].done, t.saved = t.saved[0].Done, t.saved[1:]
	}
	for !t.loops[depth].done {
		done, err := step()
		if err != nil {
			return err
		}
		clear(t.loops[depth+1:])
		t.loops, t.loops[depth].done = t.loops[:depth+1], done
		if err := t.Yield(); err != nil {
			return err
		}
	}
	return nil
}

// Yield offers a pause in the midst of work that is not saved, and that a second run repeats.
func (t *Trail) Yield() error {
	if t == nil || t.Pause == nil {
		return nil
	}
	return t.Pause()
}

// Once is a loop of one step, which keeps the outcome of do in place of do's own loops.
func Once[S any](t *Trail, do func() (S, error)) (*S, error) {
	state := new(S)
	return state, Loop(t, state, func() (_ bool, err error) {
		*state, err = do()
		return true, err
	})
}

// MarshalBinary saves the trail. Call it only during Pause, or before the run begins.
func (t *Trail) MarshalBinary() ([]byte, error) {
	var saved []savedLoop
	for _, l := range t.loops {
		var state bytes.Buffer
		if err := gob.NewEncoder(&state).Encode(l.state); err != nil {
			return nil, err
		}
		saved = append(saved, savedLoop{state.Bytes(), l.done})
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(append(saved, t.saved...))
	return out.Bytes(), err
}

// UnmarshalBinary makes the next run carry on from a saved trail.
func (t *Trail) UnmarshalBinary(data []byte) error {
	if len(t.loops) > 0 {
		return errors.New("resume: the trail is in use")
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(&t.saved)
}
