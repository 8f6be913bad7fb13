package linear_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bip/bip/internal/modeltest"
	"github.com/bip/bip/pkg/linear"
)

// One observation of a normal mean, with a normal prior.
func Example() {
	m, err := linear.Recognise(modeltest.Joint(`
unknowns: {theta: {}}
data: {y: 3}
likelihood: y ~ normal(theta, 1)
prior:
  theta: normal(0, 1)
quantities:
  large: P[theta > 1.5]
`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := m.Solve(context.Background(), linear.Exact)
	if err != nil {
		log.Fatal(err)
	}
	s := p.Summary(0.95, nil)
	fmt.Printf("%.3f %.3f %.3f\n", s.Mean, s.SD, s.Quantities[0].Value)
	// Output: [1.500] [0.707] [0.500]
}
