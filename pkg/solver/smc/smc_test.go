package smc_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/pkg/solver/smc"
)

// Either peak's evidence is the normal density of its centre with variance 1 + sd².
func TestEvidenceAndMassesOfTwoPeaks(t *testing.T) {
	const blocks, particles, sd = 6, 300, 0.2
	for _, o := range []smc.Options{{Reals: 4, Batch: 7}, {Reals: 8, Gradients: true}} {
		o.Particles = particles
		logEvidences, mass := make([]float64, blocks), 0.0
		for k := range blocks {
			p, rng := smc.New(peaks{sd}, o), rand.New(rand.NewPCG(1, uint64(k)))
			for !p.Done {
				if err := p.Step(rng); err != nil {
					t.Fatal(err)
				}
			}
			logEvidences[k] = p.LogEvidence
			for i := range particles {
				if p.Particle(i)[0] > 0 {
					mass += 1.0 / (blocks * particles)
				}
			}
		}
		got, stdError := smc.Evidence(logEvidences)
		want := -float64(o.Reals) / 2 * (math.Log(2*math.Pi*(1+sd*sd)) + 1/(1+sd*sd))
		if !(math.Abs(got-want) < 4*stdError && stdError < 0.15 && math.Abs(mass-0.7) < 0.06) {
			t.Errorf("%+v: log-evidence %.3f ± %.3f and mass %.3f, want %.3f and 0.7", o, got, stdError, mass, want)
		}
	}
}
