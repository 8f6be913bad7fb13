// Package report shows a revision of a study as HTML that needs nothing else: no
// script, no style attribute and no request. Its pictures are inline SVG, and the
// images within them are data URIs.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/bip/bip/internal/analysis"
)

// CSS styles the body of a report. Every rule is under the class "report".
//
//go:embed report.css
var CSS string

//go:embed report.html
var layout string

// A Report is ready to be written, and no longer needs the store.
type Report struct {
	Title, Text string
}

// New reports on a revision in any state. Of a sweep, it shows the curves and a table of points.
func New(revision analysis.Revision) (*Report, error) { return OfPoint(revision, 0) }

// OfPoint reports in full on one point of a sweep, counted from 0.
func OfPoint(revision analysis.Revision, index int) (*Report, error) {
	point, err := revision.Point(index)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	err = point.Write(&text)
	return &Report{Title: revision.Status.Name, Text: text.String()}, err
}

// WritePage writes a whole page, with [CSS] in it.
func (r *Report) WritePage(out io.Writer) error { return r.write(out, "page") }

// WriteBody writes one article element, for a page that has [CSS] and whose policy allows img-src data:.
func (r *Report) WriteBody(out io.Writer) error { return r.write(out, "body") }

func (r *Report) write(out io.Writer, part string) error {
	css := template.FuncMap{"css": func() template.CSS { return template.CSS(CSS) }}
	return template.Must(template.New("").Funcs(css).Parse(layout)).ExecuteTemplate(out, part, r)
}
