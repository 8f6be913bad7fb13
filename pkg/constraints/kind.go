package constraints

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// A Kind is a constraint that a study writes as a call, such as unimodal(x, 0).
type Kind struct {
	// Usage shows the call, as in "unimodal(unknown, mode)". It sets the number
	// of arguments, unless it has "..." in it.
	Usage string
	// OnPrior reports that the class is built on the study's prior, so that by
	// default it reaches every scalar unknown.
	OnPrior bool
	// Read makes the constraint. Its error should come from the call's methods.
	Read func(Call) (Constraint, error)
}

var kinds = map[string]Kind{
	"independent":    {Usage: "independent(a, b, ...)", Read: readIndependent},
	"unimodal":       {Usage: "unimodal(unknown, mode)", Read: readUnimodal},
	"symmetric":      {Usage: "symmetric(unknown, centre)", Read: readSymmetric},
	"contamination":  {Usage: "contamination(eps)", OnPrior: true, Read: readContamination},
	"density_ratio":  {Usage: "density_ratio(k)", OnPrior: true, Read: readDensityRatio},
	"density_bounds": {Usage: "density_bounds(a, b)", OnPrior: true, Read: readDensityBounds},
	"plausible":      {Usage: "plausible(alpha)", Read: readPlausible},
}

// Register lets studies use a new kind, under the name that its Usage starts
// with. Call it from an init function, in every program that reads or solves
// such studies. It panics if the name is taken.
func Register(kind Kind) {
	name, _, _ := strings.Cut(kind.Usage, "(")
	if _, taken := kinds[name]; taken || model.IsFunction(name) || !syntax.IsName(name) {
		panic("constraints: cannot register " + kind.Usage)
	}
	kinds[name] = kind
}

func kindNames() []string { return slices.Sorted(maps.Keys(kinds)) }

// calledKinds returns the kinds that are called anywhere in e.
func calledKinds(e syntax.Expr) (called []Kind) {
	syntax.Walk(e, func(e syntax.Expr) bool {
		if call, ok := e.(*syntax.Call); ok {
			if kind, ok := kinds[call.Name]; ok {
				called = append(called, kind)
			}
		}
		return true
	})
	return called
}

// A Call is one use of a [Kind] in a study. Its methods' errors are [*study.Error].
type Call struct {
	// Name is the name of the constraint.
	Name  string
	Args  []syntax.Expr
	Model *model.Model

	formula model.Formula
}

// Errorf returns a fault at the call's line.
func (c Call) Errorf(format string, args ...any) *study.Error {
	return c.formula.Place.Errorf(format, args...)
}

// Term compiles an argument that is one number, event or statistic.
func (c Call) Term(arg syntax.Expr) (model.Term, error) { return c.Model.Term(c.formula, arg) }

// Number returns an argument that is one finite number.
func (c Call) Number(arg syntax.Expr) (float64, error) {
	t, err := c.Term(arg)
	if err != nil {
		return 0, err
	}
	return c.number(arg, t)
}

func (c Call) number(arg syntax.Expr, t model.Term) (float64, error) {
	if !t.Known || t.Kind != model.Number || math.IsNaN(t.Value) || math.IsInf(t.Value, 0) {
		return 0, c.Errorf("%s is not a fixed, finite number", c.formula.Show(arg)).Fix("use numbers and data there")
	}
	return t.Value, nil
}

// Variables returns the variables of an argument that names unknowns: one of
// them, a vector, a part of a vector, or a list of these.
func (c Call) Variables(arg syntax.Expr) ([]int, error) {
	var variables []int
	if list, ok := arg.(*syntax.List); ok && list.Items != nil {
		for _, item := range list.Items {
			more, err := c.Variables(item)
			if err != nil {
				return nil, err
			}
			variables = append(variables, more...)
		}
		return variables, nil
	}
	terms, err := c.Model.Terms(c.formula, arg)
	for _, t := range terms {
		i, ok := c.Model.Scalar(t.Node)
		if !ok || t.Kind != model.Number {
			return nil, c.Errorf("%s is not an unknown", c.formula.Show(arg)).Fix("name an unknown itself, not data or a formula")
		}
		variables = append(variables, i)
	}
	return variables, err
}

// shapes reads a call with an unknown and a point of its range, which is called
// role. A vector has the shape along each element.
func (c Call) shapes(role string, newShape func(name string, variable int, centre float64) Constraint) (Constraint, error) {
	variables, err := c.Variables(c.Args[0])
	if err != nil {
		return nil, err
	}
	centres, err := c.Model.Terms(c.formula, c.Args[1])
	if err != nil {
		return nil, err
	}
	if len(centres) > 1 && len(centres) != len(variables) {
		return nil, c.Errorf("%s has %d rows but %s has %d", c.formula.Show(c.Args[1]), len(centres), c.formula.Show(c.Args[0]), len(variables)).
			Fix("give one %s, or one for each element", role)
	}
	parts := make([]Constraint, len(variables))
	for i, variable := range variables {
		centre, err := c.number(c.Args[1], row(centres, i))
		if err != nil {
			return nil, err
		}
		if v := c.Model.Graph.Domain()[variable]; !v.Range.Contains(centre) {
			return nil, c.Errorf("the %s %v is outside the range [%v, %v] of %s", role, centre, v.Range.Lo, v.Range.Hi, v.Name).Fix("move it, or widen the range")
		}
		// A solver would shape the variable alone, and leave the point masses free.
		if atoms, _ := c.Model.PointMasses(variable); slices.ContainsFunc(atoms, func(x float64) bool { return x != centre }) {
			return nil, c.Errorf("a shape cannot be combined with a prior that has a point mass away from its %s %v", role, centre).Fix("move the %s to the point, or remove one of them", role)
		}
		parts[i] = newShape(c.Name, variable, centre)
	}
	return Join(c.Name, parts...), nil
}

// row returns one row of a formula. Every row of a scalar is the same.
func row(terms []model.Term, i int) model.Term { return terms[min(i, len(terms)-1)] }
