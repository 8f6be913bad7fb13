package study_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/bip/bip/pkg/study"
)

const insight = `unknowns: {x: {}, u: {size: 2}}
likelihood: {log: -x^2}
quantities: {p: "E[x]", q: "SD[x]"}
analyses:
  binding:
  next_experiment:
    quantity: q
    candidates:
      third: E[x^3]
      reading: normal(x, 0.1)
`

func TestAnalysesAreReadStoredAndChanged(t *testing.T) {
	s, err := study.Parse([]byte(insight), "s.yaml", study.Changes{})
	if err != nil {
		t.Fatal(err)
	}
	if s.Bounds.Listed || !s.Binding.Listed || s.NextQuantity() != 1 || s.Bounds.Tolerance != study.DefaultTolerance || s.Scalars()[2].Name != "u[1]" {
		t.Errorf("got %+v", s)
	}
	if stored, err := study.Decode(s.Encode()); err != nil || !reflect.DeepEqual(stored, s) {
		t.Errorf("stored as %+v, %v", stored, err)
	}
	if moved, _ := study.Parse([]byte("\n\n"+insight), "other.yaml", study.Changes{}); moved.Hash() != s.Hash() {
		t.Error("the hash depends on places")
	}
	changed, err := s.Apply(study.Changes{Set: []string{
		"analyses.binding=null", "analyses.bounds={}", "next_experiment.quantity=p",
		"analyses.next_experiment.candidates.third=null", "analyses.next_experiment.candidates.half=P[x > 0]",
	}})
	if err != nil {
		t.Fatal(err)
	}
	next := changed.NextExperiment.Candidates
	if got := fmt.Sprintln(changed.Bounds.Listed || !changed.ListsAnalyses(), changed.Binding.Listed, changed.NextQuantity(), next[0].Name, next[1].Text); got != "true false 0 reading P[x > 0]\n" {
		t.Errorf("got %s", got)
	}
	if s.NextExperiment.Candidates[0].Name != "third" {
		t.Error("the original was changed")
	}
}
