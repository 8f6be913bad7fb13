// Package query filters stored results across studies, revisions and sweep points.
package query

import (
	"slices"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/machine"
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
	machine.Parallel(len(sources), func(i int) {
		s := revisions[i].Study
		sources[i] = source{revisions[i], analysis.AxisFields(s), analysis.ResultFields(s)}
	})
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
	return slices.ContainsFunc(q.clauses, func(c *clause) bool {
		if slices.ContainsFunc(c.paths, func(path string) bool { return find(path, pointFields, s.axes, s.results) != nil }) {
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
	fixed, readers := revisionFields(s.Status), make([]reader, len(paths))
	for i, path := range paths {
		if readers[i] = find(path, fixed, pointFields, s.axes, s.results); readers[i] == nil {
			readers[i] = func(*analysis.Point) any { return nil }
		}
	}
	return readers
}

// find returns the reader of the field with a path, or nil.
func find(path string, lists ...[]analysis.Field) reader {
	for _, fields := range lists {
		for i := range fields {
			if fields[i].Path == path {
				return fields[i].Value
			}
		}
	}
	return nil
}
