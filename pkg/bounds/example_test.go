package bounds_test

import (
	"fmt"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// By Cantelli's inequality, the 90% quantile lies from a third of a standard deviation
// below the mean to three above it.
func ExampleSolve() {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Entire()}})
	x := g.Var(0)
	answer, err := bounds.Solve(bounds.Question{
		Graph:         g,
		LogLikelihood: g.Const(0),
		Quantity:      bounds.Quantity{Kind: bounds.Quantile, Node: x, Level: 0.9},
		Constraints:   []constraints.Constraint{constraints.NewMoment("mean", x, 0, 0), constraints.NewSpread("variance", x, 1, 1)},
	}, bounds.Options{})
	fmt.Printf("[%.4f, %.4f] %s %v\n", answer.Lower.Value, answer.Upper.Value, answer.Upper.Status, err)
	// Output: [-0.3333, 3.0000] certified <nil>
}
