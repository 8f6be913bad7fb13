package query

import (
	"slices"
	"strings"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/pkg/job"
)

// commonFields returns the fields that every point of a revision has.
func commonFields(status job.Status) []analysis.Field {
	fixed := func(value any) func(*analysis.Point) any { return func(*analysis.Point) any { return value } }
	return []analysis.Field{
		{Path: "id", Type: analysis.Text, Value: fixed(status.ID)},
		{Path: "name", Type: analysis.Text, Value: fixed(status.Name)},
		{Path: "revision", Value: fixed(float64(status.Revision))},
		{Path: "latest", Type: analysis.Logical, Value: fixed(status.Revision == status.Revisions)},
		{Path: "point", Value: func(p *analysis.Point) any { return float64(p.Index) }},
		{Path: "state", Type: analysis.Text, Value: func(p *analysis.Point) any { return string(p.State) }},
		{Path: "note", Type: analysis.Text, Value: func(p *analysis.Point) any { return p.Remark() }},
	}
}

// catalogue holds each field that any revision has, in the order first met.
type catalogue struct {
	paths  []string
	byPath map[string]analysis.Field
}

func (c *catalogue) add(fields []analysis.Field) {
	for _, field := range fields {
		if _, ok := c.byPath[field.Path]; !ok {
			c.paths = append(c.paths, field.Path)
			c.byPath[field.Path] = field
		}
	}
}

// listedFields is the most fields that an error names.
const listedFields = 40

// lookup returns a field, or an error that lists those which share the longest start with path.
func (c *catalogue) lookup(path string) (analysis.Field, error) {
	if field, ok := c.byPath[path]; ok {
		return field, nil
	}
	near := c.paths
	for start := path + "."; strings.Contains(start, "."); {
		start = start[:strings.LastIndex(start, ".")]
		if under := c.under(start + "."); len(under) > 0 {
			near = under
			break
		}
	}
	if len(near) > listedFields {
		near = append(near[:listedFields:listedFields], "...")
	}
	return analysis.Field{}, job.Invalidf("no stored study has the field %s; choose from %s", path, strings.Join(near, ", "))
}

func (c *catalogue) under(start string) []string {
	return slices.DeleteFunc(slices.Clone(c.paths), func(path string) bool { return !strings.HasPrefix(path, start) })
}
