package sample_test

import (
	"context"
	"encoding"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/modeltest"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/sample"
)

// draws returns the draws of one chain, or one block's particles.
func draws(j *model.Joint, m sample.Method, o sample.Options, n int) (xs [][]float64, stats sample.Stats) {
	s := must.Get(sample.New(j, m))
	if m == sample.SMC {
		b := s.Block(o.Seed, o.Index, n)
		for !must.Get(b.Step(context.Background())) {
			continue
		}
		for i := range n {
			x, _ := b.Draw(i)
			xs = append(xs, slices.Clone(x))
		}
		return xs, stats
	}
	c := s.Chain(o)
	for len(xs) < n {
		if must.Get(c.Step(context.Background())) {
			xs = append(xs, slices.Clone(c.X()))
		}
	}
	return xs, c.Stats()
}

const decay = `
unknowns: {a: {}, k: {range: [0, inf]}, s: {range: [0, inf]}}
data: {t: [0, 1, 2, 3, 4], y: [3, 2, 1, 1, 0]}
likelihood: y ~ normal(a*exp(-k*t), s)
prior: {a: "normal(3, 1)", k: "lognormal(-0.5, 0.4)", s: "gamma(8, 20)"}
`

const groups = `
unknowns: {e: {size: 3}, tau: {range: [0, inf]}, n: {integer: true, range: [1, 30]}, b: {}}
data: {g: [0, 0, 1, 2], y: [0, 0, 0, 0]}
likelihood: y ~ normal(e[g] + b + n/10, 0.5)
prior: {e: "student(5, 0, tau)", tau: "normal(0, 1)", n: "poisson(8)", b: "mixture(0.5, point(0), normal(0, 1))"}
`

// blurred is a linear study of a field whose prior has the parameter d.
func blurred(prior string) string {
	return `
unknowns: {u: {size: 4}, d: {range: [0, inf]}, s: {range: [0, inf]}}
models: {G: {convolution: [0.25, 0.5, 0.25]}}
data: {y: [0.1, 0.5, 0.4, -0.2]}
likelihood: y ~ normal(G(u), s)
prior: {u: "` + prior + `", d: "gamma(4, 4)", s: "gamma(4, 16)"}
`
}

// suite has a study for each sampler.
var suite = []struct {
	name, study string
	method      sample.Method
}{
	{"nuts", decay, sample.NUTS},
	{"metropolis", decay, sample.Metropolis},
	{"pcn", decay, sample.PCN},
	{"rto", decay, sample.RTO},
	{"smc", decay, sample.SMC},
	{"gibbs by blocks", strings.Replace(decay, "a: {}", "a: {range: [0, 9]}", 1), sample.Gibbs},
	{"gibbs collapsed", blurred("gmrf(d)"), sample.Gibbs},
	{"gibbs on lmrf", blurred("0.5 + lmrf(d)"), sample.Gibbs},
	{"gibbs on besov", blurred("besov(1, d)"), sample.Gibbs},
	{"gibbs on besov of unknown smoothness", blurred("besov(d, 0.5)"), sample.Gibbs},
	{"gibbs on lmrf, with an unknown gain", strings.Replace(blurred("0.5 + lmrf(0.5)"), "G(u)", "d*G(u)", 1), sample.Gibbs},
	{"nuts with integers and spikes", groups, sample.NUTS},
	{"nuts with an unknown length", blurred("matern(1, d, 1.5)"), sample.NUTS},
}

// If the truth is drawn from the prior and the data from the truth, the truth's rank among
// the draws is uniform, for any function of it (Talts and others, 2018).
func TestSimulationBasedCalibration(t *testing.T) {
	const ranks, thinning = 5, 12
	for _, c := range suite {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			j, rng := modeltest.Joint(c.study), rand.New(rand.NewPCG(1, 2))
			replicates := 80
			if strings.Contains(c.study, "matern") { // Each step factors it.
				replicates = 15
			}
			expected := float64(replicates) / ranks
			prior, truth := j.Evaluator(), make([]float64, j.Dim)
			counts := make([][ranks]float64, j.Dim+1)
			for replicate := range replicates {
				if err := prior.DrawPrior(rng, truth); err != nil {
					t.Fatal(err)
				}
				seen := must.Get(j.WithData(must.Get(prior.Simulate(rng, truth))))
				xs, _ := draws(seen, c.method, sample.Options{Seed: 1, Index: replicate, Brief: true}, (ranks-1)*thinning)
				eval := seen.Evaluator()
				functions := func(x []float64) []float64 { return append(slices.Clone(x), eval.LogLikelihood(x, nil)) }
				for i, value := range functions(truth) {
					below, tied := 0, 0
					for k := range ranks - 1 {
						if drawn := functions(xs[k*thinning])[i]; drawn < value {
							below++
						} else if drawn == value {
							tied++
						}
					}
					counts[i][below+rng.IntN(tied+1)]++
				}
			}
			for i, histogram := range counts {
				chiSquare := 0.0
				for _, count := range histogram {
					chiSquare += (count - expected) * (count - expected) / expected
				}
				if (distuv.ChiSquared{K: ranks - 1}).Survival(chiSquare) < 1e-4 {
					t.Errorf("the ranks of function %d fall as %v", i, histogram)
				}
			}
		})
	}
}

type resumable interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	Step(context.Context) (bool, error)
}

func TestCheckpointAtEveryStepKeepsTheBits(t *testing.T) {
	for _, c := range suite {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := must.Get(sample.New(modeltest.Joint(c.study), c.method))
			fresh := func() resumable {
				if c.method == sample.SMC {
					return s.Block(3, 1, 300)
				}
				return s.Chain(sample.Options{Seed: 3, Index: 1, Brief: true})
			}
			whole, broken := fresh(), fresh()
			for left := 10; left > 0; {
				state := must.Get(broken.MarshalBinary())
				broken = fresh()
				if err := broken.UnmarshalBinary(state); err != nil {
					t.Fatal(err)
				}
				must.Get(broken.Step(context.Background()))
				if must.Get(whole.Step(context.Background())) {
					left--
				}
			}
			if !slices.Equal(must.Get(whole.MarshalBinary()), must.Get(broken.MarshalBinary())) {
				t.Error("the resumed state differs from the unbroken one")
			}
		})
	}
}

func TestDrawsCarryTheirLogDensity(t *testing.T) {
	for _, c := range suite {
		j := modeltest.Joint(c.study)
		s, eval := must.Get(sample.New(j, c.method)), j.Evaluator()
		var x []float64
		var got float64
		if c.method == sample.SMC {
			b := s.Block(1, 0, 50)
			for !must.Get(b.Step(context.Background())) {
				continue
			}
			x, got = b.Draw(7)
		} else {
			chain := s.Chain(sample.Options{Brief: true})
			for !must.Get(chain.Step(context.Background())) {
				continue
			}
			got = chain.LogDensity()
			x = chain.X()
		}
		if want := eval.LogPosterior(x, nil); !(math.Abs(got-want) < 1e-8) {
			t.Errorf("%s: log-density %g, want %g", c.name, got, want)
		}
	}
}

func TestStepsDoNotAllocate(t *testing.T) {
	for _, c := range slices.Concat(suite[:3], suite[11:12]) {
		chain := must.Get(sample.New(modeltest.Joint(c.study), c.method)).Chain(sample.Options{Brief: true})
		for !must.Get(chain.Step(context.Background())) {
			continue
		}
		if n := testing.AllocsPerRun(50, func() { must.Get(chain.Step(context.Background())); chain.X() }); n > 0 {
			t.Errorf("%s: %g allocations a step", c.name, n)
		}
	}
}

func TestRefusals(t *testing.T) {
	const two = "unknowns: {a: {}, b: {}}\nprior: {a: 'laplace(0, 1)', b: 'laplace(0, 1)'}\n"
	for _, c := range []struct {
		study  string
		method sample.Method
		want   string
	}{
		{two + "constraints: {circle: a^2 + b^2 = 1}", sample.NUTS, "study.yaml:3: the constraint circle is an equality"},
		{two + "constraints: {one: a + b >= 2, other: a + b <= 1}", sample.NUTS, "no point of the ranges meets"},
		{"unknowns: {e: {size: 3}, t: {range: [0, 1]}}\nprior: {e: 'normal(0, t)'}\nconstraints: {zero: sum(e) = 0}", sample.NUTS, "such as e - mean(e)"},
		{two, sample.PCN, "pcn needs a Gaussian prior"},
		{two + "data: {y: 1}\nlikelihood: y ~ poisson(exp(a))", sample.RTO, "study.yaml:4: rto needs data of the form normal"},
		{"unknowns: {a: {}}\ndata: {y: 1}\nlikelihood: y ~ normal(a, 1)", sample.SMC, "a has none and an endless range"},
	} {
		if err := sample.Check(modeltest.Joint(c.study), c.method); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	chain := must.Get(sample.New(modeltest.Joint(two+"constraints: {never: sin(a) + sin(-a) > 0.5}"), sample.NUTS)).Chain(sample.Options{})
	if _, err := chain.Step(context.Background()); !errors.Is(err, sample.ErrNoStart) {
		t.Errorf("an empty support gave %v", err)
	}
}

// simulator adds its arguments. It notes whether any was out of [0, 1], and the largest batch.
type simulator struct {
	strayed bool
	batch   int
	err     error
}

func (s *simulator) Evaluate(args [][]float64) ([]float64, error) {
	a, b := args[0][0], args[1][0]
	s.strayed = s.strayed || min(a, b) < 0 || max(a, b) > 1
	return []float64{a + b}, s.err
}

func (s *simulator) Prefetch(calls [][][]float64) error {
	s.batch = max(s.batch, len(calls))
	return nil
}

func TestExternalModels(t *testing.T) {
	j := modeltest.Joint(`
unknowns: {a: {range: [0, 1]}, b: {range: [0, 1]}}
models: {f: {external: f}}
data: {y: 2}
likelihood: y ~ normal(f(a, b), 0.3)
prior: {a: "normal(1, 1)"}
`)
	for _, m := range []sample.Method{sample.NUTS, sample.Metropolis, sample.PCN, sample.RTO, sample.Gibbs, sample.SMC} {
		s := &simulator{}
		draws(j.Using(map[string]model.Simulator{"f": s}), m, sample.Options{Brief: true}, 100)
		if s.strayed || m == sample.SMC && s.batch < 32 {
			t.Errorf("%s: called outside the ranges: %t; largest batch: %d", m, s.strayed, s.batch)
		}
	}
	broken := &simulator{err: errors.New("it crashed")}
	chain := must.Get(sample.New(j.Using(map[string]model.Simulator{"f": broken}), sample.Metropolis)).Chain(sample.Options{})
	if _, err := chain.Step(context.Background()); !errors.Is(err, broken.err) {
		t.Errorf("a failed simulator gave %v", err)
	}
}

func TestFewViewsOfAnImageGetGibbs(t *testing.T) {
	j := modeltest.Joint(`
unknowns: {u: {size: [40, 40]}, delta: {}}
models: {scan: {radon: {angles: [0, 60, 120], detectors: 2}}}
data: {y: [[1, 2], [2, 1], [1, 1]]}
likelihood: y ~ normal(scan(u), 0.2)
prior: {u: gmrf(delta), delta: "lognormal(0, 1)"}`)
	if method := sample.Suggest(j); method != sample.Gibbs {
		t.Errorf("got %s", method)
	}
}

// A cell is seen twice with the same value, so the likelihood rises as the noise falls, past what can be solved.
func TestGibbsRefusesWhatItCannotSolve(t *testing.T) {
	for centre, refused := range map[string]bool{"0": false, "-25": true} {
		j := modeltest.Joint(`
unknowns: {u: {size: 2}, s: {}, length: {range: [0.1, 1]}}
models: {G: {matrix: [[1, 1], [1, 1]]}}
data: {y: [1, 1]}
likelihood: y ~ normal(G(u), s)
prior: {u: "matern(1, length, 0.5)", s: "lognormal(` + centre + `, 2)"}`)
		sampler, err := sample.New(j, sample.Gibbs)
		if err == nil {
			chain := sampler.Chain(sample.Options{Seed: 1})
			for i := 0; i < 2000 && err == nil; i++ {
				_, err = chain.Step(t.Context())
			}
		}
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "ill-conditioned") {
			t.Errorf("about %s: %v", centre, err)
		}
	}
}

func TestCheckpointKeepsTheBitsOfParticlesThatSlide(t *testing.T) {
	s := must.Get(sample.New(modeltest.Joint(`
unknowns: {u: {size: 7}}
data: {y: 1}
likelihood: y ~ normal(sum(u), 0.5)
prior: {u: "normal(0, 1)"}`), sample.SMC))
	whole, broken := s.Block(3, 1, 100), s.Block(3, 1, 100)
	for done := false; !done; done = must.Get(whole.Step(t.Context())) {
		state := must.Get(broken.MarshalBinary())
		broken = s.Block(3, 1, 100)
		if err := broken.UnmarshalBinary(state); err != nil {
			t.Fatal(err)
		}
		must.Get(broken.Step(t.Context()))
	}
	if !slices.Equal(must.Get(whole.MarshalBinary()), must.Get(broken.MarshalBinary())) {
		t.Error("the resumed state differs from the unbroken one")
	}
}
