package fit_test

import (
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/internal/must"
)

// Two steps of CGLS solve these exactly, so the errors are those of least squares.
func TestSimulatedErrorsAreThoseOfTheFormula(t *testing.T) {
	const options = "analyses: {fit: {method: cgls, iterations: 2, draws: 400}}"
	for text, want := range map[string][3]float64{
		scaled + "quantities: {total: 'E[sum(u)]'}; ":                               {2, 4, math.Sqrt(20)},
		line + "likelihood: y ~ normal(a + b*x); quantities: {total: 'E[a + b]'}; ": {0.5, 1 / root2, math.Sqrt(0.75)},
	} {
		r := must.Get(solve(text + options))
		for i, got := range append(r.StdError, r.Quantities[0].StdError...) {
			if !(math.Abs(got/want[i]-1) < 0.15) {
				t.Errorf("%s: error %d is %g, want %g", text, i, got, want[i])
			}
		}
	}
}

func TestSimulationGivesNoErrorForWhatIsNotDetermined(t *testing.T) {
	text, _ := wide("unknowns: {u: {size: 3000}, v: {}}; analyses: {fit: {draws: 3}}", 0)
	if r := must.Get(solve(strings.Replace(text, "G(u)", "G(u + v)", 1))); !math.IsNaN(r.StdError[3000]) {
		t.Errorf("the error of v is %g; notes %q", r.StdError[3000], r.Notes)
	}
	if r := must.Get(solve(strings.Replace(text, ", v: {}", "", 1))); !(r.StdError[7] > 0) {
		t.Errorf("the error of u[7] is %g; notes %q", r.StdError[7], r.Notes)
	}
}
