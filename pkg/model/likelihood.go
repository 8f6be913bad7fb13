package model

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula"
)

// likelihood lowers one line of the likelihood.
func (c *compiler) likelihood(line sampling) Use {
	c.formula = line.Formula
	if line.observed == nil {
		return c.logFormula()
	}
	y := c.observed(line)
	if l := c.vectorLaw(line.Expr, y); l != nil {
		return c.vectorLikelihood(line, y, l)
	}
	l, flag := c.censoring(line.Expr)
	c.checkRows(line, y, append(l.values(), flag))
	if l.parts != nil || l.isPoint() {
		return c.mixedLikelihood(line, y, l, flag)
	}
	d, args := l.density, l.args
	d.checkOutcomes(line, y, args, flag)
	if slices.Contains(flag.numbers, 1) || !d.addLinearModel(y, args) {
		groups := c.groupRows(y, append([]*value{flag}, args...))
		c.buildRows(len(groups), func(i int) {
			if group := groups[i]; flag.number(group.row) == 1 {
				d.outlast(group.values, c.nodes(args, group.row))
			} else {
				d.observe(sample{c: c, values: group.values}, c.nodes(args, group.row))
			}
		})
	}
	node := d.close()
	c.checkPossible(node)
	return Use{Entry: line.Entry, Node: node, guards: d.guards}
}

// observed lowers what stands before a line's ~.
func (c *compiler) observed(line sampling) *value {
	y := c.plain(line.observed)
	if !y.known() {
		c.fail("put data before ~, and give an unknown its distribution under prior", "%s depends on the unknowns, so it cannot be observed", c.show(line.observed))
	}
	return y
}

// checkRows makes sure that each argument is a scalar, or has a row for each observation.
func (c *compiler) checkRows(line sampling, y *value, args []*value) {
	if shape := c.commonShape(append([]*value{y}, args...)); shape.rows > max(y.rows, 1) {
		c.fail("give one observation for each row", "%s is one number but %s has %d rows", c.show(line.observed), shape.label, shape.rows)
	}
}

func (c *compiler) checkPossible(logDensity formula.Node) {
	if c.isNever(logDensity) {
		c.fail("check the data, or widen the ranges", "the data are impossible under %s for every value of the unknowns", c.show(c.formula.Expr))
	}
}

// logRows lowers the rows of a log-likelihood that is written out.
func (c *compiler) logRows() *value {
	e := c.formula.Expr
	v := c.plain(e)
	if v.kind == Event {
		c.fail("write where("+c.show(e)+", 0, -inf) for data that only rule some values out", "the log-likelihood %s is an event, not a number", c.show(e))
	}
	return v
}

// logFormula returns the sum of those rows.
func (c *compiler) logFormula() Use {
	v := c.logRows()
	var terms []formula.Node
	for _, group := range c.groupRows(&value{numbers: make([]float64, max(v.rows, 1))}, []*value{v}) {
		terms = append(terms, c.g.Mul(c.g.Const(float64(len(group.values))), c.at(v, group.row)))
	}
	node := total(c.g, terms)
	c.checkFinite(node)
	return Use{Entry: c.formula.Entry, Node: node}
}

func (c *compiler) checkFinite(logLikelihood formula.Node) {
	if r := c.g.Range(logLikelihood); math.IsInf(r.Hi, -1) || math.IsInf(r.Lo, 1) {
		c.fail("check the data, or widen the ranges", "the log-likelihood %s is infinite for every value of the unknowns", c.show(c.formula.Expr))
	}
}

// checkOutcomes refuses the first observation that no value of the unknowns could produce.
func (d *density) checkOutcomes(line sampling, y *value, args []*value, flag *value) {
	if d.name == "normal" && numeric.AllFinite(y.numbers) {
		return
	}
	for row, x := range y.numbers {
		var rule string
		known := func(i int) bool { return args[i].known() }
		switch {
		case flag.number(row) == 1 && reals.holds(x) && x >= d.family.outcomes.least:
			continue
		case !d.family.outcomes.holds(x):
			rule = "must be " + d.family.outcomes.words
		case d.name == "binomial" && known(0) && x > args[0].number(row):
			rule = "cannot exceed its " + formatNumber(args[0].number(row)) + " trials"
		case d.name == "uniform" && known(0) && x < args[0].number(row):
			rule = "cannot be below " + formatNumber(args[0].number(row))
		case d.name == "uniform" && known(1) && x > args[1].number(row):
			rule = "cannot be above " + formatNumber(args[1].number(row))
		default:
			continue
		}
		if y.rows == 0 {
			d.fail("correct it, or choose another distribution", "%s is %v, but an outcome of %s %s", d.show(line.observed), x, d.name, rule)
		}
		place, number := y.rowPlace(row, line.Place)
		throw(place.Errorf("row %d of %s is %v, but an outcome of %s %s", number, d.show(line.observed), x, d.name, rule).
			Fix("correct the row, or choose another distribution at %s", line.Place))
	}
}

// A rowGroup holds the observations of all rows that have the same parameters as row.
type rowGroup struct {
	row    int
	values []float64
}

func (c *compiler) groupRows(y *value, args []*value) []rowGroup {
	columns := inputs(args)
	if columns == nil {
		return []rowGroup{{values: y.numbers}}
	}
	var groups []rowGroup
	var key []byte
	index := map[string]int{}
	for row, observed := range y.numbers {
		key = key[:0]
		for _, column := range columns {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(column[row]))
		}
		i, seen := index[string(key)]
		if !seen {
			i, groups = len(groups), append(groups, rowGroup{row: row})
			index[string(key)] = i
			c.checkUnrolled(len(groups))
		}
		groups[i].values = append(groups[i].values, observed)
	}
	return groups
}

// addLinearModel adds normal or lognormal rows whose means are linear in a few
// functions of the unknowns, and whose sds are fixed multiples of one. It
// reports whether the rows are of that kind.
func (d *density) addLinearModel(y *value, args []*value) bool {
	if d.name != "normal" && d.name != "lognormal" || args[0].rows == 0 && args[1].rows == 0 {
		return false
	}
	forms := linearForms{compiler: d.compiler, done: map[*value]linearForm{}}
	mean, sd := forms.of(args[0]), forms.of(args[1])
	if mean == nil || len(sd) != 1 || len(mean) >= y.rows {
		return false
	}
	// Rearranged, two infinite terms could meet as Inf - Inf. A node is defined
	// and finite everywhere if it can be taken from itself.
	if slices.ContainsFunc(mean, func(t linearTerm) bool { return !d.g.Total(d.g.Sub(t.node, t.node)) }) {
		return false
	}
	weights := sd[0].coefs
	for _, w := range weights {
		if !(w.Lo > 0) {
			return false
		}
	}
	response := points(y.numbers)
	if d.name == "lognormal" {
		response = logsOf(y.numbers)
		d.normalise(d.g.Neg(sample{c: d.compiler, values: y.numbers}.logs()))
	}
	if args[1].rows > 0 {
		response, mean = response.over(weights), mean.each(func(x vector) vector { return x.over(weights) })
		d.normaliser -= pairwise(0, y.rows, weights.log).Mid()
	} else {
		sd[0].node = d.at(args[1], 0)
	}
	d.guardAll([]formula.Node{mean[0].node, sd[0].node})
	d.addSquares(sd[0].node, float64(y.rows), d.residualSquares(response, mean))
	return true
}
