// Package constraints describes classes of priors. Each piece of prior
// information is a [Constraint], and together they make a [Class].
//
// [Read] takes the constraints from a study. [NewMoment], [NewSpread] and
// [NewSupport] make them without one.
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
}

// Of returns the class of the priors that meet every constraint in the list.
func Of(list []Constraint) Class {
	var class Class
	for _, c := range list {
		c.Restrict(&class)
	}
	return class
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
