package formula

import (
	"math"
	"slices"
)

// link says that step to is scale times step from, plus shift. It lets a proof
// see that x + z <= 1 and x > 1 - z exclude each other.
type link struct {
	from, to Node
	scale    float64
	shift    span
}

// links returns those between the pivots of the comparisons among the marked nodes.
func (g *Graph) links(marks []bool) []link {
	const most = 64
	var pivots []Node
	for n, mark := range marks {
		if s := &g.code[n]; mark && s.op == OpCompare && g.code[s.c].op != OpVar && len(pivots) < most && !slices.Contains(pivots, s.c) {
			pivots = append(pivots, s.c)
		}
	}
	if len(pivots) < 2 {
		return nil
	}
	constants, terms := make([]number, len(pivots)), make([][]term, len(pivots))
	for i, pivot := range pivots {
		constants[i], terms[i] = g.expand([]Node{pivot})
	}
	var found []link
	for i, from := range pivots {
		for j, to := range pivots {
			// Both must be real numbers everywhere, for one to stand in for the other.
			if i == j || (g.facts.flags[from]|g.facts.flags[to])&inherited != 0 || len(terms[i]) == 0 || len(terms[j]) == 0 {
				continue
			}
			scale := terms[j][0].value / terms[i][0].value
			if scale != 0 && !math.IsInf(scale, 0) && slices.EqualFunc(terms[i], terms[j], func(a, b term) bool {
				return a.node == b.node && b.bounds.IsPoint() && a.bounds.Scale(scale) == b.bounds
			}) {
				found = append(found, link{from, to, scale, constants[j].bounds.Sub(constants[i].bounds.Scale(scale))})
			}
		}
	}
	return found
}

// carry returns what an assumption on the link's first step implies for its second.
func (l link) carry(a Assumption) Assumption {
	if l.scale < 0 {
		a.OpenLo, a.OpenHi = a.OpenHi, a.OpenLo
	}
	a.Pivot, a.Within = int(l.to), a.Within.Scale(l.scale).Add(l.shift)
	return a
}
