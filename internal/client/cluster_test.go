package client_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/job"
)

// No worker dies here, and the long lease keeps a busy machine from making it seem so.
const beat, lease = 200 * time.Millisecond, 150

var quiet = slog.New(slog.DiscardHandler)

// cluster is a coordinator, a client and any workers, in this process but joined
// through loopback.
type cluster struct {
	*client.Client
	t    testing.TB
	ctx  context.Context
	dir  string
	host *host.Host
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	c := &cluster{t: t, ctx: t.Context(), dir: t.TempDir()}
	c.start(host.Service{})
	t.Cleanup(func() { c.host.Close() })
	c.Client = c.connect(host.ConnectFile)
	return c
}

func (c *cluster) start(service host.Service) {
	c.host = must.Get(host.Open(host.Options{Dir: c.dir, Create: true, Engine: jobtest.Engine(nil), Log: quiet, Beat: beat, Lease: lease}))
	if err := c.host.Serve(c.ctx, service); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) restart() {
	if err := c.host.Close(); err != nil {
		c.t.Fatal(err)
	}
	c.start(host.Service{})
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) connect(name string) *client.Client {
	connected := must.Get(client.Open(c.ctx, client.Options{Connect: c.path(name), Engine: jobtest.Engine(nil)}))
	c.t.Cleanup(func() { connected.Close() })
	return connected
}

// hire starts a worker, and returns what tells it to leave and what waits for it to end.
func (c *cluster) hire(options worker.Options, watch jobtest.Watcher) (leave func(), ended func() error) {
	options.Log = quiet
	if options.Link == nil {
		options.Link = bus.FileLink(c.path(host.WorkerFile))
	}
	if options.Engine.Version == "" {
		options.Engine = jobtest.Engine(watch)
	}
	options.Slots = max(options.Slots, 1)
	ctx, leave := context.WithCancel(c.ctx)
	ended = sync.OnceValue(func() error { return worker.Run(ctx, options) })
	go func() { _ = ended() }()
	c.t.Cleanup(func() { _ = ended() })
	return leave, ended
}

func (c *cluster) submit(study jobtest.Study, name string, requires ...string) job.Status {
	return must.Get(c.Submit(c.ctx, study.Submission(name, requires...)))
}

func (c *cluster) finish(study jobtest.Study, ref string) job.Status {
	c.t.Helper()
	status := must.Get(c.Wait(c.ctx, ref, nil))
	if status.State != job.Done {
		c.t.Fatalf("%s ended as %+v, %v", ref, status, status.Failure)
	}
	study.Check(c.t, c.Answers(c.ctx, status.ID, status.Revision))
	return status
}

// gate holds a task after 30 steps until it is opened, or until the task is taken away.
type gate struct {
	reached, stopped chan struct{}
	open             chan struct{}
	steps            atomic.Int64
}

func newGate() *gate {
	return &gate{reached: make(chan struct{}, 100), stopped: make(chan struct{}, 100), open: make(chan struct{})}
}

func (g *gate) watch(ctx context.Context, _ jobtest.Sum, before jobtest.Tally) error {
	if before.Steps == 30 {
		g.reached <- struct{}{}
		select {
		case <-g.open:
		case <-ctx.Done():
			g.stopped <- struct{}{}
			return ctx.Err()
		}
	}
	g.steps.Add(1)
	return nil
}

// awaitCheckpoint returns once a paused study's checkpoint at the gate is saved.
func (c *cluster) awaitCheckpoint(ref string) {
	jobtest.Until(c.t, "the checkpoint is saved", func() bool { return near(must.Get(c.Status(c.ctx, ref, 0)).Progress.Fraction, 0.3) })
}

// near allows for the rounding of a fraction that is summed over checkpoints.
func near(got, want float64) bool { return math.Abs(got-want) < 1e-9 }

var long = jobtest.Study{First: 3, Points: 1, Sum: jobtest.Sum{Steps: 100}}

func TestPauseStopsTheTaskAndSurvivesARestart(t *testing.T) {
	c, g := newCluster(t), newGate()
	c.hire(worker.Options{}, g.watch)
	c.submit(long, "long")
	<-g.reached
	must.Get(c.Pause(c.ctx, "long"))
	<-g.stopped
	c.awaitCheckpoint("long")

	c.restart()
	close(g.open)
	other := jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1}}
	c.submit(other, "other")
	c.finish(other, "other")
	if status := must.Get(c.Status(c.ctx, "long", 0)); status.State != job.Paused || g.steps.Load() != 31 {
		t.Fatalf("after %d steps and a restart: %+v", g.steps.Load(), status)
	}
	must.Get(c.Resume(c.ctx, "long"))
	if c.finish(long, "long"); g.steps.Load() != 101 {
		t.Errorf("%d steps were taken in all, want each once", g.steps.Load())
	}
}

func TestDroppingOneStudyLeavesAnotherThatSharesItsTask(t *testing.T) {
	for name, drop := range map[string]func(*client.Client, context.Context, string) (job.Status, error){
		"pause": (*client.Client).Pause, "cancel": (*client.Client).Cancel, "delete": (*client.Client).Delete,
	} {
		t.Run(name, func(t *testing.T) {
			c, g := newCluster(t), newGate()
			c.hire(worker.Options{Slots: 2}, g.watch)
			c.submit(long, "first")
			<-g.reached
			c.submit(long, "second")
			must.Get(drop(c.Client, c.ctx, "first"))
			<-g.stopped
			close(g.open)
			if c.finish(long, "second"); g.steps.Load() != 100 {
				t.Errorf("%d steps were taken, want each once", g.steps.Load())
			}
			if status, _ := c.Status(c.ctx, "first", 0); status.State.Active() || status.State == job.Done {
				t.Errorf("the first study is %s", status.State)
			}
		})
	}
}

func TestALeavingOrDrainedWorkerHandsItsTaskOn(t *testing.T) {
	for _, how := range []string{"leave", "drain"} {
		t.Run(how, func(t *testing.T) {
			c, g := newCluster(t), newGate()
			leave, ended := c.hire(worker.Options{Name: "node 1", Tags: []string{"big"}}, g.watch)
			id := c.submit(long, "long").ID
			<-g.reached
			workers := must.Get(c.Workers(c.ctx))
			if len(workers) != 1 || workers[0].Name != "node 1" || !slices.Equal(workers[0].Running, []job.Assignment{{ID: id, Name: "long", Revision: 1, Tasks: 1}}) {
				t.Errorf("workers = %+v", workers)
			}
			if err := c.Drain(c.ctx, "node 2"); err == nil {
				t.Error("drained a worker that is not there")
			}
			if how == "leave" {
				leave()
			} else if err := c.Drain(c.ctx, "node 1"); err != nil {
				t.Fatal(err)
			}
			if err := ended(); err != nil || len(must.Get(c.Workers(c.ctx))) != 0 {
				t.Fatalf("the worker ended with %v, or is still listed", err)
			}
			close(g.open)
			c.hire(worker.Options{}, g.watch)
			if c.finish(long, "long"); g.steps.Load() != 100 {
				t.Errorf("%d steps were taken, want each once", g.steps.Load())
			}
		})
	}
}

func TestTagsRouteWorkAndStatusSaysWhatIsMissing(t *testing.T) {
	c := newCluster(t)
	const tag = "gpu > *.x" // no subject may be made of it
	tagged, plain := jobtest.Study{Points: 40, Sum: jobtest.Sum{Steps: 1, Label: "tagged"}}, jobtest.Study{Points: 40, Sum: jobtest.Sum{Steps: 1}}
	c.hire(worker.Options{Tags: []string{"big"}}, func(_ context.Context, sum jobtest.Sum, _ jobtest.Tally) error {
		if sum.Label == "tagged" {
			t.Error("a worker without the tag ran the task")
		}
		return nil
	})
	c.submit(tagged, "tagged", tag, "big")
	c.submit(plain, "shares the tasks", "nobody")
	c.submit(plain, "plain")
	c.finish(plain, "plain")
	if status := must.Get(c.Status(c.ctx, "tagged", 0)); status.State != job.Queued || !strings.Contains(status.Waiting, tag) {
		t.Errorf("status = %+v", status)
	}
	c.hire(worker.Options{Tags: []string{"big", tag}}, nil)
	c.finish(tagged, "tagged")
}

func TestRunMissesAWorkerOnlyForTagsThatItLacks(t *testing.T) {
	c := newCluster(t)
	c.submit(long, "tagged", "gpu")
	for _, tags := range [][]string{nil, {"gpu"}} {
		ctx, interrupt := context.WithCancel(c.ctx)
		// The worker cannot join, and so stays as it is just after its start.
		absent := must.Get(client.Open(ctx, client.Options{Connect: c.path(host.ConnectFile), Engine: jobtest.Engine(nil)}))
		status := must.Get(absent.Resume(ctx, "tagged"))
		must.Do(os.Rename(c.path(host.ConnectFile), c.path("away")))
		_, err := absent.Work(ctx, status, client.RunOptions{Tags: tags, Progress: func(status job.Status) {
			if interrupt(); (status.Waiting == "") != (tags != nil) {
				t.Errorf("with the tags %q, it says that it waits for %q", tags, status.Waiting)
			}
		}})
		must.Do(errors.Join(absent.Close(), os.Rename(c.path("away"), c.path(host.ConnectFile))))
		if interrupt(); !errors.Is(err, context.Canceled) {
			t.Fatalf("the run ended with %v", err)
		}
	}
}

func TestWaitSaysThatItsStudyWasDeleted(t *testing.T) {
	c := newCluster(t)
	id, other := c.submit(long, "long").ID, c.connect(host.ConnectFile)
	_, err := c.Wait(c.ctx, id, func(job.Status) { must.Get(other.Delete(c.ctx, id)) })
	if err == nil || err.Error() != "long was deleted" || job.AsError(err).Invalid {
		t.Errorf("error = %v", err)
	}
}

func TestASmallStudyOvertakesAHugeOne(t *testing.T) {
	for name, huge := range map[string]jobtest.Study{
		"many tasks": {Points: job.MaxPoints, Sum: jobtest.Sum{Steps: 1, Wait: time.Millisecond}},
		"long tasks": {Points: 8, Sum: jobtest.Sum{Steps: 1_000_000, Wait: time.Millisecond}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.hire(worker.Options{}, nil)
			c.submit(huge, "huge")
			jobtest.Until(t, "the huge study runs", func() bool { return must.Get(c.Status(c.ctx, "huge", 0)).Progress.Fraction > 0 })
			small := jobtest.Study{Points: 30, Stages: 2, Sum: jobtest.Sum{Steps: 2, Wait: time.Millisecond}}
			c.submit(small, "small")
			c.finish(small, "small")
			jobtest.Until(t, "the worker has a rate", func() bool { return must.Get(c.Workers(c.ctx))[0].Rate > 0 })
			if status := must.Get(c.Status(c.ctx, "huge", 0)); status.State != job.Running {
				t.Errorf("the huge study is %+v", status)
			}
		})
	}
}

func TestALongLineOfStudiesIsWorkedOff(t *testing.T) {
	c := newCluster(t)
	const each = 10 // more than one slot has loaded at once
	endless := jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1_000_000, Wait: time.Millisecond}}
	for i := range each {
		c.submit(endless, fmt.Sprint("endless ", i)) // all wait for one task
		c.submit(tiny, fmt.Sprint("unstaffed ", i), "nobody")
	}
	small := jobtest.Study{First: 1, Points: 1, Sum: jobtest.Sum{Steps: 2}}
	c.submit(small, "paused")
	c.submit(small, "resumed")
	must.Get(c.Pause(c.ctx, "paused"))
	must.Get(c.Pause(c.ctx, "resumed"))
	must.Get(c.Resume(c.ctx, "resumed"))
	c.hire(worker.Options{}, nil)
	c.finish(small, "resumed")
	if status := must.Get(c.Status(c.ctx, "paused", 0)); status.State != job.Paused {
		t.Errorf("the paused study is %s", status.State)
	}
}

func TestAdjustKeepsOldRevisionsReusesAndWarmStarts(t *testing.T) {
	c := newCluster(t)
	c.hire(worker.Options{}, nil)
	first := jobtest.Study{First: 1, Points: 10, Sum: jobtest.Sum{Steps: 2}}
	id := c.submit(first, "study").ID
	c.finish(first, id)

	wider := first
	wider.Points = 15
	must.Get(c.Adjust(c.ctx, id, 1, wider.Submission("")))
	if status := c.finish(wider, "study"); status.Revision != 2 || status.Work.Reused != 10 {
		t.Errorf("status = %+v, want revision 2 with 10 tasks reused", status)
	}

	changed := wider
	changed.Steps = 3
	if _, err := c.Adjust(c.ctx, id, 1, changed.Submission("")); err == nil {
		t.Error("adjusted a revision that is not the newest")
	}
	if _, err := c.Adjust(c.ctx, id, 2, jobtest.Study{}.Submission("")); err == nil {
		t.Error("adjusted to a bad study")
	}
	must.Get(c.Adjust(c.ctx, id, 2, changed.Submission("")))
	status := c.finish(changed, id)
	for _, answer := range collect(t, c.Client, status) {
		if warm := jobtest.Decode(answer.Body).Warm; warm != wider.Want(answer.Point) {
			t.Errorf("point %d started from %d, want the last revision's answer", answer.Point, warm)
		}
	}
	first.Check(t, c.Answers(c.ctx, id, 1))
	if spec := must.Get(c.Spec(c.ctx, id, 2)); !bytes.Equal(spec, wider.Submission("").Spec) || len(must.Get(c.List(c.ctx))) != 3 {
		t.Errorf("revision 2 is %s", spec)
	}
}

func TestAdjustingAnUnfinishedStudyShowsNoOldNumber(t *testing.T) {
	c, g := newCluster(t), newGate()
	c.hire(worker.Options{}, g.watch)
	id := c.submit(long, "long").ID
	<-g.reached
	must.Get(c.Pause(c.ctx, id))
	c.awaitCheckpoint(id)

	changed := long
	changed.Steps = 50
	status := must.Get(c.Adjust(c.ctx, id, 1, changed.Submission("")))
	if answers := collect(t, c.Client, status); status.State != job.Paused || len(answers) != 0 {
		t.Errorf("the new revision is %s, with answers %+v", status.State, answers)
	}
	must.Get(c.Resume(c.ctx, id))
	<-g.reached
	must.Get(c.Adjust(c.ctx, id, 2, jobtest.Study{First: 3, Points: 1, Sum: jobtest.Sum{Steps: 20}}.Submission("")))
	status = c.finish(jobtest.Study{First: 3, Points: 1, Sum: jobtest.Sum{Steps: 20}}, id)

	old := must.Get(c.Status(c.ctx, id, 1))
	best := collect(t, c.Client, old)
	if old.State != job.Cancelled || len(best) != 1 || best[0].State != job.Running || jobtest.Decode(best[0].Body).Steps != 30 {
		t.Fatalf("revision 1 is %s, with answers %+v", old.State, best)
	}
	best = append(best, collect(t, c.Client, must.Get(c.Status(c.ctx, id, 2)))...) // if it was saved in time
	warm := jobtest.Decode(collect(t, c.Client, status)[0].Body).Warm
	if !slices.ContainsFunc(best, func(a job.Answer) bool { return jobtest.Decode(a.Body).Total == warm }) {
		t.Errorf("revision 3 started from %d, want the best that there was", warm)
	}
}

func TestASharedNameReadsAsTheLatestAndChangesNone(t *testing.T) {
	c := newCluster(t)
	a, b := jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1}}, jobtest.Study{Points: 2, Sum: jobtest.Sum{Steps: 1}}
	first, second := c.submit(a, "same"), c.submit(b, "same")
	if must.Get(c.Status(c.ctx, "same", 0)).ID != second.ID {
		t.Error("the name does not mean the later study")
	}
	if c.submit(a, "same").ID != first.ID || must.Get(c.Status(c.ctx, "same", 0)).ID != first.ID {
		t.Error("the name does not mean the study that was submitted again")
	}
	for _, ref := range []string{"same", "", "nothing", first.ID[:3]} {
		if _, err := c.Delete(c.ctx, ref); err == nil || !job.AsError(err).Invalid {
			t.Errorf("deleting %q gave %v", ref, err)
		}
	}
	if _, err := c.Status(c.ctx, first.ID, 2); err == nil {
		t.Error("found a revision that does not exist")
	}
	must.Get(c.Delete(c.ctx, first.ID))
	c.restart()
	if list := must.Get(c.List(c.ctx)); len(list) != 1 || list[0].ID != second.ID {
		t.Errorf("list = %+v", list)
	}
}

func TestASurveyReadsWhatSingleRequestsDo(t *testing.T) {
	c := newCluster(t)
	c.hire(worker.Options{}, nil)
	var studies []jobtest.Study
	for i, padding := range []int{0, 0, 100 << 10, 0, 0} { // the third has more than a page of answers
		studies = append(studies, jobtest.Study{First: 100 * i, Points: 25, Sum: jobtest.Sum{Steps: 2, Padding: padding}})
		c.finish(studies[i], c.submit(studies[i], "study").ID)
	}
	list := must.Get(c.List(c.ctx))
	survey := c.Survey(list)
	must.Get(c.Delete(c.ctx, list[1].ID))
	for _, i := range []int{0, 2, 4, 3} {
		studies[i].Check(t, survey.Answers(c.ctx, list[i].ID, 1))
		if outline := must.Get(survey.Outline(c.ctx, list[i].ID, 1)); !bytes.Equal(outline, studies[i].Submission("").Spec) {
			t.Errorf("study %d has the outline %s", i, outline)
		}
	}
	if _, err := survey.Outline(c.ctx, list[1].ID, 1); err == nil {
		t.Error("a deleted study was read")
	}
}

func TestLargeStudiesTravelAndAreBackedUpWhileRunning(t *testing.T) {
	c, g := newCluster(t), newGate()
	c.hire(worker.Options{}, g.watch)
	large := jobtest.Study{Points: 150, Sum: jobtest.Sum{Steps: 1, Padding: 16 << 10, Label: strings.Repeat("data", 3<<17)}}
	c.submit(large, "large")
	c.finish(large, "large")
	c.submit(long, "long")
	<-g.reached

	file := filepath.Join(t.TempDir(), "backup.tar")
	size := must.Get(c.Backup(c.ctx, file))
	if _, err := c.Backup(c.ctx, file); err == nil || must.Get(os.Stat(file)).Size() != size {
		t.Error("the backup was overwritten")
	}
	restored := t.TempDir()
	unpack(file, restored)
	check(t, restored, large, must.Get(c.Status(c.ctx, "large", 0)))
	check(t, restored, long, must.Get(runOnce(c.ctx, t, restored, long.Submission("long"), nil)))
}

func unpack(file, dir string) {
	archive := tar.NewReader(bytes.NewReader(must.Get(os.ReadFile(file))))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		path := filepath.Join(dir, must.Get(header, err).Name)
		must.Do(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, must.Get(io.ReadAll(archive)), 0o600)))
	}
}

func TestReclaimDropsOnlyWhatDeletedStudiesUsed(t *testing.T) {
	c := newCluster(t)
	c.hire(worker.Options{}, nil)
	lender, borrower := jobtest.Study{Points: 100, Sum: jobtest.Sum{Steps: 1}}, jobtest.Study{Points: 150, Sum: jobtest.Sum{Steps: 1}}
	waste := jobtest.Study{Points: 200, Sum: jobtest.Sum{Steps: 1, Padding: 10_000, Label: strings.Repeat("x", 1<<18)}}
	for i, study := range []jobtest.Study{lender, borrower, waste} {
		c.finish(study, c.submit(study, []string{"lender", "borrower", "waste"}[i]).ID)
	}
	must.Get(c.Delete(c.ctx, "lender"))
	must.Get(c.Delete(c.ctx, "waste"))
	if reclaimed := must.Get(c.Reclaim(c.ctx)); reclaimed.Results != 200 || reclaimed.BytesAfter > reclaimed.BytesBefore/10 {
		t.Errorf("reclaimed = %+v", reclaimed)
	}
	c.finish(borrower, "borrower")
	if again := c.finish(borrower, c.submit(borrower, "again").ID); again.Work.Reused != 150 {
		t.Errorf("work = %+v, want all of it reused", again.Work)
	}
	if audit := must.Get(c.Verify(c.ctx)); len(audit.Faults) != 0 || audit.Results != 150 {
		t.Errorf("audit = %+v", audit)
	}
}

func TestDamagedAnswersAndResultsAreRestored(t *testing.T) {
	t.Parallel()
	study := jobtest.Study{First: 0x5eed5eed, Points: 1, Sum: jobtest.Sum{Steps: 4}}
	for name, copies := range map[string][]int{"the answer": {0}, "the result": {1}, "both": {0, 1}} {
		dir := t.TempDir()
		status := must.Get(runOnce(t.Context(), t, dir, study.Submission("study"), nil))
		c := open(t, dir, nil)
		must.Get(c.Reclaim(t.Context())) // which leaves no stale copies in the file
		body := collect(t, c, status)[0].Body
		c.Close()

		path := filepath.Join(dir, "bip.db")
		file := must.Get(os.ReadFile(path))
		places := []int{bytes.Index(file, append([]byte{1, 0, byte(len(body))}, body...)) + 3}
		for _, place := range []int{bytes.Index(file, body), bytes.LastIndex(file, body)} {
			if place != places[0] {
				places = append(places, place)
			}
		}
		for _, i := range copies {
			file[places[i]+len(body)-9] ^= 4
		}
		must.Do(os.WriteFile(path, file, 0o600))

		c = open(t, dir, nil)
		if audit := must.Get(c.Verify(t.Context())); len(audit.Faults) == 0 {
			t.Errorf("%s: verify found nothing", name)
		}
		for answer, err := range c.Answers(t.Context(), status.ID, 1) {
			if (err != nil) != (len(copies) == 2) || err == nil && !bytes.Equal(answer.Body, body) {
				t.Errorf("%s: answer = %+v, %v", name, answer, err)
			}
		}
		must.Get(c.Reclaim(t.Context()))
		c.Close()
		check(t, dir, study, must.Get(runOnce(t.Context(), t, dir, study.Submission("study"), nil)))
	}
}

// BenchmarkQueuedStudies times a worker's way through studies that were all queued before it came.
func BenchmarkQueuedStudies(b *testing.B) {
	c := &cluster{t: b, ctx: b.Context(), dir: b.TempDir()}
	c.start(host.Service{})
	defer c.host.Close()
	c.Client = client.Within(c.host)
	var ids []string
	for i := range b.N {
		ids = append(ids, c.submit(jobtest.Study{First: 10 * i, Points: 10, Sum: jobtest.Sum{Steps: 1}}, strconv.Itoa(i)).ID)
	}
	b.ResetTimer()
	leave, ended := c.hire(worker.Options{Slots: 2}, nil)
	for _, id := range ids {
		must.Get(c.Wait(c.ctx, id, nil))
	}
	leave()
	must.Do(ended())
}
