package linear

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/gaussian"
)

const (
	// functionalWork limits the solves for one quantity, though a few are always allowed.
	functionalWork, fewFunctionals = 3e11, 4
	// So many elements are integrated, of a function of one functional and of two.
	mostSingles, mostPairs = 4096, 16
)

// quantity returns a statistic in closed form or by quadrature. Its Value is nil if it is left to draws.
func (p *Posterior) quantity(ctx context.Context, s model.Statistic) (q summary.Quantity, err error) {
	if s.Kind == model.Evidence {
		if p.logEvidence == nil {
			return summary.Quantity{Value: []float64{math.NaN()}, Reason: p.whyNoEvidence}, nil
		}
		return summary.Quantity{Value: []float64{math.Exp(p.logEvidence.Value)}}, nil
	}
	q.Vector = !s.Of.IsScalar()
	at := p.model.at(p.model.Joint.Evaluator(), p.Mean)
	if s.Of.Affine(at.Blocks) {
		q.Value, err = p.affineStatistic(ctx, at, s)
		return q, err
	}
	outline, ok := s.Of.Split(at.Blocks)
	if !ok {
		return p.termByTerm(ctx, s)
	}
	var random []int
	inputs := make([][]float64, len(outline.Parts))
	for i, part := range outline.Parts {
		if inputs[i] = slices.Repeat(at.v.Value(part, p.Mean), s.Of.Len()/part.Len()); part.DependsOn(at.Blocks...) {
			random = append(random, i)
		}
	}
	f := &function{Outline: outline, random: random}
	steps := s.Kind == model.Mean && f.findSteps()
	var roots [][]float64
	switch n := s.Of.Len(); {
	case len(random) == 1 && (steps || n <= mostSingles):
		variances, err := p.variancesOf(ctx, at, outline.Parts[random[0]])
		for i := 0; i < n && variances != nil; i++ {
			roots = append(roots, []float64{math.Sqrt(variances[i%len(variances)])})
		}
		if err != nil {
			return q, err
		}
	case len(random) == 2 && n <= mostPairs && p.affords(2*n):
		if roots, err = p.pairs(ctx, at, outline.Parts[random[0]], outline.Parts[random[1]], n); err != nil {
			return q, err
		}
	}
	for i, root := range roots {
		e := element{function: f, root: root}
		for _, input := range inputs {
			e.centre = append(e.centre, input[i])
		}
		if steps {
			q.Value = append(q.Value, e.chance())
			continue
		}
		found, settled, err := e.statistic(ctx, s)
		if !settled || f.evaluations > mostEvaluations && i+1 < len(roots) {
			return summary.Quantity{Vector: q.Vector}, err
		}
		if q.Value, q.Error = append(q.Value, found.Value), append(q.Error, found.Error); found.Reason != "" {
			q.Reason = found.Reason
		}
	}
	if f.trimmed {
		p.notes = append(p.notes, fmt.Sprintf("%s leaves out the posterior beyond %d standard deviations, where its formula is undefined or has a pole", s.Name, farTail))
	}
	return q, nil
}

// termByTerm is [Posterior.quantity] for what is not a formula of a few functionals, but may be a sum of such.
func (p *Posterior) termByTerm(ctx context.Context, s model.Statistic) (summary.Quantity, error) {
	terms, divisor := Summands(p.model.Joint, s)
	if terms == nil || terms.IsScalar() {
		return summary.Quantity{Vector: !s.Of.IsScalar()}, nil
	}
	s.Of = terms
	q, err := p.quantity(ctx, s)
	for _, each := range []*summary.Numbers{&q.Value, &q.Error} {
		if *each != nil {
			*each = []float64{floats.Sum(*each) / divisor}
		}
	}
	q.Vector = false
	return q, err
}

func (p *Posterior) affineStatistic(ctx context.Context, at point, s model.Statistic) ([]float64, error) {
	means := slices.Clone(at.v.Value(s.Of, p.Mean))
	if s.Kind == model.Mean {
		return means, nil
	}
	values, err := p.variancesOf(ctx, at, s.Of)
	if values == nil || s.Kind == model.Variance {
		return values, err
	}
	for i, v := range values {
		values[i] = math.Sqrt(v)
	}
	if s.Kind == model.Quantile {
		floats.AddScaledTo(values, means, distuv.UnitNormal.Quantile(s.Level), values)
	}
	return values, err
}

func (p *Posterior) affords(functionals int) bool {
	return functionals <= fewFunctionals || float64(functionals)*p.Work <= functionalWork
}

// variancesOf returns those of an affine expression, or nil if they would take too long.
func (p *Posterior) variancesOf(ctx context.Context, at point, e *model.Expr) ([]float64, error) {
	if b, whole := e.Block(); whole && p.variances != nil {
		return slices.Clone(p.model.Joint.Blocks[b].Of(p.variances)), nil
	}
	if !p.affords(e.Len()) || p.Form == gaussian.Iterative && e.Len() > 8*fewFunctionals {
		return nil, nil
	}
	f, _ := at.affine(e, e.Len())
	return p.VariancesOf(ctx, f)
}

// pairs returns, for each of n elements, the lower triangle of the root of the covariance of two affine expressions.
func (p *Posterior) pairs(ctx context.Context, at point, first, second *model.Expr, n int) (roots [][]float64, _ error) {
	a, _ := at.affine(first, n)
	b, _ := at.affine(second, n)
	c, err := p.Covariance(ctx, operator.Stack{a, b})
	if err != nil {
		return nil, err
	}
	for i := range n {
		sd, shared := math.Sqrt(max(c.At(i, i), 0)), 0.0
		if sd > 0 {
			shared = c.At(i, n+i) / sd
		}
		own := c.At(n+i, n+i) - shared*shared
		if own < 1e-14*c.At(n+i, n+i) { // the two are one, but for rounding
			own = 0
		}
		roots = append(roots, []float64{sd, shared, math.Sqrt(own)})
	}
	return roots, nil
}

// function is a formula of a few functionals, which are its random variables, and of constants.
type function struct {
	*model.Outline
	random []int
	// An event that is a step function of one functional has a tape of itself and of its pivots, which
	// have these slopes.
	tape     *formula.Evaluator
	switches []formula.Switch
	slopes   []float64

	evaluations int64
	trimmed     bool
}

// findSteps reports whether the function is an event that only compares one functional with constants.
func (f *function) findSteps() bool {
	g := f.Graph
	if len(f.random) != 1 || !g.IsEvent(f.Node) {
		return false
	}
	g = g.Clone()
	variable, outputs := g.Var(f.random[0]), []formula.Node{f.Node}
	f.switches = g.Switches(f.Node)
	for _, s := range f.switches {
		_, terms := g.Linear(s.Pivot)
		slope := 0.0
		for _, term := range terms {
			if term.Node == variable {
				slope = term.Coef
			} else if g.Variables(term.Node).Has(f.random[0]) {
				return false
			}
		}
		f.slopes, outputs = append(f.slopes, slope), append(outputs, s.Pivot)
	}
	f.tape = g.Tape(outputs...).Evaluator()
	return true
}

// chance returns the probability of an event for which findSteps holds.
func (e element) chance() (sum float64) {
	sd, x := e.root[0], slices.Clone(e.centre)
	values := e.tape.At(x)
	if sd == 0 {
		return values[0]
	}
	edges := []float64{math.Inf(-1), math.Inf(1)}
	for k, s := range e.switches {
		if e.slopes[k] != 0 {
			edges = append(edges, (s.Threshold-values[1+k])/e.slopes[k]/sd)
		}
	}
	slices.Sort(edges)
	for k, high := range edges[1:] {
		// Beyond 40 there is no mass, and the nearer tail keeps a small chance's digits.
		low, high := max(edges[k], -40), min(high, 40)
		if low >= high {
			continue
		}
		x[e.random[0]] = e.centre[e.random[0]] + sd*(low+high)/2
		if low+high > 0 {
			low, high = -high, -low
		}
		sum += e.tape.At(x)[0] * (distuv.UnitNormal.CDF(high) - distuv.UnitNormal.CDF(low))
	}
	return sum
}
