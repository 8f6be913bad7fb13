package formula_test

import (
	"fmt"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// One tape gives values, derivatives and proven bounds.
func Example() {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Interval{Lo: 0, Hi: 1}}})
	x := g.Var(0)
	tape := g.Tape(g.Sub(x, g.Mul(x, x)))

	d := tape.Differentiator()
	fmt.Println(d.Expand([]float64{0.25}, []float64{1}), d.Gradient(0))

	m := tape.Modeller()
	m.Enclose(tape.Whole())
	fmt.Printf("intervals: at most %.3f\n", m.Range(0).Hi)
	m.Model(tape.Whole())
	fmt.Printf("Taylor models: at most %.3f\n", m.Range(0).Hi)
	// Output:
	// [0.1875] [0.5]
	// intervals: at most 1.000
	// Taylor models: at most 0.250
}
