package quadrature_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// Under a Cauchy density, a tail has a probability but x has no mean.
func Example() {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Entire()}})
	x := g.Var(0)
	result, err := quadrature.Expect(context.Background(), quadrature.Problem{
		Graph:      g,
		LogDensity: g.Neg(g.Apply(formula.Log1p, g.Mul(x, x))),
		Quantities: []formula.Node{g.Compare(formula.Greater, x, g.Const(1)), x},
	}, quadrature.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.7f\n", result.Means[0].Value)
	fmt.Println(result.Means[1].Reason)
	// Output:
	// 0.2500000
	// the mean does not exist, or rests on a tail that dies away too slowly to be summed
}
