package sample_test

import (
	"context"
	"fmt"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/study"
)

func Example() {
	s := must.Get(study.Parse([]byte(`
unknowns:
  p: {range: [0, 1]}
data: {cured: 7}
likelihood: cured ~ binomial(8, p)
`), "trial.yaml", study.Changes{}))
	joint := must.Get(must.Get(model.Parse(s)).Joint(nil))

	chain := must.Get(sample.New(joint, sample.Suggest(joint))).Chain(sample.Options{Seed: 1})
	sum := 0.0
	for chain.Stats().Draws < 5000 {
		if drawn := must.Get(chain.Step(context.Background())); drawn {
			sum += chain.X()[0]
		}
	}
	fmt.Printf("mean %.1f\n", sum/5000)
	// Output: mean 0.8
}
