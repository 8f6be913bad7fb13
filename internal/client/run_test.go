package client_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bip/bip/internal/client"
	. "github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/pkg/job"
)

func open(t testing.TB, dir string, watch Watcher) *client.Client {
	return Must(client.Open(t.Context(), client.Options{Store: dir, Engine: Engine(watch), Create: true}))
}

// runOnce is one whole `bipctl run`.
func runOnce(ctx context.Context, t testing.TB, dir string, submission job.Submission, watch Watcher) (job.Status, error) {
	c := open(t, dir, watch)
	status, err := c.Run(ctx, submission, client.RunOptions{Slots: 2})
	if err := c.Close(); err != nil {
		t.Error(err)
	}
	return status, err
}

func check(t testing.TB, dir string, study Study, status job.Status) {
	t.Helper()
	c := open(t, dir, nil)
	defer c.Close()
	study.Check(t, c.Answers(t.Context(), status.ID, status.Revision))
	if audit := Must(c.Verify(t.Context())); len(audit.Faults) > 0 {
		t.Errorf("the store has faults: %q", audit.Faults)
	}
}

func TestRunAnswersEveryPointOfEveryStage(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), Study{First: 1, Points: 3000, Stages: 2, Sum: Sum{Steps: 3}}
	status := Must(runOnce(t.Context(), t, dir, study.Submission("sweep"), nil))
	if status.State != job.Done || status.Progress != (job.Progress{Done: 3000, Total: 3000, Fraction: 1}) {
		t.Errorf("status = %+v", status)
	}
	if status.Work.Tasks != 9000 || status.Work.Reused != 0 || status.Work.Evaluations != 27000 {
		t.Errorf("work = %+v, want 3 tasks of 3 steps for each point", status.Work)
	}
	check(t, dir, study, status)
}

func TestAFinishedStudyComesFromTheStoreWithoutNATS(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), Study{First: 5, Points: 1, Sum: Sum{Steps: 10}}
	first := Must(runOnce(t.Context(), t, dir, study.Submission("once"), nil))

	c := open(t, dir, func(context.Context, Sum, Tally) error { return errors.New("computed again") })
	defer c.Close()
	again := Must(c.Run(t.Context(), study.Submission("once"), client.RunOptions{}))
	if again.ID != first.ID || again.Revision != 1 || again.State != job.Done || c.Live() {
		t.Errorf("the second run gave %+v, live: %v", again, c.Live())
	}
}

func TestInterruptPausesAndTheSameRunResumesAtTheSameStep(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), Study{First: 7, Points: 1, Sum: Sum{Steps: 100}}
	ctx, interrupt := context.WithCancel(t.Context())
	paused, err := runOnce(ctx, t, dir, study.Submission("long"), func(ctx context.Context, _ Sum, before Tally) error {
		if before.Steps == 40 {
			interrupt()
			<-ctx.Done()
		}
		return ctx.Err()
	})
	if !errors.Is(err, context.Canceled) || paused.State != job.Paused {
		t.Fatalf("the interrupted run gave %+v, %v", paused, err)
	}
	if paused.Progress.Fraction != 0.4 {
		t.Errorf("paused at %v of the work, want 0.4", paused.Progress.Fraction)
	}

	c := open(t, dir, nil)
	best := collect(t, c, paused)
	if len(best) != 1 || best[0].State != job.Running || Decode(best[0].Body).Steps != 40 {
		t.Errorf("best so far = %+v, want that of 40 steps, marked as running", best)
	}
	c.Close()

	var steps atomic.Int64
	done := Must(runOnce(t.Context(), t, dir, study.Submission("long"), func(context.Context, Sum, Tally) error { steps.Add(1); return nil }))
	if done.ID != paused.ID || steps.Load() != 60 || done.Work.Evaluations != 100 {
		t.Errorf("the resumed run took %d steps and gave %+v", steps.Load(), done)
	}
	check(t, dir, study, done)
}

func collect(t testing.TB, c *client.Client, status job.Status) (answers []job.Answer) {
	for answer, err := range c.Answers(t.Context(), status.ID, status.Revision) {
		answers = append(answers, Must(answer, err))
	}
	return answers
}

func TestWorkIsFoundAgainByContentUnlessFresh(t *testing.T) {
	t.Parallel()
	dir, sum := t.TempDir(), Sum{Steps: 2}
	Must(runOnce(t.Context(), t, dir, Study{First: 0, Points: 100, Sum: sum}.Submission("a"), nil))

	overlapping := Study{First: 70, Points: 100, Sum: sum}
	submission := overlapping.Submission("b")
	status := Must(runOnce(t.Context(), t, dir, submission, nil))
	if status.Work.Tasks != 100 || status.Work.Reused != 30 || status.Work.Evaluations != 140 {
		t.Errorf("work = %+v, want 30 of 100 tasks reused", status.Work)
	}
	check(t, dir, overlapping, status)

	submission.Fresh = true
	fresh := Must(runOnce(t.Context(), t, dir, submission, nil))
	if fresh.ID != status.ID || fresh.Revision != 2 || fresh.Work.Reused != 0 || fresh.Work.Evaluations != 200 {
		t.Errorf("the fresh run gave %+v", fresh)
	}
	check(t, dir, overlapping, fresh)
}

func TestAnotherAlgorithmVersionReusesNothing(t *testing.T) {
	t.Parallel()
	dir, study := t.TempDir(), Study{Points: 3, Sum: Sum{Steps: 2}}
	old := Must(runOnce(t.Context(), t, dir, study.Submission("a"), nil))
	engine := Engine(nil)
	engine.Version = "next"
	c := Must(client.Open(t.Context(), client.Options{Store: dir, Engine: engine}))
	defer c.Close()
	status := Must(c.Run(t.Context(), study.Submission("a"), client.RunOptions{}))
	if status.ID == old.ID || status.Work.Reused != 0 {
		t.Errorf("status = %+v", status)
	}
	study.Check(t, c.Answers(t.Context(), old.ID, 1))
}

func TestWithNoOwnerSubmitQueuesAndRunKeepsToItsOwnStudy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := open(t, dir, nil)
	queued := Must(c.Submit(t.Context(), Study{Points: 1, Sum: Sum{Steps: 1, Label: "other"}}.Submission("other")))
	if _, err := c.Wait(t.Context(), "other", nil); c.Live() || err == nil || !strings.Contains(err.Error(), "bipctl run") {
		t.Errorf("wait gave %v, want the remedy", err)
	}
	c.Close()

	Must(runOnce(t.Context(), t, dir, Study{Points: 50, Sum: Sum{Steps: 1}}.Submission("own"), func(_ context.Context, sum Sum, _ Tally) error {
		if sum.Label == "other" {
			t.Error("run worked on another study")
		}
		return nil
	}))
	c = open(t, dir, nil)
	defer c.Close()
	if status := Must(c.Status(t.Context(), queued.ID[:6], 0)); status.State != job.Queued || status.Waiting == "" {
		t.Errorf("the other study is %+v", status)
	}
}

func TestASecondRunAttachesAndTakesOverWhenTheFirstEnds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, second := Study{Points: 1, Sum: Sum{Steps: 1, Label: "first"}}, Study{First: 3, Points: 1, Sum: Sum{Steps: 50, Wait: time.Millisecond}}
	firstBegan, secondBegan, firstEnded := make(chan struct{}), make(chan struct{}), make(chan struct{})
	watch := func(ctx context.Context, sum Sum, before Tally) error {
		var awaited chan struct{}
		switch {
		case sum.Label == "first":
			close(firstBegan)
			awaited = secondBegan
		case before.Steps == 0:
			close(secondBegan)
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
	check(t, dir, second, Must(runOnce(t.Context(), t, dir, second.Submission("second"), watch)))
}

func TestFailedPointsLeaveTheOthersAndAreRetried(t *testing.T) {
	t.Parallel()
	for _, fault := range []Fault{Error, Panic} {
		study := Study{Points: 20, Sum: Sum{Steps: 2, Fault: fault, Victim: 7}}
		c := open(t, t.TempDir(), nil)
		status := Must(c.Run(t.Context(), study.Submission("faulty"), client.RunOptions{}))
		if status.State != job.Failed || status.Progress.Done != 20 || status.Progress.Failed != 1 || !strings.Contains(status.Failure.Cause, "as it was told to") {
			t.Errorf("%s: status = %+v, %v", fault, status, status.Failure)
		}
		if answer := collect(t, c, status)[7]; answer.State != job.Failed || string(answer.Body) != status.Failure.Cause {
			t.Errorf("%s: point 7 is %s: %s", fault, answer.State, answer.Body)
		}
		c.Close()
	}

	dir, study := t.TempDir(), Study{Points: 20, Sum: Sum{Steps: 1}}
	failed := Must(runOnce(t.Context(), t, dir, study.Submission("flaky"), func(_ context.Context, _ Sum, before Tally) error {
		if before.Value%5 == 0 {
			return job.Invalidf("not today")
		}
		return nil
	}))
	if failed.Progress.Failed != 4 || !failed.Failure.Invalid {
		t.Errorf("status = %+v, %+v", failed, failed.Failure)
	}
	var steps atomic.Int64
	done := Must(runOnce(t.Context(), t, dir, study.Submission("flaky"), func(context.Context, Sum, Tally) error { steps.Add(1); return nil }))
	if done.State != job.Done || done.Failure != nil || done.Work.Tasks != 20 || steps.Load() != 4 {
		t.Errorf("the retry took %d steps and gave %+v", steps.Load(), done)
	}
	check(t, dir, study, done)
}

func TestInfeasibleStudy(t *testing.T) {
	t.Parallel()
	study := Study{Points: 1, Infeasible: true, Sum: Sum{Steps: 1}}
	if status := Must(runOnce(t.Context(), t, t.TempDir(), study.Submission("clash"), nil)); status.State != job.Infeasible {
		t.Errorf("state = %s", status.State)
	}
}

func TestBadStudiesAreRefusedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	c := open(t, t.TempDir(), nil)
	defer c.Close()
	for _, submission := range []job.Submission{
		{Name: "garbage", Spec: []byte("{")},
		Study{Points: 0}.Submission("empty"),
		Study{Points: job.MaxPoints + 1}.Submission("huge"),
	} {
		if _, err := c.Submit(t.Context(), submission); err == nil || !job.AsError(err).Invalid {
			t.Errorf("%s: error = %v, want a refusal", submission.Name, err)
		}
	}
	if list := Must(c.List(t.Context())); len(list) != 0 {
		t.Errorf("stored %+v", list)
	}
}

func TestRunNamesTheTagsThatItLacks(t *testing.T) {
	t.Parallel()
	dir, submission := t.TempDir(), Study{Points: 1, Sum: Sum{Steps: 1}}.Submission("tagged", "gpu")
	if _, err := runOnce(t.Context(), t, dir, submission, nil); err == nil || !strings.Contains(err.Error(), "gpu") {
		t.Errorf("error = %v", err)
	}
	c := open(t, dir, nil)
	defer c.Close()
	if status := Must(c.Run(t.Context(), submission, client.RunOptions{Tags: []string{"gpu"}})); status.State != job.Done {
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
	submission := Study{Points: 1, Sum: Sum{Steps: 1}}.Submission("tiny")
	for b.Loop() {
		Must(runOnce(b.Context(), b, b.TempDir(), submission, nil))
	}
}

func BenchmarkEmptyPoints(b *testing.B) {
	const points = 200_000
	submission := Study{Points: points, Sum: Sum{Steps: 1}}.Submission("sweep")
	for b.Loop() {
		Must(runOnce(b.Context(), b, b.TempDir(), submission, nil))
	}
	b.ReportMetric(float64(points*b.N)/b.Elapsed().Seconds(), "points/s")
}
