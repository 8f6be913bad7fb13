package model

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
)

// A graph of scalars holds a Gaussian vector as a chain of normals, each given those
// before it. With the covariance s·LDLᵀ, where L has ones on its diagonal, element i
// less its mean is Σ L[i][j]·e[j] + e[i] over j < i, and e[i] has the variance s·D[i].

// mostCorrelated limits the rows of a covariance that is unrolled.
const mostCorrelated = 200

// chain returns the log-density of each element of x given those before it, and
// what makes the parameters valid.
func (l *vectorLaw) chain(x *value) (logDensities []formula.Node, use Use) {
	c, g, n := l.compiler, l.g, max(x.rows, 1)
	if n > mostCorrelated {
		c.fail("use fewer, or independent noise", "%s correlates %d values, and bounds can treat at most %d", c.show(l.call), n, mostCorrelated)
	}
	scale, entry := l.entries(x)
	lower, pivots := make([]vector, n), make(vector, n)
	sd, offsets, errors := c.at(c.apply(formula.Sqrt, scale), 0), c.binary(syntax.Sub, x, l.mean), make([]formula.Node, n)
	for i := range n {
		lower[i], pivots[i] = make(vector, i), entry(i, i)
		terms := []formula.Node{c.at(offsets, i)}
		for j := range i {
			rest := entry(i, j)
			for k := range j {
				rest = rest.Sub(lower[i][k].Mul(lower[j][k]).Mul(pivots[k]))
			}
			lower[i][j] = rest.Div(pivots[j])
			pivots[i] = pivots[i].Sub(rest.Sqr().Div(pivots[j]))
			terms = append(terms, g.Mul(enclosed(g, lower[i][j].Neg()), errors[j]))
		}
		if !(pivots[i].Lo > 0 && pivots[i].Hi-pivots[i].Lo <= 1e-9*pivots[i].Lo) {
			c.fail("add a little to its diagonal, or use fewer values", "the covariance of %s is too near singular for bounds to be proven", c.show(l.call))
		}
		errors[i] = g.Sum(terms)
		d := &density{compiler: c, family: families["normal"], name: l.name}
		d.normaliser -= math.Log(pivots[i].Mid()) / 2
		d.observe(sample{c: c, unknown: g.Div(errors[i], enclosed(g, pivots[i].Sqrt()))}, []formula.Node{g.Const(0), sd})
		logDensities = append(logDensities, d.close())
	}
	parameters := []formula.Node{sd}
	for i := range n {
		parameters = append(parameters, c.at(l.mean, i))
	}
	return logDensities, c.parameterUse(nil, parameters)
}

// entries returns a Gaussian law's covariance as a scalar times enclosures of a matrix.
func (l *vectorLaw) entries(x *value) (scale *value, entry func(i, j int) interval.Interval) {
	switch n := x.rows; l.name {
	case "mvnormal":
		return l.args[1], func(i, j int) interval.Interval {
			m := l.matrix
			return interval.Point(m.numbers[i*m.width+j]).Shift(m.numbers[j*m.width+i]).Scale(0.5)
		}
	case "gmrf":
		if x.width == 0 { // the inverse of tridiag(-1, 2, -1)
			return l.binary(syntax.Div, number(1), l.args[0]), func(i, j int) interval.Interval {
				return interval.Point(float64((j + 1) * (n - i))).Div(interval.Point(float64(n + 1)))
			}
		}
	}
	l.fail("use a linear model with normal noise and a Gaussian prior with no range, so that it is integrated out",
		"bounds cannot treat the elements of %s one by one under %s", x.label, l.show(l.call))
	return nil, nil
}

// vectorLikelihood lowers a line of mvnormal to a graph of scalars.
func (c *compiler) vectorLikelihood(line sampling, y *value, l *vectorLaw) Use {
	l.checkKnown(parameter{"outcome", reals}, line.observed, y)
	logDensities, _ := l.chain(y)
	return Use{Entry: line.Entry, Node: total(c.g, logDensities)}
}

// vectorFactors lowers the Gaussian prior of a vector to a graph of scalars.
func (c *compiler) vectorFactors(l *vectorLaw, index int) (factors []factor) {
	u := c.Study.Unknowns[index]
	logDensities, use := l.chain(c.unknown(index))
	for row, logDensity := range logDensities {
		factors = append(factors, factor{scalar: c.first[index] + row, logDensity: logDensity, use: use, obstacle: l.obstacle(u)})
	}
	return factors
}
