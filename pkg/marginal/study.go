// Package marginal integrates the Gaussian fields out of a linear study, and leaves questions
// about its hyperparameters for package bounds: one for each element of each quantity.
//
// Given the hyperparameters, the likelihood is then the field's evidence, and a quantity is its
// conditional expectation. Both come from a [Reduction], which is made once and serves every
// class of priors. A study without a field needs none, and gets its bands in the same way.
//
// Every error that is the study's fault is a [*study.Error].
package marginal

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// Study is one point of a study, divided into its fields and the rest. It is read-only.
type Study struct {
	// Rest is the study of the hyperparameters alone. It has no quantities and no candidates.
	Rest *study.Study
	// Fields names the unknowns that are integrated out.
	Fields []string

	joint *model.Joint
	// field and hyper list the blocks of the joint.
	field, hyper []int
	// linear and system are nil without a field.
	linear *linear.Model
	system *system
	// forms holds one for each quantity, and observations one for each candidate. Each is nil unless
	// it involves the field, and so is that of an observation that is a vector.
	forms, observations []*form
	functionals         []functional
}

var gaussianPriors = []string{"normal", "mvnormal", "gmrf", "matern"}

// Fields returns the names of the vectors that should be integrated out: those whose prior is written
// with a Gaussian family. It leaves out a small one that has a range, or whose own prior varies.
func Fields(p *model.Parsed) (names []string) {
	s := p.Study
	for _, u := range s.Unknowns {
		i := slices.IndexFunc(s.Prior, func(prior study.Entry) bool { return prior.Name == u.Name })
		if u.Size == 0 || i < 0 || u.Size <= model.MaxElements && (!isFree(u) || constraints.Varies(p, u) || constraints.Over(p) == nil) {
			continue
		}
		if slices.ContainsFunc(syntax.Words(s.Prior[i].Text), func(word string) bool { return slices.Contains(gaussianPriors, word) }) {
			names = append(names, u.Name)
		}
	}
	return names
}

func isFree(u study.Unknown) bool {
	return math.IsInf(u.Low, -1) && math.IsInf(u.High, 1) && !u.Integer
}

// New divides a study, at some values of its sweep's axes, given the names of its fields. It
// refuses a field that cannot be integrated out, and a quantity or candidate that cannot be had.
func New(p *model.Parsed, swept []float64, fields []string) (*Study, error) {
	j, err := p.Joint(swept)
	if err != nil {
		return nil, err
	}
	s := &Study{Fields: fields, joint: j, forms: make([]*form, len(j.Quantities)), observations: make([]*form, len(j.Candidates))}
	for i, b := range j.Blocks {
		if slices.Contains(fields, b.Name) {
			s.field = append(s.field, i)
		} else {
			s.hyper = append(s.hyper, i)
		}
	}
	if s.Rest, err = s.rest(); err != nil || s.field == nil {
		return s, err
	}
	if err := s.recognise(); err != nil {
		return nil, err
	}
	if s.system, err = s.newSystem(nil); err != nil {
		return nil, err
	}
	for i, q := range j.Quantities {
		if q.Of != nil && q.Of.DependsOn(s.field...) {
			if s.forms[i], err = s.quantityForm(q); err != nil {
				return nil, err
			}
		}
	}
	for i := range j.Candidates {
		if s.observations[i], err = s.newObservation(i); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// rest returns the study without all that involves the fields, and with its sweep as data.
func (s *Study) rest() (*study.Study, error) {
	whole := s.joint.Study
	isField := func(name string) bool { return slices.Contains(s.Fields, name) }
	for _, f := range s.joint.Constraints {
		if reached := s.joint.Reach(f); slices.ContainsFunc(reached, isField) {
			return nil, f.Place.Errorf("the constraint %s involves %s, which bounds must integrate out", f.Name, reached[slices.IndexFunc(reached, isField)]).
				Fix("state it on the parameters of that prior")
		}
	}
	for _, b := range s.field {
		if u := s.joint.Blocks[b].Unknown; s.hyper == nil || constraints.Varies(s.joint.Parsed, u) {
			return nil, u.Place.Errorf("bounds range over the priors of scalars, and %s has %d elements", u.Name, u.Size).
				Fix("give its prior an unknown parameter, as in gmrf(delta), and let the class be on that")
		}
	}
	rest := &study.Study{
		Name: whole.Name, Place: whole.Place, Models: whole.Models, Constraints: whole.Constraints, Bounds: whole.Bounds, Seed: whole.Seed,
		Unknowns: slices.DeleteFunc(slices.Clone(whole.Unknowns), func(u study.Unknown) bool { return isField(u.Name) }),
		Prior:    slices.DeleteFunc(slices.Clone(whole.Prior), func(prior study.Entry) bool { return isField(prior.Name) }),
		Data:     s.dataAt(s.joint.Swept),
	}
	rest.Bounds.Over = constraints.Over(s.joint.Parsed)
	for _, define := range whole.Defines {
		if e, _ := syntax.Parse(define.Text); !slices.ContainsFunc(s.joint.Reach(model.Formula{Expr: e}), isField) {
			rest.Defines = append(rest.Defines, define)
		}
	}
	for _, line := range s.joint.Lines {
		if !line.LogDensity.DependsOn(s.field...) {
			rest.Likelihood = append(rest.Likelihood, line.Entry)
		}
	}
	return rest, nil
}

func (s *Study) fieldName() string { return s.joint.Blocks[s.field[0]].Name }

// compile returns the model of the rest, with some candidates, and with standard normals as its
// last unknowns. Its one quantity is a placeholder.
func (s *Study) compile(normals int, candidates ...study.Entry) (*model.Model, error) {
	rest := *s.Rest
	rest.NextExperiment.Candidates = candidates
	if normals > 0 { // the field's name is free
		rest.Unknowns = append(slices.Clip(rest.Unknowns), study.Unknown{Name: s.fieldName(), Low: math.Inf(-1), High: math.Inf(1), Size: normals})
		rest.Prior = append(slices.Clip(rest.Prior), study.Entry{Name: s.fieldName(), Text: "normal(0, 1)"})
	}
	m, err := model.Compile(&rest)
	if err != nil {
		return nil, err
	}
	m.HasPrior = len(s.joint.Study.Prior) > 0
	m.Quantities = []model.Quantity{{Kind: model.Mean, Node: m.Graph.Const(0)}}
	return m, nil
}

// Limits returns the limits of each constraint that is on, at any values of the sweep's axes.
func (s *Study) Limits(swept []float64) ([][]insight.Limit, error) {
	bare := *s.Rest
	bare.Likelihood, bare.Data = nil, s.dataAt(swept)
	m, err := model.Compile(&bare)
	if err != nil {
		return nil, err
	}
	return insight.Limits(m)
}

// dataAt returns the study's data, and the sweep's axes at some values.
func (s *Study) dataAt(swept []float64) []study.Datum {
	data := slices.Clone(s.joint.Study.Data)
	for i, axis := range s.joint.Study.Sweep {
		data = append(slices.DeleteFunc(data, func(d study.Datum) bool { return d.Name == axis.Name }),
			study.Datum{Name: axis.Name, Place: axis.Place, Values: swept[i : i+1], Scalar: true})
	}
	return data
}

// Shape returns the number of elements of a quantity, which is 0 for a scalar, and the width of an image.
func (s *Study) Shape(quantity int) (size, columns int) {
	if of := s.joint.Quantities[quantity].Of; of != nil && !of.IsScalar() {
		return of.Len(), of.Columns()
	}
	return 0, 0
}

// Check returns the first reason not to start work, of those that need no reduction.
func (s *Study) Check() error {
	if err := s.joint.CheckSwept(); err != nil {
		return err
	}
	m, err := s.compile(0)
	if err != nil {
		return err
	}
	var uses []model.Use
	if s.system != nil {
		uses = s.system.uses(m)
	}
	for i, q := range s.joint.Quantities {
		if s.forms[i] != nil {
			continue
		}
		elements, _, _, err := m.Band(q.Entry)
		if err != nil {
			return err
		}
		for _, element := range elements {
			uses = append(uses, model.Use{Entry: q.Entry, Node: element.Node})
		}
	}
	if len(s.joint.Quantities) == 0 {
		m.Quantities = nil
	}
	if err := constraints.Check(m, uses...); err != nil {
		return err
	}
	if _, _, err := bounds.FromModel(m, 0); err != nil {
		return err
	}
	for _, f := range s.forms {
		if err := s.checkNormals(f); err != nil {
			return err
		}
	}
	return s.checkCandidates(m)
}

// checkNormals refuses a quantity whose numerical integral does not exist, or that the class's solver cannot take.
func (s *Study) checkNormals(f *form) error {
	if f.normals() == 0 {
		return nil
	}
	if f.Graph.FindUndefined(f.Graph.Const(1), f.Node) != nil {
		return f.entry.Place.Errorf("%s is undefined at some values of %s, and a Gaussian field takes them all", suggest.Excerpt(f.entry.Text), s.fieldName()).
			Fix("guard the formula with where(test, a, b)")
	}
	m, err := s.compile(f.normals())
	if err == nil {
		_, _, err = bounds.FromModel(m, 0)
	}
	if err != nil {
		return f.entry.Place.Errorf("%s has no closed form, and cannot be integrated numerically within this class of priors", f.entry.Name).Fix(closedForms)
	}
	return nil
}
