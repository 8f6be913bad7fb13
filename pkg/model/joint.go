package model

import (
	"cmp"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// A Joint is a study, or one point of its sweep, as functions of one flat vector x
// that holds all the unknowns in the study's order, images row by row. It is
// read-only and may be shared; each [Evaluator] serves one goroutine.
type Joint struct {
	*Parsed
	// Swept holds the values of the sweep's axes.
	Swept []float64
	// Dim is the length of x.
	Dim int
	// Blocks holds the unknowns, and Order their indices with parents before children.
	Blocks []Block
	Order  []int
	// Lines holds the likelihood. Altered is set if it no longer has the study's own
	// observations, after [Joint.WithData] or [Joint.Repeated].
	Lines   []Line
	Altered bool
	// Supports holds the constraints that are switched on, and are plain events.
	Supports               []Support
	Quantities, Candidates []Statistic
	// Externals holds the external models that any of these call, with Outputs set
	// wherever their use fixes it.
	Externals []study.Model
	// LogLikelihood, LogPrior and LogPosterior are for [Evaluator.Log]. The last is the
	// sum of the others where the Supports hold, and -Inf elsewhere.
	LogLikelihood, LogPrior, LogPosterior *Expr

	compiler *compiler
	// logSupport, if there are Supports, is 0 where all hold and -Inf elsewhere.
	logSupport *Expr
	// condensed gives the Joint that [Joint.Condensed] copies.
	condensed  func() *Joint
	simulators map[string]Simulator
}

// A Block is an unknown, and its place in x.
type Block struct {
	study.Unknown
	// Len is 1 for a scalar.
	Offset, Len int
	Prior       Prior
}

// Of returns the block's part of x.
func (b *Block) Of(x []float64) []float64 { return x[b.Offset : b.Offset+b.Len : b.Offset+b.Len] }

// The families of laws that a study does not name.
const (
	// Flat is the prior of an unknown that is given none.
	Flat = "flat"
	// Written is a line of the likelihood that gives its log, which is its one argument.
	Written = study.LogFormula
)

// A Law is a distribution as written.
type Law struct {
	// Family is a name such as "normal", "mixture" or "gmrf", or Flat or Written.
	Family string
	// Len is the number of values in one outcome.
	Len int
	// Args holds the arguments in the order written, each a scalar or of length Len. A
	// mixture has its weight there, and its distributions in Parts.
	Args  []*Expr
	Parts []*Law

	// Mean is set for mvnormal, and for a field such as m + gmrf(d), whose family is Field.
	Mean  *Expr
	Field field.Prior
	// The covariance of mvnormal is the scalar Args[1] times Matrix, whose factor is Covariance.
	Matrix     *mat.SymDense
	Covariance *field.Dense

	entry  study.Entry
	family *family
}

// A Statistic is a quantity, or a candidate for the next experiment.
type Statistic struct {
	study.Entry
	// Kind is Mean, Variance, Deviation, Quantile or Evidence.
	Kind Kind
	// Of is the f of E[f] and its kin, which may be a vector. Event tells that it is 0 or 1.
	Of    *Expr
	Event bool
	// Level is the probability of a Quantile.
	Level float64
	// Observation is set, in place of the rest, for a candidate that is one.
	Observation *Law
}

// Joint compiles the study at some values of its sweep's axes. Its error is a [*study.Error].
func (p *Parsed) Joint(swept []float64) (_ *Joint, err error) {
	defer catch(&err)
	c := p.newArrayCompiler(swept)
	j := &Joint{Parsed: p, Swept: swept, compiler: c}
	for i := range p.defines {
		c.definition(i)
	}
	for _, line := range p.likelihood {
		j.Lines = append(j.Lines, c.line(line, c.observations(line), 1))
	}
	priors := make([]*Expr, 0, len(p.Study.Unknowns))
	j.Blocks = make([]Block, 0, len(p.Study.Unknowns))
	for i, u := range p.Study.Unknowns {
		b := Block{Unknown: u, Offset: j.Dim, Len: max(u.Size, 1), Prior: c.blockPrior(i)}
		c.limit(b.Prior.LogDensity, i)
		j.Blocks, j.Dim, priors = append(j.Blocks, b), j.Dim+b.Len, append(priors, b.Prior.LogDensity)
	}
	for i := range j.Blocks {
		j.order(i)
	}
	for i, f := range p.Constraints {
		if !p.Study.Constraints[i].Off && p.IsSupport(f) {
			j.Supports = append(j.Supports, c.support(f))
		}
	}
	for _, c.formula = range p.quantities {
		if c.isEvidence(c.formula.Expr) {
			j.Quantities = append(j.Quantities, Statistic{Entry: c.formula.Entry, Kind: Evidence})
		} else {
			j.Quantities = append(j.Quantities, c.arrayStatistic(c.summary("quantity")))
		}
	}
	for _, c.formula = range p.candidates {
		j.Candidates = append(j.Candidates, c.arrayCandidate())
	}
	j.LogPrior, j.logSupport = j.Sum(priors...), c.logSupport(j.Supports)
	j.total()
	j.findExternals()
	return j, nil
}

// order adds a block to Order, after its parents.
func (j *Joint) order(block int) {
	if !slices.Contains(j.Order, block) {
		for _, parent := range j.Blocks[block].Prior.Parents {
			j.order(parent)
		}
		j.Order = append(j.Order, block)
	}
}

// total sets the log-likelihood and the log-posterior.
func (j *Joint) total() {
	var lines []*Expr
	for _, line := range j.Lines {
		lines = append(lines, line.LogDensity)
	}
	gate := []*Expr{j.LogPrior}
	if j.logSupport != nil {
		gate = append(gate, j.logSupport)
	}
	j.LogLikelihood, j.LogPosterior = j.Sum(lines...), j.Sum(append(lines, gate...)...)
	if len(j.LogLikelihood.externals) > 0 {
		j.LogPosterior.gate = j.Sum(gate...)
	}
	j.condensed = sync.OnceValue(j.condense)
}

func (j *Joint) findExternals() {
	called := slices.Clip(j.LogPosterior.externals)
	for _, s := range slices.Concat(j.Quantities, j.Candidates) {
		for _, e := range append(s.Observation.exprs(), s.Of) {
			if e != nil {
				called = append(called, e.externals...)
			}
		}
	}
	for i, m := range j.Study.Models {
		if slices.Contains(called, m.Name) {
			if outputs, atLeast := j.compiler.outputs[i].length(m); !atLeast {
				m.Outputs = outputs
			}
			j.Externals = append(j.Externals, m)
		}
	}
}

// exprs returns the arguments of l and of every law within it, and their means.
func (l *Law) exprs() (exprs []*Expr) {
	if l == nil {
		return nil
	}
	if exprs = slices.Clone(l.Args); l.Field != nil {
		exprs = append(exprs, l.Mean)
	}
	for _, part := range l.Parts {
		exprs = append(exprs, part.exprs()...)
	}
	return exprs
}

func (c *compiler) arrayStatistic(v *value) Statistic {
	return Statistic{Entry: c.formula.Entry, Kind: v.kind, Of: c.expr(v), Event: c.g.IsEvent(v.node), Level: v.level}
}

func (c *compiler) arrayCandidate() (s Statistic) {
	e := c.formula.Expr
	if call, ok := e.(*syntax.Call); !ok || !c.observes(call) {
		s = c.arrayStatistic(c.learned())
		c.checkTelling(len(s.Of.blocks) > 0)
		return s
	}
	var law Law
	if l := c.vectorLaw(e, nil); l != nil {
		law = l.export(l.matrix.width)
	} else {
		d, args := c.newDensity(e)
		law = c.export(d, args, nil, c.commonShape(args).rows)
	}
	c.checkTelling(slices.ContainsFunc(law.Args, func(arg *Expr) bool { return len(arg.blocks) > 0 }))
	return Statistic{Entry: c.formula.Entry, Observation: &law}
}

// export returns the law of a variable with so many rows.
func (c *compiler) export(d *density, args []*value, parts []*law, rows int) Law {
	l := Law{Family: d.name, Len: max(rows, 1), entry: c.formula.Entry, family: d.family}
	for _, arg := range args {
		l.Args = append(l.Args, c.expr(arg))
	}
	for _, part := range parts {
		l.Parts = append(l.Parts, new(c.export(part.density, part.args, part.parts, rows)))
	}
	return l
}

func (l *vectorLaw) export(rows int) Law {
	law := l.compiler.export(l.density, l.args, nil, rows)
	if law.Field, law.Covariance = l.field, l.covariance; l.field != nil {
		law.Mean = l.expr(l.mean)
	} else {
		law.Mean, law.Matrix = law.Args[0], mat.NewSymDense(l.matrix.width, l.matrix.numbers)
	}
	return law
}

// Using returns a copy of j whose evaluators call the simulators. The keys are the
// models' names in the study. Expressions of j serve the copy too.
func (j *Joint) Using(simulators map[string]Simulator) *Joint {
	bound := *j
	bound.simulators = simulators
	return &bound
}

// ExactGradients reports whether every external model has a simulator with a gradient.
// If not, derivatives through them are differences, taken within the ranges.
func (j *Joint) ExactGradients() bool {
	return !slices.ContainsFunc(j.Externals, func(m study.Model) bool { return !j.hasGradient(m.Name) })
}

func (j *Joint) hasGradient(model string) bool {
	_, ok := j.simulators[model].(GradientSimulator)
	return ok
}

// Ranges returns the ends of each element of x.
func (j *Joint) Ranges() (low, high []float64) {
	low, high = make([]float64, j.Dim), make([]float64, j.Dim)
	for _, b := range j.Blocks {
		fill(b.Of(low), b.Low)
		fill(b.Of(high), b.High)
	}
	return low, high
}

// Name returns the name of x[i], such as u[3][4].
func (j *Joint) Name(i int) string {
	b := &j.Blocks[j.compiler.blockAt(i)]
	return b.ElementName(i - b.Offset)
}

// blockAt returns the block that holds x[i].
func (c *compiler) blockAt(i int) int {
	next, _ := slices.BinarySearchFunc(c.arrays.spans, i+1, func(s array.Span, i int) int { return cmp.Compare(s.Offset, i) })
	return next - 1
}

// Formula compiles a formula of the study's names. Its error is a [*study.Error].
func (j *Joint) Formula(text string) (_ *Expr, err error) {
	defer catch(&err)
	c := j.compiler.fork()
	c.formula = parseEntry(study.Entry{Text: text, Place: j.Study.Place})
	return c.expr(c.plain(c.formula.Expr)), nil
}

// Unknown returns a block as an expression.
func (j *Joint) Unknown(block int) *Expr { return j.compiler.expr(j.compiler.unknown(block)) }

// Join returns the elements of some expressions, end to end. One program computes them all.
func (j *Joint) Join(parts ...*Expr) *Expr {
	nodes := make([]*array.Node, len(parts))
	for i, part := range parts {
		nodes[i] = part.node
	}
	return j.compiler.wrap(array.Join(nodes...))
}

var zero = array.Const(0)

// Sum returns the sum of scalars, such as the log-densities of some lines and priors.
func (j *Joint) Sum(terms ...*Expr) *Expr {
	e, blocks := &Expr{compiler: j.compiler, node: zero}, make([]int, 0, 16)
	for _, term := range terms {
		e.node, e.externals, blocks = array.Add(e.node, term.node), append(e.externals, term.externals...), append(blocks, term.blocks...)
		j.compiler.limit(e, term.limits...)
	}
	e.blocks = j.compiler.blockSet(blocks)
	return e
}
