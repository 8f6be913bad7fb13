package density_test

import (
	"fmt"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/density"
)

// A standard normal prior, doubted by a factor of 2, and one observation of 1.5.
func Example() {
	g := formula.NewGraph([]formula.Variable{{Name: "theta", Range: interval.Entire()}})
	theta := g.Var(0)
	bell := func(x formula.Node) formula.Node { return g.Mul(g.Const(-0.5), g.Mul(x, x)) }
	search, err := density.New(density.Problem{
		Graph: g, LogPrior: bell(theta), LogLikelihood: bell(g.Sub(theta, g.Const(1.5))), Quantity: theta,
		Class: constraints.Of([]constraints.Constraint{constraints.NewDensityRatio("near", 2)}),
	}, robust.Options{})
	for done := false; err == nil && !done; {
		done, err = search.Step()
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	r := search.Result()
	fmt.Printf("%.5f to %.5f, %s\n", r.Lower.Value, r.Upper.Value, r.Upper.Status)
	// Output: 0.55482 to 0.94518, certified
}
