package model

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
)

// A Candidate is something that an experiment could find out: a statistic of the
// prior or, if Observation is set, one more observation.
type Candidate struct {
	Formula
	// Kind is Mean, Variance or Deviation for a statistic, and Node is the f in its brackets.
	Kind Kind
	Node formula.Node

	Observation *Observation
}

// An Observation is the distribution of a number that is yet to be seen.
type Observation struct {
	// Family is a name such as "normal", and Parameters are in the order written.
	Family     string
	Parameters []formula.Node
	// Whatever the parameters, an outcome lies from Least to Most, and is an integer if Whole.
	Whole       bool
	Least, Most float64

	density *density
}

// LogDensity returns the log of the density or probability of an outcome, with
// its constants, as a function of the unknowns.
func (o *Observation) LogDensity(outcome float64) formula.Node {
	return o.density.logDensityOf(outcome, o.Parameters)
}

// LogSurvival returns the log of the probability of an outcome above y, for a
// family in which a formula gives it.
func (o *Observation) LogSurvival(y float64) (_ formula.Node, ok bool) {
	if survivals[o.Family] == nil {
		return 0, false
	}
	return o.density.logSurvivalOf(y, o.Parameters), true
}

// logDensityOf is logDensityAt for any number.
func (d *density) logDensityOf(y float64, args []formula.Node) formula.Node {
	if !d.family.outcomes.holds(y) {
		return d.g.Const(math.Inf(-1))
	}
	return d.logDensityAt(d.g.Const(y), args)
}

func (c *compiler) candidate(f Formula) (Candidate, Use) {
	c.formula = f
	candidate := Candidate{Formula: f}
	var use Use
	var nodes []formula.Node
	if call, ok := f.Expr.(*syntax.Call); ok && c.observes(call) {
		d, args := c.newDensity(call)
		for i, arg := range args {
			c.scalar(call.Args[i], arg)
		}
		nodes = c.nodes(args, 0)
		outcomes := d.family.outcomes
		d.logDensityOf(outcomes.example(), nodes) // finds the guards, and any fault
		use = c.parameterUse(d.guards, nodes)
		candidate.Observation = &Observation{Family: d.name, Parameters: nodes, Whole: outcomes.whole, Least: outcomes.least, Most: outcomes.most, density: d}
	} else {
		v := c.scalar(f.Expr, c.learned())
		candidate.Kind, candidate.Node = v.kind, v.node
		use, nodes = Use{Entry: f.Entry, Node: v.node}, []formula.Node{v.node}
	}
	c.checkTelling(c.varies(nodes...))
	return candidate, use
}

// observes reports whether a candidate that is a call is a distribution.
func (c *compiler) observes(call *syntax.Call) bool {
	return !c.Callable(call.Name) && !statistics[call.Name].isStatistic()
}

// learned lowers a candidate that is a statistic of the prior.
func (c *compiler) learned() *value {
	v := c.summary("candidate")
	if v.kind == Quantile {
		c.fail("ask for a probability, as in P[x > 1]", "the candidate %s is a quantile", c.formula.Name)
	}
	return v
}

func (c *compiler) checkTelling(varies bool) {
	if !varies {
		c.fail("name an unknown in it, as in E[x^2] or normal(x, 0.1)", "the candidate %s depends on no unknown, so it could tell nothing", c.formula.Name)
	}
}
