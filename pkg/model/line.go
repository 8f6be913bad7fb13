package model

import (
	"math"
	"slices"
	"sync"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// A Line is one line of the likelihood.
type Line struct {
	Law
	Entry study.Entry
	// Name is the text before ~, and Observed its values. Columns is the width of an
	// image. All are empty for a Written line.
	Name     string
	Observed []float64
	Columns  int
	// Censored, unless it is nil, is 1 for each value that is only known to be exceeded.
	Censored []float64
	// UnknownSD marks normal(mean). Its LogDensity is that at the likeliest sd,
	// -n/2·(log(2π·RSS/n) + 1), which up to a constant is also that with the sd
	// integrated out under the prior 1/sd.
	UnknownSD bool
	// LogDensity is the log of the observations' density, with its constants.
	LogDensity *Expr

	source sampling
	// scalar tells an observation that is one number, and repeats how often it is made.
	scalar  bool
	repeats int
	// inData is the gradient of LogDensity in the observations, which follow x.
	inData func() *Expr
}

// observations returns what a line observes, or nil for a Written one.
func (c *compiler) observations(line sampling) *value {
	if c.formula = line.Formula; line.observed == nil {
		return nil
	}
	return c.observed(line)
}

// line lowers a line of the likelihood, as if it were made so many times over, of
// which y holds all the observations.
func (c *compiler) line(source sampling, y *value, repeats int) Line {
	c.formula = source.Formula
	line := Line{Entry: source.Entry, source: source, repeats: repeats}
	if y == nil {
		v := c.logRows()
		c.checkFinite(c.at(v, 0))
		c.checkData([]*value{v}, map[*value]bool{})
		line.Law = c.export(&density{name: Written}, []*value{v}, nil, v.rows)
		line.LogDensity = c.wrap(c.sumRows(c.at(v, 0), v.rows))
		return line
	}
	line.Name, line.Observed, line.Columns, line.scalar = source.observed.Where().Of(source.Text), y.numbers, y.width, y.rows == 0
	line.LogDensity = c.wrap(c.lineDensity(&line, y, y))
	line.inData = sync.OnceValue(func() *Expr {
		if slices.ContainsFunc(line.laws(), func(l *Law) bool { return l.Family == "uniform" || l.Family == "point" }) {
			return nil
		}
		c, last := c.fork(), c.arrays.spans[len(c.arrays.spans)-1]
		data, again := array.Span{Offset: last.Offset + last.Len, Len: len(y.numbers)}, line
		c.formula = source.Formula
		free := &value{rows: y.rows, node: c.inputLike(array.Input(0, data), line.inward())}
		return c.wrap(array.Pull(c.lineDensity(&again, y, free), array.Const(1), data))
	})
	return line
}

// inward returns the observations, with counts a hair inside their range. At its ends a term of the
// density is dropped, and its slope in the count with it.
func (l *Line) inward() []float64 {
	const hair = 1e-12
	if !slices.ContainsFunc(l.laws(), func(l *Law) bool { return slices.Contains([]string{"poisson", "binomial", "bernoulli"}, l.Family) }) {
		return l.Observed
	}
	counts := make([]float64, len(l.Observed))
	for i, y := range l.Observed {
		counts[i] = max(y*(1-hair), hair)
	}
	return counts
}

// laws returns l and every law within it.
func (l *Law) laws() []*Law {
	laws := []*Law{l}
	for _, part := range l.Parts {
		laws = append(laws, part.laws()...)
	}
	return laws
}

// lineDensity checks a line against its observations y, and sets its law. It returns the
// log-density of the outcome, which is y or stands for it.
func (c *compiler) lineDensity(line *Line, y, outcome *value) *array.Node {
	source := line.source
	if l := c.vectorLaw(source.Expr, y); l != nil {
		l.checkKnown(parameter{"outcome", reals}, source.observed, y)
		line.Law = l.export(y.rows)
		return l.logDensity(outcome)
	}
	var l *law
	flag := number(0)
	if call, ok := callOf(source.Expr, "normal"); ok && len(call.Args) == 1 {
		l = &law{density: &density{compiler: c, family: families["normal"], name: "normal"}, call: call, args: []*value{c.plain(call.Args[0])}}
		l.checkKnown(l.family.parameters[0], call.Args[0], l.args[0])
		line.UnknownSD = true
	} else {
		l, flag = c.censoring(source.Expr)
	}
	for _, part := range l.all() {
		for i, arg := range part.args {
			part.args[i] = c.tiled(arg, line.repeats)
		}
	}
	flag = c.tiled(flag, line.repeats)
	c.checkRows(source, y, append(l.values(), flag))
	c.checkData(l.values(), map[*value]bool{})
	if line.Law = c.export(l.density, l.args, l.parts, y.rows); slices.Contains(flag.numbers, 1) {
		line.Censored = slices.Repeat(flag.numbers, line.Len/len(flag.numbers))
	}
	if l.parts == nil && !l.isPoint() {
		l.checkOutcomes(source, y, l.args, flag)
	}
	var row formula.Node
	switch {
	case line.UnknownSD:
		return c.profile(c.binary(syntax.Sub, outcome, l.args[0]))
	case l.parts == nil && !l.isPoint() && line.Censored == nil:
		l.observe(sample{c: c, unknown: c.at(outcome, 0)}, c.nodes(l.args, 0))
		row = l.close()
	default:
		row = l.mixedRows(source, y, c.at(outcome, 0), flag)
	}
	c.checkPossible(row)
	return c.sumRows(row, y.rows)
}

// checkData refuses a row that its data leave undefined whatever the unknowns are, as
// a*log(t) is where t is negative.
func (c *compiler) checkData(values []*value, seen map[*value]bool) {
	for _, v := range values {
		if seen[v] || v.chooses && !v.known() || v.kind == Event || c.g.Total(c.at(v, 0)) {
			continue
		}
		if row := slices.IndexFunc(v.numbers, math.IsNaN); row >= 0 && v.rows > 0 {
			place, number := v.rowPlace(row, c.formula.Place)
			throw(place.Errorf("%s is undefined in row %d of %s, whatever the unknowns are", suggest.Excerpt(c.formula.Text), number, v.label).
				Fix("correct or remove the row, or guard the formula with where(test, a, b)"))
		} else if row >= 0 {
			c.fail("check the numbers and data in it", "%s is undefined whatever the unknowns are", suggest.Excerpt(c.formula.Text))
		}
		seen[v] = true
		c.checkData(v.operands, seen)
	}
}

// tiled returns a column so many times over.
func (c *compiler) tiled(v *value, times int) *value {
	if v.rows == 0 || times == 1 {
		return v
	}
	rows := make([]int, v.rows*times)
	for i := range rows {
		rows[i] = i % v.rows
	}
	return c.gather(v.label, v, rows)
}

// profile returns the log-density of normal residuals at their likeliest sd.
func (c *compiler) profile(residuals *value) *array.Node {
	squares, n := c.binary(syntax.Mul, residuals, residuals), float64(max(residuals.rows, 1))
	if squares.rows > 0 {
		squares = c.sum(squares)
	}
	logVariance := array.Sub(c.array(c.apply(formula.Log, squares)), array.Const(math.Log(n)))
	return array.Mul(array.Const(-n/2), array.Add(logVariance, array.Const(2*logRootTwoPi+1)))
}

// mixedRows returns the log-density of each row of a mixture, a point or a censored
// distribution, as [compiler.mixedLikelihood] defines it.
func (l *law) mixedRows(line sampling, y *value, outcome formula.Node, flag *value) formula.Node {
	g, continuous, censored := l.g, l.isContinuous(), l.at(flag, 0)
	// possible holds, for each part, the rows whose outcome or censoring it can give.
	possible, explained := map[*law]formula.Node{}, make([]bool, len(y.numbers))
	for _, part := range l.all() {
		if part.parts != nil {
			continue
		}
		flags := make([]float64, len(y.numbers))
		for row, x := range y.numbers {
			var holds bool
			switch censored := flag.number(row) == 1; {
			case part.isPoint() && censored:
				holds = part.args[0].number(row) > x
			case part.isPoint():
				holds = part.args[0].number(row) == x
			default:
				holds = censored || part.family.outcomes.holds(x) && (!continuous || !l.hasAtom(row, x))
			}
			if holds {
				flags[row], explained[row] = 1, reals.holds(x)
			}
		}
		possible[part] = l.constant(flags)
	}
	if row := slices.Index(explained, false); row >= 0 {
		l.refuseRow(line, y, row)
	}
	return l.weigh(0, func(part *law, args []formula.Node) formula.Node {
		if part.isPoint() {
			return part.only(possible[part], g.Const(0))
		}
		logDensity := part.logDensityAt(outcome, args)
		if !l.is(censored, 0) {
			part.reset()
			part.guardAll(args)
			inside := g.Compare(formula.Greater, outcome, g.Const(part.family.outcomes.least))
			part.add(g.Where(inside, survivals[part.name](part.density, sample{c: l.compiler, unknown: outcome}, args), g.Const(0)))
			logDensity = g.Where(censored, part.close(), logDensity)
		}
		return part.only(possible[part], logDensity)
	})
}
