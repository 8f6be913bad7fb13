package model

import "github.com/bip/bip/pkg/formula/syntax"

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
