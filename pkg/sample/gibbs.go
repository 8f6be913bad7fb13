package sample

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/gaussian"
	"github.com/bip/bip/pkg/solver/mcmc"
)

const (
	// mostHyperparameters is the most that Gibbs steps are suggested for.
	mostHyperparameters = 10
	// widestBand is the widest precision matrix that is quicker to factor than to iterate with.
	widestBand = 150
)

// A drawnField is the unknowns that a Gibbs step draws whole, given the others.
// Either they are Gaussian, or it is one unknown whose prior is a scale mixture of Gaussians.
type drawnField struct {
	blocks []int
	size   int
	// gaussian is nil for a scale mixture.
	gaussian  *linear.Model
	collapsed *linear.Collapsed
	posterior *model.Expr
}

// A fieldDrawer overwrites the field in x with a draw, given the rest of x.
type fieldDrawer interface {
	Draw(ctx context.Context, x []float64, rng *rand.Rand) error
}

// findField returns the largest field of a study, or nil.
func findField(j *model.Joint) (f *drawnField) {
	if len(j.Externals) > 0 {
		return nil
	}
	if blocks := linear.Field(j, mcmc.Range(0, len(j.Blocks))); blocks != nil {
		if m, err := linear.Conditional(j, blocks); err == nil {
			f = &drawnField{blocks: blocks, size: m.Size, gaussian: m}
		}
	}
	for b, block := range j.Blocks {
		if (f == nil || block.Len > f.size) && mixesScales(j, b) {
			f = &drawnField{blocks: []int{b}, size: block.Len}
		}
	}
	if f != nil && j.Dim-f.size > mostDense {
		return nil
	}
	return f
}

// mixesScales reports whether a block is Gaussian given the scales of its Laplace terms.
func mixesScales(j *model.Joint, b int) bool {
	block := j.Blocks[b]
	_, sparse := block.Prior.Field.(field.Sparse)
	return sparse && !block.Integer && math.IsInf(block.Low, -1) && math.IsInf(block.High, 1) &&
		!slices.ContainsFunc(j.Blocks, func(child model.Block) bool { return slices.Contains(child.Prior.Parents, b) }) &&
		!slices.ContainsFunc(j.Supports, func(s model.Support) bool { return s.Event.DependsOn(b) }) &&
		!slices.ContainsFunc(j.Lines, func(l model.Line) bool {
			return l.LogDensity.DependsOn(b) &&
				(l.Family != "normal" || l.UnknownSD || l.Censored != nil || !l.Args[0].Affine([]int{b}) || l.Args[1].DependsOn(b))
		})
}

// pays reports whether Gibbs steps are likely to beat NUTS.
func (f *drawnField) pays(j *model.Joint) bool {
	if j.Dim-f.size > mostHyperparameters {
		return false
	}
	if f.gaussian == nil {
		return f.size <= mostDense
	}
	// NUTS too would factor a field whose correlations are unknown.
	if slices.ContainsFunc(f.blocks, func(b int) bool { return correlationsUnknown(&j.Blocks[b].Prior.Law) }) {
		return true
	}
	_, scales := f.gaussian.Scaling()
	return scales && f.size >= 16 && f.size <= mostDense
}

// prepare does the work that all chains share, and returns how to chart the other unknowns.
func (f *drawnField) prepare(j *model.Joint) (chartOptions, error) {
	options := chartOptions{held: f.blocks}
	if f.gaussian == nil {
		return options, nil
	}
	c, err := newChart(j, options)
	if err != nil {
		return options, err
	}
	s := c.space(j)
	z := make([]float64, s.Dim())
	if err := s.search(s.prior, candidates, rand.New(newSource(0, 0)), z); err != nil {
		return options, err
	}
	s.forward(z)
	if f.collapsed, err = f.gaussian.Collapse(context.Background(), s.x); err != nil {
		return options, err
	}
	problem, err := f.gaussian.Problem(s.eval, s.x)
	if err != nil {
		return options, err
	}
	if form, _ := formFor(problem, f.size); f.cheap() || form != gaussian.Iterative {
		options.integrated, f.posterior = f.collapsed, j.Sum(j.LogLikelihood, j.LogPrior)
	}
	return options, nil
}

// cheap reports that the hyperparameters can be tried without a factorisation.
func (f *drawnField) cheap() bool { return f.collapsed != nil && f.collapsed.Cheap() }

func (f *drawnField) drawer(s *Space) fieldDrawer {
	switch {
	case s.evidence != nil:
		return s.evidence
	case f.gaussian != nil:
		return largeField{f.gaussian, s.eval}
	}
	return &scaleMixture{s, f.blocks[0]}
}

// A scaleMixture draws a field u whose prior is exp(-|D u|₁). Each term is normal
// with a variance that is exponential, so given the variances the field is
// Gaussian: it is as if D u had been seen to be zero, with that noise.
type scaleMixture struct {
	*Space
	block int
}

func (m *scaleMixture) Draw(ctx context.Context, x []float64, rng *rand.Rand) error {
	block := &m.joint.Blocks[m.block]
	prior, u := &block.Prior, block.Of(x)
	params := make([]float64, len(prior.Args))
	for k, arg := range prior.Args {
		params[k] = m.eval.Value(arg, x)[0]
	}
	d, err := prior.Field.(field.Sparse).Sparsifier(params)
	if err != nil {
		return prior.Entry.Place.Errorf("%v", err)
	}
	problem, err := linear.Likelihood(m.joint, m.eval, []int{m.block}, x)
	if err != nil {
		return err
	}
	rows, _ := d.Dims()
	mean, centres, sd := make([]float64, len(u)), make([]float64, rows), make([]float64, rows)
	m.addMean(&prior.Law, mean, 1)
	d.Apply(centres, mean)
	d.Apply(sd, u)
	floats.Sub(sd, centres)
	for i, term := range sd {
		sd[i] = math.Sqrt(mixingVariance(math.Abs(term), rng))
	}
	noise, err := field.NewDiagonal(rows, sd...)
	if err != nil {
		return err
	}
	if rows == len(u) && problem.Operator != nil {
		// The terms determine the field, and are the better unknowns to iterate on.
		synthesis, terms := operator.Product{Left: operator.Transpose{Of: d}, Right: operator.Diagonal(inverseSquares(d))}, make([]float64, rows)
		problem.Operator, problem.Mean = operator.Multiply(problem.Operator, synthesis), centres
		problem.Prior = []gaussian.Block{{Size: rows, Covariance: noise}}
		err := drawOnce(ctx, terms, problem, rng)
		synthesis.Apply(u, terms)
		return err
	}
	if problem.Operator != nil {
		d = operator.Stack{problem.Operator, d}
	}
	problem.Operator, problem.Data, problem.Noise = d, append(problem.Data, centres...), append(problem.Noise, noise)
	problem.Prior = []gaussian.Block{{Size: len(u)}}
	return drawOnce(ctx, u, problem, rng)
}

// formFor returns the quickest way to one draw. In all but a small or narrow
// problem, that is randomise-then-optimise with no matrix formed.
func formFor(p gaussian.Problem, size int) (gaussian.Form, error) {
	form, err := gaussian.Choose(p, gaussian.Once)
	if size > mostDense && form != gaussian.Spectral && (form != gaussian.Banded || operator.Bandwidth(p.Operator) > widestBand) &&
		(form != gaussian.Gain || len(p.Data) > mostDense) {
		return gaussian.Iterative, nil
	}
	return form, err
}

func drawOnce(ctx context.Context, u []float64, p gaussian.Problem, rng *rand.Rand) error {
	form, err := formFor(p, len(u))
	if err != nil {
		return err
	}
	posterior, err := gaussian.Solve(ctx, p, form)
	if err != nil {
		return err
	}
	return posterior.Draw(ctx, u, rng)
}

// A largeField draws a Gaussian field that is too large to integrate out.
type largeField struct {
	*linear.Model
	eval *model.Evaluator
}

func (f largeField) Draw(ctx context.Context, x []float64, rng *rand.Rand) error {
	problem, err := f.Problem(f.eval, x)
	if err != nil {
		return err
	}
	u := make([]float64, f.Size)
	if err := drawOnce(ctx, u, problem, rng); err != nil {
		return f.Explain(err)
	}
	f.Scatter(x, u)
	return nil
}

// mixingVariance draws the variance behind a unit Laplace term of some size. Its
// reciprocal is inverse Gaussian, drawn by the method of Michael, Schucany and Haas.
func mixingVariance(size float64, rng *rand.Rand) float64 {
	normal := rng.NormFloat64()
	half := normal * normal / 2
	variance := size + half + math.Sqrt(half*(half+2*size))
	if rng.Float64()*(variance+size) > variance {
		variance = size * size / variance
	}
	return max(variance, 1e-12)
}
