//go:build unix

package daemon_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/daemon"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

// The test binary stands in for each program, with both engines, when these are set.
const (
	programVariable = "BIP_TEST_PROGRAM"
	beatVariable    = "BIP_TEST_BEAT"
)

const quickBeat = 200 * time.Millisecond

// traced is the label of studies whose workers print each step.
const traced = "traced"

func TestMain(m *testing.M) {
	program := os.Getenv(programVariable)
	if program == "" {
		must.Do(flag.Set("test.parallel", "8")) // these tests mostly wait
		os.Exit(m.Run())
	}
	if !slices.Contains(os.Args, "--cell") { // which ends with its worker
		go func() { // never outlive the test
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
	}
	engine := bothEngines()
	switch program {
	case "coordinator":
		os.Exit(daemon.Coordinator(engine, must.Get(time.ParseDuration(os.Getenv(beatVariable))), os.Args[1:]))
	case "worker":
		os.Exit(daemon.Worker(engine, os.Args[1:]))
	case "nats":
		s := must.Get(server.NewServer(must.Get(server.ProcessConfigFile(os.Args[1]))))
		s.ConfigureLogger()
		s.Start()
		s.WaitForShutdown()
	}
}

// bothEngines runs test studies, which are JSON, and real ones.
func bothEngines() job.Engine {
	test, shipped := jobtest.Engine(func(_ context.Context, sum jobtest.Sum, before jobtest.Tally) error {
		if sum.Label == traced {
			fmt.Printf("step %d\n", before.Steps)
		}
		return nil
	}), analysis.Engine()
	maps.Copy(test.Kernels, shipped.Kernels)
	return job.Engine{Version: test.Version, Kernels: test.Kernels, Plan: func(spec []byte, bulk job.BlobReader, previous *job.Previous) (job.Plan, error) {
		if json.Valid(spec) {
			return test.Plan(spec, bulk, previous)
		}
		return shipped.Plan(spec, bulk, previous)
	}}
}

// process is a program that a test has started.
type process struct {
	*exec.Cmd
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) said() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) signal(signal syscall.Signal) { _ = p.Process.Signal(signal) } // it may have ended

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

func (p *process) exitCode() int {
	<-p.ended
	return p.ProcessState.ExitCode()
}

// deployment is a store, and the processes and the client that use it.
type deployment struct {
	*client.Client
	t    testing.TB
	ctx  context.Context
	dir  string
	beat time.Duration
	// flags are the coordinator's, after --store.
	flags []string
}

func newDeployment(t testing.TB, beat time.Duration, flags ...string) *deployment {
	return &deployment{t: t, ctx: t.Context(), dir: filepath.Join(t.TempDir(), "store"), beat: beat, flags: flags}
}

func (d *deployment) start(program string, args ...string) *process {
	p := &process{Cmd: exec.Command(os.Args[0], args...), ended: make(chan struct{})}
	p.Env = append(os.Environ(), programVariable+"="+program, beatVariable+"="+d.beat.String(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.Stdout, p.Stderr = p, p
	must.Get(p.StdinPipe())
	must.Do(p.Start())
	go func() {
		defer close(p.ended)
		_ = p.Wait() // exitCode tells
	}()
	d.t.Cleanup(func() {
		running := p.Process.Signal(syscall.Signal(0)) == nil
		p.kill()
		said := p.said()
		if strings.Contains(said, "\ngoroutine ") || strings.Contains(said, "DATA RACE") {
			d.t.Errorf("%s crashed:\n%s", program, said)
		} else if d.t.Failed() && running {
			d.t.Logf("%s %d ended with:\n%s", program, p.Process.Pid, said[max(len(said)-2000, 0):])
		}
	})
	return p
}

func (d *deployment) await(p *process, text string) {
	d.t.Helper()
	jobtest.Until(d.t, "a process says "+text, func() bool { return strings.Contains(p.said(), text) })
}

func (d *deployment) launchCoordinator() *process {
	return d.start("coordinator", append([]string{"--store", d.dir}, d.flags...)...)
}

// coordinator starts one and waits until it is ready.
func (d *deployment) coordinator() *process {
	p := d.launchCoordinator()
	d.await(p, "ready")
	if d.Client == nil {
		d.Client = d.connect()
	}
	return p
}

func (d *deployment) connect() *client.Client {
	c := must.Get(client.Open(d.ctx, client.Options{Connect: filepath.Join(d.dir, host.ConnectFile)}))
	d.t.Cleanup(func() { c.Close() })
	return c
}

func (d *deployment) worker(slots int, flags ...string) *process {
	return d.start("worker", append(flags, "--connect", filepath.Join(d.dir, host.WorkerFile), "--slots", fmt.Sprint(slots))...)
}

func (d *deployment) submit(study jobtest.Study, name string) job.Status {
	return must.Get(d.Submit(d.ctx, study.Submission(name)))
}

func (d *deployment) status(ref string) job.Status { return must.Get(d.Status(d.ctx, ref, 0)) }

// settle waits until a study is no longer active, and gives up if it stands still.
func (d *deployment) settle(ref string) job.Status {
	d.t.Helper()
	var fraction float64
	moved := time.Now()
	return must.Get(d.Wait(d.ctx, ref, func(status job.Status) {
		if status.Progress.Fraction != fraction {
			fraction, moved = status.Progress.Fraction, time.Now()
		} else if time.Since(moved) > 90*time.Second {
			d.t.Fatalf("%s stands still: %+v", ref, status)
		}
	}))
}

func (d *deployment) finish(study jobtest.Study, ref string) job.Status {
	d.t.Helper()
	status := d.settle(ref)
	if status.State != job.Done {
		d.t.Fatalf("%s ended as %+v, %v", ref, status, status.Failure)
	}
	study.Check(d.t, d.Answers(d.ctx, status.ID, status.Revision))
	return status
}

func (d *deployment) audit() job.Audit {
	d.t.Helper()
	audit := must.Get(d.Verify(d.ctx))
	if len(audit.Faults) > 0 {
		d.t.Errorf("the store has faults: %q", audit.Faults)
	}
	return audit
}

// wantExit checks how a program ends, and that it says why.
func (d *deployment) wantExit(p *process, code int, words ...string) {
	d.t.Helper()
	if got := p.exitCode(); got != code {
		d.t.Errorf("%q ended with %d, want %d", p.Args[1:], got, code)
	}
	for _, word := range words {
		if !strings.Contains(p.said(), word) {
			d.t.Errorf("%q does not say %q: %s", p.Args[1:], word, p.said())
		}
	}
}
