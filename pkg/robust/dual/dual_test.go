package dual_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/dual"
)

// markov asks for P[x >= 0.5] on [0, 1], given limits on E[x].
func markov(low, high float64) (robust.Problem, [][]float64) {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Interval{Hi: 1}}})
	return robust.Problem{
		Graph: g, LogLikelihood: g.Const(0), Quantity: g.Not(g.Compare(formula.Less, g.Var(0), g.Const(0.5))),
		Constraints: []constraints.Constraint{constraints.NewMoment("mean", g.Var(0), low, high)},
	}, slices.Collect(slices.Chunk(floats.Span(make([]float64, 101), 0, 1), 1))
}

func atZeroAnd(x, weight float64) dual.End {
	return dual.End{Direction: 1, Value: weight, Tolerance: 1e-6, Witness: []robust.Atom{{Weight: 1 - weight, At: []float64{0}}, {Weight: weight, At: []float64{x}}}}
}

// Markov's inequality rests on the line x/a, which lies above the event x >= a.
func Example() {
	problem, points := markov(0.1, 0.1)
	f := dual.Recover(problem, atZeroAnd(0.5, 0.2), points)
	for _, x := range []float64{0, 0.25, 0.5, 1} {
		gain, line := f.At([]float64{x})
		fmt.Printf("%.2f: %.1f <= %.1f\n", x, gain, line)
	}
	// Output:
	// 0.00: -0.2 <= -0.2
	// 0.25: -0.2 <= 0.3
	// 0.50: 0.8 <= 0.8
	// 1.00: 0.8 <= 1.8
}

func TestOnlyAnExtremePriorHasADualFunction(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct {
		name      string
		low, high float64
		end       dual.End
		extreme   bool
	}{
		{"held by an upper limit", -inf, 0.1, atZeroAnd(0.5, 0.2), true},
		{"an atom too far out", 0.1, 0.1, atZeroAnd(0.8, 0.125), false},
		{"short of the limit", -inf, 0.15, atZeroAnd(0.5, 0.2), false},
		{"at a limit that pushes the other way", 0.1, inf, atZeroAnd(0.5, 0.2), false},
		{"a value that the witness does not reach", 0.1, 0.1, dual.End{Direction: 1, Value: 0.3, Tolerance: 1e-6, Witness: atZeroAnd(0.5, 0.2).Witness}, false},
	} {
		problem, points := markov(c.low, c.high)
		if found := dual.Recover(problem, c.end, points) != nil; found != c.extreme {
			t.Errorf("%s: found is %v", c.name, found)
		}
	}
}
