package constraints

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// Over returns the names of the scalars whose prior varies, in the study's order.
// Unless the study lists them, they are those that lack a prior or that a
// constraint reaches, whether it is switched on or off. A class that is built on
// the prior reaches every unknown that is not a vector or, failing those, every vector.
func Over(p *model.Parsed) []string {
	var over []string
	chosen := chosenNames(p)
	for _, u := range p.Study.Unknowns {
		over = append(over, varying(u, chosen)...)
	}
	return over
}

// Varies reports whether [Over] has any scalar of an unknown.
func Varies(p *model.Parsed, u study.Unknown) bool { return varying(u, chosenNames(p)) != nil }

func varying(u study.Unknown, chosen []string) (names []string) {
	whole := slices.Contains(chosen, u.Name)
	for i := range max(u.Size, 1) {
		if name := u.ElementName(i); whole || slices.Contains(chosen, name) {
			names = append(names, name)
		}
	}
	return names
}

// chosenNames returns those of the unknowns and the elements whose prior varies.
func chosenNames(p *model.Parsed) []string {
	s := p.Study
	if s.Bounds.Over != nil {
		return s.Bounds.Over
	}
	onPrior := slices.ContainsFunc(p.Constraints, func(f model.Formula) bool {
		return slices.ContainsFunc(calledKinds(f.Expr), func(k Kind) bool { return k.OnPrior })
	})
	onlyVectors := !slices.ContainsFunc(s.Unknowns, func(u study.Unknown) bool { return u.Size == 0 })
	chosen := p.Reach(p.Constraints...)
	for _, u := range s.Unknowns {
		if !hasPrior(s, u) || onPrior && (u.Size == 0 || onlyVectors) {
			chosen = append(chosen, u.Name)
		}
	}
	return chosen
}

func hasPrior(s *study.Study, u study.Unknown) bool {
	return slices.ContainsFunc(s.Prior, func(prior study.Entry) bool { return prior.Name == u.Name })
}

// checkOver refuses constraints, given as written, that do not fit the unknowns
// whose prior varies.
func checkOver(m *model.Model, written []Constraint) error {
	s, over := m.Study, Over(m.Parsed)
	if over == nil {
		return s.Place.Errorf("every unknown has a prior and no constraint reaches one, so there is no class of priors to range over").
			Fix("add a constraint, or let a prior vary with analyses: {bounds: {over: [%s]}}", s.Unknowns[0].Name)
	}
	split, asBase := m.Split(over), false
	for i, f := range m.Constraints {
		class := Of(written[i : i+1])
		var named []int
		for _, shape := range class.Shapes {
			named = append(named, shape.Variable)
		}
		for _, independence := range class.Independence {
			named = append(named, slices.Concat(independence.Groups...)...)
		}
		for _, variable := range named {
			if name := m.Graph.Domain()[variable].Name; slices.Contains(split.Kept, variable) {
				return f.Place.Errorf("%s describes the prior of %s, which over leaves as it is", f.Name, name).Fix("add %s to over", name)
			}
		}
		if class.Neighbourhoods != nil {
			asBase = true
			if err := checkBase(m, f, over); err != nil {
				return err
			}
		}
	}
	return m.CheckSplit(split, asBase)
}

// checkBase makes sure that the prior on which f builds a class is a distribution.
func checkBase(m *model.Model, f model.Formula, over []string) error {
	s := m.Study
	if !m.HasPrior {
		return f.Place.Errorf("%s is a class around the study's prior, and there is no prior", f.Show(f.Expr)).
			Fix("add one, as in prior: {%s: \"normal(0, 1)\"}", s.Unknowns[0].Name)
	}
	for _, u := range s.Unknowns {
		varies := slices.ContainsFunc(u.Scalars(), func(scalar study.Unknown) bool { return slices.Contains(over, scalar.Name) })
		if varies && !hasPrior(s, u) && (math.IsInf(u.Low, 0) || math.IsInf(u.High, 0)) {
			return f.Place.Errorf("%s is a class around the study's prior, which is improper: %s is flat on an endless range", f.Show(f.Expr), u.Name).
				Fix("give %s a prior or a finite range", u.Name)
		}
	}
	return nil
}
