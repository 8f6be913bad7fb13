package report

import (
	"fmt"
	"slices"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

type table struct {
	Caption string
	Header  []string
	Rows    [][]string
}

// mostRows is how many points the table of a sweep lists, and namedPoints how many of each kind of trouble are spelled out.
const mostRows, namedPoints = 50, 3

// trouble counts the points that went wrong in one way.
type trouble struct {
	what     string
	count    int
	examples []string
}

func (r *Report) addSweep(revision analysis.Revision) error {
	s := revision.Study
	curves, fields := analysis.NewCurves(s), slices.Concat(analysis.AxisFields(s), analysis.MainFields(s))
	count, points := s.Sweep.Count(), &table{Header: []string{"point"}, Caption: "bipctl report --point N shows one point in full."}
	for _, field := range fields {
		points.Header = append(points.Header, field.Heading)
	}
	if points.Header = append(points.Header, "state"); count > mostRows {
		points.Caption = fmt.Sprintf("%d of the %d points; bipctl export has them all. %s", mostRows, count, points.Caption)
	}
	troubles := []trouble{{what: "failed"}, {what: "had no admissible prior"}, {what: "came with warnings"}}
	for point, err := range revision.Points() {
		if err != nil {
			return err
		}
		curves.Add(point)
		if warnings := warningsOf(point); warnings != nil {
			t := &troubles[slices.Index([]job.State{job.Failed, job.Infeasible, point.State}, point.State)]
			if t.count++; t.count <= namedPoints {
				t.examples = append(t.examples, fmt.Sprintf("Point %d, where %s. %s", point.Index, s.Sweep.Describe(point.Index), warnings[0]))
			}
		}
		if point.Index == len(points.Rows)*(count-1)/(min(count, mostRows)-1) {
			row := []string{fmt.Sprint(point.Index)}
			for _, field := range fields {
				row = append(row, render.Cell(field.Value(point)))
			}
			state := string(point.State)
			if remark := point.Remark(); remark != "" {
				state += ": " + remark
			}
			points.Rows = append(points.Rows, append(row, state))
		}
	}
	for _, t := range troubles {
		if t.count > 0 {
			r.Warnings = append(append(r.Warnings, fmt.Sprintf("%d of the %d points %s.", t.count, count, t.what)), t.examples...)
		}
	}
	found := curves.Section()
	added := r.add(found)
	added.Lead, added.Table = blocksOf(analysis.Summary(s)), points
	return nil
}
