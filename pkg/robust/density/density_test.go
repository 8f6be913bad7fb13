package density_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/density"
	"github.com/bip/bip/pkg/robust/internal/studytest"
)

const line, standard, observed = "x -inf inf", "x: normal(0, 1)", "-(x - 1.5)^2/2"

func tail(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }

// root returns where a falling function passes 0.
func root(f func(float64) float64, lo, hi float64) float64 {
	for range 200 {
		if middle := (lo + hi) / 2; f(middle) > 0 {
			lo = middle
		} else {
			hi = middle
		}
	}
	return lo
}

// reach is DeRobertis and Hartigan's: a density ratio k moves the mean of a normal
// posterior by this many standard deviations.
func reach(k float64) float64 {
	return root(func(z float64) float64 { return (k-1)*(math.Exp(-z*z/2)/math.Sqrt(2*math.Pi)-z*tail(z)) - z }, 0, 30)
}

// expect checks a range against true values that are known to within slack.
func expect(t *testing.T, s spec, r robust.Range, lower, upper, slack float64, status robust.Status) {
	t.Helper()
	for i, b := range []robust.Bound{r.Lower, r.Upper} {
		want, sign := []float64{lower, upper}[i], float64(2*i-1)
		rounding := slack + 1e-9*math.Abs(want)
		if !(math.Abs(b.Value-want) <= rounding+1e-6*math.Abs(want)) || sign*(want-b.Outer) > rounding || b.Status != status && b.Status != robust.Certified {
			t.Errorf("%v: got %v, %s with outer %v; want %v", s, b.Value, b.Status, b.Outer, want)
		}
	}
}

func TestClosedForms(t *testing.T) {
	const sure, likely = robust.Certified, robust.Converged
	sd, plane := math.Sqrt(0.5), line+"; y -inf inf"
	spike := 1 / (1 + math.Exp(1)/math.Sqrt2)
	odds := func(p, k float64) float64 { return k * p / (k*p + 1 - p) }
	for _, c := range []struct {
		spec
		lower, upper float64
		status       robust.Status
	}{
		{spec{line, standard, observed, "density_ratio(2)", "E[x]"}, 0.75 - sd*reach(2), 0.75 + sd*reach(2), sure},
		{spec{line, standard, observed, "density_ratio(1e12)", "E[x]"}, 0.75 - sd*reach(1e12), 0.75 + sd*reach(1e12), sure},
		{spec{line, standard, observed, "density_ratio(1); E[x] = 0; E[x^2] = 1", "E[x]"}, 0.75, 0.75, sure},
		{spec{line, standard, observed, "density_bounds(1, 3)", "E[x]"}, 0.75, 0.75, sure},
		{spec{line, standard, "-(x - 100)^2/2", "density_bounds(0.5, 2)", "E[x]"}, 50 - sd*reach(4), 50 + sd*reach(4), likely},
		{spec{line, standard, "-((x - 1)/1e-6)^2/2", "density_bounds(0.5, 2); E[x] = 0", "E[x - 1]"}, -1e-12 - 1e-6*reach(4), -1e-12 + 1e-6*reach(4), sure},
		{spec{line, "x: normal(1e9, 1e8)", "", "density_ratio(3)", "E[x]"}, 1e9 - 1e8*reach(3), 1e9 + 1e8*reach(3), sure},
		{spec{line, standard, "", "density_bounds(0.5, 2); E[x] = 0", "P[x > 20]"}, tail(20) / 2, 2 * tail(20), sure},
		{spec{line, standard, "", "density_ratio(5); x > 0", "P[x > 1]"}, odds(2*tail(1), 0.2), odds(2*tail(1), 5), sure},
		{spec{"x 0 1", "x: uniform(0, 1)", "", "density_ratio(4)", "E[exp(log(x) + 1)]"}, math.E / 3, 2 * math.E / 3, sure},
		{spec{"x 0 inf", "x: exponential(1)", "", "density_ratio(2)", "P[x > 700]"}, math.Exp(-700) / 2, 2 * math.Exp(-700), likely},
		{spec{plane, standard + "; y: normal(0, 1)", "-(x + 2*y)^2*50", "density_ratio(2)", "P[x + 3*y > 0]"}, 1.0 / 3, 2.0 / 3, likely},
		// Ties.
		{spec{line, standard, "", "density_bounds(0.5, 2)", "P[x > 0]"}, 0.25, 0.75, sure},
		{spec{line, standard, "", "density_bounds(0.5, 2); P[x > 1] = 0.2; P[x <= 1] = 0.8", "P[x > 0]"}, 0.2 + (0.5-tail(1))/2, 0.75, sure},
		{spec{line, standard, "", "density_bounds(0.5, 2); 0.1 <= E[x] <= 0.2", "E[x]"}, 0.1, 0.2, sure},
		// No lower limit.
		{spec{"x 0 1", "x: uniform(0, 1)", "", "density_bounds(0, 4)", "E[x]"}, 0.125, 0.875, sure},
		{spec{"x 0 1", "x: uniform(0, 1)", "", "density_bounds(0, 4); P[x > 0.5] = 0", "E[x]"}, 0.125, 0.375, sure},
		{spec{"x 0 10", "x: exponential(1)", "where(x > 2, -log(x), log(0))", "density_bounds(0, 2)", "E[x]"}, 2, 10, sure},
		{spec{"x 0 1", "x: uniform(0, 1)", "-1000*x", "density_bounds(0, 2)", "P[x > 0.501]"}, 0, 1 / math.E, sure},
		{spec{line, "x: mixture(0.5, point(0), normal(0, 1))", "-(x - 2)^2/2", "density_ratio(2)", "P[x = 0]"}, odds(spike, 0.5), odds(spike, 2), sure},
		// The flat prior of y is improper.
		{spec{line + "; y -inf inf", standard, "-y^2/2", "density_ratio(2)", "E[y]"}, -reach(2), reach(2), likely},
		{spec{plane, standard + "; y: normal(0, 1)", "-(x + y - 1.5)^2/2", "density_ratio(2)", "E[x + y]"}, 1 - math.Sqrt(2.0/3)*reach(2), 1 + math.Sqrt(2.0/3)*reach(2), likely},
		{spec{"x 0 1; y 0 1", "x: uniform(0, 1)", "", "density_bounds(0.5, 2); x + y < 1", "P[x > 0.5]"}, 0.125, 0.5, likely},
	} {
		expect(t, c.spec, c.solve(t), c.lower, c.upper, 0, c.status)
	}
}

// cell is a point of a grid, with its prior mass.
type cell struct{ mass, likelihood, quantity, moment float64 }

// grid evaluates a problem in one unknown at the middles of equal cells, or at the
// integers. The moment is its first, less the upper limit.
func grid(p density.Problem, count int) []cell {
	g := p.Graph
	side, moment := g.Domain()[0].Range, g.Const(0)
	if g.Domain()[0].Integer {
		count, side.Lo, side.Hi = int(side.Width())+1, side.Lo-0.5, side.Hi+0.5
	}
	if m := p.Class.Moments; len(m) > 0 {
		moment = g.Sub(m[0].F, g.Const(m[0].High))
	}
	e, cells, total := g.Tape(p.LogPrior, p.LogLikelihood, p.Quantity, moment).Evaluator(), make([]cell, count), 0.0
	for i := range cells {
		out := e.At([]float64{side.Lo + (float64(i)+0.5)*(side.Hi-side.Lo)/float64(count)})
		cells[i] = cell{math.Exp(out[0]), math.Exp(out[1]), out[2], out[3]}
		total += cells[i].mass
	}
	for i := range cells {
		cells[i].mass /= total
	}
	return cells
}

// least returns the least value of a convex function from lo to hi.
func least(f func(float64) float64, lo, hi float64) float64 {
	const golden = 0.6180339887498949
	a, b := hi-golden*(hi-lo), lo+golden*(hi-lo)
	fa, fb := f(a), f(b)
	for i := 0; i < 45 && lo < hi; i++ {
		if fa < fb {
			hi, b, fb = b, a, fa
			a = hi - golden*(hi-lo)
			fa = f(a)
		} else {
			lo, a, fa = a, b, fb
			b = lo + golden*(hi-lo)
			fb = f(b)
		}
	}
	return min(fa, fb)
}

// greatestWorth solves the grid's linear program at a level, through its dual: a
// search over the prices of the total mass and of one moment.
func greatestWorth(p density.Problem, cells []cell, sign, level float64) float64 {
	near := p.Class.Neighbourhoods[0]
	var massPrices, leastPrice, mostPrice float64
	if near.Kind == constraints.DensityBounds {
		massPrices = 30
	}
	if m := p.Class.Moments; len(m) > 0 {
		if mostPrice = 30; m[0].Low == m[0].High {
			leastPrice = -30
		}
	}
	return least(func(y float64) float64 {
		return least(func(y0 float64) float64 {
			sum := y0
			for _, c := range cells {
				if s := sign*(c.quantity-level)*c.likelihood - y*c.moment - y0; s > 0 {
					sum += c.mass * s * near.High
				} else {
					sum += c.mass * s * near.Low
				}
			}
			return sum
		}, -massPrices, massPrices)
	}, leastPrice, mostPrice)
}

func TestAgainstALinearProgramOnAGrid(t *testing.T) {
	for _, s := range []spec{
		{"x -6 6", standard, observed, "density_bounds(0.5, 2)", "E[x]"},
		{"x -6 6", standard, observed, "density_bounds(0, 2)", "E[x]"},
		{"x -6 6", standard, observed, "density_bounds(0.2, 3); E[x] = 0.2", "P[x > 1.5]"},
		{"x -6 6", standard, observed, "density_ratio(4); E[x^2] <= 0.8", "E[x]"},
		{"x -6 6", "x: laplace(0, 1)", "sin(3*x)", "density_ratio(3); P[x > 0] = 0.6", "E[abs(x - 1)]"},
		{"x 0 1", "x: beta(2, 3)", "3*log(x)", "density_bounds(0.5, 4); E[x] <= 0.35", "E[x^2]"},
		{"n 0 200 integer", "n: poisson(5)", "-(n - 7)^2/8", "density_bounds(0.5, 2); E[n] = 5", "E[n]"},
	} {
		r, p := s.solve(t), s.problem(t)
		cells := grid(p, 4000)
		for i, b := range []robust.Bound{r.Lower, r.Upper} {
			sign := float64(2*i - 1)
			step := sign * 2e-5 * math.Abs(b.Value)
			if within, beyond := greatestWorth(p, cells, sign, b.Value-step), greatestWorth(p, cells, sign, b.Value+step); !(within > 0 && beyond < 0) || b.Status != robust.Certified {
				t.Errorf("%v: %v is %s, with worths %v and %v on either side", s, b.Value, b.Status, within, beyond)
			}
		}
	}
}

func TestNestedClassesGiveNestedRanges(t *testing.T) {
	for _, quantity := range []string{"E[x]", "P[x > 2]"} {
		var inner robust.Range
		for i, class := range []string{
			"density_ratio(1)", // the reference value
			"density_ratio(2); E[x] = 0; E[x^2] = 1", "density_ratio(2); E[x] = 0", "density_ratio(2)",
			"density_bounds(0.5, 2)", "density_ratio(4)", "density_bounds(0.25, 4)", "density_bounds(0, 4)",
		} {
			r := spec{line, standard, observed, class, quantity}.solve(t)
			if i > 0 && !(r.Lower.Outer <= inner.Lower.Value && inner.Upper.Value <= r.Upper.Outer) {
				t.Errorf("%s under %s: [%v, %v] does not hold [%v, %v]", quantity, class, r.Lower.Outer, r.Upper.Outer, inner.Lower.Value, inner.Upper.Value)
			}
			inner = r
		}
	}
}

// The quantity varies little under the base posterior, and the bound is far from there.
func TestCertificateIsRelativeToTheValue(t *testing.T) {
	b := spec{"x 0 inf", "x: lognormal(0, 0.5)", "-(x - 0.7)^2*1e6", "density_bounds(0, 3)", "E[(x - 1)^2]"}.problem(t)
	r, err := run(b, robust.Options{Only: robust.LowerSide, Budget: 500000})
	if err != nil || !(r.Lower.Value < 1e-3) || r.Lower.Status == robust.Certified && r.Lower.Value-r.Lower.Outer > 1e-6*r.Lower.Value {
		t.Errorf("got %+v, %v", r.Lower, err)
	}
}

// Quadrature fails on the set where this likelihood is high, but not on the rest.
func TestEvidenceOfAZeroInflatedCount(t *testing.T) {
	p := studytest.ClassProblem(t, `
unknowns: {w: {range: [0, 1]}, l: {range: [0, 20]}}
data: {k: [0, 0, 0, 3, 4, 0, 2, 5]}
likelihood: k ~ mixture(w, point(0), poisson(l))
prior: {w: "beta(1, 1)", l: "gamma(2, 1)"}
constraints: {near: density_ratio(2)}
quantities: {q: "E[w]"}`)
	p.Quantity, p.LogLikelihood = p.Graph.Apply(formula.Exp, p.LogLikelihood), p.Graph.Const(0)
	r, err := run(p, robust.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// From bang-bang densities on a grid of 1500 by 3000 cells.
	expect(t, spec{}, r, 3.375944e-7, 8.155691e-7, 3e-12, robust.Converged)
}

func TestEmptyClassesAreProvenSo(t *testing.T) {
	for class, empty := range map[string]bool{
		fmt.Sprint("density_ratio(2); E[x] = ", reach(2)*1.0001): true,
		fmt.Sprint("density_ratio(2); E[x] = ", reach(2)*0.9999): false,
		"density_bounds(0.5, 2); P[x > 0] >= 0.76":               true,
		"density_bounds(0.5, 2); P[x > 0] >= 0.75":               false,
		"density_ratio(1); E[x] = 0.01":                          true,
	} {
		if r := (spec{line, standard, observed, class, "E[x]"}).solve(t); (r.Conflict != nil) != empty || empty && !r.Conflict.Proven {
			t.Errorf("%s: got the conflict %+v", class, r.Conflict)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		spec
		want string
	}{
		{spec{line, standard, "", "density_ratio(2); unimodal(x, 0)", "E[x]"}, "density_ratio cannot be combined with unimodal"},
		{spec{line, standard, "", "density_bounds(0.5, 2); contamination(0.1)", "E[x]"}, "density_bounds cannot be combined with contamination"},
		{spec{line + "; y 0 1", standard, "", "density_ratio(2); independent(x, y)", "E[x]"}, "with independent"},
		{spec{line, "x: cauchy(0, 1)", "", "density_ratio(2)", "E[x]"}, "does not exist"},
		{spec{line + "; y -inf inf", standard, "-y^2", "density_bounds(0.5, 2)", "E[x]"}, "cannot integrate the prior"},
		{spec{"x 0 3", "x: uniform(0, 1)", "where(x > 2, 0, log(0))", "density_ratio(2)", "E[x]"}, "gives the data a chance"},
	} {
		if _, err := run(c.problem(t), robust.Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c.spec, err)
		}
	}
	endless := constraints.Class{Neighbourhoods: []constraints.Neighbourhood{{Kind: constraints.DensityBounds, Low: 0.5, High: math.Inf(1)}}}
	if err := density.Check(density.Problem{Class: endless}); err == nil || !strings.Contains(err.Error(), "finite upper limit") {
		t.Errorf("no upper limit: got %v", err)
	}
}

func TestOptions(t *testing.T) {
	s := spec{"x -12 12", standard, observed, "density_bounds(0.5, 2)", "E[x]"}
	full := s.solve(t)
	if r, err := run(s.problem(t), robust.Options{Budget: 50}); err != nil || r.Upper.Status != robust.Stopped || r.Upper.Value > full.Upper.Outer || r.Upper.Outer < full.Upper.Value {
		t.Errorf("a small budget: got %+v, %v", r.Upper, err)
	}
	if r, err := run(s.problem(t), robust.Options{Only: robust.UpperSide}); err != nil || r.Upper.Status != robust.Certified || r.Evaluations >= full.Evaluations {
		t.Errorf("one side: got %+v, %v", r, err)
	}
	if r, err := run(s.problem(t), robust.Options{Tolerance: 1e-9}); err != nil || r.Upper.Status != robust.Certified || r.Upper.Outer-r.Upper.Value > 1e-9*r.Upper.Value {
		t.Errorf("a fine tolerance: got %+v, %v", r.Upper, err)
	}
}

func TestResumingGivesTheSameBits(t *testing.T) {
	for _, class := range []string{"density_bounds(0, 2); E[x] = 0.2", "density_ratio(2)"} {
		s := spec{"x -9 9", standard, observed, class, "E[x]"}
		p := s.problem(t)
		var saved []byte
		for done := false; !done; {
			solver, err := density.New(p, robust.Options{})
			if err == nil && saved != nil {
				err = solver.UnmarshalBinary(saved)
			}
			if err == nil {
				done, err = solver.Step()
			}
			if err == nil {
				saved, err = solver.MarshalBinary()
			}
			if err != nil {
				t.Fatal(err)
			}
			if done && !reflect.DeepEqual(solver.Result(), s.solve(t)) {
				t.Errorf("%s: got %+v, want %+v", class, solver.Result(), s.solve(t))
			}
		}
	}
}
