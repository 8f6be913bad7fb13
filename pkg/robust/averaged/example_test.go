package averaged_test

import (
	"fmt"
	"log"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/averaged"
)

// Gauss's inequality: a unimodal prior with E[x²] = 1 has P[|x| >= 6] at most 1/81.
func Example() {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Entire()}})
	x := g.Var(0)
	solver, err := averaged.New(averaged.Problem{
		Graph:         g,
		LogLikelihood: g.Const(0),
		Quantity:      g.Compare(formula.GreaterOrEqual, g.Apply(formula.Abs, x), g.Const(6)),
		Class: constraints.Class{
			Shapes:  []constraints.Shape{{Kind: constraints.Unimodal, Variable: 0, Centre: 0}},
			Moments: []constraints.Moment{{F: g.Mul(x, x), Low: 1, High: 1}},
		},
	}, robust.Options{})
	for done := false; !done && err == nil; {
		done, err = solver.Step()
	}
	if err != nil {
		log.Fatal(err)
	}
	upper := solver.Result().Upper
	fmt.Printf("1/%.3f, %s\n", 1/upper.Value, upper.Status)
	// Output: 1/81.000, certified
}
