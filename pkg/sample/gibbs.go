package sample

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/gaussian"
	"github.com/bip/bip/pkg/solver/mcmc"
)

const (
	// mostHyperparameters is the most that Gibbs steps are suggested for.
	mostHyperparameters = 10
	// mostFactored is the largest field whose precision matrix is worth factoring for each draw.
	mostFactored = 1200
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
	// sketched is set for a large blur, which is carried along and not integrated out.
	sketched *linear.Sketched
	// stiffness is set for a scale mixture that has one.
	stiffness *stiffness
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
			if m.Size > mostDense {
				f.sketched = m.Sketch()
			}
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

// pays reports whether Gibbs steps are likely to beat NUTS.
func (f *drawnField) pays(j *model.Joint) bool {
	if j.Dim-f.size > mostHyperparameters {
		return false
	}
	if f.gaussian == nil || f.sketched != nil {
		return true
	}
	// NUTS too would factor a field whose correlations are unknown.
	if slices.ContainsFunc(f.blocks, func(b int) bool { return correlationsUnknown(&j.Blocks[b].Prior.Law) }) {
		return true
	}
	_, scales := f.gaussian.Scaling()
	return f.size >= 16 && (scales && f.size <= mostDense || f.gaussian.Reducible())
}

// prepare does the work that all chains share, and returns how to chart the other unknowns.
func (f *drawnField) prepare(j *model.Joint) (chartOptions, error) {
	options := chartOptions{held: f.blocks, sketched: f.sketched}
	if f.sketched != nil {
		return options, nil
	}
	if f.gaussian == nil {
		f.stiffness = newStiffness(j, f.blocks[0])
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

func (f *drawnField) drawer(c *Chain) fieldDrawer {
	switch s := c.space; {
	case s.evidence != nil:
		return s.evidence
	case s.carried != nil:
		return s.carried
	case f.gaussian != nil:
		return largeField{f.gaussian, s.eval}
	}
	if c.mixture = newScaleMixture(c, f.blocks[0]); f.stiffness != nil {
		return newQuickMixture(c.mixture, f.stiffness)
	}
	return c.mixture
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
	form, err := formFor(problem, f.Size)
	if err != nil {
		return f.Explain(err)
	}
	posterior, err := gaussian.Solve(ctx, problem, form)
	if err != nil {
		return f.Explain(err)
	}
	u := make([]float64, f.Size)
	if err := posterior.Draw(ctx, u, rng); err != nil {
		return f.Explain(err)
	}
	f.Scatter(x, u)
	return nil
}

// checkRefusal follows the line from the chain's point to one where the field could not be
// integrated out. It returns the refusal if the density has not died away by then.
func (c *Chain) checkRefusal() error {
	const negligible, halvings = 6, 8
	s, refusal := c.space, c.space.refusal
	near, far, between := slices.Clone(c.state.Z), slices.Clone(s.refused), slices.Clone(c.state.Z)
	for range halvings {
		for i := range s.reals {
			between[i] = (near[i] + far[i]) / 2
		}
		s.refusal = nil
		switch logDensity := s.density(s.posterior, between, nil); {
		case s.refusal != nil:
			copy(far, between)
		case logDensity < c.state.LogDensity-negligible:
			return nil
		default:
			copy(near, between)
		}
	}
	return refusal
}
