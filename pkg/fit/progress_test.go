package fit_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/solver/resume"
)

func TestAPausedFitShowsHowFarItHasCome(t *testing.T) {
	free, _ := wide("unknowns: {u: {size: 3000}}", 0)
	bounded, _ := wide("unknowns: {u: {size: 3000, range: [0, inf]}}", 0)
	swept, _ := wide("unknowns: {u: {size: 3000}}; analyses: {fit: {method: kaczmarz, iterations: 50}}", 0)
	for _, text := range []string{free, bounded, swept, line + "likelihood: y ~ normal(exp(a) + b^3*x)"} {
		j, options, _ := compile(text)
		var share float64
		var last *fit.Result
		options.Progress = new(fit.Progress)
		options.Trail = &resume.Trail{Pause: func() error {
			if now := options.Progress.Share; !(share <= now && now < 1) {
				t.Fatalf("%.60s: the share went from %g to %g", text, share, now)
			}
			share, last = options.Progress.Share, options.Progress.SoFar()
			return nil
		}}
		r := must.Get(fit.Solve(t.Context(), j, options))
		if share < 0.2 || last.Status != fit.Unfinished || floats.Distance(last.Estimate, r.Estimate, math.Inf(1)) > 1e-6 {
			t.Errorf("%s: the last pause was at %g, as %s", r.Solver, share, last.Status)
		}
	}
}
