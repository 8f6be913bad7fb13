package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/robust"
)

func TestRandomStudiesAreSound(t *testing.T) {
	var report strings.Builder
	if all := run(t.Context(), &report, options{count: 3 * uint64(len(classes)), work: usualWork}); all.faulty > 0 || all.close < all.bounds*3/4 || all.certified < all.bounds/2 {
		t.Error("\n" + report.String())
	}
}

// Its free mean can take only one value, and no proof follows the first, rough solve.
func TestAStudyThatEndsWithoutAProofKeepsItsTolerance(t *testing.T) {
	if o := try(8063, usualWork); o.faults != nil {
		t.Errorf("%v\n%v", o.faults, o.trial)
	}
}

func TestFalseAnswersAreCaught(t *testing.T) {
	for want, spoil := range map[string]func(a *bounds.Answer){
		"false infeasible":      func(a *bounds.Answer) { a.Conflict = &robust.Conflict{} },
		"upper outer":           func(a *bounds.Answer) { a.Upper, a.Upper.Outer = a.Lower, a.Lower.Value },
		"upper converged value": func(a *bounds.Answer) { a.Upper, a.Upper.Outer, a.Upper.Status = a.Lower, math.NaN(), robust.Converged },
		"lower witness attains": func(a *bounds.Answer) { a.Lower.Value += 1e-4 },
		"has a moment":          func(a *bounds.Answer) { a.Lower.Witness = []robust.Atom{{Weight: 1, At: []float64{1}}} },
		"off the support":       func(a *bounds.Answer) { a.Lower.Witness[0].At[0] = 2.5 },
	} {
		// Markov's inequality: P[x >= 1] is from 0 to 1/2.
		trial := &trial{
			class: moments, axes: []axis{{low: 0, high: 2}}, eps: 1, kind: mean,
			constraints: []string{"E[x] = 0.5"}, moments: []limit{{number("x", func(p point) float64 { return p[0] }), 0.5, 0.5}},
			quantity: event("x >= 1", func(p point) bool { return p[0] >= 1 }),
			support:  event("", func(point) bool { return true }), logLikelihood: number("", func(point) float64 { return 0 }),
		}
		answer, _, err := solve(trial.String(), usualWork)
		if v := trial.check(answer); err != nil || v.faults != nil || v.close != 2 {
			t.Fatalf("the true answer: %+v, %v", v, err)
		}
		spoil(&answer)
		if faults := trial.check(answer).faults; !slices.ContainsFunc(faults, func(f string) bool { return strings.Contains(f, want) }) {
			t.Errorf("got %q, want %q", faults, want)
		}
	}
}
