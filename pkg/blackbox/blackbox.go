// Package blackbox bounds quantities whose formulas call external models.
//
// A call is too dear for the solvers' thousands of evaluations, and has no enclosures. So they
// search an emulator, which is fitted to a table of real calls. The table starts as a survey of
// the ranges, and grows around the atoms of each extreme prior until real calls confirm it. Nothing
// is proven that way: a bound is at best [robust.Converged].
package blackbox

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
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
			s.gate, e.sites = g.Tape(g.All(gate)).Evaluator(), append(e.sites, s)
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

// Emulate surveys all the calls in a model, and has p use their emulator. The error is a
// simulator's, or a [*study.Error].
func Emulate(m *model.Model, p *bounds.Posterior) error {
	var outputs []formula.Node
	for _, call := range m.Calls() {
		outputs = append(outputs, call.Outputs...)
	}
	_, err := emulate(m, p, outputs)
	return err
}

func emulate(m *model.Model, p *bounds.Posterior, more []formula.Node) (*emulator, error) {
	e := newEmulator(m, p.Support, append(slices.Clip(more), p.LogPrior, p.LogLikelihood))
	for done := false; !done; {
		var err error
		if done, err = e.survey(); err != nil {
			return nil, err
		}
	}
	if e.sites != nil {
		p.StandIns, _ = e.standIns(p.Graph, true)
	}
	return e, nil
}

// References is [bounds.Posterior.References] for the formulas of a model, which may make calls.
// The values are then those of an emulator, and their errors include the change since one of half as many calls.
func References(ctx context.Context, m *model.Model, p *bounds.Posterior, quantities []bounds.Quantity) ([]quadrature.Mean, error) {
	var nodes []formula.Node
	for _, q := range quantities {
		nodes = append(nodes, q.Node)
	}
	e, err := emulate(m, p, nodes)
	if err != nil {
		return nil, err
	}
	rough, err := p.References(ctx, quantities)
	if err != nil || e.sites == nil || !slices.ContainsFunc(rough, func(m quadrature.Mean) bool { return m.Reason == "" }) {
		return rough, err
	}
	if _, err := e.widen(); err != nil {
		return nil, err
	}
	p.StandIns, _ = e.standIns(p.Graph, true)
	means, err := p.References(ctx, quantities)
	for i, mean := range means {
		change := math.Abs(mean.Value - rough[i].Value)
		switch means[i].Error += change; {
		case mean.Reason != "" || rough[i].Reason != "":
			means[i] = quadrature.Mean{Reason: cmp.Or(mean.Reason, rough[i].Reason)}
		case change > max(referenceTolerance, 8*e.rounding())*math.Abs(mean.Value)+mean.Error+rough[i].Error:
			means[i] = quadrature.Mean{Reason: fmt.Sprintf("it is about %.4g, but changed by %.1g when the external model's calls were doubled", mean.Value, change)}
		}
	}
	return means, err
}

// referenceTolerance is the greatest relative change in a reference that has a value.
const referenceTolerance = 1e-5
