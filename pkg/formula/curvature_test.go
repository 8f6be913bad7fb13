package formula_test

import (
	"math"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

func TestConcaveGoesByForm(t *testing.T) {
	g := formula.NewGraph([]formula.Variable{
		{Name: "x", Range: interval.Entire()}, {Name: "z", Range: interval.Entire()}, {Name: "s", Range: interval.Interval{Lo: 1, Hi: 2}},
	})
	x, z, s, one := g.Var(0), g.Var(1), g.Var(2), g.Const(1)
	square := func(n formula.Node) formula.Node { return g.Mul(n, n) }
	within := func(event formula.Node) formula.Node { return g.Where(event, x, g.Const(math.Inf(-1))) }
	const inX, inXZ, inAll = 1, 3, 7
	for name, c := range map[string]struct {
		node      formula.Node
		variables formula.VariableSet
		want      bool
	}{
		"bell":                 {g.Neg(g.Div(square(g.Sub(x, z)), s)), inXZ, true},
		"bell and its scale":   {g.Neg(g.Mul(square(x), s)), inAll, false},
		"bowl":                 {square(x), inX, false},
		"factor of any sign":   {g.Neg(g.Mul(z, square(x))), inX, false},
		"two wells":            {g.Neg(square(g.Sub(square(x), one))), inX, false},
		"product, one free":    {g.Neg(square(g.Mul(x, z))), inX, true},
		"product, both free":   {g.Neg(square(g.Mul(x, z))), inXZ, false},
		"logistic row":         {g.Neg(g.Apply(formula.Softplus, g.Add(x, z))), inXZ, true},
		"cauchy":               {g.Neg(g.Apply(formula.Log1p, square(x))), inX, false},
		"inside a disc":        {within(g.Compare(formula.Less, g.Add(square(x), square(z)), one)), inXZ, true},
		"outside a disc":       {within(g.Compare(formula.Greater, g.Add(square(x), square(z)), one)), inXZ, false},
		"all but a point":      {within(g.Compare(formula.NotEqual, x, one)), inX, false},
		"a step between lines": {g.Where(g.Compare(formula.Less, x, one), x, z), inX, false},
	} {
		if got := g.Concave(c.node, c.variables); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
