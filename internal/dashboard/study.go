package dashboard

import (
	"context"
	"html/template"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// shownPoints is how many of a sweep's points its page lists.
const shownPoints = 20

type studyView struct {
	job.Status
	Newest, CanPause, CanResume bool
	Summary                     string
	Constraints                 []study.Constraint
	// All holds the study's revisions, the newest first.
	All []job.Status

	// Sweep says that Rows holds the first points that have anything to show. Otherwise it has at most one.
	Sweep    bool
	Headings []string
	Rows     []pointRow
	Ranges   []rangeView
}

type pointRow struct {
	*analysis.Point
	Cells  []string
	Remark string
}

type rangeView struct {
	analysis.Bracketed
	Ends  []endRow
	Chart template.URL
}

type endRow struct{ Name, Value, Outer, Gap, Status string }

// status returns the revision that a request names, which is the newest by default.
func (d *Dashboard) status(r *http.Request) (job.Status, error) {
	revision, err := number(r, "revision")
	if err != nil {
		return job.Status{}, err
	}
	return d.client.Status(r.Context(), r.PathValue("id"), revision)
}

func (d *Dashboard) study(out io.Writer, r *http.Request) error {
	status, err := d.status(r)
	if err != nil {
		return err
	}
	revision, err := analysis.Load(r.Context(), d.client, status)
	if err != nil {
		return err
	}
	all, err := d.client.List(r.Context())
	if err != nil {
		return err
	}
	s, newest := revision.Study, status.Revision == status.Revisions
	v := studyView{
		Status: status, Summary: analysis.Summary(s), Constraints: s.Constraints, Sweep: len(s.Sweep) > 0,
		Newest: newest, CanPause: newest && status.State.CanBecome(job.Paused), CanResume: newest && status.State.CanBecome(job.Queued),
		All: slices.DeleteFunc(all, func(other job.Status) bool { return other.ID != status.ID }),
	}
	slices.Reverse(v.All)
	if err := v.addResults(revision, d.history.of(status)); err != nil {
		return err
	}
	return views.ExecuteTemplate(out, "study", v)
}

func (v *studyView) addResults(revision analysis.Revision, samples []sample) error {
	fields := slices.Concat(analysis.AxisFields(revision.Study), analysis.MainFields(revision.Study))
	if !v.Sweep { // the ranges say more than these would
		fields = slices.DeleteFunc(fields, func(f analysis.Field) bool {
			return strings.HasPrefix(f.Path, "bounds.") && !strings.HasSuffix(f.Path, ".reference")
		})
	}
	for _, field := range fields {
		v.Headings = append(v.Headings, field.Heading)
	}
	for point, err := range revision.Answered() {
		if err != nil {
			return err
		}
		point.Partial = false // the page says so itself
		row := pointRow{Point: point, Remark: point.Remark()}
		for _, field := range fields {
			value := field.Value(point)
			if x, unrounded := value.(float64); unrounded {
				value = render.Number(x, render.UsualDigits)
			}
			row.Cells = append(row.Cells, render.Cell(value))
		}
		if v.Rows = append(v.Rows, row); len(v.Rows) == shownPoints {
			break
		}
	}
	if !v.Sweep && len(v.Rows) > 0 {
		for i, b := range v.Rows[0].Brackets() {
			v.Ranges = append(v.Ranges, rangeView{b, []endRow{newEndRow("lower", b.Lower), newEndRow("upper", b.Upper)}, chart(samples, i)})
		}
	}
	return nil
}

func newEndRow(name string, b analysis.Bracket) endRow {
	row := endRow{name, "none yet", "none", "open", string(b.Status)}
	if !math.IsNaN(b.Value.Value) {
		row.Value = render.Cell(b.Value)
	}
	if !math.IsInf(b.Outer.Value, 0) {
		row.Outer = render.Cell(b.Outer)
	}
	if b.Gap() < math.Inf(1) {
		row.Gap = render.Ceiling(b.Gap(), 2)
	}
	return row
}

// steer returns a handler that applies one of the client's verbs to a study.
func steer(verb func(context.Context, string) (job.Status, error)) handler {
	return func(_ io.Writer, r *http.Request) error {
		_, err := verb(r.Context(), r.PathValue("id"))
		return err
	}
}

// adjust switches constraints of the revision that the page showed.
func (d *Dashboard) adjust(_ io.Writer, r *http.Request) error {
	from, err := d.status(r)
	if err != nil {
		return err
	}
	if from.Revision != from.Revisions {
		return job.Invalidf("revision %d was made meanwhile, so nothing is switched; look at it, and try again", from.Revisions)
	}
	_, err = analysis.Adjust(r.Context(), d.client, from.ID, from, "", study.Changes{Off: r.PostForm["off"], On: r.PostForm["on"]})
	return err
}
