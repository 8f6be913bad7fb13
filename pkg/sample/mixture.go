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
		return model.Placed(prior.Entry.Place, err)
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
