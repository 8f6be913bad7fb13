package model

import (
	"math"

	"github.com/bip/bip/pkg/formula"
)

// log returns the logarithm of a distribution's parameter, in a form that does
// not underflow and that lets rows share their terms.
func (c *compiler) log(p formula.Node) formula.Node {
	g := c.g
	if offset, term, ok := c.affineInOne(p); ok && term.Node != p {
		switch {
		case offset == 0 && term.Bounds.Lo > 0:
			return g.Add(g.Apply(formula.Log, g.Enclosed(term.Coef, term.Bounds)), c.log(term.Node))
		case offset == 1 && isExactly(term, -1):
			return c.logComplement(term.Node)
		}
	}
	return g.Apply(formula.Log, p)
}

// logComplement returns log(1 - p).
func (c *compiler) logComplement(p formula.Node) formula.Node {
	g := c.g
	if z, ok := g.Argument(formula.Logistic, p); ok {
		return g.Neg(g.Apply(formula.Softplus, z))
	}
	if offset, term, ok := c.affineInOne(p); ok && offset == 1 && isExactly(term, -1) {
		return c.log(term.Node)
	}
	return g.Apply(formula.Log1p, g.Neg(p))
}

// affineInOne writes n as an exact number plus a multiple of one node.
func (c *compiler) affineInOne(n formula.Node) (offset float64, term formula.Term, ok bool) {
	if _, fixed := c.g.Constant(n); fixed || int(n) < len(c.g.Domain()) {
		return 0, term, false
	}
	constant, terms := c.g.Linear(n)
	if len(terms) != 1 || !constant.Bounds.IsPoint() {
		return 0, term, false
	}
	return constant.Coef, terms[0], true
}

func isExactly(t formula.Term, x float64) bool { return t.Bounds.IsPoint() && t.Coef == x }

// is reports whether n is exactly x everywhere.
func (c *compiler) is(n formula.Node, x float64) bool {
	_, fixed := c.g.Constant(n)
	return fixed && c.g.Range(n).IsPoint() && c.g.Range(n).Lo == x
}

// times returns count*log, which is 0 where count is, even if log is -Inf.
func (c *compiler) times(count, log formula.Node) formula.Node {
	g := c.g
	if c.is(count, 0) {
		return count
	}
	product := g.Mul(count, log)
	if g.Range(count).Contains(0) && math.IsInf(g.Range(log).Lo, -1) && !g.Total(product) {
		return g.Where(g.Compare(formula.Equal, count, g.Const(0)), g.Const(0), product)
	}
	return product
}
