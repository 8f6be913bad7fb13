// Package linear recognises the studies that are linear and Gaussian, and solves them.
//
// Recognise takes a study that is so in all its unknowns, and Model.Solve gives its posterior and
// quantities. Conditional takes one that is so in some of them, the field, given the others, the
// hyperparameters. Model.Collapse then integrates the field out, or draws it.
//
// An error that is the study's fault is a *study.Error.
package linear

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// Model is a study that is linear and Gaussian in a field, given its other unknowns. It is safe for
// concurrent use.
type Model struct {
	// FewDraws tells the method RTO that under a hundred draws will follow, which seldom pay for a factorisation.
	FewDraws bool
	Joint    *model.Joint
	// Blocks are those of the field, rising, and Size is their total length.
	Blocks []int
	Size   int
	// Lines are the lines of the likelihood that involve the field.
	Lines []int
}

// Recognise returns the model whose field is all the unknowns, or says why there is none.
func Recognise(j *model.Joint) (*Model, error) {
	all := make([]int, len(j.Blocks))
	for i := range all {
		all[i] = i
	}
	return Conditional(j, all)
}

// Conditional returns the model whose field is some blocks, or says why there is none.
func Conditional(j *model.Joint, blocks []int) (*Model, error) {
	m := newModel(j, blocks)
	if err := m.obstacle(); err != nil {
		return nil, err.Fix("this needs a linear model with Gaussian noise and priors; leave the method to auto")
	}
	return m, nil
}

// Field returns as large a field as it can find among the candidates, taking the longest first.
// It is nil if there is none.
func Field(j *model.Joint, candidates []int) (blocks []int) {
	longest := slices.SortedStableFunc(slices.Values(candidates), func(a, b int) int { return j.Blocks[b].Len - j.Blocks[a].Len })
	// A parent can join only after its children, so each round may admit more.
	for grown := true; grown; {
		grown = false
		for _, b := range longest {
			if m := newModel(j, append(slices.Clip(blocks), b)); !slices.Contains(blocks, b) && m.obstacle() == nil {
				blocks, grown = m.Blocks, true
			}
		}
	}
	return blocks
}

func newModel(j *model.Joint, blocks []int) *Model {
	m := &Model{Joint: j, Blocks: slices.Sorted(slices.Values(blocks))}
	for _, b := range blocks {
		m.Size += j.Blocks[b].Len
	}
	for i, line := range j.Lines {
		if line.LogDensity.DependsOn(blocks...) {
			m.Lines = append(m.Lines, i)
		}
	}
	return m
}

// obstacle returns what keeps the model from being linear and Gaussian, or nil.
func (m *Model) obstacle() *study.Error {
	for i, b := range m.Joint.Blocks {
		switch {
		case !slices.Contains(m.Blocks, i):
			if slices.ContainsFunc(b.Prior.Parents, func(parent int) bool { return slices.Contains(m.Blocks, parent) }) {
				return b.Prior.Entry.Place.Errorf("the prior of %s depends on the unknowns that would be integrated out", b.Name)
			}
		case b.Integer:
			return b.Place.Errorf("%s is an integer, so it is not Gaussian", b.Name)
		case !math.IsInf(b.Low, -1) || !math.IsInf(b.High, 1):
			return b.Place.Errorf("%s has a range, so it is not Gaussian", b.Name)
		case b.Prior.Family != model.Flat:
			if cause := m.NotGaussian(&b.Prior.Law); cause != "" {
				return b.Prior.Entry.Place.Errorf("the prior of %s %s", b.Name, cause)
			}
		}
	}
	for _, s := range m.Joint.Supports {
		if s.Event.DependsOn(m.Blocks...) {
			return s.Place.Errorf("the constraint %s cuts the posterior off, so it is not Gaussian", s.Name)
		}
	}
	return m.likelihoodObstacle()
}

func (m *Model) likelihoodObstacle() *study.Error {
	for _, i := range m.Lines {
		line := &m.Joint.Lines[i]
		switch {
		case line.UnknownSD:
			return line.Entry.Place.Errorf("the sd of %s is not given, so the posterior is not Gaussian", line.Name)
		case line.Censored != nil:
			return line.Entry.Place.Errorf("%s is censored, so the posterior is not Gaussian", line.Name)
		}
		if cause := m.NotGaussian(&line.Law); cause != "" {
			return line.Entry.Place.Errorf("the likelihood %s", cause)
		}
	}
	return nil
}

// NotGaussian ends a sentence about a law, or is empty if the law is Gaussian with an affine mean.
func (m *Model) NotGaussian(law *model.Law) string {
	mean, spread := parts(law)
	switch {
	case mean == nil:
		return "is not Gaussian"
	case len(spread) == 0:
		return "has no sd"
	case slices.ContainsFunc(spread, func(e *model.Expr) bool { return e.DependsOn(m.Blocks...) }):
		return "has a spread that depends on the unknowns"
	case !mean.Affine(m.Blocks):
		return "has a mean that is not linear in the unknowns"
	}
	return ""
}

// parts returns the mean of a Gaussian law and its other arguments. The mean of any other law is nil.
func parts(law *model.Law) (mean *model.Expr, spread []*model.Expr) {
	if _, ok := law.Field.(field.Gaussian); ok {
		return law.Mean, law.Args
	}
	if law.Family == "normal" || law.Family == "mvnormal" {
		return law.Args[0], law.Args[1:]
	}
	return nil, nil
}

// Scatter overwrites the field's part of x.
func (m *Model) Scatter(x, u []float64) {
	for _, b := range m.Blocks {
		u = u[copy(m.Joint.Blocks[b].Of(x), u):]
	}
}

// Proper reports whether every block of the field has a prior.
func (m *Model) Proper() bool {
	return !slices.ContainsFunc(m.Blocks, func(b int) bool { return m.Joint.Blocks[b].Prior.Family == model.Flat })
}
