package marginal_test

import (
	"context"
	"fmt"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// Given tau, each mean is the datum times tau²/(tau² + 1). With nothing else known of tau, that
// factor lies between 1/2 and 9/10.
func Example() {
	s, _ := study.Parse([]byte(`
unknowns: {u: {size: 3}, tau: {range: [1, 3]}}
data: {y: [2, -1, 10]}
likelihood: y ~ normal(u, 1)
prior: {u: "normal(0, tau)"}
quantities: {signal: "E[u]"}
analyses: [bounds]
`), "shrink.yaml", study.Changes{})
	parsed, _ := model.Parse(s)
	divided, _ := marginal.New(parsed, nil, marginal.Fields(parsed))
	reduction, _ := divided.Reduce(context.Background())
	band, _ := divided.Band(0, reduction, marginal.Variation{})
	for element := range 3 {
		r, _ := bounds.Solve(band.Question(element), band.Options)
		fmt.Printf("[%.4f, %.4f] %s\n", r.Lower.Value, r.Upper.Value, r.Upper.Status)
	}
	// Output:
	// [1.0000, 1.8000] certified
	// [-0.9000, -0.5000] certified
	// [5.0000, 9.0000] certified
}
