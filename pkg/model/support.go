package model

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// A Support is a constraint that holds with probability one.
type Support struct {
	study.Entry
	// Event is 1 in each row where it holds.
	Event *Expr
	// Margins, unless it is nil, says the same but for the strictness of inequalities.
	Margins []Margin
}

// A Margin requires each element of G to be at most 0 or, if Equal, to be 0. That of
// "a or b" is the lesser of theirs.
type Margin struct {
	G     *Expr
	Equal bool
}

// IsSupport reports whether a constraint is a plain event, which holds with
// probability one, rather than a limit on a statistic or a class of priors. It goes
// by the form of the text, so it is quick for a study of any size.
func (p *Parsed) IsSupport(constraint Formula) bool {
	plain, seen := true, map[symbol]bool{}
	var visit func(syntax.Expr) bool
	visit = func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.Index:
			if name, named := e.X.(*syntax.Name); named && statistics[name.Name].isStatistic() {
				_, declared := p.symbols[name.Name]
				plain = plain && declared && p.Reach(Formula{Expr: e.At}) == nil
			}
		case *syntax.Call:
			plain = plain && p.Callable(e.Name)
		case *syntax.Name:
			if s := p.symbols[e.Name]; s.kind == defineSymbol && !seen[s] {
				seen[s] = true
				syntax.Walk(p.defines[s.index].Expr, visit)
			}
		}
		return plain
	}
	syntax.Walk(constraint.Expr, visit)
	return plain
}

func (c *compiler) support(f Formula) Support {
	c.formula = f
	v := c.event(f.Expr)
	event := c.at(v, 0)
	s := Support{Entry: f.Entry, Event: c.expr(v)}
	if margins, ok := c.margins(event, true); ok {
		s.Margins = []Margin{}
		for _, m := range margins {
			g := &value{node: m.node}
			if rows := c.arrays.Node(m.node).Len(); rows > 1 {
				g.rows = rows
			}
			s.Margins = append(s.Margins, Margin{c.expr(g), m.equal})
		}
	}
	return s
}

// logSupport returns what is 0 where all the supports hold in every row, or nil if there are none.
func (c *compiler) logSupport(supports []Support) *Expr {
	if supports == nil {
		return nil
	}
	sum, never := zero, array.Const(math.Inf(-1))
	for _, s := range supports {
		sum = array.Add(sum, array.Where(array.Least(s.Event.node), zero, never))
	}
	return c.wrap(sum)
}

type margin struct {
	node  formula.Node
	equal bool
}

// margins returns what makes an event true or, if not holds, false.
func (c *compiler) margins(event formula.Node, holds bool) ([]margin, bool) {
	g := c.g
	switch d := g.Definition(event); d.Op {
	case formula.OpConst:
		return nil, d.K == 1 == holds
	case formula.OpNot:
		return c.margins(d.A, !holds)
	case formula.OpCompare:
		if !holds {
			d.Relation ^= formula.Less | formula.Equal | formula.Greater
		}
		if d.Relation&formula.Greater != 0 {
			return []margin{{node: g.Sub(g.Const(d.K), d.C)}}, d.Relation != formula.NotEqual
		}
		return []margin{{g.Sub(d.C, g.Const(d.K)), d.Relation == formula.Equal}}, true
	case formula.OpAnd, formula.OpOr:
		a, okA := c.margins(d.A, holds)
		b, okB := c.margins(d.B, holds)
		both := slices.Concat(a, b)
		if !okA || !okB || d.Op == formula.OpAnd == holds {
			return both, okA && okB
		}
		if len(a) == 0 || len(b) == 0 || slices.ContainsFunc(both, func(m margin) bool { return m.equal }) {
			return nil, false
		}
		worst := func(margins []margin) formula.Node {
			n := margins[0].node
			for _, m := range margins[1:] {
				n = g.Max(n, m.node)
			}
			return n
		}
		return []margin{{node: g.Min(worst(a), worst(b))}}, true
	}
	return nil, false
}
