package gaussian_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/gaussian"
)

// The sum of two standard normal unknowns is observed to be 3, with standard normal noise.
func Example() {
	noise, _ := field.NewDiagonal(1, 1)
	prior, _ := field.NewDiagonal(2, 1)
	ctx := context.Background()
	post, err := gaussian.Solve(ctx, gaussian.Problem{
		Operator: operator.NewDense(1, 2, []float64{1, 1}),
		Data:     []float64{3},
		Noise:    []field.Covariance{noise},
		Prior:    []gaussian.Block{{Size: 2, Covariance: prior}},
	}, gaussian.Gain)
	if err != nil {
		log.Fatal(err)
	}
	variances, err := post.Variances(ctx)
	fmt.Printf("%.3f %.3f %v\n", post.Mean, variances, err)
	// Output: [1.000 1.000] [0.667 0.667] <nil>
}
