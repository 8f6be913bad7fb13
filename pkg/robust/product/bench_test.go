package product_test

import (
	"testing"

	"github.com/bip/bip/internal/jobtest/cputime"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/product"
)

// measure times the compilation of a problem and its search, with a new seed each time.
func measure(b *testing.B, problem func() product.Problem, only robust.Sides) {
	var evaluations int64
	var r robust.Range
	seed, least := uint64(0), 0.0
	for range cputime.Loop(b) {
		r = finish(b, problem(), robust.Options{Seed: seed, Only: only}, 0, 1)
		if seed == 0 || r.Upper.Value < least {
			least = r.Upper.Value
		}
		seed, evaluations = seed+1, max(evaluations, r.Evaluations)
	}
	b.ReportMetric(float64(evaluations), "most-evaluations")
	b.ReportMetric(1e9*least, "least-upper-billionths")
}

func BenchmarkHypervelocity(b *testing.B) {
	s := load(b, hypervelocity)
	measure(b, func() product.Problem { return compile(b, s) }, robust.UpperSide)
}

// BenchmarkTen finds both bounds for ten unknowns with a mean and a variance each.
func BenchmarkTen(b *testing.B) {
	for _, c := range []struct{ name, quantity string }{{"tail", "P[SUM >= 7]"}, {"smooth", "E[sqrt((SUM)/10)]"}} {
		b.Run(c.name, func(b *testing.B) {
			s := many(10, "0 1", "E[x#] = 0.5; Var[x#] = 0.05", c.quantity)
			measure(b, func() product.Problem { return s.problem(b) }, robust.BothSides)
		})
	}
}
