package mcmc_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/solver/diagnose"
	"github.com/bip/bip/pkg/solver/mcmc"
)

// run returns the draws of each coordinate after a warm-up, and how many diverged.
func run(k mcmc.Kernel, t mcmc.Target, z []float64, warmup, draws int) (chains [][]float64, divergences int) {
	rng, logDensity := rand.New(rand.NewPCG(1, 2)), t.LogDensity(z, nil)
	chains = make([][]float64, len(z))
	for i := range warmup + draws {
		step := k.Step(t, z, logDensity, rng)
		if logDensity = step.LogDensity; i < warmup {
			continue
		}
		for j, v := range z {
			chains[j] = append(chains[j], v)
		}
		if step.Divergent {
			divergences++
		}
	}
	return chains, divergences
}

// checkMoments checks that draws have a mean of 0 and an sd, and are worth at least some independent ones.
func checkMoments(t *testing.T, chain []float64, sd, leastESS float64) {
	t.Helper()
	ess := diagnose.Of(chain).Convergence().BulkESS
	var first, second float64
	for _, v := range chain {
		score := v / sd
		first, second = first+score/float64(len(chain)), second+score*score/float64(len(chain))
	}
	if allowed := 4 / math.Sqrt(leastESS); !(ess >= leastESS && math.Abs(first) < allowed && math.Abs(second-1) < 2*allowed) {
		t.Errorf("the standard scores have mean %.3g and mean square %.3g, with an ESS of %.0f; want 0, 1 and %.0f", first, second, ess, leastESS)
	}
}

// ridge is normal, with standard deviations 1e4 and 1e-3 and a correlation of 1 - 5e-11.
func ridge(z, grad []float64) float64 {
	const thin = 1e-5
	a, b := z[0]/1e4, z[1]/1e-3
	across := (b - a*math.Sqrt(1-thin*thin)) / thin
	if grad != nil {
		grad[0], grad[1] = (-a+across*math.Sqrt(1-thin*thin)/thin)/1e4, -across/thin/1e-3
	}
	return -(a*a + across*across) / 2
}

func TestWarmupLearnsARidge(t *testing.T) {
	for name, c := range map[string]struct {
		kernel mcmc.Kernel
		warmup int
	}{"nuts": {mcmc.NewNUTS(2, 600, 0.8), 600}, "metropolis": {mcmc.NewMetropolis(2, 5000), 5000}} {
		t.Run(name, func(t *testing.T) {
			chains, divergences := run(c.kernel, mcmc.TargetFunc(ridge), []float64{1, 1}, c.warmup, 6000)
			checkMoments(t, chains[0], 1e4, 1500)
			checkMoments(t, chains[1], 1e-3, 1500)
			if divergences > 0 {
				t.Errorf("%d divergences", divergences)
			}
		})
	}
}

// Independent logistic coordinates have no directions worth finding, however few the draws are beside them.
func TestMetricStaysDiagonalWithoutCorrelation(t *testing.T) {
	const dim = 150
	k := mcmc.NewNUTS(dim, 400, 0.8)
	chains, _ := run(k, mcmc.TargetFunc(func(z, grad []float64) (sum float64) {
		for i, v := range z {
			if sum -= 2 * math.Log(math.Cosh(v/2)); grad != nil {
				grad[i] = -math.Tanh(v / 2)
			}
		}
		return sum
	}), make([]float64, dim), 400, 600)
	checkMoments(t, chains[0], math.Pi/math.Sqrt(3), 250)
	if len(k.Metric.Stretch) > dim/20 {
		t.Errorf("the metric has %d directions", len(k.Metric.Stretch))
	}
}

// In Neal's funnel, as it is written, no one step size serves both the neck and the mouth.
func TestDivergencesAreCounted(t *testing.T) {
	funnel := mcmc.TargetFunc(func(z, grad []float64) float64 {
		precision := math.Exp(-z[0])
		if grad != nil {
			grad[0], grad[1] = -z[0]/25+(z[1]*z[1]*precision-1)/2, -z[1]*precision
		}
		return -z[0]*z[0]/50 - (z[1]*z[1]*precision+z[0])/2
	})
	if _, divergences := run(mcmc.NewNUTS(2, 200, 0.6), funnel, []float64{0, 0}, 200, 2000); divergences == 0 {
		t.Error("no divergence was counted")
	}
}

// square is the residuals of y = z² with y = 1 and noise 1, under a standard normal prior.
type square struct{}

func (square) Residuals(r, z []float64) bool {
	r[0], r[1] = z[0]*z[0]-1, z[0]
	return true
}

func (square) Jacobian(j *mat.Dense, z []float64) { j.SetCol(0, []float64{2 * z[0], 1}) }

// turns steps kernels one after another.
type turns []mcmc.Kernel

func (ks turns) Step(t mcmc.Target, z []float64, logDensity float64, rng *rand.Rand) (step mcmc.Transition) {
	for _, k := range ks {
		step = k.Step(t, z, logDensity, rng)
		logDensity = step.LogDensity
	}
	return step
}

// RTO can propose only one side of this symmetric density, and must not favour it.
func TestRTOKeepsATargetThatItCannotCover(t *testing.T) {
	target := mcmc.TargetFunc(func(z, _ []float64) float64 { return -((z[0]*z[0]-1)*(z[0]*z[0]-1) + z[0]*z[0]) / 2 })
	var mass, squares float64
	for z := -5.0; z < 5; z += 0.001 {
		density := math.Exp(target([]float64{z}, nil))
		mass, squares = mass+density, squares+z*z*density
	}
	chains, _ := run(turns{mcmc.NewRTO(square{}, 2, 1, 30), mcmc.NewPCN(1, 200)}, target, []float64{1}, 200, 20000)
	checkMoments(t, chains[0], math.Sqrt(squares/mass), 5000)
}

func TestIntegerProposalsAreSymmetric(t *testing.T) {
	const tries = 40000
	rng, r := rand.New(rand.NewPCG(1, 2)), mcmc.Integers{Low: 2, High: 6}
	var counts [7][7]float64
	for from := 2; from <= 6; from++ {
		for range tries {
			counts[from][int(r.Propose(float64(from), rng))]++
		}
	}
	for from := 2; from <= 6; from++ {
		for to := 2; to < from; to++ {
			if there, back := counts[from][to], counts[to][from]; there == 0 || math.Abs(there-back) > 4*math.Sqrt(there+back) {
				t.Errorf("%d goes to %d %g times, and back %g times", from, to, there, back)
			}
		}
	}
}
