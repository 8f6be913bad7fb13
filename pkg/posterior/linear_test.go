package posterior

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/modeltest"
)

// Each element of the posterior is N(y/2, 1/2).
const linearStudy = `
unknowns: {u: {size: 3}}
data: {y: [2, 4, 6]}
likelihood: y ~ normal(u, 1)
prior: {u: "normal(0, 1)"}
`

func TestLinearStudyIsExactUnlessAQuantityNeedsDraws(t *testing.T) {
	exact := solveAnyhow(t, linearStudy)
	if exact.Method != Exact || exact.Sampling != nil || math.Abs(exact.Mean[2]-3) > 1e-14 || math.Abs(exact.SD[0]-math.Sqrt(0.5)) > 1e-14 {
		t.Errorf("got %+v", exact.Summary)
	}
	mixed := solveAnyhow(t, linearStudy+"quantities: {energy: 'E[sum(u^2)]'}")
	if q := mixed.Quantities[0]; mixed.Method != Exact || !slices.Equal(mixed.SD, exact.SD) || !(math.Abs(q.Value[0]-15.5) < 4*q.Error[0]) {
		t.Errorf("got %+v", mixed.Summary)
	}
}

func TestLinearDrawsSurviveMovesAndAreReused(t *testing.T) {
	for _, method := range []string{Cholesky, RTO} {
		j, o := modeltest.Joint(linearStudy), Options{Method: method, Draws: 25000, Seed: 1}
		crew := newMovingCrew(t, j)
		first, draws := crew.direct(o, nil)
		unbroken, err := Solve(t.Context(), j, o)
		if crew.must(err); !reflect.DeepEqual(crew.encode(first.Summary), crew.encode(unbroken.Summary)) {
			t.Errorf("%s: moving the tasks changed the result", method)
		}
		before := len(crew.outcomes)
		o.Draws = 30000
		second, more := crew.direct(o, first)
		if added := len(crew.outcomes) - before; added != 2 || !slices.Equal(more.Chains[0].Values[:3*25000], draws.Chains[0].Values) {
			t.Errorf("%s: more draws took %d tasks, or changed the old draws", method, added)
		}
		s := second.Summary
		if s.Method != method || s.Sampling.Draws != 30000 || len(more.Chains[0].Values) != 3*30000 || !(math.Abs(s.SD[1]-math.Sqrt(0.5)) < 4*s.SDError[1]) {
			t.Errorf("got %+v", s)
		}
	}
}

func TestExactRefusesWhatIsNotLinear(t *testing.T) {
	j := modeltest.Joint(strings.Replace(linearStudy, "normal(u, 1)", "normal(u^2, 1)", 1))
	if err := Check(j, Options{Method: Exact}); err == nil || !strings.Contains(err.Error(), "study.yaml:4: the likelihood has a mean that is not linear") {
		t.Errorf("got %v", err)
	}
}
