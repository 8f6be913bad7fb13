package formula_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/bip/bip/internal/bigmath"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// sample is a formula in a graph, beside an independent evaluator of it in 256
// bits. That gives nil where the formula is undefined, infinite or absurdly large.
type sample struct {
	node  formula.Node
	text  string
	exact func(x []float64) *big.Float
}

type generator struct {
	*rand.Rand
	graph *formula.Graph
	// smooth leaves out kinks and jumps.
	smooth bool
}

func newGenerator(seed uint64, ranges ...interval.Interval) generator {
	variables := make([]formula.Variable, len(ranges))
	for i, r := range ranges {
		variables[i] = formula.Variable{Name: fmt.Sprint("x", i), Range: r}
	}
	return generator{Rand: rand.New(rand.NewPCG(seed, 1)), graph: formula.NewGraph(variables)}
}

func toFloat(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

var anywhere = func(float64) bool { return true }

func positive(x float64) bool { return x > 0 }

func moderate(x float64) bool { return math.Abs(x) < 200 }

var unaries = []struct {
	name    string
	fn      formula.Func
	exact   func(*big.Float) *big.Float
	defined func(float64) bool
}{
	{"exp", formula.Exp, bigmath.Exp, moderate},
	{"log", formula.Log, bigmath.Log, positive},
	{"log1p", formula.Log1p, bigmath.Log1p, func(x float64) bool { return x > -1 }},
	{"log10", formula.Log10, bigmath.Log10, positive},
	{"sqrt", formula.Sqrt, bigmath.Sqrt, positive},
	{"sin", formula.Sin, bigmath.Sin, moderate},
	{"cos", formula.Cos, bigmath.Cos, moderate},
	{"tan", formula.Tan, bigmath.Tan, moderate},
	{"atan", formula.Atan, bigmath.Atan, anywhere},
	{"sinh", formula.Sinh, bigmath.Sinh, moderate},
	{"cosh", formula.Cosh, bigmath.Cosh, moderate},
	{"tanh", formula.Tanh, bigmath.Tanh, moderate},
	{"erf", formula.Erf, bigmath.Erf, anywhere},
	{"lgamma", formula.Lgamma, bigmath.Lgamma, positive},
	{"logistic", formula.Logistic, bigmath.Logistic, moderate},
	{"softplus", formula.Softplus, bigmath.Softplus, moderate},
	{"deviance", formula.Deviance, func(x *big.Float) *big.Float {
		y := bigmath.Log(x)
		return y.Sub(y, new(big.Float).SetPrec(y.Prec()).Sub(x, big.NewFloat(1)))
	}, positive},
	{"abs", formula.Abs, bigmath.Abs, anywhere},
}

// combine makes a sample that needs all of its operands.
func combine(node formula.Node, text string, f func(v []*big.Float) *big.Float, operands ...sample) sample {
	return sample{node, text, func(x []float64) *big.Float {
		values := make([]*big.Float, len(operands))
		for i, operand := range operands {
			if values[i] = operand.exact(x); values[i] == nil {
				return nil
			}
		}
		if result := f(values); result != nil && math.Abs(toFloat(result)) < 1e200 {
			return result
		}
		return nil
	}}
}

func (g generator) constant() sample {
	c := float64(g.IntN(17)-8) / 4
	if g.IntN(2) == 0 {
		c = g.NormFloat64()
	}
	return sample{g.graph.Const(c), fmt.Sprint(c), func([]float64) *big.Float { return bigmath.New(c) }}
}

// number draws a formula that depends on some variable.
func (g generator) number(depth int) sample {
	if depth == 0 {
		i := g.IntN(len(g.graph.Domain()))
		return sample{g.graph.Var(i), fmt.Sprint("x", i), func(x []float64) *big.Float { return bigmath.New(x[i]) }}
	}
	a, b := g.number(depth-1), g.operand(depth)
	if g.IntN(2) == 0 {
		return g.binary(b, a, depth)
	}
	if g.IntN(3) == 0 {
		return g.binary(a, b, depth)
	}
	if g.IntN(3) == 0 {
		return g.power(a)
	}
	u := unaries[g.IntN(len(unaries)-1)]
	if !g.smooth && g.IntN(6) == 0 {
		u = unaries[len(unaries)-1]
	}
	return combine(g.graph.Apply(u.fn, a.node), u.name+"("+a.text+")", func(v []*big.Float) *big.Float {
		if !u.defined(toFloat(v[0])) {
			return nil
		}
		return u.exact(v[0])
	}, a)
}

func (g generator) operand(depth int) sample {
	if g.IntN(3) == 0 {
		return g.constant()
	}
	return g.number(g.IntN(depth))
}

func (g generator) power(a sample) sample {
	k := []float64{2, 2, 3, 4, 7, -1, -2, 1.5, 2.5, -0.3, 40}[g.IntN(11)]
	return combine(g.graph.Pow(a.node, g.graph.Const(k)), fmt.Sprintf("(%s)^%v", a.text, k), func(v []*big.Float) *big.Float {
		switch {
		case k == math.Trunc(k) && v[0].Sign() != 0:
			return bigmath.PowInt(v[0], int(k))
		case v[0].Sign() > 0:
			return bigmath.Pow(v[0], bigmath.New(k))
		}
		return nil
	}, a)
}

func (g generator) binary(a, b sample, depth int) sample {
	of := func(name string, node formula.Node, f func(a, b *big.Float) *big.Float) sample {
		return combine(node, fmt.Sprintf("%s(%s, %s)", name, a.text, b.text), func(v []*big.Float) *big.Float { return f(v[0], v[1]) }, a, b)
	}
	pick := func(sign int) func(a, b *big.Float) *big.Float {
		return func(a, b *big.Float) *big.Float { return map[bool]*big.Float{true: a, false: b}[a.Cmp(b) == sign] }
	}
	kinds := 10
	if g.smooth {
		kinds = 7
	}
	switch g.IntN(kinds) {
	case 0:
		return of("add", g.graph.Add(a.node, b.node), bigmath.Add)
	case 1:
		return of("sub", g.graph.Sub(a.node, b.node), bigmath.Sub)
	case 2, 3:
		return of("mul", g.graph.Mul(a.node, b.node), bigmath.Mul)
	case 4:
		return of("sum2", g.graph.Sum([]formula.Node{a.node, b.node, a.node}), func(a, b *big.Float) *big.Float { return bigmath.Add(a, bigmath.Add(a, b)) })
	case 5:
		return of("div", g.graph.Div(a.node, b.node), func(a, b *big.Float) *big.Float {
			if b.Sign() == 0 {
				return nil
			}
			return bigmath.Div(a, b)
		})
	case 6:
		return of("pow", g.graph.Pow(a.node, b.node), func(a, b *big.Float) *big.Float {
			if a.Sign() <= 0 || !moderate(toFloat(b)*math.Log(toFloat(a))) {
				return nil
			}
			return bigmath.Pow(a, b)
		})
	case 7:
		return of("max", g.graph.Max(a.node, b.node), pick(1))
	case 8:
		return of("min", g.graph.Min(a.node, b.node), pick(-1))
	}
	test := g.event(depth - 1)
	return sample{g.graph.Where(test.node, a.node, b.node), fmt.Sprintf("where(%s, %s, %s)", test.text, a.text, b.text), func(x []float64) *big.Float {
		switch holds := test.exact(x); {
		case holds == nil:
			return nil
		case holds.Sign() > 0:
			return a.exact(x)
		}
		return b.exact(x)
	}}
}

func boolean(b bool) *big.Float {
	return bigmath.New(map[bool]float64{true: 1}[b])
}

// event draws a formula that is 0 or 1.
func (g generator) event(depth int) sample {
	if depth > 0 && g.IntN(2) == 0 {
		a, b := g.event(depth-1), g.event(depth-1)
		node, name, settles := g.graph.And(a.node, g.graph.Not(b.node)), "and not", false
		if g.IntN(2) == 0 {
			node, name, settles = g.graph.Or(a.node, g.graph.Not(b.node)), "or not", true
		}
		return sample{node, fmt.Sprintf("(%s %s %s)", a.text, name, b.text), func(x []float64) *big.Float {
			switch u, v := a.exact(x), b.exact(x); {
			case u != nil && (u.Sign() > 0) == settles, v != nil && (v.Sign() == 0) == settles:
				return boolean(settles)
			case u == nil || v == nil:
				return nil
			}
			return boolean(!settles)
		}}
	}
	a, b, relation := g.number(g.IntN(depth+1)), g.operand(1), formula.Relation(1+g.IntN(6))
	return combine(g.graph.Compare(relation, a.node, b.node), fmt.Sprintf("%s <%d> %s", a.text, relation, b.text), func(v []*big.Float) *big.Float {
		gap := bigmath.Sub(v[0], v[1])
		if gap.Sign() != 0 && math.Abs(toFloat(gap)) < 1e-60*math.Abs(toFloat(v[0])) || gap.Sign() == 0 && a.text[0] != 'x' {
			return nil // too close for the reference to call
		}
		return boolean(relation&[]formula.Relation{formula.Less, formula.Equal, formula.Greater}[1+gap.Sign()] != 0)
	}, a, b)
}

// box draws a box within the ranges, from the whole of them down to a speck.
func (g generator) box() formula.Box {
	var box formula.Box
	for _, v := range g.graph.Domain() {
		centre, radius := v.Range.Lo+g.Float64()*v.Range.Width(), v.Range.Width()*math.Pow(10, -4*g.Float64()*g.Float64())
		if g.IntN(3) == 0 {
			centre = math.Round(4*centre) / 4
		}
		box.Sides = append(box.Sides, interval.Interval{Lo: centre - radius*float64(g.IntN(2)), Hi: centre + radius}.Intersect(v.Range))
	}
	return box
}

// point draws a point of the sides, often on their boundary or a round number.
func (g generator) point(sides []interval.Interval) []float64 {
	x := make([]float64, len(sides))
	for i, side := range sides {
		inner := side.Lo + g.Float64()*side.Width()
		x[i] = max(side.Lo, min(side.Hi, []float64{side.Lo, side.Hi, math.Round(4*inner) / 4, inner, inner}[g.IntN(5)]))
	}
	return x
}
