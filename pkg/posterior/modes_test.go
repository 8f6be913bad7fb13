package posterior

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/modeltest"
	"github.com/bip/bip/pkg/model"
)

func list(n int, at func(i int) float64) string {
	var values []string
	for i := range n {
		values = append(values, fmt.Sprint(at(i)))
	}
	return "[" + strings.Join(values, ", ") + "]"
}

func (s solved) quantity(i int, want float64) {
	s.Helper()
	s.near("a quantity", s.Quantities[i].Value[0], want, sigmas*s.Quantities[i].Error[0])
}

// Only the prior of a tells (a, u) from (-a, -u), and the data fix |a| at 1, so the odds are exp(2 × 0.4).
func TestAFieldAndItsNegativeAreWeighed(t *testing.T) {
	for _, method := range []string{"nuts", "gibbs"} {
		s := solveAnyhow(t, `
unknowns: {a: {}, u: {size: 110}}
data: {y: `+list(110, func(i int) float64 { return math.Sin(math.Pi * float64(i+1) / 111) })+`, z: 1}
likelihood: ["y ~ normal(a*u, 0.1)", "z ~ normal(a^2, 0.002)"]
prior: {a: "normal(0.4, 1)", u: gmrf(20)}
quantities: {up: "P[a > 0]", mixed: "E[a*u[55]]"}
analyses: {posterior: {draws: 2000, chains: 2, method: `+method+`}}`)
		up := 1 / (1 + math.Exp(-0.8))
		s.masses(0.12, up, 1-up)
		s.quantity(0, up)
		s.near("the product", s.Quantities[1].Value[0], 1, 0.02)
	}
}

// The counts read the same backwards, so the change is as likely at either edge of the burst.
func TestAChangePointHasTwoCandidates(t *testing.T) {
	s := solveAnyhow(t, `
unknowns: {k: {integer: true, range: [1, 29]}, a: {range: [0, inf]}, b: {range: [0, inf]}}
data: {t: `+list(30, func(i int) float64 { return float64(i) })+`, y: `+list(30, func(i int) float64 { return float64(2 + i/10%2*30) })+`}
likelihood: y ~ poisson(where(t < k, a, b))
quantities: {early: "P[k < 15]"}
analyses: {posterior: {draws: 4000}}`)
	s.masses(0.08, 0.5, 0.5)
	s.quantity(0, 0.5)
}

// About one climb in fifty finds the frequency. The others end on its side lobes.
func TestAFrequencyIsFoundBesideManyUnknowns(t *testing.T) {
	time := func(i int) float64 { return 10 * math.Mod(float64(i*i)*math.Phi, 1) }
	s := solveAnyhow(t, `
unknowns: {w: {range: [0, 60]}, a: {}, b: {}, idle: {size: 100}}
data: {t: `+list(40, time)+`, y: `+list(40, func(i int) float64 { return math.Sin(37 * time(i)) })+`}
likelihood: y ~ normal(a*sin(w*t) + b*cos(w*t), 0.1)
prior: {a: "normal(0, 1)", b: "normal(0, 1)", idle: "normal(0, 1)"}
analyses: {posterior: {draws: 4000}}`)
	s.near("the frequency", s.Mean[0], 37, 0.01)
}

// squareFirst is a simulator without gradients.
type squareFirst struct{}

func (squareFirst) Evaluate(args [][]float64) ([]float64, error) {
	out := slices.Clone(args[0])
	out[0] *= out[0]
	return out, nil
}

func TestASimulatorHasAMirrorMode(t *testing.T) {
	j := modeltest.Joint(`
unknowns: {u: {size: 15}}
models: {f: {external: f}}
data: {y: ` + list(15, func(int) float64 { return 1 }) + `, sd: ` + list(15, func(i int) float64 { return min(0.01+float64(i), 1) }) + `}
likelihood: y ~ normal(f(u), sd)
prior: {u: "normal(0.5, 1)"}
quantities: {up: "P[u[0] > 0]"}`).Using(map[string]model.Simulator{"f": squareFirst{}})
	r, err := Solve(t.Context(), j, Options{Draws: 20000})
	if err != nil {
		t.Fatal(err)
	}
	s, up := solved{t, r.Summary}, 1/(1+math.Exp(-1))
	s.masses(0.06, up, 1-up)
	s.quantity(0, up)
}

// Each pair of integers has two modes, with odds of 4 to 1, and sixteen are more than chains could start at.
func TestParticlesTakeOverFromChainsThatStayApart(t *testing.T) {
	s := solveAnyhow(t, `
unknowns: {k: {size: 4, integer: true, range: [-1, 1]}, l: {size: 4, integer: true, range: [-1, 1]}}
likelihood: {log: "sum(log(0.8*exp(-9*(k - 1)^2 - 9*(l - 1)^2) + 0.2*exp(-9*(k + 1)^2 - 9*(l + 1)^2)))"}
quantities: {up: "E[mean(k > 0)]"}
analyses: {posterior: {draws: 2000, chains: 2}}`)
	if s.Method != "smc" {
		t.Errorf("solved by %s: %s", s.Method, s.Reason)
	}
	s.near("the share of the upper mode", s.Quantities[0].Value[0], 0.8, 0.07)
}
