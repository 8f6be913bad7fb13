package quadrature_test

import (
	"math"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/quadrature"
)

func TestLogMassKeepsConstants(t *testing.T) {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Entire()}, {Name: "y", Range: interval.Entire()}})
	x, y := g.Var(0), g.Var(1)
	bell := func(a, b formula.Node) formula.Node {
		return g.Sub(g.Const(-2000), g.Add(g.Mul(a, a), g.Mul(b, b)))
	}
	for name, c := range map[string]struct {
		logDensity formula.Node
		support    []formula.Node
		share      float64
	}{
		"apart":    {bell(x, y), nil, 1},
		"together": {bell(x, g.Sub(y, x)), nil, 1},
		"cut":      {bell(x, y), []formula.Node{g.Compare(formula.Less, x, g.Const(0))}, 0.5},
	} {
		got, err := quadrature.LogMass(t.Context(), quadrature.Problem{Graph: g, LogDensity: c.logDensity, Support: c.support}, quadrature.Options{})
		if want := math.Log(math.Pi*c.share) - 2000; err != nil || !(math.Abs(got.Log-want) < 1e-7) {
			t.Errorf("%s: got %+v, %v; want %v", name, got, err, want)
		}
	}
	if got, err := quadrature.LogMass(t.Context(), quadrature.Problem{Graph: g, LogDensity: g.Const(0)}, quadrature.Options{}); err != nil || got.Reason == "" {
		t.Errorf("a flat density on the plane: got %+v, %v", got, err)
	}
}
