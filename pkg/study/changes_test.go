package study_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/study"
)

func TestSetIsTheSameAsEditingTheFile(t *testing.T) {
	for _, c := range []struct{ setting, old, edited string }{
		{"data.t=[3, 4]", "[1, −2.5, 1/4, true]", "[3, 4]"},
		{"constraints.mean=- 1 <= E[y]", "-1 <= E[y] <= 0", `"- 1 <= E[y]"`},
		{"constraints.new = E[n] = 2", "quantities:", "  new: E[n] = 2\nquantities:"},
		{"constraints.mean=null", "  mean: -1 <= E[y] <= 0\n", ""},
		{"unknowns.no.range=[0, 1]", "[-pi, 2*pi]", "[0, 1]"},
		{"unknowns.on={integer: true}", "  on:", "  on: {integer: true}"},
		{"prior.y=cauchy(0, 2)", "y: normal(0, 1)", "y: cauchy(0, 2)"},
		{"likelihood=null", "likelihood:\n  - t ~ normal(y, 1)\n  - k ~ poisson(n)\n", ""},
		{"prior=null", "  y: normal(0, 1)\n", ""},
		{"likelihood=t ~ normal(y, 1)", "  - k ~ poisson(n)\n", ""},
		{"analyses.bounds.tolerance=1e-3", "1e-8", "1e-3"},
		{"bounds.budget=5", "1e6", "5"},
		{"sweep.k.count=3", "count: 11", "count: 3"},
		{"sweep.k=4", "{from: 0, to: 1, count: 11}", "[4]"},
		{"seed=2", "18446744073709551615", "2"},
		{"requires=arm", "[gpu, big-memory, gpu]", "[arm]"},
	} {
		original := parse(t, whole)
		want := parse(t, strings.Replace(whole, c.old, c.edited, 1)).Hash()
		applied, err := original.Apply(study.Changes{Set: []string{c.setting}})
		switch {
		case err != nil:
			t.Errorf("%s: %v", c.setting, err)
		case want == original.Hash():
			t.Errorf("%s: the edit does not change the hash", c.setting)
		case applied.Hash() != want || parse(t, whole, c.setting).Hash() != want:
			t.Errorf("%s differs from the edit", c.setting)
		case !reflect.DeepEqual(original, parse(t, whole)):
			t.Errorf("%s changed the original", c.setting)
		}
	}
}

func TestOffAndOn(t *testing.T) {
	s := parse(t, whole)
	off, err := s.Apply(study.Changes{Off: []string{"mean"}})
	if err != nil || !off.Constraints[0].Off || s.Constraints[0].Off || off.Hash() == s.Hash() {
		t.Fatalf("--off gave %+v, %v", off, err)
	}
	if on, err := off.Apply(study.Changes{On: []string{"mean"}}); err != nil || on.Hash() != s.Hash() {
		t.Errorf("--on did not undo --off: %v", err)
	}
}

func TestSetReplacesFilesAndColumns(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "new.csv", "Height,t\n1,2\n3,4\n")
	const rest = "\nunknowns: {x: {}}\nlikelihood: height ~ normal(x*t, 1)"
	s := parse(t, "data: absent.csv"+rest, "data=new.csv", "data.height=[5, 6]")
	if d := s.Data[0]; len(s.Data) != 2 || d.Name != "Height" || !d.Heading || !slices.Equal(d.Values, []float64{5, 6}) {
		t.Errorf("got %+v", s.Data)
	}
	s = parse(t, "data: {t: absent.csv}"+rest, "data.t=new.csv", "data.height={file: new.csv, column: Height}")
	if !slices.Equal(s.Data[0].Values, []float64{1, 3}) || !slices.Equal(s.Data[1].Values, []float64{2, 4}) {
		t.Errorf("got %+v", s.Data)
	}
}

func TestBadChanges(t *testing.T) {
	set := func(setting string) study.Changes { return study.Changes{Set: []string{setting}} }
	for _, c := range []struct {
		changes      study.Changes
		place, words string
	}{
		{set("data.t"), "--set data.t", "PATH=VALUE"},
		{set("dta.t=1"), "--set dta.t", "did you mean data?"},
		{set("data.T=1"), "--set data.T", "did you mean t?"},
		{set("data.k=1"), "--set data.k", "--set sweep.k=VALUE"},
		{set("data.t=[1, 2"), "--set data.t", "not closed"},
		{set("data.t.column=a"), "--set data.t.column", "whole entry"},
		{set("data.y=1"), "--set data.y", "an unknown at s.yaml:3"},
		{set("unknowns.y.range=[0, 1]"), "--set unknowns.y.range", "start value"},
		{set("unknowns.z.range=[0, 1]"), "--set unknowns.z.range", "not one of the unknowns"},
		{set("quantities.tial=null"), "--set quantities.tial", "did you mean tail?"},
		{set("likelihood.0=t ~ normal(y, 2)"), "--set likelihood.0", "--set likelihood=VALUE"},
		{set("analyses.fit.method=mapp"), "--set analyses.fit.method", "did you mean map?"},
		{study.Changes{Off: []string{"maen"}}, "--off maen", "did you mean mean?"},
		{study.Changes{Off: []string{"mean"}, On: []string{"mean"}}, "--off mean", "both"},
	} {
		_, err := parse(t, whole).Apply(c.changes)
		wantError(t, c.place, err, c.place, c.words)
	}
}
