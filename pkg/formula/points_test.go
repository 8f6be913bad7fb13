package formula_test

import (
	"math"
	"slices"
	"testing"

	"github.com/bip/bip/internal/bigmath"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

func TestBatchGivesTheBitsOfSinglePoints(t *testing.T) {
	const count = 300
	for seed := range uint64(200) {
		g := newGenerator(seed, ranges...)
		f := g.number(5)
		e := g.graph.Tape(f.node).Evaluator()
		columns, want := make([][]float64, len(ranges)), []float64{}
		for range count {
			x := g.point(ranges)
			for i := range x {
				columns[i] = append(columns[i], x[i])
			}
			want = append(want, e.At(x)[0])
		}
		got := make([]float64, count)
		e.Batch(columns, [][]float64{got})
		if slices.Compare(got, want) != 0 {
			t.Fatalf("seed %d: %s differs in a batch", seed, f.text)
		}
	}
}

// Differences with a step of 2^-30 are exact enough in 256 bits.
func TestDerivativesMatchExactDifferences(t *testing.T) {
	const step = 0x1p-30
	checked, space := 0, taylor.NewSpace(2)
	for seed := range uint64(600) {
		g := newGenerator(seed, ranges[1:]...)
		g.smooth = true
		f := g.number(1 + g.IntN(3))
		x := []float64{math.Round(1e3+5e5*g.Float64()) / (1 << 18), math.Round(1e5+5e5*g.Float64()) / (1 << 18)}
		direction := []float64{float64(g.IntN(3) - 1), 1}
		at := func(k float64) []float64 { return []float64{x[0] + k*step*direction[0], x[1] + k*step*direction[1]} }
		before, here, after := f.exact(at(-1)), f.exact(x), f.exact(at(1))
		if before == nil || here == nil || after == nil {
			continue
		}
		want := []float64{
			toFloat(here),
			toFloat(bigmath.Sub(after, before)) / (2 * step),
			toFloat(bigmath.Add(bigmath.Sub(after, here), bigmath.Sub(before, here))) / (step * step),
		}
		d := g.graph.Tape(f.node).Differentiator()
		value := d.Expand(x, direction)[0]
		slope := d.Gradient(0)[0] + d.Gradient(0)[1]
		got := []float64{value, slope, 2 * (space.Value(append([]float64{0, 0, 0}, d.Jet(0)[3:]...), []float64{1, 1}))}
		if !(math.Abs(want[2]) < 1e6) {
			continue
		}
		checked++
		for order := range got {
			if !(math.Abs(got[order]-want[order]) <= 1e-8*(1+math.Abs(want[0])+math.Abs(want[order]))) {
				t.Errorf("seed %d: derivative %d of %s at %v is %g, want %g", seed, order, f.text, x, got[order], want[order])
			}
		}
	}
	if checked < 400 {
		t.Errorf("only %d formulas were checked", checked)
	}
}

func TestUndefinedValuesAreNeverReadAsZero(t *testing.T) {
	g := newGenerator(0, ranges[0]).graph
	x, zero := g.Var(0), g.Const(0)
	root, positive := g.Apply(formula.Sqrt, x), g.Compare(formula.Greater, x, zero)
	small := g.Compare(formula.Less, root, g.Const(1))
	nan := math.NaN()
	for name, c := range map[string]struct {
		node formula.Node
		want float64
	}{
		"comparison":        {small, nan},
		"negation":          {g.Not(small), nan},
		"maximum":           {g.Max(root, zero), nan},
		"times zero":        {g.Mul(root, zero), nan},
		"to the power zero": {g.Pow(root, zero), nan},
		"test of where":     {g.Where(small, zero, x), nan},
		"unsettled or":      {g.Or(positive, small), nan},
		"other branch":      {g.Where(positive, root, x), -1},
		"settled and":       {g.And(small, positive), 0},
	} {
		if got := g.Tape(c.node).Evaluator().At([]float64{-1}); slices.Compare(got, []float64{c.want}) != 0 {
			t.Errorf("%s at -1 is %v, want %v", name, got[0], c.want)
		}
	}
}

func TestFindUndefined(t *testing.T) {
	g := newGenerator(0, ranges[:2]...).graph
	x, z, always := g.Var(0), g.Var(1), g.Const(1)
	near := func(centre float64) formula.Node { return g.Sub(x, g.Const(centre)) }
	gap := g.Apply(formula.Sqrt, g.Sub(g.Apply(formula.Abs, near(0.123456789)), g.Const(1e-9)))
	disc := g.Add(g.Mul(x, x), g.Mul(z, z))
	for name, c := range map[string]struct {
		support, node formula.Node
		within        interval.Interval // of x at the point, if there is one
	}{
		"half the range":   {always, g.Apply(formula.Log, x), interval.Interval{Lo: -2, Hi: 0}},
		"a narrow gap":     {always, g.Add(gap, z), interval.Interval{Lo: 0.123456788, Hi: 0.12345679}},
		"a single point":   {always, g.Div(g.Apply(formula.Sin, near(0.3)), near(0.3)), interval.Point(0.3)},
		"off the support":  {g.Compare(formula.GreaterOrEqual, x, z), g.Apply(formula.Sqrt, g.Sub(x, z)), interval.Empty()},
		"a curved support": {g.Compare(formula.LessOrEqual, disc, always), g.Apply(formula.Sqrt, g.Sub(g.Sub(always, g.Mul(x, x)), g.Mul(z, z))), interval.Empty()},
		"a guarded branch": {always, g.Where(g.Compare(formula.Greater, x, g.Const(0)), g.Apply(formula.Log, x), z), interval.Empty()},
		"only overflow":    {always, g.Div(g.Apply(formula.Exp, g.Mul(g.Const(500), x)), g.Apply(formula.Cosh, g.Mul(g.Const(500), x))), interval.Empty()},
	} {
		found := g.FindUndefined(c.support, c.node)
		if (found == nil) != c.within.IsEmpty() || found != nil && (found.Node != c.node || !c.within.Contains(found.At[0])) {
			t.Errorf("%s: found %v, want x in %v", name, found, c.within)
		}
	}
}

func TestSumMergesLikeTerms(t *testing.T) {
	g := newGenerator(0, ranges[2]).graph
	rate := g.Var(0)
	var rows []formula.Node
	for count := range 1000 {
		rows = append(rows, g.Sub(g.Mul(g.Const(float64(count)), g.Apply(formula.Log, rate)), rate))
	}
	tape := g.Tape(g.Sum(rows))
	got, want := tape.Evaluator().At([]float64{2})[0], 499500*math.Ln2-2000
	if tape.Cost() > 5 || !(math.Abs(got-want) <= 1e-15*want) {
		t.Errorf("the sum costs %d and is %v; want at most 5 and %v", tape.Cost(), got, want)
	}
}

func BenchmarkTape(b *testing.B) {
	g := newGenerator(0, ranges[:2]...).graph
	var rows []formula.Node
	for row := range 20 {
		rows = append(rows, g.Apply(formula.Softplus, g.Add(g.Var(0), g.Mul(g.Var(1), g.Const(float64(row)/7)))))
	}
	tape := g.Tape(g.Sum(rows))
	x, side := []float64{0.3, 0.4}, interval.Interval{Lo: 0.3, Hi: 0.4}
	box := formula.Box{Sides: []interval.Interval{side, side}}
	d, m := tape.Differentiator(), tape.Modeller()
	columns, out := [][]float64{slices.Repeat(x, 64), slices.Repeat(x, 64)}, [][]float64{make([]float64, 128)}
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"point", func() { d.At(x) }},
		{"batch of 128", func() { d.Batch(columns, out) }},
		{"derivatives", func() { d.Expand(x, x) }},
		{"intervals", func() { m.Enclose(box) }},
		{"models", func() { m.Model(box) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.run()
			}
		})
	}
}
