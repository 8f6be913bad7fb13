package fit_test

import (
	"flag"
	"testing"

	"github.com/bip/bip/internal/jobtest/cputime"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

var studyPath = flag.String("study", "../../examples/lattice.yaml", "the study that BenchmarkSolve fits")

// BenchmarkSolve times a compiled study to its estimate and standard errors.
func BenchmarkSolve(b *testing.B) {
	s := must.Get(study.Load(*studyPath, study.Changes{}))
	j, options := must.Get(must.Get(model.Parse(s)).Joint(nil)), must.Get(fit.OptionsOf(s, nil))
	options.Brief = true
	for range cputime.Loop(b) {
		must.Get(fit.Solve(b.Context(), j, options))
	}
}
