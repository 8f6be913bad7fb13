package client_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

func open(t testing.TB, dir string, watch jobtest.Watcher) *client.Client {
	return must.Get(client.Open(t.Context(), client.Options{Store: dir, Engine: jobtest.Engine(watch), Create: true}))
}

// runOnce is one whole `bipctl run`.
func runOnce(ctx context.Context, t testing.TB, dir string, submission job.Submission, watch jobtest.Watcher) (job.Status, error) {
	c := open(t, dir, watch)
	status, err := c.Run(ctx, submission, client.RunOptions{Slots: 2})
	if err := c.Close(); err != nil {
		t.Error(err)
	}
	return status, err
}

func check(t testing.TB, dir string, study jobtest.Study, status job.Status) {
	t.Helper()
	c := open(t, dir, nil)
	defer c.Close()
	study.Check(t, c.Answers(t.Context(), status.ID, status.Revision))
	if audit := must.Get(c.Verify(t.Context())); len(audit.Faults) > 0 {
		t.Errorf("the store has faults: %q", audit.Faults)
	}
}

func TestRunAnswersEveryPointOfEveryStage(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), jobtest.Study{First: 1, Points: 600, Stages: 2, Sum: jobtest.Sum{Steps: 3}}
	status := must.Get(runOnce(t.Context(), t, dir, study.Submission("sweep"), nil))
	if status.State != job.Done || status.Progress != (job.Progress{Done: 600, Total: 600, Fraction: 1}) {
		t.Errorf("status = %+v", status)
	}
	// A stage multiplies by 14, so the later two each meet 600/14 values of the one before.
	const shared = 2 * (600 / 14)
	if status.Work.Tasks != 1800 || status.Work.Reused != shared || status.Work.Evaluations != 3*(1800-shared) {
		t.Errorf("work = %+v, want 3 tasks of 3 steps for each point, %d of them shared", status.Work, shared)
	}
	check(t, dir, study, status)
}

func TestAFinishedStudyComesFromTheStoreWithoutNATS(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), jobtest.Study{First: 5, Points: 1, Sum: jobtest.Sum{Steps: 10}}
	first := must.Get(runOnce(t.Context(), t, dir, study.Submission("once"), nil))

	c := open(t, dir, func(context.Context, jobtest.Sum, jobtest.Tally) error { return errors.New("computed again") })
	defer c.Close()
	again := must.Get(c.Run(t.Context(), study.Submission("once"), client.RunOptions{}))
	if again.ID != first.ID || again.Revision != 1 || again.State != job.Done || c.Live() {
		t.Errorf("the second run gave %+v, live: %v", again, c.Live())
	}
}

func TestInterruptPausesAndTheSameRunResumesAtTheSameStep(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), jobtest.Study{First: 7, Points: 1, Sum: jobtest.Sum{Steps: 100}}
	ctx, interrupt := context.WithCancel(t.Context())
	paused, err := runOnce(ctx, t, dir, study.Submission("long"), func(ctx context.Context, _ jobtest.Sum, before jobtest.Tally) error {
		if before.Steps == 40 {
			interrupt()
			<-ctx.Done()
		}
		return ctx.Err()
	})
	if !errors.Is(err, context.Canceled) || paused.State != job.Paused {
		t.Fatalf("the interrupted run gave %+v, %v", paused, err)
	}
	if !near(paused.Progress.Fraction, 0.4) {
		t.Errorf("paused at %v of the work, want 0.4", paused.Progress.Fraction)
	}

	c := open(t, dir, nil)
	best := collect(t, c, paused)
	if len(best) != 1 || best[0].State != job.Running || jobtest.Decode(best[0].Body).Steps != 40 {
		t.Errorf("best so far = %+v, want that of 40 steps, marked as running", best)
	}
	c.Close()

	var steps atomic.Int64
	done := must.Get(runOnce(t.Context(), t, dir, study.Submission("long"), func(context.Context, jobtest.Sum, jobtest.Tally) error { steps.Add(1); return nil }))
	if done.ID != paused.ID || steps.Load() != 60 || done.Work.Evaluations != 100 {
		t.Errorf("the resumed run took %d steps and gave %+v", steps.Load(), done)
	}
	check(t, dir, study, done)
}

func collect(t testing.TB, c *client.Client, status job.Status) (answers []job.Answer) {
	for answer, err := range c.Answers(t.Context(), status.ID, status.Revision) {
		answers = append(answers, must.Get(answer, err))
	}
	return answers
}

func TestWorkIsFoundAgainByContentUnlessFresh(t *testing.T) {
	t.Parallel()
	dir, sum := t.TempDir(), jobtest.Sum{Steps: 2}
	must.Get(runOnce(t.Context(), t, dir, jobtest.Study{First: 0, Points: 100, Sum: sum}.Submission("a"), nil))

	overlapping := jobtest.Study{First: 70, Points: 100, Sum: sum}
	submission := overlapping.Submission("b")
	status := must.Get(runOnce(t.Context(), t, dir, submission, nil))
	if status.Work.Tasks != 100 || status.Work.Reused != 30 || status.Work.Evaluations != 140 {
		t.Errorf("work = %+v, want 30 of 100 tasks reused", status.Work)
	}
	check(t, dir, overlapping, status)

	submission.Fresh = true
	fresh := must.Get(runOnce(t.Context(), t, dir, submission, nil))
	if fresh.ID != status.ID || fresh.Revision != 2 || fresh.Work.Reused != 0 || fresh.Work.Evaluations != 200 {
		t.Errorf("the fresh run gave %+v", fresh)
	}
	check(t, dir, overlapping, fresh)
}

func TestAnotherAlgorithmVersionReusesNothing(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), jobtest.Study{Points: 3, Sum: jobtest.Sum{Steps: 2}}
	old := must.Get(runOnce(t.Context(), t, dir, study.Submission("a"), nil))
	engine := jobtest.Engine(nil)
	engine.Version = "next"
	c := must.Get(client.Open(t.Context(), client.Options{Store: dir, Engine: engine}))
	defer c.Close()
	status := must.Get(c.Run(t.Context(), study.Submission("a"), client.RunOptions{}))
	if status.ID == old.ID || status.Work.Reused != 0 {
		t.Errorf("status = %+v", status)
	}
	study.Check(t, c.Answers(t.Context(), old.ID, 1))
}

func TestWithNoOwnerSubmitQueuesAndRunKeepsToItsOwnStudy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := open(t, dir, nil)
	queued := must.Get(c.Submit(t.Context(), jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1, Label: "other"}}.Submission("other")))
	if _, err := c.Wait(t.Context(), "other", nil); c.Live() || err == nil || !strings.Contains(err.Error(), "bipctl run") {
		t.Errorf("wait gave %v, want the remedy", err)
	}
	c.Close()

	must.Get(runOnce(t.Context(), t, dir, jobtest.Study{Points: 50, Sum: jobtest.Sum{Steps: 1}}.Submission("own"), func(_ context.Context, sum jobtest.Sum, _ jobtest.Tally) error {
		if sum.Label == "other" {
			t.Error("run worked on another study")
		}
		return nil
	}))
	c = open(t, dir, nil)
	defer c.Close()
	if status := must.Get(c.Status(t.Context(), queued.ID[:6], 0)); status.State != job.Queued || status.Waiting == "" {
		t.Errorf("the other study is %+v", status)
	}
}

func TestASecondRunAttachesAndTakesOverWhenTheFirstEnds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, second := jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1, Label: "first"}}, jobtest.Study{First: 3, Points: 1, Sum: jobtest.Sum{Steps: 50, Wait: time.Millisecond}}
	firstBegan, secondBegan, firstEnded := make(chan struct{}), make(chan struct{}), make(chan struct{})
	beginFirst, beginSecond := sync.OnceFunc(func() { close(firstBegan) }), sync.OnceFunc(func() { close(secondBegan) })
	watch := func(ctx context.Context, sum jobtest.Sum, before jobtest.Tally) error {
		var awaited chan struct{}
		switch {
		case sum.Label == "first":
			beginFirst()
			awaited = secondBegan
		case before.Steps == 0:
			beginSecond()
			return nil
		default:
			awaited = firstEnded
		}
		select {
		case <-awaited:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	go func() {
		defer close(firstEnded)
		if status, err := runOnce(t.Context(), t, dir, first.Submission("first"), watch); status.State != job.Done {
			t.Errorf("the first run gave %+v, %v", status, err)
		}
	}()
	<-firstBegan
	check(t, dir, second, must.Get(runOnce(t.Context(), t, dir, second.Submission("second"), watch)))
}

func TestManyRunsPassOneStoreAround(t *testing.T) {
	t.Parallel()
	const shells = 3
	dir, statuses := t.TempDir(), make([]job.Status, 3*shells)
	study := func(i int) jobtest.Study {
		return jobtest.Study{First: 10 * i, Points: 15, Stages: 1, Sum: jobtest.Sum{Steps: 2}}
	}
	var runs sync.WaitGroup
	for first := range shells {
		runs.Go(func() {
			for i := first; i < len(statuses); i += shells {
				statuses[i] = must.Get(runOnce(t.Context(), t, dir, study(i).Submission(fmt.Sprint(i)), nil))
			}
		})
	}
	runs.Wait()
	for i, status := range statuses {
		check(t, dir, study(i), status)
	}
}

func TestAClientThatLingersLetsOthersIn(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), jobtest.Study{Points: 3, Sum: jobtest.Sum{Steps: 2}}
	lingering := open(t, dir, nil)
	defer lingering.Close()
	check(t, dir, study, must.Get(runOnce(t.Context(), t, dir, study.Submission("other"), nil)))
}

func TestFailedPointsLeaveTheOthersAndAreRetried(t *testing.T) {
	t.Parallel()
	for _, fault := range []jobtest.Fault{jobtest.Error, jobtest.Panic} {
		study := jobtest.Study{Points: 20, Sum: jobtest.Sum{Steps: 2, Fault: fault, Victim: 7}}
		c := open(t, t.TempDir(), nil)
		status := must.Get(c.Run(t.Context(), study.Submission("faulty"), client.RunOptions{}))
		if status.State != job.Failed || status.Progress.Done != 20 || status.Progress.Failed != 1 || !strings.Contains(status.Failure.Cause, "as it was told to") {
			t.Errorf("%s: status = %+v, %v", fault, status, status.Failure)
		}
		if answer := collect(t, c, status)[7]; answer.State != job.Failed || string(answer.Body) != status.Failure.Cause {
			t.Errorf("%s: point 7 is %s: %s", fault, answer.State, answer.Body)
		}
		c.Close()
	}

	dir, study := t.TempDir(), jobtest.Study{Points: 20, Sum: jobtest.Sum{Steps: 1}}
	failed := must.Get(runOnce(t.Context(), t, dir, study.Submission("flaky"), func(_ context.Context, _ jobtest.Sum, before jobtest.Tally) error {
		if before.Value%5 == 0 {
			return job.Invalidf("not today")
		}
		return nil
	}))
	if failed.Progress.Failed != 4 || !failed.Failure.Invalid {
		t.Errorf("status = %+v, %+v", failed, failed.Failure)
	}
	var steps atomic.Int64
	done := must.Get(runOnce(t.Context(), t, dir, study.Submission("flaky"), func(context.Context, jobtest.Sum, jobtest.Tally) error { steps.Add(1); return nil }))
	if done.State != job.Done || done.Failure != nil || done.Work.Tasks != 20 || steps.Load() != 4 {
		t.Errorf("the retry took %d steps and gave %+v", steps.Load(), done)
	}
	check(t, dir, study, done)
}

func TestTheFailureShownIsThatOfTheLowestPoint(t *testing.T) {
	t.Parallel()
	study, lastFailed := jobtest.Study{Points: 3, Sum: jobtest.Sum{Steps: 1}}, make(chan struct{})
	failLast := sync.OnceFunc(func() { close(lastFailed) })
	c := open(t, t.TempDir(), func(_ context.Context, _ jobtest.Sum, before jobtest.Tally) error {
		if before.Value == 0 {
			<-lastFailed
		}
		return fmt.Errorf("value %d", before.Value)
	})
	defer c.Close()
	status := must.Get(c.Run(t.Context(), study.Submission("faulty"), client.RunOptions{Slots: 2, Progress: func(status job.Status) {
		if status.Progress.Failed > 0 {
			failLast()
		}
	}}))
	if status.Progress.Failed != 3 || status.Failure.Cause != "value 0" {
		t.Errorf("status = %+v, %v", status, status.Failure)
	}
}

func TestATaskThatPointsShareIsChargedOnce(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), jobtest.Study{First: 1, Points: 500, Period: 10, Sum: jobtest.Sum{Steps: 3}}
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := runOnce(ctx, t, dir, study.Submission("shared"), func(ctx context.Context, _ jobtest.Sum, before jobtest.Tally) error {
		if before.Value == 7 {
			interrupt()
			<-ctx.Done()
		}
		return ctx.Err()
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the first run ended with %v", err)
	}
	status := must.Get(runOnce(t.Context(), t, dir, study.Submission("shared"), nil))
	if work := status.Work; work.Tasks != 500 || work.Reused != 490 || work.Evaluations != 30 {
		t.Errorf("work = %+v, want 10 tasks of 3 steps, and 490 reused", work)
	}
	check(t, dir, study, status)
}

func TestInfeasibleStudy(t *testing.T) {
	t.Parallel()
	study := jobtest.Study{Points: 1, Infeasible: true, Sum: jobtest.Sum{Steps: 1}}
	if status := must.Get(runOnce(t.Context(), t, t.TempDir(), study.Submission("clash"), nil)); status.State != job.Infeasible {
		t.Errorf("state = %s", status.State)
	}
}

func TestBadStudiesAreRefusedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	c := open(t, t.TempDir(), nil)
	defer c.Close()
	for _, submission := range []job.Submission{
		{Name: "garbage", Spec: []byte("{")},
		jobtest.Study{Points: 0}.Submission("empty"),
		jobtest.Study{Points: job.MaxPoints + 1}.Submission("huge"),
	} {
		if _, err := c.Submit(t.Context(), submission); err == nil || !job.AsError(err).Invalid {
			t.Errorf("%s: error = %v, want a refusal", submission.Name, err)
		}
	}
	if list := must.Get(c.List(t.Context())); len(list) != 0 {
		t.Errorf("stored %+v", list)
	}
}

func TestRunNamesTheTagsThatItLacks(t *testing.T) {
	t.Parallel()
	dir, submission := t.TempDir(), jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1}}.Submission("tagged", "gpu")
	if _, err := runOnce(t.Context(), t, dir, submission, nil); err == nil || !strings.Contains(err.Error(), "gpu") {
		t.Errorf("error = %v", err)
	}
	c := open(t, dir, nil)
	defer c.Close()
	if status := must.Get(c.Run(t.Context(), submission, client.RunOptions{Tags: []string{"gpu"}})); status.State != job.Done {
		t.Errorf("state = %s", status.State)
	}
}

func TestReadingDoesNotMakeAStore(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "none")
	_, err := client.Open(t.Context(), client.Options{Store: dir})
	if !errors.Is(err, client.ErrNoStore) || !job.AsError(err).Invalid {
		t.Errorf("error = %v", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
}

func BenchmarkColdRun(b *testing.B) {
	submission := jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1}}.Submission("tiny")
	for b.Loop() {
		must.Get(runOnce(b.Context(), b, b.TempDir(), submission, nil))
	}
}

// BenchmarkStage times a task's whole way round: offer, pull, claim, report and the next offer.
func BenchmarkStage(b *testing.B) {
	study := jobtest.Study{First: 1, Points: 1, Stages: b.N, Sum: jobtest.Sum{Steps: 2}}
	must.Get(runOnce(b.Context(), b, b.TempDir(), study.Submission("chain"), nil))
}

func BenchmarkEmptyPoints(b *testing.B) {
	const points = 200_000
	submission := jobtest.Study{Points: points, Sum: jobtest.Sum{Steps: 1}}.Submission("sweep")
	for b.Loop() {
		must.Get(runOnce(b.Context(), b, b.TempDir(), submission, nil))
	}
	b.ReportMetric(float64(points*b.N)/b.Elapsed().Seconds(), "points/s")
}
