package sample

import (
	"math"

	"gonum.org/v1/gonum/num/dual"

	"github.com/bip/bip/pkg/model"
)

// fieldScales says which argument scales a field, and by what power.
var fieldScales = map[string]struct {
	arg   int
	power float64
}{"gmrf": {0, -0.5}, "matern": {0, 1}, "mvnormal": {1, 0.5}, "lmrf": {0, 1}, "besov": {1, 1}}

// correlationsUnknown reports whether a field has an unknown length or smoothness.
func correlationsUnknown(law *model.Law) bool {
	return law.Family == "matern" && len(law.Args[1].Blocks())+len(law.Args[2].Blocks()) > 0
}

// slab returns a law without its point masses, or nil if nothing is left. A
// mixture of several densities is returned whole.
func slab(law *model.Law) (rest *model.Law) {
	switch law.Family {
	case "point":
		return nil
	case "mixture":
		for _, part := range law.Parts {
			if part = slab(part); part != nil && rest != nil {
				return law
			} else if part != nil {
				rest = part
			}
		}
		return rest
	}
	return law
}

// support returns the ends between which an element lies, whatever the unknown
// arguments are. Point masses count only if asked for.
func support(law *model.Law, element int, points bool) (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	end := func(arg int, otherwise float64) float64 {
		if values, ok := law.Args[arg].Constant(); ok {
			return at(values, element)
		}
		return otherwise
	}
	switch law.Family {
	case "lognormal", "gamma", "exponential", "weibull", "poisson":
		return 0, high
	case "beta", "bernoulli":
		return 0, 1
	case "binomial":
		return 0, end(0, high)
	case "uniform":
		return end(0, low), end(1, high)
	case "point":
		return end(0, low), end(0, high)
	case "mixture":
		low, high = high, low
		for _, part := range law.Parts {
			if points || slab(part) != nil {
				partLow, partHigh := support(part, element, points)
				low, high = min(low, partLow), max(high, partHigh)
			}
		}
	}
	return low, high
}

// at returns an element of a vector, or the value of a scalar.
func at(values []float64, i int) float64 { return values[min(i, len(values)-1)] }

// shapers returns the arguments from which [place] finds where a law lies.
func shapers(law *model.Law) []*model.Expr {
	if scale, ok := fieldScales[law.Family]; ok {
		return []*model.Expr{law.Mean, law.Args[scale.arg]}
	}
	if law.Family == "mixture" {
		return nil
	}
	return law.Args
}

// place returns about where a law lies, and how widely, in the coordinate that
// frees it from its ends. Any answer gives the right posterior; a good one removes funnels.
func place(family string, args [3]dual.Number, low, high float64) (centre, spread dual.Number) {
	one, a, b := dual.Number{Real: 1}, args[0], args[1]
	over := func(a, b dual.Number) dual.Number { return dual.Mul(a, dual.Inv(b)) }
	hypot := func(a, b dual.Number) dual.Number { return dual.Sqrt(dual.Add(dual.Mul(a, a), dual.Mul(b, b))) }
	switch family {
	case "normal", "laplace", "cauchy":
		centre, spread = a, b
	case "student":
		centre, spread = b, args[2]
	case "lognormal":
		if low == 0 && math.IsInf(high, 1) {
			return a, b
		}
		centre = dual.Exp(a)
		spread = dual.Mul(centre, b)
	case "gamma":
		centre, spread = over(a, b), over(dual.Sqrt(a), b)
	case "exponential":
		centre, spread = dual.Inv(a), dual.Inv(a)
	case "weibull":
		centre, spread = b, over(b, a)
	case "beta":
		total := dual.Add(a, b)
		centre, spread = over(a, total), over(dual.Sqrt(over(dual.Mul(a, b), dual.Add(total, one))), total)
	default:
		scale, isField := fieldScales[family]
		if !isField {
			return dual.Number{}, one
		}
		centre, spread = a, dual.Scale(math.Pow(b.Real, scale.power), dual.Number{Real: 1, Emag: scale.power * b.Emag / b.Real})
	}
	if math.IsInf(low, 0) && math.IsInf(high, 0) {
		return centre, spread
	}
	// Each finite end gives the logarithm of the typical distance from it.
	var logOdds, width dual.Number
	for _, end := range [2]struct{ at, sign float64 }{{low, 1}, {high, -1}} {
		if math.IsInf(end.at, 0) {
			continue
		}
		inside := dual.Scale(end.sign/2, dual.Sub(centre, dual.Number{Real: end.at}))
		distance := dual.Add(hypot(inside, spread), inside)
		if inside.Real < 0 {
			distance = over(dual.Mul(spread, spread), dual.Sub(hypot(inside, spread), inside))
		}
		logOdds, width = dual.Add(logOdds, dual.Scale(end.sign, dual.Log(distance))), dual.Add(width, over(spread, hypot(distance, spread)))
	}
	return logOdds, width
}
