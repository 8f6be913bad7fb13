package client_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/job"
)

var tiny = jobtest.Study{First: 2, Points: 5, Sum: jobtest.Sum{Steps: 3}}

// copyFile writes a changed copy of a connect file, and returns its name.
func (c *cluster) copyFile(name string, change func(*bus.Endpoint)) string {
	endpoint := must.Get(bus.ReadEndpoint(c.path(name)))
	change(&endpoint)
	file := must.Get(os.CreateTemp(c.dir, "copy"))
	defer file.Close()
	must.Get(file.Write(endpoint.Text()))
	return filepath.Base(file.Name())
}

func (c *cluster) wantRefusal(name, cause string) {
	c.t.Helper()
	if _, err := c.connect(name).List(c.ctx); !errors.Is(err, bus.ErrRefused) || !strings.Contains(err.Error(), cause) {
		c.t.Errorf("error = %v, want a refusal that names the %s", err, cause)
	}
}

func TestDefaultsAreLoopbackAndPrivate(t *testing.T) {
	c := newCluster(t)
	c.hire(worker.Options{}, nil)
	large := jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1, Label: strings.Repeat("x", 1<<18)}}
	c.finish(large, c.submit(large, "large").ID)
	if urls := must.Get(bus.ReadEndpoint(c.path(host.ConnectFile))).URLs; len(urls) != 1 || !strings.HasPrefix(urls[0], "nats://127.0.0.1:") {
		t.Errorf("urls = %q", urls)
	}
	must.Do(filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		if mode := must.Get(must.Get(entry, err).Info()).Mode(); mode.Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, mode)
		}
		return nil
	}))
}

func TestTheWorkerFileCanOnlyWork(t *testing.T) {
	c := newCluster(t)
	id := c.submit(tiny, "tiny").ID
	limited := c.connect(host.WorkerFile)
	_, submit := limited.Submit(c.ctx, long.Submission("long"))
	_, cancel := limited.Cancel(c.ctx, id)
	_, remove := limited.Delete(c.ctx, id)
	_, list := limited.List(c.ctx)
	for _, err := range []error{submit, cancel, remove, list, limited.Rotate(c.ctx)} {
		if err == nil || !strings.Contains(err.Error(), "workers only") {
			t.Errorf("error = %v", err)
		}
	}
	c.wantRefusal(c.copyFile(host.WorkerFile, func(e *bus.Endpoint) { e.Role = bus.Admin }), "NATS user")
	c.hire(worker.Options{}, nil)
	if c.finish(tiny, id); len(must.Get(c.List(c.ctx))) != 1 {
		t.Error("the worker file submitted a study")
	}
}

func TestWrongCredentialsAreNamed(t *testing.T) {
	c := newCluster(t)
	wrong := c.copyFile(host.ConnectFile, func(e *bus.Endpoint) { e.Secret = must.Get(bus.NewSecret()) })
	c.wantRefusal(wrong, "credentials")
	_, ended := c.hire(worker.Options{Link: bus.FileLink(c.path(wrong))}, nil)
	if err := ended(); !errors.Is(err, bus.ErrRefused) {
		t.Errorf("the worker ended with %v", err)
	}
}

func TestAWorkerOfAnotherAlgorithmIsTurnedAway(t *testing.T) {
	c := newCluster(t)
	c.submit(tiny, "tiny")
	engine := jobtest.Engine(func(context.Context, jobtest.Sum, jobtest.Tally) error { t.Error("it ran a task"); return nil })
	engine.Version = "older"
	_, ended := c.hire(worker.Options{Engine: engine}, nil)
	if err := ended(); err == nil || !strings.Contains(err.Error(), `"older"`) || !strings.Contains(err.Error(), `"test"`) {
		t.Errorf("the worker ended with %v, want both versions named", err)
	}
}

func TestRotationShutsOutCopiesAndKeepsThoseWhoReadTheStore(t *testing.T) {
	c := newCluster(t)
	oldAdmin, oldWorker := c.copyFile(host.ConnectFile, func(*bus.Endpoint) {}), c.copyFile(host.WorkerFile, func(*bus.Endpoint) {})
	_, ended := c.hire(worker.Options{Link: bus.FileLink(c.path(oldWorker))}, nil)
	c.hire(worker.Options{}, nil)
	jobtest.Until(t, "both workers join", func() bool { return len(must.Get(c.Workers(c.ctx))) == 2 })

	must.Do(c.Rotate(c.ctx))
	c.wantRefusal(oldAdmin, "credentials")
	if err := ended(); !errors.Is(err, bus.ErrRefused) {
		t.Errorf("the worker with the old file ended with %v", err)
	}
	c.finish(tiny, c.submit(tiny, "tiny").ID)
	c.restart()
	c.wantRefusal(oldAdmin, "credentials")
	c.finish(long, c.submit(long, "long").ID)
}

func TestTLSIsPinnedAndSurvivesARestart(t *testing.T) {
	c := newCluster(t)
	must.Do(c.host.Close())
	c.start(host.Service{TLS: true})
	c.hire(worker.Options{}, nil)
	c.finish(tiny, c.submit(tiny, "tiny").ID)
	c.wantRefusal(c.copyFile(host.ConnectFile, func(e *bus.Endpoint) { e.Certificate, _, _ = bus.NewCertificate() }), "certificate")

	// Another process may take the port while it is free.
	jobtest.Until(t, "worker.json stays the same across a restart", func() bool {
		before := string(must.Get(os.ReadFile(c.path(host.WorkerFile))))
		c.restart()
		return string(must.Get(os.ReadFile(c.path(host.WorkerFile)))) == before && strings.Contains(before, "tls://")
	})
	must.Do(c.Rotate(c.ctx))
	c.finish(long, c.submit(long, "long").ID)
}

func TestAdvertisingBeyondLoopbackSwitchesTLSOn(t *testing.T) {
	c := newCluster(t)
	for advertise, want := range map[string]string{
		"login1.invalid:4000": "tls://login1.invalid:4000",
		"login1.invalid":      "tls://login1.invalid:",
		"2001:db8::1":         "tls://[2001:db8::1]:",
		"localhost":           "nats://localhost:",
	} {
		must.Do(c.host.Close())
		c.start(host.Service{Listen: "127.0.0.1:0", Advertise: advertise})
		endpoint := must.Get(bus.ReadEndpoint(c.path(host.WorkerFile)))
		if !strings.HasPrefix(endpoint.URLs[0], want) || (endpoint.Certificate != "") != strings.HasPrefix(want, "tls") {
			t.Errorf("--advertise %s gave %+v", advertise, endpoint.URLs)
		}
	}
	must.Do(c.host.Close())
	c.host = must.Get(host.Open(host.Options{Dir: c.dir, Engine: jobtest.Engine(nil), Log: quiet}))
	if err := c.host.Serve(c.ctx, host.Service{Listen: "4222"}); err == nil || !job.AsError(err).Invalid {
		t.Errorf("--listen 4222 gave %v", err)
	}
}
