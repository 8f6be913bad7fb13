//go:build unix

package daemon_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/bip/bip/internal/coordinator"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
)

// BenchmarkWaitingWorkers times ten seconds of waiting tasks for each of 64 one-slot
// worker processes, from the submission to the last saved answer. Efficiency is the
// time that the tasks are told to wait, over the time that the workers had.
func BenchmarkWaitingWorkers(b *testing.B) {
	const workers, each = 64, 10 * time.Second
	d := newDeployment(b, coordinator.DefaultBeat)
	d.coordinator()
	for range workers {
		d.worker(1)
	}
	jobtest.Until(b, "all the workers join", func() bool { return len(must.Get(d.Workers(d.ctx))) == workers })
	studies := 0
	for _, wait := range []time.Duration{10 * time.Millisecond, 100 * time.Millisecond, time.Second} {
		b.Run(wait.String(), func(b *testing.B) {
			for b.Loop() {
				studies++
				study := jobtest.Study{Points: workers * int(each/wait), Sum: jobtest.Sum{Steps: 1, Wait: wait, Label: fmt.Sprint(studies)}}
				d.finish(study, d.submit(study, study.Label).ID)
			}
			b.ReportMetric(100*each.Seconds()*float64(b.N)/b.Elapsed().Seconds(), "%efficiency")
		})
	}
}
