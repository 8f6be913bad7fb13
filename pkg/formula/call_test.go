package formula_test

import (
	"math"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// The log-sum of k·log(x) and k·log(1 - x) is the log of x^k + (1 - x)^k.
func TestLogSum(t *testing.T) {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Interval{Lo: 0, Hi: 1}}})
	x := g.Var(0)
	logs := [2]formula.Node{g.Apply(formula.Log, x), g.Apply(formula.Log1p, g.Neg(x))}
	sum := func(k float64) formula.Node { return g.LogSum(g.Mul(g.Const(k), logs[0]), g.Mul(g.Const(k), logs[1])) }
	tape := g.Tape(sum(2), sum(1e15), g.LogSum(logs[0], logs[0]))
	points, boxes := tape.Differentiator(), tape.Modeller()
	for _, at := range []float64{0, 0.25, 0.5, 0.75, 1} {
		squares := at*at + (1-at)*(1-at)
		want := []float64{math.Log(squares), 1e15 * math.Log(max(at, 1-at)), math.Log(2 * at)}
		boxes.Model(formula.Box{Sides: []interval.Interval{{Lo: max(0, at-0.01), Hi: min(1, at+0.01)}}})
		for i, got := range points.Expand([]float64{at}, []float64{1}) {
			if got != want[i] && !(math.Abs(got-want[i]) <= 1e-14*(1+math.Abs(want[i]))) || !boxes.Range(i).Contains(want[i]) {
				t.Errorf("output %d at %v is %v in %v, not %v", i, at, got, boxes.Range(i), want[i])
			}
		}
		if got := points.Gradient(0)[0]; !(math.Abs(got-(4*at-2)/squares) < 1e-14) || boxes.Range(0).Width() > 0.1 {
			t.Errorf("at %v the slope is %v and the range %v", at, got, boxes.Range(0))
		}
	}
}

func TestPolynomial(t *testing.T) {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Entire()}, {Name: "y", Range: interval.Interval{Lo: 1, Hi: 2}}})
	x, y := g.Var(0), g.Var(1)
	f := g.Div(g.Pow(g.Sub(x, y), g.Const(3)), y)
	// About x = 5, with y = 2, it is (u + 3)³/2.
	got := g.Tape(g.Polynomial(f, 0, 5)...).Evaluator().At([]float64{0, 2})
	if len(got) != 4 || [4]float64(got) != [4]float64{13.5, 13.5, 4.5, 0.5} {
		t.Errorf("the coefficients are %v", got)
	}
	if c := g.Polynomial(f, 1, 0); c != nil {
		t.Errorf("a quotient by y has the coefficients %v in y", c)
	}
}
