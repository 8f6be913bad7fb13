package formula

// Some common ways to write a logistic curve lose all their digits, or overflow,
// for arguments beyond a few dozen. They are built as what they equal.

// onePlus returns u if n is 1 + u.
func (g *Graph) onePlus(n Node) (Node, bool) {
	switch s := &g.code[n]; {
	case s.op == OpAdd && g.is(s.a, 1):
		return s.b, true
	case s.op == OpAdd && g.is(s.b, 1):
		return s.a, true
	}
	return none, false
}

// stableQuotient recognises 1/(1 + exp(z)) and exp(z)/(1 + exp(z)).
func (g *Graph) stableQuotient(a, b Node) (Node, bool) {
	u, ok := g.onePlus(b)
	if !ok {
		return none, false
	}
	switch z, ok := g.Argument(Exp, u); {
	case ok && a == u:
		return g.Apply(Logistic, z), true
	case ok && g.is(a, 1):
		return g.Apply(Logistic, g.Neg(z)), true
	}
	return none, false
}

// stableDifference recognises 1 - logistic(z).
func (g *Graph) stableDifference(a, b Node) (Node, bool) {
	if z, ok := g.Argument(Logistic, b); ok && g.is(a, 1) {
		return g.Apply(Logistic, g.Neg(z)), true
	}
	return none, false
}

// stableLog recognises the logarithms of exp(z), logistic(z) and 1 + exp(z).
func (g *Graph) stableLog(a Node) (Node, bool) {
	if z, ok := g.Argument(Exp, a); ok {
		return z, true
	}
	if z, ok := g.Argument(Logistic, a); ok {
		return g.Neg(g.Apply(Softplus, g.Neg(z))), true
	}
	if u, ok := g.onePlus(a); ok {
		if z, ok := g.Argument(Exp, u); ok {
			return g.Apply(Softplus, z), true
		}
	}
	return none, false
}
