package bounds_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/robust"
)

var studies = flag.Uint64("studies", 6, "how many random studies the property test tries")

// randomChain draws a study whose prior is symmetric and unimodal about 0, and a list
// of ever smaller classes that all hold that prior.
func randomChain(seed uint64) (spec, []string) {
	random := rand.New(rand.NewPCG(seed, 3))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	s := spec{
		unknowns: "x: {range: [-8, 8]}",
		quantity: pick("E[x]", "E[x]", "P[x > 0.5]", "P[abs(x) <= 1]", "E[max(x, 0)^2]", "E[exp(x/2)]", "quantile(x, 0.8)", "SD[x]", "evidence"),
		rest: fmt.Sprintf("data: {y: %.2f}, likelihood: %q, prior: {x: %q}", 1.5*random.NormFloat64(),
			pick("y ~ normal(x, 1)", "y ~ normal(x, 0.2)", "y ~ cauchy(x, 0.5)", "y ~ laplace(x, 1)"), pick("normal(0, 1)", "laplace(0, 0.7)", "uniform(-1.7, 1.7)")),
	}
	// Each of those priors has a variance from 0.96 to 1.
	moments := pick("E[x] = 0; E[x^2] <= 1.2", "P[x <= 0] = 0.5; 0.9 <= E[x^2] <= 1.1", "-0.2 <= E[x] <= 0.1; SD[x] <= 1.1")
	steps := [][]string{
		{"symmetric(x, 0)", "unimodal(x, 0)", "contamination(0.2)"},
		{"unimodal(x, 0)", "contamination(0.3)", "symmetric(x, 0)"},
		{"contamination(0.5)", "unimodal(x, 0)"},
	}[random.IntN(3)]
	chain := []string{moments}
	for _, step := range steps {
		chain = append(chain, chain[len(chain)-1]+"; "+step)
	}
	if random.IntN(3) == 0 { // a ratio of k keeps the density within [1/k, k] times the prior's
		chain = []string{moments, moments + "; contamination(0.5)", moments + "; density_bounds(0.5, 2)", moments + "; density_ratio(2)", moments + "; density_ratio(1.2)"}
	}
	return s, chain
}

// tolerance is loose, to keep the test quick.
const tolerance = 1e-4

// inside reports whether a value is within a range, to its accuracy.
func inside(value float64, r robust.Range) bool {
	near, exact := 2*tolerance*math.Abs(value)+1e-9, 1e-7*math.Abs(value)+1e-12
	return r.Lower.Value-near <= value && value <= r.Upper.Value+near && !(value < r.Lower.Outer-exact) && !(value > r.Upper.Outer+exact)
}

func TestSubclassesAndTheirPriorLieInside(t *testing.T) {
	for seed := range *studies {
		s, chain := randomChain(seed)
		s.constraints = chain[0]
		reference := s.reference(t)
		// Half of the chains also ask for a tenth of the prior's own evidence, which is
		// a threshold that stays as it is.
		evidence := s
		evidence.quantity = "evidence"
		threshold := math.Log(evidence.reference(t) / 10)
		var before robust.Range
		for i, class := range chain {
			if s.constraints = class; seed%2 == 1 {
				s.constraints += "; plausible(0.1)"
			}
			q, o := s.question(t)
			q.LogThreshold, o.Tolerance = &threshold, tolerance
			a, err := bounds.Solve(q, o)
			switch {
			case err != nil || a.Conflict != nil:
				t.Errorf("seed %d: %v, conflict %v\n%v", seed, err, a.Conflict, s)
			case !inside(reference, a.Range):
				t.Errorf("seed %d: the reference %v is outside %s\n%v", seed, reference, brief(a.Range), s)
			case i > 0 && (!inside(a.Lower.Value, before) || !inside(a.Upper.Value, before)):
				t.Errorf("seed %d: %s is not inside %s\n%v", seed, brief(a.Range), brief(before), s)
			}
			before = a.Range
		}
	}
}

func brief(r robust.Range) string {
	return strings.TrimSpace(fmt.Sprintln(r.Lower.Outer, r.Lower.Value, r.Lower.Status, r.Upper.Value, r.Upper.Outer, r.Upper.Status))
}
