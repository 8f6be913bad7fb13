package formula_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/bip/bip/internal/bigmath"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

var ranges = []interval.Interval{{Lo: -2, Hi: 3}, {Lo: 0, Hi: 2}, {Lo: 0.25, Hi: 8}}

// contains allows for the last bits of the 256-bit reference.
func contains(r interval.Interval, v *big.Float) bool {
	slack := bigmath.New(1e-60 * max(1e-10, math.Abs(toFloat(v))))
	return !r.IsEmpty() && big.NewFloat(r.Lo).Cmp(bigmath.Add(v, slack)) <= 0 && big.NewFloat(r.Hi).Cmp(bigmath.Sub(v, slack)) >= 0
}

// departure returns v less the model's polynomial at x, without rounding to speak of.
func departure(m *taylor.Model, sides []interval.Interval, x []float64, v *big.Float) *big.Float {
	t := make([]*big.Float, len(x))
	for i, side := range sides {
		if t[i] = bigmath.New(0); !side.IsPoint() {
			mid, radius := side.MidRad()
			t[i] = bigmath.Div(bigmath.Sub(bigmath.New(x[i]), bigmath.New(mid)), bigmath.New(radius))
		}
	}
	terms := slices.Concat([]*big.Float{bigmath.New(1)}, t)
	for i := range t {
		for _, tj := range t[i:] {
			terms = append(terms, bigmath.Mul(t[i], tj))
		}
	}
	for k, term := range terms {
		v = bigmath.Sub(v, bigmath.Mul(bigmath.New(m.Poly[k]), term))
	}
	return v
}

func modelHolds(m *formula.Modeller, box formula.Box, x []float64, v *big.Float) bool {
	model := m.Output(0)
	return contains(m.Range(0), v) &&
		(math.IsInf(model.Rem, 1) || contains(interval.Interval{Lo: -model.Rem, Hi: model.Rem}, departure(model, box.Sides, x, v)))
}

func TestEnclosuresContainExactValues(t *testing.T) {
	checked := 0
	for seed := range uint64(2500) {
		g := newGenerator(seed, ranges[:1+seed%3]...)
		f := g.number(1 + g.IntN(4))
		tape := g.graph.Tape(f.node)
		plain, models := tape.Encloser(), tape.Modeller()
		for range 3 {
			box := g.box()
			if !plain.Enclose(box) || !models.Model(box) {
				t.Fatalf("seed %d: %v is called empty", seed, box)
			}
			for range 3 {
				x := g.point(box.Sides)
				v := f.exact(x)
				if v == nil {
					continue
				}
				checked++
				if !contains(plain.Range(0), v) || !contains(g.graph.Range(f.node), v) || !modelHolds(models, box, x, v) {
					t.Fatalf("seed %d: %s = %v at %v, outside %v, %v or %+v on %v", seed, f.text, v, x, plain.Range(0), models.Range(0), models.Output(0), box)
				}
			}
		}
	}
	if checked < 10000 {
		t.Errorf("only %d values were checked", checked)
	}
}

// An output holds its value whether the focus is on it or on another that shares its steps.
func TestFocusKeepsEveryOutputEnclosed(t *testing.T) {
	for seed := range uint64(600) {
		g := newGenerator(seed, ranges[:1+seed%3]...)
		f, other := g.number(1+g.IntN(3)), g.number(2)
		models := g.graph.Tape(f.node, other.node).Modeller()
		for round := range 4 {
			models.Focus(func(output int) bool { return output == round%2 })
			box := g.box()
			x := g.point(box.Sides)
			if v := f.exact(x); !models.Model(box) || v != nil && !modelHolds(models, box, x, v) {
				t.Fatalf("seed %d: %s = %v at %v, outside %v or %+v on %v", seed, f.text, v, x, models.Range(0), models.Output(0), box)
			}
		}
	}
}

// However a box is forked, each of its points stays in some part whose model holds there.
func TestForksCoverEveryPoint(t *testing.T) {
	forked := 0
	for seed := range uint64(1500) {
		g := newGenerator(seed, ranges[:1+seed%3]...)
		f := g.event(3)
		if seed%2 == 0 {
			f = g.number(4)
		}
		models, whole := g.graph.Tape(f.node).Modeller(), g.box()
		var points [][]float64
		var values []*big.Float
		for range 6 {
			x := g.point(whole.Sides)
			if v := f.exact(x); v != nil {
				points, values = append(points, x), append(values, v)
			}
		}
		for open := []formula.Box{whole.Clone()}; len(open) > 0; {
			box := open[0]
			if open = open[1:]; !models.Model(box) {
				continue
			}
			forks := models.Fork()
			for _, a := range forks {
				open = append(open, box.Assuming(a))
				forked++
			}
			for k, x := range points {
				inside := true
				for i := range x {
					inside = inside && box.Sides[i].Contains(x[i])
				}
				if forks == nil && values[k] != nil && inside && modelHolds(models, box, x, values[k]) {
					values[k] = nil
				}
			}
		}
		for k, v := range values {
			if v != nil {
				t.Fatalf("seed %d: no part of %v has %s = %v at %v", seed, whole, f.text, v, points[k])
			}
		}
	}
	if forked < 1000 {
		t.Errorf("only %d forks were made", forked)
	}
}

// grows reports whether the growth allows the value v at r.
func grows(g formula.Growth, r, v *big.Float) bool {
	at := func(coef, log float64) *big.Float {
		if math.IsInf(coef, 0) {
			return big.NewFloat(coef)
		}
		return bigmath.Add(bigmath.Mul(bigmath.New(coef), bigmath.Pow(r, bigmath.New(g.Order))), bigmath.Mul(bigmath.New(log), bigmath.Log(r)))
	}
	slack := bigmath.New(1e-50 * max(1e-10, math.Abs(toFloat(v))))
	return !g.Coef.IsEmpty() && at(g.Coef.Lo, g.Log.Lo).Cmp(bigmath.Add(v, slack)) <= 0 && at(g.Coef.Hi, g.Log.Hi).Cmp(bigmath.Sub(v, slack)) >= 0
}

func TestGrowthNearAnEndContainsExactValues(t *testing.T) {
	ordered := 0
	for seed := range uint64(3000) {
		g := newGenerator(seed, ranges[:2]...)
		f := g.number(1 + g.IntN(4))
		e := g.graph.Tape(f.node).Encloser()
		end, width := float64(g.IntN(3)/2), math.Ldexp(float64(2*g.IntN(2)-1), -g.IntN(8))
		x := []float64{end + width*math.Exp(-10*g.Float64()), 0.5 + g.Float64()}
		box := formula.Box{Sides: []interval.Interval{interval.Point(end).Hull(interval.Point(end + width)), {Lo: 0.5, Hi: 1.5}}}
		e.Enclose(box)
		e.Approach(box, 0, width < 0)
		growth, v := e.Growth(0), f.exact(x)
		if v == nil {
			continue
		}
		if growth.Order != 0 || growth.Log.Mag() > 0 {
			ordered++
		}
		if !grows(growth, bigmath.Div(bigmath.New(width), bigmath.Sub(bigmath.New(x[0]), bigmath.New(end))), v) {
			t.Fatalf("seed %d: %s = %v at %v, outside %v on %v", seed, f.text, v, x, growth, box)
		}
	}
	if ordered < 300 {
		t.Errorf("only %d formulas had an order", ordered)
	}
}

func TestGrowthFarOutContainsExactValues(t *testing.T) {
	endless, finite := interval.Entire(), 0
	for seed := range uint64(2500) {
		g := newGenerator(seed, endless, endless)
		f := g.number(1 + g.IntN(3))
		e := g.graph.Tape(f.node).Encloser()
		least := math.Pow(10, 4*g.Float64())
		x := []float64{least * (1 + math.Exp(3*g.NormFloat64())), 0}
		x[1] = x[0] * g.Float64()
		box := formula.Box{Sides: []interval.Interval{{Lo: least, Hi: math.Inf(1)}, {Lo: 0, Hi: math.Inf(1)}}}
		for i := range x {
			if g.IntN(2) == 0 {
				x[i], box.Sides[i] = -x[i], box.Sides[i].Neg()
			}
		}
		e.Enclose(box)
		if _, ok := e.Recede(box, 0); !ok {
			t.Fatalf("seed %d: no growth on %v", seed, box)
		}
		growth, v := e.Growth(0), f.exact(x)
		if v == nil {
			continue
		}
		if growth.Order != 0 {
			finite++
		}
		if !grows(growth, bigmath.New(math.Abs(x[0])), v) {
			t.Fatalf("seed %d: %s = %v at %v, outside %v", seed, f.text, v, x, growth)
		}
	}
	if finite < 300 {
		t.Errorf("only %d formulas had an order", finite)
	}
}

func TestRemainderShrinksWithTheCubeOfTheWidth(t *testing.T) {
	g := newGenerator(0, ranges[1:]...).graph
	x, z := g.Var(0), g.Var(1)
	models := g.Tape(g.Div(g.Apply(formula.Exp, g.Mul(x, z)), g.Apply(formula.Sqrt, g.Add(x, z)))).Modeller()
	remainder := func(width float64) float64 {
		side := interval.Interval{Lo: 1, Hi: 1 + width}
		models.Model(formula.Box{Sides: []interval.Interval{side, side}})
		return models.Output(0).Rem
	}
	if ratio := remainder(1e-2) / remainder(1e-3); !(ratio > 900 && ratio < 1100) {
		t.Errorf("a tenth of the width divides the remainder by %g, want about 1000", ratio)
	}
}

func TestOpposedPredicatesAreNeverBothTrue(t *testing.T) {
	g := newGenerator(0, ranges[:2]...).graph
	x, z, one := g.Var(0), g.Var(1), g.Const(1)
	for name, pair := range map[string][2]formula.Node{
		"same pivot": {g.Compare(formula.LessOrEqual, x, one), g.Compare(formula.Greater, x, one)},
		"swapped":    {g.Compare(formula.Less, x, z), g.Compare(formula.LessOrEqual, z, x)},
		"abs":        {g.Compare(formula.Less, g.Apply(formula.Abs, x), one), g.Compare(formula.GreaterOrEqual, x, one)},
		"shifted":    {g.Compare(formula.Greater, g.Sub(x, one), g.Const(0)), g.Compare(formula.LessOrEqual, x, one)},
		"sum":        {g.Compare(formula.LessOrEqual, g.Add(x, z), one), g.Compare(formula.Less, one, g.Add(z, x))},
		"rearranged": {g.Compare(formula.LessOrEqual, g.Add(x, z), one), g.Compare(formula.Greater, x, g.Sub(one, z))},
		"doubled":    {g.Compare(formula.Less, g.Add(x, z), one), g.Compare(formula.GreaterOrEqual, g.Add(g.Add(x, x), g.Add(z, z)), g.Const(2))},
	} {
		tape := g.Tape(g.Add(pair[0], pair[1]))
		e := tape.Encloser()
		for open := []formula.Box{tape.Whole()}; len(open) > 0; open = open[1:] {
			if !e.Enclose(open[0]) {
				continue
			}
			forks := e.Fork()
			if forks == nil && e.Range(0).Hi > 1 {
				t.Errorf("%s: both may hold on %v", name, open[0])
			}
			for _, a := range forks {
				open = append(open, open[0].Assuming(a))
			}
		}
	}
}
