package averaged

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bip/bip/pkg/robust"
)

// track returns the posterior mean of the tracked formula under a witness of the reduced
// problem, or NaN.
func (s *solver) track(atoms []robust.Atom) float64 {
	p := s.problem
	p.Quantity, p.Class.Moments = *p.Tracked, nil
	reduced, err := (&solver{landmarks: s.landmarks, memo: s.memo}).reduce(p, 0)
	if err != nil {
		return math.NaN()
	}
	at := reduced.Graph.Tape(reduced.Quantity, reduced.LogLikelihood).Evaluator()
	var means, logs []float64
	for _, a := range atoms {
		if out := at.At(a.At); out[1] > nothing {
			means, logs = append(means, out[0]), append(logs, out[1]+math.Log(a.Weight))
		}
	}
	if logs == nil {
		return math.NaN()
	}
	top := floats.Max(logs)
	for i, log := range logs {
		logs[i] = math.Exp(log - top)
	}
	return stat.Mean(means, logs)
}
