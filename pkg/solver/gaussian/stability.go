package gaussian

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/operator"
)

// hellingerLimit is the most unknowns for which two different covariances are compared.
const hellingerLimit = 6000

// Hellinger returns the distance d between the posteriors of two problems, with d² = ½∫(√p - √q)².
// A tiny distance keeps its digits. Problems that differ only in their data may be of any size.
func Hellinger(ctx context.Context, p, q Problem) (float64, error) {
	first, err := newSystem(p)
	if err != nil {
		return 0, err
	}
	second, err := newSystem(q)
	if err != nil {
		return 0, err
	}
	n := first.n
	if n != second.n {
		return 0, fmt.Errorf("one posterior has %d unknowns and the other %d", n, second.n)
	}
	// What two systems do to one random vector shows in what they differ.
	x := probe(n)
	sameModel := slices.Equal(first.push(x), second.push(x))
	var apart float64 // the Bhattacharyya distance
	switch {
	case sameModel && slices.Equal(first.priorPrint(x), second.priorPrint(x)):
		apart, err = shifted(ctx, first, floats.SubTo(second.residual, second.residual, first.residual))
	case n > hellingerLimit:
		return 0, fmt.Errorf("comparing two posterior covariances takes a dense factorisation, which stops at %d unknowns, and there are %d; change only the data, or use a coarser grid", hellingerLimit, n)
	default:
		var kept *keptInformation
		if sameModel && p.Coupling == nil && q.Coupling == nil {
			kept = &keptInformation{uses: 3}
		}
		first.kept, second.kept = kept, kept
		apart, err = reshaped(ctx, first, second)
	}
	return math.Sqrt(-math.Expm1(-apart)), err
}

// priorPrint is the same for two systems only if their priors are.
func (s *system) priorPrint(x []float64) []float64 {
	return slices.Concat(s.covariance().of(x), times(s.spread, x), s.centre)
}

// shifted returns the Bhattacharyya distance that a change of the whitened data makes.
func shifted(ctx context.Context, s *system, change []float64) (float64, error) {
	form, err := Choose(s.Problem, RTO)
	if err != nil {
		return 0, err
	}
	post, err := s.solve(ctx, form)
	if err != nil {
		return 0, err
	}
	w, err := post.side.weights(ctx, post.system.back(change))
	return max(kernels.Dot(w, change), 0) / 8, err
}

// reshaped returns the Bhattacharyya distance between posteriors of different covariances.
func reshaped(ctx context.Context, p, q *system) (float64, error) {
	n := p.n
	if err := need(9*n, n, "the comparison of two posterior covariances"); err != nil {
		return 0, err
	}
	first, err := p.solve(ctx, Precision)
	if err != nil {
		return 0, err
	}
	second, err := q.solve(ctx, Precision)
	if err != nil {
		return 0, err
	}
	if apart, ok := fromPrecisions(first, second); ok {
		return apart, nil
	}
	// The columns of the second's root, and after them the difference of the means, where the first is white.
	side := second.side.(*precisionSide)
	batch := units(0, n, n)
	side.inverse.(factored).divide(batch)
	batch = slices.Concat(times(second.system.spread, side.lift.of(batch)), floats.SubTo(make([]float64, n), second.Mean, first.Mean))
	if p.Coupling != nil {
		floats.Sub(batch, times(p.Coupling, batch))
	}
	side = first.side.(*precisionSide)
	batch = side.unlift.of(batch)
	side.inverse.(factored).factor.(triangle).multiply(batch)
	return fromWhite(rowsOf(batch[:n*n], n), batch[n*n:])
}

// fromPrecisions returns the Bhattacharyya distance from the determinants of the two posterior precisions
// and of their average, if they share their kept information and their coordinates, and
// their rounding leaves it 8 digits.
func fromPrecisions(p, q *Posterior) (apart float64, ok bool) {
	n, sides := p.system.n, []*precisionSide{p.side.(*precisionSide), q.side.(*precisionSide)}
	if p.system.kept == nil || sides[0].whitened || sides[1].whitened || p.Form != Precision || q.Form != Precision {
		return 0, false
	}
	average, pulls := sides[0].information(), make([][]float64, 2)
	for _, side := range sides {
		side.eachPrecision(func(i, j int, value float64) { average[i*n+j] += value / 2 })
	}
	middle, condition := cholesky(average, n)
	if condition > doubtful {
		return 0, false
	}
	for k, side := range sides {
		r := side.inverse.(factored).factor.(triangle)
		pulls[k] = floats.SubTo(make([]float64, n), q.Mean, p.Mean)
		for _, way := range []blas.Transpose{blas.NoTrans, blas.Trans} {
			blas64.Trmv(way, blas64.Triangular(r), blas64.Vector{N: n, Inc: 1, Data: pulls[k]})
		}
		middle.divideAdjoint(pulls[k])
		for i := range n {
			apart += math.Log(middle.Data[i*n+i]/r.Data[i*n+i]) / 2
		}
	}
	apart += kernels.Dot(pulls[0], pulls[1]) / 8
	return apart, float64(n)*max(p.Rounding, q.Rounding, epsilon*condition) < 1e-8*apart
}

// fromWhite returns the Bhattacharyya distance from the standard normal law to that with a mean and the
// covariance rootᵀ·root. Determinants are quicker, but only singular values keep the digits of a tiny distance.
func fromWhite(root *mat.Dense, mean []float64) (float64, error) {
	n := len(mean)
	covariance := operator.Gram(operator.Dense{Matrix: root}, nil).RawSymmetric().Data
	average := floats.ScaleTo(make([]float64, n*n), 0.5, covariance)
	for i := range n {
		average[i*n+i] += 0.5
	}
	if own, condition := cholesky(covariance, n); condition < 1e6 {
		both, _ := cholesky(average, n)
		shift := slices.Clone(mean)
		both.divideAdjoint(shift)
		if apart := kernels.Dot(shift, shift)/8 + both.logDet()/2 - own.logDet()/4; apart > 1e-7*float64(n) {
			return apart, nil
		}
	}
	_, sds, axes, err := kernels.SVD(root)
	if err != nil {
		return 0, err
	}
	apart := 0.0
	for i, shift := range times(operator.Transpose{Of: operator.Dense{Matrix: axes}}, mean) {
		sd := sds[i]
		apart += shift*shift/(4*(1+sd*sd)) + math.Log1p((sd-1)*(sd-1)/(2*sd))/2
	}
	return apart, nil
}

const lanczosSteps = 500

// Lipschitz returns the least C for which a small change of the data, of Euclidean length e, moves the
// posterior by a Hellinger distance of at most C e. It is the root of ⅛ of the largest eigenvalue of
// N⁻¹ A Σ Aᵀ N⁻¹, with N the covariance of the noise.
func (p *Posterior) Lipschitz(ctx context.Context) (float64, error) {
	s := p.system
	if len(s.Data) == 0 {
		return 0, nil
	}
	if sd, ok := s.noiseLevel(); ok {
		return s.levelLipschitz(sd), nil
	}
	var err error
	largest := operator.LargestEigenvalue(s.m, lanczosSteps, func(dst, y []float64) {
		if err == nil {
			y, err = p.side.weights(ctx, s.back(s.whiten.of(y)))
		}
		s.whitenAdjoint.apply(dst, y)
	})
	return math.Sqrt(largest / 8), err
}

// Lipschitz is [Posterior.Lipschitz] without the posterior. It reports false if that is needed: unless all
// the data have the same independent noise, and no prior is flat.
func (p Problem) Lipschitz() (c float64, ok bool) {
	s, err := newSystem(p)
	if err != nil || s.flat > 0 {
		return 0, false
	}
	sd, ok := s.noiseLevel()
	if !ok {
		return 0, false
	}
	c = s.levelLipschitz(sd)
	return c, numeric.Finite(c)
}

// noiseLevel returns the sd of the noise, if it is independent and the same for all the data.
func (s *system) noiseLevel() (sd float64, ok bool) {
	if len(s.Noise) != 1 {
		return 0, false
	}
	return level(s.Noise[0])
}

// levelLipschitz returns the constant under such noise. Its eigenvalues then crowd together below
// 1/sd², but the signal's, which give them, are well apart.
func (s *system) levelLipschitz(sd float64) float64 {
	share := 1.0
	if s.flat == 0 {
		c, pulled, spread := s.covariance(), make([]float64, s.n), make([]float64, s.n)
		signal := operator.LargestEigenvalue(s.m, lanczosSteps, func(dst, y []float64) {
			copy(dst, y)
			s.backward(pulled, dst)
			c.apply(spread, pulled)
			s.forward(dst, spread)
		})
		share = signal / (1 + signal)
	}
	return math.Sqrt(share/8) / sd
}
