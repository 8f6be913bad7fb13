package dashboard

import (
	"context"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// cantelli has the upper end 1/(1 + 2²) = 0.2 and, without its mean, Markov's 1/2² = 0.25.
const cantelli = `
unknowns:
  x: {range: [-100, 100]}
data: {k: 2}
constraints:
  mean: E[x] = 0
  variance: E[x^2] = 1
quantities:
  tail: P[x >= k]
`

const hostile = `<img src=/x onerror="window.ran=1"></a><script>window.ran=1</script>`

// A site is a coordinator with its dashboard, and a client that holds its connect file.
type site struct {
	*client.Client
	t    *testing.T
	dir  string
	host *host.Host
	// origin stays the same when the site is started again.
	origin string
	board  *Dashboard
	stop   func()
	// steps is how many more steps its workers may take.
	steps atomic.Int64
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir(), origin: "http://127.0.0.1:0"}
	s.start()
	s.serve()
	s.Client = s.connect(host.ConnectFile)
	s.steps.Store(math.MaxInt64)
	t.Cleanup(func() { s.stop() })
	return s
}

// start brings the dashboard up, but not yet the bus.
func (s *site) start() {
	h := must.Get(host.Open(host.Options{Dir: s.dir, Create: true, Engine: analysis.Engine(), Log: slog.New(slog.DiscardHandler), Beat: 200 * time.Millisecond}))
	listener := must.Get(net.Listen("tcp", strings.TrimPrefix(s.origin, "http://")))
	board := New(h, listener.Addr().(*net.TCPAddr).AddrPort())
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: board}}
	server.Start()
	s.host, s.board, s.origin = h, board, server.URL
	s.stop = sync.OnceFunc(func() {
		server.Close()
		board.Close()
		must.Do(h.Close())
	})
}

func (s *site) serve() { must.Do(s.host.Serve(s.t.Context(), host.Service{})) }

func (s *site) connect(file string) *client.Client {
	c := must.Get(client.Open(s.t.Context(), client.Options{Connect: filepath.Join(s.dir, file)}))
	s.t.Cleanup(func() { c.Close() })
	return c
}

// hire starts a worker, which marks time while it has no steps left.
func (s *site) hire(name string) {
	engine := analysis.Engine()
	for kind, kernel := range engine.Kernels {
		engine.Kernels[kind] = func(text []byte) (job.Problem, error) {
			problem, err := kernel(text)
			return pacedProblem{problem, &s.steps}, err
		}
	}
	var working sync.WaitGroup
	s.t.Cleanup(working.Wait)
	working.Go(func() {
		link := bus.FileLink(filepath.Join(s.dir, host.WorkerFile))
		must.Do(worker.Run(s.t.Context(), worker.Options{Link: link, Engine: engine, Name: name, Slots: 1, Log: slog.New(slog.DiscardHandler)}))
	})
}

type pacedProblem struct {
	job.Problem
	steps *atomic.Int64
}

func (p pacedProblem) Begin(input, start []byte, supplies job.Supplies) (job.Run, error) {
	run, err := p.Problem.Begin(input, start, supplies)
	return pacedRun{run, p.steps}, err
}

func (p pacedProblem) Resume(input, checkpoint []byte, supplies job.Supplies) (job.Run, error) {
	run, err := p.Problem.Resume(input, checkpoint, supplies)
	return pacedRun{run, p.steps}, err
}

type pacedRun struct {
	job.Run
	steps *atomic.Int64
}

func (r pacedRun) Step(ctx context.Context) (bool, error) {
	if r.steps.Load() <= 0 {
		bus.Sleep(ctx, 10*time.Millisecond)
		return false, nil
	}
	r.steps.Add(-1)
	return r.Run.Step(ctx)
}

func (r pacedRun) Bulk() []*job.Blob {
	if bulky, ok := r.Run.(job.BulkyRun); ok {
		return bulky.Bulk()
	}
	return nil
}

func (s *site) submit(name, text string, set ...string) job.Status {
	parsed := must.Get(study.Parse([]byte(text), "study.yaml", study.Changes{Set: set}))
	parsed.Name = name
	return must.Get(s.Submit(s.t.Context(), must.Get(analysis.Prepare(parsed))))
}

func (s *site) status(id string) job.Status { return must.Get(s.Status(s.t.Context(), id, 0)) }

func (s *site) finish(id string) job.Status { return must.Get(s.Wait(s.t.Context(), id, nil)) }

func (s *site) link() string { return must.Get(s.Dashboard(s.t.Context())) }

func (s *site) ticket() string {
	_, token, _ := strings.Cut(s.link(), "#ticket=")
	return token
}

func (s *site) signIn() string {
	return s.send("", "POST /api/session", url.Values{"ticket": {s.ticket()}}).want(http.StatusOK).body
}

type reply struct {
	t       *testing.T
	request string
	code    int
	header  http.Header
	body    string
}

// send hands the dashboard a request such as "GET /", as from this machine unless an edit says otherwise.
func (s *site) send(token, request string, form url.Values, edits ...func(*http.Request)) reply {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, s.origin+path, strings.NewReader(form.Encode()))
	r.RemoteAddr = "127.0.0.1:50000"
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, edit := range edits {
		edit(r)
	}
	w := httptest.NewRecorder()
	s.board.ServeHTTP(w, r)
	return reply{s.t, request, w.Code, w.Header(), string(must.Get(io.ReadAll(w.Body)))}
}

func (r reply) want(code int, texts ...string) reply {
	r.t.Helper()
	if r.code != code {
		r.t.Errorf("%s gave %d, want %d: %.200s", r.request, r.code, code, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("%s lacks %q: %.4000s", r.request, text, r.body)
		}
	}
	return r
}

func (r reply) without(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			r.t.Errorf("%s has %q", r.request, text)
		}
	}
}
