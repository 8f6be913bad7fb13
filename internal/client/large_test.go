package client_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/job"
)

// checkDraws reads the blob of each answer.
func (c *cluster) checkDraws(study jobtest.Study, status job.Status) {
	c.t.Helper()
	for answer, err := range c.Answers(c.ctx, status.ID, status.Revision) {
		if draws := must.Get(c.Bulk(c.ctx, must.Get(answer, err).Bulk[0])); !bytes.Equal(draws, study.DrawsOf(study.Want(answer.Point))) {
			c.t.Errorf("point %d has the wrong draws", answer.Point)
		}
	}
}

func TestAMatrixReachesAWorkerOnceAcrossKindsStagesAndStudies(t *testing.T) {
	const matrix, problems = 9 << 20, 4000
	c := newCluster(t)
	// The matrix alone is more than the cache may hold.
	c.hire(worker.Options{Slots: 3, Cache: 1 << 20}, nil)
	for _, label := range []string{"first", "second"} {
		study := jobtest.Study{First: 1, Points: 3, Stages: 2, Matrix: matrix, Sum: jobtest.Sum{Steps: 2, Draws: 8, Label: label}}
		c.submit(study, label)
		c.checkDraws(study, c.finish(study, label))
	}
	if sent := c.host.Stats().BytesSent; sent < matrix || sent > matrix+problems {
		t.Errorf("%d bytes were sent for a matrix of %d", sent, matrix)
	}
}

// The test plays both workers, and so decides which of them claims each offer.
func TestWorkWaitsOneRoundForTheWorkerThatHasItsMatrix(t *testing.T) {
	c := newCluster(t)
	link := bus.FileLink(c.path(host.WorkerFile))
	defer link.Close()
	puller := link.Puller(bus.QueueFor("", nil))
	pulse := func(name string) bus.Orders {
		return must.Get(bus.Heartbeat.Call(c.ctx, link, bus.Pulse{Worker: name, Engine: jobtest.Engine(nil).Version, Slots: 1}))
	}
	// take claims offers until one is granted, and hands that back. It counts the others.
	take := func(name string) (declined int) {
		jobtest.Until(t, name+" is given the task", func() bool {
			pulse("first")
			if len(pulse("second").Queues) == 0 {
				return false
			}
			offer := must.Get(puller.Next(c.ctx))
			if offer == nil {
				return false
			}
			grant := must.Get(bus.Claim.Call(c.ctx, link, bus.ClaimRequest{Worker: name, Bundle: offer.Bundle}))
			if offer.Settle(); len(grant.Tasks) == 0 {
				declined++
				return false
			}
			must.Get(bus.Report.Call(c.ctx, link, bus.Outcome{Worker: name, Bundle: offer.Bundle}))
			return true
		})
		return declined
	}
	c.submit(jobtest.Study{First: 1, Points: 1, Matrix: 3 << 20, Sum: jobtest.Sum{Steps: 1}}, "study")
	take("first")
	if declined := take("second"); declined < 2 {
		t.Errorf("the worker without the matrix was declined %d times, and not once for each worker", declined)
	}
}

func TestTheCacheLetsGoOfWhatDoesNotFit(t *testing.T) {
	const size = 1 << 20
	c := newCluster(t)
	c.hire(worker.Options{Cache: 3 * size / 2}, nil)
	for i, matrix := range []int{size, size + 1, size} {
		study := jobtest.Study{First: i, Points: 1, Matrix: matrix, Sum: jobtest.Sum{Steps: 1}}
		c.submit(study, "study")
		c.finish(study, "study")
	}
	if sent := c.host.Stats().BytesSent; sent < 3*size {
		t.Errorf("only %d bytes were sent, so both matrices were kept", sent)
	}
}

func TestLargeCheckpointsResultsAndAnswersSurviveAPauseAndARestart(t *testing.T) {
	c, g := newCluster(t), newGate()
	study := jobtest.Study{First: 3, Points: 1, Stages: 1, Sum: jobtest.Sum{Steps: 100, Draws: 2 << 20, Padding: 2 << 20}}
	leave, ended := c.hire(worker.Options{}, g.watch)
	c.submit(study, "large")
	<-g.reached
	leave()
	must.Do(ended())
	c.restart()
	close(g.open)
	c.hire(worker.Options{}, g.watch)
	c.checkDraws(study, c.finish(study, "large"))
	if g.steps.Load() != 200 {
		t.Errorf("%d steps were taken, want each once", g.steps.Load())
	}
	if size := must.Get(os.Stat(c.path("bip.db"))).Size(); size > 1<<20 {
		t.Errorf("the database has %d bytes", size)
	}
	if audit := must.Get(c.Verify(c.ctx)); len(audit.Faults) > 0 || audit.Checkpoints > 0 {
		t.Errorf("audit = %+v", audit)
	}
	must.Get(c.Delete(c.ctx, "large"))
	if freed := must.Get(c.Reclaim(c.ctx)); freed.BytesAfter > 1<<20 {
		t.Errorf("reclaimed %+v", freed)
	}
}

func TestADamagedBlobIsComputedAgain(t *testing.T) {
	c := newCluster(t)
	study := jobtest.Study{First: 3, Points: 1, Sum: jobtest.Sum{Steps: 2, Draws: 64}}
	damage := func() {
		name := "blobs/" + job.NewBlob(study.DrawsOf(study.Want(0))).Hash.String()
		must.Do(os.WriteFile(c.path(name), make([]byte, study.Draws), 0o600))
	}
	leave, ended := c.hire(worker.Options{}, nil)
	c.submit(study, "first")
	c.finish(study, "first")
	leave()
	must.Do(ended())

	damage()
	c.hire(worker.Options{}, nil)
	longer := study
	longer.Stages++
	c.submit(longer, "reads it")
	c.checkDraws(longer, c.finish(longer, "reads it"))

	damage()
	if audit := must.Get(c.Verify(c.ctx)); len(audit.Faults) != 1 {
		t.Errorf("faults = %q", audit.Faults)
	}
	must.Get(c.Reclaim(c.ctx))
	c.checkDraws(study, c.finish(study, "first"))
}

// heldPlan calls hold before each step.
type heldPlan struct {
	job.Plan
	hold func()
}

func (p heldPlan) Next(point int, results [][]byte) (job.Step, error) {
	p.hold()
	return p.Plan.Next(point, results)
}

func TestRequestsAreAnsweredWhileALargeStudyIsPlanned(t *testing.T) {
	t.Parallel()
	study := jobtest.Study{First: 1, Points: 500, Stages: 1, Sum: jobtest.Sum{Steps: 3, Label: strings.Repeat("long", 1<<19)}}
	submission, engine, answered := study.Submission("large"), jobtest.Engine(nil), make(chan struct{})
	submission.Outline = []byte("outline")
	planning, plan := make(chan struct{}), engine.Plan
	hold := sync.OnceFunc(func() {
		close(planning)
		<-answered
	})
	engine.Plan = func(spec []byte, bulk job.BlobReader, previous *job.Previous) (job.Plan, error) {
		p, err := plan(spec, bulk, previous)
		return heldPlan{p, hold}, err
	}
	dir := t.TempDir()
	c := must.Get(client.Open(t.Context(), client.Options{Store: dir, Engine: engine, Create: true}))
	defer c.Close()
	go func() {
		defer close(answered)
		<-planning
		other := open(t, dir, nil)
		defer other.Close()
		if outline, err := other.Outline(t.Context(), "large", 0); string(outline) != "outline" {
			t.Errorf("read %.20q, %v", outline, err)
		}
	}()
	status := must.Get(c.Run(t.Context(), submission, client.RunOptions{}))
	study.Check(t, c.Answers(t.Context(), status.ID, status.Revision))
}

func TestAStudysBulkCrossesTheBusAndIsStoredOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	owner := open(t, dir, nil)
	defer owner.Close()
	other := open(t, dir, nil)
	defer other.Close()
	submission := jobtest.Study{First: 1, Points: 1, Stages: 1}.Submission("bulky")
	submission.Bulk = []*job.Blob{job.NewBlob(bytes.Repeat([]byte("matrix"), 1<<18)), job.NewBlob([]byte("small"))}
	status := must.Get(other.Submit(t.Context(), submission))
	must.Get(other.Adjust(t.Context(), status.ID, status.Revision, submission))
	for _, blob := range submission.Bulk {
		if data := must.Get(other.Input(t.Context(), blob.Hash)); len(data) == 0 || !bytes.Equal(data, blob.Data) {
			t.Errorf("read %d bytes of %d", len(data), len(blob.Data))
		}
	}
	if files := must.Get(os.ReadDir(filepath.Join(dir, "blobs"))); len(files) != 2 {
		t.Errorf("the store has %d files, and not two copies of one", len(files))
	}
}
