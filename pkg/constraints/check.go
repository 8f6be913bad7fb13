package constraints

import (
	"slices"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/model"
)

// Check reports the first reason not to start work on a model: a fault in any
// formula, even one that is switched off or unused; a formula that is undefined
// where the prior may go; or a question that this version cannot answer. If
// there is none, the study asks for bounds over priors on all of its unknowns.
// Its error is a [*study.Error].
func Check(m *model.Model) error {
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
	if _, err := Read(m); err != nil {
		return err
	}
	if err := m.CheckDefined(uses(m)); err != nil {
		return err
	}
	// The defaults follow the study as written, so that switching a constraint
	// off only widens the class.
	s := m.Study
	if class := Of(written); !s.Bounds.Listed && class.Moments == nil && class.Spreads == nil {
		analysis := "fit"
		if m.HasPrior {
			analysis = "posterior"
		}
		return s.Place.Errorf("with no constraint on E, P, Var or SD the default analysis is %s, which is not available in this version", analysis).
			Fix("add such a constraint, or analyses: [bounds]")
	}
	if err := checkOver(m); err != nil {
		return err
	}
	if len(m.Quantities) == 0 {
		return s.Place.Errorf("the study has no quantities to bound").Fix("add one, as in quantities: {mean: \"E[%s]\"}", s.Unknowns[0].Name)
	}
	return nil
}

// checkOver refuses a study in which some unknown would keep its prior.
func checkOver(m *model.Model) error {
	s := m.Study
	var everyone []string
	for _, u := range s.Unknowns {
		everyone = append(everyone, u.Name)
	}
	if s.Bounds.Over != nil {
		for _, name := range everyone {
			if !slices.Contains(s.Bounds.Over, name) {
				return s.Bounds.Place.Errorf("over leaves out %s, and integrating an unknown out is not available in this version", name).
					Fix("list every unknown: over: [%s]", suggest.List(everyone))
			}
		}
		return nil
	}
	reached := m.Reach(m.Constraints...)
	for _, prior := range s.Prior {
		if !slices.Contains(reached, prior.Name) {
			return prior.Place.Errorf("%s has a prior and no constraint reaches it, so it would be integrated out, which is not available in this version", prior.Name).
				Fix("constrain it, or let its prior vary too with analyses: {bounds: {over: [%s]}}", suggest.List(everyone))
		}
	}
	return nil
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
