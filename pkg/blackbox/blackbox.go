// Package blackbox bounds quantities whose formulas call external models.
//
// A call is too dear for the solvers' thousands of evaluations, and has no enclosures. So they
// search an emulator, which is fitted to a table of real calls. The table starts as a survey of
// the ranges, and grows around the atoms of each extreme prior until real calls confirm it. Nothing
// is proven that way: a bound is at best [robust.Converged].
package blackbox

import (
	"math"

	"github.com/bip/bip/pkg/model"
)

// A call past one of these limits is refused.
const (
	// MaxVariables limits the scalar unknowns that reach its arguments.
	MaxVariables = 20
	// MaxOutputs limits the numbers that it gives.
	MaxOutputs = 2000
)

// Check refuses a call that cannot be emulated, among those in the formulas that have been read.
// Its error is a [*study.Error].
func Check(m *model.Model) error {
	for _, call := range m.Calls() {
		s, external := newSite(m.Graph, call), call.Model
		if s.dim() > MaxVariables {
			return external.Place.Errorf("a call of %s depends on %d unknowns, and bounds can search an external model over at most %d", external.Name, s.dim(), MaxVariables).
				Fix("use fewer, or ask for a posterior")
		}
		if len(call.Outputs) > MaxOutputs {
			return external.Place.Errorf("%s gives %d numbers, and bounds can follow at most %d", external.Name, len(call.Outputs), MaxOutputs).
				Fix("have it return fewer, or their misfit to the data")
		}
		for _, v := range s.axes {
			if math.IsInf(v.Range.Mag(), 1) {
				return external.Place.Errorf("%s reaches the external model %s and has no finite range, so bounds cannot survey the model", v.Name, external.Name).
					Fix("give %s a range with two ends, within which the model can be run", v.Name)
			}
		}
	}
	return nil
}
