package risk

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/minimise"
)

// A posterior with one smooth peak in a few unknowns needs no Markov chain. Evenly spread points
// about the peak, weighted by the density, give its mean more closely in a tenth of the time.

// mostWeighed is the most unknowns for which that is tried.
const mostWeighed = 8

// weighable reports whether a study's form allows it. A hierarchy has funnels, which the weights may not show.
func weighable(j *model.Joint) bool {
	return j.Dim <= mostWeighed && len(j.Externals) == 0 && len(j.Supports) == 0 && !slices.ContainsFunc(j.Blocks, func(b model.Block) bool {
		return !b.Prior.Proper || len(b.Prior.Parents) > 0 || len(b.Prior.Atoms) > 0 || b.Integer
	})
}

// A hill is minus the log of a posterior, in coordinates where the prior is about standard normal.
type hill struct {
	*sample.Space
	evaluations int64
}

// Value implements [minimise.Function].
func (h *hill) Value(z, grad []float64) float64 {
	h.evaluations++
	defer floats.Scale(-1, grad)
	return -h.LogDensity(z, grad)
}

// Hessian implements [minimise.Function].
func (h *hill) Hessian(z []float64, dst *mat.SymDense) {
	slopes := mat.NewDense(len(z), len(z), dst.RawSymmetric().Data)
	fd.Jacobian(slopes, func(grad, z []float64) { h.Value(z, grad) }, z, nil)
}

// peak returns where climbs from all over the prior end, or nil unless they agree.
func (h *hill) peak(rng *rand.Rand) *minimise.Result {
	const climbs, negligible = 6, 20
	n := h.Dim()
	problem := &minimise.Problem{Smooth: h, Low: slices.Repeat([]float64{math.Inf(-1)}, n), High: slices.Repeat([]float64{math.Inf(1)}, n), Accuracy: 1e-6}
	ends, z := make([]minimise.Result, climbs), make([]float64, n)
	for k := range ends {
		for i := range z {
			if z[i] = -z[i]; k%2 == 0 {
				z[i] = (0.5 + float64(k)/4) * rng.NormFloat64()
			}
		}
		var err error
		if ends[k], err = minimise.Minimise(problem, z, minimise.Options{Budget: 60}); err != nil || ends[k].Status != minimise.Converged {
			return nil
		}
	}
	top := slices.MinFunc(ends, func(a, b minimise.Result) int { return int(math.Copysign(1, a.Value-b.Value)) })
	if slices.ContainsFunc(ends, func(r minimise.Result) bool {
		return r.Value < top.Value+negligible && !floats.EqualApprox(r.X, top.X, 1e-4)
	}) {
		return nil
	}
	return &top
}

// weigh returns the posterior mean, and the probability that each unknown is below its truth. They are nil
// unless the posterior has one peak, and is so like the points about it that their weights are even.
func (h *hill) weigh(rng *rand.Rand, truth []float64) (mean, below []float64) {
	top, n := h.peak(rng), h.Dim()
	if top == nil {
		return nil, nil
	}
	curvature, factor, root := mat.NewSymDense(n, nil), new(mat.Cholesky), new(mat.TriDense)
	if h.Hessian(top.X, curvature); !factor.Factorize(curvature) || root.InverseTri(factor.RawU()) != nil {
		return nil, nil
	}
	mean, below = make([]float64, len(truth)), make([]float64, len(truth))
	shares, z, x := make([]float64, n), make([]float64, n), make([]float64, len(truth))
	for i := range shares {
		shares[i] = rng.Float64()
	}
	var sum, squares float64
	points := 200 * min(n, 5)
	for range points {
		// Each coordinate steps through the quantiles of a logistic law, whose tails are heavier than a normal one's.
		copy(z, top.X)
		weight := 1.0
		for i := range shares {
			_, shares[i] = math.Modf(shares[i] + latticeSteps[i])
			u := min(max(shares[i], 1e-12), 1-1e-12)
			weight /= u * (1 - u)
			for k, reach := 0, 0.7*math.Log(u/(1-u)); k <= i; k++ {
				z[k] += root.At(k, i) * reach
			}
		}
		if weight *= math.Exp(top.Value - h.Value(z, nil)); weight > 0 {
			h.ToX(x, z)
			floats.AddScaled(mean, weight, x)
			sum, squares = sum+weight, squares+weight*weight
			for i := range x {
				if x[i] < truth[i] {
					below[i] += weight
				}
			}
		}
	}
	if !(sum*sum > squares*float64(points)*0.9*math.Pow(0.85, float64(n))) {
		return nil, nil
	}
	floats.Scale(1/sum, mean)
	floats.Scale(1/sum, below)
	return mean, below
}

// latticeSteps have no rational relation, so their multiples fill the unit cube evenly.
var latticeSteps = [mostWeighed]float64{math.Phi, math.Sqrt2, math.Sqrt(3), math.Sqrt(7), math.Sqrt(11), math.Sqrt(13), math.Sqrt(19), math.Sqrt(23)}
