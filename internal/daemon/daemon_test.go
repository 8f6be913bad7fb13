//go:build unix

package daemon_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bip/bip/internal/coordinator"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

var small = jobtest.Study{First: 1, Points: 200, Stages: 1, Sum: jobtest.Sum{Steps: 3}}

// steps returns the steps that a worker has begun, of traced studies.
func steps(p *process) (begun []int) {
	for _, match := range regexp.MustCompile(`(?m)^step (\d+)\n`).FindAllStringSubmatch(p.said(), -1) {
		begun = append(begun, must.Get(strconv.Atoi(match[1])))
	}
	return begun
}

func TestAWorkerMayStartFirstAndOutlastsTheCoordinator(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	w := d.worker(1)
	d.await(w, "waiting for the coordinator")
	c := d.coordinator()
	d.finish(small, d.submit(small, "first").ID)
	files := must.Get(os.ReadFile(filepath.Join(d.dir, host.ConnectFile)))

	c.signal(syscall.SIGTERM)
	d.wantExit(c, 0)
	d.coordinator()
	if again := must.Get(os.ReadFile(filepath.Join(d.dir, host.ConnectFile))); string(again) != string(files) {
		t.Error("the connect file changed in a restart")
	}
	other := jobtest.Study{Points: 10, Sum: jobtest.Sum{Steps: 5}}
	d.finish(other, d.submit(other, "second").ID)
}

func TestSIGTERMHandsBackWithoutLosingAStep(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, coordinator.DefaultBeat)
	d.coordinator()
	first := d.worker(1)
	d.submit(jobtest.Study{First: 1, Points: 1, Sum: jobtest.Sum{Steps: 1e6, Wait: 10 * time.Millisecond, Label: traced}}, "long")
	d.await(first, "step 10\n")
	first.signal(syscall.SIGTERM)
	d.wantExit(first, 0)
	second := d.worker(1)
	d.await(second, "step ")
	before := steps(first)
	if resumed := steps(second)[0]; resumed < before[len(before)-1] || d.status("long").Retries != 0 {
		t.Errorf("the first worker began step %d, and the second step %d", before[len(before)-1], resumed)
	}
}

// recovery is what a worker's death and then a pause have cost.
type recovery struct{ moved, lost, paused time.Duration }

// killAndPause kills the worker of a task that has a checkpoint, and pauses the task once it goes on.
func (d *deployment) killAndPause() (r recovery) {
	const stepTime = 20 * time.Millisecond
	d.coordinator()
	first := d.worker(1)
	d.submit(jobtest.Study{First: 1, Points: 1, Sum: jobtest.Sum{Steps: 1e6, Wait: stepTime, Label: traced}}, "long")
	d.await(first, "step 1\n")
	second := d.worker(1)
	d.await(first, "step 90\n")
	jobtest.Until(d.t, "a checkpoint is saved", func() bool { return d.audit().Checkpoints > 0 })

	first.kill()
	killed := time.Now()
	d.await(second, "step ")
	before, resumed := steps(first), steps(second)[0]
	r.moved, r.lost = time.Since(killed), time.Duration(before[len(before)-1]-resumed)*stepTime
	if resumed == 0 {
		d.t.Error("the task began again")
	}

	asked := time.Now()
	must.Get(d.Pause(d.ctx, "long"))
	jobtest.Until(d.t, "the workers are idle", func() bool {
		return !slices.ContainsFunc(must.Get(d.Workers(d.ctx)), func(w job.WorkerStatus) bool { return len(w.Running) > 0 })
	})
	r.paused = time.Since(asked)
	return r
}

func TestAKilledWorkersTaskMovesOnAndAPauseTakesHold(t *testing.T) {
	t.Parallel()
	newDeployment(t, coordinator.DefaultBeat).killAndPause()
}

func BenchmarkRecovery(b *testing.B) {
	for b.Loop() {
		r := newDeployment(b, coordinator.DefaultBeat).killAndPause()
		b.ReportMetric(r.moved.Seconds(), "s-to-move")
		b.ReportMetric(r.lost.Seconds(), "s-lost")
		b.ReportMetric(r.paused.Seconds(), "s-to-pause")
	}
}

// outlast keeps a worker running until no study is active, and counts its deaths.
func (d *deployment) outlast(slots int) (deaths int) {
	w := d.worker(slots)
	jobtest.Until(d.t, "every study ends", func() bool {
		select {
		case <-w.ended:
			w, deaths = d.worker(slots), deaths+1
		default:
		}
		return !slices.ContainsFunc(must.Get(d.List(d.ctx)), func(s job.Status) bool { return s.State.Active() })
	})
	return deaths
}

func TestATaskThatEndsItsProcessCostsOneWorkerAndFailsWithTheCause(t *testing.T) {
	t.Parallel()
	for fault, cause := range map[jobtest.Fault]string{
		jobtest.Exit: "the task ends its process as it was told to (exit status 3)",
		jobtest.Kill: "killed, most likely for lack of memory",
	} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			d := newDeployment(t, quickBeat)
			d.coordinator()
			poison := jobtest.Study{Points: 30, Sum: jobtest.Sum{Steps: 1, Wait: time.Millisecond, Fault: fault, Victim: 20}}
			innocent := jobtest.Study{First: 1, Points: 3, Sum: jobtest.Sum{Steps: 100, Wait: 5 * time.Millisecond}}
			d.submit(innocent, "innocent")
			d.submit(poison, "poison")

			deaths, status := d.outlast(4), d.status("poison")
			if status.State != job.Failed || status.Progress.Done != 30 || status.Progress.Failed != 1 || deaths != 1 ||
				!strings.Contains(status.Failure.Cause, "point 20 crashed") || !strings.Contains(status.Failure.Cause, cause) {
				t.Errorf("after %d deaths: %+v, %v", deaths, status, status.Failure)
			}
			d.finish(innocent, "innocent")
			d.audit()
		})
	}
}

func TestAnIsolatedTaskIsHandedBackWithoutLosingAStep(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	d.coordinator()
	d.submit(jobtest.Study{First: 1, Points: 1, Sum: jobtest.Sum{Steps: 1e6, Wait: 10 * time.Millisecond, Label: traced}}, "long")
	killed := d.worker(1)
	d.await(killed, "step 1\n")
	killed.kill()
	isolating := d.worker(1)
	jobtest.Until(t, "the task goes on", func() bool { return len(steps(isolating)) > 60 })
	isolating.signal(syscall.SIGTERM)
	d.wantExit(isolating, 0)
	last := d.worker(1)
	d.await(last, "step ")
	if before := steps(isolating); steps(last)[0] < before[len(before)-1] || d.status("long").Retries != 1 {
		t.Errorf("step %d was begun, and the next worker began step %d", before[len(before)-1], steps(last)[0])
	}
}

func TestASweepThatCrashesEverywhereIsGivenUp(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	d.coordinator()
	d.submit(jobtest.Study{Points: job.MaxPoints, Sum: jobtest.Sum{Steps: 1, Fault: jobtest.Exit, Victim: -1}}, "poison")
	d.worker(1).exitCode()
	jobtest.Until(t, "the worker is missed", func() bool { return d.status("poison").Retries > 0 })
	if deaths, status := d.outlast(1), d.status("poison"); status.State != job.Failed || status.Progress.Failed != 10 || deaths != 0 {
		t.Errorf("after %d more deaths: %+v, %v", deaths, status, status.Failure)
	}
}

func TestATaskThatKeepsLosingWholeWorkersFailsItsStudy(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	d.coordinator()
	d.submit(jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1, Wait: time.Hour, Label: traced}}, "fatal")
	for range 4 {
		w := d.worker(1)
		d.await(w, "step 0\n")
		w.kill()
	}
	if status := d.settle("fatal"); status.State != job.Failed || !strings.Contains(status.Failure.Cause, "the whole worker fell silent") {
		t.Errorf("status = %+v, %v", status, status.Failure)
	}
}

func TestASecondCoordinatorIsRefused(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	d.coordinator()
	d.submit(small, "small")
	d.wantExit(d.launchCoordinator(), 1, "another process owns the store", d.dir)
	d.worker(1)
	d.finish(small, "small")
}

func TestBadFlagsAreNamed(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	garbage := filepath.Join(t.TempDir(), "garbage.json")
	must.Do(os.WriteFile(garbage, []byte("{}"), 0o600))
	for want, args := range map[string][]string{
		"--connect":           {"worker"},
		"--slots":             {"worker", "--connect", garbage, "--slots", "0"},
		"not a connect file":  {"worker", "--connect", garbage},
		"unknown flag":        {"worker", "--colour"},
		"HOST:PORT":           {"coordinator", "--store", d.dir, "--listen", "nowhere"},
		"prefix":              {"coordinator", "--store", d.dir, "--prefix", "a.>"},
		"--advertise":         {"coordinator", "--store", d.dir, "--advertise", "localhost:port"},
		"--http":              {"coordinator", "--store", d.dir, "--http", "9100"},
		"password":            {"coordinator", "--store", d.dir, "--nats", "nats://me:secret@127.0.0.1:1"},
		"--nats-worker-creds": {"coordinator", "--store", d.dir, "--nats", "nats://127.0.0.1:1", "--nats-creds", garbage},
		"neither text":        {"coordinator", "--store", d.dir, "--log-format", "xml"},
	} {
		d.wantExit(d.start(args[0], args[1:]...), 2, want)
	}
	if _, err := os.Stat(d.dir); err == nil {
		t.Error("a store was made")
	}
}

// get fetches a path from the address that a coordinator logged, as JSON.
func get(c *process, path string) (code int, body string) {
	var address string
	for line := range strings.Lines(c.said()) {
		var entry struct{ HTTP string }
		if must.Do(json.Unmarshal([]byte(line), &entry)); entry.HTTP != "" {
			address = entry.HTTP
		}
	}
	response := must.Get(http.Get("http://" + address + path))
	defer response.Body.Close()
	return response.StatusCode, string(must.Get(io.ReadAll(response.Body)))
}

func TestHealthMetricsAndJSONLogs(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat, "--http", ":0", "--log-format", "json")
	c := d.coordinator()
	d.worker(3)
	d.finish(small, d.submit(small, "private name").ID)
	if code, body := get(c, "/healthz"); code != http.StatusOK || body != "ok\n" || !strings.Contains(c.said(), `"http":"127.0.0.1:`) {
		t.Errorf("/healthz gave %d %q", code, body)
	}
	_, metrics := get(c, "/metrics")
	for _, line := range []string{`bip_studies{state="done"} 1`, "bip_slots 3", fmt.Sprint("bip_results_total ", d.audit().Results)} {
		if !strings.Contains(metrics, line+"\n") {
			t.Errorf("/metrics lacks %q", line)
		}
	}
	if strings.Contains(metrics, "private name") {
		t.Error("/metrics names a study")
	}
}

func TestShippedProgramsLackTheTestEngine(t *testing.T) {
	t.Parallel()
	packages := string(must.Get(exec.Command("go", "list", "-deps", "../../cmd/...").Output()))
	if !strings.Contains(packages, "internal/worker") || strings.Contains(packages, "jobtest") {
		t.Errorf("the programs are built from:\n%s", packages)
	}
}
