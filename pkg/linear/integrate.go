package linear

import (
	"context"
	"errors"
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
)

const (
	// mostEvaluations limits the quadrature of a vector quantity, which is then left to draws.
	mostEvaluations = 2e7
	// The mass beyond farTail standard deviations is 2e-19.
	farTail = 9
)

// element is a function whose random variables are centre plus a lower triangular root times white noise.
type element struct {
	*function
	ctx          context.Context
	centre, root []float64
}

// expect returns the mean of a formula of the function's value, with the white noise kept within a reach.
func (e element) expect(reach float64, of func(*formula.Graph, formula.Node) formula.Node) (quadrature.Mean, error) {
	variables := make([]formula.Variable, len(e.random))
	for i := range variables {
		variables[i] = formula.Variable{Name: "z", Range: interval.Interval{Lo: -reach, Hi: reach}}
	}
	g := formula.NewGraph(variables)
	inputs, logDensity, root := make([]formula.Node, len(e.centre)), g.Const(0), e.root
	for i, centre := range e.centre {
		inputs[i] = g.Const(centre)
	}
	for k, i := range e.random {
		for l := range k + 1 {
			inputs[i], root = g.Add(inputs[i], g.Mul(g.Const(root[0]), g.Var(l))), root[1:]
		}
		logDensity = g.Sub(logDensity, g.Mul(g.Const(0.5), g.Mul(g.Var(k), g.Var(k))))
	}
	quantity := of(g, g.Copy(e.Graph, inputs, e.Node)[0])
	result, err := quadrature.Expect(e.ctx, quadrature.Problem{Graph: g, LogDensity: logDensity, Quantities: []formula.Node{quantity}}, quadrature.Options{})
	e.evaluations += result.Evaluations
	if errors.As(err, new(*formula.UndefinedError)) {
		return quadrature.Mean{Value: math.NaN(), Reason: "its formula is undefined where the posterior has mass"}, nil
	}
	if err != nil {
		return quadrature.Mean{}, err
	}
	return result.Means[0], nil
}

// mean is expect over the whole line. A Gaussian reaches everywhere, so where that fails, as for the
// logarithm of a surely positive number, it settles for a value that the far tails do not move.
func (e element) mean(of func(*formula.Graph, formula.Node) formula.Node) (quadrature.Mean, error) {
	whole, err := e.expect(math.Inf(1), of)
	if err != nil || whole.Reason == "" {
		return whole, err
	}
	wide, err := e.expect(farTail, of)
	if err == nil && wide.Reason == "" {
		var narrow quadrature.Mean
		if narrow, err = e.expect(farTail-1, of); narrow.Reason == "" && math.Abs(wide.Value-narrow.Value) <= quadrature.Accuracy*math.Abs(wide.Value)+wide.Error+narrow.Error {
			e.trimmed = true
			return wide, err
		}
	}
	whole.Value, whole.Error = math.NaN(), math.NaN()
	return whole, err
}

func (e element) statistic(s model.Statistic) (quadrature.Mean, error) {
	if s.Kind == model.Quantile {
		return e.quantile(s.Level)
	}
	mean, err := e.mean(func(_ *formula.Graph, f formula.Node) formula.Node { return f })
	if err != nil || mean.Reason != "" || s.Kind == model.Mean {
		return mean, err
	}
	spread, err := e.mean(func(g *formula.Graph, f formula.Node) formula.Node {
		return g.Pow(g.Sub(f, g.Const(mean.Value)), g.Const(2))
	})
	if s.Kind == model.Deviation && spread.Value > 0 {
		spread.Value = math.Sqrt(spread.Value)
		spread.Error /= 2 * spread.Value
	}
	return spread, err
}

// quantile bisects the floating-point numbers, in their order, so that it needs no scale.
func (e element) quantile(level float64) (quadrature.Mean, error) {
	const resolution = 1 << 20 // the last bits, about 2e-10 of the value
	number := func(rank int64) float64 {
		return math.Copysign(math.Float64frombits(uint64(max(rank, -rank))), float64(rank))
	}
	high := int64(math.Float64bits(1e300))
	for low := -high; low+resolution < high; {
		middle := low/2 + high/2
		// The chance of the smaller tail is the one with more digits.
		relation, tail := formula.LessOrEqual, level
		if level > 0.5 {
			relation, tail = formula.Greater, 1-level
		}
		chance, err := e.mean(func(g *formula.Graph, f formula.Node) formula.Node {
			return g.Compare(relation, f, g.Const(number(middle)))
		})
		switch {
		case err != nil || chance.Reason != "":
			return chance, err
		case level <= 0.5 && chance.Value >= tail || level > 0.5 && chance.Value <= tail:
			high = middle
		default:
			low = middle
		}
	}
	return quadrature.Mean{Value: number(high), Error: quadrature.Accuracy * math.Abs(number(high))}, nil
}
