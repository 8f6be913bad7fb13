package sample

import (
	"errors"
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/solver/mcmc"
)

// stateVersion changes whenever a saved state would be read otherwise.
const stateVersion = 2

var errOtherState = errors.New("the saved state is of another study, method or version")

type chainState struct {
	Version int
	// Steps counts those of the Round.
	Round, Steps int
	// Climb is how much higher the density is at the end of the last round than in
	// its middle. While that is much, the round has Repeats.
	Climb   float64
	Repeats int
	// Z is nil before the first step. Held is x, if Z does not determine it.
	Z, Held []float64
	// Carried is the standard form of a field that is carried along.
	Carried    []float64 `cbor:",omitempty"`
	LogDensity float64
	// Totals has sums in place of the means.
	Totals Stats

	Evaluations    int64
	Random         []byte
	Links, Kernels []cbor.RawMessage
	Mixture        *scaleMixture
}

func (c *Chain) kernels() []mcmc.Kernel {
	kernels := make([]mcmc.Kernel, len(c.stages))
	for i, stage := range c.stages {
		kernels[i] = stage.inner()
	}
	return kernels
}

// MarshalBinary returns the chain's whole state.
func (c *Chain) MarshalBinary() ([]byte, error) {
	state := c.state
	if state.Evaluations = c.space.evaluations; c.field != nil {
		state.Held, state.Mixture = c.space.x, c.mixture
	}
	if c.space.carried != nil {
		state.Carried = c.space.carried.Standard
	}
	var errs [3]error
	state.Random, errs[0] = c.source.MarshalBinary()
	state.Links, errs[1] = encodeAll(c.space.links)
	state.Kernels, errs[2] = encodeAll(c.kernels())
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return cbor.Marshal(state)
}

// UnmarshalBinary restores the state of a chain with the same sampler and options.
func (c *Chain) UnmarshalBinary(data []byte) error {
	c.reset()
	state := &c.state
	state.Mixture = c.mixture
	if err := decoder.Unmarshal(data, state); err != nil {
		return fmt.Errorf("unreadable state of a chain: %w", err)
	}
	if state.Version != stateVersion || state.Round > len(c.rounds) || state.Z != nil && len(state.Z) != c.space.Dim() {
		return errOtherState
	}
	c.stages, c.space.evaluations = c.planStages(), state.Evaluations
	if copy(c.space.x, state.Held); c.space.carried != nil {
		copy(c.space.carried.Standard, state.Carried)
	}
	return errors.Join(c.source.UnmarshalBinary(state.Random), decodeAll(state.Links, c.space.links), decodeAll(state.Kernels, c.kernels()))
}

// decoder reads states, whose lists may be as long as an image.
var decoder, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode()

// encodeAll returns the exported fields of each of some values.
func encodeAll[T any](values []T) (encoded []cbor.RawMessage, err error) {
	encoded = make([]cbor.RawMessage, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		encoded[i], err = cbor.Marshal(values[i])
	}
	return encoded, err
}

// decodeAll undoes encodeAll, into values that are pointers.
func decodeAll[T any](encoded []cbor.RawMessage, values []T) error {
	if len(encoded) != len(values) {
		return errOtherState
	}
	for i, value := range values {
		if err := decoder.Unmarshal(encoded[i], value); err != nil {
			return err
		}
	}
	return nil
}
