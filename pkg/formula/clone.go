package formula

import (
	"maps"
	"slices"
)

// Clone returns a graph with the same nodes, which can be built on apart from g.
func (g *Graph) Clone() *Graph {
	c := *g
	c.code, c.depends = slices.Clip(g.code), slices.Clip(g.depends)
	c.facts = enclosures{slices.Clip(g.facts.ranges), slices.Clip(g.facts.flags)}
	c.index, c.sums = maps.Clone(g.index), maps.Clone(g.sums)
	return &c
}
