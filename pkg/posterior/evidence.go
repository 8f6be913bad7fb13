package posterior

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/diagnose"
	"github.com/bip/bip/pkg/solver/mcmc"
	"github.com/bip/bip/pkg/solver/smc"
)

// hasEvidence reports whether the data have a density under the prior.
func hasEvidence(j *model.Joint) bool {
	return properPrior(j) && !slices.ContainsFunc(j.Lines, func(line model.Line) bool { return line.UnknownSD })
}

// evidenceQuantity returns the quantity "evidence".
func evidenceQuantity(j *model.Joint, log *summary.Estimate) summary.Quantity {
	if log != nil {
		value := math.Exp(log.Value)
		return summary.Quantity{Value: []float64{value}, Error: []float64{value * log.Error}}
	}
	q := summary.Quantity{Value: []float64{math.NaN()}, Error: []float64{math.NaN()}, Reason: "this method cannot estimate it here; the method smc may"}
	if !hasEvidence(j) {
		q.Reason = "it needs a proper prior on every unknown, and on the noise"
	}
	return q
}

func (s *summariser) findEvidence(ctx context.Context) error {
	if s.Task.Method != string(sample.SMC) {
		return s.bridge(ctx)
	}
	const mostDoubt = 0.25
	logs := make([]float64, len(s.tallies))
	for i, t := range s.tallies {
		logs[i] = t.LogEvidence
	}
	value, doubt := smc.Evidence(logs)
	if doubt > mostDoubt {
		s.summary.Warnings = append(s.summary.Warnings, fmt.Sprintf(
			"the blocks of particles disagree: their log evidences run from %.4g to %.4g, so some have missed a part of the posterior", slices.Min(logs), slices.Max(logs)))
	}
	if hasEvidence(s.Joint) {
		s.summary.LogEvidence = &summary.Estimate{Value: value, Error: doubt}
	}
	return nil
}

// bridge estimates the evidence by Meng and Wong's bridge sampling. It fits a Gaussian to each
// mode in the first half of every chain, and compares draws of those with the second half.
func (s *summariser) bridge(ctx context.Context) error {
	const mostDim, mostDoubt = 100, 0.1
	method, unscaled := sample.Method(s.Task.Method), slices.ContainsFunc(s.Joint.Blocks, func(b model.Block) bool { return !b.Prior.Normalised })
	if !hasEvidence(s.Joint) || unscaled || s.Joint.Dim > mostDim && method != sample.Gibbs || s.Length < 4 || len(s.summary.Warnings) > 0 {
		return nil
	}
	space, err := s.space(method) // in which a field of any size may be integrated out
	if err != nil || space.Carries() || space.Continuous() < space.Dim() || space.Dim() > mostDim || space.Dim() == 0 {
		return err
	}
	points := 4000
	if len(s.Joint.Externals) > 0 || space.Integrates() {
		points = 400
	}
	length := max(min(s.Length/2, ceilDiv(points, s.Chains)), 2)
	claimant, err := s.claimant()
	if err != nil {
		return err
	}
	t := newTerrain(ctx, s.Joint, space)
	defer func() { s.evaluations += t.evaluations }()
	draw := func(first, i int) []float64 { return s.draw(i/length*s.Length + first + i%length*(s.Length/2)/length) }
	groups, z := make([][]float64, max(len(s.atlas.Hills), 1)), make([]float64, t.Dim())
	for i := range s.Chains * length {
		t.ToZ(z, draw(0, i))
		hill := claimant(draw(0, i))
		groups[hill] = append(groups[hill], z...)
	}
	rng := rand.New(rand.NewPCG(s.Task.Seed, bridgeStream))
	proposal, allowed := fitMixture(groups, len(z)), supportShare(s.Joint, rng)
	if proposal == nil || allowed.Error > mostDoubt {
		return nil
	}
	var drawn, proposed []float64 // the logs of the posterior over the proposal
	for i := range s.Chains * length {
		t.ToZ(z, draw(s.Length/2, i))
		drawn = append(drawn, t.height(z)-proposal.logDensity(z))
		proposal.draw(rng, z)
		proposed = append(proposed, t.height(z)-proposal.logDensity(z))
	}
	if e := bridgeEstimate(drawn, proposed, s.Chains); e.Error < mostDoubt {
		s.summary.LogEvidence = &summary.Estimate{Value: e.Value - allowed.Value, Error: math.Hypot(e.Error, allowed.Error)}
	}
	return t.err()
}

// supportShare estimates the log of the prior probability of the support constraints, by which the prior is renormalised.
func supportShare(j *model.Joint, rng *rand.Rand) summary.Estimate {
	const tries = 20_000
	if len(j.Supports) == 0 {
		return summary.Estimate{}
	}
	evaluator, x, hits := j.Evaluator(), make([]float64, j.Dim), 0.0
	for i := 0; i < tries && len(j.Externals) == 0; i++ {
		if !slices.ContainsFunc(j.Order, func(block int) bool { return evaluator.DrawBlock(rng, block, x) != nil }) && evaluator.Supported(x) {
			hits++
		}
	}
	return summary.Estimate{Value: math.Log(hits / tries), Error: math.Sqrt(1/hits - 1.0/tries)}
}

// bridgeEstimate takes the log ratios at draws of the posterior, chain by chain, and at as many of the proposal.
func bridgeEstimate(drawn, proposed []float64, chains int) summary.Estimate {
	above, below := make([]float64, len(drawn)), make([]float64, len(drawn))
	log := slices.Sorted(slices.Values(drawn))[len(drawn)/2]
	for range 100 {
		for i := range drawn {
			above[i], below[i] = 1/(1+math.Exp(log-proposed[i])), 1/(1+math.Exp(drawn[i]-log))
		}
		step := math.Log(floats.Sum(above) / floats.Sum(below))
		if log += step; !(math.Abs(step) > 1e-8) {
			break
		}
	}
	if !numeric.Finite(log) {
		return summary.Estimate{Error: math.Inf(1)}
	}
	series := diagnose.NewSeries(chains, len(drawn)/chains)
	series.Load(below)
	mean, doubt := series.Mean()
	centre, spread := stat.MeanStdDev(above, nil)
	return summary.Estimate{Value: log, Error: math.Hypot(doubt/mean, spread/centre/math.Sqrt(float64(len(above))))}
}

// mixture is a sum of Gaussians, whose masses add up to 1.
type mixture struct {
	hills         []hill
	logs, scratch []float64
}

// fitMixture fits a Gaussian to each group of points that has enough. It returns nil if none has.
func fitMixture(groups [][]float64, dim int) *mixture {
	m := &mixture{scratch: make([]float64, dim)}
	for _, group := range groups {
		count := len(group) / dim
		if count < 4*dim+4 {
			continue
		}
		rows, centre := mat.NewDense(count, dim, group), make([]float64, dim)
		for z := range slices.Chunk(group, dim) {
			floats.AddScaled(centre, 1/float64(count), z)
		}
		var covariance mat.SymDense
		stat.CovarianceMatrix(&covariance, rows, nil)
		if h, ok := newHill(centre, mcmc.Range(0, dim), &covariance); ok {
			m.hills, m.logs = append(m.hills, h), append(m.logs, math.Log(float64(count)))
		}
	}
	if m.hills == nil {
		return nil
	}
	for i, total := 0, floats.LogSumExp(m.logs); i < len(m.hills); i++ {
		m.hills[i].LogMass = m.logs[i] - total
	}
	return m
}

func (m *mixture) logDensity(z []float64) float64 {
	for i := range m.hills {
		m.logs[i] = m.hills[i].height() - m.hills[i].whiten(m.scratch, z)/2
	}
	return floats.LogSumExp(m.logs) - float64(len(z))/2*math.Log(2*math.Pi)
}

func (m *mixture) draw(rng *rand.Rand, z []float64) {
	for i := range m.hills {
		m.logs[i] = m.hills[i].LogMass
	}
	m.hills[pick(rng, m.logs)].draw(rng, z)
}
