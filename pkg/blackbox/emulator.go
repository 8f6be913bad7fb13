package blackbox

import (
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
)

// An emulator stands in for the calls that some formulas make.
type emulator struct {
	graph *formula.Graph
	sites []*site
}

// newEmulator takes the events of a support, outside which it makes no call if it can tell.
func newEmulator(m *model.Model, support, formulas []formula.Node) *emulator {
	g, e := m.Graph, &emulator{graph: m.Graph}
	var plain []formula.Node
	for _, event := range support {
		plain = append(plain, slices.DeleteFunc(g.Conjuncts(event), func(n formula.Node) bool { return calls(m, n) })...)
	}
	for _, call := range m.Calls() {
		if slices.Contains(g.Needs(slices.Concat(formulas, support), call.Outputs), true) {
			s := newSite(g, call)
			gate := slices.DeleteFunc(slices.Clone(plain), func(n formula.Node) bool { return g.Variables(n)&^g.Variables(call.Outputs[0]) != 0 })
			open := g.All(gate)
			s.gate, s.formulas, e.sites = g.Tape(open).Evaluator(), append(slices.Clip(call.Inputs), open), append(e.sites, s)
		}
	}
	return e
}

// calls reports whether any of some formulas calls an external model.
func calls(m *model.Model, formulas ...formula.Node) bool {
	return slices.ContainsFunc(m.Calls(), func(c *model.Call) bool { return slices.Contains(m.Graph.Needs(formulas, c.Outputs), true) })
}

// survey widens the first survey that is not yet enough, and reports whether all were.
func (e *emulator) survey() (done bool, _ error) {
	for _, s := range e.sites {
		if !s.surveyed() {
			return false, s.widen()
		}
	}
	return true, nil
}

// widen doubles every survey that can be, and reports whether there was any.
func (e *emulator) widen() (widened bool, _ error) {
	for _, s := range e.sites {
		if s.Drawn < mostDrawn {
			if err := s.widen(); err != nil {
				return false, err
			}
			widened = true
		}
	}
	return widened, nil
}

// rounding returns the relative error with which the outputs are printed.
func (e *emulator) rounding() (worst float64) {
	for _, s := range e.sites {
		worst = max(worst, s.Rounding)
	}
	return worst
}

// error returns the worst relative error that a survey has shown.
func (e *emulator) error() (worst float64) {
	for _, s := range e.sites {
		worst = max(worst, s.Error)
	}
	return worst
}

// standIns builds the emulations in a clone of the graph, and returns what replaces each variable and output.
func (e *emulator) standIns(g *formula.Graph, integrated bool) (replaced map[formula.Node]formula.Node, guesses [][]emulation) {
	replaced = map[formula.Node]formula.Node{}
	for i := range g.Domain() {
		replaced[g.Var(i)] = g.Var(i)
	}
	for _, s := range e.sites {
		guesses = append(guesses, s.emulate(s.allowedMiss(integrated)))
		for k, guess := range guesses[len(guesses)-1] {
			replaced[s.call.Outputs[k]] = guess.node(g)
		}
	}
	return replaced, guesses
}
