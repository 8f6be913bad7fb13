package fit_test

import (
	"context"
	"fmt"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

func Example() {
	s := must.Get(study.Parse([]byte(`
unknowns: {a: {}, b: {}}
data: {x: [-1, 0, 1, 0], y: [1, 2, 5, 4]}
likelihood: y ~ normal(a + b*x)
`), "line.yaml", study.Changes{}))
	joint := must.Get(must.Get(model.Parse(s)).Joint(nil))
	r := must.Get(fit.Solve(context.Background(), joint, fit.Options{}))
	fmt.Printf("%.3f ± %.3f with %g degrees of freedom\n", r.Estimate, r.StdError, r.Freedom)
	// Output: [3.000 2.000] ± [0.500 0.707] with 2 degrees of freedom
}
