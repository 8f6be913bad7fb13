package gaussian

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

func (r reference) normal() *distmv.Normal {
	n, _ := distmv.NewNormal(r.mean, mat.NewSymDense(len(r.mean), r.covariance.RawMatrix().Data), nil)
	return n
}

func TestHellingerMatchesGonum(t *testing.T) {
	for _, name := range []string{"tall", "hierarchy", "correlated"} {
		p := problems()[name]
		otherData, otherPrior := p, p
		otherData.Data = floats.AddScaledTo(make([]float64, len(p.Data)), p.Data, 0.1, random(len(p.Data), 9))
		otherPrior.Prior, otherPrior.Coupling = []Block{gmrf(len(p.Mean), 0, 0.2)}, nil
		for _, q := range []Problem{otherData, otherPrior} {
			want := distmv.Hellinger{}.DistNormal(textbook(p, Scales{1, 1}).normal(), textbook(q, Scales{1, 1}).normal())
			near(t, name, []float64{must.Get(Hellinger(t.Context(), p, q)), must.Get(Hellinger(t.Context(), q, p))}, []float64{want, want}, 1e-9)
		}
	}
}

func TestTinyHellingerKeepsItsDigits(t *testing.T) {
	// Scaling n standard deviations by 1+e gives d = e √n / 2, to first order.
	const e = 1e-10
	p, q := Problem{Prior: []Block{gmrf(25, 0, 1)}}, Problem{Prior: []Block{gmrf(25, 0, 1+2*e)}}
	near(t, "d/e", []float64{must.Get(Hellinger(t.Context(), p, q)) / e}, []float64{2.5}, 1e-4)
}

// sensitivity returns the textbook matrix K of the posterior mean's derivatives in the data, and N⁻¹A.
func sensitivity(p Problem) (k, weighted *mat.Dense) {
	k, weighted = new(mat.Dense), new(mat.Dense)
	must.Do(weighted.Solve(writeOut(p.Noise...), operator.ToDense(p.Operator)))
	k.Mul(textbook(p, Scales{1, 1}).covariance, weighted.T())
	return k, weighted
}

func TestLipschitzAndRisk(t *testing.T) {
	eachForm(t, func(t *testing.T, p Problem, post *Posterior) {
		if p.Operator == nil || len(p.Mean) > 60 {
			return
		}
		k, weighted := sensitivity(p)
		var product, spread mat.Dense
		var svd mat.SVD
		product.Mul(weighted, k)
		svd.Factorize(&product, mat.SVDNone)
		near(t, "the Lipschitz constant", []float64{must.Get(post.Lipschitz(t.Context()))}, []float64{math.Sqrt(svd.Values(nil)[0] / 8)}, 1e-6)
		if c, ok := p.Lipschitz(); ok {
			near(t, "the same without a posterior", []float64{c}, []float64{math.Sqrt(svd.Values(nil)[0] / 8)}, 1e-6)
		}

		truth, noiseless := random(len(p.Mean), 8), p
		noiseless.Data = times(p.Operator, truth)
		exact := textbook(noiseless, Scales{1, 1})
		floats.Sub(exact.mean, truth)
		spread.Product(k, writeOut(p.Noise...), k.T())
		coverage := 0.0
		for i, bias := range exact.mean {
			miss, reach := distuv.Normal{Mu: bias, Sigma: math.Sqrt(spread.At(i, i))}, 1.6448536269514722*math.Sqrt(exact.covariance.At(i, i))
			coverage += (miss.CDF(reach) - miss.CDF(-reach)) / float64(len(truth))
		}
		got, bayes := must.Get(post.Risk(t.Context(), truth, 0.9)), must.Get(post.Risk(t.Context(), nil, 0.9))
		near(t, "the bias", got.Bias, exact.mean, 1e-6)
		near(t, "the risks", []float64{got.MSE, got.Coverage, bayes.MSE}, []float64{floats.Dot(exact.mean, exact.mean) + mat.Trace(&spread), coverage, mat.Trace(exact.covariance)}, 1e-6)
	})
}

func TestLeastSquaresRisk(t *testing.T) {
	// Twice the first unknown is seen, and the sum of the others, which the estimate splits evenly.
	p := Problem{
		Operator: operator.NewDense(2, 3, []float64{2, 0, 0, 0, 1, 1}), Data: []float64{0, 0}, Noise: []field.Covariance{white(2, 3)},
		Prior: []Block{{3, white(3, 5)}}, Mean: []float64{1, 2, 4},
	}
	const noise = 9./4 + 9./2
	fixed, bayes := must.Get(LeastSquaresRisk(p, []float64{7, 0, 4}, 0.9)), must.Get(LeastSquaresRisk(p, nil, 0.9))
	near(t, "the fixed risk", slices.Concat(fixed.Bias, []float64{fixed.MSE, fixed.Coverage}), []float64{0, 2, -2, noise + 8, 0.9}, 1e-12)
	near(t, "the Bayes risk", append(bayes.Bias, bayes.MSE), []float64{0, 1, -1, noise + 2 + 25}, 1e-12)
}
