// Package condense makes a long sum in one variable, such as the log-likelihood of many rows,
// cheap to evaluate. It stands in for the sum with polynomial pieces whose errors are proven, so
// the rows are paid for a few dozen times, and not at every point and box.
package condense

import (
	"math/bits"

	"github.com/bip/bip/pkg/formula"
)

// fewestTerms is the length from which a sum costs more than its stand-in.
const fewestTerms = 48

// Sum returns f with a stand-in for its smooth terms in each continuous variable, if those are
// many. The stand-in keeps state, so the graph and its copies must then stay in one goroutine.
func Sum(g *formula.Graph, f formula.Node) formula.Node {
	constant, terms := g.Linear(f)
	if len(terms) < fewestTerms {
		return f
	}
	scaled := func(t formula.Term) formula.Node { return g.Mul(g.Enclosed(t.Coef, t.Bounds), t.Node) }
	rest, groups, smooth := []formula.Term{constant}, make([][]formula.Term, len(g.Domain())), smoothness{g, map[formula.Node]bool{}}
	for _, t := range terms {
		used := uint64(g.Variables(t.Node))
		if i := bits.TrailingZeros64(used); bits.OnesCount64(used) == 1 && i < min(63, len(groups)) && !g.Domain()[i].Integer && g.Total(t.Node) && smooth.has(t.Node) {
			groups[i] = append(groups[i], t)
		} else {
			rest = append(rest, t)
		}
	}
	var parts []formula.Node
	for i, group := range groups {
		if len(group) < fewestTerms {
			rest = append(rest, group...)
		} else {
			parts = append(parts, g.Call(newTable(g, i, group), g.Var(i)))
		}
	}
	if parts == nil {
		return f
	}
	for _, t := range rest {
		parts = append(parts, scaled(t))
	}
	return g.Sum(parts)
}

// alone copies terms of variable i into a graph that has no other, and adds them up in pairs,
// which keeps the enclosure of their sum narrow.
func alone(g *formula.Graph, i int, terms []formula.Term) (*formula.Graph, formula.Node) {
	const run = 16
	own, nodes := formula.NewGraph(g.Domain()[i:i+1]), make([]formula.Node, len(terms))
	for k, t := range terms {
		nodes[k] = t.Node
	}
	nodes = own.Substitute(g, map[formula.Node]formula.Node{g.Var(i): own.Var(0)}, nodes...)
	for k, t := range terms {
		nodes[k] = own.Mul(own.Enclosed(t.Coef, t.Bounds), nodes[k])
	}
	var sum func([]formula.Node) formula.Node
	sum = func(nodes []formula.Node) formula.Node {
		if len(nodes) <= run {
			return own.Sum(nodes)
		}
		return own.Add(sum(nodes[:len(nodes)/2]), sum(nodes[len(nodes)/2:]))
	}
	return own, sum(nodes)
}
