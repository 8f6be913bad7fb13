package bounds

import (
	"errors"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
)

var kinds = map[model.Kind]Kind{
	model.Mean: Mean, model.Variance: Variance, model.Deviation: Deviation, model.Quantile: Quantile, model.Evidence: Evidence,
}

// QuantityOf returns one of a model's quantities.
func QuantityOf(q model.Quantity) Quantity {
	return Quantity{Kind: kinds[q.Kind], Node: q.Node, Level: q.Level}
}

// FromModel returns the question that a study asks of one of its quantities, with
// the constraints that are switched on, and the study's options. Its error is a
// [*study.Error].
func FromModel(m *model.Model, quantity int) (Question, Options, error) {
	list, err := constraints.Read(m)
	if err != nil {
		return Question{}, Options{}, err
	}
	q := Question{Graph: m.Graph, LogLikelihood: m.LogLikelihood, Quantity: QuantityOf(m.Quantities[quantity]), Constraints: list}
	if q.LogPrior, q.KeptLogPrior = m.LogPrior, m.LogPrior; m.HasPrior {
		split := m.Split(constraints.Over(m.Parsed))
		q.LogPrior, q.Kept, q.KeptLogPrior = split.LogPrior, split.Kept, split.KeptLogPrior
	}
	if unsolvable, ok := errors.AsType[*UnsolvableError](Check(q)); ok {
		return q, Options{}, constraints.Refuse(m, unsolvable.Names, unsolvable.Reason)
	}
	s := m.Study
	return q, Options{Options: robust.Options{Tolerance: s.Bounds.Tolerance, Budget: s.Bounds.Budget, Seed: s.Seed}}, nil
}
