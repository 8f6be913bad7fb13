// Package condense makes a long sum, such as the log-likelihood of many rows, cheap to evaluate,
// with stand-ins whose errors are proven.
//
// The rows of a regression are computed column by column. Terms in one variable then become
// polynomial pieces, so their rows are paid for a few dozen times, and not at every point and box.
package condense

import (
	"math/bits"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// fewestTerms is the length from which a sum costs more than its stand-in.
const fewestTerms = 48

// Sum returns f with stand-ins for its long sums. They keep state, so the graph and its
// copies must then stay in one goroutine.
func Sum(g *formula.Graph, f formula.Node) formula.Node {
	return withinTerms(g, replace(g, replace(g, f, regressions), tables))
}

// A method returns stand-ins for some terms, and the other terms.
type method func(*formula.Graph, []formula.Term) (parts []formula.Node, rest []formula.Term)

// replace returns f with a method's stand-ins among its terms.
func replace(g *formula.Graph, f formula.Node, by method) formula.Node {
	constant, terms := g.Linear(f)
	parts, rest := by(g, terms)
	if parts == nil {
		return f
	}
	for _, t := range append(rest, constant) {
		parts = append(parts, g.Mul(g.Enclosed(t.Coef, t.Bounds), t.Node))
	}
	return g.Sum(parts)
}

// withinTerms replaces the regressions that lie deeper in f, as Student's rows do when they are
// multiplied by unknown degrees of freedom.
func withinTerms(g *formula.Graph, f formula.Node) formula.Node {
	replaced := map[formula.Node]formula.Node{}
	for _, n := range steps(g, f) {
		if n != f && len(g.Definition(n).Terms) >= fewestRows {
			if short := replace(g, n, regressions); short != n {
				replaced[n] = short
			}
		}
	}
	if len(replaced) == 0 {
		return f
	}
	for i := range g.Domain() {
		replaced[g.Var(i)] = g.Var(i)
	}
	return g.Substitute(g, replaced, f)[0]
}

// steps returns the nodes that f is computed from, in order, and then f.
func steps(g *formula.Graph, f formula.Node) []formula.Node {
	all := make([]formula.Node, f+1)
	for n := range all {
		all[n] = formula.Node(n)
	}
	needed := g.Needs([]formula.Node{f}, all)
	return slices.DeleteFunc(all, func(n formula.Node) bool { return !needed[n] })
}

// tables is the method for the smooth terms in each continuous variable, if those are many.
func tables(g *formula.Graph, terms []formula.Term) (parts []formula.Node, rest []formula.Term) {
	groups, smooth := make([][]formula.Term, len(g.Domain())), smoothness{g, map[formula.Node]bool{}}
	for _, t := range terms {
		used := uint64(g.Variables(t.Node))
		if i := bits.TrailingZeros64(used); bits.OnesCount64(used) == 1 && i < min(63, len(groups)) && !g.Domain()[i].Integer && g.Total(t.Node) && smooth.has(t.Node) {
			groups[i] = append(groups[i], t)
		} else {
			rest = append(rest, t)
		}
	}
	for i, group := range groups {
		if length(g, group) < fewestTerms {
			rest = append(rest, group...)
		} else {
			parts = append(parts, g.Call(newTable(g, i, group), g.Var(i)))
		}
	}
	return parts, rest
}

// length counts terms, and the rows of those that are regressions.
func length(g *formula.Graph, terms []formula.Term) int {
	n := len(terms)
	for _, t := range terms {
		if r, ok := g.Definition(t.Node).Function.(*regression); ok {
			n += len(r.c)
		}
	}
	return n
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
