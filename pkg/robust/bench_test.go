package robust_test

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/bip/bip/internal/jobtest/cputime"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

var studies = flag.String("studies", "../../examples/*.yaml", "a pattern for the study files that BenchmarkBounds times")

// BenchmarkBounds compiles a study, and finds and proves both bounds of its first quantity.
func BenchmarkBounds(b *testing.B) {
	paths, err := filepath.Glob(*studies)
	if err != nil {
		b.Fatal(err)
	}
	for _, path := range paths {
		s, err := study.Load(path, study.Changes{})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(s.Name, func(b *testing.B) {
			b.ReportAllocs()
			var r robust.Range
			for range cputime.Loop(b) {
				r, err = robust.Bounds(compile(b, s), robust.Options{})
				if err != nil || r.Lower.Status != robust.Certified || r.Upper.Status != robust.Certified {
					b.Fatalf("not certified: %+v, %v", r, err)
				}
			}
			b.ReportMetric(float64(r.Evaluations), "evaluations")
		})
	}
}
