package analysis

import (
	"slices"
	"testing"
	"time"

	"github.com/bip/bip/pkg/job"
)

func TestAStudyRequiresTheModelsThatItOrAVariantCalls(t *testing.T) {
	s := parse(t, `
unknowns: {k: {range: [0, 1]}}
data: {y: 1}
models:
  f: {external: fine, version: "2", timeout: 1.5}
  unused: {external: other}
define: {flux: f(k)}
likelihood: y ~ normal(flux, 1)
analyses:
  stability: {against: {coarser: {models.f: {external: coarse}}}}
`)
	want := []job.Model{{Name: "coarse"}, {Name: "fine", Version: "2", Timeout: 1500 * time.Millisecond}}
	if got := Submission(s).Models; !slices.Equal(got, want) {
		t.Errorf("models = %+v", got)
	}
}
