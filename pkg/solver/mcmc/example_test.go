package mcmc_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/bip/bip/pkg/solver/mcmc"
)

func Example() {
	// A normal distribution with mean 3 and standard deviation 2.
	target := mcmc.TargetFunc(func(z, grad []float64) float64 {
		if grad != nil {
			grad[0] = (3 - z[0]) / 4
		}
		return -(z[0] - 3) * (z[0] - 3) / 8
	})
	const warmup, draws = 300, 20000
	kernel, rng, z := mcmc.NewNUTS(1, warmup, 0.8), rand.New(rand.NewPCG(1, 2)), []float64{0}
	logDensity, mean := target(z, nil), 0.0
	for i := range warmup + draws {
		logDensity = kernel.Step(target, z, logDensity, rng).LogDensity
		if i >= warmup {
			mean += z[0] / draws
		}
	}
	fmt.Printf("%.0f\n", mean)
	// Output: 3
}
