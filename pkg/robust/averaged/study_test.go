package averaged_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/averaged"
	"github.com/bip/bip/pkg/robust/internal/studytest"
)

// spec holds the parts of a [studytest.Brief] that these tests use. The likelihood's datum is y.
type spec struct {
	unknowns, constraints, quantity, likelihood, prior, over string
	y                                                        float64
}

func (s spec) String() string {
	var all []string
	for _, u := range studytest.Split(s.unknowns) {
		all = append(all, strings.Fields(u)[0])
	}
	return studytest.Brief{
		Unknowns: s.unknowns, Constraints: s.constraints, Quantity: s.quantity, Prior: s.prior,
		Over: cmp.Or(s.over, strings.Join(all, ", ")), Likelihood: s.likelihood, Data: fmt.Sprint("y: ", s.y),
	}.String()
}

func (s spec) problem(t testing.TB) averaged.Problem {
	t.Helper()
	return studytest.ClassProblem(t, s.String())
}

func run(p averaged.Problem, o robust.Options) (robust.Range, error) {
	return robust.Finish(averaged.New(p, o))
}

// solve returns the study's range, after checking what holds of every result.
func (s spec) solve(t testing.TB) robust.Range {
	t.Helper()
	r, err := run(s.problem(t), robust.Options{})
	if err != nil {
		t.Fatalf("%v\n%v", err, s)
	}
	for i, b := range []robust.Bound{r.Lower, r.Upper} {
		if sign := float64(2*i - 1); sign*b.Outer < sign*b.Value {
			t.Errorf("outer %v is inside value %v", b.Outer, b.Value)
		}
		atoms, total := b.Witness, 0.0
		if b.Description != nil {
			atoms, total = b.Description.Atoms, b.Description.Base
		}
		for _, a := range atoms {
			total += a.Weight
		}
		if !math.IsNaN(b.Value) && math.Abs(total-1) > 1e-13 {
			t.Errorf("the witness has weight %v", total)
		}
	}
	return r
}

// check compares a range with the true one. Each letter of statuses is p for a bound
// that is proven, c for one that has converged, or u for one that is unbounded.
func check(t *testing.T, r robust.Range, lower, upper float64, statuses string) {
	t.Helper()
	named := map[byte]robust.Status{'p': robust.Certified, 'c': robust.Converged, 'u': robust.Unbounded}
	for i, b := range []robust.Bound{r.Lower, r.Upper} {
		want, sign := [2]float64{lower, upper}[i], float64(2*i-1)
		if b.Status != named[statuses[i]] {
			t.Errorf("side %d is %s, not %s: %+v %+v", i, b.Status, named[statuses[i]], b, b.Description)
		}
		if statuses[i] != 'u' && !(math.Abs(b.Value-want) <= 1e-6*math.Abs(want)+1e-12*math.Abs(upper-lower)) {
			t.Errorf("side %d is %v, not %v: %+v %+v", i, b.Value, want, b, b.Description)
		}
		if sign*(want-b.Outer) > 1e-10*math.Abs(want) {
			t.Errorf("side %d has the outer bound %v, inside %v", i, b.Outer, want)
		}
	}
}

// extremes returns the least and the greatest of f on [low, high], from a grid that
// closes in on each.
func extremes(f func(float64) float64, low, high float64) (least, greatest float64) {
	var found [2]float64
	for i, sign := range [2]float64{-1, 1} {
		a, b, best, at := low, high, math.Inf(-1), low
		for _, n := range []float64{1000, 20, 20, 20, 20, 20, 20, 20} {
			for k := 0.0; k <= n; k++ {
				x := a + (b-a)*k/n
				if v := sign * f(x); v > best {
					best, at = v, x
				}
			}
			a, b = max(low, at-(b-a)/n), min(high, at+(b-a)/n)
		}
		found[i] = sign * best
	}
	return found[0], found[1]
}

func density(x float64) float64 { return math.Exp(-x*x/2) / math.Sqrt(2*math.Pi) }

// between is the standard normal probability from a to b, which is negative if b < a.
func between(a, b float64) float64 {
	if a+b < 0 {
		a, b = -b, -a
	}
	return (math.Erfc(a/math.Sqrt2) - math.Erfc(b/math.Sqrt2)) / 2
}
