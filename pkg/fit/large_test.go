package fit_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/operator"
)

// Each element is a quarter of its datum, so it has a quarter of its noise and of its degree of freedom.
func TestALargePenalisedFitHasTheErrorsOfItsNoise(t *testing.T) {
	for _, unknown := range []string{"{size: 400}", "{size: 400, range: [0, inf]}"} {
		r := must.Get(solve("unknowns: {u: " + unknown + "}; data: {y: " + list(400, func(i float64) float64 { return i - 39.5 }) + "}; likelihood: y ~ normal(u, 1); " +
			"quantities: {total: 'E[sum(u)]'}; analyses: {fit: {method: tikhonov, alpha: 3}}"))
		free := 400.0
		if r.Enforce != "" {
			free = 360
		}
		got, want := []float64{r.Estimate[50], r.StdError[50], r.Freedom, r.Quantities[0].StdError[0]}, []float64{10.5 / 4, 0.25, 400 - free/4, math.Sqrt(free) / 4}
		if !agree(got, want) {
			t.Errorf("%s: got %v, want %v", unknown, got, want)
		}
	}
}

// Each effect is the mean of its 25 rows.
func TestASparseModelWithManyRowsHasErrors(t *testing.T) {
	const groups, rows = 1000, 25_000
	group := func(i float64) float64 { return math.Mod(i, groups) }
	r := must.Get(solve(fmt.Sprintf("unknowns: {e: {size: %d}}; data: {g: %s, y: %s}; likelihood: y ~ normal(e[g], 2); analyses: {fit: {}}", groups, list(rows, group), list(rows, count))))
	if got := []float64{r.Estimate[7], r.StandardError(7), r.Freedom}; !agree(got, []float64{12_007, 0.4, rows - groups}) {
		t.Errorf("%s: got %v", r.Solver, got)
	}
}

func TestARuleThatRunsOutOfBudgetHasNotConverged(t *testing.T) {
	text, _ := wide("unknowns: {u: {size: 3000, range: [0, inf]}}; analyses: {fit: {method: landweber, step: 1e-3, budget: 5}}", 0.1)
	if r := must.Get(solve(text)); r.Status != fit.Stopped {
		t.Errorf("%s after %g iterations", r.Status, r.Amount)
	}
}

// A dense penalty H = I − 2·11ᵀ/n is orthogonal, and so gives what the identity does.
func TestADensePenaltyTakesItsDegreesOfFreedom(t *testing.T) {
	const n = 320
	j, options, err := compile(fmt.Sprintf("unknowns: {u: {size: %d}}; data: {y: %s}; likelihood: y ~ normal(u, 1); analyses: {fit: {method: tikhonov, alpha: 3}}", n, list(n, count)))
	must.Do(err)
	reflection := operator.NewDense(n, n, slices.Repeat([]float64{-2.0 / n}, n*n))
	for i := range n {
		reflection.Matrix.Set(i, i, 1-2.0/n)
	}
	options.Matrix = reflection
	r := must.Get(fit.Solve(t.Context(), j, options))
	if got := []float64{r.Estimate[50], r.StdError[50], r.Freedom}; !agree(got, []float64{50.0 / 4, 0.25, n - n/4}) {
		t.Errorf("%s: got %v", r.Solver, got)
	}
}
