package analysis

import (
	"strings"
	"testing"
)

func TestALargeSpecIsReadInPlaceAndItsOutlineIsSmall(t *testing.T) {
	for letters := 1; letters <= 8; letters++ { // every length of padding
		s := parse(t, "name: "+strings.Repeat("n", letters)+"\nunknowns: {x: {}}\nlikelihood: y ~ normal(x, 1)\n"+
			"data: {y: ["+strings.Repeat("1, ", longList)+"2]}")
		submission := Submission(s)
		read, err := ReadSpec(submission.Spec)
		if values := must(t, read, err).Data[0].Values; read.Hash() != s.Hash() || len(submission.Spec)%8 != 0 ||
			&bytesOf(values)[8*len(values)-1] != &submission.Spec[len(submission.Spec)-1] {
			t.Errorf("with a name of %d letters, the study is changed, copied or out of line", letters)
		}
		if outline, err := ReadSpec(submission.Outline); must(t, outline, err).Name != s.Name || len(submission.Outline) > 1000 {
			t.Errorf("the outline has %d bytes", len(submission.Outline))
		}
		if _, err := ReadSpec(submission.Spec[:len(submission.Spec)-8]); err == nil {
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
	outline, err := ReadSpec(Submission(s).Outline)
	if got := defaultAnalysis(must(t, outline, err)); got != "fit" {
		t.Errorf("the default analysis is %s", got)
	}
}
