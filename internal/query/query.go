// Package query filters stored results across studies, revisions and sweep points.
package query

import (
	"slices"
	"strings"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

// Query is a filter and the columns to show, both checked against the revisions to be searched.
type Query struct {
	// Columns holds the paths of the fields that each row shows.
	Columns   []string
	filter    *filter
	revisions []analysis.Revision
}

// New prepares a query. An empty condition takes every point. Without columns, a
// row shows which point it is and then the results that the condition reads or,
// if it reads none, the main ones.
func New(condition string, columns []string, revisions []analysis.Revision) (*Query, error) {
	known := &catalogue{byPath: map[string]analysis.Field{}}
	known.add(commonFields(job.Status{}))
	for _, revision := range revisions {
		known.add(analysis.AxisFields(revision.Study))
	}
	firstResult := len(known.paths)
	for _, revision := range revisions {
		known.add(analysis.ResultFields(revision.Study))
	}
	if strings.TrimSpace(condition) == "" {
		condition = "true"
	}
	filter, err := compileFilter(condition, known)
	if err != nil {
		return nil, err
	}
	for _, path := range columns {
		if _, err := known.lookup(path); err != nil {
			return nil, err
		}
	}
	if len(columns) == 0 {
		results := known.paths[firstResult:]
		shown := slices.DeleteFunc(slices.Clone(filter.paths), func(path string) bool { return !slices.Contains(results, path) })
		if len(shown) == 0 {
			shown = slices.DeleteFunc(slices.Clone(results), func(path string) bool { return known.byPath[path].Heading == "" })
		}
		columns = slices.Concat([]string{"id", "name", "revision", "latest"}, known.under("at."), []string{"state"}, shown)
	}
	return &Query{Columns: columns, filter: filter, revisions: revisions}, nil
}

// Each calls visit with a row of cells for each finished point that meets the
// condition. The slice is reused. A best result so far is no result, and is left out.
func (q *Query) Each(visit func(row []any) error) error {
	for _, revision := range q.revisions {
		if err := q.search(revision, visit); err != nil {
			return err
		}
	}
	return nil
}

func (q *Query) search(revision analysis.Revision, visit func(row []any) error) error {
	fields := slices.Concat(commonFields(revision.Status), analysis.AxisFields(revision.Study), analysis.ResultFields(revision.Study))
	read, shown := readers(fields, q.filter.paths), readers(fields, q.Columns)
	row := make([]any, len(shown))
	for point, err := range revision.Answered() {
		if err != nil {
			return err
		}
		for i, path := range q.filter.paths {
			q.filter.values[path] = render.Plain(read[i](point))
		}
		matches, err := q.filter.holds()
		if err != nil {
			return err
		}
		if point.Partial || !matches {
			continue
		}
		for i, value := range shown {
			row[i] = value(point)
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// readers returns a function for each path, which gives nil if the path is not among fields.
func readers(fields []analysis.Field, paths []string) []func(*analysis.Point) any {
	values := make([]func(*analysis.Point) any, len(paths))
	for i, path := range paths {
		values[i] = func(*analysis.Point) any { return nil }
		if at := slices.IndexFunc(fields, func(field analysis.Field) bool { return field.Path == path }); at >= 0 {
			values[i] = fields[at].Value
		}
	}
	return values
}
