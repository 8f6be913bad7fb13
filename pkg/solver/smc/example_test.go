package smc_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/bip/bip/pkg/solver/mcmc"
	"github.com/bip/bip/pkg/solver/smc"
)

// peaks has a standard normal prior. Its likelihood is a mixture of two normal
// densities with this sd: 0.7 of one at (1, 1, ...), and 0.3 at the opposite point.
type peaks struct{ sd float64 }

func (peaks) Draw(z []float64, rng *rand.Rand) (bool, error) {
	mcmc.Normals(z, rng)
	return true, nil
}

func (p peaks) Terms(z []float64) (logPrior, logLikelihood float64) {
	near, far := p.parts(z)
	for _, v := range z {
		logPrior -= v * v / 2
	}
	return logPrior, max(near, far) + math.Log1p(math.Exp(-math.Abs(near-far)))
}

func (p peaks) parts(z []float64) (near, far float64) {
	constant := -float64(len(z)) * math.Log(p.sd*math.Sqrt(2*math.Pi))
	near, far = constant+math.Log(0.7), constant+math.Log(0.3)
	for _, v := range z {
		near, far = near-(v-1)*(v-1)/(2*p.sd*p.sd), far-(v+1)*(v+1)/(2*p.sd*p.sd)
	}
	return near, far
}

func (p peaks) Gradient(z, grad []float64, temperature float64) float64 {
	near, far := p.parts(z)
	for i, v := range z {
		grad[i] = -v + temperature*(math.Tanh((near-far)/2)-v)/(p.sd*p.sd)
	}
	logPrior, logLikelihood := p.Terms(z)
	return logPrior + temperature*logLikelihood
}

func Example() {
	population, rng := smc.New(peaks{sd: 0.05}, smc.Options{Particles: 4000, Reals: 1}), rand.New(rand.NewPCG(1, 2))
	for !population.Done {
		if err := population.Step(rng); err != nil {
			panic(err)
		}
	}
	positive := 0.0
	for _, z := range population.Z {
		if z > 0 {
			positive++
		}
	}
	fmt.Printf("mass %.1f, evidence %.1f\n", positive/4000, math.Exp(population.LogEvidence))
	// Output: mass 0.7, evidence 0.2
}
