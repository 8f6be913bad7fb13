package formula

// Copy builds in g the given nodes of from, which may be g itself, with variable
// i of from replaced by the node variables[i] of g. Constants are folded afresh.
//
// A graph simplifies by its variables' ranges, so a copy means the same as its
// original only where each replacement lies within its variable's range.
func (g *Graph) Copy(from *Graph, variables []Node, nodes ...Node) []Node {
	replaced := make(map[Node]Node, len(variables))
	for i, n := range variables {
		replaced[from.Var(i)] = n
	}
	return g.Substitute(from, replaced, nodes...)
}

// Substitute is [Graph.Copy] with any nodes of from replaced. Every variable and
// input that the nodes need must be among them.
func (g *Graph) Substitute(from *Graph, replaced map[Node]Node, nodes ...Node) []Node {
	marks, to := make([]bool, len(from.code)), make([]Node, len(from.code))
	for _, n := range nodes {
		marks[n] = true
	}
	for n, replacement := range replaced {
		to[n] = replacement
	}
	for n := len(marks) - 1; n >= len(from.variables); n-- {
		if !marks[n] {
			continue
		}
		if _, cut := replaced[Node(n)]; cut {
			marks[n] = false
		} else {
			from.code[n].operands(func(operand Node) { marks[operand] = true })
		}
	}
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
	case OpSum:
		terms := []Node{g.Enclosed(s.k, s.bounds)}
		for _, t := range s.terms {
			terms = append(terms, g.Mul(g.Enclosed(t.value, t.bounds), t.node))
		}
		return g.Sum(terms)
	case OpAdd:
		return g.Add(s.a, s.b)
	case OpSub:
		return g.Sub(s.a, s.b)
	case OpNeg:
		return g.Neg(s.a)
	case OpMul:
		return g.Mul(s.a, s.b)
	case OpDiv:
		return g.Div(s.a, s.b)
	case OpPow:
		return g.Pow(s.a, s.b)
	case OpUnary:
		return g.unary(s.fn, s.a, s.k)
	case OpCall:
		return g.Call(s.function, arguments(&s, func(n Node) Node { return n })...)
	case OpCap:
		return g.Cap(s.a, s.b)
	case OpAbs:
		return g.Apply(Abs, s.a)
	case OpMax, OpMin:
		return g.extreme(s.op, s.a, s.b)
	case OpWhere:
		return g.Where(s.c, s.a, s.b)
	case OpCompare:
		return g.Compare(s.relation, s.c, g.Const(s.k))
	case OpAnd:
		return g.And(s.a, s.b)
	case OpOr:
		return g.Or(s.a, s.b)
	case OpNot:
		return g.Not(s.a)
	}
	return g.Enclosed(s.k, s.bounds)
}
