// Package robust finds the range of a posterior mean over every prior that
// meets some constraints, and proves it.
//
// With likelihood L and quantity q, each end of the range is an extreme of
// E[qL]/E[L]: a linear-fractional program over measures. A [Search] solves it by
// column generation, which yields a prior that attains the value, and then
// proves by interval branch and bound that no admissible prior goes further.
package robust

import (
	"encoding"
	"errors"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
)

// Version changes whenever the same problem may give other bits, or an older
// checkpoint cannot be resumed.
const Version = 3

// Problem asks for the range of the posterior mean of Quantity, over the priors
// on the graph's variables that meet the constraints and give the data a chance.
// A search adds nodes to the graph.
type Problem struct {
	Graph *formula.Graph
	// LogLikelihood is a constant if there are no data.
	LogLikelihood formula.Node
	Quantity      formula.Node
	Constraints   []constraints.Constraint
	// Derived is set if the formulas were made from those of another problem.
	Derived *Derivation
}

// ClassProblem is a [Problem] over a class that the solver of a subpackage takes.
type ClassProblem struct {
	Graph                   *formula.Graph
	LogLikelihood, Quantity formula.Node
	// Class has its spreads and its plausibility as moments.
	Class constraints.Class

	// LogPrior is the log density, up to a constant, of the base prior of a neighbourhood. That
	// prior covers the kept variables too, and is cut to the ranges and the class's support.
	LogPrior formula.Node
	// Kept lists the variables that keep their own prior and are integrated out.
	// KeptLogPrior is its log density given the others, up to a constant that does
	// not depend on them.
	Kept         []int
	KeptLogPrior formula.Node
	// Hidden lists the kept variables that a witness does not mention.
	Hidden []int
	// Tracked, if set, is a formula whose posterior mean is wanted under each witness that is
	// given by a [Description].
	Tracked *formula.Node
}

// Derivation tells how far the formulas of a derived problem, such as averages of a
// study's own, can be trusted.
type Derivation struct {
	// Values and Logs are the formulas that they were made from, the second being log
	// likelihoods. A point is usable if these keep their digits there.
	Values, Logs []formula.Node
	// Means are averages of Values[0] that may cancel far out on an endless side. A point
	// there is usable if they keep 7 digits.
	Means []formula.Node
	// Unproven means that the enclosures are too loose for a proof. A survey of
	// scattered points takes its place, as it does where a proof fails. The caller
	// answers for the points at which a formula is NaN.
	Unproven bool
	// Guide is a formula whose peaks the survey climbs from, such as the log of a
	// likelihood that is lost beside another almost everywhere.
	Guide formula.Node
}

// DefaultTolerance is the relative gap within which a bound counts as certified.
const DefaultTolerance = 1e-6

// Options tune a search. The zero value gives the defaults.
type Options struct {
	// Tolerance is the relative gap between a value and its outer bound at which
	// it is certified.
	Tolerance float64
	// ProofTolerance, if it is wider, is all that a proof need aim for. The value is still
	// sought to Tolerance, for a caller who needs its digits but no certificate.
	ProofTolerance float64
	// Budget limits the evaluations, at points and over boxes, for each side. The
	// default depends on the size of the formulas, and is larger where a proof is
	// expected: with finite ranges and up to three variables.
	Budget int64
	// Seed picks the random starting points.
	Seed uint64
	// Start holds more starting points, such as the Points of a search on a
	// similar problem. Those outside the ranges are ignored.
	Start [][]float64
	// Only, if set, leaves the other side as it happens to be found on the way.
	Only Sides
	// Rounding is a relative width that the enclosures of the quantity and the moments may have at
	// any point, as that of a long likelihood's exponential has.
	Rounding float64
	// TrustCalls takes the values of formulas with calls to keep their digits. Their
	// enclosures may then be too wide to show it, as when they cover a factorisation.
	TrustCalls bool
}

// Sides chooses the ends of a range.
type Sides uint8

// The choices.
const (
	BothSides Sides = iota
	LowerSide
	UpperSide
)

// Solver is a search for a range that advances in small steps. Its course is the
// same whether or not it is saved and restored between them.
type Solver interface {
	// Step does a little work, and reports whether the search has ended.
	Step() (done bool, err error)
	// Result returns the range, or the best so far.
	Result() Range
	// Progress estimates the share of the work that is done.
	Progress() float64
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// ErrNoEvidence means that the data are impossible under every admissible prior.
var ErrNoEvidence = errors.New("no prior that meets the constraints gives the data a chance")

// ErrNoPoint means that the support may hold real points, but no floating-point one
// was found, as with x^2 = 2.
var ErrNoPoint = errors.New("found no point that meets the support constraints exactly; write an equality as a narrow band, or solve it for one unknown")

// ErrImprecise means that priors meet the constraints, but only where the quantity
// or the likelihood cannot be computed accurately.
var ErrImprecise = errors.New("the quantity or the likelihood overflows or loses its digits wherever the constraints put the prior; rescale it, or write it without cancellation")

// Bounds runs a search to its end.
func Bounds(problem Problem, options Options) (Range, error) {
	return Finish(NewSearch(problem, options))
}

// Finish runs a solver to its end, unless making it gave an error.
func Finish(s Solver, err error) (Range, error) {
	if err != nil {
		return Range{}, err
	}
	for {
		if done, err := s.Step(); done || err != nil {
			return s.Result(), err
		}
	}
}
