package dashboard

import (
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

func TestOnlyASessionReadsOrSteers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id, good := s.submit("private", cantelli).ID, s.signIn()
	workerSecret := must.Get(bus.ReadEndpoint(filepath.Join(s.dir, host.WorkerFile))).Secret
	at := "/api/studies/" + id
	for _, token := range []string{"", s.ticket(), "9" + good, good[:len(good)-1], workerSecret, session.issue(workerSecret), session.issue("")} {
		for _, request := range []string{
			"GET /api/", "GET /api/workers", "GET " + at, "GET " + at + "/report", "GET " + at + "/report.html",
			"POST " + at + "/pause", "POST " + at + "/resume", "POST " + at + "/adjust",
		} {
			s.send(token, request, url.Values{"off": {"mean"}}).want(http.StatusUnauthorized).without("private")
		}
	}
	s.send(good, "GET "+at+"/pause", nil).want(http.StatusMethodNotAllowed)
	if status := s.status(id); status.State != job.Queued || status.Revision != 1 {
		t.Errorf("the study became %+v", status)
	}
	for _, path := range []string{"/", "/workers", "/studies/" + id, "/studies/" + id + "/report"} {
		s.send(good, "GET "+path, nil).want(http.StatusOK, "Sign in").without("private")
	}
	if link, err := s.connect(host.WorkerFile).Dashboard(t.Context()); err == nil || !strings.Contains(err.Error(), "workers only") {
		t.Errorf("a worker's file got the link %q, %v", link, err)
	}
}

func TestATicketWorksOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	form := url.Values{"ticket": {s.ticket()}}
	first := s.send("", "POST /api/session", form).want(http.StatusOK)
	if cookie := first.header.Get("Set-Cookie"); cookie != "" {
		t.Errorf("other ports would get the cookie %s", cookie)
	}
	s.send("", "POST /api/session", form).want(http.StatusUnauthorized)
	s.send("", "POST /api/session", url.Values{"ticket": {first.body}}).want(http.StatusUnauthorized)
	s.stop()
	s.start()
	s.serve()
	s.send("", "POST /api/session", form).want(http.StatusUnauthorized)
}

func TestASessionOutlastsARestartButNotARotation(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token := s.signIn()
	s.stop()
	s.start()
	s.send(token, "GET /api/", nil).want(http.StatusServiceUnavailable)
	s.serve()
	s.send(token, "GET /api/", nil).want(http.StatusOK)

	unused := s.ticket()
	must.Do(s.Rotate(t.Context()))
	s.send(token, "GET /api/", nil).want(http.StatusUnauthorized)
	s.send("", "POST /api/session", url.Values{"ticket": {unused}}).want(http.StatusUnauthorized)
	s.Client = s.connect(host.ConnectFile)
	s.send(s.signIn(), "GET /api/", nil).want(http.StatusOK)
}

func TestTokensExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for p, life := range map[pass]time.Duration{ticket: 5 * time.Minute, session: 24 * time.Hour} {
			token := p.issue("secret")
			time.Sleep(life - time.Second)
			before := p.valid("secret", token)
			if time.Sleep(time.Second); !before || p.valid("secret", token) {
				t.Errorf("a %s does not last exactly %s", p.name, life)
			}
		}
	})
}

func TestLinksLeadToLoopback(t *testing.T) {
	for address, want := range map[string]string{
		"127.0.0.1:80": "http://127.0.0.1:80/", "[::]:80": "http://127.0.0.1:80/", "[::1]:80": "http://[::1]:80/", "192.0.2.1:80": "",
	} {
		link, err := newSessions(func() string { return "secret" }).link(netip.MustParseAddrPort(address))
		if got, _, _ := strings.Cut(link, "#"); got != want || (err != nil) != (want == "") {
			t.Errorf("the link for %s is %q, %v", address, link, err)
		}
	}
}

func TestStrangeRequestsAreRefusedEvenWithASession(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id, token := s.submit("study", cantelli).ID, s.signIn()
	pause := "POST /api/studies/" + id + "/pause"
	for _, edit := range []func(*http.Request){
		func(r *http.Request) { r.Host = "rebound.example:8080" },
		func(r *http.Request) { r.Host = "127.0.0.1.example" },
		func(r *http.Request) { r.RemoteAddr = "192.0.2.1:50000" },
		func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
		func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-site") },
		func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") },
	} {
		s.send(token, pause, nil, edit).want(http.StatusForbidden)
	}
	s.send(token, pause, url.Values{"filler": {strings.Repeat("x", maxBody)}}).want(http.StatusBadRequest, "too large")
	if state := s.status(id).State; state != job.Queued {
		t.Errorf("the study became %s", state)
	}
	for _, tunnel := range []string{"localhost:9000", "[::1]:9000"} {
		policy := s.send(token, "GET /api/", nil, func(r *http.Request) { r.Host = tunnel }).want(http.StatusOK).header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("the policy is %q", policy)
		}
	}
}
