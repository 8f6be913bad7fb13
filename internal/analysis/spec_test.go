package analysis

import (
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/job"
)

func TestALargeSpecIsReadInPlaceAndItsOutlineIsSmall(t *testing.T) {
	for letters := 1; letters <= 8; letters++ { // every length of padding
		s := parse(t, "name: "+strings.Repeat("n", letters)+"\nunknowns: {x: {}}\nlikelihood: y ~ normal(x, 1)\n"+
			"data: {y: ["+strings.Repeat("1, ", longList)+"2]}")
		submission := Submission(s)
		read, err := blobs{}.readSpec(submission.Spec, nil)
		if values := must(t, read, err).Data[0].Values; read.Hash() != s.Hash() || len(submission.Spec)%8 != 0 ||
			&numeric.Bytes(values)[8*len(values)-1] != &submission.Spec[len(submission.Spec)-1] {
			t.Errorf("with a name of %d letters, the study is changed, copied or out of line", letters)
		}
		if outline, err := (blobs{}).readSpec(submission.Outline, nil); must(t, outline, err).Name != s.Name || len(submission.Outline) > 1000 {
			t.Errorf("the outline has %d bytes", len(submission.Outline))
		}
		if _, err := (blobs{}).readSpec(submission.Spec[:len(submission.Spec)-8], nil); err == nil {
			t.Error("a spec that is cut short was read")
		}
	}
}

func TestAnOutlineHasTheAnalysesOfItsStudy(t *testing.T) {
	s := parse(t, `
unknowns: {u: {size: 3}}
models: {G: {convolution: [1]}}
constraints: {positive: "G(u) >= 0"}
data: {y: [`+strings.Repeat("1, ", longList)+`1]}`)
	outline, err := blobs{}.readSpec(Submission(s).Outline, nil)
	if got := defaultAnalysis(must(t, outline, err)); got != "fit" {
		t.Errorf("the default analysis is %s", got)
	}
}

func TestABulkyListReachesItsTasksUncopied(t *testing.T) {
	s := parse(t, "unknowns: {x: {}}\nlikelihood: y ~ normal(x, w)\ndata: {y: [1], w: [1]}")
	ones := slices.Repeat([]float64{1}, bulkList)
	s.Data[0].Values, s.Data[1].Values = ones, slices.Clone(ones)
	submission := Submission(s)
	if len(submission.Spec) > 1000 || len(submission.Bulk) != 1 || submission.Key != s.Hash() {
		t.Fatalf("the spec has %d bytes and %d blobs", len(submission.Spec), len(submission.Bulk))
	}
	plan, err := Engine().Plan(submission.Spec, submission.ReadBulk, nil)
	step, err := must(t, plan, err).Next(0, nil)
	got, want := must(t, step, err).Tasks[0].Bulk[0], job.NewBlob(numeric.Bytes(ones))
	if got.Hash != want.Hash || &got.Data[0] != &want.Data[0] {
		t.Error("the task's list is changed or copied")
	}
	if _, err := Engine().Plan(submission.Spec, job.Submission{}.ReadBulk, nil); err == nil {
		t.Error("a study was planned without its data")
	}
}
