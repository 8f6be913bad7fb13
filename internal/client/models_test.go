//go:build unix

package client_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
)

// rechecked is how many saved calls a recheck makes, given enough.
const rechecked = 4

const double = `echo $((2 * x * x))`

func squares(steps int, version string) jobtest.Study {
	return jobtest.Study{First: 1, Points: 1, Sum: jobtest.Sum{Steps: steps, Model: job.Model{Name: "square", Version: version}}}
}

func offer(script jobtest.Script, name string) []external.Offer {
	return must.Get(external.ParseOffers([]string{name + "=" + script.Command()}))
}

// newModelCluster has one worker, which offers every version of a script.
func newModelCluster(t *testing.T, body string) (*cluster, jobtest.Script) {
	c, script := newCluster(t), jobtest.NewScript(t, body)
	c.hire(worker.Options{Slots: 2, Models: offer(script, "square")}, nil)
	return c, script
}

func (c *cluster) adjust(ref string, study jobtest.Study) {
	must.Get(c.Adjust(c.ctx, ref, must.Get(c.Status(c.ctx, ref, 0)).Revision, study.Submission(ref)))
}

// wantTotals waits for a study whose model gives a multiple of each square.
func (c *cluster) wantTotals(study jobtest.Study, ref string, factor uint64) job.Status {
	c.t.Helper()
	status, points := must.Get(c.Wait(c.ctx, ref, nil)), 0
	for answer, err := range c.Answers(c.ctx, status.ID, status.Revision) {
		if points++; must.Get(answer, err).State != job.Done || jobtest.Decode(answer.Body).Total != factor*study.Want(answer.Point) {
			c.t.Fatalf("point %d of %+v (%v) is not %d times the sum of squares", answer.Point, status, status.Failure, factor)
		}
	}
	if points != study.Points {
		c.t.Fatalf("%+v has %d answers", status, points)
	}
	return status
}

func wantCalls(t *testing.T, script jobtest.Script, total int, status job.Status, charged int64) {
	t.Helper()
	if script.Calls() != total || status.Work.Evaluations != charged {
		t.Errorf("%d calls in all and %d for this revision, want %d and %d", script.Calls(), status.Work.Evaluations, total, charged)
	}
}

func TestTasksGoOnlyToWorkersThatOfferTheModelAndVersion(t *testing.T) {
	c, study := newCluster(t), squares(5, "2")
	wrong, right := jobtest.NewScript(t, double), jobtest.NewScript(t, jobtest.Square)
	c.hire(worker.Options{}, nil)
	c.hire(worker.Options{Models: append(offer(wrong, "square@1"), offer(wrong, "cube@2")...)}, nil)
	jobtest.Until(t, "both have joined", func() bool { return len(must.Get(c.Workers(c.ctx))) == 2 })
	if status := c.submit(study, "study"); !strings.Contains(status.Waiting, "--model square@2=COMMAND") {
		t.Errorf("it waits with %q", status.Waiting)
	}
	c.hire(worker.Options{Models: append(offer(wrong, "square"), offer(right, "square@2")...)}, nil)
	if wantCalls(t, right, 5, c.finish(study, "study"), 5); len(wrong.Words("starts")) > 0 {
		t.Error("another model was started")
	}
}

func TestAVersionSharesItsEvaluations(t *testing.T) {
	c, script := newModelCluster(t, jobtest.Square)
	first := squares(50, "1")
	first.Points = 4 // which all make the same calls
	c.submit(first, "first")
	wantCalls(t, script, 50, c.finish(first, "first"), 50)
	if starts := len(script.Words("starts")); starts > 2 {
		t.Errorf("%d processes were started for 2 slots", starts)
	}
	if again := c.submit(first, "first"); again.State != job.Done || again.Revision != 1 {
		t.Errorf("the finished study is not served again: %+v", again)
	}

	c.submit(squares(60, "1"), "longer")
	wantCalls(t, script, 60, c.finish(squares(60, "1"), "longer"), 10)

	// The processes of version 1 are still there, and must not answer for version 2.
	script.Edit(double)
	c.submit(squares(60, "2"), "edited")
	wantCalls(t, script, 120, c.wantTotals(squares(60, "2"), "edited", 2), 60)

	fresh := squares(60, "2").Submission("edited")
	fresh.Fresh = true
	must.Get(c.Submit(c.ctx, fresh))
	wantCalls(t, script, 180, c.wantTotals(squares(60, "2"), "edited", 2), 60)

	must.Get(c.Delete(c.ctx, "edited"))
	if freed, audit := must.Get(c.Reclaim(c.ctx)), must.Get(c.Verify(c.ctx)); freed.Evaluations != 120 || audit.Evaluations != 60 {
		t.Errorf("reclaimed %+v, and left %+v", freed, audit)
	}
}

func TestWithoutAVersionNothingIsSharedOrServedAgain(t *testing.T) {
	c, script := newModelCluster(t, jobtest.Square)
	study := squares(20, "")
	c.submit(study, "first")
	c.finish(study, "first")
	c.submit(study, "second")
	wantCalls(t, script, 40, c.finish(study, "second"), 20)

	script.Edit(double)
	c.submit(study, "first")
	status := c.wantTotals(study, "first", 2)
	if wantCalls(t, script, 60, status, 20); status.Revision != 2 {
		t.Errorf("status = %+v", status)
	}
}

func TestAdjustingRechecksAndStartsAfreshIfTheModelHasChanged(t *testing.T) {
	c, script := newModelCluster(t, jobtest.Square)
	study := squares(100, "")
	study.Points = 3
	c.submit(study, "study")
	c.finish(study, "study")

	study.Steps = 110
	c.adjust("study", study)
	wantCalls(t, script, 110+rechecked, c.finish(study, "study"), 10+rechecked)

	// Every task of this revision is stored, so only the recheck calls the model.
	script.Edit(double)
	study.Points = 2
	c.adjust("study", study)
	if status := c.wantTotals(study, "study", 2); status.Revision != 3 || status.Work.Reused != 0 || !strings.Contains(status.Afresh, "square") {
		t.Errorf("status = %+v", status)
	}
	if audit := must.Get(c.Verify(c.ctx)); len(audit.Faults) > 0 {
		t.Errorf("faults = %q", audit.Faults)
	}
}

func TestAFailingModelKeepsFinishedWork(t *testing.T) {
	const crash = `if [ $x = 131 ]; then echo "mesh is tangled" >&2; exit 3; fi; `
	for name, c := range map[string]struct {
		mended string
		factor uint64
		calls  int
	}{"mended": {jobtest.Square, 1, rechecked + 70}, "changed": {double, 2, 1 + 200}} {
		t.Run(name, func(t *testing.T) {
			cluster, script := newModelCluster(t, crash+jobtest.Square)
			study := squares(200, "")
			cluster.submit(study, "study")
			status := must.Get(cluster.Wait(cluster.ctx, "study", nil))
			for _, want := range []string{"square failed 3 times at the input [131]", "exit status 3", "mesh is tangled"} {
				if status.State != job.Failed || !strings.Contains(status.Failure.Cause, want) {
					t.Fatalf("%s with %v, want %q", status.State, status.Failure, want)
				}
			}
			wantCalls(t, script, 133, status, 133)

			script.Edit(c.mended)
			must.Get(cluster.Resume(cluster.ctx, "study"))
			wantCalls(t, script, 133+c.calls, cluster.wantTotals(study, "study", c.factor), int64(133+c.calls))
		})
	}
}

func TestASweepIsGivenUpIfItsModelNeverWorks(t *testing.T) {
	c, script := newCluster(t), jobtest.NewScript(t, "echo nan")
	for range 10 {
		c.hire(worker.Options{Models: offer(script, "square")}, nil)
	}
	study := squares(1, "1")
	study.Points = 1000
	c.submit(study, "sweep")
	if status := must.Get(c.Wait(c.ctx, "sweep", nil)); status.State != job.Failed || status.Progress.Done != 10 || !strings.Contains(status.Failure.Cause, "NaN") {
		t.Errorf("%+v with %v", status, status.Failure)
	}
}

func TestAPauseEndsASlowCallAndKeepsTheOthers(t *testing.T) {
	c, script := newModelCluster(t, `[ $x != 7 -o -e go ] || sleep 60; `+jobtest.Square)
	study := squares(10, "1")
	c.submit(study, "study")
	jobtest.Until(t, "the slow call has begun", func() bool { return script.Calls() == 7 })
	must.Get(c.Pause(c.ctx, "study"))
	jobtest.Until(t, "the calls are charged", func() bool { return must.Get(c.Status(c.ctx, "study", 0)).Work.Evaluations == 7 })
	must.Do(os.WriteFile(script.Path("go"), nil, 0o600))
	must.Get(c.Resume(c.ctx, "study"))
	wantCalls(t, script, 11, c.finish(study, "study"), 11)
}

func TestAChangedModelLosesTheAnswersOfAnUnfinishedSweep(t *testing.T) {
	c, script := newModelCluster(t, jobtest.Square)
	study := squares(3, "")
	study.Points, study.Fault, study.Victim = 3, jobtest.Error, 2
	c.submit(study, "sweep")
	must.Get(c.Wait(c.ctx, "sweep", nil))
	script.Edit(double)
	must.Get(c.Resume(c.ctx, "sweep"))
	status := must.Get(c.Wait(c.ctx, "sweep", nil))
	for answer, err := range c.Answers(c.ctx, "sweep", 1) {
		if must.Get(answer, err).Point != 1 && jobtest.Decode(answer.Body).Total != 2*study.Want(answer.Point) {
			t.Errorf("point %d has its old answer", answer.Point)
		}
	}
	if status.Progress.Done != 3 || status.Progress.Failed != 1 {
		t.Errorf("progress = %+v", status.Progress)
	}
}

func TestWorkersThatDisagreeFailTheStudy(t *testing.T) {
	c, study := newCluster(t), squares(1000, "")
	study.Points = 2
	for _, body := range []string{jobtest.Square, double} {
		c.hire(worker.Options{Models: offer(jobtest.NewScript(t, "sleep 0.03; "+body), "square")}, nil)
	}
	c.submit(study, "study")
	if status := must.Get(c.Wait(c.ctx, "study", nil)); status.State != job.Failed || !strings.Contains(status.Failure.Cause, "different numbers") {
		t.Errorf("%s with %v", status.State, status.Failure)
	}
}

func TestABatchSpreadsOverEveryIdleSlot(t *testing.T) {
	// No call returns until four processes are at work.
	c, script := newModelCluster(t, `while [ $(wc -l <starts) -lt 4 ]; do sleep 0.01; done; `+jobtest.Square)
	for range 2 {
		c.hire(worker.Options{Models: offer(script, "square")}, nil)
	}
	study := squares(40, "1")
	study.Batch = true
	c.submit(study, "batch")
	status := c.finish(study, "batch")
	if wantCalls(t, script, 40, status, 40); status.Work.Tasks != 1 || len(script.Words("starts")) != 4 {
		t.Errorf("work = %+v, by the processes %v", status.Work, script.Words("starts"))
	}
}

func TestABatchOutlastsAHelperThatLeaves(t *testing.T) {
	stuck := jobtest.NewScript(t, "sleep 60")
	c, script := newModelCluster(t, fmt.Sprintf(`until [ -e '%s' ]; do sleep 0.01; done; %s`, stuck.Path("go"), jobtest.Square))
	study := squares(20, "1")
	study.Batch = true
	c.submit(study, "batch")
	jobtest.Until(t, "the batch has begun", func() bool { return script.Calls() == 2 })
	leave, ended := c.hire(worker.Options{Models: offer(stuck, "square")}, nil)
	jobtest.Until(t, "the helper has a share", func() bool { return stuck.Calls() == 1 })
	leave()
	must.Do(ended())
	must.Do(os.WriteFile(stuck.Path("go"), nil, 0o600))
	wantCalls(t, script, 20, c.finish(study, "batch"), 21)
}

func TestRunSaysWhichModelItLacks(t *testing.T) {
	t.Parallel()
	_, err := runOnce(t.Context(), t, t.TempDir(), squares(1, "2").Submission("study"), nil)
	if err == nil || !job.AsError(err).Invalid || !strings.Contains(err.Error(), "--model square@2=") {
		t.Errorf("error = %v", err)
	}
}

// A worker repeats its request if the coordinator dies between the commit and the reply.
func TestEvaluationsHandedInAgainAfterARestartAreSavedOnce(t *testing.T) {
	c := newCluster(t)
	record := func(id uint64, keys ...byte) []uint64 {
		link := bus.FileLink(c.path(host.WorkerFile))
		defer link.Close()
		request := bus.RecordRequest{Request: id}
		for _, key := range keys {
			request.Pages = append(request.Pages, job.Page{Keys: bytes.Repeat([]byte{key}, job.KeySize), Body: []byte{key}})
		}
		return must.Get(bus.Record.Call(c.ctx, link, request))
	}
	record(1, 'a')
	first := record(2, 'b', 'c')
	c.restart()
	if again := record(2, 'b', 'c'); !slices.Equal(again, first) {
		t.Errorf("the pages were %v, and are now %v", first, again)
	}
	record(3, 'd')
	if saved := must.Get(c.Verify(c.ctx)).Evaluations; saved != 4 {
		t.Errorf("%d evaluations are saved, want 4", saved)
	}
}

func TestRunsThatShareAStoreKeepTheirModelsApart(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), squares(3, "")
	held := jobtest.NewScript(t, `until [ -e go ]; do sleep 0.01; done; `+jobtest.Square)
	first, ended := open(t, dir, nil), make(chan error, 1)
	defer first.Close()
	go func() {
		_, err := first.Run(t.Context(), study.Submission("first"), client.RunOptions{Slots: 2, Models: offer(held, "square")})
		ended <- err
	}()
	jobtest.Until(t, "the first run is at work", func() bool { return held.Calls() == 1 })

	c := &cluster{t: t, ctx: t.Context(), Client: open(t, dir, nil)}
	defer c.Close()
	if status := c.submit(study, "second"); !strings.Contains(status.Waiting, "--model square=") {
		t.Errorf("with only the first run's model on offer, it waits for %q", status.Waiting)
	}
	must.Get(c.Run(t.Context(), study.Submission("second"), client.RunOptions{Slots: 2, Models: offer(jobtest.NewScript(t, double), "square")}))
	c.wantTotals(study, "second", 2)
	must.Do(os.WriteFile(held.Path("go"), nil, 0o600))
	must.Do(<-ended)
	c.wantTotals(study, "first", 1)
}
