package diff_test

import (
	"testing"

	"github.com/bip/bip/internal/diff"
	"github.com/bip/bip/pkg/study"
)

func TestEachChangeToAnInverseProblemIsNamed(t *testing.T) {
	base, err := study.Parse([]byte(`unknowns: {u: {size: 2}}
models: {G: {matrix: [[1, 2], [3, 4]]}}
analyses: {fit: {alpha: 1}, risk: {}, stability: {}}`), "s.yaml", study.Changes{})
	if err != nil {
		t.Fatal(err)
	}
	for setting, want := range map[string]string{
		"unknowns.u.size=[1, 2]":                   "unknowns.u",
		"models.G.matrix=[[1, 2, 3, 4]]":           "models.G.numbers",
		"fit.alpha=gcv":                            "analyses.fit.alpha",
		"risk.truth.u=[1, 2]":                      "analyses.risk.truth.u",
		"stability.against.flat={prior.u: normal}": "analyses.stability.against.flat",
	} {
		changed, err := base.Apply(study.Changes{Set: []string{setting}})
		if err != nil {
			t.Fatal(err)
		}
		if got := diff.Inputs(base, changed); len(got) != 1 || got[0].Path != want {
			t.Errorf("%s: got %v, want a change to %s", setting, got, want)
		}
	}
}
