package study

import (
	"slices"

	"github.com/bip/bip/internal/suggest"
)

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
