// Package model compiles a study's formulas: its log-likelihood, its log-prior and
// its quantities. One reading of names, functions and distributions gives two forms.
// A [Model] unrolls every row into a graph of scalars, on which bounds are proven.
// A [Joint] keeps vectors whole, at any size, for fits and posteriors.
//
// A formula keeps the order of operations in which it was written. Arithmetic
// among numbers and data alone is done in float64. A Model's
// log-likelihood is rearranged, with every rounding enclosed, into a form that is
// cheap to evaluate and tight to bound.
package model

import (
	"cmp"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/study"
)

// A study past one of these limits has no [Model]. Rows that share their parameters,
// and the rows of a linear model with normal errors, do not count.
const (
	// MaxUnrolledRows limits the rows of a formula that must be built one by one.
	MaxUnrolledRows = 200_000
	// MaxNodes limits the size of the graph.
	MaxNodes = 2_000_000
	// MaxElements limits a vector that is unrolled.
	MaxElements = 32
	// MaxScalars limits the elements of all unknowns together.
	MaxScalars = 1000
)

// A Model is a study, or one point of its sweep, compiled. Variable i of its
// graph is scalar i of [study.Study.Scalars]; any further variables are those of
// [Model.PointMasses]. It is not safe for concurrent use.
type Model struct {
	*Parsed
	Graph *formula.Graph
	// LogLikelihood is the log of the data's density, with its constants. It is
	// 0 without a likelihood, -Inf where the data are impossible, and NaN where
	// a parameter is invalid.
	LogLikelihood formula.Node
	// LogPrior is the log of the prior's density within the ranges, up to a
	// constant. Unknowns without a prior are flat, so it may be improper.
	LogPrior formula.Node
	// HasPrior reports that the study gives some unknown a prior.
	HasPrior bool
	// NoReference, if not empty, says why LogPrior must not be used.
	NoReference string
	Quantities  []Quantity
	Candidates  []Candidate

	compiler *compiler
	// uses holds the likelihood's lines, the prior's, the quantities and the candidates.
	uses []Use
	// factors holds the prior of each scalar that has one.
	factors []factor
}

// A Quantity is a property of the posterior distribution of Node.
type Quantity struct {
	Name, Text string
	// Kind is Mean, Variance, Deviation, Quantile or Evidence.
	Kind Kind
	// Node is 0 or 1 for a probability, and 1 for the evidence.
	Node formula.Node
	// Level is the probability of a Quantile.
	Level float64
}

// Compile parses and compiles a study; of a sweep, its first point. Its error
// is a [*study.Error].
func Compile(s *study.Study) (*Model, error) {
	p, err := Parse(s)
	if err != nil {
		return nil, err
	}
	return p.Compile(0)
}

// Compile compiles one point of the study's sweep. Without a sweep, the only
// point is 0. Its error is a [*study.Error].
func (p *Parsed) Compile(point int) (*Model, error) { return p.CompileAt(p.Study.Sweep.At(point)) }

// CompileAt is [Parsed.Compile] for any values of the sweep's axes.
func (p *Parsed) CompileAt(swept []float64) (_ *Model, err error) {
	if err := p.checkUnrollable(); err != nil {
		return nil, err
	}
	defer catch(&err)
	scalars := p.unroll()
	c := p.newCompiler(slices.Clone(scalars.variables), swept)
	c.unrolling = scalars
	g := c.g
	c.calls = &callSet{running: &running{}}
	c.placeUnknowns()
	c.inferOutputs()
	c.calls.list = nil // any that the inference made had no length yet
	m := &Model{Parsed: p, Graph: g, HasPrior: len(p.priors) > 0, compiler: c}

	var lines, priors []formula.Node
	for _, line := range p.likelihood {
		use := c.likelihood(line)
		lines, m.uses = append(lines, use.Node), append(m.uses, use)
	}
	for _, prior := range p.priors {
		for _, f := range c.prior(prior) {
			m.factors, m.uses, priors = append(m.factors, f), append(m.uses, f.use), append(priors, f.logDensity)
			m.NoReference = cmp.Or(m.NoReference, f.obstacle)
		}
	}
	m.LogLikelihood, m.LogPrior = total(g, lines), total(g, priors)
	for _, f := range p.quantities {
		q := c.quantity(f)
		m.Quantities, m.uses = append(m.Quantities, q), append(m.uses, Use{Entry: f.Entry, Node: q.Node})
	}
	for _, f := range p.candidates {
		candidate, use := c.candidate(f)
		m.Candidates, m.uses = append(m.Candidates, candidate), append(m.uses, use)
	}
	return m, nil
}

// checkUnrollable refuses unknowns that are too many for one graph of scalars.
func (p *Parsed) checkUnrollable() *study.Error {
	const remedy = "use fewer, or give a large vector a linear model, normal noise and a Gaussian prior, so that it is integrated out"
	scalars := 0
	for _, u := range p.Study.Unknowns {
		if u.Size > MaxElements {
			return u.Place.Errorf("%s has %d elements, and bounds can treat at most %d one by one", u.Name, u.Size, MaxElements).Fix(remedy)
		}
		if scalars += max(u.Size, 1); scalars > MaxScalars {
			return u.Place.Errorf("the unknowns have more than %d elements in all, the most that bounds can treat one by one", MaxScalars).Fix(remedy)
		}
	}
	return nil
}

func (p *Parsed) newCompiler(variables []formula.Variable, swept []float64) *compiler {
	return &compiler{Parsed: p, g: formula.NewGraph(variables), swept: swept, defined: make([]*value, len(p.defines)), operators: map[operatorKey]forward{}}
}

// total adds up nodes. It does so in groups, because the enclosure of a
// constant that is summed term by term widens with every term.
func total(g *formula.Graph, nodes []formula.Node) formula.Node {
	const group = 256
	switch {
	case len(nodes) == 0:
		return g.Const(0)
	case len(nodes) == 1:
		return nodes[0]
	case len(nodes) <= group:
		return g.Sum(nodes)
	}
	var sums []formula.Node
	for ; len(nodes) > 0; nodes = nodes[min(group, len(nodes)):] {
		sums = append(sums, g.Sum(nodes[:min(group, len(nodes))]))
	}
	return g.Sum(sums)
}
