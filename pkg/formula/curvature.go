package formula

import "math"

// curvature is what the form of a formula shows about it.
type curvature uint8

const (
	convex curvature = 1 << iota
	concave
	convexSet // an event that holds on a convex set
	straight  = convex | concave
)

// times returns the curvature of a multiple by any number within r.
func (c curvature) times(r span) curvature {
	switch c &= straight; {
	case c == straight || r.Lo >= 0:
		return c
	case r.Hi <= 0:
		return c&convex<<1 | c&concave>>1
	}
	return 0
}

// Concave reports whether the form of n shows it to be a concave function of the
// variables together, whatever the values of the others. It may be -Inf outside
// a convex set.
func (g *Graph) Concave(n Node, variables VariableSet) bool {
	known := make([]curvature, len(g.code))
	for i, mark := range needed(g.code, []Node{n}) {
		if g.depends[i]&variables == 0 {
			known[i] = straight | convexSet
		} else if mark {
			known[i] = g.curvature(&g.code[i], known, variables)
		}
	}
	return known[n]&concave != 0
}

func (g *Graph) curvature(s *step, known []curvature, variables VariableSet) curvature {
	fixed := func(n Node) bool { return g.depends[n]&variables == 0 }
	only := func(condition bool, c curvature) curvature {
		if condition {
			return c
		}
		return 0
	}
	if _, terms, ok := g.affine(s, nil); ok {
		c := straight
		for _, t := range terms {
			c &= known[t.node].times(t.bounds)
		}
		return c
	}
	switch {
	case s.op == OpVar:
		return straight
	case s.op == OpMul && fixed(s.a):
		return known[s.b].times(g.Range(s.a))
	case (s.op == OpMul || s.op == OpDiv) && fixed(s.b):
		return known[s.a].times(g.Range(s.b))
	case s.op == OpAbs, s.op == OpUnary && s.fn == Square:
		return only(known[s.a]&straight == straight, convex)
	case s.op == OpUnary && (s.fn == Exp || s.fn == Softplus):
		return known[s.a] & convex
	case s.op == OpUnary && (s.fn == Log || s.fn == Log1p):
		return known[s.a] & concave
	case s.op == OpUnary && s.fn == Deviance:
		return only(known[s.a]&straight == straight, concave)
	case s.op == OpCap:
		return known[s.a] & straight
	case s.op == OpMax:
		return known[s.a] & known[s.b] & convex
	case s.op == OpMin:
		return known[s.a] & known[s.b] & concave
	case s.op == OpWhere && fixed(s.c):
		return known[s.a] & known[s.b] & straight
	case s.op == OpWhere:
		return only(known[s.c]&convexSet != 0 && math.IsInf(g.Range(s.b).Hi, -1), known[s.a]&concave)
	case s.op == OpCompare:
		needs := only(s.relation&Greater == 0, convex) | only(s.relation&Less == 0, concave)
		return only(needs != 0 && known[s.c]&needs == needs, convexSet)
	case s.op == OpAnd:
		return known[s.a] & known[s.b] & convexSet
	}
	return 0
}

// Factors returns the two nodes that n is the product of, or else n alone.
func (g *Graph) Factors(n Node) []Node {
	switch s := &g.code[n]; {
	case s.op == OpMul:
		return []Node{s.a, s.b}
	case s.op == OpUnary && s.fn == Square:
		return []Node{s.a, s.a}
	}
	return []Node{n}
}
