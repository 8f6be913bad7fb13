package job

import "time"

// Model is an external model as a study names it. What runs under that name is
// chosen by each worker.
type Model struct {
	Name string `json:"name"`
	// Version, if set, promises that equal inputs always give equal outputs.
	Version string `json:"version,omitempty"`
	// Outputs is the length of its result, or 0 if the study does not say.
	Outputs int `json:"outputs,omitempty"`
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

// Call is one request to an external model.
type Call struct {
	// Input holds the model's arguments, end to end.
	Input []float64
	// Weights, if set, asks for the gradient of Weights · output in place of the output.
	Weights []float64
}

// Simulator is an external model at the service of one task. Once the task is told
// to stop, its methods fail as a blocked [Run.Step] does.
type Simulator interface {
	// HasGradient reports whether calls may have Weights.
	HasGradient() (bool, error)
	// Call returns the finite outcome of each call, which the caller must not change.
	// Saved outcomes cost nothing, and the other calls are shared among idle slots.
	Call(calls ...Call) ([][]float64, error)
}
