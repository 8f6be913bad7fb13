// Package report shows a revision of a study as HTML that needs nothing else: no
// script, no style attribute and no request. Its figures are SVG images in data URIs.
package report

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/figure/paint"
	"github.com/bip/bip/internal/folder"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

// A Report is ready to be written, and no longer needs the store.
type Report struct {
	Status job.Status
	// Place says which point of a sweep it shows, if it shows one.
	Place    string
	Warnings []string
	Sections []section
	Repeat   repeat
	figures  []*picture
}

type section struct {
	Title string
	// Lead comes before the first figure, and Details after it.
	Lead, Details []block
	Figures       []*picture
	Omissions     []string
	Table         *table
}

// A block is a sentence or, if it is Aligned, lines whose columns must stay as they are.
type block struct {
	Text    string
	Aligned bool
}

// A picture is a figure, drawn.
type picture struct {
	figure.Figure
	Number int
	svg    []byte
}

// New reports on a revision in any state. Of a sweep, it shows the curves and a table of points.
func New(revision analysis.Revision) (*Report, error) {
	if revision.Study.Sweep.Count() == 1 {
		return OfPoint(revision, 0)
	}
	r := begin(revision)
	if err := r.addSweep(revision); err != nil {
		return nil, err
	}
	return r, nil
}

// OfPoint reports in full on one point of a sweep, counted from 0.
func OfPoint(revision analysis.Revision, index int) (*Report, error) {
	point, err := revision.Point(index)
	if err != nil {
		return nil, err
	}
	sections, err := revision.Sections(point)
	if err != nil {
		return nil, err
	}
	r := begin(revision)
	if sweep := revision.Study.Sweep; len(sweep) > 0 {
		r.Place = fmt.Sprintf("point %d, where %s", index, sweep.Describe(index))
	}
	r.Warnings = append(r.Warnings, warningsOf(point)...)
	for _, s := range sections {
		r.add(s)
	}
	if sections == nil {
		r.add(analysis.Section{Analysis: "no result", Text: analysis.Summary(revision.Study)})
	}
	return r, nil
}

func begin(revision analysis.Revision) *Report {
	status := revision.Status
	r := &Report{Status: status, Repeat: repeatOf(revision)}
	if !status.Finished() {
		r.Warnings = []string{fmt.Sprintf("The study is %s at %d%%. Any numbers are the best so far, and may change.", status.State, int(100*status.Progress.Fraction))}
	}
	if status.State == job.Failed && status.Failure != nil && status.Progress.Done < status.Progress.Total {
		r.Warnings = []string{"The study was given up: " + status.Failure.Cause}
	}
	return r
}

func warningsOf(p *analysis.Point) []string {
	switch {
	case p.Conflict != nil:
		return []string{"Infeasible: " + p.Conflict.Error() + "."}
	case p.State == job.Failed:
		return []string{"Failed: " + p.Failure}
	}
	return p.Warnings()
}

// add takes the first sentence of a section's text, with any table under it, as its lead.
func (r *Report) add(found analysis.Section) *section {
	title := strings.ReplaceAll(found.Analysis, "_", " ")
	s := section{Title: strings.ToUpper(title[:1]) + title[1:], Omissions: found.Omissions, Details: blocksOf(found.Text)}
	lead := min(len(s.Details), 1)
	if len(s.Details) > 1 && s.Details[1].Aligned {
		lead++
	}
	s.Lead, s.Details = s.Details[:lead], s.Details[lead:]
	for _, f := range found.Figures {
		p := &picture{Figure: f, Number: len(r.figures) + 1, svg: paint.SVG(f)}
		r.figures, s.Figures = append(r.figures, p), append(s.Figures, p)
	}
	r.Sections = append(r.Sections, s)
	return &r.Sections[len(r.Sections)-1]
}

// blocksOf reads the text of a terminal, in which what is indented is aligned.
func blocksOf(text string) (blocks []block) {
	for line := range strings.Lines(text) {
		rest, aligned := strings.CutPrefix(line, "  ")
		if last := len(blocks) - 1; last >= 0 && blocks[last].Aligned && (aligned || line == "\n") {
			blocks[last].Text += rest
		} else if line != "\n" {
			blocks = append(blocks, block{rest, aligned})
		}
	}
	for i := range blocks {
		blocks[i].Text = strings.TrimRight(blocks[i].Text, "\n")
	}
	return blocks
}

// PageName is the name of the page among the files of a report.
const PageName = "report.html"

// WriteFiles writes the page, and each figure as SVG and as PNG.
func (r *Report) WriteFiles(f *folder.Folder) error {
	var group sync.WaitGroup
	names, slots := folder.Names{}, make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, p := range r.figures {
		name := "figures/" + names.New(p.Name)
		group.Go(func() {
			slots <- struct{}{}
			f.Put(name+".png", func(out io.Writer) error { return paint.PNG(out, p.Figure) })
			<-slots
		})
		f.PutText(name+".svg", string(p.svg))
	}
	f.Put(PageName, r.WritePage)
	group.Wait()
	return nil
}

// shownWarnings is how many are listed before the rest are counted.
const shownWarnings = 20

// FirstWarnings returns those that the page lists.
func (r *Report) FirstWarnings() []string {
	if more := len(r.Warnings) - shownWarnings; more > 0 {
		return append(slices.Clip(r.Warnings[:shownWarnings]), "And "+render.Count(more, "other")+", which the text below gives.")
	}
	return r.Warnings
}
