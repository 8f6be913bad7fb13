// Package cputime lets a benchmark report CPU time, which other work on the machine hardly changes.
package cputime

import (
	"iter"
	"testing"
)

// Loop stands for [testing.B.Loop]. It also reports the process's CPU time for each pass, as
// the metric cpu-ns/op that scripts/bench reads. As for its peers, the first of several passes is left out.
func Loop(b *testing.B) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		start := nanoseconds()
		for pass := 0; b.Loop(); pass++ {
			if pass == 1 {
				start = nanoseconds()
			}
			if !yield(struct{}{}) {
				return
			}
		}
		b.ReportMetric(float64(nanoseconds()-start)/float64(max(b.N-1, 1)), "cpu-ns/op")
	}
}
