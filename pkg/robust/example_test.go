package robust_test

import (
	"fmt"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// Chebyshev's inequality: with mean 0 and variance 1, P[|x| >= 6] is at most 1/36.
func ExampleBounds() {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Entire()}})
	x := g.Var(0)
	r, err := robust.Bounds(robust.Problem{
		Graph:         g,
		LogLikelihood: g.Const(0),
		Quantity:      g.Compare(formula.GreaterOrEqual, g.Apply(formula.Abs, x), g.Const(6)),
		Constraints:   []constraints.Constraint{constraints.NewMoment("mean", x, 0, 0), constraints.NewSpread("variance", x, 1, 1)},
	}, robust.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%.6f, %s\n", r.Upper.Value, r.Upper.Status)
	for _, a := range r.Upper.Witness {
		fmt.Printf("weight %.4f at %v\n", a.Weight, a.At)
	}
	// Output:
	// 0.027778, certified
	// weight 0.0139 at [-6]
	// weight 0.9722 at [0]
	// weight 0.0139 at [6]
}
