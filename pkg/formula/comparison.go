package formula

// Comparison reports whether n compares a pivot with a threshold, and how.
func (g *Graph) Comparison(n Node) (pivot Node, r Relation, threshold float64, ok bool) {
	s := &g.code[n]
	return s.c, s.relation, s.k, s.op == opCompare
}

// Tail returns the chance that a standard normal exceeds z.
func (g *Graph) Tail(z Node) Node { return g.Apply(Exp, g.Apply(LogTail, z)) }
