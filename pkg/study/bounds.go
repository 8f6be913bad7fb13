package study

import (
	"slices"

	"github.com/bip/bip/internal/suggest"
)

// DefaultTolerance is the relative tolerance of bounds when a study gives none.
const DefaultTolerance = 1e-6

// Bounds holds the options of the bounds analysis.
type Bounds struct {
	// Listed reports that the study asks for bounds under "analyses", rather
	// than leaving the choice to the default.
	Listed    bool    `cbor:"1,keyasint,omitempty"`
	Place     Place   `cbor:"2,keyasint,omitzero"`
	Tolerance float64 `cbor:"3,keyasint,omitempty"`
	// Over names the unknowns, or elements of them, whose prior varies; nil leaves
	// it to the default.
	Over []string `cbor:"4,keyasint,omitempty"`
	// Budget limits the evaluations for each side of a bound; 0 leaves it to the solver.
	Budget int64 `cbor:"5,keyasint,omitempty"`
}

// Binding asks which constraints hold each bound.
type Binding struct {
	Listed bool  `cbor:"1,keyasint,omitempty"`
	Place  Place `cbor:"2,keyasint,omitzero"`
}

// NextExperiment asks which of some candidates would narrow a quantity's range most.
type NextExperiment struct {
	Listed bool  `cbor:"1,keyasint,omitempty"`
	Place  Place `cbor:"2,keyasint,omitzero"`
	// Quantity may be empty in a study with only one.
	Quantity string `cbor:"3,keyasint,omitempty"`
	// Candidates holds statistics of the prior, and distributions of new observations.
	Candidates []Entry `cbor:"4,keyasint,omitempty"`
}

// NextQuantity returns the index of the quantity that NextExperiment is about.
func (s *Study) NextQuantity() int { return max(find(s.Quantities, s.NextExperiment.Quantity), 0) }

// The tolerances that a study may ask for. Below the least, rounding decides.
const leastTolerance, mostTolerance = 1e-12, 0.5

func (o *Bounds) set(v value) (err *Error) {
	switch v.key {
	case "tolerance":
		if o.Tolerance, err = v.finite(); err == nil && (o.Tolerance < leastTolerance || o.Tolerance > mostTolerance) {
			err = v.place.Errorf("the tolerance is %g", o.Tolerance).Fix("give a relative tolerance from %g to %g", leastTolerance, mostTolerance)
		}
	case "budget":
		o.Budget, err = v.whole(1, 1<<53)
	case "over":
		o.Over, o.Place = nil, v.place
		for _, item := range v.items() {
			name, err := item.text("the name of an unknown", "over: [a, b]")
			if err != nil {
				return err
			}
			o.Over = append(o.Over, name)
		}
		if o.Over == nil && !v.isNull() {
			err = v.place.Errorf("over names no unknown").Fix("list the unknowns, or remove it")
		}
	default:
		err = v.unknownKey("tolerance", "over", "budget")
	}
	return err
}

func (o *NextExperiment) set(v value) (err *Error) {
	if candidate, ok := v.under("candidates"); ok {
		if candidate.isNull() {
			return drop(&o.Candidates, "candidates", candidate)
		}
		return o.setCandidate(candidate)
	}
	switch v.key {
	case "quantity":
		o.Place = v.place
		o.Quantity, err = v.text("the name of a quantity", "quantity: tail")
		return err
	case "candidates":
		o.Candidates = nil
		candidates, err := v.fields(candidateExample + " on an indented line below candidates:")
		for _, candidate := range candidates {
			if err := o.setCandidate(candidate); err != nil {
				return err
			}
		}
		return err
	}
	return v.unknownKey("quantity", "candidates")
}

func (o *NextExperiment) setCandidate(v value) *Error {
	if err := checkLabel(v.key, v.place); err != nil {
		return err
	}
	text, err := v.text("a formula", candidateExample)
	o.Candidates = put(o.Candidates, Entry{Name: v.key, Text: text, Place: v.place})
	return err
}

// checkBounds checks the options of bounds and of next_experiment against the study.
func (b *builder) checkBounds() *Error {
	if b.Bounds.Over != nil {
		choices := slices.Concat(b.Unknowns, b.Scalars())
		for _, name := range b.Bounds.Over {
			if find(choices, name) < 0 {
				_, err := lookUp(b.Unknowns, name, "unknowns", b.Bounds.Place)
				return err
			}
		}
	}
	switch next := b.NextExperiment; {
	case !next.Listed:
	case len(next.Candidates) == 0:
		return next.Place.Errorf("next_experiment has no candidates").Fix("add them, as in %s", optionExamples[nextName])
	case next.Quantity != "":
		_, err := lookUp(b.Quantities, next.Quantity, "quantities", next.Place)
		return err
	case len(b.Quantities) > 1:
		return next.Place.Errorf("next_experiment does not say which quantity to narrow").Fix("add quantity: with one of %s", suggest.List(names(b.Quantities)))
	}
	return nil
}
