package minimise_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/solver/minimise"
)

// analytic is a map that is differentiated by complex steps.
type analytic struct {
	rows int
	of   func(z []complex128) []complex128
}

func (a analytic) Len() int { return a.rows }

// parts returns the value at x, and its derivative by x[j] if j is not negative.
func (a analytic) parts(x []float64, j int) (value, slope []float64) {
	const step = 1e-100
	z := make([]complex128, len(x))
	for i := range z {
		if z[i] = complex(x[i], 0); i == j {
			z[i] += step * 1i
		}
	}
	for _, v := range a.of(z) {
		value, slope = append(value, real(v)), append(slope, imag(v)/step)
	}
	return value, slope
}

func (a analytic) Value(x []float64) []float64 {
	value, _ := a.parts(x, -1)
	return value
}

func (a analytic) Pull(x, weights, grad []float64) {
	for j := range x {
		_, slope := a.parts(x, j)
		grad[j] = floats.Dot(slope, weights)
	}
}

func (a analytic) Jacobian(x []float64, dst *mat.Dense) []float64 {
	for j := range x {
		_, slope := a.parts(x, j)
		dst.SetRow(j, slope)
	}
	return a.Value(x)
}

var rosenbrock = analytic{2, func(z []complex128) []complex128 { return []complex128{10 * (z[1] - z[0]*z[0]), 1 - z[0]} }}

func open(n int) (low, high []float64) {
	return slices.Repeat([]float64{math.Inf(-1)}, n), slices.Repeat([]float64{math.Inf(1)}, n)
}

func Example() {
	low, high := open(2)
	high[0] = 0.5
	r := must.Get(minimise.Minimise(&minimise.Problem{Squares: rosenbrock, Low: low, High: high}, []float64{-1.2, 1}, minimise.Options{}))
	fmt.Printf("%s at %.6f\n", r.Status, r.X)
	// Output: converged at [0.500000 0.250000]
}

func TestEveryWayOfEnforcingReachesTheBoundAndStaysInRange(t *testing.T) {
	for _, enforce := range []minimise.Enforce{minimise.Project, minimise.Transform, minimise.Reject} {
		watched := analytic{2, func(z []complex128) []complex128 {
			if x := real(z[0]); x < -2 || x > 0.5 || real(z[1]) < 0 {
				t.Fatalf("%s evaluates at %v", enforce, z)
			}
			return rosenbrock.of(z)
		}}
		p := &minimise.Problem{Squares: watched, Low: []float64{-2, 0}, High: []float64{0.5, math.Inf(1)}}
		if r := must.Get(minimise.Minimise(p, []float64{0.1, 3}, minimise.Options{Enforce: enforce})); r.Status != minimise.Converged || r.X[0] != 0.5 || math.Abs(r.X[1]-0.25) > 1e-10 {
			t.Errorf("%s: %+v", enforce, r)
		}
	}
}

// The point of the unit circle nearest to (3, 4) is (0.6, 0.8), with the multiplier 2.
func TestConstraintsHoldWithTheirMultipliers(t *testing.T) {
	distance := analytic{2, func(z []complex128) []complex128 { return []complex128{z[0] - 3, z[1] - 4} }}
	circle := analytic{1, func(z []complex128) []complex128 { return []complex128{z[0]*z[0] + z[1]*z[1] - 1} }}
	for _, c := range []struct {
		minimise.Kind
		minimise.Enforce
	}{{minimise.Zero, minimise.Project}, {minimise.AtMostZero, minimise.Project}, {minimise.AtMostZero, minimise.Reject}} {
		p := &minimise.Problem{Squares: distance, Terms: []minimise.Term{{Map: circle, Kind: c.Kind}}}
		p.Low, p.High = open(2)
		r := must.Get(minimise.Minimise(p, []float64{5, -1}, minimise.Options{Enforce: c.Enforce}))
		if r.Status != minimise.Converged || !p.Holds(r.X) || !floats.EqualApprox(r.X, []float64{0.6, 0.8}, 1e-9) || math.Abs(r.Multipliers[0][0]-2) > 1e-2 {
			t.Errorf("%v: %+v", c, r)
		}
		p.Low[0] = 2
		if _, err := minimise.Minimise(p, []float64{5, -1}, minimise.Options{Enforce: c.Enforce}); !errors.Is(err, minimise.ErrInfeasible) {
			t.Errorf("%v: with the circle out of range, got %v", c, err)
		}
	}
}

// bowl is Σ weight·(x − centre)²/2, with weights from 1 to 10 and centres on a sine.
type bowl int

func (bowl) at(i int) (weight, centre float64) { return float64(1 + i%10), math.Sin(float64(i)) }

func (b bowl) Value(x, grad []float64) (value float64) {
	for i := range x {
		weight, centre := b.at(i)
		if value += weight * (x[i] - centre) * (x[i] - centre) / 2; grad != nil {
			grad[i] = weight * (x[i] - centre)
		}
	}
	return value
}

func (b bowl) Hessian(x []float64, dst *mat.SymDense) {
	dst.Zero()
	for i := range x {
		weight, _ := b.at(i)
		dst.SetSym(i, i, weight)
	}
}

// identity is the map of the unknowns themselves.
type identity int

func (n identity) Len() int                      { return int(n) }
func (identity) Value(x []float64) []float64     { return x }
func (identity) Pull(_, weights, grad []float64) { copy(grad, weights) }

func (identity) Jacobian(x []float64, dst *mat.Dense) []float64 {
	dst.Zero()
	for i := range x {
		dst.Set(i, i, 1)
	}
	return x
}

// Absolute values shrink each centre by 1/weight, and the range then clips it.
func TestAbsoluteValuesGiveSoftThresholdsAtAnySize(t *testing.T) {
	for _, n := range []int{20, 2000} {
		p := &minimise.Problem{Smooth: bowl(n), Terms: []minimise.Term{{Map: identity(n), Affine: true}}}
		p.Low, p.High = slices.Repeat([]float64{-0.5}, n), slices.Repeat([]float64{9}, n)
		r := must.Get(minimise.Minimise(p, make([]float64, n), minimise.Options{}))
		for i, x := range r.X {
			weight, centre := bowl(n).at(i)
			if want := max(math.Copysign(max(math.Abs(centre)-1/weight, 0), centre), -0.5); r.Status != minimise.Converged || math.Abs(x-want) > 1e-6 {
				t.Fatalf("n = %d: %s with x[%d] = %g, want %g", n, r.Status, i, x, want)
			}
		}
		if r := must.Get(minimise.Minimise(p, make([]float64, n), minimise.Options{Budget: 2})); r.Status != minimise.Stopped {
			t.Errorf("n = %d: two steps end as %s", n, r.Status)
		}
	}
}
