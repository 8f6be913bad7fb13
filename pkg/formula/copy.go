package formula

// Copy builds in g the given nodes of from, which may be g itself, with variable
// i of from replaced by the node variables[i] of g. Constants are folded afresh.
//
// A graph simplifies by its variables' ranges, so a copy means the same as its
// original only where each replacement lies within its variable's range.
func (g *Graph) Copy(from *Graph, variables []Node, nodes ...Node) []Node {
	marks := needed(from.code, nodes)
	to := make([]Node, len(marks))
	copy(to, variables)
	for n := len(from.variables); n < len(marks); n++ {
		if marks[n] {
			to[n] = g.rebuild(from.code[n], to)
		}
	}
	copies := make([]Node, len(nodes))
	for i, n := range nodes {
		copies[i] = to[n]
	}
	return copies
}

// rebuild returns the step s of another graph, whose node n is to[n] in this one.
func (g *Graph) rebuild(s step, to []Node) Node {
	s.renumber(to)
	switch s.op {
	case opSum:
		terms := []Node{g.Enclosed(s.k, s.bounds)}
		for _, t := range s.terms {
			terms = append(terms, g.Mul(g.Enclosed(t.value, t.bounds), t.node))
		}
		return g.Sum(terms)
	case opAdd:
		return g.Add(s.a, s.b)
	case opSub:
		return g.Sub(s.a, s.b)
	case opNeg:
		return g.Neg(s.a)
	case opMul:
		return g.Mul(s.a, s.b)
	case opDiv:
		return g.Div(s.a, s.b)
	case opPow:
		return g.Pow(s.a, s.b)
	case opUnary:
		return g.unary(s.fn, s.a, s.k)
	case opCall:
		return g.Call(s.function, arguments(&s, func(n Node) Node { return n })...)
	case opCap:
		return g.Cap(s.a, s.b)
	case opAbs:
		return g.Apply(Abs, s.a)
	case opMax, opMin:
		return g.extreme(s.op, s.a, s.b)
	case opWhere:
		return g.Where(s.c, s.a, s.b)
	case opCompare:
		return g.Compare(s.relation, s.c, g.Const(s.k))
	case opAnd:
		return g.And(s.a, s.b)
	case opOr:
		return g.Or(s.a, s.b)
	case opNot:
		return g.Not(s.a)
	}
	return g.Enclosed(s.k, s.bounds)
}
