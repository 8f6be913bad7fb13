// Package bounds finds the range of any posterior quantity over any class of
// priors that package constraints describes.
//
// It reduces the question to ranges of posterior means over classes with linear
// constraints, and hands each to package robust or to one of its subpackages.
package bounds

import (
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// Kind is what a quantity tells of the posterior distribution of its formula.
type Kind uint8

// The kinds.
const (
	Mean Kind = iota
	Variance
	Deviation
	Quantile
	// Evidence is the prior mean of the likelihood. It has no formula.
	Evidence
)

// Quantity is a property of the posterior.
type Quantity struct {
	Kind Kind
	Node formula.Node
	// Level is a quantile's probability.
	Level float64
	// Scatter, if set, is the variance that the formula still has once the variables are
	// known, and Node is then only its mean. For a quantile it must be normal.
	Scatter *formula.Node
	// Lognormal asks for the quantile of the exponential of that normal.
	Lognormal bool
}

// Question asks for the range of a quantity over the priors that meet the
// constraints and give the data a chance. A search adds nodes to the graph.
type Question struct {
	Graph         *formula.Graph
	LogLikelihood formula.Node
	Quantity      Quantity
	Constraints   []constraints.Constraint

	// LogPrior is the log density, up to a constant, of the base prior of a
	// neighbourhood.
	LogPrior formula.Node
	// Kept lists the variables that keep their own prior and are integrated out.
	// KeptLogPrior is its log density given the others, up to a constant that does
	// not depend on them.
	Kept         []int
	KeptLogPrior formula.Node
	// Hidden lists the kept variables that a witness does not mention.
	Hidden []int

	// LogThreshold, if set, is the least log evidence of a plausible prior, in place
	// of the one that the class itself gives.
	LogThreshold *float64
	// Estimated means that the likelihood or the quantity has an error that its enclosures
	// do not cover, so that no bound is proven.
	Estimated bool
}

// Options tune a search.
type Options struct {
	robust.Options
	// Part and Parts share out the starts of a search under independence. Each part
	// gives a valid answer, and [Combine] joins them. Parts of 0 means 1.
	Part, Parts int
}

// Answer is the result of a search.
type Answer struct {
	robust.Range
	// LogThreshold is the least log evidence of a plausible prior, or NaN if the class
	// has no such condition.
	LogThreshold float64
}

// UnsolvableError names constraints that cannot be solved together.
type UnsolvableError struct {
	Names  []string
	Reason string
}

func (e *UnsolvableError) Error() string { return e.Reason }
