package dashboard

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

// A tab drives a headless browser, and notes what its pages ask for and complain of.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu               sync.Mutex
	requests, faults []string
}

func newTab(t *testing.T) *tab {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	if found < 0 && os.Getenv("BIP_TEST_BROWSER") != "" {
		t.Fatalf("BIP_TEST_BROWSER is set, and none of %v is on PATH", names)
	} else if found < 0 {
		t.Skipf("none of %v is on PATH", names)
	}
	ctx, giveUp := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(giveUp)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(names[found]), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(quit)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &tab{t: t, ctx: ctx}
	must.Do(chromedp.Listen(ctx, b.note))
	return b
}

func (b *tab) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, fmt.Sprintf("%+v", e.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			b.faults = append(b.faults, e.Entry.Text)
		}
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// follow takes a step that loads a page, and returns the page's status.
func (b *tab) follow(step chromedp.Action[chromedp.Void]) int64 {
	return must.Get(chromedp.RunResponse(b.ctx, step)).Status
}

// await returns once an expression holds. In it, $ finds an element and shows(selector, text) looks at one.
func (b *tab) await(format string, args ...any) {
	b.t.Helper()
	const helpers = `const $ = (s) => document.querySelector(s), shows = (s, text) => $(s)?.checkVisibility() && $(s).innerText.includes(text);`
	condition := fmt.Sprintf(format, args...)
	_, err := chromedp.Run(b.ctx, chromedp.PollFunction[bool]("() => {"+helpers+"return Boolean("+condition+")}", chromedp.WithPollingMutation(), chromedp.WithPollingTimeout(time.Minute)))
	if err != nil {
		b.t.Fatalf("%s: %v; the page says:\n%s", condition, err, must.Get(chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))))
	}
}

// awaitText also waits until the page is ready for the next action.
func (b *tab) awaitText(selector, text string) {
	b.t.Helper()
	b.await(`shows(%q, %q) && document.body.ariaBusy != "true"`, selector, text)
}

func (b *tab) signIn(s *site) {
	b.t.Helper()
	b.do(chromedp.Navigate(s.link()))
	b.awaitText("#view h1", "Studies")
}

// checkConduct fails the test if a page has broken its policy, thrown an error or called on another origin.
func (b *tab) checkConduct(origin string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, address := range b.requests {
		if !strings.HasPrefix(address, "data:") && (!strings.HasPrefix(address, origin+"/") || strings.Contains(address, "ticket")) {
			b.t.Errorf("a page asked for %s", address)
		}
	}
	if len(b.requests) == 0 || len(b.faults) > 0 {
		b.t.Errorf("%d requests were seen, and the faults %q", len(b.requests), b.faults)
	}
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func TestBrowserFollowsAndSteersAStudy(t *testing.T) {
	b, s := newTab(t), newSite(t)
	b.signIn(s)
	b.await(`location.href == %q && shows("#view", "No studies yet")`, s.origin+"/")

	s.steps.Store(0)
	id := s.submit(hostile, cantelli).ID
	b.awaitText("tbody a", hostile)
	b.follow(click("tbody a"))
	b.awaitText("#view .notice", "Waiting")
	s.hire(hostile)
	s.steps.Store(2)
	b.await(`$("progress").value > 0 && $("progress").value < 1 && shows("#results", "searching")`)
	jobtest.Until(t, "the range is sampled", func() bool {
		return slices.ContainsFunc(s.board.history.of(s.status(id)), func(at sample) bool { return at.ranges[0].Lower.Gap() < math.Inf(1) })
	})

	b.do(click("#steer"))
	b.awaitText("#standing", "paused")
	if state := s.status(id).State; state != job.Paused {
		t.Fatalf("after Pause the study is %s", state)
	}
	b.do(chromedp.KeyEvent(kb.Enter)) // the button has kept the focus, and now resumes
	s.steps.Store(math.MaxInt64)
	b.awaitText("#standing", "done")
	b.await(`shows(".range", "0.2\t") && shows(".range", "certified") && $(".chart")`)
	must.Get(chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.querySelector(".chart").decode().then(() => true)`, chromedp.EvalAwaitPromise)))

	b.do(click(`[role=switch][value=mean]`))
	b.awaitText("#standing", "done revision 2")
	b.await(`shows(".range", "0.25\t") && shows("#revisions", "--off mean") && $("[value=mean]").ariaChecked == "false"`)
	b.await(`$("#view h1").textContent == %q && !window.ran`, hostile)

	b.follow(click("#report"))
	b.await(`shows(".report h1", %q) && shows(".report", "0.25") && $(".report figure img") && !window.ran`, hostile)
	saved := t.TempDir()
	must.Get(chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: saved}))
	b.do(click("#download"))
	jobtest.Until(t, "the report is saved", func() bool {
		text, _ := os.ReadFile(filepath.Join(saved, "report-"+id+"-2.html"))
		return strings.Contains(string(text), "</html>")
	})

	b.follow(click(`a[href="/workers"]`))
	b.await(`shows("tbody th", %q) && !window.ran`, hostile)
	b.checkConduct(s.origin)
}

func TestBrowserSignsInAndReconnects(t *testing.T) {
	b, s := newTab(t), newSite(t)
	s.submit("kept", cantelli)
	b.do(chromedp.Navigate(s.origin+"/studies/kept"), chromedp.SendKeys(chromedp.CSS("#link"), "a guess"+kb.Enter))
	b.awaitText("#failure", "not a sign-in link")
	b.do(chromedp.SendKeys(chromedp.CSS("#link"), s.link()+kb.Enter))
	b.awaitText("#view h1", "kept")

	s.stop()
	b.awaitText("#connection", "cannot be reached")
	s.start()
	s.serve()
	must.Get(s.Pause(t.Context(), "kept"))
	b.await(`shows("#standing", "paused") && $("#connection").hidden`)

	b.do(click("#sign-out"))
	b.await(`shows("#sign-in", "Sign in") && !shows("body", "kept") && localStorage.length == 0`)
	b.signIn(s)
	must.Do(s.Rotate(t.Context()))
	b.await(`shows("#failure", "session has ended") && !shows("body", "kept")`)
	b.checkConduct(s.origin)
}

func TestBrowserKeepsAnotherOriginOut(t *testing.T) {
	b, s := newTab(t), newSite(t)
	id := s.submit("private", cantelli).ID
	b.signIn(s)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if leaked := r.Header.Get("Cookie") + r.Header.Get("Authorization"); leaked != "" {
			t.Errorf("another port was sent %q", leaked)
		}
		fmt.Fprintf(w, `<!DOCTYPE html><iframe src="%s/"></iframe><form method="post" action="%[1]s/api/studies/%s/pause"><button>Go</button></form>`, s.origin, id)
	}))
	defer other.Close()

	b.do(chromedp.Navigate(other.URL))
	b.await("localStorage.length == 0")
	jobtest.Until(t, "the browser refuses the frame", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return strings.Contains(strings.Join(b.faults, ""), "frame-ancestors")
	})
	if code, state := b.follow(click("button")), s.status(id).State; code != http.StatusForbidden || state != job.Queued {
		t.Errorf("the form got %d, and the study is %s", code, state)
	}
}
