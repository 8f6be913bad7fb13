package model

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/interval/elementary"
)

// A floating is a family in floating point, at valid parameters p.
type floating struct {
	// tails is asked only within the family's outcomes.
	tails func(x float64, p []float64) tails
	draw  func(rng *rand.Rand, p []float64) float64
}

var (
	normalFloating = floating{
		func(x float64, p []float64) tails { return normalTails((x - p[0]) / p[1]) },
		func(rng *rand.Rand, p []float64) float64 { return p[0] + p[1]*rng.NormFloat64() },
	}
	lognormalFloating = floating{
		func(x float64, p []float64) tails { return normalFloating.tails(math.Log(x), p) },
		func(rng *rand.Rand, p []float64) float64 { return math.Exp(normalFloating.draw(rng, p)) },
	}
	laplaceFloating = floating{
		func(x float64, p []float64) tails { return symmetric(x-p[0], -math.Abs(x-p[0])/p[1]-math.Ln2) },
		func(rng *rand.Rand, p []float64) float64 { return p[0] + p[1]*(rng.ExpFloat64()-rng.ExpFloat64()) },
	}
	studentFloating = floating{
		func(x float64, p []float64) tails { return studentTails(p[0], (x-p[1])/p[2]) },
		func(rng *rand.Rand, p []float64) float64 {
			return distuv.StudentsT{Nu: p[0], Mu: p[1], Sigma: p[2], Src: rng}.Rand()
		},
	}
	cauchyFloating = floating{
		func(x float64, p []float64) tails {
			return symmetric(x-p[0], math.Log(math.Atan2(p[1], math.Abs(x-p[0]))/math.Pi))
		},
		func(rng *rand.Rand, p []float64) float64 { return p[0] + p[1]*math.Tan(math.Pi*(rng.Float64()-0.5)) },
	}
	uniformFloating = floating{
		func(x float64, p []float64) tails {
			x = min(max(x, p[0]), p[1])
			return tails{math.Log((x - p[0]) / (p[1] - p[0])), math.Log((p[1] - x) / (p[1] - p[0]))}
		},
		func(rng *rand.Rand, p []float64) float64 {
			if p[0] > p[1] {
				return math.NaN()
			}
			return p[0] + (p[1]-p[0])*rng.Float64()
		},
	}
	betaFloating = floating{
		func(x float64, p []float64) tails { return betaTails(p[0], p[1], x, 1-x) },
		func(rng *rand.Rand, p []float64) float64 {
			// A gamma draw of a small shape underflows, but not its logarithm.
			logGamma := func(shape float64) float64 {
				return math.Log(distuv.Gamma{Alpha: shape + 1, Beta: 1, Src: rng}.Rand()) - rng.ExpFloat64()/shape
			}
			x := elementary.Logistic(logGamma(p[0]) - logGamma(p[1]))
			return min(max(x, leastNormal), 1-0x1p-53)
		},
	}
	gammaFloating = floating{
		func(x float64, p []float64) tails { return gammaTails(p[0], p[1]*x) },
		func(rng *rand.Rand, p []float64) float64 {
			return max(distuv.Gamma{Alpha: p[0], Beta: p[1], Src: rng}.Rand(), leastNormal)
		},
	}
	exponentialFloating = floating{
		func(x float64, p []float64) tails { return surviving(-p[0] * x) },
		func(rng *rand.Rand, p []float64) float64 { return rng.ExpFloat64() / p[0] },
	}
	weibullFloating = floating{
		func(x float64, p []float64) tails { return weibullTails(p[0], x/p[1]) },
		func(rng *rand.Rand, p []float64) float64 { return p[1] * math.Pow(rng.ExpFloat64(), 1/p[0]) },
	}
	poissonFloating = floating{
		func(x float64, p []float64) tails { return gammaTails(math.Floor(x)+1, p[0]).mirrored() },
		func(rng *rand.Rand, p []float64) float64 { return distuv.Poisson{Lambda: p[0], Src: rng}.Rand() },
	}
	binomialFloating = floating{
		func(x float64, p []float64) tails { return binomialTails(p[0], p[1], math.Floor(x)) },
		func(rng *rand.Rand, p []float64) float64 {
			if p[0] == 0 || p[1] == 0 || p[1] == 1 {
				return p[0] * p[1]
			}
			return distuv.Binomial{N: p[0], P: p[1], Src: rng}.Rand()
		},
	}
	bernoulliFloating = floating{
		func(_ float64, p []float64) tails { return surviving(math.Log(p[0])) },
		func(rng *rand.Rand, p []float64) float64 { return distuv.Bernoulli{P: p[0], Src: rng}.Rand() },
	}
)

// leastNormal stands for a positive draw that underflowed.
const leastNormal = 0x1p-1022

// accepts reports whether the leading numbers are valid parameters.
func (f *family) accepts(p []float64) bool {
	for i, parameter := range f.parameters {
		if !parameter.domain.holds(p[i]) {
			return false
		}
	}
	return true
}
