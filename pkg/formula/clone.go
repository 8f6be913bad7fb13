package formula

import "slices"

// Clone returns a graph with the same nodes, which can be built on apart from g.
func (g *Graph) Clone() *Graph {
	c := *g
	c.code, c.depends = slices.Clip(g.code), slices.Clip(g.depends)
	c.facts = enclosures{slices.Clip(g.facts.ranges), slices.Clip(g.facts.flags)}
	c.index.slots, c.cloned = slices.Clone(g.index.slots), len(g.code)
	return &c
}
