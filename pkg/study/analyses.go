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

// ListsAnalyses reports whether the study names its analyses, rather than leaving
// the choice to the default.
func (s *Study) ListsAnalyses() bool {
	return slices.ContainsFunc(analysisNames, func(name string) bool { return *s.listing(name).listed })
}

// A listing is the part that the options of all analyses share.
type listing struct {
	listed *bool
	place  *Place
}

func (l listing) list(place Place) { *l.listed, *l.place = true, place }

func (s *Study) listing(analysis string) listing {
	switch analysis {
	case bindingName:
		return listing{&s.Binding.Listed, &s.Binding.Place}
	case nextName:
		return listing{&s.NextExperiment.Listed, &s.NextExperiment.Place}
	case fitName:
		return listing{&s.Fit.Listed, &s.Fit.Place}
	case posteriorName:
		return listing{&s.Posterior.Listed, &s.Posterior.Place}
	case stabilityName:
		return listing{&s.Stability.Listed, &s.Stability.Place}
	case riskName:
		return listing{&s.Risk.Listed, &s.Risk.Place}
	}
	return listing{&s.Bounds.Listed, &s.Bounds.Place}
}

// NextQuantity returns the index of the quantity that NextExperiment is about.
func (s *Study) NextQuantity() int { return max(find(s.Quantities, s.NextExperiment.Quantity), 0) }

const (
	boundsName       = "bounds"
	bindingName      = "binding"
	nextName         = "next_experiment"
	fitName          = "fit"
	posteriorName    = "posterior"
	stabilityName    = "stability"
	riskName         = "risk"
	candidateExample = "second: E[x^2]"
)

var (
	analysisNames  = []string{boundsName, bindingName, nextName, fitName, posteriorName, stabilityName, riskName}
	optionExamples = map[string]string{
		boundsName: "bounds: {tolerance: 1e-6}", bindingName: "binding: {}", nextName: `next_experiment: {candidates: {second: "E[x^2]"}}`,
		fitName: "fit: {method: map}", posteriorName: "posterior: {draws: 4000}", riskName: "risk: {replicates: 1000}",
		stabilityName: "stability: {against: {" + variantExample + "}}",
	}
)

// setAnalyses reads a name, a map of names to options, or a list of either.
func (b *builder) setAnalyses(v value) *Error {
	for _, name := range analysisNames {
		b.resetAnalysis(name)
	}
	listed := map[string]bool{}
	for _, item := range v.items() {
		analyses := []value{item.child(nullNode, item.node.Value, item.place.Line)}
		if !item.isScalar() {
			var err *Error
			if analyses, err = item.fields("analyses: [bounds]"); err != nil {
				return err
			}
		}
		for _, analysis := range analyses {
			if listed[analysis.key] {
				return analysis.place.Errorf("%s is listed twice", analysis.key).Fix("remove one")
			}
			listed[analysis.key] = true
			if err := b.setAnalysis(analysis); err != nil {
				return err
			}
		}
	}
	return nil
}

// resetAnalysis takes an analysis off the list, and gives it its default options.
func (b *builder) resetAnalysis(name string) {
	switch name {
	case boundsName:
		b.Bounds = Bounds{Tolerance: DefaultTolerance}
	case bindingName:
		b.Binding = Binding{}
	case nextName:
		b.NextExperiment = NextExperiment{}
	case fitName:
		b.Fit = Fit{}
	case posteriorName:
		b.Posterior = Posterior{}
	case stabilityName:
		b.Stability, b.variants = Stability{}, nil
	case riskName:
		b.Risk = Risk{}
	}
}

func (b *builder) setAnalysis(v value) *Error {
	if err := checkAnalysis(v.key, v.place); err != nil {
		return err
	}
	b.resetAnalysis(v.key)
	b.listing(v.key).list(v.place)
	options, err := v.fields(optionExamples[v.key])
	for _, option := range options {
		if err := b.setAnalysisOption(v.key, option); err != nil {
			return err
		}
	}
	return err
}

func (b *builder) setAnalysisOption(analysis string, v value) *Error {
	switch analysis {
	case bindingName:
		return v.place.Errorf("binding has no option %q", suggest.Excerpt(v.key)).Fix("remove it; binding follows the options of bounds")
	case nextName:
		return b.NextExperiment.set(v)
	case fitName:
		return b.Fit.set(v)
	case posteriorName:
		return b.Posterior.set(v)
	case stabilityName:
		return b.setStability(v)
	case riskName:
		return b.Risk.set(v)
	}
	return b.Bounds.set(v)
}

func checkAnalysis(name string, place Place) *Error {
	if slices.Contains(analysisNames, name) {
		return nil
	}
	return place.Errorf("unknown analysis %q", suggest.Excerpt(name)).Fix("%s", suggest.Remedy(name, "analyses", analysisNames))
}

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

func (b *builder) checkAnalyses() *Error {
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
