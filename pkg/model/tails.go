package model

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// tails holds the probabilities of outcomes up to a number and above it, each with its
// own digits.
type tails struct{ below, above float64 }

// upTo returns the probability between t and a later u.
func (t tails) upTo(u tails) float64 {
	if t.above < 0.5 {
		return t.above - u.above
	}
	return u.below - t.below
}

// symmetric returns the tails at z of a distribution that gives p to outcomes beyond |z|.
func symmetric(z, p float64) tails {
	if z < 0 {
		return tails{p, 1 - p}
	}
	return tails{1 - p, p}
}

func surviving(hazard float64) tails { return tails{-math.Expm1(-hazard), math.Exp(-hazard)} }

func normalTails(z float64) tails { return symmetric(z, math.Erfc(math.Abs(z)/math.Sqrt2)/2) }

func studentTails(df, z float64) tails {
	return symmetric(z, mathext.RegIncBeta(df/2, 0.5, df/(df+z*z))/2)
}

func betaTails(a, b, x float64) tails {
	return tails{mathext.RegIncBeta(a, b, x), mathext.RegIncBeta(b, a, 1-x)}
}

func binomialTails(n, p, k float64) tails {
	if k >= n {
		return tails{1, 0}
	}
	t := betaTails(k+1, n-k, p)
	return tails{t.above, t.below}
}

// A numeric is a family in floating point, at valid parameters p.
type numeric struct {
	// tails is asked only within the family's outcomes.
	tails func(x float64, p []float64) tails
	draw  func(rng *rand.Rand, p []float64) float64
}

var (
	normalNumeric = numeric{
		func(x float64, p []float64) tails { return normalTails((x - p[0]) / p[1]) },
		func(rng *rand.Rand, p []float64) float64 { return p[0] + p[1]*rng.NormFloat64() },
	}
	lognormalNumeric = numeric{
		func(x float64, p []float64) tails { return normalNumeric.tails(math.Log(x), p) },
		func(rng *rand.Rand, p []float64) float64 { return math.Exp(normalNumeric.draw(rng, p)) },
	}
	laplaceNumeric = numeric{
		func(x float64, p []float64) tails { return symmetric(x-p[0], math.Exp(-math.Abs(x-p[0])/p[1])/2) },
		func(rng *rand.Rand, p []float64) float64 { return p[0] + p[1]*(rng.ExpFloat64()-rng.ExpFloat64()) },
	}
	studentNumeric = numeric{
		func(x float64, p []float64) tails { return studentTails(p[0], (x-p[1])/p[2]) },
		func(rng *rand.Rand, p []float64) float64 {
			return distuv.StudentsT{Nu: p[0], Mu: p[1], Sigma: p[2], Src: rng}.Rand()
		},
	}
	cauchyNumeric = numeric{
		func(x float64, p []float64) tails {
			return symmetric(x-p[0], math.Atan2(p[1], math.Abs(x-p[0]))/math.Pi)
		},
		func(rng *rand.Rand, p []float64) float64 { return p[0] + p[1]*math.Tan(math.Pi*(rng.Float64()-0.5)) },
	}
	uniformNumeric = numeric{
		func(x float64, p []float64) tails {
			x = min(max(x, p[0]), p[1])
			return tails{(x - p[0]) / (p[1] - p[0]), (p[1] - x) / (p[1] - p[0])}
		},
		func(rng *rand.Rand, p []float64) float64 {
			if p[0] > p[1] {
				return math.NaN()
			}
			return p[0] + (p[1]-p[0])*rng.Float64()
		},
	}
	betaNumeric = numeric{
		func(x float64, p []float64) tails { return betaTails(p[0], p[1], x) },
		func(rng *rand.Rand, p []float64) float64 {
			x := distuv.Beta{Alpha: p[0], Beta: p[1], Src: rng}.Rand()
			return min(max(x, leastNormal), 1-0x1p-53)
		},
	}
	gammaNumeric = numeric{
		func(x float64, p []float64) tails {
			return tails{mathext.GammaIncReg(p[0], p[1]*x), mathext.GammaIncRegComp(p[0], p[1]*x)}
		},
		func(rng *rand.Rand, p []float64) float64 {
			return max(distuv.Gamma{Alpha: p[0], Beta: p[1], Src: rng}.Rand(), leastNormal)
		},
	}
	exponentialNumeric = numeric{
		func(x float64, p []float64) tails { return surviving(p[0] * x) },
		func(rng *rand.Rand, p []float64) float64 { return rng.ExpFloat64() / p[0] },
	}
	weibullNumeric = numeric{
		func(x float64, p []float64) tails { return surviving(math.Pow(x/p[1], p[0])) },
		func(rng *rand.Rand, p []float64) float64 { return p[1] * math.Pow(rng.ExpFloat64(), 1/p[0]) },
	}
	poissonNumeric = numeric{
		func(x float64, p []float64) tails {
			return tails{mathext.GammaIncRegComp(math.Floor(x)+1, p[0]), mathext.GammaIncReg(math.Floor(x)+1, p[0])}
		},
		func(rng *rand.Rand, p []float64) float64 { return distuv.Poisson{Lambda: p[0], Src: rng}.Rand() },
	}
	binomialNumeric = numeric{
		func(x float64, p []float64) tails { return binomialTails(p[0], p[1], math.Floor(x)) },
		func(rng *rand.Rand, p []float64) float64 {
			if p[0] == 0 || p[1] == 0 || p[1] == 1 {
				return p[0] * p[1]
			}
			return distuv.Binomial{N: p[0], P: p[1], Src: rng}.Rand()
		},
	}
	bernoulliNumeric = numeric{
		func(_ float64, p []float64) tails { return tails{1 - p[0], p[0]} },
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

// tailsAt returns the tails at any number.
func (f *family) tailsAt(x float64, p []float64) tails {
	switch {
	case x >= f.outcomes.most:
		return tails{1, 0}
	case x < f.outcomes.least || x == f.outcomes.least && !f.outcomes.whole:
		return tails{0, 1}
	}
	return f.tails(x, p)
}
