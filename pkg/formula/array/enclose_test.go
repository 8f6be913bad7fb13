package array

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/operator"
)

var (
	pair         = Input(0, Span{0, 2})
	first, other = Slice(pair, Span{0, 1}), Slice(pair, Span{1, 1})
	square       = [][]float64{{1, 0}, {0, 1}}
)

func mixed(a, b *Node) *Node {
	top := greater(a, b)
	return Add(top, unary(formula.Softplus, Sub(lesser(a, b), top), 0))
}

func TestRangesHoldEveryValueAndCloseOnAPoint(t *testing.T) {
	const slant = -1.5
	matrix := operator.NewDense(3, 2, []float64{1, -2, 0, 3, -1, 0.5})
	formulas := []*Node{Apply(matrix, pair), Apply(matrix, unary(formula.Exp, pair, 0)), Join(Mul(first, other), pair)}
	for _, x := range []*Node{first, Add(first, Mul(Const(-1, 0, 0.3, 2, 0.5), other))} {
		y := Add(other, Spread(one, x.n))
		formulas = append(formulas, Mul(x, y), div(y, x), div(x, Const(-3)), power(y, x), apply(opAbs, x), lesser(x, y), mixed(x, y),
			Mul(Const(-2, 0, 1, 4, -1), Mul(x, x)), where(apply(opAnd, compare(formula.Less, Sub(x, y), 0), Sub(one, compare(formula.Greater, y, 2))), x, Mul(x, y), nil))
		for fn := formula.Exp; fn <= formula.Deviance; fn++ {
			formulas = append(formulas, unary(fn, x, 0))
		}
		for _, k := range []float64{-2, -0.7, 1.5, 3} {
			formulas = append(formulas, unary(formula.Power, x, k))
		}
	}
	random, result := rand.New(rand.NewPCG(1, 2)), make([]float64, 1)
	for i, a := range formulas {
		e, values := NewEncloser(Sum(a), [][]float64{{1, slant}, {0, 1}}), Compile(Output{Node: Sum(a), Array: 1, Stride: 1}).Machine(nil)
		for trial := range 400 {
			s, u := 2*random.NormFloat64(), 2*random.NormFloat64()
			around := func(x float64) interval.Interval {
				return interval.Interval{Lo: x - random.ExpFloat64()*float64(trial%2), Hi: x + random.ExpFloat64()*float64(trial%2)}
			}
			lo, hi := e.Over([]interval.Interval{around(s), around(u)})
			values.Run([]float64{s, u + slant*s}, result)
			if value, slack := result[0], 1e-9*(1+math.Abs(result[0])); value < lo-slack || value > hi+slack || trial%2 == 0 && !math.IsNaN(value) && !(hi-lo <= slack) {
				t.Fatalf("formula %d is %g at (%g, %g), but its range is [%g, %g]", i, value, s, u, lo, hi)
			}
		}
	}
}

func TestFeatures(t *testing.T) {
	box := []interval.Interval{{Lo: -3, Hi: 1}, {Lo: 1, Hi: math.Exp(2)}}
	for name, c := range map[string]struct {
		a    *Node
		want float64
	}{
		"a polynomial":     {Mul(first, other), 0},
		"a bell":           {unary(formula.Exp, Mul(minusOne, Mul(first, first)), 0), 3},
		"a logarithm":      {unary(formula.Log, other, 0), 2},
		"waves":            {Sum(unary(formula.Sin, Mul(Const(1, 5, 2), first), 0)), 20},
		"a kink":           {apply(opAbs, first), math.Inf(1)},
		"a kink elsewhere": {apply(opAbs, other), 0},
		"an edge in a row": {Sum(compare(formula.Less, Sub(first, Const(7, 0, 9)), 0)), math.Inf(1)},
		"a mixture":        {mixed(first, zero), math.Sqrt(3)},
	} {
		if got := NewEncloser(c.a, square).Features(box); got != c.want && !(math.Abs(got-c.want) < 1e-12) {
			t.Errorf("%s has room for %g features, want %g", name, got, c.want)
		}
	}
	if NewEncloser(Greatest(pair), square) != nil {
		t.Error("enclosed a step whose kinks are not watched")
	}
}
