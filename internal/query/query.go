// Package query filters stored results across studies, revisions and sweep points.
package query

import (
	"slices"

	"github.com/bip/bip/internal/analysis"
)

// Query is a filter and the columns to show, both checked against the revisions to be searched.
type Query struct {
	// Columns holds the paths of the fields that each row shows.
	Columns []string
	clauses []*clause
	sources []source
}

// New prepares a query. An empty filter takes every point. Without columns, a row
// shows which point it is and then the results that the filter reads or, if it
// reads none, the main ones.
func New(filter string, columns []string, revisions []analysis.Revision) (*Query, error) {
	sources := make([]source, len(revisions))
	for i, revision := range revisions {
		sources[i] = source{revision, analysis.AxisFields(revision.Study), analysis.ResultFields(revision.Study)}
	}
	known := newCatalogue(sources)
	clauses, err := compileFilter(filter, known)
	if err != nil {
		return nil, err
	}
	for _, path := range columns {
		if _, err := known.lookup(path); err != nil {
			return nil, err
		}
	}
	q := &Query{Columns: columns, clauses: clauses}
	q.sources = slices.DeleteFunc(sources, q.rulesOut)
	if len(columns) == 0 {
		var read []string
		for _, c := range clauses {
			read = append(read, slices.DeleteFunc(slices.Clone(c.paths), func(path string) bool { return slices.Contains(read, path) })...)
		}
		q.Columns = newCatalogue(q.sources).usualColumns(read)
	}
	return q, nil
}

// rulesOut reports whether some clause is false at every point of a revision,
// which then is not read and adds no columns.
func (q *Query) rulesOut(s source) bool {
	varying := slices.Concat(pointFields, s.axes, s.results)
	return slices.ContainsFunc(q.clauses, func(c *clause) bool {
		if slices.ContainsFunc(varying, func(field analysis.Field) bool { return slices.Contains(c.paths, field.Path) }) {
			return false
		}
		holds, err := c.holds(nil, s.readers(c.paths))
		return !holds && err == nil
	})
}

// Each calls visit with a row of cells for each finished point that meets the
// filter. The slice is reused. A best result so far is no result, and is left out.
func (q *Query) Each(visit func(row []any) error) error {
	for _, s := range q.sources {
		if err := q.search(s, visit); err != nil {
			return err
		}
	}
	return nil
}

func (q *Query) search(s source, visit func(row []any) error) error {
	read := make([][]reader, len(q.clauses))
	for i, c := range q.clauses {
		read[i] = s.readers(c.paths)
	}
	shown, row := s.readers(q.Columns), make([]any, len(q.Columns))
	for point, err := range s.Answered() {
		matches := err == nil && !point.Partial
		for i := 0; matches && i < len(q.clauses); i++ {
			matches, err = q.clauses[i].holds(point, read[i])
		}
		if matches {
			for i, value := range shown {
				row[i] = value(point)
			}
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// source is a revision with the fields that its study gives it.
type source struct {
	analysis.Revision
	axes, results []analysis.Field
}

// reader returns a field's value at a point.
type reader func(*analysis.Point) any

// readers returns a reader for each path, which gives nil if the revision lacks that field.
func (s source) readers(paths []string) []reader {
	fields := slices.Concat(revisionFields(s.Status), pointFields, s.axes, s.results)
	readers := make([]reader, len(paths))
	for i, path := range paths {
		readers[i] = func(*analysis.Point) any { return nil }
		if at := slices.IndexFunc(fields, func(field analysis.Field) bool { return field.Path == path }); at >= 0 {
			readers[i] = fields[at].Value
		}
	}
	return readers
}
