// Package dashboard shows a coordinator's studies and workers in a browser, and steers them.
//
// Every page is the same empty shell. Its script fetches the page's view, which is HTML,
// from the same path under /api, and fetches it again to keep it live. Only /api holds
// anything private.
package dashboard

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/internal/report"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

//go:embed assets shell.html views.html
var files embed.FS

var views = template.Must(template.New("").Funcs(template.FuncMap{
	"line":    render.Safe,
	"formula": render.Formula,
	"join":    strings.Join,
	"count":   render.Count[int],
	"amount":  amount,
	"percent": func(fraction float64) int { return int(100 * fraction) },
	"instant": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
}).ParseFS(files, "views.html"))

// A Dashboard is a handler for every path.
type Dashboard struct {
	http.Handler
	client   *client.Client
	sessions *sessions
	history  *history
	stop     func()
}

// New returns the dashboard of a host that does not serve yet, and has the host give out
// links to it at the address listened on.
func New(h *host.Host, address netip.AddrPort) *Dashboard {
	d := &Dashboard{client: client.Within(h), sessions: newSessions(h.AdminSecret), history: newHistory()}
	bus.Dashboard.Handle(h.Local, func(context.Context, bus.Nothing) (string, error) { return d.sessions.link(address) })

	routes := http.NewServeMux()
	for path, view := range map[string]handler{
		"/{$}": d.studies, "/workers": d.workers, "/studies/{id}": d.study, "/studies/{id}/report": d.report,
	} {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "shell.html") })
		routes.Handle("GET /api"+path, d.sessions.require(view))
	}
	routes.Handle("GET /api/studies/{id}/report.html", d.sessions.require(handler(d.download)))
	routes.Handle("POST /api/studies/{id}/pause", d.sessions.require(steer(d.client.Pause)))
	routes.Handle("POST /api/studies/{id}/resume", d.sessions.require(steer(d.client.Resume)))
	routes.Handle("POST /api/studies/{id}/adjust", d.sessions.require(handler(d.adjust)))
	routes.HandleFunc("POST /api/session", d.sessions.begin)
	routes.Handle("GET /assets/{file}", http.FileServerFS(files))
	routes.HandleFunc("GET /assets/report.css", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "report.css", time.Time{}, strings.NewReader(report.CSS))
	})
	d.Handler = guard(routes)

	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		d.history.watch(ctx, d.client, h.Beat)
	}()
	d.stop = func() { cancel(); <-stopped }
	return d
}

// Close stops watching the host.
func (d *Dashboard) Close() { d.stop() }

// A handler writes HTML. If it fails, the reply is its error alone, as plain text.
type handler func(out io.Writer, r *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var out bytes.Buffer
	err := r.ParseForm()
	if err != nil {
		err = job.Invalidf("the request is unreadable: %v", err)
	} else if err = h(&out, r); err == nil {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = out.WriteTo(w) // the browser may have gone
		return
	}
	code := http.StatusInternalServerError
	if _, faulty := errors.AsType[*study.Error](err); faulty || job.AsError(err).Invalid {
		code = http.StatusBadRequest
	}
	http.Error(w, render.Safe(err.Error()), code)
}

// number reads a parameter that counts from 0, and is 0 if it is missing.
func number(r *http.Request, name string) (int, error) {
	text := r.FormValue(name)
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil && text != "" {
		return 0, job.Invalidf("the %s must be a whole number", name)
	}
	return int(n), nil
}

// amount groups a count's digits.
func amount(n any) string { return message.NewPrinter(language.English).Sprint(n) }
