// Package constraints describes classes of priors. Each piece of prior
// information is a [Constraint], and together they make a [Class].
//
// [Read] takes the constraints from a study, and [Register] adds a kind that
// studies can use. [NewMoment] and its kin make constraints without a study, and
// trust their arguments.
package constraints

import "github.com/bip/bip/pkg/formula"

// A Constraint is a named piece of information about the prior.
type Constraint interface {
	Name() string
	// Restrict adds the information to a class.
	Restrict(*Class)
}

// A Class is the set of all priors that meet some conditions.
type Class struct {
	Moments []Moment
	Spreads []Spread
	// Support holds events, which are 0 or 1, that have probability one.
	Support []formula.Node

	Shapes []Shape
	// Independence holds statements that the prior is a product.
	Independence []Independence
	// Neighbourhoods tie the prior to the study's own.
	Neighbourhoods []Neighbourhood
	// Plausible, if above 0, is the least share of the best evidence that a prior
	// may have. The best is taken over the class without this condition.
	Plausible float64
}

// A Shape holds along one variable, for every value of the others.
type Shape struct {
	Kind     ShapeKind
	Variable int
	Centre   float64
}

// ShapeKind says what a Shape is about its centre.
type ShapeKind uint8

// The shapes.
const (
	Unimodal ShapeKind = iota
	Symmetric
)

// Independence lists groups of variables that are independent of each other.
// Variables in no group may depend on anything.
type Independence struct{ Groups [][]int }

// A Neighbourhood is a set of priors near a base prior.
type Neighbourhood struct {
	Kind NeighbourhoodKind
	// Low and High are multiples of the base prior; see the kinds.
	Low, High float64
}

// NeighbourhoodKind says how a prior is near the base prior.
type NeighbourhoodKind uint8

// The neighbourhoods.
const (
	// Contamination is Low times the base prior plus High times any other, and
	// High is 1 - Low. Shapes apply to that other, and moments to the whole.
	Contamination NeighbourhoodKind = iota
	// DensityRatio is proportional to a measure between Low and High times the base.
	DensityRatio
	// DensityBounds has a density between Low and High times the base's.
	DensityBounds
)

// Of returns the class of the priors that meet every constraint in the list.
func Of(list []Constraint) Class {
	var class Class
	for _, c := range list {
		c.Restrict(&class)
	}
	return class
}

// Each kind of condition is a constraint once it has a name.
type (
	shape struct {
		named
		Shape
	}
	neighbourhood struct {
		named
		Neighbourhood
	}
	named string
)

func (n named) Name() string { return string(n) }

func (s shape) Restrict(class *Class) { class.Shapes = append(class.Shapes, s.Shape) }

func (n neighbourhood) Restrict(class *Class) {
	class.Neighbourhoods = append(class.Neighbourhoods, n.Neighbourhood)
}

// Join returns one constraint that is all of the parts.
func Join(name string, parts ...Constraint) Constraint {
	if len(parts) == 1 && parts[0].Name() == name {
		return parts[0]
	}
	return all{name, parts}
}

// all is a constraint made of others, such as E[a] <= E[b] <= E[c].
type all struct {
	name  string
	parts []Constraint
}

func (a all) Name() string { return a.name }

func (a all) Restrict(class *Class) {
	for _, part := range a.parts {
		part.Restrict(class)
	}
}
