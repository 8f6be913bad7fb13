package study

import (
	"slices"
	"strings"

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

// AsksBounds reports whether bounds are listed, or left as the default. The
// other analyses follow the options in Bounds either way.
func (s *Study) AsksBounds() bool {
	return s.Bounds.Listed || !s.Binding.Listed && !s.NextExperiment.Listed
}

// NextQuantity returns the index of the quantity that NextExperiment is about.
func (s *Study) NextQuantity() int { return max(find(s.Quantities, s.NextExperiment.Quantity), 0) }

const (
	boundsName       = "bounds"
	bindingName      = "binding"
	nextName         = "next_experiment"
	candidateExample = "second: E[x^2]"
)

var (
	analysisNames  = []string{boundsName, bindingName, nextName}
	laterAnalyses  = []string{"fit", "posterior", "stability", "risk"}
	optionExamples = map[string]string{
		boundsName: "bounds: {tolerance: 1e-6}", bindingName: "binding: {}", nextName: `next_experiment: {candidates: {second: "E[x^2]"}}`,
	}
)

// setAnalyses reads a name, a map of names to options, or a list of either.
func (b *builder) setAnalyses(v value) *Error {
	for _, name := range analysisNames {
		b.resetAnalysis(name, false, Place{})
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

// resetAnalysis gives an analysis its default options.
func (b *builder) resetAnalysis(name string, listed bool, place Place) {
	switch name {
	case boundsName:
		b.Bounds = Bounds{Listed: listed, Place: place, Tolerance: DefaultTolerance}
	case bindingName:
		b.Binding = Binding{Listed: listed, Place: place}
	case nextName:
		b.NextExperiment = NextExperiment{Listed: listed, Place: place}
	}
}

func (b *builder) setAnalysis(v value) *Error {
	if err := checkAnalysis(v.key, v.place); err != nil {
		return err
	}
	b.resetAnalysis(v.key, true, v.place)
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
	}
	b.Bounds.Listed = true
	return b.Bounds.set(v)
}

func checkAnalysis(name string, place Place) *Error {
	switch {
	case slices.Contains(analysisNames, name):
		return nil
	case slices.Contains(laterAnalyses, name):
		return place.Errorf("the analysis %s is not available in this version", name).Fix("ask for one of %s", suggest.List(analysisNames))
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
	if !o.Listed {
		o.Listed, o.Place = true, v.place
	}
	if name, ok := strings.CutPrefix(v.key, "candidates."); ok { // from --set
		if v.key = name; v.isNull() {
			return drop(&o.Candidates, "candidates", v)
		}
		return o.setCandidate(v)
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
