package formula_test

import (
	"math"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

func TestCopyReplacesVariables(t *testing.T) {
	unit := interval.Interval{Lo: 0, Hi: 1}
	from := formula.NewGraph([]formula.Variable{{Name: "x", Range: unit}, {Name: "y", Range: unit}})
	x, y := from.Var(0), from.Var(1)
	sum := from.Sum([]formula.Node{from.Mul(from.Const(3), from.Apply(formula.Exp, x)), from.Pow(x, y), from.Const(2)})
	f := from.Where(from.Not(from.Compare(formula.Less, x, y)), from.Div(sum, from.Max(x, y)), from.Apply(formula.Abs, from.Sub(x, y)))

	g := formula.NewGraph([]formula.Variable{{Name: "z", Range: unit}})
	copies := g.Copy(from, []formula.Node{g.Sub(g.Const(1), g.Var(0)), g.Const(0.5)}, f, from.Mul(y, y))
	if v, ok := g.Constant(copies[1]); !ok || v != 0.25 {
		t.Errorf("y² is %v, constant %v", v, ok)
	}
	e := g.Tape(copies[0]).Evaluator()
	for z, want := range map[float64]float64{0.25: (3*math.Exp(0.75) + math.Sqrt(0.75) + 2) / 0.75, 0.875: 0.375} {
		if got := e.At([]float64{z})[0]; math.Abs(got-want) > 1e-14 {
			t.Errorf("at %v: %v, want %v", z, got, want)
		}
	}
}
