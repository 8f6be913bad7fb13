package bounds

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/robust"
)

// Discrete reports whether the question's extreme priors are made of atoms alone.
func (q Question) Discrete() bool {
	class := constraints.Of(q.Constraints)
	return len(q.Kept) == len(q.Hidden) && class.Neighbourhoods == nil &&
		!slices.ContainsFunc(class.Shapes, func(s constraints.Shape) bool { return s.Kind != constraints.Symmetric })
}

// Under returns the quantity and the log evidence under a discrete prior. The quantity is NaN
// if that gives the data no chance.
func (q Question) Under(atoms []robust.Atom) (value, logEvidence float64) {
	logs, likelihood := make([]float64, len(atoms)), q.Graph.Tape(q.LogLikelihood).Evaluator()
	for i, a := range atoms {
		logs[i] = likelihood.At(a.At)[0] + math.Log(a.Weight)
	}
	if logEvidence = floats.LogSumExp(logs); !(logEvidence > math.Inf(-1)) {
		return math.NaN(), logEvidence
	}
	switch p := posteriorOf(q.Graph, atoms, q.LogLikelihood, q.Quantity); q.Quantity.Kind {
	case Mean:
		value = p.mean()
	case Variance:
		value = p.variance()
	case Deviation:
		value = math.Sqrt(p.variance())
	case Quantile:
		value = p.quantile(q.Quantity.Level)
	case Evidence:
		value = math.Exp(logEvidence)
	}
	return value, logEvidence
}

func hasWitness(b robust.Bound) bool { return b.Witness != nil || b.Description != nil }

// atomsOf returns a bound's atoms, or those of its description.
func atomsOf(b robust.Bound) []robust.Atom {
	if b.Description != nil {
		return b.Description.Atoms
	}
	return b.Witness
}
