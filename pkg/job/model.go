package job

import (
	"slices"
	"time"
)

// Model is an external model as a study names it. What runs under that name is
// chosen by each worker.
type Model struct {
	Name string `json:"name"`
	// Version, if set, promises that equal inputs always give equal outputs.
	Version string `json:"version,omitempty"`
	// Timeout limits one call. 0 is the default limit.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
}

// String returns NAME or NAME@VERSION.
func (m Model) String() string {
	if m.Version == "" {
		return m.Name
	}
	return m.Name + "@" + m.Version
}

// Among returns the index of the offer that serves m, or -1. That is the offer of its
// own version, or else the first for which one of the two has no version.
func (m Model) Among(offers []Model) int {
	if i := slices.IndexFunc(offers, func(o Model) bool { return o.Name == m.Name && o.Version == m.Version }); i >= 0 {
		return i
	}
	return slices.IndexFunc(offers, func(o Model) bool { return o.Name == m.Name && (o.Version == "" || m.Version == "") })
}

// Call is one request to an external model.
type Call struct {
	// Input holds the model's arguments, end to end.
	Input []float64
	// In place of the output, Weights asks for the gradient of Weights · output, and
	// Direction for the output's derivative along Direction. At most one is set.
	Weights, Direction []float64
	// Outputs is the length that the outcome must have, or 0 if any will do.
	Outputs int
}

// Derivatives says which derivatives a model offers.
type Derivatives struct {
	// Gradient allows a [Call] to have Weights, and Directional a Direction.
	Gradient, Directional bool
}

// Simulator is an external model at the service of one task. Its methods fail once
// the task is told to stop. After any error, the worker discards the run.
type Simulator interface {
	Derivatives() (Derivatives, error)
	// Journal names its saved calls. Simulators with the same one give the same outcomes.
	Journal() Hash
	// Call returns the outcome of each call, which has no NaN and must not be changed.
	// Saved outcomes cost nothing, and the other calls are shared among idle slots.
	Call(calls ...Call) ([][]float64, error)
}

// Page is a part of a journal, which holds the saved calls of one external model.
type Page struct {
	Journal Hash
	// Number rises from page to page.
	Number uint64
	// Keys holds [KeySize] bytes for each call, and Body their outcomes.
	Keys, Body []byte
}

// KeySize is the length of the digest that a saved call is found by.
const KeySize = 16
