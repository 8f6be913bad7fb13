package model

import (
	"math"

	"github.com/bip/bip/pkg/formula"
)

// A family is a kind of distribution.
type family struct {
	parameters []parameter
	// outcomes is what can be observed, whatever the parameters.
	outcomes domain
	// logDensity adds the log-density of a sample within outcomes to d.
	logDensity func(d *density, s sample, args []formula.Node)
	// mass returns the probability of [low, high], if the graph can express it.
	mass func(d *density, low, high float64, args []formula.Node) *mass
	floating
}

type parameter struct {
	name   string
	domain domain
}

// A domain is a set of finite numbers.
type domain struct {
	least, most float64
	open, whole bool
	words       string
}

func (d domain) holds(x float64) bool {
	if d.open && (x == d.least || x == d.most) || d.whole && x != math.Floor(x) {
		return false
	}
	return x >= d.least && x <= d.most && !math.IsInf(x, 0)
}

// example returns a number in the domain.
func (d domain) example() float64 {
	if d.whole {
		return 0
	}
	return 0.5
}

var (
	reals       = domain{least: math.Inf(-1), most: math.Inf(1), words: "a finite number"}
	positives   = domain{most: math.Inf(1), open: true, words: "above 0"}
	nonNegative = domain{most: math.Inf(1), words: "0 or more"}
	counts      = domain{most: math.Inf(1), whole: true, words: "a whole number, 0 or more"}
	chances     = domain{most: 1, words: "from 0 to 1"}
	fractions   = domain{most: 1, open: true, words: "above 0 and below 1"}
	bits        = domain{most: 1, whole: true, words: "0 or 1"}
)

var families = map[string]*family{
	"normal":      {[]parameter{{"mean", reals}, {"sd", positives}}, reals, normal, normalMass, normalFloating},
	"lognormal":   {[]parameter{{"mu", reals}, {"sigma", positives}}, positives, lognormal, lognormalMass, lognormalFloating},
	"laplace":     {[]parameter{{"centre", reals}, {"scale", positives}}, reals, laplace, laplaceMass, laplaceFloating},
	"student":     {[]parameter{{"df", positives}, {"centre", reals}, {"scale", positives}}, reals, student, nil, studentFloating},
	"cauchy":      {[]parameter{{"centre", reals}, {"scale", positives}}, reals, cauchy, cauchyMass, cauchyFloating},
	"uniform":     {[]parameter{{"low", reals}, {"high", reals}}, reals, uniform, uniformMass, uniformFloating},
	"beta":        {[]parameter{{"a", positives}, {"b", positives}}, fractions, beta, nil, betaFloating},
	"gamma":       {[]parameter{{"shape", positives}, {"rate", positives}}, positives, gamma, nil, gammaFloating},
	"exponential": {[]parameter{{"rate", positives}}, nonNegative, exponential, exponentialMass, exponentialFloating},
	"weibull":     {[]parameter{{"shape", positives}, {"scale", positives}}, positives, weibull, weibullMass, weibullFloating},
	"poisson":     {[]parameter{{"rate", nonNegative}}, counts, poisson, nil, poissonFloating},
	"binomial":    {[]parameter{{"n", counts}, {"p", chances}}, counts, binomial, nil, binomialFloating},
	"bernoulli":   {[]parameter{{"p", chances}}, bits, bernoulli, nil, bernoulliFloating},
}
