package formula_test

import (
	"math"
	"testing"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// The mean over a single point is the curve's enclosure there.
func TestCurvesContainExactValues(t *testing.T) {
	checked, tight := 0, 0
	for seed := range uint64(3000) {
		g := newGenerator(seed, ranges[seed%3])
		f := g.number(1 + g.IntN(4))
		curves := g.graph.Tape(f.node).Tracer()
		for range 3 {
			box := g.box()
			if !curves.Trace(box) {
				t.Fatalf("seed %d: %v is called empty", seed, box)
			}
			for range 3 {
				x := g.point(box.Sides)
				v := f.exact(x)
				if v == nil {
					continue
				}
				at := curves.Output(0).Mean(interval.Point(x[0]), box.Sides[0])
				if checked++; !contains(curves.Range(0), v) || !contains(at, v) {
					t.Fatalf("seed %d: %s = %v at %v, outside %v or %v on %v", seed, f.text, v, x, curves.Range(0), at, box)
				}
				if at.Width() < 1e-10*at.Mag() {
					tight++
				}
			}
		}
	}
	if checked < 10000 || tight < checked/3 {
		t.Errorf("%d values were checked, and %d were tight", checked, tight)
	}
}

func TestCurvesOfFunctionsHaveHighOrder(t *testing.T) {
	for _, u := range unaries {
		g := formula.NewGraph([]formula.Variable{{Range: interval.Interval{Lo: 0.6, Hi: 0.8}}})
		tape := g.Tape(g.Apply(u.fn, g.Apply(formula.Sqrt, g.Var(0))))
		curves := tape.Tracer()
		curves.Trace(tape.Whole())
		if rem := curves.Output(0).Rem; !(rem < 1e-12) {
			t.Errorf("%s has a remainder of %v", u.name, rem)
		}
	}
}

func TestCurvesOfTheNormalTail(t *testing.T) {
	for _, mid := range []float64{-30, -5, -0.3, 0, 2, 9, 1000} {
		for _, reach := range []float64{0.05, 0.5, 5} {
			side := interval.Interval{Lo: -reach, Hi: reach}.Scale(1 / (1 + math.Abs(mid))).Shift(mid)
			g := formula.NewGraph([]formula.Variable{{Range: side}})
			tape := g.Tape(g.Apply(formula.LogTail, g.Var(0)))
			curves := tape.Tracer()
			curves.Trace(tape.Whole())
			for _, x := range []float64{side.Lo, mid, side.Hi} {
				want, got := formula.LogTail.Over(interval.Point(x), 0), curves.Output(0).Mean(interval.Point(x), side)
				if want.Intersect(got).IsEmpty() || reach < 0.1 && got.Width() > 1e-11*want.Mag() {
					t.Errorf("at %v in %v: got %v, want %v", x, side, got, want)
				}
			}
		}
	}
}

func TestTermsThatCancelLeaveACurveItsOrder(t *testing.T) {
	g := formula.NewGraph([]formula.Variable{{Range: interval.Interval{Lo: 1, Hi: 1.2}}})
	x := g.Var(0)
	nearlyZero := g.Sub(g.Mul(g.Const(1000), g.Apply(formula.Log, g.Mul(x, x))), g.Mul(g.Const(2001), g.Apply(formula.Log, x)))
	tape := g.Tape(g.Apply(formula.Exp, nearlyZero))
	curves := tape.Tracer()
	curves.Trace(tape.Whole())
	if mean := curves.Output(0).Mean(tape.Whole().Sides[0], tape.Whole().Sides[0]); !mean.Contains(5*math.Log(1.2)) || mean.Width() > 1e-10 {
		t.Errorf("the mean of 1/x is %v", mean)
	}
}

func TestTwoCutsLeaveAnEdgeInASliver(t *testing.T) {
	side := interval.Interval{Lo: 0.5, Hi: 0.9}
	g := formula.NewGraph([]formula.Variable{{Range: side}})
	curves := g.Tape(g.Compare(formula.Greater, g.Apply(formula.Exp, g.Var(0)), g.Const(2))).Tracer()
	for range 2 {
		curves.Trace(formula.Box{Sides: []interval.Interval{side}})
		if cut := curves.Cut(); cut < math.Ln2 {
			side.Lo = cut
		} else {
			side.Hi = cut
		}
	}
	if side.Width() > 1e-13 {
		t.Errorf("log 2 is left in %v", side)
	}
}
