package model

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/bip/bip/pkg/formula"
)

// tails holds the logs of the probabilities of outcomes up to a number and above it, each with
// its own digits however far out that is.
type tails struct{ below, above float64 }

var beforeAll, afterAll = tails{math.Inf(-1), 0}, tails{0, math.Inf(-1)}

// upTo returns the log of the probability between t and a later u.
func (t tails) upTo(u tails) float64 {
	whole, part := u.below, t.below
	if t.above < -math.Ln2 {
		whole, part = t.above, u.above
	}
	if part >= whole {
		return math.Inf(-1)
	}
	return whole + logOfRest(part-whole)
}

func (t tails) mirrored() tails { return tails{t.above, t.below} }

// mixedWith returns the tails of a mixture in which t has the weight w.
func (t tails) mixedWith(u tails, w float64) tails {
	mix := func(a, b float64) float64 { return floats.LogSumExp([]float64{math.Log(w) + a, math.Log1p(-w) + b}) }
	return tails{mix(t.below, u.below), mix(t.above, u.above)}
}

// logOfRest returns log(1 - p), given log p.
func logOfRest(log float64) float64 {
	if log > -math.Ln2 {
		return math.Log(-math.Expm1(log))
	}
	return math.Log1p(-math.Exp(log))
}

// surviving returns the tails, given the log of the upper one.
func surviving(log float64) tails { return tails{logOfRest(log), log} }

// symmetric returns the tails at z, given the log of the probability above |z|.
func symmetric(z, log float64) tails {
	if z < 0 {
		return surviving(log).mirrored()
	}
	return surviving(log)
}

func normalTails(z float64) tails { return symmetric(z, formula.LogTail.At(math.Abs(z), 0)) }

func studentTails(df, z float64) tails {
	if df > 1e10 { // the fraction would lose more digits than the limit lacks
		return normalTails(z)
	}
	return symmetric(z, betaTails(df/2, 0.5, 1/(1+z*z/df), 1/(1+df/(z*z))).below-math.Ln2)
}

func weibullTails(shape, z float64) tails {
	hazard := math.Pow(z, shape)
	if hazard < leastNormal {
		return tails{shape * math.Log(z), 0}
	}
	return surviving(-hazard)
}

// betaTails takes x and y = 1 - x, each with its own digits.
func betaTails(a, b, x, y float64) tails {
	below := func(a, b, x, y float64) float64 {
		return logBinomial(a, b, x, y) + math.Log(b/(a+b)/fraction(func(m float64) (odd, even float64) {
			return -(a + m) * (a + b + m) * x / ((a + 2*m) * (a + 2*m + 1)), (m + 1) * (b - m - 1) * x / ((a + 2*m + 1) * (a + 2*m + 2))
		}))
	}
	if x*(b+1) > y*(a+1) {
		return surviving(min(0, below(b, a, y, x)))
	}
	return surviving(min(0, below(a, b, x, y))).mirrored()
}

// gammaTails is for a rate of 1. A tail that would underflow comes from its continued fraction.
func gammaTails(a, x float64) tails {
	const tiny = 1e-280
	switch below, above := mathext.GammaIncReg(a, x), mathext.GammaIncRegComp(a, x); {
	case math.IsInf(x, 1):
		return afterAll
	case below < tiny:
		return tails{logPoisson(a, x) - math.Log(fraction(func(m float64) (odd, even float64) {
			return -(a + m) * x / ((a + 2*m) * (a + 2*m + 1)), (m + 1) * x / ((a + 2*m + 1) * (a + 2*m + 2))
		})), 0}
	case above < tiny:
		return tails{0, logPoisson(a, x) + math.Log(a/x/fraction(func(m float64) (odd, even float64) { return (m + 1 - a) / x, (m + 1) / x }))}
	default:
		return tails{math.Log(below), math.Log(above)}
	}
}

// fraction returns 1 + d₁/(1 + d₂/(1 + ...)) by Lentz's method, given its terms two by two.
func fraction(terms func(m float64) (odd, even float64)) float64 {
	const mostPairs = 1e6
	value, up, down := 1.0, 1.0, 0.0
	step := func(term float64) {
		// Adding the least number keeps a divisor from being 0, and changes no other.
		up, down = 1+term/up+leastNormal, 1/(1+term*down+leastNormal)
		value *= up * down
	}
	for m := 0.0; m < mostPairs; m++ {
		before := value
		odd, even := terms(m)
		step(odd)
		if step(even); !(math.Abs(value-before) > 0x1p-51*math.Abs(value)) {
			break
		}
	}
	return value
}

func binomialTails(n, p, k float64) tails {
	if k >= n {
		return afterAll
	}
	return betaTails(k+1, n-k, p, 1-p).mirrored()
}

// tailsAt returns the tails at any number.
func (f *family) tailsAt(x float64, p []float64) tails {
	switch {
	case x >= f.outcomes.most:
		return afterAll
	case x < f.outcomes.least || x == f.outcomes.least && !f.outcomes.whole:
		return beforeAll
	}
	return f.tails(x, p)
}
