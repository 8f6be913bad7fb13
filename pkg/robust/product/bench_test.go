package product_test

import (
	"testing"

	"github.com/bip/bip/internal/jobtest/cputime"
	"github.com/bip/bip/pkg/robust"
)

// BenchmarkHypervelocity times the compilation of the problem and its search, with a new seed each time.
func BenchmarkHypervelocity(b *testing.B) {
	s := load(b, hypervelocity)
	var evaluations int64
	seed, least := uint64(0), 1.0
	for range cputime.Loop(b) {
		r := finish(b, compile(b, s), robust.Options{Seed: seed, Only: robust.UpperSide}, 0, 1)
		seed, least, evaluations = seed+1, min(least, r.Upper.Value), max(evaluations, r.Evaluations)
	}
	b.ReportMetric(float64(evaluations), "most-evaluations")
	b.ReportMetric(1e9*least, "least-upper-billionths")
}
