package bounds_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// inUnits returns a study of x and z, which have no ends, with U replaced by a unit.
func inUnits(unit float64, unknowns, constraints, quantity, rest string) spec {
	scaled := strings.NewReplacer("U", fmt.Sprint(unit)).Replace
	return spec{unknowns, scaled(constraints), scaled(quantity), scaled(rest)}
}

// The bounds are Cantelli's, or follow from E[x²] = mean² + variance and from E[xz] = E[x] E[z].
func TestUnitsDoNotChangeABound(t *testing.T) {
	const standard = "E[x] = 0; E[x^2] <= U^2"
	for _, c := range []struct {
		unknowns, constraints, quantity string
		unit, power, want               float64
	}{
		{"x: {}", standard, "P[x > U]", 1e-60, 0, 0.5},
		{"x: {}", standard, "quantile(x, 0.9)", 1e-45, 1, 3},
		{"x: {}", "-U <= E[x] <= U; Var[x] <= U^2", "E[x^2]", 1e40, 2, 2},
		{"x: {}, z: {}", "independent(x, z); E[x^2] <= U^2; E[z] = U; E[z^2] <= 2*U^2", "E[x*z/U]", 1e40, 1, 1},
	} {
		got := inUnits(c.unit, c.unknowns, c.constraints, c.quantity, "").solve(t).Upper.Value / math.Pow(c.unit, c.power)
		if !(math.Abs(got-c.want) < 1e-5) {
			t.Errorf("%s in units of %g: upper bound %v, want %v", c.quantity, c.unit, got, c.want)
		}
	}
}

// One observation of x + z moves the mean of each by a third of it.
func TestUnitsDoNotChangeAReference(t *testing.T) {
	const one = `prior: {x: "normal(0, U)"}`
	const two = `prior: {x: "normal(0, U)", z: "normal(0, U)"}, data: {y: U}, likelihood: "y ~ normal(x + z, U)"`
	for _, c := range []struct {
		unknowns, quantity, rest string
		power, want              float64
	}{
		{"x: {}", "P[x > U]", one, 0, math.Erfc(1/math.Sqrt2) / 2},
		{"x: {}", "quantile(x, 0.9)", one, 1, math.Sqrt2 * math.Erfinv(0.8)},
		{"x: {}, z: {}", "E[x]", two, 1, 1.0 / 3},
	} {
		for _, unit := range []float64{1e-60, 1e-30, 1e-14, 1e40} {
			got := inUnits(unit, c.unknowns, "E[x] = 0", c.quantity, c.rest).reference(t) / math.Pow(unit, c.power)
			if !(math.Abs(got-c.want) < 1e-6) {
				t.Errorf("%s in units of %g: reference %v, want %v", c.quantity, unit, got, c.want)
			}
		}
	}
}
