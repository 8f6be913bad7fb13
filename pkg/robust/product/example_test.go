package product_test

import (
	"fmt"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/product"
)

// Two independent loads have means of 1 and 2. How likely can a total of 10 be?
func Example() {
	load := interval.Interval{Lo: 0, Hi: 50}
	g := formula.NewGraph([]formula.Variable{{Name: "a", Range: load}, {Name: "b", Range: load}})
	a, b := g.Var(0), g.Var(1)
	search, err := product.New(product.Problem{
		Graph:         g,
		LogLikelihood: g.Const(0),
		Quantity:      g.Compare(formula.GreaterOrEqual, g.Add(a, b), g.Const(10)),
		Class: constraints.Class{
			Moments:      []constraints.Moment{{F: a, Low: 1, High: 1}, {F: b, Low: 2, High: 2}},
			Independence: []constraints.Independence{{Groups: [][]int{{0}, {1}}}},
		},
	}, robust.Options{}, 0, 1)
	for done := false; err == nil && !done; {
		done, err = search.Step()
	}
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.4f\n", search.Result().Upper.Value)
	// Output: 0.2800
}
