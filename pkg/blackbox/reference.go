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
