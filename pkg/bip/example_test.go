package bip_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bip/bip/pkg/bip"
	"github.com/bip/bip/pkg/study"
)

// must keeps these examples short.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Cantelli's inequality gives the greatest tail as variance/(variance + 2²).
func Example() {
	ctx, store := context.Background(), must(os.MkdirTemp("", "bip"))
	defer os.RemoveAll(store)
	client := must(bip.Open(ctx, bip.Options{Store: store}))
	defer client.Close()

	s := must(study.Parse([]byte(`
unknowns: {x: {range: [-10, 10]}}
constraints:
  mean: E[x] = 0
  variance: E[x^2] = 1
quantities:
  tail: P[x >= 2]`), "cantelli.yaml", study.Changes{}))
	result := must(client.Run(ctx, s, bip.Worker{}))
	fmt.Printf("%.4f, %s\n", must(bip.Get[float64](result, "bounds.tail.upper.value")), must(bip.Get[string](result, "bounds.tail.upper.status")))

	must(client.Adjust(ctx, "cantelli", study.Changes{Set: []string{"constraints.variance=E[x^2] = 4"}}))
	result = must(client.Work(ctx, "cantelli", bip.Worker{}))
	fmt.Printf("%.4f in revision %d\n", must(bip.Get[float64](result, "bounds.tail.upper.value")), result.Status.Revision)
	// Output:
	// 0.2000, certified
	// 0.5000 in revision 2
}

// The posterior is gamma(5, 2), whose mean is 2.5.
func ExampleClient_Draws() {
	ctx, store := context.Background(), must(os.MkdirTemp("", "bip"))
	defer os.RemoveAll(store)
	client := must(bip.Open(ctx, bip.Options{Store: store}))
	defer client.Close()

	s := must(study.Parse([]byte(`
unknowns: {rate: {range: [0, inf]}}
data: {count: 3}
likelihood: count ~ poisson(rate)
prior: {rate: "gamma(2, 1)"}
analyses: {posterior: {method: nuts, draws: 40000, chains: 4}}`), "counts.yaml", study.Changes{}))
	result := must(client.Run(ctx, s, bip.Worker{}))
	chains := must(client.Draws(ctx, result.Status.ID, 0, 0)).Chains
	fmt.Printf("mean %.1f from %d chains of %d draws\n", must(bip.Get[float64](result, "posterior.mean.rate")), len(chains), len(chains[0].Values))
	// Output: mean 2.5 from 4 chains of 10000 draws
}
