//go:build unix

package daemon_test

import (
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

// The calls are one step, so no checkpoint covers them. The task then runs in a cell.
func TestSlowCallsOutliveAKilledWorkerAndCoordinator(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	script := jobtest.NewScript(t, `sleep 0.03; [ $x -le 5 -o -e go ] || sleep 60; `+jobtest.Square)
	study := jobtest.Study{First: 1, Points: 1, Stages: 1, Matrix: 2 << 20, Sum: jobtest.Sum{
		Steps: 8, Draws: 1 << 20, Model: job.Model{Name: "square", Version: "1"}, Batch: true,
	}}
	coordinator, worker := d.coordinator(), d.worker(1, "--model", "square="+script.Command())
	d.submit(study, "study")
	jobtest.Until(t, "five calls are saved", func() bool { return d.status("study").Work.Evaluations == 5 && script.Calls() == 6 })
	coordinator.kill()
	d.coordinator()
	jobtest.Until(t, "the sixth is made again", func() bool { return script.Calls() == 7 })

	worker.kill()
	for _, pid := range script.Words("starts") {
		jobtest.Until(t, "the model has ended", func() bool { return syscall.Kill(must.Get(strconv.Atoi(pid)), 0) != nil })
	}
	must.Do(os.WriteFile(script.Path("go"), nil, 0o600))
	d.worker(1, "--model", "square="+script.Command())
	d.finish(study, "study")
	if script.Calls() != 10 || d.audit().Evaluations != 8 {
		t.Errorf("the model read %v, and %d calls are saved", script.Words("inputs"), d.audit().Evaluations)
	}
}

func TestAWorkerRefusesABadOffer(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	d.wantExit(d.worker(1, "--model", "./solver"), 2, "NAME=COMMAND")
}
