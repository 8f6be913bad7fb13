package robust

import "slices"

// Status says how far a bound can be trusted.
type Status string

// The statuses.
const (
	// Searching marks the best value so far in an unfinished search.
	Searching Status = "searching"
	// Certified means that Outer is proven, and within the tolerance of Value.
	Certified Status = "certified"
	// Converged means that the search found nothing better, without that proof.
	Converged Status = "converged"
	// Stopped means that the search was still gaining when its budget, or the formulas' digits, ran out.
	Stopped Status = "stopped"
	// Unbounded means that admissible priors reach ever more extreme values.
	Unbounded Status = "unbounded"
)

// Statuses orders the statuses from the least that is known to the most.
var Statuses = []Status{Searching, Stopped, Unbounded, Converged, Certified}

// Weaker returns the status that says less.
func Weaker(a, b Status) Status {
	if slices.Index(Statuses, a) < slices.Index(Statuses, b) {
		return a
	}
	return b
}

// Atom is a point of a discrete prior, with a value for each variable.
type Atom struct {
	Weight float64
	At     []float64
}

// Bound is one end of a range. A number that does not exist is NaN.
type Bound struct {
	// Value is the posterior mean under Witness, so the true extreme is at least
	// this far out. It is NaN if the status is Unbounded, or before any prior is
	// found; there is no witness then.
	Value float64
	// Outer is proven: no admissible prior goes beyond it.
	Outer   float64
	Status  Status
	Witness []Atom
	// Description stands in place of Witness for a prior that is not discrete.
	Description *Description
	// LogEvidence is the log of the witness's mean likelihood.
	LogEvidence float64
}

// Description describes a prior that is not discrete, or only partly so.
type Description struct {
	// Text says in a sentence what the prior is, and how to read the rest.
	Text string
	// Base is the weight of the study's own prior in a mixture.
	Base float64
	// Atoms are the other parts of a mixture: points or, as Text says, the far ends
	// of uniform distributions. A variable that is integrated out is NaN.
	Atoms []Atom
	// Raised lists the stretches of a single variable on which the density is at its
	// upper limit.
	Raised [][2]float64
	// Numbers holds whatever else Text refers to by name.
	Numbers map[string]float64
	// TrackedMean is the posterior mean of a [ClassProblem]'s tracked formula, if it has one.
	// It is NaN if that could not be found.
	TrackedMean float64
}

// Conflict names a smallest set of constraints that no prior meets.
type Conflict struct {
	// Names are sorted.
	Names []string
	// Proven is false if the search found no such prior, but could not prove that
	// there is none.
	Proven bool
}

// Range is the result of a search.
type Range struct {
	Lower, Upper Bound
	// BestLogEvidence is the greatest log evidence that an admissible prior was
	// found to have, or NaN before any is found.
	BestLogEvidence float64
	// Conflict is set, and the bounds are empty, if the constraints contradict.
	Conflict *Conflict
	// Evaluations counts the points and boxes at which the formulas were evaluated.
	Evaluations int64
}
