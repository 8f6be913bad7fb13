package model

import (
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// A Split divides the graph's variables into those whose prior varies, and those
// that keep their own and are integrated out.
type Split struct {
	Over, Kept []int
	// LogPrior is the log density of the prior of Over, and KeptLogPrior that of
	// Kept given Over. Each lacks only a constant that depends on no unknown.
	LogPrior, KeptLogPrior formula.Node
}

// Split divides the variables, given the names of the scalars whose prior varies.
func (m *Model) Split(over []string) Split {
	var s Split
	for i, u := range m.compiler.scalars {
		if slices.Contains(over, u.Name) {
			s.Over = append(s.Over, i)
		} else {
			s.Kept = append(s.Kept, i)
		}
	}
	for _, spike := range m.compiler.spikes {
		if slices.Contains(s.Over, spike.scalar) {
			s.Over = append(s.Over, spike.variable)
		} else {
			s.Kept = append(s.Kept, spike.variable)
		}
	}
	var varied, kept []formula.Node
	for _, f := range m.factors {
		if slices.Contains(s.Over, f.scalar) {
			varied = append(varied, f.logDensity)
		} else {
			kept = append(kept, f.logDensity)
		}
	}
	s.LogPrior, s.KeptLogPrior = total(m.Graph, varied), total(m.Graph, kept)
	return s
}

// CheckSplit refuses a split that needs a prior which cannot be computed. With
// asBase, the prior of Over must also be a distribution of its own. Its error is
// a [*study.Error].
func (m *Model) CheckSplit(s Split, asBase bool) error {
	for _, f := range m.factors {
		kept, place := slices.Contains(s.Kept, f.scalar), f.use.Entry.Place
		if f.obstacle != "" && (kept || asBase) {
			return place.Errorf("%s", f.obstacle).Fix("widen the range of %s to hold the whole distribution", f.use.Entry.Name)
		}
		if !asBase || kept {
			continue
		}
		if i := slices.IndexFunc(s.Kept, m.Graph.Variables(f.logDensity).Has); i >= 0 {
			parent := m.Graph.Domain()[s.Kept[i]].Name
			return place.Errorf("the prior of %s is the base of a class, but depends on %s, which is integrated out", f.use.Entry.Name, parent).Fix("add %s to over", parent)
		}
	}
	return nil
}
