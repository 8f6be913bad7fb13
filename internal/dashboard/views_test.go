package dashboard

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/internal/report"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/robust"
)

func TestStudiesArePagedAndFound(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token := s.signIn()
	s.send(token, "GET /api/", nil).want(http.StatusOK, "No studies yet")
	s.send(token, "GET /api/workers", nil).want(http.StatusOK, "No workers")
	for i := range pageSize + 1 {
		s.submit(fmt.Sprintf("Run-%02d", i), cantelli)
	}
	paused := must.Get(s.Pause(t.Context(), "Run-07"))
	s.send(token, "GET /api/", nil).want(http.StatusOK, "Run-50", "Run-01", "Page 1 of 2", "page=2").without("Run-00", "Newer")
	s.send(token, "GET /api/?page=9", nil).want(http.StatusOK, "Run-00", "Page 2 of 2", "page=1").without("Run-01", "Older")
	s.send(token, "GET /api/?search=run-4", nil).want(http.StatusOK, "Run-40", "all <b>10</b>").without("Run-50", "Page")
	s.send(token, "GET /api/?search="+paused.ID, nil).want(http.StatusOK, "Run-07").without("Run-08")
	s.send(token, "GET /api/?state=paused", nil).want(http.StatusOK, "Run-07", "queued <b>50</b>").without("Run-08")
	s.send(token, "GET /api/?search="+url.QueryEscape(hostile), nil).want(http.StatusOK, "No study matches").without("<script", "<img")
	s.send(token, "GET /api/?page=-1", nil).want(http.StatusBadRequest, "whole number")
	s.send(token, "GET /api/studies/nothing", nil).want(http.StatusBadRequest, "no study has")
}

func TestASwitchMakesOneRevision(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.hire("one")
	id, token := s.submit("cantelli", cantelli).ID, s.signIn()
	at := "/api/studies/" + id
	s.finish(id)
	s.send(token, "POST "+at+"/adjust?revision=1", url.Values{"off": {"absent"}}).want(http.StatusBadRequest, "absent")
	s.send(token, "POST "+at+"/adjust?revision=1", url.Values{"on": {"mean"}}).want(http.StatusOK)
	s.send(token, "POST "+at+"/adjust?revision=1", url.Values{"off": {"mean"}}).want(http.StatusOK)
	s.send(token, "POST "+at+"/adjust?revision=1", url.Values{"off": {"variance"}}).want(http.StatusBadRequest, "meanwhile")
	if status := s.finish(id); status.Revision != 2 || status.Note != "--off mean" {
		t.Errorf("the study became %+v", status)
	}
	s.send(token, "GET "+at, nil).want(http.StatusOK, ">0.25<", "certified", `aria-checked="false" name="on" value="mean"`).without("disabled")
	s.send(token, "GET "+at+"?revision=1", nil).want(http.StatusOK, ">0.2<", "earlier revision", "disabled")
}

func TestAnUnfinishedEndIsBoundedByTheQuantitysOwnRange(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.steps.Store(1)
	s.hire("one")
	status := s.submit("cantelli", cantelli)
	jobtest.Until(t, "the range is sampled", func() bool { return s.board.history.of(status) != nil })
	tail := s.board.history.of(status)[0].ranges[0]
	if u := tail.Upper; u.Status != robust.Searching || u.Outer.Value != 1 || tail.Lower.Outer.Value != 0 || u.Value.Value > 0.2+1e-9 {
		t.Errorf("a probability of at most 0.2 is so far %+v", tail)
	}
}

func TestTheReportIsThatOfTheCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.hire("one")
	status, token := s.finish(s.submit("swept", cantelli, "sweep.k=[2, 3]").ID), s.signIn()
	revision := must.Get(analysis.Load(t.Context(), s.Client, status))
	for query, want := range map[string]*report.Report{"": must.Get(report.New(revision)), "?point=1": must.Get(report.OfPoint(revision, 1))} {
		var page, body strings.Builder
		must.Do(want.WritePage(&page))
		must.Do(want.WriteBody(&body))
		s.send(token, "GET /api/studies/swept/report.html"+query, nil).want(http.StatusOK, page.String())
		s.send(token, "GET /api/studies/swept/report"+query, nil).want(http.StatusOK, body.String())
	}
	s.send(token, "GET /api/studies/swept/report?point=2", nil).want(http.StatusBadRequest, "no point 2")
	s.send(token, "GET /api/studies/swept", nil).want(http.StatusOK, "2 of 2", ">0.2<", ">0.1<", "point=1")
}

func TestEachKindOfOutcomeIsShown(t *testing.T) {
	t.Parallel()
	const measured = "unknowns: {x: {range: [-50, 50]}}\ndata: {y: [1, 4]}\nlikelihood: y ~ normal(x, 1)\n"
	s := newSite(t)
	token := s.signIn()
	s.send(token, "GET /api/studies/"+s.submit("fit", measured).ID, nil).want(http.StatusOK, "No result yet", "Waiting:", "This study has none")
	s.hire("one")
	const field = `
unknowns: {u: {size: 3}, delta: {range: [1, 10]}}
data: {y: [1, 2, 4]}
likelihood: y ~ normal(u, 1)
prior: {u: gmrf(delta)}
constraints: {typical: "E[delta] = 3"}
quantities: {signal: "E[u]"}`
	for id, want := range map[string]string{
		"fit": "<dd>2.5", // the mean of the data
		s.submit("posterior", measured+"prior: {x: 'normal(1, 1)'}").ID: "<dd>2", // (1 + 1 + 4)/3
		s.submit("band", field).ID:                                      "a mean over 3 elements",
		s.submit("clash", cantelli, "constraints.mean=E[x] = 2").ID:     "no prior meets the constraints mean and variance together",
		s.submit("free", cantelli, "unknowns.x.range=[-.inf, .inf]", "constraints.variance=null", "quantities.tail=E[x^2]").ID: "unbounded",
	} {
		s.finish(id)
		s.send(token, "GET /api/studies/"+id, nil).want(http.StatusOK, want).without("NaN")
	}
}

func TestAHistoryIsBounded(t *testing.T) {
	h := newHistory()
	first := job.Status{ID: "study", Revision: 1}
	const seconds = 10 * mostSamples
	for i := range seconds + 1 {
		track := h.keep(first)
		track.running = time.Duration(i) * time.Second
		track.add(make([]analysis.Bracketed, mostCharts+1))
	}
	samples := h.of(first)
	if len(samples) != mostSamples || samples[0].running != 0 || samples[mostSamples-1].running != seconds*time.Second || len(samples[0].ranges) != mostCharts {
		t.Fatalf("%d samples, from %s", len(samples), samples[0].running)
	}
	for i := 1; i < len(samples); i++ {
		if hole := samples[i].running - samples[i-1].running; hole > 2*seconds/mostSamples*time.Second {
			t.Errorf("there is no sample for %s before %s", hole, samples[i].running)
		}
	}
	if h.of(job.Status{ID: "study", Revision: 1, Created: time.Now()}) != nil {
		t.Error("a study that was deleted and submitted again has its old samples")
	}
	for i := range 2 * mostTracks {
		h.keep(job.Status{ID: "other", Revision: i})
	}
	if len(h.tracks) != mostTracks {
		t.Errorf("%d tracks are kept", len(h.tracks))
	}
}
