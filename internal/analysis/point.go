package analysis

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// Point is the result at one point of a study. A study without a sweep has one.
type Point struct {
	Index int
	State job.State
	// Partial marks findings that are only the best so far.
	Partial bool
	// Failure is the cause, where State is [job.Failed].
	Failure string
	// Conflict is set where State is [job.Infeasible].
	Conflict *Conflict

	study *study.Study
	// asked holds the study's analyses, once they are known.
	asked    []*analysis
	findings []namedFinding
}

// finding is what one analysis found at one point. It is stored as CBOR.
type finding interface {
	// object returns the analysis's field of the result.
	object(s *study.Study) render.Object
	// write describes the finding in full.
	write(out io.Writer, s *study.Study, partial bool) error
	// remark says in a few words what a row of numbers would hide, or is empty.
	remark(s *study.Study) string
	// warnings returns each reason to distrust the numbers, as a sentence.
	warnings(s *study.Study) []string
	// figures and tables show the finding in a report and in an export.
	figures(*scene)
	tables(*tables)
}

type namedFinding struct {
	name string
	finding
}

// At returns the value of each of the sweep's axes.
func (p *Point) At() []float64 { return p.study.Sweep.At(p.Index) }

// find returns what the named analysis found, or nil.
func (p *Point) find(name string) finding {
	if i := slices.IndexFunc(p.findings, func(f namedFinding) bool { return f.name == name }); i >= 0 {
		return p.findings[i].finding
	}
	return nil
}

// Members returns the point's part of the JSON result: a field for each
// analysis, null where it has found nothing, and the conflict if there is one.
func (p *Point) Members() render.Object {
	if p.asked == nil {
		p.asked = analysesOf(p.study)
	}
	var members render.Object
	for _, a := range p.asked {
		member := render.Member{Key: a.name}
		if found := p.find(a.name); found != nil {
			member.Value = found.object(p.study)
		}
		members = append(members, member)
	}
	if c := p.Conflict; c != nil {
		members = append(members,
			render.Member{Key: "conflict", Value: append([]string{}, c.Names...)},
			render.Member{Key: "conflict_proven", Value: c.Proven})
	}
	return members
}

// Object returns the point as an item of a sweep's JSON result.
func (p *Point) Object() render.Object {
	at := make(render.Object, len(p.study.Sweep))
	for i, value := range p.At() {
		at[i] = render.Member{Key: p.study.Sweep[i].Name, Value: value}
	}
	object := render.Object{{Key: "at", Value: at}, {Key: "state", Value: string(p.State)}}
	if p.Partial {
		object = append(object, render.Member{Key: "partial", Value: true})
	}
	if p.State == job.Failed {
		object = append(object, render.Member{Key: "error", Value: p.Failure})
	}
	return append(object, p.Members()...)
}

// Write describes the point in full, each paragraph after an empty line.
func (p *Point) Write(out io.Writer) error {
	var text string
	switch {
	case p.Conflict != nil:
		text = "Infeasible: " + p.Conflict.Error() + "."
	case p.State == job.Failed:
		text = "Failed: " + render.Safe(p.Failure)
	case len(p.findings) == 0:
		text = "No result yet."
	case p.Partial:
		text = "BEST SO FAR: the work is not finished, and these numbers may change."
	}
	if text != "" {
		if _, err := fmt.Fprintf(out, "\n%s\n", text); err != nil {
			return err
		}
	}
	for _, a := range registry {
		if found := p.find(a.name); found != nil {
			if err := found.write(out, p.study, p.Partial); err != nil {
				return err
			}
		}
	}
	return nil
}

// Remark says in one line what the point's numbers alone would hide, or is empty.
func (p *Point) Remark() string {
	switch {
	case p.Conflict != nil:
		return p.Conflict.Error()
	case p.State == job.Failed:
		return p.Failure
	}
	var remarks []string
	if p.Partial {
		remarks = append(remarks, "best so far")
	}
	for _, found := range p.findings {
		if remark := found.remark(p.study); remark != "" {
			remarks = append(remarks, remark)
		}
	}
	return strings.Join(remarks, "; ")
}
