package constraints

import (
	"slices"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/model"
)

// Check reports the first reason not to start work on a model: a fault in any
// formula, even one that is switched off or unused; a formula that is undefined
// where the prior may go; or a question that makes no sense. Whether
// a solver can take the constraints together is left to the solvers. Its error is a [*study.Error].
// Any more uses must be defined too.
func Check(m *model.Model, more ...model.Use) error {
	if err := m.CheckUnused(); err != nil {
		return err
	}
	written := make([]Constraint, len(m.Constraints))
	for i, f := range m.Constraints {
		var err error
		if written[i], err = ReadOne(m, f); err != nil {
			return err
		}
	}
	support, others := uses(m)
	if err := m.CheckDefined(support, append(others, more...)); err != nil {
		return err
	}
	if err := checkOver(m, written); err != nil {
		return err
	}
	if s := m.Study; len(m.Quantities) == 0 {
		return s.Place.Errorf("the study has no quantities to bound").Fix("add one, as in quantities: {mean: \"E[%s]\"}", s.Unknowns[0].Name)
	}
	return nil
}

// Refuse returns a [*study.Error] for constraints that cannot be solved together,
// at the line of the last of them.
func Refuse(m *model.Model, names []string, reason string) error {
	place := m.Study.Place
	for _, f := range m.Constraints {
		if slices.Contains(names, f.Name) {
			place = f.Place
		}
	}
	if len(names) == 0 {
		return place.Errorf("%s", reason).Fix("change the constraints or the unknowns in over")
	}
	return place.Errorf("%s", reason).Fix("change or switch off one of: %s", suggest.List(names))
}

// Explain turns a [*formula.UndefinedError] that a solver met into a
// [*study.Error] at the entry that is undefined at its point. Any other error
// is returned as it is.
func Explain(m *model.Model, err error) error {
	support, others := uses(m)
	return m.Explain(err, append(support, others...))
}

// uses returns the nodes of the valid constraints that are switched on.
func uses(m *model.Model) (support, others []model.Use) {
	for i, f := range m.Constraints {
		c, err := ReadOne(m, f)
		if err != nil || m.Study.Constraints[i].Off {
			continue
		}
		class := Of([]Constraint{c})
		for _, event := range class.Support {
			support = append(support, model.Use{Entry: f.Entry, Node: event})
		}
		for _, moment := range class.Moments {
			others = append(others, model.Use{Entry: f.Entry, Node: moment.F})
		}
		for _, spread := range class.Spreads {
			others = append(others, model.Use{Entry: f.Entry, Node: spread.F})
		}
	}
	return support, others
}
