package bounds_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/robust"
)

// Variance 0 makes x a constant, which is either above 0 or not.
func TestAConstantHasNoFractionalProbability(t *testing.T) {
	a := spec{"x: {range: [-1, 1]}", "Var[x] = 0; E[x] <= 1; P[x > 0] = 0.3", "E[x]", ""}.solve(t)
	if a.Conflict == nil || !slices.Equal(a.Conflict.Names, []string{"c0", "c2"}) {
		t.Errorf("got %+v, want a conflict of c0 and c2", a.Range)
	}
}

// The least value, 0, lies far beyond where the formula has lost its digits.
func TestLostDigitsAreNotConvergence(t *testing.T) {
	q, o := spec{"x: {range: [1, inf]}", "x >= 1", "E[x - sqrt(x^2 - 1)]", ""}.question(t)
	o.Only, o.Budget = robust.LowerSide, 5000
	if a, err := bounds.Solve(q, o); err != nil || a.Lower.Status != robust.Stopped {
		t.Errorf("got %+v, %v; want stopped", a.Lower, err)
	}
}

// mirroredRows returns data of whole numbers in pairs about 0, and their likelihood.
func mirroredRows(pairs int, law string) string {
	var rows []string
	for i := range pairs {
		rows = append(rows, fmt.Sprint(i), fmt.Sprint(-i))
	}
	return fmt.Sprintf(`data: {y: [%s]}, likelihood: "y ~ %s"`, strings.Join(rows, ", "), law)
}

// The rows are so spread out that every prior on the range is plausible.
func TestPlausibleWithManyRows(t *testing.T) {
	for _, law := range []string{"cauchy(x, 300)", "laplace(x, 300)"} {
		if a := (spec{"x: {range: [-0.5, 0.5]}", "plausible(0.5)", "E[x]", mirroredRows(500, law)}).solve(t); a.Lower.Value != -0.5 || a.Upper.Value != 0.5 {
			t.Errorf("%s: got %+v, want the whole range", law, a.Range)
		}
	}
}

// The probabilities leave out only x = 1, so 0.083 lies anywhere below it and the rest above.
func TestAWideFaceIsNotPinned(t *testing.T) {
	a := spec{"x: {range: [-2, 4]}", "P[x >= 1] = 0.917; P[x <= 1] = 0.083; E[sqrt(x + 4)] >= 2.296", "E[x]", ""}.solve(t)
	if want := 0.083 + 0.917*4; !(math.Abs(a.Upper.Value-want) < 1e-6*want) {
		t.Errorf("got %+v, want %v", a.Upper, want)
	}
}

// The mean of z given x is its centre, x, but for a cut 9 deviations away.
func TestAKeptMeanKeepsItsDigitsBesideAnOffset(t *testing.T) {
	unknowns := "x: {range: [999999, 1000001]}, z: {range: [999990, 1000010]}"
	q, o := spec{unknowns, "E[x] = 1000000.25; Var[x] <= 0.5", "E[z]", `prior: {z: "normal(x, 1)"}`}.question(t)
	if a, err := bounds.Solve(q, o); err != nil || math.Abs(a.Lower.Value-1000000.25) > 1e-7 || math.Abs(a.Upper.Value-1000000.25) > 1e-7 {
		t.Errorf("got %v to %v, %v", a.Lower.Value, a.Upper.Value, err)
	}
}
