package quadrature_test

import (
	"context"
	"fmt"
	"log"
	"math"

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

// On the unit disc, each coordinate has the density 2√(1 - x²)/π.
func ExampleMarginalise() {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Entire()}, {Name: "y", Range: interval.Entire()}})
	x, y := g.Var(0), g.Var(1)
	disc := g.Compare(formula.Less, g.Add(g.Mul(x, x), g.Mul(y, y)), g.Const(1))
	m, err := quadrature.Marginalise(context.Background(), quadrature.Problem{Graph: g, LogDensity: g.Const(0), Support: []formula.Node{disc}}, 1, quadrature.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("area %.6f, density %.6f, probability %.6f\n", math.Exp(m.Log), m.Density(0.6), m.Below(0.5))
	// Output: area 3.141593, density 0.509296, probability 0.804499
}
