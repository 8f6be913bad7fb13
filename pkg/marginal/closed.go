package marginal

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
)

// A closedForm takes expectations over jointly normal deviations, as formulas.
//
// Its variables are a form's parts, each at its mean; from first on, the count deviations of
// its shares; and then the lower triangle of their covariance.
type closedForm struct {
	*formula.Graph
	first, count int
	// results holds the formula's mean and then, if it is needed, its variance.
	results []formula.Node
	// slopes is set if the formula is linear in the deviations, and its variance is needed.
	slopes []formula.Node
	// lognormal reports that the results are those of the formula's log, for a quantile.
	lognormal bool
}

// at copies nodes to a graph that has the moments.
func (c *closedForm) at(g *formula.Graph, m moments, nodes ...formula.Node) []formula.Node {
	return g.Copy(c.Graph, slices.Concat(m.means, slices.Repeat([]formula.Node{g.Const(0)}, c.count), m.covariance), nodes...)
}

func (c *closedForm) deviation(i int) formula.Node { return c.Var(c.first + i) }

func (c *closedForm) covariance(i, j int) formula.Node {
	return c.Var(c.first + c.count + triangle(i, j))
}

func (c *closedForm) isRandom(n formula.Node) bool {
	return c.Variables(n)>>c.first&(1<<c.count-1) != 0
}

func (c *closedForm) independent(a, b formula.Node) bool { return !c.isRandom(a) || !c.isRandom(b) }

func (c *closedForm) needsCovariance() bool {
	return slices.ContainsFunc(c.results, func(n formula.Node) bool { return c.Variables(n)>>(c.first+c.count) != 0 })
}

// solve sets the results, and reports whether they can be had. A quantile needs a normal formula.
func (c *closedForm) solve(f formula.Node, kind model.Kind) bool {
	mean, ok := c.expect(f)
	if c.results = []formula.Node{mean}; !ok || kind == model.Mean {
		return ok
	}
	var variance formula.Node
	exponent, isExp := c.Argument(formula.Exp, f)
	if l, linear := c.line(f); linear {
		variance, c.slopes = c.variance(l), l.slopes
	} else if kind == model.Quantile {
		c.lognormal = isExp
		return isExp && c.solve(exponent, kind)
	} else if c.IsEvent(f) {
		variance = c.Mul(mean, c.Sub(c.Const(1), mean))
	} else if isExp {
		l, _ = c.line(exponent)
		half := c.Mul(c.Const(0.5), c.variance(l)) // exp(v) − 1, without cancellation
		variance = c.Mul(c.Mul(mean, mean), c.Mul(c.Apply(formula.Exp, half), c.Mul(c.Const(2), c.Apply(formula.Sinh, half))))
	} else {
		variance, ok = c.expect(c.Pow(c.Sub(f, mean), c.Const(2)))
	}
	c.results = append(c.results, variance)
	return ok
}

func (c *closedForm) expect(n formula.Node) (_ formula.Node, ok bool) {
	if terms, ok := c.monomials(n, 0); ok {
		sum := []formula.Node{c.Const(0)}
		for _, t := range terms {
			sum = append(sum, c.Mul(t.coef, c.moment(t.of)))
		}
		return c.Sum(sum), true
	}
	if d := c.Definition(n); d.Op == formula.OpOr && c.independent(d.A, d.B) {
		a, okA := c.expect(d.A)
		b, okB := c.expect(d.B)
		return c.Max(a, b), okA && okB // one of them is 0 or 1
	}
	if c.IsEvent(n) {
		return c.chance(n)
	}
	if exponent, isExp := c.Argument(formula.Exp, n); isExp {
		l, ok := c.line(exponent)
		if !ok {
			return 0, false
		}
		return c.Apply(formula.Exp, c.Add(l.mean, c.Mul(c.Const(0.5), c.variance(l)))), true
	}
	if factors := c.Factors(n); len(factors) == 2 && c.independent(factors[0], factors[1]) {
		a, okA := c.expect(factors[0])
		b, okB := c.expect(factors[1])
		return c.Mul(a, b), okA && okB
	}
	constant, terms := c.Linear(n)
	sum := []formula.Node{c.Enclosed(constant.Coef, constant.Bounds)}
	for _, t := range terms {
		if t.Node == n {
			return 0, false
		}
		mean, ok := c.expect(t.Node)
		if !ok {
			return 0, false
		}
		sum = append(sum, c.Mul(c.Enclosed(t.Coef, t.Bounds), mean))
	}
	return c.Sum(sum), true
}

// A monomial is a coefficient times some deviations, which may repeat.
type monomial struct {
	coef formula.Node
	of   []int
}

// monomials writes a polynomial in the deviations, of which n has none before from.
func (c *closedForm) monomials(n formula.Node, from int) (terms []monomial, ok bool) {
	const mostDegree = 12
	if zero := c.Const(0); n == zero {
		return nil, true
	}
	if from == c.count {
		return []monomial{{coef: n}}, true
	}
	coefs := c.Polynomial(n, c.first+from, 0)
	for power, coef := range coefs {
		rest, ok := c.monomials(coef, from+1)
		for _, t := range rest {
			ok = ok && power+len(t.of) <= mostDegree
			terms = append(terms, monomial{t.coef, append(slices.Repeat([]int{from}, power), t.of...)})
		}
		if !ok {
			return nil, false
		}
	}
	return terms, coefs != nil
}

// moment returns the mean of a product of deviations: a sum over their pairings.
func (c *closedForm) moment(of []int) formula.Node {
	if len(of) == 0 || len(of)%2 == 1 {
		return c.Const(float64(1 - len(of)%2))
	}
	var sum []formula.Node
	for k := 1; k < len(of); k++ {
		sum = append(sum, c.Mul(c.covariance(of[0], of[k]), c.moment(slices.Concat(of[1:k], of[k+1:]))))
	}
	return c.Sum(sum)
}

// A line is a mean plus multiples of the deviations.
type line struct {
	mean   formula.Node
	slopes []formula.Node
}

func (c *closedForm) line(n formula.Node) (l line, ok bool) {
	terms, ok := c.monomials(n, 0)
	l = line{c.Const(0), slices.Repeat([]formula.Node{c.Const(0)}, c.count)}
	for _, t := range terms {
		switch len(t.of) {
		case 0:
			l.mean = t.coef
		case 1:
			l.slopes[t.of[0]] = t.coef
		default:
			return l, false
		}
	}
	return l, ok
}

// normalised scales a line that has one slope, a constant, so that this is 1 or −1. Its sign stays as it is.
func (c *closedForm) normalised(l line) line {
	if len(l.slopes) != 1 {
		return l
	}
	slope, fixed := c.Constant(l.slopes[0])
	if !fixed || slope == 0 {
		return l
	}
	sign := c.Const(math.Copysign(1, slope))
	return line{c.Div(l.mean, c.Mul(sign, l.slopes[0])), []formula.Node{sign}}
}

func (c *closedForm) negated(lines ...line) (opposites []line) {
	for _, l := range lines {
		slopes := make([]formula.Node, len(l.slopes))
		for i, slope := range l.slopes {
			slopes[i] = c.Neg(slope)
		}
		opposites = append(opposites, line{c.Neg(l.mean), slopes})
	}
	return opposites
}

func (c *closedForm) variance(l line) formula.Node {
	sum := []formula.Node{c.Const(0)}
	for i, a := range l.slopes {
		for j, b := range l.slopes {
			sum = append(sum, c.Mul(c.Mul(a, b), c.covariance(i, j)))
		}
	}
	return c.Sum(sum)
}

// above returns the chance that a line is above 0.
func (c *closedForm) above(l line) formula.Node {
	return c.Tail(c.Div(c.Neg(l.mean), c.Apply(formula.Sqrt, nonNegative(c.Graph, c.variance(l)))))
}

// margins returns lines of which all are above 0 just when an event holds or, if either is set, one is.
func (c *closedForm) margins(event formula.Node) (lines []line, either, ok bool) {
	d := c.Definition(event)
	switch d.Op {
	case formula.OpNot:
		lines, either, ok = c.margins(d.A)
		return c.negated(lines...), !either, ok
	case formula.OpAnd, formula.OpOr:
		a, _, okA := c.margins(d.A)
		b, _, okB := c.margins(d.B)
		return append(a, b...), d.Op == formula.OpOr, okA && okB && len(a)+len(b) == 2
	}
	relation := d.Relation &^ formula.Equal
	if d.Op != formula.OpCompare || relation != formula.Less && relation != formula.Greater || !c.isRandom(event) {
		return nil, false, false
	}
	pivots := []formula.Node{d.C}
	if inner, isAbs := c.Argument(formula.Abs, d.C); isAbs {
		pivots = []formula.Node{inner, c.Neg(inner)}
	}
	for _, pivot := range pivots {
		l, ok := c.line(c.Sub(pivot, c.Const(d.K)))
		if lines = append(lines, c.normalised(l)); !ok {
			return nil, false, false
		}
	}
	if relation == formula.Less {
		return c.negated(lines...), false, true
	}
	return lines, true, true
}

// chance returns that of an event that keeps one line on a side, within an interval or outside one.
func (c *closedForm) chance(event formula.Node) (_ formula.Node, ok bool) {
	parts := c.Conjuncts(event)
	sure := c.All(slices.DeleteFunc(slices.Clone(parts), c.isRandom))
	lines, either, ok := c.margins(c.All(slices.DeleteFunc(parts, func(n formula.Node) bool { return !c.isRandom(n) })))
	switch {
	case !ok:
		return 0, false
	case len(lines) == 1:
		return c.Mul(sure, c.above(lines[0])), true
	case !slices.Equal(lines[0].slopes, c.negated(lines[1])[0].slopes):
		return 0, false
	case either:
		return c.Mul(sure, c.Min(c.Add(c.above(lines[0]), c.above(lines[1])), c.Const(1))), true
	}
	// The difference is taken between the two tails that are small, where it keeps its digits.
	a, b := lines[0], lines[1]
	near, far := line{c.Min(a.mean, b.mean), a.slopes}, line{c.Neg(c.Max(a.mean, b.mean)), a.slopes}
	return c.Mul(sure, nonNegative(c.Graph, c.Sub(c.above(near), c.above(far)))), true
}
