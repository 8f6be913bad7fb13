package sample

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/mcmc"
)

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

// A scaleMixture draws a field u whose prior is exp(-|D u|₁). Each term is normal
// with a variance that is exponential, so given the variances the field is
// Gaussian: it is as if D u had been seen to be zero, with that noise.
//
// The Gaussian is drawn by conjugate gradients that stop early, with the Metropolis correction
// of Gilavert, Moussaoui and Idier, so the draws are exact however rough the solve is.
type scaleMixture struct {
	// The warm-up learns these in its Sweeps. Solves start from Centre, about the mean of the field. Power is
	// the diagonal of the data's precision, and Tolerance the size of the residual at which a solve ends.
	Sweeps        int
	Centre, Power []float64
	Tolerance     float64

	chain   *Chain
	block   *model.Block
	index   int
	stencil *stencil
	// vectors is room for those of a draw.
	vectors [7][]float64
}

// Each draw of the field overshoots: it keeps a share memory of its distance from the mean, and has fresh
// noise for the rest. The cells at an edge, which move slowest, then go twice as far.
const memory, fresh = -0.6, 0.8

func newScaleMixture(c *Chain, block int) *scaleMixture {
	return &scaleMixture{Tolerance: 0.1, chain: c, block: &c.joint.Blocks[block], index: block}
}

// prepare allocates what a field that is always factored never needs.
func (m *scaleMixture) prepare() {
	n := m.block.Len
	if m.block.Prior.Family == "lmrf" {
		m.stencil = gridStencil(n, m.block.Columns)
	} else {
		m.stencil = diagonalStencil(n)
	}
	for i := range m.vectors {
		m.vectors[i] = make([]float64, n)
	}
	if m.Centre == nil {
		m.Centre, m.Power = make([]float64, n), make([]float64, n)
	}
}

// A frame is the unknowns v in which a sweep is made: u is mean + synthesis v. The terms are the
// steps of v over scale, or else v itself, where they determine the field.
type frame struct {
	mean                []float64
	analysis, synthesis operator.Linear
	scale               float64
}

func (m *scaleMixture) frame(x []float64) (frame, error) {
	s, prior := m.chain.space, &m.block.Prior
	params := make([]float64, len(prior.Args))
	for k, arg := range prior.Args {
		params[k] = s.eval.Value(arg, x)[0]
	}
	same := operator.Identity(m.block.Len)
	f := frame{make([]float64, m.block.Len), same, same, params[0]}
	s.addMean(&prior.Law, f.mean, 1)
	d, err := prior.Field.(field.Sparse).Sparsifier(params)
	if err != nil {
		return f, model.Placed(prior.Entry.Place, err)
	}
	if prior.Family != "lmrf" {
		f.analysis, f.synthesis, f.scale = d, operator.Product{Left: operator.Transpose{Of: d}, Right: operator.Diagonal(inverseSquares(d))}, 1
	}
	return f, nil
}

// whitened returns the likelihood as data = a v + noise / weights, where the noise is white.
func (m *scaleMixture) whitened(x []float64, f frame) (a operator.Linear, data, weights []float64, _ error) {
	p, err := linear.Likelihood(m.chain.joint, m.chain.space.eval, []int{m.index}, x)
	if err != nil || p.Operator == nil {
		return &operator.Sparse{Cols: m.block.Len, Start: []int{0, 0}}, []float64{0}, []float64{0}, err
	}
	for _, noise := range p.Noise {
		for _, sd := range noise.(*field.Diagonal).SD() {
			weights = append(weights, 1/sd)
		}
	}
	data = make([]float64, len(p.Data))
	p.Operator.Apply(data, f.mean)
	return operator.Multiply(p.Operator, f.synthesis), floats.SubTo(data, p.Data, data), weights, nil
}

func (m *scaleMixture) Draw(ctx context.Context, x []float64, rng *rand.Rand) error {
	if m.stencil == nil {
		m.prepare()
	}
	f, err := m.frame(x)
	if err != nil {
		return err
	}
	a, data, weights, err := m.whitened(x, f)
	if err != nil {
		return err
	}
	u, v, step, residual, work := m.block.Of(x), m.vectors[0], m.vectors[1], m.vectors[2], m.vectors[3]
	noise, warming := make([]float64, max(len(data), len(m.stencil.ties))), m.chain.warming()
	if warming {
		m.learn(u, a, weights, noise[:len(data)], rng)
	}
	// The solve is for the proposal plus v, and starts at twice the centre, since the start must not depend on v.
	f.analysis.Apply(v, floats.SubTo(work, u, f.mean))
	f.analysis.Apply(step, floats.SubTo(work, m.Centre, f.mean))
	floats.Scale(2, step)
	offset := floats.AddScaledTo(work, step, -(1 + memory), v)
	floats.Scale(-1, offset)
	kernels.Axpy(-2, v, step)
	y := make([]float64, len(data))
	a.Apply(y, offset)
	field.WhiteNoise(noise, rng)
	for i, w := range weights {
		y[i] = w * (w*(y[i]+(1-memory)*data[i]) + fresh*noise[i])
	}
	a.Adjoint(residual, y)
	m.drawVariances(v, offset, residual, f.scale, noise, rng)
	floats.Mul(weights, weights)
	if err := m.solve(ctx, step, residual, a, weights, y); err != nil {
		return err
	}
	acceptance := mcmc.Acceptance(kernels.Dot(residual, step) / (1 - memory))
	if warming {
		m.Tolerance = min(max(m.Tolerance*math.Exp((acceptance-0.9)/2), 1e-4), 1)
	}
	if warming && numeric.AllFinite(step) || rng.Float64() < acceptance {
		f.synthesis.Apply(work, step)
		floats.Add(u, work)
	}
	return nil
}

// learn gives the latest field, and a probe of the data's precision, their shares of Centre and Power.
func (m *scaleMixture) learn(u []float64, a operator.Linear, weights, noise []float64, rng *rand.Rand) {
	probes, probe := 1, m.vectors[3]
	if m.Sweeps == 0 {
		probes = 16
	}
	for range probes {
		m.Sweeps++
		field.WhiteNoise(noise, rng)
		a.Adjoint(probe, floats.MulTo(noise, noise, weights))
		share := max(1/float64(m.Sweeps), 0.02)
		for i, p := range probe {
			m.Power[i] += share * (p*p - m.Power[i])
			m.Centre[i] += max(share, 0.1) * (u[i] - m.Centre[i])
		}
	}
}

// drawVariances draws those of the terms of v, and sets the stencil to the precision P that they give.
// It adds P offset to rhs, with noise of covariance P.
func (m *scaleMixture) drawVariances(v, offset, rhs []float64, scale float64, noise []float64, rng *rand.Rand) {
	field.WhiteNoise(noise, rng)
	clear(m.stencil.diagonal)
	for k, tie := range m.stencil.ties {
		term, shift := v[tie.to], offset[tie.to]
		if tie.from >= 0 {
			term, shift = term-v[tie.from], shift-offset[tie.from]
		}
		root := 1 / (scale * math.Sqrt(mixingVariance(math.Abs(term)/scale, rng)))
		pull := root * (root*shift + fresh*noise[k])
		if rhs[tie.to] += pull; tie.from >= 0 {
			rhs[tie.from] -= pull
		}
		m.stencil.add(tie, root*root)
	}
	m.stencil.factor(m.Power)
}

// solve adds to x about H⁻¹ residual, and leaves what remains of that. y is room for the data.
func (m *scaleMixture) solve(ctx context.Context, x, residual []float64, a operator.Linear, precisions, y []float64) error {
	const mostIterations = 5000
	direction, image, next := m.vectors[4], m.vectors[5], m.vectors[6]
	m.stencil.divide(direction, residual)
	size := kernels.Dot(residual, direction)
	for i := 0; i < mostIterations && size > m.Tolerance*m.Tolerance && ctx.Err() == nil; i++ {
		a.Apply(y, direction)
		a.Adjoint(image, floats.MulTo(y, y, precisions))
		m.stencil.addProduct(image, direction)
		length := size / kernels.Dot(direction, image)
		kernels.Axpy(length, direction, x)
		kernels.Axpy(-length, image, residual)
		m.stencil.divide(next, residual)
		before := size
		size = kernels.Dot(residual, next)
		kernels.Axpy(size/before, direction, next)
		direction, next = next, direction
		m.chain.space.evaluations++
	}
	return ctx.Err()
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
