package dashboard

import (
	"io"
	"net/http"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/report"
	"github.com/bip/bip/pkg/job"
)

// newReport returns the report on a revision or, if the request names one, on a point of it.
func (d *Dashboard) newReport(r *http.Request) (*report.Report, job.Status, error) {
	status, err := d.status(r)
	if err != nil {
		return nil, status, err
	}
	point, err := number(r, "point")
	if err != nil {
		return nil, status, err
	}
	revision, err := analysis.Load(r.Context(), d.client, status)
	if err != nil {
		return nil, status, err
	}
	var made *report.Report
	if r.Form.Has("point") {
		made, err = report.OfPoint(revision, point)
	} else {
		made, err = report.New(revision)
	}
	return made, status, err
}

func (d *Dashboard) report(out io.Writer, r *http.Request) error {
	made, status, err := d.newReport(r)
	if err == nil {
		err = views.ExecuteTemplate(out, "report", struct {
			job.Status
			Point string
		}{status, r.FormValue("point")})
	}
	if err != nil {
		return err
	}
	return made.WriteBody(out)
}

// download writes the file that bipctl report does.
func (d *Dashboard) download(out io.Writer, r *http.Request) error {
	made, _, err := d.newReport(r)
	if err != nil {
		return err
	}
	return made.WritePage(out)
}
