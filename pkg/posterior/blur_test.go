package posterior

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/bip/bip/internal/modeltest"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/solver/gaussian"
)

// blurStudy is a signal too long to reduce, whose prior and noise have unknown precisions.
func blurStudy(boundary string) string {
	const cells = 1024
	rng := rand.New(rand.NewPCG(1, 2))
	return fmt.Sprintf(`
unknowns: {d: {range: [0, inf]}, s: {range: [0, inf]}, u: {size: %d}}
models: {G: {convolution: [0.05, 0.1, 0.3, 0.25, 0.2, 0.06, 0.04], boundary: %s}}
data: {y: %s}
likelihood: y ~ normal(G(u), 1/sqrt(s))
prior: {u: gmrf(d), d: "gamma(1, 1e-4)", s: "gamma(1, 1e-4)"}`,
		cells, boundary, list(cells, func(i int) float64 { return 1 + math.Sin(float64(i)/15) + 0.1*rng.NormFloat64() }))
}

// The expected values are sums over a grid of the precisions, at each of which the field is integrated out by a factorisation.
func TestALargeBlurLearnsItsPrecisions(t *testing.T) {
	text := blurStudy("zero")
	s, j := solve(t, "gibbs", text), modeltest.Joint(text)
	m, err := linear.Conditional(j, []int{2})
	if err != nil {
		t.Fatal(err)
	}
	var total, reference float64
	var sums, squares [3]float64
	evaluator, x := j.Evaluator(), make([]float64, j.Dim)
	for k := range 11 * 11 {
		x[0], x[1] = s.Mean[0]+float64((k/11+5)%11-5)*s.SD[0], s.Mean[1]+float64((k+5)%11-5)*s.SD[1]
		problem, err := m.Problem(evaluator, x)
		if err != nil {
			t.Fatal(err)
		}
		given, err := gaussian.Solve(t.Context(), problem, gaussian.Banded)
		if err != nil {
			t.Fatal(err)
		}
		variances, _ := given.Variances(t.Context())
		reference = cmp.Or(reference, given.LogEvidence)
		weight := math.Exp(given.LogEvidence - reference - 1e-4*(x[0]+x[1]))
		total, squares[2] = total+weight, squares[2]+weight*variances[0]
		for i, value := range [3]float64{x[0], x[1], given.Mean[0]} {
			sums[i], squares[i] = sums[i]+weight*value, squares[i]+weight*value*value
		}
	}
	for i := range sums {
		mean := sums[i] / total
		s.near("mean", s.Mean[i], mean, 5*s.MeanError[i])
		s.near("sd", s.SD[i], math.Sqrt(squares[i]/total-mean*mean), 5*s.SDError[i])
	}
}

func TestACarriedFieldSurvivesMoves(t *testing.T) {
	j, o := modeltest.Joint(blurStudy("periodic")), Options{Draws: 100, Chains: 2, Brief: true}
	want, err := Solve(t.Context(), j, o)
	crew := newMovingCrew(t, j)
	crew.must(err)
	if got, _ := crew.direct(o, nil); !reflect.DeepEqual(crew.encode(got.Summary), crew.encode(want.Summary)) {
		t.Error("moved tasks give other bits than unbroken ones")
	}
}
