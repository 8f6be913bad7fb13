package gaussian

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
)

// Risk is how an estimator fares over all the data that a fixed truth, or the prior, could give.
type Risk struct {
	// Bias is the mean of the estimate less the truth.
	Bias []float64
	// MSE sums over the unknowns. Coverage is the mean chance that an unknown's interval holds it.
	MSE, Coverage float64
}

var errFlatTruth = errors.New("a flat prior cannot supply the truth; give a truth, or a prior to every unknown")

// Risk returns that of the posterior mean, with its credible intervals at a level. A nil truth is drawn
// from the prior. In the Iterative form it takes two solves for each unknown.
func (p *Posterior) Risk(ctx context.Context, truth []float64, level float64) (Risk, error) {
	s := p.system
	if truth == nil && s.flat > 0 {
		return Risk{}, errFlatTruth
	}
	variances, err := p.Variances(ctx)
	if err != nil {
		return Risk{}, err
	}
	risk := Risk{Bias: make([]float64, s.n)}
	if truth == nil {
		risk.MSE, risk.Coverage = floats.Sum(variances), level
		return risk, nil
	}
	noiseless := *s
	if len(s.Data) > 0 {
		if err := noiseless.observe(times(s.Operator, truth), s.Mean); err != nil {
			return Risk{}, err
		}
	}
	z, sums := distuv.UnitNormal.Quantile((1+level)/2), make([]float64, 2)
	err = sumPanels(ctx, sums, s.n, s.m+s.n, func(first, count int) ([]float64, error) {
		weights, err := p.side.weights(ctx, someRows(s.spread, first, count))
		var mse, covered float64
		for k := range count {
			i, w := first+k, weights[k*s.m:][:s.m]
			bias, sd, reach := s.centre[i]+kernels.Dot(w, noiseless.residual)-truth[i], floats.Norm(w, 2), z*math.Sqrt(variances[i])
			risk.Bias[i] = bias
			mse += bias*bias + sd*sd
			covered += distuv.UnitNormal.CDF((reach-bias)/sd) - distuv.UnitNormal.CDF((-reach-bias)/sd)
		}
		return []float64{mse, covered}, err
	})
	risk.MSE, risk.Coverage = sums[0], sums[1]/float64(s.n)
	return risk, err
}

// LeastSquaresRisk returns the risk of the weighted least-squares estimate of least norm, with its
// confidence intervals at a level. A nil truth is drawn from the prior. Only the unknowns that the data
// determine have an interval, and Coverage is NaN if none does. aside lists unknowns on which the data do
// not depend, and that are not estimated: their Bias is NaN, and MSE leaves them out.
func LeastSquaresRisk(p Problem, truth []float64, level float64, aside ...int) (Risk, error) {
	prior, err := newSystem(p)
	if err != nil {
		return Risk{}, err
	}
	p.Coupling = nil
	s, err := newSystem(p)
	if err != nil {
		return Risk{}, err
	}
	if err := need(4*s.m+3*min(s.m, s.n), s.n, fmt.Sprintf("the singular vectors of a %d x %d model", s.m, s.n)); err != nil {
		return Risk{}, err
	}
	risk := Risk{Bias: make([]float64, s.n), Coverage: level}
	if total, ok := s.plainVariance(); ok {
		risk.MSE = total
		return risk, nil
	}
	_, values, v, err := kernels.SVD(rowsOf(s.dense(), s.n))
	if err != nil {
		return Risk{}, err
	}
	k := rank(values, 2*epsilon*float64(max(s.m, s.n)))
	for _, value := range values[:k] {
		risk.MSE += 1 / (value * value)
	}
	if k == s.n {
		return risk, nil
	}
	// The estimate also misses the part of the truth that lies outside the modes seen.
	var seen []float64
	if k > 0 {
		seen = someRows(leading(v, k), 0, k)
	}
	if !slices.ContainsFunc(squares(seen, s.n), func(share float64) bool { return share > 1-1e-10 }) {
		risk.Coverage = math.NaN()
	}
	if truth == nil {
		if s.flat > 0 {
			return Risk{}, errFlatTruth
		}
		truth, risk.MSE = prior.centre, risk.MSE+prior.varianceOutside(seen, aside)
	}
	floats.Sub(risk.Bias, truth)
	for mode := range slices.Chunk(seen, s.n) {
		kernels.Axpy(kernels.Dot(mode, truth), mode, risk.Bias)
	}
	for _, i := range aside {
		risk.Bias[i] = math.NaN()
	}
	for _, bias := range risk.Bias {
		if !math.IsNaN(bias) {
			risk.MSE += bias * bias
		}
	}
	return risk, nil
}

// plainVariance returns the trace of (BᵀB)⁻¹, if Cholesky's factor shows that it keeps 7 digits.
func (s *system) plainVariance() (total float64, ok bool) {
	if s.m < s.n {
		return 0, false
	}
	h, diagonal := s.information(), make([]float64, s.n)
	for i := range diagonal {
		if diagonal[i] = h[i*s.n+i]; !(1e-200 < diagonal[i] && diagonal[i] < 1e200) {
			return 0, false
		}
	}
	r, condition := cholesky(h, s.n)
	if condition > doubtful || !lapack64.Trtri(blas64.Triangular(r)) {
		return 0, false
	}
	var loss float64
	for i, d := range diagonal {
		row := h[i*s.n+i : (i+1)*s.n]
		variance := kernels.Dot(row, row)
		total, loss = total+variance, loss+d*variance
	}
	return total, loss < doubtful
}

// varianceOutside returns the total prior variance of x, less that along a batch of orthonormal vectors
// and that of the unknowns aside.
func (s *system) varianceOutside(modes []float64, aside []int) (total float64) {
	along := func(vectors []float64) float64 {
		f := times(operator.Transpose{Of: s.spread}, vectors)
		return kernels.Dot(f, s.covariance().of(f))
	}
	size := panelSize(s.n)
	for first := 0; first < s.n; first += size {
		panel := units(first, min(size, s.n-first), s.n)
		for _, i := range aside {
			if first <= i && i < first+size {
				panel[(i-first)*s.n+i] = 0
			}
		}
		total += along(panel)
	}
	for panel := range slices.Chunk(modes, size*s.n) {
		total -= along(panel)
	}
	return max(total, 0)
}
