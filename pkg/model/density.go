package model

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
)

// A density gathers the terms of a log-density: one line of the likelihood, or
// one prior.
type density struct {
	*compiler
	family *family
	name   string
	terms  []formula.Node
	// normaliser is the sum of the constant terms. It cancels in every
	// posterior, so its rounding is not enclosed.
	normaliser float64
	// enclosesConstants is set within a mixture, where constants do not cancel.
	enclosesConstants bool
	guards            []guard
	scales            []*scaleGroup
	scaleIndex        map[formula.Node]*scaleGroup
}

// compounds names the distributions that are not families.
var compounds = []string{"censored", "mixture", "point"}

// newDensity starts the density that e names, and returns its arguments.
func (c *compiler) newDensity(e syntax.Expr) (*density, []*value) {
	call, ok := e.(*syntax.Call)
	if !ok {
		c.fail("write one with its parameters, such as normal(0, 1)", "%s is not a distribution", c.show(e))
	}
	name := strings.ToLower(call.Name)
	f, ok := families[name]
	if slices.Contains(compounds, name) {
		c.fail("use censored(...) around a whole distribution in the likelihood, and mixture and point there or in a prior", "%s(...) cannot be used here", name)
	}
	if vectorFamilies[name] != nil {
		c.fail("use it alone, as the prior of a vector or, for mvnormal, in the likelihood", "%s(...) cannot be used here", name)
	}
	if name == "n" || name == "gaussian" {
		c.fail("write normal(mean, sd), with the sd rather than the variance", "unknown distribution %s", call.Name)
	}
	if !ok {
		c.fail(suggest.Remedy(name, "distributions", slices.Concat(slices.Sorted(maps.Keys(families)), compounds, slices.Sorted(maps.Keys(vectorFamilies)))), "unknown distribution %s", suggest.Excerpt(call.Name))
	}
	if name == "normal" && len(call.Args) == 1 {
		c.fail("write normal(mean, sd), where sd may be an unknown", "normal(mean) without an sd can only be a whole line of the likelihood, and not under bounds")
	}
	d := &density{compiler: c, family: f, name: name}
	return d, d.arguments(call)
}

// arguments lowers and checks the arguments of d's family.
func (d *density) arguments(call *syntax.Call) []*value {
	names := make([]string, len(d.family.parameters))
	for i, p := range d.family.parameters {
		names[i] = p.name
	}
	d.needArguments(call, d.name+"("+strings.Join(names, ", ")+")")
	args := make([]*value, len(call.Args))
	for i, arg := range call.Args {
		args[i] = d.plain(arg)
		d.checkKnown(d.family.parameters[i], arg, args[i])
	}
	return args
}

// reset clears the terms, so that d can be built again.
func (d *density) reset() {
	d.terms, d.normaliser, d.guards, d.scales, d.scaleIndex = nil, 0, nil, nil, nil
}

// checkKnown refuses a parameter that is invalid by its numbers and data alone.
func (d *density) checkKnown(p parameter, e syntax.Expr, v *value) {
	for row, x := range v.numbers {
		if p.domain.holds(x) {
			continue
		}
		if v.rows == 0 {
			d.fail("it must be "+p.domain.words, "the %s of %s is %v", p.name, d.name, x)
		}
		place, number := v.rowPlace(row, d.formula.Place)
		throw(place.Errorf("row %d of %s is %v, but the %s of %s must be %s", number, d.show(e), x, p.name, d.name, p.domain.words).
			Fix("correct or remove the row"))
	}
}

// observe adds the density of a sample whose parameters are args.
func (d *density) observe(s sample, args []formula.Node) {
	d.guardAll(args)
	d.family.logDensity(d, s, args)
}

// guardAll makes the density undefined where a parameter is invalid. A
// parameter may reach the edge of its domain.
func (d *density) guardAll(args []formula.Node) {
	g := d.g
	for i, p := range d.family.parameters {
		if r := g.Range(args[i]); r.Lo < p.domain.least {
			d.guard(g.Compare(formula.GreaterOrEqual, d.signOf(args[i]), g.Const(p.domain.least)), "the %s of %s is negative", p.name, d.name)
		}
		if r := g.Range(args[i]); r.Hi > p.domain.most {
			d.guard(g.Compare(formula.LessOrEqual, args[i], g.Const(p.domain.most)), "the %s of %s is above %v", p.name, d.name, p.domain.most)
		}
	}
}

// signOf returns a node with the sign of n. In array form that of a*exp(z) is a, which
// spares a test of every row.
func (d *density) signOf(n formula.Node) formula.Node {
	if factors := d.g.Factors(n); d.arrays != nil && len(factors) == 2 {
		for i, factor := range factors {
			if _, isExp := d.g.Argument(formula.Exp, factor); isExp {
				return factors[1-i]
			}
		}
	}
	return n
}

func (d *density) guard(valid formula.Node, fault string, args ...any) {
	if d.is(valid, 0) {
		d.fail("check its parameters and the ranges", "%s for every value of the unknowns", fmt.Sprintf(fault, args...))
	}
	if !d.is(valid, 1) {
		d.guards = append(d.guards, guard{valid, fmt.Sprintf(fault, args...)})
	}
}

// validity returns a node that is 0 where all guards hold, and NaN elsewhere.
func (c *compiler) validity(guards []guard) formula.Node {
	g := c.g
	valid := g.Const(1)
	if guards == nil {
		return g.Const(0)
	}
	for _, guard := range guards {
		valid = g.And(valid, guard.valid)
	}
	return g.Where(valid, g.Const(0), g.Const(math.NaN()))
}

// add adds terms to the log-density.
func (d *density) add(terms ...formula.Node) { d.terms = append(d.terms, terms...) }

// normalise adds a term that may be a constant.
func (d *density) normalise(term formula.Node) {
	if x, fixed := d.g.Constant(term); fixed && !d.enclosesConstants {
		d.normaliser += x
	} else {
		d.add(term)
	}
}

// only returns term where the event holds, and -Inf elsewhere.
func (d *density) only(event, term formula.Node) formula.Node {
	if d.is(event, 1) {
		return term
	}
	return d.g.Where(event, term, d.g.Const(math.Inf(-1)))
}

// positive returns term where x is above 0, and -Inf where x is 0.
func (d *density) positive(x, term formula.Node) formula.Node {
	if d.g.Range(x).Lo > 0 {
		return term
	}
	return d.only(d.g.Compare(formula.Greater, x, d.g.Const(0)), term)
}

func (d *density) scale(by float64, n formula.Node) formula.Node { return d.g.Mul(d.g.Const(by), n) }

func (d *density) sum(nodes ...formula.Node) formula.Node { return d.g.Sum(nodes) }

// decay returns n*log(rate) - amount*rate, for n and amount not below 0. Both
// terms are infinite where the rate is, so there it is capped by
//
//	n*(log(2n/amount) - 1) - amount*rate/2,
//
// which adds the greatest value of n*log(rate) - amount*rate/2 to the other half.
func (d *density) decay(n, amount, rate, logRate formula.Node) formula.Node {
	g := d.g
	loss := g.Mul(amount, rate)
	term := g.Sub(d.times(n, logRate), loss)
	if d.is(n, 0) || !math.IsInf(g.Range(rate).Hi, 1) {
		return term
	}
	peak := d.times(n, g.Sub(g.Apply(formula.Log, g.Div(d.scale(2, n), amount)), g.Const(1)))
	return g.Cap(d.sum(term), g.Sub(peak, d.scale(0.5, loss)))
}

// A scaleGroup holds rows with the log-density -log(scale) - misfit/scale^power.
// They are pooled so that one row that fits well cannot hide how fast the others
// fall as the scale goes to 0.
type scaleGroup struct {
	scale   formula.Node
	power   float64
	rows    float64
	misfits []formula.Node
}

func (d *density) addScaled(scale formula.Node, power, rows float64, misfit formula.Node) {
	group := d.scaleIndex[scale]
	if group == nil {
		if d.scaleIndex == nil {
			d.scaleIndex = map[formula.Node]*scaleGroup{}
		}
		group = &scaleGroup{scale: scale, power: power}
		d.scaleIndex[scale], d.scales = group, append(d.scales, group)
	}
	group.rows += rows
	group.misfits = append(group.misfits, misfit)
}

func (d *density) closeScale(group *scaleGroup) {
	g := d.g
	misfit, logScale := total(g, group.misfits), d.log(group.scale)
	rate := g.Pow(group.scale, g.Const(-group.power))
	if _, fixed := g.Constant(group.scale); fixed {
		d.normalise(d.scale(-group.rows, logScale))
		d.add(g.Neg(g.Mul(misfit, rate)))
		return
	}
	term := d.decay(g.Const(group.rows/group.power), misfit, rate, d.scale(-group.power, logScale))
	if _, isExp := g.Argument(formula.Exp, group.scale); !isExp && !(g.Range(misfit).Lo > 0) {
		term = d.positive(group.scale, term) // the cap cannot settle a perfect fit at scale 0
	}
	d.add(term)
}

// close returns the log-density.
func (d *density) close() formula.Node {
	for _, group := range d.scales {
		d.closeScale(group)
	}
	constant := d.g.Const(d.normaliser)
	if d.enclosesConstants && d.normaliser != 0 { // it is then one short formula's value
		slack := 0x1p-49 * math.Abs(d.normaliser)
		constant = d.g.Enclosed(d.normaliser, interval.Interval{Lo: d.normaliser - slack, Hi: d.normaliser + slack})
	}
	return total(d.g, append(d.terms, constant, d.validity(d.guards)))
}
