package query

import (
	"slices"
	"strings"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/pkg/job"
)

// revisionFields returns the fields that are the same at every point of a revision.
func revisionFields(status job.Status) []analysis.Field {
	fixed := func(value any) func(*analysis.Point) any { return func(*analysis.Point) any { return value } }
	return []analysis.Field{
		{Path: "id", Type: analysis.Text, Value: fixed(status.ID)},
		{Path: "name", Type: analysis.Text, Value: fixed(status.Name)},
		{Path: "revision", Type: analysis.Whole, Value: fixed(status.Revision)},
		{Path: "latest", Type: analysis.Logical, Value: fixed(status.Revision == status.Revisions)},
	}
}

// pointFields holds the fields that every point has.
var pointFields = []analysis.Field{
	{Path: "point", Type: analysis.Whole, Value: func(p *analysis.Point) any { return p.Index }},
	{Path: "state", Type: analysis.Text, Value: func(p *analysis.Point) any { return string(p.State) }},
	{Path: "note", Type: analysis.Text, Value: func(p *analysis.Point) any { return p.Remark() }},
}

// catalogue holds each field that any revision has, in the order first met.
type catalogue struct {
	paths  []string
	byPath map[string]analysis.Field
	// firstResult is where in paths the fields of the analyses begin.
	firstResult int
}

func newCatalogue(sources []source) *catalogue {
	c := &catalogue{byPath: map[string]analysis.Field{}}
	c.add(revisionFields(job.Status{}))
	c.add(pointFields)
	for _, s := range sources {
		c.add(s.axes)
	}
	c.firstResult = len(c.paths)
	for _, s := range sources {
		c.add(s.results)
	}
	return c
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
		near = stems(near)
	}
	if len(near) > listedFields {
		near = append(near[:listedFields:listedFields], "...")
	}
	return analysis.Field{}, job.Invalidf("no stored study has the field %s; choose from %s", path, strings.Join(near, ", "))
}

// stems shortens all the paths that begin with the same two parts to one "a.b.*".
func stems(paths []string) []string {
	var short []string
	for _, path := range paths {
		if parts := strings.SplitN(path, ".", 3); len(parts) == 3 {
			path = parts[0] + "." + parts[1] + ".*"
		}
		short = append(short, path)
	}
	return slices.Compact(short)
}

func (c *catalogue) under(start string) []string {
	return slices.DeleteFunc(slices.Clone(c.paths), func(path string) bool { return !strings.HasPrefix(path, start) })
}

// usualColumns returns the columns that say which point a row is, and then the
// results among read or, if there are none, the main ones.
func (c *catalogue) usualColumns(read []string) []string {
	results := c.paths[c.firstResult:]
	shown := slices.DeleteFunc(slices.Clone(read), func(path string) bool { return !slices.Contains(results, path) })
	if len(shown) == 0 {
		shown = slices.DeleteFunc(slices.Clone(results), func(path string) bool { return c.byPath[path].Heading == "" })
	}
	return slices.Concat([]string{"id", "name", "revision", "latest"}, c.under("at."), []string{"state"}, shown)
}
