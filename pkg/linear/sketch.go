package linear

import (
	"github.com/bip/bip/pkg/solver/gaussian"
)

// Sketched is a model whose field can be carried along as the hyperparameters move. It is safe for concurrent use.
type Sketched struct {
	*gaussian.Sketch
	Scaling Scaling
}

// Sketch returns nil unless the model is a blur of one block, and the hyperparameters only scale its prior and its noise.
func (m *Model) Sketch() *Sketched {
	scaling, ok := m.Scaling()
	if !ok || scaling.Shifts {
		return nil
	}
	problem, err := m.unitProblem(m.Joint.Evaluator(), nil)
	if err != nil {
		return nil
	}
	if sketch := gaussian.NewSketch(problem); sketch != nil {
		return &Sketched{sketch, scaling}
	}
	return nil
}
